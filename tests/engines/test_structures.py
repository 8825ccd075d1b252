"""How a run with structures starts, ends and is stored."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from tests.cases.structures import flume, through_wall, weir, with_levels
from thalweg import apply_edits, simulate
from thalweg.engines.checkpoints import Checkpoints
from thalweg.model import Curve, Inflow
from thalweg.model.starts import is_start_given, peaks_hold_surge, releases_water
from thalweg.model.steadiness import runs_to_equilibrium
from thalweg.solver.start import starting_frame
from thalweg.units import UnitSystem

CULVERT = through_wall("culvert", rise="1.5 m", barrels=2)
GATE = through_wall("gate", width="4 m", height="1 m")
BREACH = {
    "kind": "breach",
    "name": "breach",
    "weir": "wall",
    "width": "10 m",
    "bottom": "1 m",
    "formation_time": "60 s",
}
BASIN = {"kind": "storage", "name": "basin", "volume": [["0 m", "0 m3"], ["1 m", "2000 m3"]]}


def river(*edits, **options):
    return apply_edits(flume(4, 0.5, **{"steady": False, "end_time": 600} | options), edits)


def in_flood(case):
    inlet = replace(case.boundaries[0], condition=Inflow(Curve((0, 300, 600), (4, 8, 4))))
    return replace(case, boundaries=(inlet, *case.boundaries[1:]))


def with_opening(case, times, openings):
    return replace(
        case, structures=(*case.structures[:-1], replace(case.structures[-1], opening=Curve(times, openings)))
    )


@pytest.mark.slow
def test_a_steady_flow_through_a_culvert_settles_and_keeps_its_series():
    case = replace(river(weir(9), CULVERT, steady=True, end_time=1e5, max_step=20), units=UnitSystem.US)
    solution = simulate(case)
    series = solution.monitor("structure", "Culvert").series
    assert solution.steady and solution.settled and solution.times[-1] < 1e5
    assert series["discharge"][-1] == pytest.approx(4, rel=1e-3)
    assert series["headwater"][-1] == pytest.approx(solution.frame().wse[0], abs=0.01)
    assert set(series["regime"]) <= {0, 3, 4}


def test_water_that_only_a_structure_brings_is_not_taken_for_stranded():
    case = flume(4, bed=lambda x, y: np.where((x > 100) & (x < 110), 9, 0), end_time=1e5, tailwater=None)
    sides = flume(4, 0.5).boundaries
    basin = apply_edits(replace(case, boundaries=sides), [CULVERT | {"line": [[85, 15], [125, 15]]}])
    assert simulate(basin).frame().wet.sum() == 76


def test_an_exits_pool_stops_at_a_levee_and_a_flap_but_passes_a_culvert():
    def wet_cells(*edits):
        return starting_frame(replace(river(*edits), start="automatic")).wet.sum()

    assert wet_cells(weir(9)) == wet_cells(weir(9), CULVERT | {"flap": True}) == 40
    assert wet_cells(weir(0.4)) == wet_cells(weir(9), CULVERT) == 80


def test_a_reservoir_is_still_water_unless_it_has_an_open_outlet():
    def dam(*edits):
        return with_levels(river(weir(9), *edits), 3, 0.5)

    assert not is_start_given(dam()) and not is_start_given(dam(GATE | {"opening": "0 m"}))
    assert releases_water(dam(GATE)) and releases_water(dam(CULVERT))
    assert releases_water(river(BASIN | {"level": "3 m"}, CULVERT | {"from_storage": "basin"}))


@pytest.mark.parametrize("steady", [False, True])
def test_a_gate_that_moves_or_a_breach_makes_an_event(steady):
    gated = river(weir(9), GATE, steady=steady)
    assert runs_to_equilibrium(gated) and runs_to_equilibrium(with_opening(gated, (600, 700), (1, 0)))
    assert not runs_to_equilibrium(with_opening(gated, (100, 200), (1, 0)))
    for trigger in ({"time": "100 s"}, {"level": "2 m"}):
        assert not runs_to_equilibrium(river(weir(9), BREACH | trigger, steady=steady))


@pytest.mark.parametrize("trigger", [{"time": "100 s"}, {"level": "2.2 m"}])
def test_a_spin_up_fills_a_dam_without_breaching_it(trigger):
    solution = simulate(in_flood(river(weir(2), BREACH | trigger)))
    breach = solution.monitor("structure", "breach")
    assert solution.run.start == "settled" and not solution.run.warnings
    assert breach.series["headwater"][0] == pytest.approx(2 + (4 / 64) ** (2 / 3), abs=0.002)
    assert breach.times[breach.series["discharge"] > 0][0] > 100 and breach.series["discharge"].max() > 10


def test_a_spin_up_holds_a_gate_at_its_first_opening():
    solution = simulate(with_opening(river(weir(9), GATE), (0, 100, 101), (0.5, 0.5, 0)))
    flows = solution.monitor("structure", "gate").series["discharge"]
    assert solution.run.start == "settled" and flows[0] == pytest.approx(4, rel=0.01) and flows[-1] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("level", "end"), [(0.2, "to_storage"), (3, "from_storage")])
def test_a_river_spins_up_beside_a_storage_that_keeps_its_level(level, end):
    inlet = {"kind": "gauge", "name": "inlet", "point": [5, 15]}
    solution = simulate(in_flood(river(inlet, BASIN | {"level": f"{level} m"}, GATE | {end: "basin"})))
    assert solution.run.start == "settled" and not solution.run.warnings
    alone = simulate(in_flood(river(inlet)))
    first, expected = (each.monitor("point", "inlet").series["wse"][0] for each in (solution, alone))
    assert first == pytest.approx(expected, abs=1e-3)
    levels = solution.monitor("structure", "basin").series["headwater"]
    assert levels[0] == pytest.approx(level, abs=0.002)  # it is read after the first step
    assert abs(levels[-1] - level) > 0.1
    assert abs(solution.run.volume_error) < 1e-3


def through_basin(level, crest=2):
    ends = GATE | {"to_storage": "basin"}, CULVERT | {"from_storage": "basin"}
    return river(weir(crest), BASIN | level, *ends)


@pytest.mark.slow
@pytest.mark.parametrize("crest", [2, 9])
def test_a_river_spins_up_through_a_storage_that_is_given_its_steady_level(crest):
    free = simulate(in_flood(through_basin({}, crest)))
    level = free.monitor("structure", "basin").series["headwater"][0]
    solution = simulate(in_flood(through_basin({"level": f"{level} m"}, crest)))
    assert solution.run.start == "settled" and not solution.run.warnings and not peaks_hold_surge(solution)
    assert solution.monitor("structure", "culvert").series["discharge"][0] == pytest.approx(4, rel=0.01)
    assert solution.peaks.wse == pytest.approx(free.peaks.wse, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.6, 1.8])
def test_a_storage_on_the_river_begins_at_its_level_whatever_that_lets_out(level):
    solution = simulate(in_flood(through_basin({"level": f"{level} m"}, 9)))
    assert solution.run.start == "settled" and not solution.run.warnings
    gate, culvert, basin = (
        solution.monitor("structure", each).series for each in ("gate", "culvert", "basin")
    )
    assert basin["headwater"][0] == pytest.approx(level, abs=0.002)
    assert gate["discharge"][0] == pytest.approx(4, rel=0.01)
    assert (culvert["discharge"][0] > 4) == (level > 1.5) == (basin["headwater"][5] < level)
    assert abs(solution.run.volume_error) < 1e-6


def test_a_storages_inflow_is_in_the_balance_and_its_level_passes_to_a_later_run():
    edits = [BASIN | {"inflow": "2 m3/s"}, CULVERT | {"from_storage": "basin"}]
    case = apply_edits(flume(tailwater=0.5, end_time=1e5, steady=True, max_step=20), edits)
    solution = simulate(case)
    assert solution.settled and solution.times[-1] < 1e5
    later = simulate(case.starting_from(solution).with_settings(end_time=10))
    assert later.monitor("structure", "culvert").series["discharge"] == pytest.approx(2, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["breach", "culvert"])
def test_a_run_that_is_stopped_again_and_again_goes_on_as_one_that_is_not(tmp_path, monkeypatch, name):
    breached, stored = river(weir(2), BREACH | {"level": "2.2 m"}), through_basin({"level": "1 m"})
    case = in_flood(breached if name == "breach" else stored)
    monkeypatch.setattr(Checkpoints, "is_due", True)
    reports = iter(range(1, 10**6))

    def stop(progress):
        if next(reports) % 7 == 0:
            raise KeyboardInterrupt

    resumed = None
    while not resumed:
        with contextlib.suppress(KeyboardInterrupt):
            resumed = simulate(case, progress=stop, checkpoints=tmp_path)
    flows = (each.monitor("structure", name).series["discharge"] for each in (resumed, simulate(case)))
    assert np.array_equal(*flows)


@pytest.mark.parametrize(
    ("trigger", "cause"), [({"level": "3 m"}, "reached 2.15"), ({"time": "1 h"}, "the run ended before 1 h")]
)
def test_a_breach_that_never_began_is_warned_of(trigger, cause):
    (warning,) = simulate(river(weir(2), BREACH | trigger)).run.warnings
    assert warning.startswith("Breach breach never began") and cause in warning
