"""A workspace with a small project and made-up results of it, and an agent to work there."""

from dataclasses import replace

import numpy as np

from tests.cases.channels import channel
from thalweg import write_project, write_ugrid, write_xmdfc
from thalweg.model import Curve, ExitLevel, Frame, Inflow, Material, Solution
from thalweg.runtime.effects import Caller
from thalweg.tools import open_gate

CASE, RESULT, XMDFC = "m/Reach.srhhydro", "flood.nc", "m/Reach_XMDFC.h5"
LEVELS = (101.0, 103.0, 102.0)  # m, an hour apart


def reach(columns=10):
    """100 m by 40 m in four rows, whose beds are at 100.5, 101.5, 102.5 and 103.5 m."""
    sides = {"west": Inflow(Curve((0.0, 60.0), (10.0, 20.0))), "east": ExitLevel(Curve.constant(102))}
    case = channel(
        100, 40, columns, 4, bed=lambda x, y: 100 + y / 10, end_time=60, sides=sides, source_step=1
    )
    return replace(
        case,
        name="Reach",
        materials=(Material(1, "channel", 0.03), Material(2, "bank", 0.06), Material(3, "barn", 10.0)),
        cell_materials=(case.mesh.centroids[:, 1] > 20).astype(int),
    )


def flood(case):
    """Flat water at each of `LEVELS`, moving east at 2 m/s."""
    mesh, east = case.mesh, np.tile([2.0, 0.0], (case.mesh.cell_count, 1))
    frames = [Frame.at_level(mesh, level, east) for level in LEVELS]
    return Solution(
        mesh, 3600.0 * np.arange(1, 4), frames.__getitem__, "a test", name="Reach", manning_n=case.manning_n
    )


def furnish(root):
    write_project(reach(), root / "m")
    write_project(reach(columns=12), root / "finer")
    write_ugrid(flood(reach()), root / RESULT)
    write_xmdfc(flood(reach()), root / XMDFC)
    return root


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def manning(material, value):
    return {"kind": "manning_n", "material": material, "value": value}


def inflow(boundary, value, unit="m3/s"):
    return {"kind": "inflow", "boundary": boundary, "value": value, "unit": unit}


def exit_level(boundary, value, unit="m"):
    return {"kind": "exit_level", "boundary": boundary, "value": value, "unit": unit}


class Agent:
    def __init__(self, root):
        self.root, self.gate = root, open_gate(root)

    def send(self, tool, request, **options):
        """Jobs run in this process."""
        return self.gate.call(tool, request, Caller(name="cli"), attached=True, **options)

    def get(self, tool, /, **request):
        outcome = self.send(tool, request)
        assert outcome.status == "succeeded", outcome.message
        return outcome

    def problems(self, tool, /, **request):
        outcome = self.send(tool, request)
        assert outcome.status == "failed"
        return {problem["field"]: problem for problem in outcome.result["problems"]}
