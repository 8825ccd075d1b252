"""Terrains and land cover, from a raster, a VRT mosaic, HEC-RAS's Terrain.hdf or a set of tiles."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from thalweg.errors import ConfigError, FormatError, blaming, listing
from thalweg.formats import projections
from thalweg.formats.companions import permitted, sidecars
from thalweg.formats.mosaics import indexed_rasters, vrt_rasters
from thalweg.formats.paths import Permit, is_file, stamp
from thalweg.formats.paths import is_remote as is_remote
from thalweg.formats.pixels import Band, Levels
from thalweg.formats.rasters import MAX_RASTERS, SUFFIXES, Raster, Reader, describe_raster
from thalweg.formats.surface import RasterSurface
from thalweg.formats.vertical_units import stated_sizes, unit_sizes
from thalweg.model.arrays import Floats
from thalweg.model.ground import TerrainFile
from thalweg.model.spatial import SpatialReference
from thalweg.units import size_of, standard_unit

# How far (m) a terrain may typically lie from a model's own ground.
SUSPECT_GAP, FOREIGN_GAP = 0.05, 1.0

_DEGREE = 0.005  # pixels finer than this, at coordinates that could be degrees, may be in degrees


def _any_file(file: Path) -> None:
    """The `Permit` of a caller who may read everything."""


@dataclass(frozen=True)
class Terrain:
    """The terrain of a vendor's project, in its own coordinates and unit of level."""

    path: Path
    rasters: tuple[Raster, ...]  # the first that has a value at a point gives it

    @property
    def unit(self) -> str | None:
        """The vertical unit, m or ft, where the rasters state one. Most don't."""
        sizes = stated_sizes(self.rasters)
        return projections.length_unit(sizes.pop()) if len(sizes) == 1 else None

    def sample(self, points: Floats, crs: str | None = None) -> Floats:
        """Bilinear levels, in the terrain's own unit, at (n, 2) map coordinates in `crs` (WKT).

        NaN where there is no ground within a pixel.
        """
        reader = Reader()
        surface = RasterSurface([Levels(each, reader, None) for each in self.rasters], SpatialReference(crs))
        return surface.at(points)


def open_terrain(path: Path | str, permit: Permit = _any_file) -> Terrain:
    """Open a raster, VRT or Terrain.hdf. `permit` is called with each file before it is read."""
    path = Path(path).absolute()
    rasters = _rasters(path, permit)
    if len({each.unit_size for each in rasters} - {None}) > 1:
        raise FormatError("some of its rasters are in feet and some in metres", path)
    return Terrain(path, tuple(rasters))


def fitting_unit(gaps: Mapping[str, float], expected: str) -> str:
    """The vertical unit with the least gap (m) between terrain and model. Near a tie, `expected` wins."""
    return min(gaps, key=lambda unit: gaps[unit] + SUSPECT_GAP * (unit != expected))


def describe_terrain(
    paths: Sequence[Path],
    vertical_unit: str | Sequence[str] | None = None,
    permit: Permit = _any_file,
    *,
    unit: str | None = None,
    crs: str | None = None,
) -> tuple[tuple[TerrainFile, ...], SpatialReference]:
    """A terrain's files, and the coordinate system to model it in.

    Args:
        paths: Files, or folders of tiles. Later ones lie on top, and the first sets the coordinate system.
        vertical_unit: The unit of levels, or one for each path. A single unit is for the files that state
            none; it overrules the files only if they all state the same.
        permit: Called with each file before it is read.
        unit: The unit of x and y, m or ft, if the terrain has no coordinate system.
        crs: A code or WKT to model in. A file that states none is taken to be in it.
    """
    tiles = [_tiles(path.absolute(), permit) for path in paths]
    files = {file: _rasters(file, permit) for file in _last_of_each(file for each in tiles for file in each)}
    if not 0 < len(files) <= MAX_RASTERS:
        raise ConfigError(f"a terrain has from 1 to {MAX_RASTERS:,} files, not {len(files):,}")
    rasters = [raster for each in files.values() for raster in each]
    reference = _reference(rasters, unit, crs)
    _check_placeable(rasters, reference)
    with blaming("vertical_unit"):
        sizes = unit_sizes(files, _given_sizes(vertical_unit, tiles, files), reference)
    return tuple(
        TerrainFile(str(path), terrain_digest(path, permit), sizes[path]) for path in files
    ), reference


def terrain_surface(
    files: Sequence[TerrainFile], reference: SpatialReference, permit: Permit = _any_file, filled: bool = True
) -> RasterSurface:
    """The levels of a terrain, whose later files lie on top. `filled` is as for `RasterSurface`."""
    reader = Reader()
    bands = [
        Levels(raster, reader, file.unit_size)
        for file in reversed(files)
        for raster in _rasters(Path(file.path), permit)
    ]
    _check_placeable([band.raster for band in bands], reference)
    return RasterSurface(bands, reference, filled=filled)


def open_classes(path: Path, reference: SpatialReference, permit: Permit = _any_file) -> RasterSurface:
    """A raster of classes, such as land cover, as a surface that gives the number in the nearest pixel."""
    reader, rasters = Reader(), _rasters(path.absolute(), permit)
    _check_placeable(rasters, reference)
    return RasterSurface([Band(each, reader) for each in rasters], reference, smooth=False, filled=False)


def assumptions(files: Sequence[TerrainFile], permit: Permit = _any_file) -> list[str]:
    """Sentences on the units of level that were taken for files that state none."""
    names: dict[str, list[str]] = {}
    for file in files:
        if not stated_sizes(_rasters(Path(file.path), permit)):
            unit = projections.length_unit(file.unit_size) or f"units of {file.unit_size:g} m"
            names.setdefault(unit, []).append(Path(file.path).name)
    return [
        f"No unit of level is stated in {listing(each, 3)}, and {unit} is used. `vertical_unit` sets it."
        for unit, each in names.items()
    ]


def placement(
    files: Sequence[TerrainFile], reference: SpatialReference, permit: Permit = _any_file
) -> list[str]:
    """A sentence on a model's coordinates, unless they are those that its terrain states."""
    path = Path(files[0].path)
    if not reference.crs:
        return [
            f"{path.name} has no coordinate system, and is taken to be in {reference.unit}, like the "
            "`cell_size`. In a model file, `unit` sets it."
        ]
    if not projections.is_reprojected(own := _rasters(path, permit)[0].crs, reference.crs):
        return []
    names = [projections.crs_of(each).name for each in (own, reference.crs)]
    return [
        f"{path.name} is in {names[0]}, and the model and its coordinates are in {names[1]}. `crs` sets it."
    ]


def tiles_in(folder: Path) -> list[Path]:
    """The rasters in a folder, in the order of their names."""
    return sorted(
        each for each in folder.iterdir() if each.suffix.lower() in SUFFIXES and each.name[0] != "."
    )


def permit_named(path: Path, permit: Permit) -> None:
    """Give `permit` a file that a model names, present or not, and all that opening it may read."""
    for file in _tiles(path, permit):
        permit(file)
        if is_file(file) and file.suffix.lower() in (".vrt", ".hdf", ".img"):  # these name files inside
            _rasters(file, permit)
        elif is_file(file):
            sidecars(file, permit)


def terrain_digest(path: Path, permit: Permit = _any_file) -> str:
    """A digest of all that gives a terrain file its levels. It does not depend on the files' folder."""
    whole = hashlib.sha256()
    for raster in _rasters(path.absolute(), permit):
        contents = [_file_digest(file, stamp(file)) for file in (raster.path, *raster.spill_files)]
        # What the sidecars mean, and not their bytes, since a GIS writes statistics there as it draws.
        numbers = [
            *raster.transform.flat,
            *raster.box,
            *raster.no_data,
            raster.scale,
            raster.offset,
            raster.band,
        ]
        crs = None if raster.is_crs_inside else raster.crs  # GDAL's wording of it changes between versions
        whole.update(repr((contents, [*map(float, numbers)], raster.unit_size, crs)).encode())
    return whole.hexdigest()


@lru_cache(maxsize=MAX_RASTERS)
def _file_digest(path: Path, stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _rasters(path: Path, permit: Permit) -> list[Raster]:
    """A file's rasters, the uppermost first."""
    permitted(path, permit, "a terrain or land cover", (*SUFFIXES, ".vrt", ".hdf"))
    match path.suffix.lower():
        case ".vrt":
            return vrt_rasters(path, permit)
        case ".hdf":
            return indexed_rasters(path, permit)
    return [describe_raster(path, permit)]


def _tiles(path: Path, permit: Permit) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 - false also for a name that can't be looked up
        return [path]
    permit(path / "*.tif")  # the folder is judged before it is listed
    if not (tiles := tiles_in(path)):
        raise FormatError(f"the folder holds no tiles ({listing(SUFFIXES)})", path)
    return tiles


def _last_of_each(paths: Iterable[Path]) -> list[Path]:
    return [*reversed(dict.fromkeys(reversed([*paths])))]


def _reference(rasters: Sequence[Raster], unit: str | None, crs: str | None) -> SpatialReference:
    first = next((each for each in rasters if projections.is_on_earth(each.crs)), rasters[0])
    centre = (first.transform @ [*np.reshape(first.box, (2, 2)).mean(axis=0), 1])[:2]
    if crs:
        with blaming("crs"):
            name, wkt = projections.crs_of(crs).name, projections.as_wkt(crs)
            if not projections.map_unit(wkt):
                raise ConfigError(f"{name} is not a projection in metres or feet")
            reference = projections.modelling_reference(
                wkt, projections.reproject(centre[None], first.crs, wkt)[0]
            )
            if projections.is_reprojected(wkt, reference.crs):
                suited = projections.crs_of(str(reference.crs)).name
                raise ConfigError(f"{name} stretches lengths here by over 1%; use another, such as {suited}")
        return reference
    if first.crs:
        return projections.modelling_reference(first.crs, centre)
    if not unit:
        with blaming("unit"):
            raise FormatError('it has no coordinate system; set `unit` in [mesh] to "m" or "ft"', first.path)
    return SpatialReference(None, standard_unit(unit, "length"))


def _check_placeable(rasters: Sequence[Raster], reference: SpatialReference) -> None:
    for raster in rasters:
        projections.check_placeable(raster.crs, reference, raster.path)
        pixel, corner = np.hypot(*raster.transform[:2, :2]).max(), raster.transform[:2, 2]
        extent = pixel * max(raster.box[2:])
        # A flume has pixels as fine, but it lies at its origin.
        if not raster.crs and pixel < _DEGREE and 5 * extent < np.abs(corner).max() <= 360:
            raise FormatError("its coordinates seem to be degrees; put a .prj file beside it", raster.path)


def _given_sizes(
    units: str | Sequence[str] | None, tiles: Sequence[Sequence[Path]], files: Mapping[Path, Sequence[Raster]]
) -> dict[Path, float]:
    if not units:
        return {}
    if isinstance(units, str):
        stated = {path: stated_sizes(rasters) for path, rasters in files.items()}
        all_agree = len({frozenset(each) for each in stated.values()}) == 1
        return {path: size_of(units, "length") for path in files if all_agree or len(stated[path]) != 1}
    if len(units) != len(tiles):
        raise ConfigError(f"give one vertical unit, or one for each of the {len(tiles)} terrains")
    return {path: size_of(unit, "length") for unit, paths in zip(units, tiles, strict=True) for path in paths}
