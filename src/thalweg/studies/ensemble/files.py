"""An ensemble on disk: its maps as UGRID and GeoTIFF, its members as CSV and its findings as JSON."""

from pathlib import Path

import numpy as np

from thalweg.formats import gis, tables
from thalweg.formats.staging import new_file, refuse_if_taken
from thalweg.model.arrays import Floats
from thalweg.studies.ensemble import Ensemble, Questions
from thalweg.studies.ensemble.findings import FORMAT_VERSION, summarize_ensemble
from thalweg.units import Dimension

FILE_NAMES = {"statistics": "ensemble.nc", "members": "members.csv", "findings": "ensemble.json"}


def file_names(questions: Questions) -> dict[str, str]:
    """The files of an ensemble, by their kinds. A GeoTIFF's kind is its name without the suffix."""
    return FILE_NAMES | {name: f"{name}.tif" for name in questions.rasters}


def write_ensemble(ensemble: Ensemble, folder: Path | str) -> dict[str, Path]:
    """Write an ensemble's statistics, members, findings and rasters, and give each file's path by its kind.

    Args:
        ensemble: As `run_ensemble` gave it.
        folder: For ensemble.nc, members.csv, ensemble.json and the GeoTIFFs. No existing file is replaced.
    """
    from thalweg.formats import ugrid

    paths = {kind: Path(folder, name) for kind, name in file_names(ensemble.questions).items()}
    for path in paths.values():
        refuse_if_taken(path)
    ugrid.write_cell_fields(
        paths["statistics"],
        ensemble.case,
        _cell_fields(ensemble),
        thalweg_ensemble_format=FORMAT_VERSION,
        title=ensemble.case.title,
        source=ensemble.engine,
        comment=ensemble.description,
    )
    _write_members(ensemble, paths["members"])
    _write_rasters(ensemble, paths)
    with new_file(paths["findings"]) as draft:
        draft.write_text(summarize_ensemble(ensemble).model_dump_json(indent=1), "utf-8")
    return paths


def _write_rasters(ensemble: Ensemble, paths: dict[str, Path]) -> None:
    pixels, units = ensemble.pixels, ensemble.units
    about = {"model": ensemble.case.title, "engine": ensemble.engine, "members": ensemble.description}
    about["ground"] = pixels.drape.basis if pixels.drape else "the beds of the cells"

    def write(name: str, values: Floats, label: str, unit: str) -> None:
        grid, tags = pixels.grid, about | {"label": label, "unit": unit}
        with new_file(paths[name]) as draft:
            gis.write_geotiff(draft, values, grid.corner, grid.pixel_size, pixels.crs, tags)

    write("flooding", 100 * pixels.flooded / ensemble.finished, ensemble.measure, "%")
    for name, levels in pixels.levels.items():
        values = levels.astype(float) / units.size("length")
        write(f"level_{name}", values, f"Water level, {_words(name)}", units.unit("length"))


def _words(statistic: str) -> str:
    return statistic.replace("_", " ", 1).replace("_percent", " percent").replace("_", ".")


def _cell_fields(ensemble: Ensemble) -> dict[str, tuple[str, Dimension, Floats]]:
    fields: dict[str, tuple[str, Dimension, Floats]] = {}
    flooded, failed = ensemble.flooded, len(ensemble.members.failures)
    if ensemble.design.is_random:
        fields["probability_of_flooding"] = ("probability of flooding", "ratio", ensemble.probability)
        for end, verb, count in (("low", "no", 0), ("high", "every", failed)) if failed else ():
            meaning = f"probability of flooding if {verb} failed member floods"
            fields[f"probability_of_flooding_{end}"] = (meaning, "ratio", (flooded + count) / ensemble.count)
    fields["flooded_members"] = (f"members that flood of {ensemble.finished}", "ratio", flooded)
    for name, depth in ensemble.depths.items():
        fields[f"depth_{name}"] = (f"{ensemble.questions.when} depth {_words(name)}", "length", depth)
    return fields | {"bed": ("bed level of the cell", "length", ensemble.mesh.bed)}


def _write_members(ensemble: Ensemble, path: Path) -> None:
    design, members, units = ensemble.design, ensemble.members, ensemble.units
    columns = {
        axis.label if axis.unit == "1" else f"{axis.label} in {axis.unit}": values
        for axis, values in zip(design.axes, design.values.T, strict=True)
    }
    columns |= tables.column("flooded_area", members.area, "area", units)
    columns |= tables.column("volume", members.volume, "volume", units)
    for site, depth, wse in zip(ensemble.questions.sites, members.depth.T, members.wse.T, strict=True):
        columns |= tables.column(f"{site.name} depth", depth, "length", units)
        columns |= tables.column(f"{site.name} wse", wse, "length", units)
    columns |= tables.column("max_speed", members.max_speed, "speed", units)
    for site, speed in zip(ensemble.questions.sites, members.speed.T, strict=True):
        columns |= tables.column(f"{site.name} speed", speed, "speed", units)
    rows: list[list[object]] = [["member", "scenario", "status", *columns, "cause"]]
    for row, numbers in enumerate(np.column_stack(list(columns.values()))):
        cells = ["" if np.isnan(each) else each for each in numbers.tolist()]
        rows.append([row + 1, design.name(row), members.status(row), *cells, members.failures.get(row)])
    tables.write_rows(path, rows)
