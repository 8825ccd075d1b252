"""Whether a calibration finds known values, and whether its 95% intervals hold them as often as they claim.

python -m benchmarks.calibration [FOLDER]

FOLDER holds pyHMT2D's Muncie calibration example, whose marks SRH-2D computed with a channel n of 0.04.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import thalweg
from tests.cases.reaches import ZONES, marks, reach
from thalweg import Parameter

SEEDS = 50


def muncie(folder: Path) -> bool:
    case = thalweg.open_case(folder / "Muncie.srhhydro")
    one_run = thalweg.simulate(case, threads=1).run
    assert one_run
    parameters = [Parameter("manning_n", name, 0.02, 0.08) for name in ("channel", "left_2")]
    started = time.perf_counter()
    found = thalweg.calibrate(case, parameters, folder / "HWMs.dat")
    print(found, f"That took as long as {(time.perf_counter() - started) / one_run.solve_time:.1f} runs.")
    channel, left = found.parameters
    is_right = channel.identifiable and abs(channel.value - 0.04) <= 0.005 and not left.identifiable
    return is_right and found.simulations <= 20


def coverage(noise: float) -> bool:
    """The marks are always said to be good to 0.05 m, whatever their true noise."""
    exact, truth = marks(reach()), np.array(list(ZONES.values()))
    parameters = [Parameter("manning_n", zone, 0.015, 0.1) for zone in ZONES]
    fits = []
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        noisy = [replace(each, value=each.value + random.normal(0, noise)) for each in exact]
        fits.append(thalweg.calibrate(reach(n=0.035), parameters, noisy))
    table = np.array([[(p.value, *p.interval, p.identifiable) for p in fit.parameters] for fit in fits])
    values, low, high, identifiable = np.moveaxis(table, -1, 0)
    covered = ((low <= truth) & (truth <= high)).mean(axis=0)
    print(f"Noise of {noise} m: {np.mean([fit.simulations for fit in fits]):.1f} simulations a fit")
    for index, zone in enumerate(ZONES):
        print(
            f"  {zone:<7} true {truth[index]:.3f}, found {values[:, index].mean():.4f} "
            f"+- {values[:, index].std():.4f}, covered {covered[index]:.0%}, "
            f"identifiable {identifiable[:, index].mean():.0%}"
        )
    return bool((covered >= 0.9).all())


if __name__ == "__main__":
    passed = [coverage(0.05), coverage(0.15), *(muncie(Path(folder)) for folder in sys.argv[1:])]
    sys.exit(not all(passed))
