"""The ground inside cells and along faces, as tables against the water level. HEC-RAS meshes have these."""

from dataclasses import dataclass

from thalweg.model.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Tables:
    """A table of one row or more for each item, end to end. The first column is the level, and rises."""

    starts: Indices  # (items + 1,)
    rows: Floats


@dataclass(frozen=True, eq=False)
class Subgrid:
    """Values are linear between rows. Above its last row a cell or face has vertical walls."""

    centres: Floats  # (cells, 2): where each cell's level is computed
    volumes: Tables  # level, volume; the first row is the cell's bed, and 0
    # For each of `Mesh.faces`: level, flow area, wetted perimeter, and n over the n of the face's material.
    # The first row is the face's sill, with no area.
    sections: Tables
    face_lengths: Floats  # more than from node to node where a face bends
