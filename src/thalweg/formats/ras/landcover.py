"""Where Manning's n comes from: a land-cover layer, and the geometry's overrides of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.formats.pixels import Band
from thalweg.formats.ras import layout
from thalweg.formats.ras.text import Block, Entry
from thalweg.formats.rasters import Reader, as_gdal_sees
from thalweg.formats.surface import RasterSurface
from thalweg.model.arrays import Floats, Indices
from thalweg.model.spatial import SpatialReference

OVERRIDES = "Geometry/Land Cover (Manning's n)"


@dataclass(frozen=True)
class Layer:
    names: dict[int, str]  # by the raster's value
    manning_n: dict[str, float]  # by the folded name, for the classes that have one
    has_polygons: bool  # which are drawn over the raster


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    outline: Floats  # in the model's units
    manning_n: dict[str, float]


@dataclass(frozen=True)
class Overrides:
    """The n that a geometry gives land-cover classes in place of the layer's, by their case-folded names."""

    base: dict[str, float]
    regions: tuple[Region, ...]

    @property
    def tables(self) -> dict[str | None, dict[str, float]]:
        tables: dict[str | None, dict[str, float]] = {each.name: each.manning_n for each in self.regions}
        return {name: table for name, table in (tables | {None: self.base}).items() if table}


def read_layer(path: Path) -> Layer:
    """Read the classes of a land-cover HDF, in either layout."""
    with layout.reading(path) as file:
        if "Raster Map" in file:
            ids, names, variables = file["Raster Map"]["ID"], file["Raster Map"]["Name"], file["Variables"][:]
            values = _by_class(variables["Name"], variables["ManningsN"])
        else:
            ids, names = file["IDs"][:], file["Names"][:]
            values = _by_class(names, file["ManningsN"][:])
        named = {int(id): layout.text(name) for id, name in zip(ids, names, strict=True)}
        return Layer(named, values, any("Polygon" in key for key in file))


def classes_at(path: Path, points: Floats) -> Indices:
    """The raster's value under each point, or -1 off it. Its NoData is a class like any other."""
    # No sidecar is read, since none was permitted.
    raster = replace(as_gdal_sees(path, 1), crs=None, no_data=(), has_mask=False)
    surface = RasterSurface([Band(raster, Reader())], SpatialReference(None), smooth=False, filled=False)
    return np.nan_to_num(surface.at(points), nan=-1).astype(int)


def overrides_in_text(text: Block) -> Overrides:
    """The values of n that a text geometry puts in place of its land cover's."""
    regions = (
        Region(
            block.entries[0].value,
            block.need("LCMann Region Polygon").table(16, 2),
            _rows(block.find("LCMann Region Table")),
        )
        for block in text.split("LCMann Region Name")
    )
    return Overrides(_rows(text.find("LCMann Table")), tuple(regions))


def overrides_in_hdf(file: Any) -> Overrides:
    """The values of n that an open geometry HDF puts in place of its land cover's."""
    group = file.get(OVERRIDES, {})
    if "Calibration Table" not in group:
        return Overrides({}, ())
    table = group["Calibration Table"][:]
    classes, base, *columns = (table[name] for name in table.dtype.names)
    regions = []
    for number, values in enumerate(columns if "Polygon Info" in group else ()):
        name = layout.text(group["Attributes"][number]["Name"])
        regions.append(Region(name, layout.points(group, "Polygon", number), _by_class(classes, values)))
    return Overrides(_by_class(classes, base), tuple(regions))


def _by_class(names: Any, values: Any) -> dict[str, float]:
    pairs = zip(names, values, strict=True)
    return {layout.text(name).casefold(): round(float(n), 7) for name, n in pairs if 0 <= n < 1e30}


def _rows(entry: Entry | None) -> dict[str, float]:
    if entry is None:
        return {}
    rows = [row.rpartition(",") for row in entry.rows if row.strip()]  # names may hold commas
    if len(rows) != entry.number() or not all(comma for _, comma, _ in rows):
        raise entry.error(f"{entry.key} must be followed by {entry.value} rows of a name, a comma and an n")
    return _by_class(
        [name for name, _, _ in rows], [entry.number(n) if n.strip() else -1 for _, _, n in rows]
    )
