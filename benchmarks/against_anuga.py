"""One core each: the embedded engine against ANUGA, on an SRH-2D project with one inlet and one exit level.

    pip install anuga shapely
    OMP_NUM_THREADS=1 python benchmarks/against_anuga.py Muncie.srhhydro

ANUGA gets its own quality triangles with the same cell count, since splitting our polygons would make
slivers that slow it. It runs its default and fastest scheme, DE0, and stores nothing.
"""

import statistics
import sys
import time

import anuga
import numpy as np
import shapely
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree

import thalweg

TARGET = 200


def only(case, kind):
    (boundary,) = (each for each in case.boundaries if isinstance(each.condition, kind))
    return boundary


def quality_domain(case, origin):
    """Triangles over the mesh's outline, within 1% of its cell count."""
    mesh = case.mesh
    nodes = mesh.nodes - origin
    edges = shapely.linestrings(nodes[mesh.faces.nodes[mesh.faces.cells[:, 1] < 0]])
    # Without this, the outline's shortest edges would force tiny triangles and so a tiny step.
    outline = shapely.build_area(shapely.multilinestrings(edges)).simplify(0.25 * np.sqrt(mesh.areas.mean()))
    ring = np.array(outline.exterior.coords)[:-1]
    area = 1.5 * mesh.areas.mean()
    while True:
        tags = {"wall": list(range(len(ring)))}
        domain = anuga.create_domain_from_regions(ring.tolist(), tags, maximum_triangle_area=area)
        if abs(len(domain) / mesh.cell_count - 1) < 0.01:
            break
        area *= len(domain) / mesh.cell_count

    exit_line = shapely.LineString(nodes[only(case, thalweg.ExitLevel).nodes])
    middles = domain.get_edge_midpoint_coordinates(absolute=True)
    near = 0.3 * np.sqrt(mesh.areas.mean())
    tags = {
        (cell, side): "exit" if exit_line.distance(shapely.Point(middles[3 * cell + side])) < near else "wall"
        for cell, side in domain.boundary
    }
    return anuga.Domain(domain.get_nodes(absolute=True), domain.triangles, tags)


def run_anuga(case, meanwhile):
    """The time of the solve, and the final level at each of the case's cells."""
    mesh, origin = case.mesh, case.mesh.nodes.min(axis=0)
    domain = quality_domain(case, origin)
    domain.set_flow_algorithm("DE0")
    domain.set_store(False)
    centres = domain.get_centroid_coordinates(absolute=True) + origin
    nearest = KDTree(mesh.centroids).query(centres)[1]
    bed = LinearNDInterpolator(mesh.nodes, mesh.node_bed)(centres)
    bed = np.where(np.isnan(bed), mesh.bed[nearest], bed)
    for name, values in (("elevation", bed), ("stage", bed), ("friction", case.manning_n[nearest])):
        domain.set_quantity(name, values, location="centroids")

    level = only(case, thalweg.ExitLevel).condition.level
    exit_ = anuga.Transmissive_n_momentum_zero_t_momentum_set_stage_boundary(domain, level)
    domain.set_boundary({"wall": anuga.Reflective_boundary(domain), "exit": exit_})
    inlet = only(case, thalweg.Inflow)
    beside = mesh.centroids[mesh.faces.cells[mesh.faces_along(inlet.nodes), 0]] - origin
    anuga.Inlet_operator(domain, beside[[0, -1]].tolist(), inlet.condition.discharge(0))

    seconds, started = 0.0, time.perf_counter()
    for _ in domain.evolve(yieldstep=case.settings.end_time / 12, finaltime=case.settings.end_time):
        seconds += time.perf_counter() - started
        meanwhile()
        started = time.perf_counter()
    stage = domain.quantities["stage"].centroid_values
    wse = np.where(stage - bed > 0.03, stage, np.nan)
    return seconds, len(domain), wse[KDTree(centres).query(mesh.centroids)[1]]


def main(path):
    case = thalweg.open_case(path)
    solutions = []
    # Ours runs in ANUGA's pauses, so that a busy machine slows both alike.
    theirs, triangles, their_wse = run_anuga(
        case, lambda: solutions.append(thalweg.simulate(case, threads=1))
    )
    ours = statistics.median(solution.run.solve_time for solution in solutions)
    gap = np.nanmedian(np.abs(solutions[0].frame().wse - their_wse))
    print(f"ANUGA {anuga.__version__}, {triangles:,} triangles: {theirs:.0f} s")
    print(f"Thalweg, {case.mesh.cell_count:,} cells: {ours:.2f} s (median of {len(solutions)})")
    print(f"{theirs / ours:.0f} times faster (target {TARGET}); final levels differ by a median {gap:.2f} m")


if __name__ == "__main__":
    main(sys.argv[1])
