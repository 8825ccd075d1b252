"""The time and memory that a large mesh takes to build, and how they grow.

    python -m benchmarks.meshing [CELLS]

The terrain is a compressed GeoTIFF of rough hills, with a hundred pixels to a cell. The outline is round at
its corners and has an island. A levee is drawn as a breakline, and a stream is traced across it.
Each size is built in its own process.
"""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import shapely

from thalweg.formats.terrain import describe_terrain, terrain_surface
from thalweg.meshing import build_mesh
from thalweg.model.guides import Breakline, Waterway

CELL_SIZE, WEST, SOUTH, TILE = 10.0, 400_000.0, 5_000_000.0, 256


def levee_at(x, side):
    return side * (0.3 + 0.1 * np.sin(x / 400))


def write_terrain(path, side):
    layout = {
        "width": side,
        "height": side,
        "count": 1,
        "dtype": "float32",
        "tiled": True,
        "compress": "deflate",
    }
    transform = rasterio.Affine(1, 0, WEST, 0, -1, SOUTH + side)
    random, x = np.random.default_rng(0), np.arange(side) + 0.5
    with rasterio.open(path, "w", crs="EPSG:32633", transform=transform, zlevel=1, **layout) as file:
        for top in range(0, side, TILE):
            y = side - 0.5 - np.arange(top, min(top + TILE, side))[:, None]
            levels = 300 + 0.002 * x + 4 * np.sin(x / 130) * np.sin(y / 170)
            levels += random.normal(0, 0.03, levels.shape) + 2 * (np.abs(y - levee_at(x, side)) < 1.5)
            file.write(levels.astype("f4"), 1, window=((top, top + len(y)), (0, side)))


def build(path, side):
    """The cells, the seconds to build them and to find them in the cache, and the peak memory in GB."""
    middle, x = (WEST + side / 2, SOUTH + side / 2), np.linspace(0, side, side // 25)
    outline = shapely.box(WEST, SOUTH, WEST + side, SOUTH + side).buffer(-side / 20).buffer(side / 20)
    outline -= shapely.Point(middle).buffer(side / 50)
    guides = [
        Breakline(shapely.LineString(np.column_stack([WEST + x, SOUTH + levee_at(x, side)])), "the levee"),
        *(
            Waterway(shapely.LineString([(WEST + at, SOUTH), (WEST + at, SOUTH + side)]), "an end")
            for at in (0, side)
        ),
    ]
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        files, reference = describe_terrain([path], "m")
        surface = terrain_surface(files, reference)
        cells = build_mesh(outline, CELL_SIZE, guides, surface, repr(files), reference).cell_count
        seconds.append(time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return cells, *seconds, peak / 1e9


def measure(folder, cells):
    side = round(CELL_SIZE * cells**0.5)
    path = folder / f"{side}.tif"
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        pool.submit(write_terrain, path, side).result()
        cells, built, cached, memory = pool.submit(build, path, side).result()
    print(
        f"{cells:,} cells on {side**2:,} pixels: {built:.1f} s and {memory:.2f} GB; {cached:.2f} s if cached"
    )
    return built


def main(cells):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["THALWEG_CACHE"] = folder
        measure(Path(folder), 400)  # this compiles the loops, if need be
        small, large = measure(Path(folder), cells / 10), measure(Path(folder), cells)
    print(f"Ten times the size: {large / small:.1f} times the cost (target at most 13)")
    print("The target for a million cells is 120 s and 4 GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
