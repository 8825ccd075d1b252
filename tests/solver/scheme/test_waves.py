from dataclasses import replace

import numpy as np
import pytest

from tests.cases.channels import channel
from tests.cases.ordinary import ordinary_case
from thalweg.model import Curve, ExitLevel
from thalweg.solver.simulation import Simulation
from thalweg.units import GRAVITY


def levels_between(simulation, start, end):
    levels = []
    for time in np.linspace(start, end, 100):
        while simulation.time < time:
            simulation.advance(time)
        levels.append(simulation.frame().wse)
    return np.array(levels)


def test_a_seiche_keeps_most_of_its_height_for_five_periods():
    length, depth, height = 1000, 2, 1e-3
    period = 2 * length / np.sqrt(GRAVITY * depth)
    case = channel(length, 50, 40, 2, end_time=5.25 * period)
    start = depth + height * np.cos(np.pi * case.mesh.centroids[:, 0] / length)
    levels = levels_between(Simulation(case.starting_at_level(start, "m")), 4.75 * period, 5.25 * period)
    assert 0.85 < (levels[:, 0].max() - depth) / height < 1


@pytest.mark.slow
def test_a_v_shaped_channel_two_triangles_wide_comes_to_rest_in_short_steps():
    case = ordinary_case(4767)
    inlet, exit_ = case.boundaries
    held = replace(exit_, condition=ExitLevel(Curve.constant(exit_.condition.level.y[0])))
    case = replace(case, boundaries=(inlet, held)).with_settings(max_step=0.7, end_time=9000)
    assert np.ptp(levels_between(Simulation(case), 8000, 9000), axis=0).max() < 0.002
