"""Files that list rasters: a VRT, and HEC-RAS's Terrain.hdf.

A mosaic can name any address, and GDAL would follow it. So mosaics are read here.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from thalweg.errors import FormatError, UnsupportedFeatureError, listing
from thalweg.formats.paths import Permit, is_file, is_remote, locate, read_bytes
from thalweg.formats.rasters import MAX_RASTERS, Raster, describe_raster, matrix, unit_size_of, with_crs

_MAX_VRT_BYTES = 50_000_000
_SOURCES = ("SimpleSource", "ComplexSource")
_SOURCE_PARTS = {
    *("SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect"),
    *("NODATA", "ScaleRatio", "ScaleOffset", "UseMaskBand"),
}


def indexed_rasters(path: Path, permit: Permit) -> list[Raster]:
    """The rasters of HEC-RAS's Terrain.hdf, the uppermost first."""
    return [describe_raster(file, permit) for file in _named(_indexed(path), path, permit)]


def _named(names: list[str], index: Path, permit: Permit) -> list[Path]:
    if not 0 < len(names) <= MAX_RASTERS:
        raise FormatError(f"a terrain must name from 1 to {MAX_RASTERS:,} rasters, not {len(names):,}", index)
    files = []
    for name in names:
        if is_remote(name):
            raise FormatError(f"{name!r} is not a local file, and is not fetched", index)
        files.append(locate(name, index.parent))
        permit(files[-1])
        if not is_file(files[-1]):
            raise FormatError(f"it names the raster {name!r}, which is absent", index)
    return files


def _indexed(path: Path) -> list[str]:
    from thalweg.formats import hdf5  # h5py is slow to import

    with hdf5.reading(path, "this is not a HEC-RAS terrain, or is damaged") as file:
        layers = file["Terrain"]
        if changes := [*file.get("Modifications", ()), *layers.get("Modifications", ())]:
            raise UnsupportedFeatureError(
                f"{path} has terrain modifications that its rasters lack ({listing(changes)}); "
                "export the terrain from RAS Mapper as one GeoTIFF, and give that"
            )
        found = [layer.attrs for layer in layers.values() if "File" in layer.attrs]
        found.sort(key=lambda layer: int(layer["Priority"]))
        return [np.bytes_(layer["File"]).decode(errors="replace").strip() for layer in found]


def vrt_rasters(path: Path, permit: Permit) -> list[Raster]:
    """The rasters of a VRT, the uppermost first."""
    # RAS Mapper writes the two side by side, and only the index knows of modifications.
    if is_file(index := locate(f"{path.stem}.hdf", path.parent)):
        permit(index)
        _indexed(index)
    try:
        root = ElementTree.fromstring(read_bytes(path, _MAX_VRT_BYTES))
        band = root.find("VRTRasterBand")
        if band is None or "subClass" in root.attrib or "subClass" in band.attrib:
            raise FormatError("only a plain mosaic is read; save this as a GeoTIFF", path)
        sources = [each for each in reversed(band) if each.tag.endswith("Source")]  # the last lies on top
        odd = {each.tag for each in sources} - {*_SOURCES}
        if odd := odd | {part.tag for each in sources for part in each} - _SOURCE_PARTS:
            raise FormatError(f"a mosaic with {listing(sorted(odd))} is not read; save it as a GeoTIFF", path)
        files = _named([each.findtext("SourceFilename", "").strip() for each in sources], path, permit)
        rasters = [
            _placed(file, root, band, source, path, permit)
            for file, source in zip(files, sources, strict=True)
        ]
        if any(left >= right or top >= bottom for left, top, right, bottom in (each.box for each in rasters)):
            raise ValueError("it takes no pixels from one of its rasters")
        return rasters
    except (ElementTree.ParseError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise FormatError(f"this is not a VRT, or is damaged: {error}", path) from error


def _placed(file: Path, root: Any, band: Any, source: Any, path: Path, permit: Permit) -> Raster:
    """A raster with the placement, scale and NoData that a VRT gives it."""
    raster = describe_raster(file, permit, int(source.findtext("SourceBand", "1")), is_placed=True)
    (left, top, width, height), (x, y, across, down) = (
        raster.box
        if rect is None
        else [float(rect.attrib[key]) for key in ("xOff", "yOff", "xSize", "ySize")]
        for rect in (source.find("SrcRect"), source.find("DstRect"))
    )
    mosaic = matrix([float(each) for each in root.findtext("GeoTransform", "").split(",")])
    wide, tall = across / width, down / height
    no_data = filter(None, (source.findtext("NODATA"), band.findtext("NoDataValue")))
    scale, offset = float(band.findtext("Scale", "1")), float(band.findtext("Offset", "0"))
    corners = np.clip([left, top, left + width, top + height], 0, raster.box[2:] * 2)
    return replace(
        with_crs(raster, root.findtext("SRS"), path),
        transform=mosaic @ matrix([x - left * wide, wide, 0, y - top * tall, 0, tall]),
        box=(*np.floor(corners[:2]).astype(int), *np.ceil(corners[2:]).astype(int)),
        no_data=(*raster.no_data, *map(float, no_data)),
        scale=scale * float(source.findtext("ScaleRatio", "1")),
        offset=scale * float(source.findtext("ScaleOffset", "0")) + offset,
        unit_size=unit_size_of(band.findtext("UnitType")) or raster.unit_size,
    )
