"""One raster file: where it lies, what its numbers mean, and windows of them.

GDAL is only ever given a permitted local file, with the one driver that its suffix names and no search for
the files beside it. Sidecars are read here.
"""

import os
import re
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from threading import RLock
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from thalweg.errors import FormatError
from thalweg.formats import ascii_grids, projections
from thalweg.formats.companions import WORLD_FILES, permitted, sidecars
from thalweg.formats.gis import gdal
from thalweg.formats.paths import Permit, is_file, read_bytes, stamp
from thalweg.model.arrays import Floats
from thalweg.units import dimension_of, size_of

Pixels = NDArray[np.float32]
Box = tuple[int, int, int, int]  # columns and rows: left, top, right, bottom

SUFFIXES = (".tif", ".tiff", ".asc", ".img")
MAX_RASTERS = 10_000  # of one terrain
MAX_SIDECAR_BYTES = 50_000_000

# By suffix: GDAL's driver, and what users call the format.
_DRIVERS = {
    ".tif": ("GTiff", "a GeoTIFF"),
    ".tiff": ("GTiff", "a GeoTIFF"),
    ".img": ("HFA", "an ERDAS Imagine file"),
}
_GDAL: dict[str, Any] = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_CACHEMAX": 256 << 20,
    "GTIFF_REPORT_COMPD_CS": "YES",  # else the unit of levels is dropped from older files
}
_OPEN_AT_ONCE = 32
_MAX_IMAGINE_NODES = 10_000
_IMAGINE_NODE = struct.Struct("<6I64s32s")  # next, previous, parent, child, data, its size; name, type
_LOCK = RLock()  # GDAL's datasets serve one thread at a time


@dataclass(frozen=True, eq=False)
class Raster:
    """One band of one file. A value is the stored number times `scale`, plus `offset`."""

    path: Path
    transform: Floats  # (3, 3): from (column, row, 1) to (x, y, 1)
    crs: str | None  # a code or WKT
    box: Box  # the part in use
    no_data: tuple[float, ...]
    scale: float
    offset: float
    unit_size: float | None  # metres in one unit of its values, if the band says
    dtype: str
    band: int = 1
    has_mask: bool = False
    is_crs_inside: bool = True  # and not in a sidecar or a mosaic
    spill_files: tuple[Path, ...] = ()


def describe_raster(path: Path, permit: Permit, band: int = 1, is_placed: bool = False) -> Raster:
    """What a file and its sidecars say of a band. One that a mosaic places need not say where it lies."""
    permitted(path, permit, "a raster", SUFFIXES)
    beside = sidecars(path, permit)
    spill_files = tuple(_spill_files(path, permit)) if path.suffix.lower() == ".img" else ()
    if ".msk" in beside:  # GDAL would open it with any driver
        raise FormatError(
            "a mask in a file of its own is not read; save the raster with a NoData value", path
        )
    stamps = tuple(map(stamp, (path, *beside.values())))
    raster = _described(path, band, tuple(beside.items()), stamps)
    if not is_placed and np.array_equal(raster.transform, np.eye(3)):
        raise FormatError("the raster does not say where it lies, and has no world file", path)
    return replace(raster, spill_files=spill_files)


@lru_cache(maxsize=MAX_RASTERS)
def _described(path: Path, band: int, beside: tuple[tuple[str, Path], ...], stamps: object) -> Raster:
    raster = _ascii_grid(path) if _is_text(path) else as_gdal_sees(path, band)
    raster = _with_sidecars(raster, dict(beside))
    if raster.crs and not projections.is_on_earth(raster.crs, path) and not projections.map_unit(raster.crs):
        return replace(raster, crs=None)  # GDAL's stand-in for a system of which it knows nothing
    return raster


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".asc"


def _ascii_grid(path: Path) -> Raster:
    header = ascii_grids.read_header(path)
    box = 0, 0, header.columns, header.rows
    return Raster(path, matrix(header.geotransform), None, box, header.no_data, 1.0, 0.0, None, "float32")


def as_gdal_sees(path: Path, band: int) -> Raster:
    """What a permitted GeoTIFF or Imagine file itself says of a band."""
    with _LOCK, _reporting(path) as rasterio, _open(rasterio, path) as dataset:
        if not 1 <= band <= dataset.count:
            raise FormatError(f"the raster has no band {band}", path)
        if dataset.count >= 3 and dataset.dtypes[0] == "uint8":
            raise FormatError("this is a picture in colours, and holds no levels or classes", path)
        masks = [flag.name for flag in dataset.mask_flag_enums[band - 1]]
        return Raster(
            path,
            matrix(dataset.transform.to_gdal()),
            dataset.crs.to_wkt() if dataset.crs else None,
            (0, 0, dataset.width, dataset.height),
            tuple(each for each in [dataset.nodatavals[band - 1]] if each is not None),
            dataset.scales[band - 1],
            dataset.offsets[band - 1],
            unit_size_of(dataset.units[band - 1]),
            dataset.dtypes[band - 1],
            band,
            path.suffix.lower().startswith(".tif") and "per_dataset" in masks,
        )


def with_crs(raster: Raster, text: str | None, path: Path) -> Raster:
    """The raster in the coordinate system that another file, `path`, gives it, if it gives one."""
    if not text or not text.strip():
        return raster
    projections.crs_of(text, path)
    return replace(raster, crs=text, is_crs_inside=False)


def matrix(geotransform: Sequence[float]) -> Floats:
    """GDAL's six numbers as a matrix."""
    x, x_by_column, x_by_row, y, y_by_column, y_by_row = geotransform
    if not np.isfinite(geotransform).all() or x_by_column * y_by_row == x_by_row * y_by_column:
        raise ValueError("its pixels have no size")
    return np.array([[x_by_column, x_by_row, x], [y_by_column, y_by_row, y], [0, 0, 1]])


def unit_size_of(label: str | None) -> float | None:
    """Metres in the unit that a band names, or None if that is no unit of length."""
    label = re.sub(r"(?i)\binternational\b|[()]", " ", label or "")
    return size_of(label, "length") if dimension_of(label) == "length" else None


class Reader:
    """Reads windows of rasters. It keeps the last few open, since GDAL's cache goes when one is closed."""

    def __init__(self) -> None:
        self._datasets: dict[Path, Any] = {}

    def stored(self, raster: Raster, box: Box) -> Pixels:
        """The stored numbers in a box that lies within the raster's, with NaN for its declared NoData."""
        left, top, right, bottom = box
        window = (top, bottom), (left, right)
        with _LOCK:
            if _is_text(raster.path):
                stored = np.array(self._opened(raster.path, ascii_grids.read_values)[top:bottom, left:right])
            else:
                with _reporting(raster.path) as rasterio:
                    dataset = self._opened(raster.path, partial(_open, rasterio))
                    stored = dataset.read(raster.band, window=window)
                    is_masked = raster.has_mask and dataset.read_masks(raster.band, window=window) == 0
        with np.errstate(over="ignore"):
            pixels: Pixels = stored.astype(np.float32, copy=False)
            for no_data in np.array(raster.no_data).astype(np.float32):
                pixels[pixels == no_data] = np.nan
        if raster.has_mask:
            pixels[is_masked] = np.nan
        return pixels

    def _opened(self, path: Path, open_file: Callable[[Path], Any]) -> Any:
        self._datasets[path] = self._datasets.pop(path) if path in self._datasets else open_file(path)
        if len(self._datasets) > _OPEN_AT_ONCE:
            del self._datasets[next(iter(self._datasets))]
        return self._datasets[path]


@contextmanager
def _reporting(path: Path) -> Iterator[Any]:
    with gdal(f"this is not {_DRIVERS[path.suffix.lower()][1]}, or is damaged", path, **_GDAL) as rasterio:
        yield rasterio


def _open(rasterio: Any, path: Path) -> Any:
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        dataset = rasterio.open(path, driver=_DRIVERS[path.suffix.lower()][0])
    if dataset.tags(ns="OVERVIEWS"):
        dataset.close()
        raise FormatError("it names another file for its overviews; save it again without them", path)
    return dataset


def _with_sidecars(raster: Raster, beside: Mapping[str, Path]) -> Raster:
    """As in GDAL, a world file or a .prj only fills a gap, and an .aux.xml overrides the file."""
    world = next((beside[each] for each in WORLD_FILES if each in beside), None)
    if world and np.array_equal(raster.transform, np.eye(3)):
        raster = replace(raster, transform=_world_transform(world))
    if ".prj" in beside:
        raster = _with_projection(raster, beside[".prj"])
    return _with_auxiliary(raster, beside[".aux.xml"]) if ".aux.xml" in beside else raster


def _text(path: Path) -> str:
    return read_bytes(path, MAX_SIDECAR_BYTES).decode("utf-8-sig", "replace").strip()


def _world_transform(path: Path) -> Floats:
    try:
        a, d, b, e, x, y = map(float, _text(path).replace(",", ".").split())
        return matrix([x - (a + b) / 2, a, b, y - (d + e) / 2, d, e])  # it gives the first pixel's centre
    except ValueError as error:
        raise FormatError("a world file holds six numbers, which give its pixels a size", path) from error


def _with_projection(raster: Raster, path: Path) -> Raster:
    if projections.is_on_earth(raster.crs, raster.path):
        return raster
    if stated := re.search(r"(?im)^zunits\s+(\w+)", text := _text(path)):
        raster = replace(raster, unit_size=raster.unit_size or unit_size_of(stated[1]))
    return with_crs(raster, projections.from_prj(text, path), path)


def _with_auxiliary(raster: Raster, path: Path) -> Raster:
    """ArcGIS and QGIS put here what a user defines for a raster that exists already."""
    try:
        root = ElementTree.fromstring(read_bytes(path, MAX_SIDECAR_BYTES).strip() or b"<empty/>")
        band = next(iter(root.findall(f"PAMRasterBand[@band='{raster.band}']")), ElementTree.Element("none"))
        crs = root.findtext("SRS") or root.findtext(".//SpatialReference/WKT")
        place, no_data = root.findtext("GeoTransform"), band.findtext("NoDataValue")
        return replace(
            with_crs(raster, crs, path),
            transform=matrix([*map(float, place.split(","))]) if place else raster.transform,
            no_data=(*raster.no_data, float(no_data)) if no_data else raster.no_data,
            scale=float(band.findtext("Scale") or raster.scale),
            offset=float(band.findtext("Offset") or raster.offset),
            unit_size=unit_size_of(band.findtext("UnitType")) or raster.unit_size,
        )
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise FormatError(f"the file is damaged: {error}", path) from error


def _spill_files(path: Path, permit: Permit) -> Iterator[Path]:
    """A large Imagine file keeps its pixels in another, which it names and GDAL opens."""
    for record in _imagine_records(path, b"ExternalRasterDMS"):
        name = record[8:].partition(b"\0")[0].decode(errors="replace")
        if not name or re.search(r"[/\\:]", name) or re.search(rb"\.\.[/\\]", record):
            raise FormatError(f"its pixels are in {name!r}, which is not a file beside it", path)
        # GDAL falls back on the file's own name with that suffix.
        spills = dict.fromkeys([path.parent / name, path.with_suffix(Path(name).suffix)])
        for spill in filter(os.path.lexists, spills):
            permit(spill)
            if not is_file(spill):
                raise FormatError("this is not a file", spill)
            yield spill


def _imagine_records(path: Path, name: bytes) -> Iterator[bytes]:
    """The data of the nodes of one name, in the tree that an Imagine file is."""
    with path.open("rb") as file:

        def read(start: int, size: int) -> bytes:
            file.seek(start)
            return file.read(size)

        try:
            tag, header = struct.unpack("<16sI", read(0, 20))
            pending = [*struct.unpack("<I", read(header + 8, 4))] if tag == b"EHFA_HEADER_TAG\0" else [0]
            for _ in range(_MAX_IMAGINE_NODES):
                following, _, _, child, data, size, own, _ = _IMAGINE_NODE.unpack(read(pending.pop(), 120))
                if own.partition(b"\0")[0].lower() == name.lower():
                    yield read(data, min(size, 10_000))
                if not (pending := [*pending, *filter(None, (following, child))]):
                    return
        except struct.error:
            pass
    raise FormatError("this is not an ERDAS Imagine file, or is damaged", path)
