"""The demo's river as an engineer would be given it: a terrain, a land cover and a hydrograph."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.demo.valley import HALF_MAP, MATERIALS, flood, ground_levels, land_cover, meanders
from thalweg.units import HOUR

_PIXEL = 4.0  # m


def write_demo_model(folder: Path) -> Path:
    """Write the model file and all that it names in a folder, and return the model file's path."""
    folder.mkdir(parents=True, exist_ok=True)
    river = meanders()
    x, y = np.meshgrid(
        np.arange(_PIXEL / 2, river.points[-1, 0], _PIXEL),
        np.arange(HALF_MAP - _PIXEL / 2, -HALF_MAP, -_PIXEL),
    )
    centres = np.column_stack([x.ravel(), y.ravel()])
    _write_raster(folder / "terrain.tif", ground_levels(centres, river).reshape(x.shape).astype("f4"))
    _write_raster(folder / "land-cover.tif", (land_cover(centres, river) + 1).reshape(x.shape).astype("u1"))
    classes = (f"{each.id},{each.name},{each.manning_n}\n" for each in MATERIALS)
    (folder / "roughness.csv").write_text("".join(["class,name,n\n", *classes]))
    flows = (f"{time / HOUR:g},{flow:g}\n" for time, flow in zip(flood().x, flood().y, strict=True))
    (folder / "flood.csv").write_text("".join(["time (h),flow (m3/s)\n", *flows]))
    return Path(shutil.copyfile(Path(__file__).with_name("model.toml"), folder / "model.toml"))


def _write_raster(path: Path, values: Any) -> None:
    import rasterio

    rows, columns = values.shape
    corner = rasterio.Affine(_PIXEL, 0, 0, 0, -_PIXEL, HALF_MAP)
    with rasterio.open(
        path, "w", "GTiff", columns, rows, 1, transform=corner, dtype=values.dtype, compress="deflate"
    ) as file:
        file.write(values, 1)
