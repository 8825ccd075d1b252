"""Maps of a solution as PNG. Values are never blended, so none is smoothed away or overshoots."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thalweg.analysis.canvas import Pen, marker_outline
from thalweg.analysis.colours import INK, ColourKey, blend, extremes
from thalweg.analysis.draping import Drape, drape_on_surface, drape_on_tables
from thalweg.analysis.features import structures_of
from thalweg.analysis.grid import Grid
from thalweg.analysis.layers import Layer, as_layer, cell_values
from thalweg.analysis.model_map import draw_structures
from thalweg.analysis.own_terrain import OwnTerrain, own_terrain
from thalweg.analysis.places import clock
from thalweg.analysis.raster import Raster
from thalweg.analysis.relief import relief, relief_of_pixels
from thalweg.analysis.runoff import least_flood, without_runoff
from thalweg.analysis.sheet import Sheet, View, save_map
from thalweg.errors import ThalwegError
from thalweg.formats.tables import computed_by
from thalweg.model import Mesh, Solution
from thalweg.model.arrays import Floats
from thalweg.units import HOUR

__all__ = ["draw_depth_map", "layer_figure", "map_figure", "ring", "save_map", "time_in_words"]

_LAND = ("#e6e5d6", "#ddd6c3", "#d3c8b4")
_SHADES = 64


def draw_depth_map(solution: Solution, path: Path | str, terrain: OwnTerrain | None = None) -> Path:
    """Draw the peak depth over the shaded ground, and return the file's path.

    Args:
        solution: The result to draw.
        path: The PNG file to write. An existing file is never replaced.
        terrain: The ground that its model was meshed from, if that has been opened already.
    """
    if terrain is None:
        with suppress(ThalwegError, OSError):  # the picture says what it is drawn on
            terrain = own_terrain(solution)
    return save_map(depth_figure(solution, terrain), path)


def depth_figure(solution: Solution, terrain: OwnTerrain | None) -> Sheet:
    """A map of the peak depth, on a model's own `terrain` or else on its cells and their tables."""
    least = least_flood(solution)
    solution, mesh, drape = without_runoff(solution), solution.mesh, None
    if terrain:
        drape = drape_on_surface(solution, None, Grid.along(mesh, terrain.surface), terrain)
    elif mesh.subgrid:
        drape = drape_on_tables(solution, None, Grid.over(mesh, splits_cells=True))
    depths = cell_values(solution, "depth", None)
    layer = as_layer(solution, "depth", drape.pixel_values("depth", depths) if drape else depths, None)
    return map_figure(solution, layer, None, drape, least)


def map_figure(
    solution: Solution, layer: Layer, index: int | None = None, drape: Drape | None = None, least: float = 0
) -> Sheet:
    """A titled map of a solution's layer, at the stored time `index` or, with None, at its peak.

    With a `drape`, the layer has a value for each of its pixels instead of each cell. `least` is the depth in
    metres below which water was left off.
    """
    when = f"until {clock(solution.times[-1])}" if index is None else f"at {clock(solution.times[index])}"
    when = "a steady flow" if solution.steady and index is None else when
    about = f"{layer.label}, {_summary(layer)}  ·  {when}  ·  {solution.mesh.cell_count:,} cells"
    footnote = f"Computed by {computed_by(solution)}" + (f"; drawn on {drape.basis}" if drape else "")
    if least:
        depth = solution.units.quantity(least, "length")
        footnote += f"; runoff under {depth.value:.2g} {depth.unit} is left off"
    figure = layer_figure(solution.mesh, layer, solution.name, about, footnote, drape)
    draw_structures(figure, solution.mesh, list(structures_of(solution)))
    return figure


def layer_figure(
    mesh: Mesh, layer: Layer, title: str, about: str, footnote: str, drape: Drape | None = None
) -> Sheet:
    """A map of a layer on a mesh. With a `drape`, the layer has a value for each pixel, not each cell."""
    if mesh.subgrid and not drape:
        footnote += "; whole cells are coloured, though some are wet only in part"
    view = View.of(mesh)
    sheet = Sheet(view, _paint(mesh, view, layer, drape), layer)
    sheet.caption(title or layer.label, about, footnote)
    return sheet


def ring(figure: Sheet, x: float, y: float) -> None:
    """Mark a point of a map, given in the project's coordinates."""
    figure.stroke([figure.place(np.array([x, y])) + marker_outline("circle", 13)], Pen(INK, 1))


def time_in_words(solution: Solution, index: int) -> str:
    """The stored time `index` as text, such as "6 h"."""
    time = float(solution.times[index])
    return f"{time / HOUR:.6g} h" if solution.times[-1] >= HOUR / 10 else f"{time:.6g} s"


def _summary(layer: Layer) -> str:
    low, high = extremes(layer)
    if np.isnan(layer.values).all():
        return "every cell is dry"
    if layer.classes:
        return f"up to {layer.classes[int(high) - 1].split()[0]}"
    if layer.bottom is None:
        return f"{low:,.2f} to {high:,.2f} {layer.unit}"
    return f"up to {high:#.3g} {layer.unit}".replace(". ", " ")


def _paint(mesh: Mesh, view: View, layer: Layer, drape: Drape | None) -> NDArray[np.uint8]:
    """RGBA pixels: the layer, the shaded ground where it has no value, and clear off the mesh."""
    raster = Raster(view.pixels, mesh.cells, view.width, view.height)
    # Whole pixels are looked up as 32-bit numbers, several times quicker than channel by channel.
    land = blend(_LAND, np.linspace(0, 1, _SHADES))
    shaded = np.full((_SHADES, _SHADES, 4), 255, np.uint8)
    shaded[..., :3] = 255 * np.clip(land[:, None] * np.linspace(0.8, 1.14, _SHADES)[:, None], 0, 1)
    row, column = _shades(mesh, view, raster, drape)
    painted = shaded.view(np.uint32).take(row * _SHADES + column)

    values = drape.grid.sample(layer.values, view.points) if drape else layer.values
    colours = ColourKey.of(layer).rgba(values).view(np.uint32)[..., 0]
    if not drape:
        colours = colours.take(
            mesh.hosted(raster.cell, lambda at: view.points.reshape(-1, 2)[at] * mesh.unit_size)
        )
    np.copyto(painted, colours, where=colours > 0)
    painted[raster.cell < 0] = 0
    return painted[..., None].view(np.uint8)


def _shades(mesh: Mesh, view: View, raster: Raster, drape: Drape | None) -> list[NDArray[np.int16]]:
    """The step of height and that of light at each pixel of the map, from the terrain if there is one."""

    def steps(height: Floats, light: Floats) -> list[Floats]:
        return [each * (_SHADES - 1) for each in (height, (light + 1) / 2)]

    if drape and drape.ground is not None:
        shading = steps(*relief_of_pixels(drape.ground, drape.grid.pixel_size * mesh.unit_size))
        return [drape.grid.sample(each, view.points).astype(np.int16) for each in shading]
    return [raster.interpolate(each).astype(np.int16) for each in steps(*relief(mesh))]
