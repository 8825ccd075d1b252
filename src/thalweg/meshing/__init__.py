"""Meshes with subgrid tables, from an outline and a terrain."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from thalweg.meshing import cache
from thalweg.model import Mesh
from thalweg.model.ground import Patch
from thalweg.model.guides import (
    Breakline,
    BridgeWaterway,
    Cut,
    DesignSurface,
    Guide,
    NewGround,
    Waterway,
    distinct,
    key_of,
)
from thalweg.model.spatial import SpatialReference, Surface

if TYPE_CHECKING:
    from shapely import Geometry

_SLACK = 2  # pixels that a breakline may move. Much further, and the tables would not find its crest.


def build_mesh(
    outline: "Geometry",
    cell_size: float,
    guides: Iterable[Guide],
    surface: Surface,
    key: str | None,
    reference: SpatialReference,
    patched: Callable[[Patch], Surface] | None = None,
) -> Mesh:
    """A mesh and its tables, from the cache if these inputs have been meshed before.

    Args:
        outline: A polygon or multipolygon, in metres.
        cell_size: The width of the cells, in metres, where no guide makes them smaller.
        guides: What the faces must follow, and where cells are smaller.
        surface: The ground.
        key: Text that changes whenever the surface's levels do, or None to leave the cache alone.
        reference: The mesh's coordinate system.
        patched: Gives the ground with a patch laid on it. Only a `DesignSurface` needs it.
    """
    guides = distinct(guides)
    digest = key and _digest(outline, cell_size, guides, key, reference)
    if digest and (mesh := cache.load(digest, reference)):
        return mesh

    # These take a second to import, which a cached mesh is spared.
    from thalweg.meshing.approaches import refinements_at
    from thalweg.meshing.channels import channels_through
    from thalweg.meshing.cuts import channels_cut
    from thalweg.meshing.fills import crests_in
    from thalweg.meshing.layout import lay_out
    from thalweg.meshing.tables import tabulate
    from thalweg.meshing.voids import refuse_voids

    refuse_voids(surface, outline, reference)
    waterways = [each for each in guides if isinstance(each, Waterway)]
    channels = channels_through(waterways, outline, surface, cell_size)
    for cut in [each for each in guides if isinstance(each, Cut)]:
        if dug := [*channels_cut(cut, outline, surface)]:
            channels += dug
            # Its line was given a breakline in case it was an embankment.
            middle = cut.shape.buffer(surface.pixel / 100)
            guides = [
                each for each in guides if not (isinstance(each, Breakline) and middle.covers(each.line))
            ]
    designs = [each for each in guides if isinstance(each, DesignSurface)]
    guides = [each for each in guides if not isinstance(each, Waterway | NewGround)]
    for design in designs:
        assert patched
        guides += crests_in(design, surface, patched(design.patch), outline, cell_size)
    for bridge in (each for each in waterways if isinstance(each, BridgeWaterway)):
        guides += refinements_at(bridge, channels, outline)
    nodes, cells, centres, crest_faces = lay_out(
        outline, cell_size, guides, reference, _SLACK * surface.pixel, channels
    )
    # The outline holds no void, but cells smooth a ragged one and so can reach beyond it.
    subgrid = tabulate(nodes, cells, centres, surface, crest_faces, reference=reference, overhang=cell_size)
    mesh = Mesh(nodes, cells, subgrid.bed, unit=reference.unit, crs=reference.crs, subgrid=subgrid)
    if digest:
        cache.store(digest, mesh)
    return mesh


def is_built(
    outline: "Geometry", cell_size: float, guides: Iterable[Guide], key: str, reference: SpatialReference
) -> bool:
    """Whether the cache holds the mesh that `build_mesh` would give."""
    return cache.holds(_digest(outline, cell_size, distinct(guides), key, reference))


def _digest(
    outline: "Geometry", cell_size: float, guides: Iterable[Guide], key: str, reference: SpatialReference
) -> str:
    return cache.digest((outline.wkb_hex, float(cell_size), [*map(key_of, guides)], key, tuple(reference)))
