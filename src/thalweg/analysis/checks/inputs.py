"""Checks that need no run: the mesh, the roughness and the exits."""

from collections.abc import Iterable

import numpy as np

from thalweg.analysis.checks.findings import MAX_LOCATIONS, Finding, Status, worst
from thalweg.analysis.checks.thresholds import Thresholds
from thalweg.analysis.places import Location
from thalweg.errors import listing
from thalweg.model import Boundary, Case, ExitLevel, Mesh, RatingCurve, Solution
from thalweg.model.arrays import Floats, Indices
from thalweg.model.changes import Change
from thalweg.model.starts import during_run, inflow_curves

_ROUNDING = 1e-6  # a mesh that is built to a limit meets it


def check_inputs(subject: Case | Solution, limits: Thresholds) -> list[Finding]:
    """Check the mesh, roughness and exits of a case, or as much of them as a result holds."""
    mesh = subject.mesh
    return [
        _angles(mesh, limits),
        _area_ratios(subject, limits),
        _roughness(subject, limits),
        _exit_levels(subject, limits),
    ]


def left_out(changes: Iterable[Change]) -> list[Finding]:
    """A warning if any of `changes` left out a feature of the project, and otherwise no finding."""
    features = dict.fromkeys(each.before for each in changes if each.edit.get("kind") == "leave_out")
    message = f"The model leaves out {listing(features)}. Its answers do not show what that would do."
    return [Finding("left_out", "warn", message)] if features else []


def mismatches(solution: Solution, case: Case) -> list[str]:
    """A warning for each input that differs between a case and the run that gave a result."""
    changed = []
    if solution.manning_n is not None and not np.allclose(case.manning_n, solution.manning_n, 1e-4):
        changed.append("Manning's n")
    if solution.run and (then := solution.run.boundary_values) is not None:
        now = case.boundary_values
        if then.keys() != now.keys() or not all(
            len(then[id]) == len(now[id]) and np.allclose(then[id], now[id], 1e-6, 1e-6) for id in now
        ):
            inside = case.sources or case.rains or any(not id.isdigit() for id in then)
            changed.append(f"boundary values{', sources, rain, losses' if inside else ''} or run times")
    return [f"The result was computed with other {each} than this project has." for each in changed]


def _angles(mesh: Mesh, limits: Thresholds) -> Finding:
    counts = (mesh.cells >= 0).sum(axis=1)
    if mesh.subgrid or counts.min() > 4:
        message = "The limits are for meshes of triangles and quads, without subgrid tables."
        return Finding("cell_angles", "not_applicable", message)
    points = mesh.nodes[:, 0] + 1j * mesh.nodes[:, 1]
    angle, excess = np.zeros((2, mesh.cell_count))
    for count, least in ((3, limits.min_triangle_angle), (4, limits.min_quad_angle)):
        if (alike := counts == count).any():
            corners = points[mesh.cells[alike, :count]]
            back, ahead = (np.roll(corners, shift, axis=1) - corners for shift in (1, -1))
            angles = np.angle(back * ahead.conj(), deg=True) % 360
            under, over = least - angles.min(axis=1), angles.max(axis=1) - limits.max_angle
            angle[alike] = np.where(under > over, angles.min(axis=1), angles.max(axis=1))
            excess[alike] = np.maximum(under, over)
    judged, bad = (counts <= 4).sum(), np.flatnonzero(excess > _ROUNDING)
    if not len(bad):
        return Finding("cell_angles", "pass", f"All {judged:,} triangles and quads are in range.")
    message = (
        f"{len(bad):,} of {judged:,} triangles and quads have an angle out of range, which costs accuracy."
    )
    return Finding("cell_angles", "warn", message, locations=worst(mesh, bad, angle[bad], "deg", excess[bad]))


def _area_ratios(subject: Case | Solution, limits: Thresholds) -> Finding:
    mesh = subject.mesh
    if subject.is_meshed:
        message = "Thalweg graded this mesh, whose cells are meant to be narrow between close breaklines."
        return Finding("area_ratio", "not_applicable", message)
    pairs = mesh.faces.cells[mesh.faces.cells[:, 1] >= 0]
    first, second = mesh.areas[pairs.T]
    ratios = np.maximum(first / second, second / first)
    bad = ratios > limits.max_area_ratio + _ROUNDING
    if not bad.any():
        message = f"Neighbours differ in area by a factor of {ratios.max(initial=1):.3g} at most."
        return Finding("area_ratio", "pass", message)
    smaller = np.where(first < second, *pairs.T)[bad]
    message = (
        f"{bad.sum():,} of {len(pairs):,} pairs of neighbours differ too much in area, which costs accuracy."
    )
    return Finding("area_ratio", "warn", message, locations=worst(mesh, smaller, ratios[bad], "1"))


def _roughness(subject: Case | Solution, limits: Thresholds) -> Finding:
    if (n := subject.manning_n) is None:
        return Finding("manning_n", "not_checked", "The result holds no Manning's n; give its case.")
    mesh, materials = subject.mesh, []
    cells: Indices = np.arange(mesh.cell_count)
    if isinstance(subject, Case):
        used = subject.cell_materials
        if subject.face_materials is not None:  # then it is the faces that resist the flow
            cells, n, used = mesh.faces.cells[:, 0], subject.face_manning_n, subject.face_materials
        if subject.blends:
            used = np.append(used, np.unique(subject.blends.materials))
        materials = [subject.materials[each] for each in np.unique(used)]
    values, firsts = np.unique(n, return_index=True)
    excess = np.maximum(limits.min_n / values.clip(1e-9), values / max(limits.max_n, 1e-9))
    bad = excess > 1 + _ROUNDING
    if not bad.any():
        return Finding("manning_n", "pass", f"Manning's n is from {n.min():.3g} to {n.max():.3g}.")
    odd = set(values[bad].tolist())
    named = [f"{each.manning_n:.3g} ({each.name})" for each in materials if each.manning_n in odd]
    count = len(np.unique(cells[np.isin(n, values[bad])]))
    shown = listing(named or (f"{each:.3g}" for each in values[bad]), MAX_LOCATIONS)
    message = f"Manning's n is implausible in {count:,} cells: {shown}."
    if values[-1] > max(limits.max_n, 1):
        message += " So high a value is right only where it blocks out buildings."
    places = worst(mesh, cells[firsts[bad]], values[bad], "1", excess[bad])
    return Finding("manning_n", "warn", message, locations=places)


def _exit_levels(case: Case | Solution, limits: Thresholds) -> Finding:
    if not isinstance(case, Case):
        return Finding("exit_level", "not_checked", "The result holds no boundary conditions; give its case.")
    mesh, units = case.mesh, case.units
    exits = [(each, levels) for each in case.boundaries if (levels := _levels_held(case, each)) is not None]
    if not exits:
        return Finding("exit_level", "not_applicable", "No exit has a level or a rating curve.")
    status: Status = "pass"
    problems, places = [], []
    for boundary, levels in exits:
        faces = mesh.faces_along(boundary.nodes)
        lowest = faces[mesh.sills[faces].argmin()]
        depths = levels - mesh.sills[lowest]
        if depths.min() >= limits.min_exit_depth:
            continue
        always = depths.max() < limits.min_exit_depth
        status = "fail" if always or status == "fail" else "warn"
        level, bed = (units.quantity(each, "length") for each in (levels.min(), mesh.sills[lowest]))
        problems.append(
            f"boundary {boundary.id} {'is too low throughout, down' if always else 'falls for a time'} "
            f"to {level}, where its lowest bed is {bed}"
        )
        places.append(Location.of(mesh, mesh.faces.cells[lowest, 0], units.quantity(depths.min(), "length")))
    if not problems:
        return Finding("exit_level", "pass", "Every exit's level is above its lowest bed.")
    message = f"The level at {listing(problems, MAX_LOCATIONS)}. Check its datum and unit."
    return Finding("exit_level", status, message, locations=tuple(places[:MAX_LOCATIONS]))


def _levels_held(case: Case, boundary: Boundary) -> Floats | None:
    """An exit's levels during the run. A rating curve may start below the bed, so it is read at full flow."""
    match boundary.condition:
        case ExitLevel(level):
            return during_run(case, level)
        case RatingCurve(level):
            most = sum(during_run(case, each).max() for each in inflow_curves(case))
            return np.array([level(most or level.x[-1])])
    return None
