"""A straight compound channel, whose uniform flow Manning's equation gives by hand."""

import numpy as np
import rasterio
from scipy.optimize import brentq

SLOPE, LENGTH, BANK = 0.001, 600.0, 2.0
# Looking downstream, the width and n of the left overbank, the channel and the right overbank.
PARTS = {"left": (60.0, 0.06), "channel": (20.0, 0.03), "right": (40.0, 0.06)}

MODEL = """\
name = "Compound"
[mesh]
terrain = "terrain.tif"
outline = {outline}
cell_size = "{size} m"
n = 0.06
follow_channels = {follows}
unit = "m"
vertical_unit = "m"

[[edit]]
kind = "zone"
name = "channel"
area = {channel}
n = 0.03

[[edit]]
kind = "inlet"
name = "in"
line = {inlet}
flow = "{flow} m3/s"

[[edit]]
kind = "exit"
name = "out"
line = {exit}
slope = 0.001
"""


def placed(points, angle=0.0):
    """Distances downstream and to the left of the right wall, as x and y."""
    turned = np.array(points, float) @ (1, 1j) * np.exp(1j * np.radians(angle)) + (100 + 20j)
    return np.column_stack([turned.real, turned.imag]).round(4)


def across(distance, angle=0.0):
    """The section from the left wall to the right one."""
    return placed([[distance, 120], [distance, 0]], angle)


def bank_lines(angle, offsets=(7, 13)):
    """Edits that draw breaklines at these distances on each side of the channel's middle."""
    sides = [50 + way * offset for offset in offsets for way in (-1, 1)]
    lines = (placed([[0, y], [LENGTH, y]], angle).tolist() for y in sides)
    return "".join(f'\n[[edit]]\nkind = "breakline"\nline = {line}\n' for line in lines)


def height(offset, side):
    """The ground over the bed, at a distance from the channel's middle. The banks slope at 1 in `side`."""
    return BANK * np.clip((np.abs(offset) - 10) / (side * BANK + 1e-9) + 0.5, 0, 1)


def excess_depth(solution, angle, flow=120, side=0):
    """The last level in the channel, 250 m from the inlet, over that of uniform flow in upright strips."""
    offsets = np.arange(-49.95, 70, 0.1)
    n = np.where(np.abs(offsets) < 10, 0.03, 0.06)

    def flow_at(depth):
        return 0.1 * SLOPE**0.5 * np.sum((depth - height(offsets, side)).clip(0) ** (5 / 3) / n)

    cell = solution.mesh.cell_at(*placed([[250, 50]], angle)[0])
    start, end = placed([[0, 0], [1, 0]], angle)
    distance = (solution.mesh.centroids[cell] - start) @ (end - start)
    return solution.frame().wse[cell] - 100 + SLOPE * distance - brentq(lambda h: flow_at(h) - flow, 0, 10)


def write_model(folder, size=10, angle=0.0, more="", flow=120, side=0, follows=True):
    x, y = np.meshgrid(np.arange(0.5, 720), np.arange(599.5, 0, -1))
    local = (x - 100 + 1j * (y - 20)) * np.exp(-1j * np.radians(angle))
    ground = 100 - SLOPE * local.real + height(local.imag - 50, side)
    corner = rasterio.Affine(1, 0, 0, 0, -1, 600)
    with rasterio.open(folder / "terrain.tif", "w", "GTiff", 720, 600, 1, None, corner, "float32") as file:
        file.write(ground, 1)
    shapes = {
        "outline": placed([[0, 0], [LENGTH, 0], [LENGTH, 120], [0, 120]], angle),
        "channel": placed([[0, 40], [LENGTH, 40], [LENGTH, 60], [0, 60]], angle),
        "inlet": across(0, angle),
        "exit": across(LENGTH, angle),
    }
    places = {name: points.tolist() for name, points in shapes.items()}
    text = MODEL.format(size=size, flow=flow, follows=str(follows).lower(), **places)
    (folder / "model.toml").write_text(text + more)
    return folder / "model.toml"


def by_hand(flow):
    """The channel's depth, and each part's area and flow. A 2D model has no friction on a vertical bank."""

    def parts(depth):
        depths = {name: max(depth - BANK * (name != "channel"), 0) for name in PARTS}
        return {
            name: (width * depths[name], width * depths[name] ** (5 / 3) * SLOPE**0.5 / n)
            for name, (width, n) in PARTS.items()
        }

    depth = brentq(lambda depth: sum(each for _, each in parts(depth).values()) - flow, 0, 10)
    return depth, parts(depth)
