import numpy as np
import pytest

import thalweg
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
