"""Reading a result of any format version. Frames are read only when they are asked for."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from thalweg.errors import ConfigError, FormatError
from thalweg.formats import hdf5
from thalweg.formats.ugrid.layout import (
    CRS,
    FORMAT_VERSION,
    FRAME,
    PEAKS,
    SIDES,
    SUBGRID,
)
from thalweg.model import Frame, Mesh, Monitor, Peaks, RunRecord, Solution, Subgrid, Tables
from thalweg.model.arrays import Floats, Indices
from thalweg.model.changes import Change
from thalweg.model.ground import Ground
from thalweg.model.inputs import Inputs
from thalweg.model.mesh import off_tables
from thalweg.model.offcuts import Parting
from thalweg.model.settling import Settling
from thalweg.model.site import Site
from thalweg.model.solution import SERIES
from thalweg.model.steadiness import told_by_series
from thalweg.units import UnitSystem, size_of

_TWO_BEDS = (
    "This run's bed was changed but its subgrid tables were not, so the change applied only in part. "
    "The bed shown is the tables'. Change the ground in HEC-RAS, and run it again."
)


class CellFields(NamedTuple):
    mesh: Mesh
    units: UnitSystem
    fields: dict[str, Floats]
    inputs: Inputs | None  # a file from 0.1.0 has none
    changes: tuple[Change, ...]
    ground: Ground | None


def read_cell_fields(path: Path) -> CellFields:
    """What `write_cell_fields` saved, with the values left in the project's units."""
    with hdf5.reading(path, "this is not a file of Thalweg's, or it is damaged") as file:
        units = UnitSystem(_text(file, "unit_system"))
        mesh = _read_mesh(file, units)
        on_cells = (name for name, item in file.items() if item.attrs.get("location") == b"face")
        fields = {name: file[name][:] for name in on_cells if file[name].shape == mesh.bed.shape}
        inputs = Inputs.from_json(_from_json(file, "inputs")) if "inputs" in file.attrs else None
        return CellFields(mesh, units, fields, inputs, _read_changes(file), _read_ground(file))


def read_solution(path: Path | str, tables: Subgrid | None = None) -> Solution:
    """Open a result file. Frames and peaks are read when they are asked for.

    `tables` are those that it was written with, if they are at hand, and are then not held twice.
    """
    path = Path(path).absolute()
    with _reading(path, vetted=False) as file:
        _check_shapes(file)
        units = UnitSystem(_text(file, "unit_system"))
        run, settling = _from_json(file, "run_record"), _from_json(file, "settling")
        settling = settling and Settling(**settling)
        mesh = _read_mesh(file, units, tables)
        warnings = tuple(_from_json(file, "warnings") or ())
        if mesh.subgrid and off_tables(file["bed"][:] * units.size("length"), mesh.subgrid).any():
            warnings += (_TWO_BEDS,)
        flows = f"{SUBGRID if mesh.subgrid else SIDES}/face_flow"
        solution = Solution(
            mesh=mesh,
            times=file["time"][:],
            read_frame=partial(_read_frame, path, units),
            engine=_text(file, "source"),
            units=units,
            name=_text(file, "title"),
            path=path,
            manning_n=file["manning_n"][:] if "manning_n" in file else None,
            read_peaks=partial(_read_peaks, path, units) if "peak_wse" in file else None,
            monitors=tuple(
                _read_monitor(name, item, units)
                for name, item in file.items()
                if isinstance(item, h5py.Group) and name not in (SUBGRID, SIDES)
            ),
            run=run and RunRecord(**run | {"warnings": tuple(run["warnings"])}),
            read_face_flows=partial(_read_face_flows, path, flows) if flows in file else None,
            started=datetime.fromisoformat(_text(file, "started")) if "started" in file.attrs else None,
            warnings=warnings,
            steady=_text(file, "flow") == "steady" if "flow" in file.attrs else None,
            read_settling=(lambda: settling) if settling else None,
            changes=_read_changes(file),
            ground=_read_ground(file),
            read_inputs=partial(_read_inputs, path) if "inputs" in file.attrs else None,
        )
    return told_by_series(solution)


@contextmanager
def _reading(path: Path, vetted: bool = True) -> Iterator[Any]:
    with hdf5.reading(path, "this is not a Thalweg result, or it is damaged", vetted=vetted) as file:
        version = np.ravel(file.attrs.get("thalweg_format", 0))[0]
        if "thalweg_ensemble_format" in file.attrs:
            raise FormatError("this holds an ensemble's statistics, not one run; open it in QGIS", path)
        if not version:
            raise FormatError("Thalweg did not write this file, and reads no other NetCDF result", path)
        if version > FORMAT_VERSION:
            cause = f"it has result format {version}, and this Thalweg reads up to {FORMAT_VERSION}"
            raise FormatError(f"{cause}; upgrade Thalweg", path)
        yield file


def _check_shapes(file: Any) -> None:
    (times,), (nodes,), (cells, _) = file["time"].shape, file["node_x"].shape, file["face_nodes"].shape
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(FRAME, (times, cells))
    shapes |= {"time": (times,), "bed": (cells,)}
    shapes |= dict.fromkeys(("node_x", "node_y"), (nodes,))
    optional: dict[str, tuple[int, ...]] = dict.fromkeys(
        ("manning_n", "cell_area", *(f"peak_{name}" for name in PEAKS)), (cells,)
    )
    optional |= {"node_bed": (nodes,), "pool_level": (times, cells)}
    shapes |= {name: shape for name, shape in optional.items() if name in file}
    for name, shape in shapes.items():
        if file[name].shape != shape or file[name].dtype.kind != "f":
            raise ValueError(f"{name} does not fit the mesh and the times")
    if not times or not np.isfinite(file["time"][:]).all():
        raise ValueError("its times are missing")


def _read_cells(file: Any) -> Indices:
    cells: Indices = file["face_nodes"][:]
    is_known = cells.dtype.kind == "i" and -1 <= cells.min() <= cells.max() < len(file["node_x"])
    if not is_known or cells[:, [0, 1, 2]].min() < 0:
        raise ValueError("its cells don't match its nodes")
    return cells


def _text(source: Any, key: str) -> str:
    return bytes(source.attrs[key]).decode()


def _from_json(file: Any, key: str) -> Any:
    return json.loads(_text(file, key)) if key in file.attrs else None


def _read_mesh(file: Any, units: UnitSystem, tables: Subgrid | None = None) -> Mesh:
    unit, size = _text(file["node_x"], "units"), units.size("length")
    nodes = np.column_stack([file["node_x"][:], file["node_y"][:]]) * size_of(unit, "length")
    cells, bed = _read_cells(file), file["bed"][:] * size
    node_bed = file["node_bed"][:] * size if "node_bed" in file else None
    subgrid = _read_subgrid(file[SUBGRID], tables) if SUBGRID in file else None
    # Format 1 could hold beds that disagree. The run's water lay on the tables, or else on the cells.
    if subgrid and off_tables(bed, subgrid).any():
        bed = subgrid.bed
    partings = _from_json(file, "partings") or ()
    mesh = Mesh(
        nodes=nodes,
        cells=cells,
        bed=bed,
        unit=unit,
        crs=_text(file[CRS], "wkt") if CRS in file else None,
        cell_ids=file["cell_id"][:].astype(int).reshape(file["bed"].shape) if "cell_id" in file else None,
        stated_areas=file["cell_area"][:] * units.size("area") if "cell_area" in file else None,
        subgrid=subgrid,
        partings=tuple(
            Parting(shape, (*faces,), (*floors,), toes, (*map(tuple, lifted),))
            for shape, faces, floors, toes, lifted in partings
        ),
    )
    with suppress(ConfigError):  # nodes that disagree with their cells are left out
        return replace(mesh, node_bed=node_bed)
    return mesh


def _read_subgrid(group: Any, known: Subgrid | None) -> Subgrid:
    if known:
        return Subgrid(known.centres, known.volumes, known.sections, known.face_lengths)
    volumes, sections = (
        Tables(group[f"{name}_starts"][:], group[name][:]) for name in ("volumes", "sections")
    )
    return Subgrid(group["centres"][:], volumes, sections, group["face_lengths"][:])


def _read_changes(file: Any) -> tuple[Change, ...]:
    return tuple(Change(**each) for each in _from_json(file, "changes") or ())


def _read_ground(file: Any) -> Ground | None:
    return Ground.from_json(_from_json(file, "ground")) if "ground" in file.attrs else None


def _read_inputs(path: Path) -> Inputs:
    with _reading(path) as file:
        return Inputs.from_json(_from_json(file, "inputs"))


def _read_face_flows(path: Path, name: str, index: int) -> Floats:
    with _reading(path) as file:
        flows: Floats = file[name][index].astype(float)
    return flows


def _read_frame(path: Path, units: UnitSystem, index: int) -> Frame:
    with _reading(path) as file:
        wse, depth, *velocity = (file[name][index] * units.size(of) for name, (_, of) in FRAME.items())
        pools = file["pool_level"][index] * units.size("length") if "pool_level" in file else None
    return Frame(wse, depth, np.column_stack(velocity), pool_levels=pools)


def _read_peaks(path: Path, units: UnitSystem) -> Peaks:
    with _reading(path) as file:
        stored = {name: dimension for name, (_, dimension) in PEAKS.items() if f"peak_{name}" in file}
        return Peaks(**{name: file[f"peak_{name}"][:] * units.size(of) for name, of in stored.items()})


def _read_monitor(name: str, group: Any, units: UnitSystem) -> Monitor:
    kind: Any
    kind, id = name.split("_")
    series = {key: group[key][:] * units.size(SERIES[key]) for key in group if key != "time"}
    title = _text(group, "name") if "name" in group.attrs else ""
    site = _from_json(group, "site")
    return Monitor(kind, int(id), group["time"][:], series, title, site and Site.from_json(site))
