"""Building patches of new ground into a mesh, by the kind of ground that the mesh has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices
from thalweg.model.coverage import cells_under
from thalweg.model.earthworks.barriers import LONG, Barrier, barriers_of, chained, onto_barriers, open_shares
from thalweg.model.earthworks.channels import Channels, channels_beside
from thalweg.model.earthworks.constrictions import constrictions
from thalweg.model.earthworks.joints import Joined, joined
from thalweg.model.earthworks.samples import (
    ALONG_A_FACE,
    Samples,
    along_faces,
    between_nodes,
    faces_of_cells,
    within_cells,
)
from thalweg.model.earthworks.terraces import (
    Pieces,
    in_memory,
    pieces_of,
    with_sections,
    with_strips,
    with_volumes,
)
from thalweg.model.ground import Patch
from thalweg.model.mesh import BED_ROUNDING, Mesh
from thalweg.model.spatial import Levels, Surface


class Built(NamedTuple):
    """A mesh on new ground, and samples of the old ground in the footprint."""

    mesh: Mesh
    points: Floats
    levels: Floats
    areas: Floats


@dataclass(frozen=True)
class Earthworks:
    """The patches of one edit, on a mesh.

    Args:
        mesh: The mesh, which already holds the earlier patches.
        patches: The new ones.
        earlier: Those of earlier edits, since a cut must find the faces that stand for their barriers.
        terrain: The second terrain, if the patches have one.
        surveyed: The levels of the model's or its project's terrains, if it has any.
        channels: Those beside the patches' embankments.
    """

    mesh: Mesh
    patches: Sequence[Patch]
    earlier: Sequence[Patch] = ()
    terrain: Surface | None = None
    surveyed: Levels | None = None
    channels: Sequence[Channels] = ()

    @cached_property
    def footprint(self) -> Any:
        shapes = [patch.footprint for patch in self.patches]
        return shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)

    @cached_property
    def cells(self) -> Indices:
        """The cells under the footprint."""
        return cells_under(self.mesh, self.footprint)

    @cached_property
    def barriers(self) -> list[Barrier]:
        return barriers_of(self.mesh, self.patches)

    def applied(self, points: Floats, levels: Floats) -> Floats:
        """The new ground at points where it was at `levels`."""
        for patch in self.patches:
            levels = patch.applied(points, levels, self.terrain)
        return levels

    def fitted(self) -> Self:
        """The earthworks with each patch's `joints` found, and its `channels` if there is a terrain."""
        if not len(self.cells):
            return self
        patches, channels, reach = list[Patch](), [], LONG * self._cell_size
        for patch in self.patches:
            earlier = _within(reach, patch.footprint, [*self.earlier, *patches])
            # Together with lower ones it holds to their crests, and without them to its own.
            high = [each for each in earlier if not each.is_below(patch)]
            groups = (earlier, high) if len(high) < len(earlier) else (earlier,)
            wholes = [(whole, each) for each in groups if (whole := joined(self.mesh, patch, each))]
            if self.surveyed and (shapes := self._raised(patch, [whole for whole, _ in wholes])):
                found = channels_beside(self.mesh, shapely.union_all(shapes), self._before, self.applied)
                patch = replace(patch, channels=shapely.multipoints(found.points).wkb_hex)
                channels.append(found)
            joints = tuple(whole.joint(self.mesh, [*others, patch]) for whole, others in wholes)
            patches.append(replace(patch, joints=joints))
        return replace(self, patches=patches, channels=channels)

    def _raised(self, patch: Patch, wholes: Sequence[Joined]) -> list[Any]:
        """The lines or polygons of a patch's barriers, and the short polygons that it joins."""
        own = barriers_of(self.mesh, [patch])
        shapes = [patch.lines] if patch.line and own else [each.shape for each in own]
        return shapes + [whole.short for whole in wholes if not whole.short.is_empty]

    def on_beds(self) -> Built:
        """For a mesh of flat cells, whose beds follow their nodes if it has levels there."""
        mesh, samples = self.mesh, self._samples
        if mesh.node_bed is None:
            old = mesh.bed[samples.owners]
            new = replace(mesh, bed=self._at_points(mesh.centroids, mesh.bed, self._nearer_cells))
        else:
            old = between_nodes(mesh, mesh.node_bed, samples)
            levels = self._at_points(
                mesh.nodes, mesh.node_bed, lambda barrier: mesh.faces.nodes[barrier.faces]
            )
            has_moved = ((levels != mesh.node_bed)[mesh.cells] & (mesh.cells >= 0)).any(axis=1)
            bed = mesh.bed.copy()
            bed[has_moved] = polygons.at_centroids(mesh.nodes, mesh.cells[has_moved], levels)
            new = replace(mesh, bed=bed, node_bed=levels)
        return self._built(new, samples, old)

    def on_tables(self) -> Built:
        """For a mesh with a vendor's subgrid tables, which say how much ground is low but not where.

        The project's terrain says where, if it has one. Else that is estimated from the faces around.
        """
        mesh, samples = self.mesh, self._samples
        ends, means = mesh.faces.nodes.ravel(), in_memory(mesh.subgrid).face_levels()[2]
        at_nodes = np.bincount(ends, np.repeat(means, 2)) / np.bincount(ends).clip(min=1)

        def ground(points: Floats, estimate: Floats) -> Floats:
            levels = self.surveyed(points) if self.surveyed else estimate
            return _laid(self.near, points, np.where(np.isnan(levels), estimate, levels))

        in_cells = ground(samples.points, between_nodes(mesh, at_nodes, samples))
        mesh, dealt, levels = self._with_volumes(mesh, samples, in_cells)
        first, last = at_nodes[mesh.faces.nodes[self._faces].T]
        along = np.linspace(first, last, ALONG_A_FACE, axis=1).ravel()
        mesh = self._with_sections(mesh, self._faces, partial(ground, estimate=along))
        return self._built(mesh, dealt, levels)

    def on_terrain(self, before: Surface, after: Surface, retabulate: Callable[..., Mesh]) -> Built:
        """For a mesh whose tables came from a terrain. `retabulate` takes a mesh, cells and a surface.

        Pixels may be too coarse for a line or a barrier, so there the tables are changed piece by piece.
        """
        mesh, samples = self.mesh, self._samples
        lines = (patch.footprint for patch in (*self.near, *self.patches) if patch.line)
        beside = mesh.faces.cells[chained([*self.earlier_barriers, *self.barriers])]
        narrow = np.concatenate([beside.ravel(), *(cells_under(mesh, each) for each in lines)])
        plain, levels = np.setdiff1d(self.cells, narrow), before.at(samples.points)
        if (chosen := np.isin(samples.owners, narrow)).any():
            in_narrow = Samples._make(each[chosen] for each in samples)
            mesh, _, _ = self._with_volumes(mesh, in_narrow, levels[chosen])
        if len(faces := np.setdiff1d(self._faces, faces_of_cells(mesh, plain))):
            mesh = self._with_sections(mesh, faces, before.at, by_strips=True)
        return self._built(retabulate(mesh, plain, after), samples, levels)

    def _with_volumes(self, mesh: Mesh, samples: Samples, estimate: Floats) -> tuple[Mesh, Samples, Floats]:
        """The mesh with its cells' tables changed piece by piece; and the pieces, with their old levels."""
        old = in_memory(mesh.subgrid)
        pieces = pieces_of(old.volumes, mesh.areas, samples, estimate)
        dealt = Samples(pieces.owners, samples.points[pieces.samples], pieces.shares)
        levels = self.applied(dealt.points, pieces.levels).copy()
        self._follow_crests(levels, pieces, dealt.points, lambda barrier: barrier.on_top)
        new = replace(old, volumes=with_volumes(old.volumes, mesh.areas, pieces, levels))
        bed = np.where(new.bed == old.bed, mesh.bed, new.bed)
        return replace(mesh, bed=bed, node_bed=None, subgrid=new), dealt, pieces.levels

    def _with_sections(self, mesh: Mesh, faces: Indices, estimate: Levels, by_strips: bool = False) -> Mesh:
        """The mesh with some faces' tables changed piece by piece."""
        old, along = in_memory(mesh.subgrid), along_faces(mesh, faces)
        places = onto_barriers(self.earlier_barriers, along.owners, along.points)
        pieces = pieces_of(old.sections, old.face_lengths, along, estimate(places))
        levels = self.applied(places[pieces.samples], pieces.levels).copy()
        self._follow_crests(levels, pieces, along.points[pieces.samples], lambda barrier: barrier.faces)
        if by_strips:
            sections = with_strips(old.sections, old.face_lengths, pieces, levels)
        else:
            is_flat = self.patches[0].height is None
            sections = with_sections(old.sections, old.face_lengths, pieces, levels, is_flat)
        return replace(mesh, subgrid=replace(old, sections=sections))

    def _follow_crests(
        self, levels: Floats, pieces: Pieces, points: Floats, owners_of: Callable[[Barrier], Indices | None]
    ) -> None:
        """Change the new `levels` of the pieces that stand for a barrier, as the barrier changes."""

        def on_crests(barriers: Iterable[Barrier]) -> Iterator[tuple[Indices, Floats]]:
            for barrier in barriers:
                if (owners := owners_of(barrier)) is not None:
                    at = np.flatnonzero(np.isin(pieces.owners, owners))
                    places = barrier.stood_for(pieces.owners[at], points[at])
                    yield at, self._on_crest(barrier, places, pieces.levels[at])

        # A cut through an embankment also takes the fill that its cells were given beside it.
        for at, crests in on_crests(each for each in self.earlier_barriers if not each.is_chain):
            levels[at] = np.where(crests < pieces.levels[at], np.minimum(levels[at], crests), levels[at])
        for at, crests in on_crests(self.barriers):
            levels[at] = np.maximum(levels[at], crests)

    @cached_property
    def _samples(self) -> Samples:
        lines = shapely.union_all([patch.footprint for patch in self.near if patch.line])
        return within_cells(self.mesh, self.cells, [self.footprint, lines])

    @cached_property
    def near(self) -> list[Patch]:
        """The earlier patches that may share a face with these."""
        return _within(3 * self._cell_size, self.footprint, self.earlier)

    @cached_property
    def _cell_size(self) -> float:
        return float(np.sqrt(self.mesh.areas[self.cells].max()))

    @cached_property
    def earlier_barriers(self) -> list[Barrier]:
        barriers = barriers_of(self.mesh, self.near)
        return [each.lapped_by(self.footprint) for each in barriers] if self.patches[0].may_cut else barriers

    @cached_property
    def _faces(self) -> Indices:
        """The faces that the patches may change."""
        along = along_faces(self.mesh, chained(self.earlier_barriers))
        places = onto_barriers(self.earlier_barriers, along.owners, along.points)
        displaced = along.owners[shapely.intersects_xy(self.footprint, places)]
        return np.union1d(faces_of_cells(self.mesh, self.cells), np.append(displaced, chained(self.barriers)))

    def _on_crest(self, barrier: Barrier, places: Floats, levels: Floats) -> Floats:
        """The new ground at places on a barrier, which stand for ground that is at `levels`."""
        return self.applied(places, _laid(self.earlier, places, levels) if barrier.is_joint else levels)

    def _before(self, points: Floats) -> Floats:
        """The old ground near the patches. It has the earlier ones' exact edges, which pixels would blur."""
        assert self.surveyed
        return _laid(self.near, points, self.surveyed(points))

    def _at_points(
        self, points: Floats, levels: Floats, standing_for: Callable[[Barrier], Indices]
    ) -> Floats:
        """The new levels of nodes or cells. Those that stand for a barrier take the change on the barrier."""

        def moved(barrier: Barrier) -> tuple[Indices, Floats]:
            items = np.unique(standing_for(barrier))
            return items, barrier.nearest(points[items])

        places = points.copy()
        for items, crests in map(moved, self.earlier_barriers):
            places[items] = crests
        new = self.applied(places, levels).copy()
        for barrier in self.barriers:
            items, crests = moved(barrier)
            new[items] = np.maximum(new[items], self._on_crest(barrier, crests, levels[items]))
        return new

    def _nearer_cells(self, barrier: Barrier) -> Indices:
        pairs = self.mesh.faces.cells[barrier.faces]
        gaps = shapely.distance(barrier.shape, shapely.points(self.mesh.centroids[pairs]))
        nearer: Indices = pairs[np.arange(len(pairs)), gaps.argmin(axis=1)]
        return nearer

    def _raised_faces(self, new: Mesh) -> Indices | None:
        """The new mesh's `raised_faces`. One that is cut is no longer among them."""
        rises, faces = new.sills - self.mesh.sills, chained(self.barriers)
        faces = faces[rises[faces] > BED_ROUNDING]
        if (earlier := self.mesh.raised_faces) is not None:
            faces = np.union1d(faces, earlier[rises[earlier] > -BED_ROUNDING])
        return faces if len(faces) else None

    def _built(self, mesh: Mesh, samples: Samples, levels: Floats) -> Built:
        kept = shapely.intersects_xy(self.footprint, samples.points) & ~np.isnan(levels)
        areas = self.mesh.areas[samples.owners] * samples.shares
        mesh = replace(mesh, open_shares=open_shares(self.mesh, mesh, self.barriers))
        if mesh.subgrid:
            crests = chained([*barriers_of(self.mesh, self.earlier), *self.barriers])
            found = constrictions(
                mesh, [*self.earlier, *self.patches], crests, self.cells, self.surveyed and self._before
            )
            mesh = replace(mesh, constrictions=found, raised_faces=self._raised_faces(mesh))
        return Built(mesh, samples.points[kept], levels[kept], areas[kept])


def _within(reach: float, shape: Any, patches: Iterable[Patch]) -> list[Patch]:
    """The patches whose boxes come within a distance of a shape's."""
    west, south, east, north = np.array(shape.bounds) + reach * np.array([-1, -1, 1, 1])
    boxes = ((patch, *patch.bounds) for patch in patches)
    return [patch for patch, w, s, e, n in boxes if w <= east and e >= west and s <= north and n >= south]


def _laid(patches: Iterable[Patch], points: Floats, levels: Floats) -> Floats:
    """The ground at points once some earlier patches are laid on it, but for those with a terrain."""
    for patch in patches:
        levels = levels if patch.terrain else patch.applied(points, levels)
    return levels
