"""How long an SRH-2D project takes to open, and how that grows with the mesh.

python benchmarks/opening.py [PROJECT.srhhydro ...]

Each time is set against plain Python splitting the same files into numbers, with no checks or geometry.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from thalweg.formats.srh import at_centroids, read_case, write_project
from thalweg.model import Case, Material, Mesh, Settings


def square(side: int) -> Case:
    """Uneven quadrilaterals at map coordinates, so that the numbers are as long as real ones."""
    random = np.random.default_rng(0)
    row, column = np.divmod(np.arange((side + 1) ** 2), side + 1)
    nodes = 5.0 * np.column_stack([column, row]) + random.random((len(row), 2)) + (4e5, 4e6)
    cells = np.flatnonzero((row < side) & (column < side))[:, None] + [0, 1, side + 2, side + 1]
    node_bed = 100 + random.random(len(nodes))
    mesh = Mesh(nodes, cells, at_centroids(nodes, cells, node_bed), node_bed)
    return Case("square", mesh, (Material(1, "bed", 0.03),), np.zeros(side**2, int), (), Settings(60, 60))


def split_plainly(files: tuple[Path, ...]) -> None:
    for file in files:
        with file.open("rb") as lines:
            for line in lines:
                [float(word) for word in line.split() if word[:1].isdigit() and word[-1:].isdigit()]


def report(path: Path) -> float:
    """Print one project's figures, and give its seconds for each cell."""
    case = read_case(path)
    opening = min(timeit.repeat(lambda: read_case(path), number=1, repeat=3))
    plain = timeit.timeit(lambda: split_plainly(case.source.files), number=1)
    cells = case.mesh.cell_count
    print(f"{case.name:<12}{cells:>10,} cells {opening:7.3f} s  {opening / plain:.2f} x plain splitting")
    return opening / cells


def main() -> None:
    for name in sys.argv[1:]:
        report(Path(name))
    with tempfile.TemporaryDirectory() as folder:
        small, large = (report(write_project(square(side), Path(folder, str(side)))) for side in (316, 1000))
    print(f"Ten times the cells take {10 * large / small:.1f} times as long.")


if __name__ == "__main__":
    main()
