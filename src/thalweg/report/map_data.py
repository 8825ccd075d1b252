"""The data behind a report's map, bounded in size however large the result is."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg.analysis.grid import Grid
from thalweg.analysis.relief import relief
from thalweg.analysis.wet_area import wet_areas
from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.offcuts import Offcuts
from thalweg.report.page import MOST_ROWS, unit_text
from thalweg.units import UnitSystem

MOST_CELLS = 150_000
MOST_TIMES = 100
# Over all layers and stored times. At two bytes each, a page stays under 10 MB even if none compress.
MOST_VALUES = 2_000_000

_MOST_PIXELS = 16_000_000  # in which to look for the squares of a thinned mesh
_STEPS = 65_534  # between a layer's lowest and highest value; code 0 stands for none
_IN_PART = (
    "A cell that is wet only in part is dotted, over that share of its area. "
    "Its values are those at its lowest point."
)
WHOLE_CELLS = "Whole cells are coloured, though some are wet only in part. Areas count only the wet part."


@dataclass(frozen=True, eq=False)
class MapLayer:
    label: str
    unit: str
    colours: Sequence[str]
    views: Sequence[Floats]  # for each of the map's views, a value in each of `MapData.shown`; NaN for none
    scale: tuple[float, float] | None = None  # of the colours, if not the values' own range
    classes: Sequence[str] = ()  # the names of the values 1, 2, 3..., each with a colour of its own
    is_level: bool = False  # of water, to draw over the bed in a section
    wet_areas: Floats | None = None  # m2 of every cell, on a map of one view whose layers are of several runs


class Mark(NamedTuple):
    """A named point or line, in metres."""

    label: str
    points: Floats
    is_faint: bool = False


class MapData:
    """A mesh as the page draws it: whole if it is small enough, else as squares that each show one cell."""

    def __init__(self, mesh: Mesh, units: UnitSystem) -> None:
        self._mesh, self._units, self._notes = mesh, units, list[str]()
        self._drawn, self._remarks = mesh, list[str]()
        self.shown: Indices = np.arange(mesh.cell_count)
        if mesh.cell_count > MOST_CELLS:
            self._drawn, self.shown, side = _squares(mesh)
            self._notes.append(
                f"The map is thinned from {mesh.cell_count:,} cells to {len(self.shown):,} squares of "
                f"{side / mesh.unit_size:.3g} {mesh.unit}, each showing the cell at its centre."
            )
        elif mesh.offcuts:
            self._drawn, self.shown = _with_offcuts(mesh, mesh.offcuts)

    def note(self, text: str) -> None:
        """Add a sentence under the map."""
        self._remarks.append(text)

    def times_to_show(self, count: int, layers: int) -> list[int]:
        """The indices of as many of `count` stored times as fit on a page with this many `layers`."""
        room = int(np.clip(MOST_VALUES // (layers * len(self.shown)), 2, MOST_TIMES))
        if count > room:
            self._notes.append(f"The slider is thinned to {room} of the {count:,} stored times.")
        return [round(each) for each in np.linspace(0, count - 1, min(count, room))]

    def with_layers(
        self,
        layers: Sequence[MapLayer],
        views: Sequence[str] = ("",),
        marks: Sequence[Mark] = (),
        levels: Iterable[Floats] = (),
    ) -> dict[str, Any]:
        """The map as the page's script reads it. `views` names the peak and then each time.

        `levels` are the water levels in each view, and tell how much of a cell with subgrid tables is wet.
        """
        mesh, unit_size = self._drawn, self._mesh.unit_size
        used = mesh.nodes[np.bincount(mesh.cells[mesh.cells >= 0], minlength=len(mesh.nodes)) > 0]
        origin = used.min(axis=0)
        bed = MapLayer("Bed", self._units.unit("length"), (), [mesh.bed / self._units.size("length")])
        height, light = relief(mesh)
        notes = list(self._notes)
        if notes:
            notes.append("All figures, checks and charts use the whole result.")
        areas = (np.where(np.isnan(each), np.nan, wet_areas(self._mesh, each)) for each in levels)
        shared_part = self._wet_part(areas)
        own_parts = [self._wet_part([] if each.wet_areas is None else [each.wet_areas]) for each in layers]
        if shared_part or any(own_parts):
            notes.append(_IN_PART)
        if len(marks) > MOST_ROWS:
            notes.append(f"The first {MOST_ROWS} of {len(marks):,} places are marked.")
        return {
            "unit": self._mesh.unit,
            "origin": (origin / unit_size).tolist(),
            "size": (np.ptp(used, axis=0) / unit_size).tolist(),
            # As single floats from the corner, which keeps millimetres over ten kilometres.
            "nodes": _packed(((mesh.nodes - origin) / unit_size).astype("<f4")),
            "corners": mesh.cells.shape[1],
            "cells": _packed(mesh.cells.astype("<i4")),
            "relief": _packed(np.rint(255 * np.column_stack([height, (light + 1) / 2])).astype("u1")),
            "bed": _encoded(bed),
            "wetPart": shared_part,
            "layers": [
                _encoded(each) | {"wetPart": part} for each, part in zip(layers, own_parts, strict=True)
            ],
            "views": list(views),
            "marks": [
                {
                    "label": label,
                    "points": ((points - origin) / unit_size).round(3).tolist(),
                    "isFaint": is_faint,
                }
                for label, points, is_faint in marks[:MOST_ROWS]
            ],
            "notes": [*notes, *self._remarks],
        }

    def _wet_part(self, views: Iterable[Floats]) -> dict[str, Any] | None:
        """The percentage of each cell that is wet, from its wet area in each view. None for whole cells."""
        if not self._mesh.subgrid:
            return None
        shares = [np.rint(100 * (each / self._mesh.areas)[self.shown]).clip(1, 100) for each in views]
        return _encoded(MapLayer("Wet part", "%", (), shares)) if shares else None


def _squares(mesh: Mesh) -> tuple[Mesh, Indices, float]:
    """A grid over the mesh, the cell at the centre of each square, and the squares' side."""
    low, size = mesh.nodes.min(axis=0), np.ptp(mesh.nodes, axis=0)
    side = float(np.sqrt(max(mesh.areas.sum() / MOST_CELLS, size.prod() / _MOST_PIXELS)))
    width, height = (size // side).astype(int) + 1
    under = Grid(mesh, low / mesh.unit_size, side / mesh.unit_size, width, height).cell
    row, column = np.nonzero(under >= 0)
    corners = (row * (width + 1) + column)[:, None] + [0, 1, width + 2, width + 1]
    used, cells = np.unique(corners, return_inverse=True)
    nodes = low + side * np.column_stack(np.divmod(used, width + 1)[::-1])
    shown = under[row, column]
    return Mesh(nodes, cells.reshape(-1, 4), mesh.bed[shown]), shown, side


def _with_offcuts(mesh: Mesh, offcuts: Offcuts) -> tuple[Mesh, Indices]:
    """The mesh with its offcuts as more cells, to draw over the others, and the cell that each shows."""
    import shapely

    rings = shapely.get_exterior_ring(shapely.orient_polygons(offcuts.shapes))
    counts = shapely.get_num_points(rings)
    places = np.arange(max(counts.max() - 1, mesh.cells.shape[1]))
    firsts = len(mesh.nodes) + counts.cumsum() - counts
    added = np.where(places < counts[:, None] - 1, firsts[:, None] + places, -1)
    cells = np.pad(mesh.cells, ((0, 0), (0, len(places) - mesh.cells.shape[1])), constant_values=-1)
    nodes = np.vstack([mesh.nodes, shapely.get_coordinates(rings)])
    shown = np.append(np.arange(mesh.cell_count), offcuts.hosts)
    return Mesh(nodes, np.vstack([cells, added]), mesh.bed[shown]), shown


def _encoded(layer: MapLayer) -> dict[str, Any]:
    values = np.array(layer.views, float)
    known = np.isfinite(values)
    low, high = (float(values[known].min()), float(values[known].max())) if known.any() else (0.0, 0.0)
    step = 1.0 if layer.classes else (high - low) / _STEPS
    codes = np.where(known, np.rint((values - low) / (step or 1)) + 1, 0).astype("<u2")
    return {
        "label": layer.label,
        "unit": unit_text(layer.unit),
        "colours": list(layer.colours),
        "classes": list(layer.classes),
        "isLevel": layer.is_level,
        "scale": layer.scale or (low if layer.is_level else min(low, 0), high),
        "isClipped": bool(layer.scale and (low < layer.scale[0] or high > layer.scale[1])),
        "low": low,
        "step": step,
        "codes": _packed(codes),
    }


def _packed(array: NDArray[Any]) -> str:
    """Every number's first byte, then every second one, since like bytes side by side compress best."""
    planes = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()
