"""Results in HDF5: cell values (_XMDFC.h5), or node values (_XMDF.h5, and datasets saved by SMS)."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from thalweg.errors import FormatError, listing
from thalweg.formats import hdf5
from thalweg.formats.srh.staleness import NO_VALUE, VENDOR, check_bed, stale
from thalweg.formats.staging import new_file
from thalweg.model import Case, Frame, Mesh, Solution
from thalweg.model.arrays import Floats, Mask
from thalweg.model.polygons import at_centroids
from thalweg.model.settling import Settling
from thalweg.units import UnitSystem, dimension_of, size_of

_ENGINE = "Engine"  # only files that we write have one
_NOTES = "ThalwegNotes"  # JSON: what the result says of itself, which XMDF has no place for
MAX_TIMES = 1_000_000

_LEVEL = re.compile(r"(?P<run>(.*/)?)Water_Elev_(?P<unit>m|ft)/Values", re.IGNORECASE)
_DAMAGED = "the file is damaged, in use or not XMDF"
_VERSION = 1  # of what we add to the layout


class _Layout(NamedTuple):
    """The names of the datasets that a frame is made from."""

    level: str
    depth: str
    velocity: str
    active: str | None
    units: UnitSystem
    on_nodes: bool


def read_xmdf(path: Path, case: Case) -> Solution:
    """Open an XMDF or XMDFC result of the case. Frames are read when they are asked for."""
    with hdf5.reading(path, _DAMAGED) as file:
        layout = _layout(file, path, case)
        times = _times(file, path, layout)
        engine = _attribute(file, _ENGINE) or VENDOR
        notes = _notes(file)
        level, depth, _ = _values(file, path, layout, len(times) - 1)
    mesh = case.mesh
    bed = at_centroids(mesh.nodes, mesh.cells, level - depth) if layout.on_nodes else level - depth
    check_bed(path, case, bed, exact=not layout.on_nodes)

    def read_frame(index: int) -> Frame:
        with hdf5.reading(path, _DAMAGED, vetted=True) as file:
            if not np.array_equal(_times(file, path, layout)[: len(times)], times):
                raise FormatError("the file has changed since it was opened", path)
            frame = Frame(*_values(file, path, layout, index))
            active = file[layout.active][index] != 0 if layout.active else np.True_
        return _on_cells(mesh, frame, active) if layout.on_nodes else frame

    return Solution(mesh, times, read_frame, engine, layout.units, case.name, path, case.manning_n, **notes)


def _notes(file: h5py.File) -> dict[str, Any]:
    """What a file that Thalweg wrote says of its run, as keyword arguments for `Solution`."""
    if _NOTES not in file.attrs:
        return {}
    notes = json.loads(_attribute(file, _NOTES))
    settling = Settling(**notes["settling"])
    return {
        "warnings": tuple(notes["warnings"]),
        "steady": notes["steady"],
        "read_settling": lambda: settling,
    }


def _layout(file: h5py.File, path: Path, case: Case) -> _Layout:
    paths: list[str] = []
    file.visit(paths.append)
    names = {name.lower(): name for name in paths if isinstance(file[name], h5py.Dataset)}
    levels = list(filter(None, map(_LEVEL.fullmatch, names.values())))
    if len(levels) != 1:
        groups = listing(name.removesuffix("/Values") for name in names.values() if name.endswith("/Values"))
        raise FormatError(f"the file must hold one Water_Elev_m or Water_Elev_ft, but holds {groups}", path)
    level, run, unit = levels[0].group(0, "run", "unit")

    def find(*choices: str) -> str:
        for choice in choices:
            if name := names.get(f"{run}{choice}".lower()):
                return name
        raise FormatError(f"the file holds no {choices[0]}", path)

    depth = find(f"Water_Depth_{unit}/Values")
    velocity = find(f"Velocity_{unit}_p_s/Values", "Velocity/Values")
    shape = (*file[find(f"Water_Elev_{unit}/Times")].shape, file[level].shape[-1])
    is_vector = file[velocity].shape[-1] >= 2
    if not (is_vector and file[level].shape == file[depth].shape == file[velocity].shape[:-1] == shape):
        raise FormatError("its variables differ in size; the run may have been stopped while writing", path)
    cells, nodes = case.mesh.cell_count, len(case.mesh.nodes)
    is_xmdfc = path.name.lower().endswith("_xmdfc.h5") or _ENGINE in file.attrs
    on_nodes = shape[-1] == nodes and not is_xmdfc
    if not on_nodes and shape[-1] != cells:
        evidence = f"it holds {shape[-1]:,} values, and the mesh has {cells:,} cells and {nodes:,} nodes"
        raise stale(path, case, evidence)

    active = names.get(f"{run}Water_Elev_{unit}/Active".lower()) if on_nodes else None
    if active and file[active].shape != (shape[0], cells):
        raise stale(path, case, f"it marks {file[active].shape[-1]:,} cells, and the mesh has {cells:,}")
    units = UnitSystem.US if unit.lower() == "ft" else UnitSystem.SI
    return _Layout(level, depth, velocity, active, units, on_nodes)


def _times(file: h5py.File, path: Path, layout: _Layout) -> Floats:
    group = file[layout.level].parent
    unit = _attribute(group, "TimeUnits")
    if dimension_of(unit) != "time":
        raise FormatError(f"TimeUnits must be seconds, minutes, hours or days, not '{unit}'", path)
    if not 0 < group["Times"].size <= MAX_TIMES:
        raise FormatError(
            f"a result needs 1 to {MAX_TIMES:,} stored times, not {group['Times'].size:,}", path
        )
    times: Floats = group["Times"][:].astype(float) * size_of(unit, "time")
    if not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise FormatError("the stored times are not in order", path)
    return times


def _attribute(item: Any, name: str) -> str:
    value = np.ravel(item.attrs.get(name, ""))[0]
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def _values(file: h5py.File, path: Path, layout: _Layout, index: int) -> tuple[Floats, Floats, Floats]:
    """Level, depth and velocity in SI, at the file's own points, with NaN and 0 where dry."""
    level, depth, velocity = (
        file[name][index].astype(float) for name in (layout.level, layout.depth, layout.velocity)
    )
    wet = ~((level == NO_VALUE) | (depth <= 0))
    if not all(np.isfinite(values[wet]).all() for values in (level, depth, velocity)):
        raise FormatError(
            f"stored time {index} holds values that are not finite; the run may have diverged", path
        )
    size = layout.units.size("length")
    moving = wet[:, None] & (velocity[:, :2] != NO_VALUE)
    return (
        np.where(wet, level * size, np.nan),
        np.where(wet, depth * size, 0),
        np.where(moving, velocity[:, :2] * size, 0),
    )


def _on_cells(mesh: Mesh, at_nodes: Frame, active: Mask | np.bool_) -> Frame:
    """A cell with a dry corner takes the mean of its wet ones; the others are interpolated as the bed is."""
    wet = (mesh.cells >= 0) & at_nodes.wet[mesh.cells]
    is_whole = (wet == (mesh.cells >= 0)).all(axis=1)

    def to_cells(values: Floats) -> Floats:
        mean = np.where(wet, values[mesh.cells], 0).sum(axis=1) / wet.sum(axis=1).clip(min=1)
        return np.where(is_whole, at_centroids(mesh.nodes, mesh.cells, values), mean)

    deepest = np.where(wet, at_nodes.depth[mesh.cells], 0).max(axis=1)
    level = to_cells(at_nodes.wse)
    # Water on the high side of a slope must not fill the whole cell up to its own level.
    level = np.where(is_whole, level, np.minimum(level, mesh.bed + deepest))
    velocity = np.column_stack([to_cells(at_nodes.velocity_x), to_cells(at_nodes.velocity_y)])
    return Frame.at_level(mesh, np.where(active & wet.any(axis=1), level, np.nan), velocity)


def write(solution: Solution, path: Path) -> None:
    """Write a solution as an XMDFC file, laid out as SRH-2D lays out its own."""
    with new_file(path) as draft:
        file = hdf5.create_unbuffered(draft)
        try:
            _fill(file, solution)
            hdf5.close(file)
        finally:
            hdf5.abandon(file)


def _fill(file: h5py.File, solution: Solution) -> None:
    file.create_dataset("File Type", data=[b"Xmdf"], dtype=_string_type(b"Xmdf"))
    file["File Version"] = np.array([2.1], dtype=np.float32)
    _label(file, {_ENGINE: solution.engine, "ThalwegFormatVersion": _VERSION})
    notes = {
        "warnings": solution.stored_warnings,
        "steady": solution.steady,
        "settling": asdict(solution.settling),
    }
    _label(file, {_NOTES: json.dumps(notes)})
    for index in range(len(solution.times)):
        for name, values in _variables(solution, solution.frame(index)):
            group = file[name] if index else _create_group(file, name, values.shape, solution.times)
            group["Values"][index] = np.where(np.isnan(values), NO_VALUE, values)
            sizes = np.hypot(*values.T) if values.ndim > 1 else values[~np.isnan(values)]
            group["Mins"][index], group["Maxs"][index] = (sizes.min(), sizes.max()) if len(sizes) else (0, 0)


def _variables(solution: Solution, frame: Frame) -> Iterator[tuple[str, Floats]]:
    units = solution.units
    unit, size = units.unit("length"), units.size("length")
    yield f"Water_Elev_{unit}", frame.wse / size
    yield f"Water_Depth_{unit}", frame.depth / size
    yield f"Velocity_{unit}_p_s", frame.velocity / size
    yield f"Vel_Mag_{unit}_p_s", frame.speed / size
    mean = frame.with_mean_depth(solution.mesh)
    yield "Froude", mean.froude
    if solution.manning_n is not None:
        name = "B_Stress_lb_p_ft" if units is UnitSystem.US else "B_Stress_n_p_m2"
        yield name, mean.shear(solution.manning_n) / units.size("stress")


def _create_group(file: h5py.File, name: str, shape: tuple[int, ...], times: Floats) -> h5py.Group:
    group = file.create_group(name)
    kind = "DATASET VECTOR" if len(shape) > 1 else "DATASET SCALAR"
    _label(group, {"Grouptype": kind, "TimeUnits": "Seconds", "DatasetUnits": "none"})
    _label(group, {"Data Type": 0, "DatasetCompression": 1})
    group.create_dataset("Times", data=times, dtype=np.float64, maxshape=(None,))
    for extreme in ("Mins", "Maxs"):
        group.create_dataset(extreme, times.shape, np.float32, maxshape=(None,))
    group.create_dataset(
        "Values", (len(times), *shape), np.float32, maxshape=(None, *shape), chunks=(1, *shape), compression=1
    )
    properties = group.create_group("PROPERTIES")
    _label(properties, {"Grouptype": "PROPERTIES"})
    properties["nullvalue"] = np.array([NO_VALUE], dtype=np.float32)
    return group


def _label(item: Any, attributes: dict[str, str | int]) -> None:
    for name, value in attributes.items():
        if isinstance(value, str):
            item.attrs.create(name, [value.encode()], dtype=_string_type(value.encode()))
        else:
            item.attrs[name] = np.array([value], dtype=np.int32)


def _string_type(text: bytes) -> h5py.Datatype:
    """XMDF's strings end in a null, as C's do; NumPy's are only padded with them."""
    string = h5py.h5t.C_S1.copy()
    string.set_size(len(text) + 1)
    return h5py.Datatype(string)
