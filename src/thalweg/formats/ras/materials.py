"""Named materials that give each face exactly the n in its table. The land cover only names and checks."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.formats.paths import is_file
from thalweg.formats.ras import landcover, layout
from thalweg.formats.ras.features import areas_in_text, stale
from thalweg.formats.ras.geometry import Geometry
from thalweg.formats.ras.landcover import Layer, Overrides
from thalweg.formats.ras.project import Project
from thalweg.model import Material, Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.unsupported import Place, Unsupported

DEFAULT = "default"  # the material where an area's own n applies

# A face on the edge of a pixel or region may fall either way, so this few say nothing of a zone's n.
_FEW_FACES = 5


class Zone(NamedTuple):
    """The part of the mesh whose n comes from one class, override or default."""

    name: str
    manning_n: float  # as the source has it now
    id: int | None = None  # the raster's value, for a class outside any region


class Roughness(NamedTuple):
    materials: tuple[Material, ...]
    cells: Indices
    faces: Indices
    refusals: list[Unsupported]


def read_roughness(file: Any, project: Project, geometry: Geometry) -> Roughness:
    """The materials of a geometry's cells and faces, and an entry if its tables' n is out of date."""
    mesh, stored = geometry.mesh, landcover.overrides_in_hdf(file)
    overrides = landcover.overrides_in_text(project.geometry) if project.geometry else stored
    defaults = _defaults(project, geometry)
    layer = landcover.read_layer(project.layer) if project.layer and is_file(project.layer) else None
    zones, of_cells, of_faces = _zones(project, geometry, layer, overrides, defaults)
    if geometry.ground:
        return _from_sources(project, geometry, layer, zones, of_cells, of_faces)
    known = {*defaults, *(layer.manning_n.values() if layer else ())}
    known |= {n for table in overrides.tables.values() for n in table.values()}
    tabled = _tabled_n(zones, of_faces, geometry.face_n, known)

    evidence = []
    if project.geometry:
        evidence = [
            f"the default n of {area.name} is {n:g} in {project.geometry.path.name}"
            for area, n in zip(geometry.areas, defaults, strict=True)
            if n != area.default_n
        ]
        if project.layer and overrides.tables != stored.tables:
            evidence.append(f"the land-cover overrides differ in {project.geometry.path.name}")
    # Without a layer's files, or where a face blends several classes, the tables can't be foretold.
    if project.is_text and (layer or not project.layer) and not _blends_classes(file):
        if zones and not (layer and layer.has_polygons):
            evidence += [
                f"n of {zone.name} is now {zone.manning_n:g}, and {n:g} in the tables"
                for zone, n in zip(zones, tabled, strict=True)
                if n != zone.manning_n
            ]
        else:
            evidence += [
                f"nothing now gives the tables' n of {n:g}" for n in sorted(set(geometry.face_n) - known)
            ]
    materials, cells, faces = _materials(mesh, zones, tabled, of_cells, of_faces, geometry.face_n)
    return Roughness(materials, cells, faces, [stale(each, project.hdf) for each in evidence[:1]])


def _from_sources(
    project: Project,
    geometry: Geometry,
    layer: Layer | None,
    zones: list[Zone],
    of_cells: Indices,
    of_faces: Indices,
) -> Roughness:
    """The materials of tables that were built here: each face has the n that its sources give it now."""
    values = [zone.manning_n for zone in zones]
    face_n = np.array(values)[of_faces] if zones else geometry.face_n
    materials, cells, faces = _materials(geometry.mesh, zones, values, of_cells, of_faces, face_n)
    refusals = []
    if project.layer and (not zones or (layer and layer.has_polygons)):
        what = "a land cover with classification polygons" if zones else "a land cover whose files are absent"
        remedy = "the geometry has no tables to take n from, so compute them in HEC-RAS"
        refusals.append(Unsupported("roughness", what, Place(project.layer.name), note=remedy))
    return Roughness(materials, cells, faces, refusals)


def _defaults(project: Project, geometry: Geometry) -> list[float]:
    typed = areas_in_text(project.geometry) if project.geometry else {}
    return [
        round(typed[area.name].number("Storage Area Mannings", area.default_n), 7)
        if area.name in typed
        else area.default_n
        for area in geometry.areas
    ]


def _blends_classes(file: Any) -> bool:
    areas = [each.attrs for each in file[layout.AREAS].values()]
    return any(np.any(each.get(key, 0)) for each in areas for key in ("Multiple Face Mann n", "Composite LC"))


def _zones(
    project: Project, geometry: Geometry, layer: Layer | None, overrides: Overrides, defaults: list[float]
) -> tuple[list[Zone], Indices, Indices]:
    """The zones, and the one at each cell's centre and each face's middle; -1 where that is unknown."""
    mesh, count = geometry.mesh, geometry.mesh.cell_count
    areas = np.repeat(np.arange(len(defaults)), [area.cell_count for area in geometry.areas])
    areas = np.append(areas, areas[mesh.faces.cells[:, 0]])
    classes, regions = np.full((2, len(areas)), -1)
    if layer and project.layer_raster and is_file(project.layer_raster):
        centres = mesh.subgrid.centres if mesh.subgrid else mesh.centroids
        points = np.concatenate([centres, mesh.nodes[mesh.faces.nodes].mean(axis=1)]) / mesh.unit_size
        classes, regions = landcover.classes_at(project.layer_raster, points), _regions_at(overrides, points)
    elif project.layer:
        return [], classes[:count], classes[count:]

    def zone(id: int, region: int, area: int) -> Zone:
        name = layer.names.get(id, "NoData") if layer else ""
        folded = name.casefold()
        if layer and region >= 0 and folded in (own := overrides.regions[region]).manning_n:
            return Zone(f"{name} in {own.name}", own.manning_n[folded])
        if layer and (n := overrides.base.get(folded, layer.manning_n.get(folded))) is not None:
            return Zone(name, n, id if id in layer.names else None)
        is_shared = len(set(defaults)) == 1
        return Zone(DEFAULT if is_shared else f"{DEFAULT} in {geometry.areas[area].name}", defaults[area])

    keys = ((classes + 1) * (len(overrides.regions) + 1) + regions + 1) * len(defaults) + areas
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    zones: dict[Zone, int] = {}
    of_kinds = [zones.setdefault(zone(int(classes[at]), regions[at], areas[at]), len(zones)) for at in firsts]
    found = np.array(of_kinds)[kinds]
    return list(zones), found[:count], found[count:]


def _regions_at(overrides: Overrides, points: Floats) -> Indices:
    """The number of the override region at each point, or -1. Where regions overlap, the last one applies."""
    regions = np.full(len(points), -1)
    for number, region in enumerate(overrides.regions):
        if region.manning_n and len(outline := region.outline[np.isfinite(region.outline).all(axis=1)]) > 2:
            regions[shapely.contains_xy(shapely.Polygon(outline), points)] = number
    return regions


def _tabled_n(zones: list[Zone], of_faces: Indices, face_n: Floats, known: set[float]) -> list[float]:
    """The n that most of each zone's faces have, which is the source's own unless that has changed since."""
    tabled = []
    for number, zone in enumerate(zones):
        values, counts = np.unique(face_n[of_faces == number], return_counts=True)
        n = float(values[counts.argmax()]) if len(values) else zone.manning_n
        is_clear = 2 * counts.max(initial=0) > counts.sum() and (counts.sum() >= _FEW_FACES or n not in known)
        tabled.append(n if is_clear else zone.manning_n)
    return tabled


def _materials(
    mesh: Mesh, zones: list[Zone], tabled: list[float], of_cells: Indices, of_faces: Indices, face_n: Floats
) -> tuple[tuple[Material, ...], Indices, Indices]:
    """The materials, each cell's and each face's. A cell whose zone has none takes that of its faces."""
    fits = np.array([*tabled, np.nan])[of_faces] == face_n
    used, others = np.unique(of_faces[fits]), np.unique(face_n[~fits])
    named = [zones[at]._replace(manning_n=tabled[at]) for at in used]
    named += [Zone(f"n = {n:.7g}", float(n)) for n in others]
    spare = itertools.count(max((zone.id or 0 for zone in zones), default=0) + 1)
    materials = tuple(Material(next(spare) if id is None else id, name, n) for name, n, id in named)
    of_zones = np.full(len(zones) + 1, -1)  # with one more for the unknown zone
    of_zones[used] = np.arange(len(used))
    faces = np.where(fits, of_zones[of_faces], len(used) + np.searchsorted(others, face_n))
    return materials, np.where(of_zones[of_cells] >= 0, of_zones[of_cells], _commonest(mesh, faces)), faces


def _commonest(mesh: Mesh, of_faces: Indices) -> Indices:
    """The material that most of each cell's faces have."""
    cells, kinds = mesh.faces.cells.ravel().astype(np.int64), of_faces.max() + 1
    pairs, counts = np.unique((cells * kinds + np.repeat(of_faces, 2))[cells >= 0], return_counts=True)
    ranked = pairs[np.lexsort((-counts, pairs // kinds))]
    commonest: Indices = ranked[np.searchsorted(ranked // kinds, np.arange(mesh.cell_count))] % kinds
    return commonest
