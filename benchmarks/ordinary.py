"""Ordinary small rivers, drawn at random: does each finish, balance and agree with a fifth of its step?

python -m benchmarks.ordinary FIRST_SEED END_SEED [tables]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tests.cases.ordinary import on_tables, ordinary_case, peak_error, with_a_fifth_of_the_step
from thalweg import ThalwegError


def judge(seed):
    """The error of the peaks over what is allowed, and the volume error in percent. NaN if a run fails."""
    case = on_tables(ordinary_case(seed)) if "tables" in sys.argv else ordinary_case(seed)
    try:
        own, fine = with_a_fifth_of_the_step(case)
    except ThalwegError as error:
        print(f"{seed} ({case.name}): {error}", flush=True)
        return np.nan, np.nan
    if (error := peak_error(own, fine)) > 1:
        print(f"{seed} ({case.name}): {error:.2f} times the allowed error", flush=True)
    return error, own.run.volume_error


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        errors, volume_errors = np.transpose(list(pool.map(judge, range(*map(int, sys.argv[1:3])))))
    print(f"{len(errors)} cases: {np.isnan(errors).sum()} failed, and {(errors > 1).sum()} missed")
    print(f"Error over the allowed one: median {np.nanmedian(errors):.2f}, worst {np.nanmax(errors):.2f}")
    print(f"Worst volume error: {np.nanmax(volume_errors):.0e}%")
