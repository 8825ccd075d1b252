"""Maps of a solution as PNG. Each cell shows its own value, so nothing is smoothed away or overshoots."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from thalweg.formats.staging import new_file
from thalweg.model import Mesh, Solution
from thalweg.model.arrays import Floats
from thalweg.review.layers import Layer, layer_of
from thalweg.review.raster import Raster
from thalweg.review.relief import relief
from thalweg.units import HOUR

_LAND = ("#e6e5d6", "#ddd6c3", "#d3c8b4")
_INK, _FAINT_INK = "#1d2733", "#66707c"

# Sizes are in pixels.
_DPI = 150
_LARGEST_MAP = np.array([1500, 1100])
_LEFT, _RIGHT, _TOP, _BOTTOM = 130, 70, 140, 220
_NARROWEST_PAGE = 1200
_THINNEST = 15  # length over width; a thinner model is laid along the page and widened
_WIDENED = 6  # to this length over width


@dataclass(frozen=True, eq=False)
class _View:
    """The mesh as it lies on the page, in the project's unit."""

    nodes: Floats
    low: Floats
    high: Floats
    width: int
    height: int
    widening: float | None  # None where the page keeps the project's axes

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        nodes = mesh.nodes / mesh.unit_size
        used = np.bincount(mesh.cells[mesh.cells >= 0], minlength=len(nodes)) > 0
        dx, dy = np.linalg.eigh(np.cov(nodes[used].T)).eigenvectors[:, 1]
        if max(dx, dy, key=abs) < 0:
            dx, dy = -dx, -dy
        turned = nodes @ [[dx, -dy], [dy, dx]]
        length, breadth = np.ptp(turned[used], axis=0)
        widening = None
        if length > _THINNEST * breadth:
            nodes, widening = turned - turned[used].min(axis=0), round(length / breadth / _WIDENED)
        low, high = nodes[used].min(axis=0), nodes[used].max(axis=0)
        shown = (high - low) * [1, widening or 1]
        width, height = np.rint(shown * (_LARGEST_MAP / shown).min()).astype(int)
        return cls(nodes, low, high, width, height, widening)

    @property
    def pixels(self) -> Floats:
        return np.multiply((self.nodes - self.low) / (self.high - self.low), [self.width, self.height])


def draw_depth_map(solution: Solution, path: Path | str) -> Path:
    """Save a PNG of each cell's peak depth over the shaded bed. An existing file is never replaced."""
    return save_map(map_figure(solution, layer_of(solution, "depth", None)), path)


def save_map(figure: Figure, path: Path | str) -> Path:
    with new_file(path) as draft:
        figure.savefig(draft, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    return Path(path)


def map_figure(solution: Solution, layer: Layer) -> Figure:
    largest = float(np.nanmax(layer.values, initial=0))
    summary = f"up to {largest:#.3g} {layer.unit}".replace(". ", " ") if largest else "every cell is dry"
    about = f"{layer.label}, {summary}  ·  {_hours(solution)}  ·  {solution.mesh.cell_count:,} cells"
    return layer_figure(solution.mesh, layer, solution.name, about, f"Computed by {solution.engine}")


def layer_figure(mesh: Mesh, layer: Layer, title: str, about: str, footnote: str) -> Figure:
    view = _View.of(mesh)
    page = max(_NARROWEST_PAGE, _LEFT + view.width + _RIGHT), _BOTTOM + view.height + _TOP
    figure = Figure(figsize=(page[0] / _DPI, page[1] / _DPI), dpi=_DPI, facecolor="white")
    right = page[0] - _RIGHT
    left = (_LEFT + right - view.width) // 2

    key = _key(layer)
    figure.figimage(_paint(mesh, view, layer, key), left, _BOTTOM, origin="lower")
    _frame_map(_axes_at(figure, left, _BOTTOM, view.width, view.height), view, mesh.unit)
    _add_scale(figure, view, mesh.unit)
    bar = figure.colorbar(key, _axes_at(figure, right - 520, 100, 520, 18), orientation="horizontal")
    _quieten(bar.ax)

    top = page[1] - _TOP
    _write(figure, _LEFT, top + 66, title or layer.label, size=17, weight="bold", color=_INK)
    _write(figure, _LEFT, top + 26, about, size=10.5)
    _write(figure, right - 520, 128, f"{layer.label} ({layer.unit})", size=9.5, color=_INK)
    _write(figure, _LEFT, 26, footnote, size=8.5)
    return figure


def _key(layer: Layer) -> ScalarMappable:
    if layer.classes:
        return ScalarMappable(Normalize(0.5, len(layer.classes) + 0.5), ListedColormap(layer.colours))
    low, high = _extremes(layer)
    low, high = low if layer.bottom is None else layer.bottom, high if layer.top is None else layer.top
    colours = LinearSegmentedColormap.from_list("", layer.colours)
    return ScalarMappable(Normalize(low, high if high > low else low + 1), colours)


def _extremes(layer: Layer) -> tuple[float, float]:
    shown = layer.values[~np.isnan(layer.values)]
    return (float(shown.min()), float(shown.max())) if len(shown) else (0.0, 0.0)


def _paint(mesh: Mesh, view: _View, layer: Layer, key: ScalarMappable) -> NDArray[np.uint8]:
    """RGBA pixels: the layer, the shaded bed where it has no value, and clear off the mesh."""
    raster = Raster(view.pixels, mesh.cells, view.width, view.height)
    # Whole pixels are looked up as 32-bit numbers, several times quicker than channel by channel.
    levels = 64
    land = LinearSegmentedColormap.from_list("", _LAND)(np.linspace(0, 1, levels))
    shaded = np.full((levels, levels, 4), 255, np.uint8)
    shaded[..., :3] = 255 * np.clip(land[:, None, :3] * np.linspace(0.8, 1.14, levels)[:, None], 0, 1)
    height, light = relief(mesh)
    row, column = (
        raster.interpolate(each * (levels - 1)).astype(np.int16) for each in (height, (light + 1) / 2)
    )
    ground = shaded.view(np.uint32).ravel()[row * levels + column]

    colours = np.append(key.to_rgba(layer.values, bytes=True).view(np.uint32), np.uint32(0))
    bare = np.append(np.isnan(layer.values), False)
    return np.where(bare[raster.cell], ground, colours[raster.cell])[..., None].view(np.uint8)


def _axes_at(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.bbox.size
    return figure.add_axes((left / across, bottom / up, width / across, height / up), facecolor="none")


def _quieten(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.tick_params(labelsize=8, colors=_FAINT_INK, length=3, width=0.6)


def _frame_map(axes: Axes, view: _View, unit: str) -> None:
    axes.set(xlim=(view.low[0], view.high[0]), ylim=(view.low[1], view.high[1]))
    _quieten(axes)
    axes.tick_params("y", labelrotation=90)
    names = ("Along the model", f"Widened {view.widening} times") if view.widening else ("x", "y")
    for axis, name, pixels in zip((axes.xaxis, axes.yaxis), names, (view.width, view.height), strict=True):
        axis.set_major_locator(MaxNLocator(max(1, pixels // 200), steps=[1, 2, 5, 10], min_n_ticks=1))
        axis.set_major_formatter("{x:,.10g}")
        axis.set_label_text(f"{name} ({unit})", size=8, color=_FAINT_INK)
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")


def _add_scale(figure: Figure, view: _View, unit: str) -> None:
    per_pixel = (view.high[0] - view.low[0]) / view.width
    longest = 360 * per_pixel
    decade = 10 ** np.floor(np.log10(longest))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= longest)
    axes = _axes_at(figure, _LEFT, 104, length / per_pixel, 10)
    axes.barh(0, 1, left=range(4), height=1, color=[_INK, "white"], edgecolor=_INK, lw=0.6, clip_on=False)
    axes.set(xlim=(0, 4), ylim=(-0.5, 0.5))
    axes.set_axis_off()
    caption = f"{length:,.10g} {unit}{' along the model' if view.widening else ''}"
    _write(figure, _LEFT, 128, caption, size=9.5, color=_INK)


def _write(
    figure: Figure,
    x: float,
    y: float,
    text: str,
    size: float,
    color: str = _FAINT_INK,
    weight: str = "normal",
) -> None:
    """One line of plain text, cut to fit the page."""
    across, up = figure.bbox.size
    room = int((across - _RIGHT - x) / (0.65 * size * _DPI / 72))
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    line = line if len(line) <= room else line[: room - 1] + "…"
    figure.text(
        x / across, y / up, line, size=size, parse_math=False, usetex=False, color=color, weight=weight
    )


def _hours(solution: Solution) -> str:
    end = float(solution.times[-1])
    return f"until {end / HOUR:.4g} h" if end >= HOUR / 10 else f"until {end:.4g} s"
