"""Straight segments, held as arrays of shape (segments, 2 ends, x and y), and searches among them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from thalweg.model.arrays import Floats, Indices, Mask, least_of

SizeAt = Callable[[Floats], Floats]  # the size that cells are meant to have, at (n, 2) points
Shapes = NDArray[Any]  # of Shapely geometries

# Of the cell size. Places this close are one place: it is far above rounding, and far below any survey.
EXACT = 1e-6


def cross(a: Floats, b: Floats) -> Floats:
    product: Floats = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]
    return product


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Vectors of length 1, or 0 where they have no direction."""
    units: Floats = vectors / norm(vectors).clip(1e-300)[..., None]
    return units


def to_left(vectors: Floats) -> Floats:
    """Vectors turned through a right angle, counter-clockwise."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def spans(segments: Floats) -> Floats:
    """The vector from each segment's start to its end."""
    vectors: Floats = segments[:, 1] - segments[:, 0]
    return vectors


def along(segments: Floats, shares: Floats | float) -> Floats:
    """The point at a share of each segment's length."""
    points: Floats = segments[:, 0] + np.asarray(shares)[..., None] * spans(segments)
    return points


def project(points: Floats, segments: Floats) -> tuple[Floats, Floats]:
    """The share of its length at which each segment is nearest to its point, and the distance there."""
    span = spans(segments)
    shares = (dot(points - segments[:, 0], span) / dot(span, span).clip(1e-300)).clip(0, 1)
    return shares, norm(points - along(segments, shares))


def meeting(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """The shares of their lengths at which the lines through two segments meet. NaN if they are parallel."""
    a, b, offset = spans(one), spans(other), other[:, 0] - one[:, 0]
    turn = cross(a, b)
    turn[np.abs(turn) <= 1e-12 * np.abs(dot(a, b))] = np.nan
    return cross(offset, b) / turn, cross(offset, a) / turn


def segments_of(lines: Shapes) -> tuple[Floats, Indices]:
    """The segments of lines or rings in order, and the line that each belongs to."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    is_segment = (line[:-1] == line[1:]) & (points[:-1] != points[1:]).any(axis=1)
    return np.stack([points[:-1], points[1:]], axis=1)[is_segment], line[:-1][is_segment]


def chop(segments: Floats, size_at: SizeAt, cells: float) -> tuple[Floats, Indices]:
    """Segments cut into pieces of at most `cells` cell sizes, in order, and the segment of each piece."""
    source: Indices = np.arange(len(segments))
    is_long: Mask = np.ones(len(segments), bool)
    while True:
        is_long[is_long] = norm(spans(segments[is_long])) > cells * size_at(along(segments[is_long], 0.5))
        if not is_long.any():
            return segments, source
        middles, counts = along(segments[is_long], 0.5), 1 + is_long
        halves = np.cumsum(counts)[is_long]
        segments, source, is_long = segments.repeat(counts, 0), source.repeat(counts), is_long.repeat(counts)
        segments[halves - 2, 1] = segments[halves - 1, 0] = middles


def _boxes(segments: Floats, margins: Floats | float = 0.0) -> Shapes:
    """Lines whose bounding boxes are those of the segments, with a margin."""
    start, end, margins = segments[:, 0], segments[:, 1], np.asarray(margins)[..., None]
    corners = np.stack([np.minimum(start, end) - margins, np.maximum(start, end) + margins], axis=1)
    boxes: Shapes = shapely.linestrings(corners)
    return boxes


class Nearest(NamedTuple):
    """For those points that have a segment within reach."""

    point: Indices
    segment: Indices
    foot: Floats  # the nearest place on the segment
    distance: Floats


class SegmentTree:
    """Segments to search among. Long ones are indexed in pieces, so that a search finds only what is near."""

    def __init__(self, segments: Floats, size_at: SizeAt, margin: float = 0.0) -> None:
        """Searches find all segments that are within `margin` cell sizes of their reach."""
        self.segments = segments
        pieces, self._source = chop(segments, size_at, 3)
        self._tree = shapely.STRtree(_boxes(pieces, margin and margin * size_at(along(pieces, 0.5))))

    def near(self, segments: Floats, reach: Floats | float = 0.0) -> tuple[Indices, Indices]:
        """Pairs of one of `segments` and one of the tree's that may be within reach of it."""
        asked, piece = self._tree.query(_boxes(segments, reach))
        return asked, self._source[piece]

    def hits(self, rays: Floats) -> tuple[Indices, Indices, Floats]:
        """The rays that meet a segment beyond their starts, the first that each meets, and at what share."""
        ray, segment = self.near(rays)
        on_ray, on_segment = meeting(rays[ray], self.segments[segment])
        met = np.flatnonzero((on_ray > EXACT) & (on_ray <= 1) & (np.abs(on_segment - 0.5) <= 0.5 + 1e-9))
        first = met[least_of(ray[met], on_ray[met])]
        return ray[first], segment[first], on_ray[first]

    def first_hit(self, rays: Floats) -> Floats:
        """The share of its length at which each ray first meets a segment, or infinity."""
        shares = np.full(len(rays), np.inf)
        ray, _, shares_hit = self.hits(rays)
        shares[ray] = shares_hit
        return shares

    def in_sight(self, points: Floats, others: Floats) -> Mask:
        """Whether no segment lies between each point and its other."""
        return np.isinf(self.first_hit(np.stack([points, others], axis=1)))

    def nearest(self, points: Floats, reach: Floats) -> Nearest:
        """The nearest segment to each point, if there is one within its reach."""
        point, segment = self.near(np.stack([points, points], axis=1), reach)
        shares, distances = project(points[point], self.segments[segment])
        best = least_of(point, distances)
        best = best[distances[best] < reach[point[best]]]
        feet = along(self.segments[segment[best]], shares[best])
        return Nearest(point[best], segment[best], feet, distances[best])
