"""What a mesh must follow besides its outline. Places and sizes are in metres.

A guide's `label` names it in messages, as in "the breakline levee.gpkg". Two guides that differ only in their
labels give the same mesh, and are equal.
"""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from thalweg.model.ground import Patch

if TYPE_CHECKING:
    from shapely import LineString, Point, Polygon

# It takes a few cells to contract the flow into an opening, and more to show the drag of a channel's
# overbanks. With four across a channel, contraction scour is up to a sixth too shallow.
ACROSS_OPENING, ACROSS_CHANNEL = 4, 8
_LEAST_CELL = 2.0  # m: finer cells at a footbridge would set the whole model's step


@dataclass(frozen=True)
class Breakline:
    """A line that an unbroken chain of faces follows, with cells of any `cell_size` beside it."""

    line: "LineString"
    label: str = field(compare=False)
    cell_size: float | None = None

    @property
    def shape(self) -> "LineString":
        return self.line


class Axis(Breakline):
    """The middle of a slender polygon. No one drew it, so it is left out if little of it is on the mesh."""


@dataclass(frozen=True)
class Refinement:
    """An area, or a line, where cells are no larger than `cell_size`. They grow gradually away from it."""

    shape: "Polygon | LineString"
    cell_size: float
    label: str = field(compare=False)


@dataclass(frozen=True)
class BoundaryEnd:
    """The end of an inlet or exit. The outline gets a node at its nearest point, if that is within a cell."""

    shape: "Point"
    label: str = field(compare=False)
    cell_size: None = None


@dataclass(frozen=True)
class Waterway:
    """An inlet's or an exit's line. Faces follow the banks of the stream through it."""

    line: "LineString"
    label: str = field(compare=False)
    cell_size: None = None

    @property
    def shape(self) -> "LineString":
        return self.line


class BridgeWaterway(Waterway):
    """A bridge's line. The stream does not end there, and its channel also gets small cells."""


@dataclass(frozen=True)
class NewGround:
    """An edit's patch, whose lines are found only once it is laid on the terrain."""

    patch: Patch
    label: str = field(compare=False)
    cell_size: ClassVar[None] = None

    @property
    def shape(self) -> "LineString | Polygon":
        return self.patch.lines if self.patch.line else self.patch.polygons


@dataclass(frozen=True)
class Cut(NewGround):
    """A line that may dig a channel, with a bed of this `width`. Faces follow its banks."""

    width: float


class DesignSurface(NewGround):
    """A second terrain. Faces follow the crest of each long fill in it."""


Guide = Breakline | Refinement | BoundaryEnd | Waterway | NewGround


def size_across(width: float, count: int) -> float:
    """The size of `count` cells across a width. It is rounded, since each size is a zone to mesh."""
    return float(2 ** (round(2 * math.log2(max(width / count, _LEAST_CELL))) / 2))


def key_of(guide: Guide) -> str:
    """A digest of all that a guide does to a mesh. Its label, its Z and its direction are no part of it."""
    import shapely

    place = shapely.to_wkb(shapely.normalize(guide.shape), hex=True, output_dimension=2, byte_order=1)
    detail = guide.patch if isinstance(guide, NewGround) else guide.cell_size and float(guide.cell_size)
    return hashlib.sha256(f"{type(guide).__name__} {detail} {place}".encode()).hexdigest()


def distinct(guides: Iterable[Guide]) -> tuple[Guide, ...]:
    """Each guide once, in an order that does not depend on the order given."""
    keyed = {key_of(guide): guide for guide in guides}
    return tuple(keyed[key] for key in sorted(keyed))
