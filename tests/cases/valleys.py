"""One small valley on each kind of base that edits of the ground, zones and boundaries must work on."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.optimize import brentq

from tests.cases.channels import rectangle
from thalweg import Case, Material, Settings, apply_edits, simulate
from thalweg.formats.ground import open_ground
from thalweg.formats.terrain import describe_terrain
from thalweg.meshing import build_mesh
from thalweg.meshing.tables import tabulate
from thalweg.model import polygons
from thalweg.model.ground import Ground
from thalweg.model.guides import Breakline
from thalweg.units import FOOT, GRAVITY

BASES = ("nodes", "triangles", "cells", "tables", "terrain")
_ROAD_N = 0.015


def ground(x, y):
    """200 m by 100 m. It falls eastward by 1 m, and its sides rise 1 m from the middle."""
    return 101 - x / 200 + np.abs(y - 50) / 50


def write_raster(path, values, corner=(0, 0), pixel=1.0, nodata=None):
    """A GeoTIFF with no coordinate system. The first row of `values` is the southern one."""
    import rasterio

    rows, columns = values.shape
    transform = rasterio.Affine(pixel, 0, corner[0], 0, -pixel, corner[1] + rows * pixel)
    with rasterio.open(path, "w", "GTiff", columns, rows, 1, None, transform, values.dtype, nodata) as file:
        file.write(values[::-1], 1)
    return path.name


def valley(base, folder=None, shape=ground):
    """Cells of 10 m and no boundary. The bases with tables write their terrain in `folder`."""
    mesh = rectangle(200, 100, 20, 10, "triangles" if base == "triangles" else "quads")[0]
    mesh, extras = mesh.with_node_bed(shape(*mesh.nodes.T)), {}
    if base == "cells":
        mesh = replace(mesh, node_bed=None)
    if base in ("tables", "terrain"):
        levels = shape(*np.meshgrid(np.arange(200) + 0.5, np.arange(100) + 0.5))
        write_raster(folder / "terrain.tif", levels.astype("f4"))
        held = Ground(describe_terrain([folder / "terrain.tif"], "m", unit="m")[0])
        subgrid = tabulate(mesh.nodes, mesh.cells, mesh.centroids, open_ground(held, mesh.reference))
        mesh = replace(mesh, bed=subgrid.bed, node_bed=None, subgrid=subgrid)
        extras = {"face_materials": np.zeros(len(mesh.faces.cells), int)}
        extras |= {"ground": held} if base == "terrain" else {}
    materials = (Material(1, "grass", 0.04),)
    return Case("valley", mesh, materials, np.zeros(mesh.cell_count, int), (), Settings(600, 600), **extras)


def edited(case, kind, folder=".", **fields):
    """The case with one edit. `raise_` stands for `raise`."""
    return apply_edits(
        case, [{"kind": kind} | {name.rstrip("_"): each for name, each in fields.items()}], folder
    )


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]


def write_shapes(path, shapes):
    """A GeoPackage with no coordinate system."""
    import warnings

    from pyogrio.raw import write

    with warnings.catch_warnings(action="ignore"):
        write(path, shapely.to_wkb(shapes), [], [], geometry_type="Unknown")
    return path.name


def joined(mesh, level, one=(1, 50), other=(199, 50)):
    """Whether still water at a level passes from one point to another."""
    is_open = (mesh.sills < level) & (mesh.faces.cells[:, 1] >= 0)
    pools = polygons.groups(mesh.faces.cells[is_open], mesh.cell_count)
    return pools[mesh.cell_at(*one)] == pools[mesh.cell_at(*other)]


def embanked(base, folder, width, slant, as_area=None, side_slope=0, tailwater=101, n=_ROAD_N, land_n=None):
    """A flat valley with 60 m3/s, and a crest at 102 m that runs `slant` metres east for each north.

    It is a line, unless `as_area` says whether a polygon has a "level" or a "raise". Besides the `BASES`,
    "upwind" has tables that are solved as HEC-RAS's, and "own" is meshed for the crest. The land has the
    crest's `n`, unless `land_n` is given.
    """
    line = [[101 - 100 * slant, -50], [101 + 100 * slant, 150]]
    crest = {"line": line, "width": f"{width} m", "level": "102 m"}
    if as_area:
        area = shapely.get_coordinates(shapely.LineString(line).buffer(width / 2, cap_style="flat"))
        crest = {"area": area.tolist(), as_area: "102 m" if as_area == "level" else "2 m"}
    case = valley({"upwind": "tables", "own": "terrain"}.get(base, base), folder, lambda x, y: 100 + 0 * x)
    case, mesh = replace(case, materials=(Material(1, "land", land_n or n),)), case.mesh
    if base == "upwind":
        case = replace(case, mesh=replace(mesh, subgrid=replace(mesh.subgrid, is_upwind=True)))
    if base == "own":
        guides = [] if as_area else [Breakline(shapely.LineString(line), "the crest")]
        surface = open_ground(case.ground, mesh.reference)
        mesh = build_mesh(shapely.box(0, 0, 200, 100), 10, guides, surface, None, mesh.reference)
        cells, faces = np.zeros(mesh.cell_count, int), np.zeros(len(mesh.sills), int)
        case = replace(case, mesh=mesh, cell_materials=cells, face_materials=faces)
    edits = [
        {"kind": "ground", "side_slope": side_slope, "n": None if as_area else n, **crest},
        {"kind": "inlet", "name": "in", "line": [[0, 0], [0, 100]], "flow": "60 m3/s"},
        {"kind": "exit", "name": "out", "line": [[200, 0], [200, 100]], "level": f"{tailwater} m"},
        {"kind": "pool", "level": f"{tailwater} m"},
        {"kind": "run", "end": "40 min", "start": "as_written"},
    ]
    # A wide polygon is no embankment, and can't be given an n.
    over_all = [{"kind": "zone", "name": "land", "area": box(0, 0, 200, 100)}] if as_area else []
    return apply_edits(case, edits + over_all)


def headwater(case):
    return simulate(case, threads=1).frame().wse[case.mesh.cell_at(15, 55)]


def backwater(width, slant, tailwater=101, n=_ROAD_N):
    """The `headwater` of `embanked` by hand: the energy equation along the crest, up from its brink.

    The brink has critical depth or, if it is drowned, Borda and Carnot's loss.
    """
    flow = 0.6 / np.hypot(1, slant)
    critical, beyond = (flow**2 / GRAVITY) ** (1 / 3), tailwater - 100

    def energy(depth):
        return depth + (flow / depth) ** 2 / (2 * GRAVITY)

    def depth_at(head):
        return brentq(lambda depth: energy(depth) - head, critical, 10)

    def excess(depth):
        return 2 + energy(depth) - (flow / depth - flow / beyond) ** 2 / (2 * GRAVITY) - energy(beyond)

    head = energy(critical if excess(critical) > 0 else brentq(excess, critical, 10))
    for _ in range(100):
        head += (n * flow) ** 2 / depth_at(head) ** (10 / 3) * width / 100
    return 100 + depth_at(head + 2)


def weir_coefficient(base, folder, width, slant, as_area=None):
    head = headwater(embanked(base, folder, width, slant, as_area)) - 102
    return 60 / (100 * np.hypot(1, slant)) / head**1.5


def road_coefficient(base, folder, width, land_n, slant=0, side_slope=0):
    """The weir coefficient in US units of a crest that is given no n, from the level 20 m before it."""
    case = embanked(base, folder, width, slant, None, side_slope, n=None, land_n=land_n)
    head = simulate(case, threads=1).frame().wse[case.mesh.cell_at(81 - width / 2, 55)] - 102
    return 0.6 / np.hypot(1, slant) / head**1.5 / np.sqrt(FOOT)


def flow_error(base, folder, width, slant, as_area=None, side_slope=0, n=_ROAD_N):
    """The share by which the crest passes more than `backwater` has it pass, at one head."""
    level = headwater(embanked(base, folder, width, slant, as_area, side_slope, n=n))
    return ((backwater(width, slant, n=n) - 102) / (level - 102)) ** 1.5 - 1
