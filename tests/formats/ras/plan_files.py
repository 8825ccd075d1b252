"""A made-up plan HDF in the 6.x layout: square cells on a plane that falls to the east, under even flow."""

from datetime import datetime, timedelta

import h5py
import numpy as np

from thalweg.formats.ras import layout

AREA, SIDE, SPEED = "Plain", 10.0, 0.5
_CHUNKS = {"chunks": True, "compression": "gzip", "compression_opts": 1}


def write_plan(path, columns=6, rows=4, times=3, table_rows=3):
    """Each cell's ground rises 1 m from its lowest point. Water is 2 m deep, and gains 1 cm an hour."""
    with h5py.File(path, "w") as file:
        _label(file, {"File Version": "HEC-RAS 6.6 September 2024", "Units System": "SI Units"})
        count = columns * rows
        kinds = [("Name", "S16"), ("Mann", "f4"), ("Cell Count", "i4")]
        file[f"{layout.AREAS}/Attributes"] = np.array([(AREA, 0.04, count)], kinds)
        mesh = _mesh(columns, rows, table_rows)
        for name, values in mesh.items():
            file.create_dataset(f"{layout.AREAS}/{AREA}/{name}", data=values, **_CHUNKS)
        centres = mesh["Cells Center Coordinate"][:count]
        file[f"{layout.AREAS}/Cell Info"], file[f"{layout.AREAS}/Cell Points"] = [[0, count]], centres
        level = np.nan_to_num(mesh["Cells Minimum Elevation"], nan=500) + 2
        is_inner = mesh["Faces Cell Indexes"][:, 1] < count
        _results(file, level, SPEED * mesh["Faces NormalUnitVector and Length"][:, 0] * is_inner, times)
    return path


def _mesh(columns, rows, table_rows):
    count = columns * rows
    y, x = np.divmod(np.arange((columns + 1) * (rows + 1)), columns + 1)
    nodes = SIDE * np.column_stack([x, y])
    cells = np.flatnonzero((x < columns) & (y < rows))[:, None] + [0, 1, columns + 2, columns + 1]
    sides = np.column_stack([cells.ravel(), np.roll(cells, -1, axis=1).ravel()])
    keys = sides.min(axis=1) * len(nodes) + sides.max(axis=1)
    _, first, face = np.unique(-keys, return_index=True, return_inverse=True)
    is_first = first[face] == np.arange(len(face))
    beside = np.column_stack([first // 4, np.full(len(first), -1)])
    beside[face[~is_first], 1] = np.flatnonzero(~is_first) // 4
    outline = np.flatnonzero(beside[:, 1] < 0)
    ghosts = len(outline)
    beside[outline, 1] = count + np.arange(ghosts)
    ends = sides[first]
    along = (nodes[ends[:, 1]] - nodes[ends[:, 0]]) / SIDE
    centres = np.vstack([nodes[cells].mean(axis=1), nodes[ends[outline]].mean(axis=1)])
    bed = np.append(100 - 0.001 * centres[:count, 0], np.full(ghosts, np.nan))
    rise = np.linspace(0, 1, table_rows)
    volumes = np.broadcast_arrays(bed[:count, None] + rise, SIDE**2 * rise**2 / 2)
    sills = np.nanmax(bed[beside], axis=1)
    sections = np.broadcast_arrays(sills[:, None] + rise, SIDE * rise**2 / 2, SIDE * rise, 0.04)
    arrays = {
        "Cells FacePoint Indexes": np.vstack(
            [cells, np.pad(ends[outline], ((0, 0), (0, 2)), constant_values=-1)]
        ),
        "Cells Face and Orientation Info": _spans([4] * count + [1] * ghosts),
        "Cells Face and Orientation Values": np.column_stack(
            [np.append(face, outline), np.append(np.where(is_first, 1, -1), [-1] * ghosts)]
        ),
        "Cells Minimum Elevation": bed,
        "Cells Surface Area": np.repeat([SIDE**2, 0], [count, ghosts]),
        "Cells Center Manning's n": np.full(len(bed), 0.04),
        "Cells Volume Elevation Info": _spans([table_rows] * count + [0] * ghosts),
        "Cells Volume Elevation Values": np.stack(volumes, axis=-1, dtype="f4").reshape(-1, 2),
        "Faces Cell Indexes": beside,
        "Faces FacePoint Indexes": ends,
        "Faces NormalUnitVector and Length": np.column_stack(
            [along[:, 1], -along[:, 0], np.full(len(ends), SIDE)]
        ),
        "Faces Area Elevation Info": _spans([table_rows] * len(ends)),
        "Faces Area Elevation Values": np.stack(sections, axis=-1, dtype="f4").reshape(-1, 4),
        "Faces Perimeter Info": _spans([0] * len(ends)),
        "Faces Perimeter Values": np.zeros((1, 2)),
    }
    singles = {name: values.astype(values.dtype.kind + "4") for name, values in arrays.items()}
    return singles | {"FacePoints Coordinate": nodes, "Cells Center Coordinate": centres}


def _spans(sizes):
    return np.column_stack([np.cumsum(sizes) - sizes, sizes])


def _results(file, level, velocity, times):
    dates = [datetime(2024, 3, 1) + timedelta(hours=hour) for hour in range(times)]
    file[f"{layout.TIME_SERIES}/Time"] = np.arange(times) / 24
    for name, form in {"Time Date Stamp": "%H:%M:%S", "Time Date Stamp (ms)": "%H:%M:%S:000"}.items():
        file[f"{layout.TIME_SERIES}/{name}"] = np.array([f"{each:%d%b%Y {form}}" for each in dates], "S")
    window = f"29Feb2024 2400 to {dates[-1]:%d%b%Y %H%M}"
    _label(file["Results/Unsteady"], {"Plan Title": "Made up", "Simulation Time Window": window})
    _label(file.create_group(layout.PLAN_INFORMATION), {"Simulation Start Time": "01Mar2024 00:00:00"})
    summary = file.create_group(layout.RUN_SUMMARY)
    took = "01JAN2025 10:00:00 to 01JAN2025 10:01:30"
    _label(summary, {"Solution": "Unsteady Finished Successfully", "Run Time Window": took})
    summary.create_group("Volume Accounting").attrs["Error Percent"] = -0.25
    file[layout.MESSAGES] = np.array([b"Finished Unsteady Flow Simulation\r\n"])
    for name, first, rate, unit in (
        ("Water Surface", level, 0.01, "m"),
        ("Face Velocity", velocity, 0, "m/s"),
    ):
        shape = (times, len(first))
        series = file.create_dataset(
            f"{layout.AREA_SERIES}/{AREA}/{name}", shape, "f4", chunks=(1, len(first))
        )
        _label(series, {"Units": unit})
        for hour in range(times):
            series[hour] = first + rate * hour
        highest = np.stack([series[-1], np.full(len(first), (times - 1) / 24)], dtype="f4")
        stored = file.create_dataset(f"{layout.AREA_SUMMARIES}/{AREA}/Maximum {name}", data=highest)
        stored.attrs["Units per row"] = np.array([unit, "days"], "S")
    _label(file[layout.AREA_SUMMARIES][AREA], {"Vol Accounting": "Volume Accounting in 1000 m^3"})


def _label(target, labels):
    target.attrs.update({name: np.bytes_(text) for name, text in labels.items()})
