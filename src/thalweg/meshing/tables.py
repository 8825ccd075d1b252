"""Subgrid tables for any polygon mesh, from the ground under it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thalweg.errors import ConfigError
from thalweg.meshing import windows
from thalweg.meshing.crests import find_crests
from thalweg.meshing.ragged import Ragged, merged, ranges
from thalweg.model import Mesh, Subgrid, Tables, polygons
from thalweg.model.arrays import Floats, Indices
from thalweg.model.spatial import SpatialReference, Surface
from thalweg.model.subgrid import ROUGHNESS, with_slots

# For each face that is not straight, the (n, 2) points between its first node and its second.
Bends = Mapping[int, Floats]
_IN_METRES = SpatialReference(None)


class _Shapes(NamedTuple):
    """Some cells and all their faces."""

    rings: Ragged
    lines: Ragged
    beside: Indices  # (faces, 2): the cells at each face. Where just one is among these, it is given twice.
    crest_faces: Indices

    @property
    def areas(self) -> Floats:
        (starts, points), following = self.rings, np.arange(1, len(self.rings.rows) + 1)
        following[starts[1:] - 1] = starts[:-1]
        x, y = (points - np.repeat(points[starts[:-1]], self.rings.counts, axis=0)).T
        return np.add.reduceat(x * y[following] - y * x[following], starts[:-1]) / 2

    @property
    def lengths(self) -> Floats:
        steps = np.append(np.hypot(*np.diff(self.lines.rows, axis=0).T), 0)
        steps[self.lines.starts[1:] - 1] = 0
        return np.add.reduceat(steps, self.lines.starts[:-1])


def tabulate(
    nodes: Floats,
    cells: Indices,
    centres: Floats,
    surface: Surface,
    crest_faces: Indices | None = None,
    *,
    bends: Bends | None = None,
    reference: SpatialReference = _IN_METRES,
    overhang: float = 0.0,
) -> Subgrid:
    """The tables of every cell and face. A cell on a void is refused, with its place.

    Args:
        nodes: The x and y of each node, in metres.
        cells: Each cell's nodes, as in `Mesh.cells`.
        centres: Where each cell's level is computed, in metres.
        surface: The ground.
        crest_faces: The faces along breaklines, numbered as by `polygons.faces_of(cells)`.
        bends: By the same numbers, the points in metres between each bent face's first node and its second.
        reference: How to give places in an error.
        overhang: How far cells may reach into a void, in metres. They take the nearest level there.
    """
    faces = polygons.faces_of(cells)
    crest_faces = _union(crest_faces)
    beside = np.where(faces.cells < 0, faces.cells[:, :1], faces.cells)
    lines = _lines(nodes, faces, bends or {})
    shapes = _Shapes(_rings(nodes, cells, faces, lines), lines, beside, crest_faces)
    volumes, sections = _integrate(shapes, surface, reference, overhang)
    return Subgrid(centres, Tables(*volumes), Tables(*sections), shapes.lengths, crest_faces, is_upwind=False)


def retabulate(mesh: Mesh, cells: Indices, surface: Surface, crest_faces: Indices | None = None) -> Mesh:
    """A mesh that has tables, with those of some cells and of all their faces made again.

    Args:
        mesh: The mesh, whose other tables stay as they are.
        cells: The numbers of the cells, or a mask of them.
        surface: The new ground.
        crest_faces: Faces that lie along a crest, besides those that the mesh was built with.
    """
    old, cells = mesh.subgrid, np.unique(np.arange(mesh.cell_count)[cells])
    if old is None:
        raise ConfigError("this mesh has no subgrid tables; change its ground with Mesh.with_node_bed")
    if not len(cells):
        return mesh
    crests = _union(old.crest_faces, crest_faces)
    place = np.full(mesh.cell_count + 1, -1)
    place[cells] = np.arange(len(cells))
    beside = place[mesh.faces.cells]
    faces = np.flatnonzero((beside >= 0).any(axis=1))
    beside = np.where(beside[faces] < 0, beside[faces, ::-1], beside[faces])
    chosen = polygons.Faces(mesh.faces.nodes[faces], beside)
    lines = _lines(mesh.nodes, chosen, {})
    rings = _rings(mesh.nodes, mesh.cells[cells], chosen, lines)
    shapes = _Shapes(rings, lines, beside, np.flatnonzero(np.isin(faces, crests)))
    # The cells have been accepted before, and may overhang the terrain's edge.
    volumes, sections = _integrate(shapes, surface, mesh.reference, np.sqrt(shapes.areas.max()) / 2)

    # A vendor's cell keeps the area of its bent sides, and its face that length and its own n.
    volumes.rows[:, 1] *= np.repeat(mesh.areas[cells] / shapes.areas, volumes.counts)
    sections.rows[:, 1:3] *= np.repeat(old.face_lengths[faces] / shapes.lengths, sections.counts)[:, None]
    roughness = old.sections.rows[old.sections.starts[faces + 1] - 1, ROUGHNESS:]
    sections = sections._replace(rows=np.hstack([sections.rows, roughness.repeat(sections.counts, axis=0)]))
    new = replace(
        old,
        volumes=_replacing(old.volumes, cells, volumes),
        sections=_replacing(old.sections, faces, sections),
        crest_faces=crests,
    )
    return replace(mesh, bed=new.bed, node_bed=None, subgrid=new)


def _union(*lists: Indices | None) -> Indices:
    return np.unique(np.concatenate([[], *(each for each in lists if each is not None)])).astype(np.int64)


def _replacing(tables: Tables, items: Indices, new: Ragged) -> Tables:
    count = len(tables.starts) - 1
    return Tables(*merged([(np.arange(count), Ragged(tables.starts, tables.rows)), (items, new)], count))


def _lines(nodes: Floats, faces: polygons.Faces, bends: Bends) -> Ragged:
    """The points of each face."""
    counts = np.full(len(faces.nodes), 2)
    counts[list(bends)] += np.array([len(points) for points in bends.values()], int)
    lines = Ragged.of(counts, np.empty((counts.sum(), 2)))
    lines.rows[lines.starts[:-1]], lines.rows[lines.starts[1:] - 1] = nodes[faces.nodes.T]
    for face, points in bends.items():
        lines.rows[lines.starts[face] + 1 : lines.starts[face + 1] - 1] = points
    return lines


def _rings(nodes: Floats, cells: Indices, faces: polygons.Faces, lines: Ragged) -> Ragged:
    """The points around each cell."""
    sides = polygons.sides_of(cells)
    if len(lines.rows) == 2 * len(faces.nodes):
        return Ragged.of((cells >= 0).sum(axis=1), nodes[sides.start].astype(float))
    face = np.searchsorted(polygons.edge_keys(*faces.nodes.T), polygons.edge_keys(sides.start, sides.end))
    counts, is_forward = lines.counts[face] - 1, faces.nodes[face, 0] == sides.start
    first = np.where(is_forward, lines.starts[face], lines.starts[face + 1] - 1)
    steps = ranges(np.zeros_like(counts), counts) * np.repeat(np.where(is_forward, 1, -1), counts)
    points = lines.rows[np.repeat(first, counts) + steps]
    return Ragged.of(np.bincount(sides.cell, counts).astype(np.int64), points)


def _integrate(
    shapes: _Shapes, surface: Surface, reference: SpatialReference, overhang: float
) -> tuple[Ragged, Ragged]:
    """The volumes and the sections, one window at a time. A face goes with the finer of its two cells."""
    areas, (left, right) = shapes.areas, shapes.beside.T
    if not (is_sound := areas > 0).all():
        place = reference.describe(*shapes.rings.rows[shapes.rings.starts[is_sound.argmin()]])
        raise ConfigError(f"the cell at {place} has no area, or its nodes go clockwise")
    spacings = windows.spacings_for(shapes.rings, areas, surface.pixel)
    numbers = windows.window_numbers(shapes.rings.rows[shapes.rings.starts[:-1]], spacings)
    face_numbers, count = numbers[np.where(spacings[left] <= spacings[right], left, right)], numbers.max() + 1
    widths = np.sqrt(areas[shapes.beside[shapes.crest_faces]].min(axis=1))
    crests = find_crests(shapes.lines.take(shapes.crest_faces), widths, surface)

    volumes, sections = [], []
    for cells, faces in zip(
        windows.members(numbers, count), windows.members(face_numbers, count), strict=True
    ):
        rings, lines = shapes.rings.take(cells), shapes.lines.take(faces)
        window = windows.read_window(surface, rings.rows, spacings[cells[0]])
        crests.widen(window)
        in_cells, on_faces = _in_window(window, rings, lines, reference, overhang)
        volumes.append((cells, in_cells._replace(rows=with_slots(*in_cells, areas[cells]))))
        sections.append((faces, on_faces))
    on_crests = windows.sections_of(crests.profiles)
    found = np.flatnonzero(on_crests.counts)
    sections.append((shapes.crest_faces[found], on_crests.take(found)))
    return merged(volumes, len(areas)), merged(sections, len(left))


def _in_window(
    window: windows.Window, rings: Ragged, lines: Ragged, reference: SpatialReference, overhang: float
) -> tuple[Ragged, Ragged]:
    volumes, sections = window.volumes(rings), windows.sections_of(window.profiles(lines))
    if overhang and not (volumes.counts.all() and sections.counts.all()):
        return _in_window(window.extended(overhang), rings, lines, reference, 0)
    for shapes, tables in ((rings, volumes), (lines, sections)):
        if not tables.counts.all():
            place = _void_near(window, shapes.take(np.flatnonzero(tables.counts == 0)[:1]).rows.mean(axis=0))
            raise ConfigError(
                f"the terrain has no level at {reference.describe(*place)}, which is inside the mesh; "
                "fill the void, lay this terrain over another that covers it, or leave it out of the outline"
            )
    return volumes, sections


def _void_near(window: windows.Window, point: Floats) -> Floats:
    voids = window.corner + (np.argwhere(np.isnan(window.levels))[:, ::-1] + 0.5) * window.spacing
    nearest: Floats = voids[np.hypot(*(voids - point).T).argmin()]
    return nearest
