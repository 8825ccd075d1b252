"""Bridges over straight channels with floodplains, drawn at random, which can be turned on the map."""

from dataclasses import dataclass

import numpy as np
import rasterio

import thalweg
from thalweg.analysis.scour import estimate_scour
from thalweg.formats.terrain import terrain_surface

_PIXELS = 20  # across the channel


@dataclass(frozen=True)
class Crossing:
    """Sizes are in metres. The origin is at the middle of the bridge, and x runs downstream."""

    width: float  # between the tops of the banks
    depth: float
    bank: float  # the width of each
    plains: tuple[float, float]  # the widths to the right and to the left
    setback: float  # of each abutment, from its bank
    slope: float
    n: tuple[float, float]  # of the channel and of the floodplain
    overbank_depth: float

    @classmethod
    def drawn(cls, seed):
        uniform = np.random.default_rng(seed).uniform
        width = 6 * 10 ** uniform()
        depth = 0.45 * width**0.5 * uniform(0.8, 1.2)
        return cls(
            width,
            depth,
            width * uniform(0.08, 0.3),
            tuple(width * uniform(2, 5, 2)),
            width * uniform(0.1, 0.7),
            10 ** uniform(-3.3, -2.8) * (20 / width) ** 0.5,
            (uniform(0.028, 0.04), uniform(0.05, 0.1)),
            depth * uniform(0.25, 0.5),
        )

    def scour(self, folder, angle, fine_cells=None):
        """The channel's contraction scour in a bed of sand. `fine_cells` is a count across the channel."""
        path = folder / "crossing.toml"
        self._write_terrain(folder, angle)
        path.write_text(self._model(angle, fine_cells))
        case = thalweg.open_case(path)
        terrain = terrain_surface(list(case.ground.terrain), case.mesh.reference, lambda *_, **__: None)
        found = estimate_scour(thalweg.simulate(case), 0.0005, terrain=terrain)
        assert not found.sentences("doubts")
        return next(each.depth for each in found.estimates if each.place == "channel")

    @property
    def _sides(self):
        return -self.width / 2 - self.plains[0], self.width / 2 + self.plains[1]

    def _height(self, y):
        return np.interp(np.abs(y), [self.width / 2 - self.bank, self.width / 2], [0, self.depth])

    def _flow(self):
        y, step = np.linspace(*self._sides, 2000, retstep=True)
        depths = self.depth + self.overbank_depth - self._height(y)
        return step * self.slope**0.5 * np.sum(depths ** (5 / 3) / np.where(2 * abs(y) < self.width, *self.n))

    def _write_terrain(self, folder, angle):
        pixel, count = self.width / _PIXELS, 44 * _PIXELS
        along = (np.arange(count) + 0.5 - count / 2) * pixel
        place = (along - 1j * along[:, None]) * np.exp(-1j * np.radians(angle))
        corner = rasterio.Affine(pixel, 0, -22 * self.width, 0, -pixel, 22 * self.width)
        path = folder / "terrain.tif"
        with rasterio.open(path, "w", "GTiff", count, count, 1, None, corner, "float32") as file:
            file.write(100 - self.slope * place.real + self._height(place.imag), 1)

    def _model(self, angle, fine_cells):
        def line(*points):
            turned = np.array(points) @ (1, 1j) * np.exp(1j * np.radians(angle))
            return np.column_stack([turned.real, turned.imag]).round(4).tolist()

        def box(first, last, right, left):
            return line((first, right), (last, right), (last, left), (first, left))

        (right, left), width, end = self._sides, self.width, self.width / 2 + self.setback
        first, last, top = -20 * width, 10 * width, 100 + 4 * self.depth
        road, flow = f'width = "{min(10, width):.2f} m"', f'"{self._flow():.2f} m3/s"'
        edits = [
            f'"zone", name = "channel", area = {box(first, last, -width / 2, width / 2)}, n = {self.n[0]}',
            f'"inlet", name = "in", line = {line((first, right), (first, left))}, flow = {flow}',
            f'"exit", name = "out", line = {line((last, right), (last, left))}, slope = {self.slope}',
            f'"ground", line = {line((0, right), (0, -end))}, {road}, level = "{top} m"',
            f'"ground", line = {line((0, end), (0, left))}, {road}, level = "{top} m"',
            f'"bridge", name = "span", line = {line((0, -end), (0, end))}, {road}, '
            f'low_chord = "{top - 1} m", deck = "{top} m"',
        ]
        size = width / fine_cells if fine_cells else width
        return "\n".join(
            [
                "edit = [",
                *(f"{{kind = {each}}}," for each in edits),
                "]",
                '[mesh]\nterrain = "terrain.tif"\nunit = "m"\nvertical_unit = "m"',
                f'outline = {box(first, last, right, left)}\ncell_size = "{size} m"\nn = {self.n[1]}',
            ]
        )
