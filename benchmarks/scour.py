"""A bridge's contraction scour on the default mesh, at any angle to the map, against that on fine cells.

python -m benchmarks.scour [FIRST_SEED LAST_SEED]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.cases.floodplains import Crossing

_ANGLES = 0, 10, 25, 45
# Across the channel. These squares lie along it, since at an angle they would add a drag that is not real.
_FINE_CELLS = 14

if __name__ == "__main__":
    print(f"The channel's width; its scour on fine cells; and on the default mesh at {_ANGLES} degrees.")
    found = []
    with tempfile.TemporaryDirectory() as name:
        for crossing in map(Crossing.drawn, range(*map(int, sys.argv[1:] or (100, 110)))):
            depths = [crossing.scour(Path(name), 0, _FINE_CELLS)]
            depths += [crossing.scour(Path(name), angle) for angle in _ANGLES]
            print(f"{crossing.width:3.0f} m", *(f"{each:.2f}" for each in depths), flush=True)
            found.append(depths)
    fine, default = np.hsplit(np.array(found), [1])
    for errors, form in ((default - fine, "{:+.2f} m"), (default / fine - 1, "{:+.0%}")):
        print(f"From {form} to {form}, and {form} in the median".format(*np.percentile(errors, [0, 100, 50])))
