"""Real projects that come with SRH-2D's own answers."""

from functools import cache

import numpy as np

import thalweg

# The level RMSE that each must be matched within, in metres.
WITH_RESULTS = {
    "muncie": 0.05,
    "savannah-1zone": 0.04,
    "uniform-1d": 0.02,
    "bump-1d": 0.01,
    "tiny-monitor": 0.01,
}


@cache
def project(data, name):
    return thalweg.open_case(next((data / "srh" / name).glob("*.srhhydro")))


def project_and_result(data, name):
    case = project(data, name)
    return case, thalweg.open_solution(next((data / "srh" / name).glob("*_XMDFC.h5")), case)


def calibration_runs(data):
    return np.genfromtxt(data / "srh/muncie-calibration/srh2d_runs.csv", delimiter=",", names=True)


def calibration_miss(data, row):
    """Our final level less SRH-2D's at the two monitor points, in feet."""
    case = project(data, "muncie-calibration")
    case = case.with_manning_n("channel", row["nchannel"]).with_manning_n("left_2", row["nleft_2"])
    solution = thalweg.simulate(case, threads=1)
    ours = [solution.monitor("point", number).series["wse"][-1] / 0.3048 for number in (1, 2)]
    return ours[0] - row["wse_sim_point1"], ours[1] - row["wse_sim_point2"]
