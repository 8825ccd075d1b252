"""What must hold on any mesh."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases.channels import SHAPES, channel
from thalweg import simulate
from thalweg.model import (
    Curve,
    ExitLevel,
    Inflow,
    Material,
    MonitorLine,
    MonitorPoint,
    NormalDepth,
    RatingCurve,
    Wall,
)

SLOPE, N, WIDTH, DISCHARGE = 0.001, 0.03, 20.0, 40.0


def normal_depth(slope=SLOPE, n=N):
    return (DISCHARGE / WIDTH * n / slope**0.5) ** 0.6


def river(shape="quads", slope=SLOPE, end_time=20_000, columns=50, **sides):
    """500 m long, with the bed at 0 at the exit."""
    sides = {"west": Inflow(Curve.constant(DISCHARGE)), "east": NormalDepth(slope), **sides}
    return channel(
        500, WIDTH, columns, 4, shape, bed=lambda x, y: slope * (500 - x), n=N, end_time=end_time, sides=sides
    )


def rough_ground(seed, height=1.0):
    return lambda x, y: 300 + height * np.random.default_rng(seed).normal(size=x.shape)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sides", [{}, {"east": ExitLevel(Curve.constant(300.2))}])
def test_still_water_stays_still(shape, sides):
    case = channel(100, 100, 20, 20, shape, bed=rough_ground(1), end_time=3600, sides=sides)
    solution = simulate(case.starting_at_level(300.2, "m"))
    assert 0.2 < solution.frame().wet.mean() < 0.8
    assert solution.peaks.speed.max() < 1e-10
    assert np.nanmax(np.abs(solution.frame().wse - 300.2)) < 1e-10
    assert solution.run.settled


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "exit_",
    [
        NormalDepth(SLOPE),
        ExitLevel(Curve.constant(normal_depth())),
        RatingCurve(Curve((0, DISCHARGE, 2 * DISCHARGE), (0, normal_depth(), 1.5 * normal_depth()))),
    ],
    ids=lambda condition: condition.kind,
)
def test_every_exit_gives_uniform_flow(shape, exit_):
    frame = simulate(river(shape, east=exit_)).frame()
    assert frame.depth == pytest.approx(normal_depth(), rel=0.01)
    assert frame.velocity_x == pytest.approx(DISCHARGE / WIDTH / normal_depth(), rel=0.02)


@pytest.mark.parametrize("shape", SHAPES)
def test_supercritical_flow_ignores_a_low_exit_level(shape):
    case = river(shape, slope=0.02, end_time=2000, columns=100, east=ExitLevel(Curve.constant(-5)))
    frame = simulate(case).frame()
    downstream = case.mesh.centroids[:, 0] > 250
    assert frame.depth[downstream].mean() == pytest.approx(normal_depth(0.02), rel=0.03)
    assert frame.froude[downstream].min() > 1.1


def test_an_exit_level_below_the_bed_is_a_free_overfall():
    frame = simulate(river(columns=200, east=ExitLevel(Curve.constant(-5)))).frame()
    assert frame.froude.max() == pytest.approx(1, abs=0.15)


def test_a_crest_one_cell_wide_holds_water_back():
    case = channel(100, 10, 20, 2, bed=lambda x, y: 2.0 * (abs(x - 52.5) < 1), n=N, end_time=600)
    upstream = case.mesh.centroids[:, 0] < 50
    solution = simulate(case.starting_at_level(np.where(upstream, 1.99, np.nan), "m"))
    assert not solution.peaks.depth[~upstream].any()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tailwater", [0.5, 2.2])
@pytest.mark.parametrize(("half_width", "tolerance"), [(10, 0.03), (3.5, 0.06), (1.1, 0.15)])
def test_a_crest_passes_the_critical_discharge(shape, tailwater, half_width, tolerance):
    """Cells are 2 m long, so the narrowest crest is one cell wide."""
    sides = {"west": Inflow(Curve.constant(10)), "east": ExitLevel(Curve.constant(tailwater))}
    case = channel(
        200,
        10,
        100,
        4,
        shape,
        bed=lambda x, y: 2.0 * (abs(x - 101) < half_width),
        n=0.005,
        end_time=2000,
        sides=sides,
    )
    head = simulate(case).probe(50, 5).wse.value - 2
    assert head == pytest.approx(1.5 * (1 / 9.807) ** (1 / 3), rel=tolerance)


def test_inflow_is_shared_by_conveyance():
    case = replace(river(), materials=(Material(1, "smooth", N), Material(2, "rough", 2 * N)))
    y = case.mesh.centroids[:, 1]
    frame = simulate(
        replace(case, cell_materials=(y > 10).astype(int)).with_settings(eddy_coefficient=0)
    ).frame()
    first = case.mesh.centroids[:, 0] < 10
    assert frame.speed[first & (y < 10)] == pytest.approx(2 * frame.speed[first & (y > 10)], rel=0.02)


def test_eddy_viscosity_evens_out_the_speeds():
    case = replace(river(), materials=(Material(1, "smooth", N), Material(2, "rough", 2 * N)))
    case = replace(case, cell_materials=(case.mesh.centroids[:, 1] > 10).astype(int))
    spreads = [
        np.ptp(simulate(case.with_settings(eddy_coefficient=c)).frame().speed[100:104]) for c in (0, 0.7, 5)
    ]
    assert spreads[0] > spreads[1] > spreads[2]


def test_walls_drag_and_symmetry_does_not():
    free, walled = simulate(river()).frame(), simulate(river(south=Wall(), north=Wall())).frame()
    assert np.ptp(free.speed[100:104]) < 1e-5
    assert 0.97 < walled.speed[100] / walled.speed[101] < 0.999


def test_a_hydrograph_delivers_its_volume_however_short_its_peak():
    spike = Curve((0, 5000, 5010, 5020, 10_000), (0, 0, 100, 0, 0))
    case = channel(100, 10, 10, 2, n=N, end_time=10_000, sides={"west": Inflow(spike)})
    solution = simulate(case)
    assert solution.frame().depth @ case.mesh.areas == pytest.approx(1000, rel=1e-6)
    assert solution.peaks.depth.max() > 1.1 * solution.frame().depth.max()


def test_a_tide_fills_and_drains_a_basin():
    times = np.linspace(0, 86_400, 97)
    tide = Curve(tuple(times), tuple(0.5 - np.cos(2 * np.pi * times / 43_200)))
    case = channel(
        200, 20, 20, 2, bed=lambda x, y: 1 - x / 200, n=N, end_time=86_400, sides={"east": ExitLevel(tide)}
    )
    solution = simulate(case)
    assert solution.peaks.wse == pytest.approx(1.5, abs=0.02)
    assert solution.frame().depth.max() < 0.01


def test_a_tidal_channel_resonates_as_linear_theory_says():
    """Inertia sets this answer, so long steps must not distort it. The tide is small, to stay linear."""
    length, depth, period, amplitude = 45_000, 10.0, 43_200, 0.05
    times = np.linspace(0, 8 * period, 769)
    ramp = np.sin(np.pi / 2 * np.minimum(times / (4 * period), 1)) ** 2
    tide = Curve(tuple(times), tuple(depth + amplitude * ramp * np.sin(2 * np.pi * times / period)))
    case = channel(length, 500, 120, 1, end_time=times[-1], sides={"east": ExitLevel(tide)})
    peak = simulate(case.starting_at_level(depth, "m")).peaks.wse[0] - depth
    wave_number = 2 * np.pi / period / (9.807 * depth) ** 0.5
    assert peak == pytest.approx(amplitude / np.cos(wave_number * length), rel=0.03)


def test_monitors_follow_the_flow_and_the_line_s_direction():
    across = np.arange(125, 130)
    lines = (MonitorLine(1, across), MonitorLine(2, across[::-1]))
    solution = simulate(replace(river(), monitor_lines=lines, monitor_points=(MonitorPoint(1, 255, 8),)))
    assert solution.monitor("line", 1).series["discharge"][-1] == pytest.approx(DISCHARGE, rel=1e-4)
    assert solution.monitor("line", 2).series["discharge"][-1] == pytest.approx(-DISCHARGE, rel=1e-4)
    assert solution.monitor("boundary", 1).series["discharge"] == pytest.approx(DISCHARGE)
    wse = solution.monitor("point", 1).series["wse"]
    assert np.isnan(wse[0])
    assert wse[-1] == pytest.approx(solution.probe(255, 8).wse.value, abs=1e-5)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from(SHAPES),
    height=st.sampled_from([0.01, 0.5, 5]),
    n=st.sampled_from([0.01, 0.04, 10]),
    discharge=st.sampled_from([0.01, 10, 500]),
    exit_=st.sampled_from(
        [NormalDepth(0.01), ExitLevel(Curve.constant(301)), RatingCurve(Curve((0, 100), (299, 302))), Wall()]
    ),
)
def test_floods_over_any_ground_keep_their_water(seed, shape, height, n, discharge, exit_):
    sides = {"west": Inflow(Curve.constant(discharge)), "east": exit_}
    case = channel(120, 80, 12, 8, shape, bed=rough_ground(seed, height), n=n, end_time=300, sides=sides)
    solution = simulate(case)
    assert solution.run.volume_error < 1e-9
    fall = np.nanmax(solution.peaks.wse) - case.mesh.bed.min()
    assert solution.peaks.speed.max() < 3 * (9.807 * fall) ** 0.5
