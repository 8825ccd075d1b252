"""Made-up creeks that meander down rough valleys, drawn at random."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import rasterio
from scipy import ndimage
from scipy.spatial import KDTree

import thalweg

LENGTH, SIDE = 700, 1000  # of the valley and of the terrain, in metres

MODEL = """\
edit = [
    {{kind = "inlet", name = "in", flow = "{flow} m3/s", line = {inlet}}},
    {{kind = "exit", name = "out", slope = {slope}, line = {exit}}},
    {more}
]

[mesh]
terrain = "terrain.tif"
outline = {outline}
cell_size = "{size} m"
n = 0.04
follow_channels = {follows}
unit = "m"
vertical_unit = "m"
"""


@dataclass(frozen=True)
class Creek:
    """Places are complex numbers, down the valley and to its left."""

    width: float = 16.0
    depth: float = 1.6
    side_slope: float = 2.0
    wavelength: float = 240.0
    swing: float = 1.2  # radians, to each side of the valley
    angle: float = 30.0  # degrees, of the valley to the map
    slope: float = 0.002
    roughness: float = 0.03  # m, of the ground
    levee: float = 0.0
    flood: float = 1.2  # about what share of the bankfull flow
    seed: int = 0

    @classmethod
    def drawn(cls, seed):
        random = np.random.default_rng(seed)
        width = random.uniform(8, 24)
        sizes = width / random.uniform(7, 14), random.uniform(1, 3), width * random.uniform(11, 20)
        course = random.uniform(0.2, 1.5), random.uniform(0, 90), 10 ** random.uniform(-3.2, -2.4)
        choices = [0, 0.03, 0.08], [0, 0, 0.4], [0.6, 1.2, 3]
        return cls(width, *sizes, *course, *(float(random.choice(each)) for each in choices), seed)

    @cached_property
    def course(self):
        phase = np.arange(0, 3000, 0.5) / self.wavelength
        headings = self.swing * np.sin(2 * np.pi * phase + 0.8 * np.sin(2.1 * phase))
        places = np.cumsum(np.exp(1j * headings)) / 2 - 60
        places = places[places.real < LENGTH + 60]
        return places - 1j * np.polyval(np.polyfit(places.real, places.imag, 1), places.real)

    @property
    def half_valley(self):
        return np.abs(self.course.imag).max() + self.width + 35

    def placed(self, *places):
        turned = (np.array(places) - LENGTH / 2) * np.exp(1j * np.radians(self.angle)) + SIDE / 2 * (1 + 1j)
        return np.column_stack([turned.real, turned.imag]).round(2).tolist()

    def write_terrain(self, folder):
        x, y = np.meshgrid(np.arange(0.5, SIDE), np.arange(SIDE - 0.5, 0, -1))
        local = (x + 1j * y - SIDE / 2 * (1 + 1j)) / np.exp(1j * np.radians(self.angle)) + LENGTH / 2
        tree = KDTree(np.column_stack([self.course.real, self.course.imag]))
        offsets = tree.query(np.stack([local.real, local.imag], axis=-1), distance_upper_bound=30)[0]
        top, toe = self.width / 2, max(self.width / 2 - self.side_slope * self.depth, 0.5)
        section = [toe, top, top + 2, top + 8], [-self.depth, self.levee, self.levee, 0]
        ground = (
            100 - self.slope * local.real + np.interp(offsets * (1 + np.sin(local.real / 23) / 8), *section)
        )
        ground += np.interp(np.abs(local.imag), [0, self.half_valley - 20, self.half_valley], [0, 0.15, 4])
        random = np.random.default_rng(self.seed)
        for size in (1, 6):
            bumps = ndimage.gaussian_filter(random.normal(size=ground.shape), size)
            ground += self.roughness * bumps / bumps.std()
        corner = rasterio.Affine(1, 0, 0, 0, -1, SIDE)
        with rasterio.open(
            folder / "terrain.tif", "w", "GTiff", SIDE, SIDE, 1, None, corner, "float32"
        ) as file:
            file.write(ground, 1)

    def case(self, folder, size, follows=True, more=""):
        """The model, on the terrain that is in `folder`."""
        bankfull = (
            (self.width - self.side_slope * self.depth) * self.depth ** (5 / 3) * self.slope**0.5 / 0.04
        )
        left = 1j * self.half_valley
        inlet, exit = self.placed(-left, left), self.placed(LENGTH + left, LENGTH - left)
        shapes = {"inlet": inlet, "exit": exit, "outline": inlet + exit, "more": more}
        numbers = {"flow": self.flood * bankfull, "slope": self.slope, "size": size}
        (folder / "model.toml").write_text(MODEL.format(follows=str(follows).lower(), **shapes, **numbers))
        return thalweg.open_case(folder / "model.toml")

    def level(self, folder, size, follows=True):
        """The settled level, as a mean along the creek, well clear of the inlet and the exit."""
        solution = thalweg.simulate(self.case(folder, size, follows), threads=1)
        places = self.placed(*self.course[np.abs(self.course.real - 285) < 165][::20])
        return solution.frame().wse[[solution.mesh.cell_at(*each) for each in places]].mean()
