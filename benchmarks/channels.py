"""What following a channel's banks does for its level.

python -m benchmarks.channels [FIRST_SEED LAST_SEED]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import thalweg
from tests.cases import compound
from tests.cases.creeks import Creek

_SIZES = 0.33, 0.7, 1.5, 3  # of the cells, in widths of the creek


def straight(folder):
    print("A straight channel at 30 degrees: the level over uniform flow's, at 50 and 120 m3/s.")
    for side, size in ((0, 10), (1, 10), (3, 40), (3, 10), (3, 5), (3, 2.5), (6, 10)):
        print(f"Banks of 1 in {side}, {size} m cells:", end="")
        for follows in (True, False):
            print("  followed" if follows else "  squares", end="")
            for flow in (50, 120):
                case = thalweg.open_case(compound.write_model(folder, size, 30, "", flow, side, follows))
                print(f" {compound.excess_depth(thalweg.simulate(case), 30, flow, side):+.2f}", end="")
        print(flush=True)


def meandering(folder, seeds):
    print(f"Creeks on cells of {_SIZES} widths: the level over that on cells of a sixth of a width.")
    errors = []
    for creek in map(Creek.drawn, seeds):
        creek.write_terrain(folder)
        levels = [
            [creek.level(folder, each * creek.width, follows) for each in _SIZES] for follows in (True, False)
        ]
        errors.append(np.array(levels) - creek.level(folder, creek.width / 6))
    for name, found in zip(("Followed", "Squares"), np.swapaxes(errors, 0, 1), strict=True):
        ranges = (
            f"{np.sqrt(np.mean(each**2)):.2f} ({each.min():+.2f} to {each.max():+.2f})" for each in found.T
        )
        print(f"{name}, RMS and range:", *ranges)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        straight(Path(name))
        meandering(Path(name), range(*map(int, sys.argv[1:] or (100, 112))))
