"""Coordinate systems, and files for a GIS: cloud-optimised GeoTIFF, GeoPackage and GeoJSON."""

import json
import re
import sqlite3
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import ConfigError, PlatformError
from thalweg.model.arrays import Floats
from thalweg.units import size_of

Polygon = list[Floats]  # closed rings: the outer one, counter-clockwise, and then the holes
Feature = tuple[Polygon, float]  # with its area

NEEDS_EXTRA = 'GeoTIFFs and coordinate systems need the gis extra: pip install "thalweg[gis]"'
_NO_DATA = -9999
_SAME_UNIT = 1e-4  # takes in the US survey foot, which is two millionths longer than the international one
_NO_CRS, _OWN_CRS = -1, 100_000  # a GeoPackage's ids
_GEOPACKAGE = """
PRAGMA application_id = 0x47504B47;
PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
    ('WGS 84', 4326, 'EPSG', 4326,
        'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
        || 'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]', NULL);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name), column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
CREATE TABLE outline (
    fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom POLYGON, area DOUBLE,
    area_unit TEXT, model TEXT, engine TEXT, time TEXT);
"""


@dataclass(frozen=True)
class Crs:
    name: str
    wkt: str


def has_gis_extra() -> bool:
    return find_spec("rasterio") is not None


def read_crs(text: str, unit: str) -> Crs:
    """A code such as EPSG:2965, or WKT, for coordinates that are in `unit`. It labels them; none is moved."""
    with _gdal("this is not a known code, such as EPSG:2965, or the WKT of a coordinate system") as rasterio:
        crs = _parse_crs(text, rasterio)
        wkt, (its_unit, size) = crs.to_wkt(), crs.units_factor
    name = wkt.split('"')[1]
    if crs.is_geographic or not (crs.is_projected or wkt.startswith("LOCAL_CS")):
        raise ConfigError(f"{name} is not a projection, but the mesh's coordinates are in {unit}")
    if abs(size / size_of(unit, "length") - 1) > _SAME_UNIT:
        raise ConfigError(f"the unit of {name} is the {its_unit}, but the mesh's coordinates are in {unit}")
    return Crs(name, wkt)


def is_same_crs(one: str, other: str) -> bool:
    """Only the gis extra knows one system under two spellings."""
    if one == other:
        return True
    with suppress(ConfigError, PlatformError), _gdal("this is not a coordinate system") as rasterio:
        return bool(_parse_crs(one, rasterio) == _parse_crs(other, rasterio))
    return False


def _parse_crs(text: str, rasterio: Any) -> Any:
    """GDAL's own guess at what text means would open files and addresses."""
    code = re.fullmatch(r"(?:(EPSG|ESRI)[\s:]*)?(\d{1,7})", text.strip().upper())
    return rasterio.CRS.from_authority(code[1] or "EPSG", code[2]) if code else rasterio.CRS.from_wkt(text)


def write_geotiff(
    path: Path,
    values: Floats,
    corner: Floats,
    pixel_size: float,
    crs: Crs | None,
    about: Mapping[str, str],
    palette: Sequence[str] = (),
) -> None:
    """Rows run north from `corner`. With a `palette`, values are classes from 1. `about` has label, unit."""
    height, width = values.shape
    no_data = 0 if palette else _NO_DATA
    stored = values[::-1].astype(np.float32)
    # Rounding must not lift a value above the one that was computed.
    np.nextafter(stored, np.float32(-np.inf), out=stored, where=stored > values[::-1])
    stored[np.isnan(stored)] = no_data
    with _gdal("the GeoTIFF could not be written") as rasterio:
        place = rasterio.Affine(pixel_size, 0, corner[0], 0, -pixel_size, corner[1] + height * pixel_size)
        shape = {"width": width, "height": height, "count": 1, "dtype": "uint8" if palette else "float32"}
        # The usual cubic overviews would overshoot.
        options = {"driver": "COG", "compress": "deflate", "resampling": "nearest", "nodata": no_data}
        with rasterio.MemoryFile() as memory:
            with memory.open(crs=crs and crs.wkt, transform=place, **shape, **options) as file:
                file.write(stored.astype(file.dtypes[0], copy=False), 1)
                file.update_tags(**about)
                file.descriptions, file.units = (about["label"],), (about["unit"],)
                if palette:
                    colours = (tuple(bytes.fromhex(f"{each[1:]}ff")) for each in ("#ffffff", *palette))
                    file.write_colormap(1, dict(enumerate(colours)))
            path.write_bytes(memory.read())


def write_geopackage(
    path: Path, features: Sequence[Feature], crs: Crs | None, about: Mapping[str, str]
) -> None:
    """`about` gives every feature its area_unit, model, engine and time."""
    srs, box = _OWN_CRS if crs else _NO_CRS, [None] * 4
    if features:
        points = np.vstack([polygon[0] for polygon, _ in features])
        box = [*points.min(axis=0), *points.max(axis=0)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_GEOPACKAGE)
        if crs:
            system = (crs.name, srs, srs, crs.wkt)
            database.execute("INSERT INTO gpkg_spatial_ref_sys VALUES (?, ?, 'NONE', ?, ?, NULL)", system)
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type, identifier, min_x, min_y, max_x, max_y, "
            "srs_id) VALUES ('outline', 'features', 'outline', ?, ?, ?, ?, ?)",
            (*box, srs),
        )
        database.execute(
            "INSERT INTO gpkg_geometry_columns VALUES ('outline', 'geom', 'POLYGON', ?, 0, 0)", [srs]
        )
        database.executemany(
            "INSERT INTO outline VALUES (NULL, :geom, :area, :area_unit, :model, :engine, :time)",
            ({"geom": _geometry(polygon, srs), "area": area, **about} for polygon, area in features),
        )
        database.commit()
        path.write_bytes(database.serialize())


def write_geojson(path: Path, features: Sequence[Feature], crs: Crs, about: Mapping[str, str]) -> None:
    """In longitude and latitude on WGS 84, the only coordinates that the format allows."""
    shapes = [{"type": "Polygon", "coordinates": [ring.tolist() for ring in rings]} for rings, _ in features]
    with _gdal(f"the outline can't be turned from {crs.name} into longitude and latitude"):
        from rasterio.warp import transform_geom

        shapes = transform_geom(crs.wkt, "EPSG:4326", shapes, precision=9)
    listed = [
        {"type": "Feature", "geometry": shape, "properties": {"area": area, **about}}
        for shape, (_, area) in zip(shapes, features, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}), "utf-8")


def _geometry(polygon: Polygon, srs: int) -> bytes:
    """GeoPackage's header, with no envelope, and then well-known binary. All is little-endian."""
    rings = (struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in polygon)
    return struct.pack("<2sBBiBII", b"GP", 0, 1, srs, 1, 3, len(polygon)) + b"".join(rings)


@contextmanager
def _gdal(failure: str) -> Iterator[Any]:
    if not has_gis_extra():
        raise PlatformError(NEEDS_EXTRA)
    import rasterio
    from rasterio._err import CPLE_BaseError  # GDAL's errors have no public name

    try:
        with rasterio.Env(GDAL_PAM_ENABLED="NO"):
            yield rasterio
    except (CPLE_BaseError, rasterio.errors.RasterioError, ValueError) as error:
        raise ConfigError(f"{failure} ({error})") from error
