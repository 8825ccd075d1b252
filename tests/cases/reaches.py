"""A river with three zones of roughness, which solves in milliseconds."""

from dataclasses import replace

from tests.cases.channels import channel
from thalweg import simulate
from thalweg.model import Curve, ExitLevel, Inflow, Material
from thalweg.model.observations import Observation

ZONES = {"upper": 0.055, "middle": 0.028, "lower": 0.042}
INLET, EXIT = 1, 2
MARKS = range(50, 3000, 200)


def reach(inflow=None, n=None, **settings):
    """3 km by 50 m on a slope of 0.001. No cell has the fourth material."""
    sides = {"west": Inflow(inflow or Curve.constant(200)), "east": ExitLevel(Curve.constant(2.5))}
    settings = {"end_time": 14400.0} | settings
    case = channel(3000, 50, 30, 1, bed=lambda x, y: 3 - x / 1000, sides=sides, **settings)
    zones = enumerate((ZONES | {"unused": 0.05}).items(), 1)
    materials = tuple(Material(id, name, n or true) for id, (name, true) in zones)
    return replace(case, materials=materials, cell_materials=(case.mesh.centroids[:, 0] // 1000).astype(int))


def marks(case, places=MARKS, variable="wse", when="final", **fields):
    """What a perfect survey of the case would find."""
    solution = simulate(case, threads=1)
    values = getattr(solution.peaks if when == "peak" else solution.frame(), variable)
    return [
        Observation(f"at {x}", x, 25, variable, float(values[case.mesh.cell_at(x, 25)]), when, **fields)
        for x in places
    ]
