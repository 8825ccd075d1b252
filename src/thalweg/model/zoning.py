"""Laying materials on a mesh by their place."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from thalweg.model.arrays import Floats, Indices
from thalweg.model.blends import STEPS, STRIPS, Blends, steps_of
from thalweg.model.case_data import CaseData, Crest
from thalweg.model.earthworks.terraces import in_memory
from thalweg.model.spatial import Surface
from thalweg.model.subgrid import ROUGHNESS

_Case = TypeVar("_Case", bound=CaseData)
_FACES_AT_ONCE = 50_000


def zoned(
    case: _Case, cells: Indices, material_at: Callable[[Floats], Indices], ground: Surface | None
) -> tuple[_Case, Floats]:
    """The case with new materials in some cells, and the area of each cell that the flow feels them on.

    A cell has the material at its centre. Where faces have their own, each feels all that lies between the
    centres of its two cells.

    Args:
        material_at: Each point's place in the case's materials, or -1 to leave it as it is.
        ground: If it is known, a low part of a face counts for more than a high one.
    """
    mesh, of_cells, felt = case.mesh, case.cell_materials.astype(np.int32), np.zeros(case.mesh.cell_count)
    found = material_at(mesh.centroids[cells])
    of_cells[cells[found >= 0]] = found[found >= 0]
    case = replace(case, crests=tuple(_zoned_crest(each, material_at) for each in case.crests))
    if case.face_materials is None:
        felt[cells[found >= 0]] = 1
        return replace(case, cell_materials=of_cells), felt * mesh.areas
    faces = np.flatnonzero(np.isin(mesh.faces.cells, cells).any(axis=1))
    of_faces, covered = case.face_materials.astype(np.int32), np.zeros(len(mesh.faces.cells))
    old = case.blends or Blends.on(mesh, faces[:0], np.zeros((0, STRIPS, STEPS), np.int16), None)
    is_kept = ~np.isin(old.faces, faces)
    mixed, blended = [old.faces[is_kept]], [old.materials[is_kept]]
    for batch in np.array_split(faces, len(faces) // _FACES_AT_ONCE + 1):
        steps = np.empty((len(batch), STRIPS, STEPS), np.int16)
        steps[:] = of_faces[batch, None, None]
        steps[np.isin(batch, old.faces)] = old.materials[np.isin(old.faces, batch)]
        new = material_at(steps_of(mesh, batch).reshape(-1, 2)).reshape(steps.shape)
        steps[new >= 0], covered[batch] = new[new >= 0], (new >= 0).mean(axis=(1, 2))
        is_mixed = (steps != steps[:, :1, :1]).any(axis=(1, 2))
        of_faces[batch] = steps[:, STRIPS // 2, STEPS // 2]
        mixed.append(batch[is_mixed])
        blended.append(steps[is_mixed])
    order = np.argsort(faces := np.concatenate(mixed))
    blends = Blends.on(mesh, faces[order], np.concatenate(blended)[order], ground) if len(faces) else None
    edited = replace(case, cell_materials=of_cells, face_materials=of_faces, blends=blends)
    return _with_even_n(edited, np.flatnonzero(covered == 1)), _by_cell(case, covered) * mesh.areas


def with_crest_of(case: _Case, crest: Crest, material: int) -> _Case:
    """The case with the material at this place in its list on one of its crests.

    It is laid only where water is on top, so the flow along the embankment's toe does not feel it.
    """
    faces = crest.faces[crest.standing(case.mesh)]
    of_cells = case.cell_materials.astype(np.int32)
    of_cells[np.intersect1d(crest.cells, case.mesh.faces.cells[faces])] = material
    laid = replace(crest, materials=np.full(len(crest.faces), material), waits_for=None)
    crests = tuple(laid if each is crest else each for each in case.crests)
    case = replace(case, cell_materials=of_cells, crests=crests)
    if case.face_materials is None:
        return case
    of_faces, blends = case.face_materials.astype(np.int32), case.blends
    of_faces[faces] = material
    if blends:
        kept = ~np.isin(blends.faces, faces)
        blends = Blends(*(each[kept] for each in vars(blends).values())) if kept.any() else None
    return _with_even_n(replace(case, face_materials=of_faces, blends=blends), faces)


def _zoned_crest(crest: Crest, material_at: Callable[[Floats], Indices]) -> Crest:
    found = material_at(crest.points)
    return replace(crest, materials=np.where(found >= 0, found, crest.materials))


def _by_cell(case: CaseData, of_faces: Floats) -> Floats:
    """The mean over each cell's faces, by their lengths."""
    mesh = case.mesh
    lengths = np.hypot(*np.diff(mesh.nodes[mesh.faces.nodes], axis=1)[:, 0].T)
    cells = mesh.faces.cells.ravel() + 1
    total, weight = (np.bincount(cells, np.repeat(each, 2))[1:] for each in (of_faces * lengths, lengths))
    means: Floats = total / weight
    return means


def _with_even_n(case: _Case, faces: Indices) -> _Case:
    """HEC-RAS may have varied a face's n with its level, to suit the land cover that has now gone."""
    if not (old := case.mesh.subgrid):
        return case
    is_chosen = np.repeat(np.isin(np.arange(len(old.face_lengths)), faces), np.diff(old.sections.starts))
    if (old.sections.rows[is_chosen, ROUGHNESS:] == 1).all():
        return case
    rows = old.sections.rows.copy()
    rows[is_chosen, ROUGHNESS] = 1
    new = replace(in_memory(old), sections=replace(old.sections, rows=rows))
    return replace(case, mesh=replace(case.mesh, subgrid=new))
