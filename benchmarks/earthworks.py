"""Flow over crests, and among houses, on meshes that were not laid out for them.

python -m benchmarks.earthworks
"""

import tempfile
from itertools import product
from pathlib import Path

from tests.cases.suburbs import LAYOUTS, depth_above, suburb
from tests.cases.valleys import flow_error, road_coefficient

_SLANTS = 0, 0.2, 0.5, 1


def crests(folder):
    widths = 1, 6, 12, 15, 18, 24, 35
    print(
        f"The error in flow over crests {widths} m wide, on 10 m cells, at 0, 11, 27 and 45 degrees to them."
    )
    lines = [(base, None) for base in ("own", "terrain", "tables", "upwind", "nodes", "triangles")]
    for base, as_area in (*lines, ("own", "level"), ("terrain", "raise")):
        for side_slope in (0, 3):
            print(
                f"{base}, {f'a polygon with a {as_area}' if as_area else 'a line'}, slopes of {side_slope}:"
            )
            for width in widths:
                found = (flow_error(base, folder, width, each, as_area, side_slope) for each in _SLANTS)
                print(f"{width:4} m:", *(f"{each:+4.0%}" for each in found))
    for base in ("own", "terrain", "upwind", "nodes", "triangles"):
        found = (
            flow_error(base, folder, width, 0, None, slope, 0.04) for slope in (0, 3) for width in widths
        )
        print(f"{base}, square to the cells, with n = 0.04:", *(f"{each:+4.0%}" for each in found))


def roads(folder):
    widths = 4, 8, 12, 18, 24
    print(f"The least and greatest weir coefficient in US units of crests {widths} m wide, with no n given.")
    for bases in (("own", "terrain", "upwind"), ("nodes", "triangles"), ("cells",)):
        for slant, land_n in product((0, 0.5), (0.03, 0.07, 0.15)):
            found = [
                [
                    road_coefficient(base, folder, width, land_n, slant, slope)
                    for base in bases
                    for slope in (0, 3)
                ]
                for width in widths
            ]
            ranges = (f"{min(each):.2f}-{max(each):.2f}" for each in found)
            print(f"{', '.join(bases)}; a slant of {slant}; land of n = {land_n}:", *ranges)


def houses(folder):
    sizes = 1, 2, 4, 5, 10, 20
    print(f"The depth in m above houses, on cells of {sizes} m. With none it is 0.27 m.")
    for name, layout in LAYOUTS.items():
        print(f"{name}:", *(f"{depth_above(suburb(folder, layout, size)):.2f}" for size in sizes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        crests(Path(name))
        roads(Path(name))
        houses(Path(name))
