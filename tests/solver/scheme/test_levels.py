import numpy as np
import pytest

import thalweg
from tests.cases.valleys import write_raster
from tests.meshing.surfaces import Pixels, lattice, meshed
from thalweg.model import Material
from thalweg.model.clock import automatic_settings


@pytest.mark.parametrize("seed", [8, 76, 98])
def test_tiny_puddles_on_rough_ground_fill_from_a_high_exit(seed):
    levels = 280 + np.random.default_rng(seed).normal(size=(64, 64)) / 2
    surface = Pixels(lambda x, y: levels[(x // 2.4).astype(int) % 64, (y // 2.4).astype(int) % 64], 2.4)
    layout = lattice(2, 6, 15, 20 + seed % 7)
    mesh = meshed(layout, surface)
    case = thalweg.Case(
        name="rough",
        mesh=mesh,
        materials=(Material(1, "ground", 0.04),),
        cell_materials=np.zeros(12, np.int32),
        boundaries=(),
        settings=automatic_settings(mesh),
    )
    exit = {"kind": "exit", "name": "lake", "line": layout[0][[2, -1]].tolist(), "level": "284 m"}
    case = thalweg.apply_edits(case, [exit, {"kind": "run", "end": "10 min", "start": "as_written"}])
    assert thalweg.simulate(case, threads=1).frame().wse == pytest.approx(284, abs=0.2)


@pytest.mark.slow
def test_a_puddle_in_the_corner_of_a_cell_does_not_stall_a_flood_onto_dry_ground(tmp_path):
    write_raster(tmp_path / "terrain.tif", np.tile(100 - np.arange(0.5, 500) / 1000, (120, 1)).astype("f4"))
    (tmp_path / "model.toml").write_text("""
edit = [
    {kind = "inlet", name = "in", line = [[0, 0], [0, 120]], flow = "10 m3/s"},
    {kind = "exit", name = "out", line = [[500, 0], [500, 120]], slope = 0.001},
    {kind = "run", end = "1 h"},
    {kind="ground", line=[[-30, 40], [530, 80]], level=["98.03 m", "97.47 m"], width="6 m", side_slope=2},
    {kind = "breakline", line = [[-58, 38], [558, 82]]},
]
mesh = {terrain = "terrain.tif", cell_size = "4 m", n = 0.04, vertical_unit = "m"}
""")
    solution = thalweg.simulate(thalweg.open_case(tmp_path / "model.toml"), threads=1)
    assert solution.times[-1] == 3600 and solution.run.volume_error < 1e-8
