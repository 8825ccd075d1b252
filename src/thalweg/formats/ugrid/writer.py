"""Writing a result, a frame at a time or all at once."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from thalweg.errors import ConfigError
from thalweg.formats import hdf5
from thalweg.formats.staging import draft_of, new_file, publish, writing_to
from thalweg.formats.ugrid.layout import (
    CRS,
    FORMAT_VERSION,
    FRAME,
    PEAKS,
    POOL_LEVEL,
    SIDES,
    SUBGRID,
    Variable,
)
from thalweg.model import Case, Frame, Mesh, Monitor, Peaks, RunRecord, Solution, Subgrid
from thalweg.model.arrays import Floats
from thalweg.model.case_inputs import inputs_of
from thalweg.model.changes import Change
from thalweg.model.ground import Ground
from thalweg.model.inputs import Inputs
from thalweg.model.settling import Settling
from thalweg.model.solution import SERIES
from thalweg.units import Dimension, UnitSystem

# QGIS takes times as hours unless their unit names a date, so the model's clock gets a nominal one.
_TIME_UNITS = "seconds since 2000-01-01 00:00:00"
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."  # NetCDF-4's own marker


class UgridWriter:
    """Streams frames to a draft, which becomes `path` at `finish`. Leaving the block sooner removes it."""

    def __init__(
        self,
        path: Path | str,
        mesh: Mesh,
        *,
        name: str,
        engine: str,
        units: UnitSystem,
        manning_n: Floats | None = None,
        started: datetime | None = None,
        warnings: tuple[str, ...] = (),
        changes: tuple[Change, ...] = (),
        ground: Ground | None = None,
        inputs: Inputs | None = None,
    ) -> None:
        self._path, self._mesh, self._units, self._manning_n = Path(path), mesh, units, manning_n
        self._started = started
        self._description = {"title": name, "source": engine, "unit_system": units.value}
        self._description |= _as_json(warnings=warnings, changes=changes, ground=ground and ground.to_json())
        self._description |= _as_json(inputs=inputs and inputs.to_json())
        # A call into HDF5 costs more than a small mesh's frame does, so those go in blocks.
        self._block = min(64, max(1, 16_384 // mesh.cell_count))
        self._waiting: list[dict[str, Any]] = []  # for each frame of the block, its row of each dataset
        self._flows = f"{SUBGRID if mesh.subgrid else SIDES}/face_flow"

    def __enter__(self) -> Self:
        with ExitStack() as cleanup, writing_to(self._path):
            self._draft = cleanup.enter_context(draft_of(self._path))
            self._file = hdf5.create_unbuffered(self._draft)
            cleanup.callback(hdf5.abandon, self._file)
            self._write_header()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def append(self, time: float, frame: Frame, face_flows: Floats | None = None) -> None:
        rows = {name: getattr(frame, name) / self._units.size(of) for name, (_, of) in FRAME.items()}
        if frame.pool_levels is not None:
            rows["pool_level"] = frame.pool_levels / self._units.size("length")
        if face_flows is not None:
            rows[self._flows] = face_flows.astype("f4")  # as both the solver and HEC-RAS hold them
        self._waiting.append({"time": time, **rows})
        if len(self._waiting) == self._block:
            with writing_to(self._path):
                self._write_block()

    def finish(
        self,
        peaks: Peaks | None = None,
        monitors: Iterable[Monitor] = (),
        run: RunRecord | None = None,
        steady: bool | None = None,
        settling: Settling | None = None,
    ) -> None:
        if not (self._waiting or len(self._file["time"])):
            raise ConfigError("a result needs at least one stored time")
        with writing_to(self._path):
            self._write_block()
            for name, variable in PEAKS.items():
                if (values := getattr(peaks, name, None)) is not None:
                    _add_field(self._file, f"peak_{name}", variable, values, self._units)
            for monitor in monitors:
                self._write_monitor(monitor)
            _describe(self._file, **_as_json(run_record=run, settling=settling))
            if steady is not None:
                _describe(self._file, flow="steady" if steady else "event")
            hdf5.close(self._file)
            publish(self._draft, self._path)

    def _write_header(self) -> None:
        file, units = self._file, self._units
        _describe(file, Conventions="CF-1.8 UGRID-1.0", thalweg_format=FORMAT_VERSION, **self._description)
        _write_mesh(file, self._mesh, units)
        _add_field(file, "bed", ("bed level of the cell", "length"), self._mesh.bed, units)
        if self._manning_n is not None:
            _add_field(file, "manning_n", ("Manning's n", "ratio"), self._manning_n, units)
        _add_time(file, np.empty(0), maxshape=(None,))
        if self._started:
            date = self._started.isoformat(" ", "seconds")
            _describe(file, started=date)
            _describe(file["time"], units=f"seconds since {date}", comment="Model time.")

    def _write_block(self) -> None:
        block, self._waiting = self._waiting, []
        for name in block[0] if block else ():
            rows = np.array([each[name] for each in block])
            stored = self._file[name] if name in self._file else self._add_series(name, rows)
            stored.resize(len(stored) + len(rows), axis=0)
            stored[-len(rows) :] = rows

    def _add_series(self, name: str, rows: Floats) -> Any:
        """An empty dataset, which grows by blocks like `rows`."""
        layout: dict[str, Any] = {"chunks": rows.shape, "maxshape": (None, rows.shape[1])}
        if name != self._flows:
            of = FRAME.get(name, POOL_LEVEL)
            return _add_field(self._file, name, of, rows[:0], self._units, dtype="f8", **layout)
        if not self._mesh.subgrid:
            _add_dimensions(self._file.create_group(SIDES, track_order=True), side=rows.shape[1])
        group = self._file[SUBGRID if self._mesh.subgrid else SIDES]
        stored = _add_variable(group, "face_flow", ("/time", "side"), rows[:0], **layout)
        _describe(stored, units="m3/s")
        return stored

    def _write_monitor(self, monitor: Monitor) -> None:
        group = self._file.create_group(f"{monitor.kind}_{monitor.id}", track_order=True)
        _add_time(group, monitor.times)
        if monitor.name:
            _describe(group, name=monitor.name)
        _describe(group, **_as_json(site=monitor.site and monitor.site.to_json()))
        for name, values in monitor.series.items():
            stored = _add_variable(group, name, ("time",), values / self._units.size(SERIES[name]))
            _describe(stored, units=self._units.unit(SERIES[name]))


def _write_mesh(file: Any, mesh: Mesh, units: UnitSystem) -> None:
    _add_dimensions(file, node=len(mesh.nodes), face=mesh.cell_count, corner=mesh.cells.shape[1])
    _describe(
        _add_variable(file, "mesh", (), np.int32(0)),
        cf_role="mesh_topology",
        topology_dimension=2,
        node_coordinates="node_x node_y",
        face_node_connectivity="face_nodes",
        face_dimension="face",
    )
    if mesh.crs:
        _describe(_add_variable(file, CRS, (), np.int32(0)), wkt=mesh.crs, crs_wkt=mesh.crs)
        if re.search(r"PROJCR?S\[", mesh.crs):  # xugrid would take a local grid for degrees
            _describe(file["mesh"], grid_mapping=CRS)
    for axis, values in zip("xy", mesh.nodes.T, strict=True):
        stored = _add_variable(file, f"node_{axis}", ("node",), values / mesh.unit_size)
        _describe(stored, standard_name=f"projection_{axis}_coordinate", units=mesh.unit, **_mapping(file))
    stored = _add_variable(file, "face_nodes", ("face", "corner"), mesh.cells.astype(np.int32))
    _describe(stored, cf_role="face_node_connectivity", start_index=0, _FillValue=-1)
    if mesh.node_bed is not None:
        # QGIS takes the node variable with the standard name "altitude" as the mesh's own elevation.
        of: Variable = ("bed level of the node", "length")
        _describe(_add_field(file, "node_bed", of, mesh.node_bed, units, "node"), standard_name="altitude")
    if mesh.cell_ids is not None and (mesh.cell_ids != np.arange(1, mesh.cell_count + 1)).any():
        stored = _add_variable(file, "cell_id", ("face",), mesh.cell_ids.astype(np.int32))
        _describe(stored, long_name="the project's number for the cell")
    if mesh.stated_areas is not None:
        _add_field(file, "cell_area", ("cell area", "area"), mesh.stated_areas, units)
    _describe(file, **_as_json(partings=mesh.partings))
    if mesh.subgrid:
        _write_subgrid(file.create_group(SUBGRID, track_order=True), mesh.subgrid)


def _write_subgrid(group: Any, subgrid: Subgrid) -> None:
    _add_dimensions(group, side=len(subgrid.face_lengths), axis=2)
    _add_variable(group, "centres", ("/face", "axis"), subgrid.centres)
    _add_variable(group, "face_lengths", ("side",), subgrid.face_lengths)
    for name, tables in {"volumes": subgrid.volumes, "sections": subgrid.sections}.items():
        start, row, column = (f"{name}_{axis}" for axis in ("start", "row", "column"))
        rows, columns = tables.rows.shape
        _add_dimensions(group, **{start: len(tables.starts), row: rows, column: columns})
        _add_variable(group, f"{name}_starts", (start,), tables.starts)
        _add_variable(group, name, (row, column), tables.rows)


def _add_dimensions(group: Any, **sizes: int) -> None:
    for name, size in sizes.items():
        group.create_dataset(name, (size,), "f4").make_scale(f"{_BARE_DIMENSION}{size:10}")


def _add_variable(
    group: Any, name: str, dimensions: tuple[str, ...], values: object, **layout: object
) -> Any:
    """A NetCDF variable is an HDF5 dataset with a scale on each axis."""
    stored = group.create_dataset(name, data=values, track_order=True, **layout)
    for axis, dimension in zip(stored.dims, dimensions, strict=True):
        axis.attach_scale(group[dimension])
    return stored


def _add_field(
    file: Any, name: str, of: Variable, values: Floats, units: UnitSystem, at: str = "face", **layout: Any
) -> Any:
    """Store SI `values` in `units`. They are `at` each face or node, with a row for each time if 2D."""
    long_name, dimension = of
    stored = _add_variable(file, name, ("time", at)[-values.ndim :], values / units.size(dimension), **layout)
    stored.attrs["_FillValue"] = np.full(1, np.nan, stored.dtype)
    _describe(stored, long_name=long_name, units=units.unit(dimension), mesh="mesh", location=at)
    _describe(stored, **_mapping(file))
    return stored


def _mapping(file: Any) -> dict[str, str]:
    """The attribute by which a reader of CF finds a variable's coordinate system."""
    return {"grid_mapping": CRS} if "grid_mapping" in file["mesh"].attrs else {}


def _add_time(group: Any, times: Floats, **layout: object) -> Any:
    stored = group.create_dataset("time", data=times, dtype="f8", track_order=True, **layout)
    stored.make_scale("time")
    _describe(stored, standard_name="time", units=_TIME_UNITS, comment="Model time; the date is nominal.")
    return stored


def _describe(target: Any, **attributes: str | int) -> None:
    # QGIS reads only NetCDF's fixed-length text, and plain `str` would be stored as variable-length.
    for key, value in attributes.items():
        if isinstance(value, str):
            text = value.encode(errors="replace")
            target.attrs[key] = np.array(text, h5py.string_dtype(length=max(1, len(text))))
        else:
            target.attrs[key] = np.array([value], np.int32)


def _as_json(**facts: object) -> dict[str, str]:
    """An attribute for each fact that is not empty, as the reader takes it."""
    return {name: json.dumps(fact, default=_plain) for name, fact in facts.items() if fact}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)


def write_ugrid(solution: Solution, path: Path | str) -> None:
    """Save any solution as a result file, which needs no project beside it.

    Args:
        solution: From any engine or file.
        path: The new .nc file. One that exists is never replaced.
    """
    with UgridWriter(
        path,
        solution.mesh,
        name=solution.name,
        engine=solution.engine,
        units=solution.units,
        manning_n=solution.manning_n,
        started=solution.started,
        warnings=solution.warnings,
        changes=solution.changes,
        ground=solution.ground,
        inputs=solution.read_inputs() if solution.read_inputs else None,
    ) as writer:
        for index, time in enumerate(solution.times):
            flows = solution.read_face_flows(index) if solution.read_face_flows else None
            writer.append(time, solution.frame(index), flows)
        peaks = solution.peaks if solution.read_peaks else None
        writer.finish(peaks, solution.monitors, solution.run, solution.steady, solution.settling)


def write_cell_fields(
    path: Path | str,
    case: Case,
    fields: Mapping[str, tuple[str, Dimension, Floats]],
    **description: str | int,
) -> None:
    """Save a case's mesh and inputs, with timeless values: by name, their meaning and their SI values."""
    mesh, units, ground = case.mesh, case.units, case.ground and case.ground.to_json()
    with new_file(path) as draft, h5py.File(draft, "w", track_order=True) as file:
        _describe(file, Conventions="CF-1.8 UGRID-1.0", unit_system=units.value, **description)
        _describe(file, **_as_json(inputs=inputs_of(case).to_json(), changes=case.changes, ground=ground))
        _write_mesh(file, replace(mesh, subgrid=None), units)
        for name, (long_name, dimension, values) in fields.items():
            _add_field(file, name, (long_name, dimension), values, units)
