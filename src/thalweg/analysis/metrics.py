"""The few numbers that sum up a solution."""

import numpy as np

from thalweg.analysis.runoff import flooded, has_rain
from thalweg.analysis.wet_area import wet_areas
from thalweg.model import Solution
from thalweg.model.arrays import Floats
from thalweg.model.solution import FLOOD_DEPTH
from thalweg.units import Quantity

_CRACK = 0.01  # of a cell's area
_CRACK_AREA = 0.25  # m2


def summary_metrics(solution: Solution) -> dict[str, Quantity]:
    """The cell count, maxima and wet areas of a solution, in the project's units, over wet cells only.

    `wet_area` is wet at the last time and `peak_wet_area` at any time. `max_wse` is absent if nothing was
    ever wet, and `volume_error` and `solve_time` if the result holds no record of its run. With subgrid
    tables, only the wet part of a cell counts, and `volume` is what they hold at the last time. A run with
    rain has that too, and `rain_volume` and `lost_volume`: what fell on the mesh, and what the soil took.
    Rain wets all the ground, so `max_wse` and its `flooded_area` leave out runoff, as the maps do.

    Args:
        solution: The result to sum up.
    """
    mesh, peaks, quantity = solution.mesh, solution.peaks, solution.units.quantity
    ever_wet = peaks.depth > 0
    is_flooded = flooded(mesh, peaks.wse, peaks.speed, FLOOD_DEPTH) if has_rain(solution) else ever_wet
    last, at_peaks = solution.frame(), wet_areas(mesh, peaks.wse)
    volumes, areas = last.storage(mesh)
    if last.pool_levels is None:
        areas = wet_areas(mesh, last.wse)
    metrics = {"cells": Quantity(mesh.cell_count, "1")}
    if is_flooded.any():
        metrics["max_wse"] = quantity(float(peaks.wse[is_flooded].max()), "length")
    metrics |= {
        "max_depth": quantity(_max_depth(solution), "length"),
        "max_speed": quantity(peaks.speed[ever_wet].max(initial=0), "speed"),
        "wet_area": quantity(areas[last.wet].sum(), "area"),
        "peak_wet_area": quantity(_with_runoff(solution, at_peaks)[ever_wet].sum(), "area"),
    }
    if mesh.subgrid or last.pool_levels is not None:
        metrics["volume"] = quantity(volumes.sum(), "volume")
    if has_rain(solution):
        metrics["flooded_area"] = quantity(at_peaks[is_flooded].sum(), "area")
    for name in ("rain_volume", "lost_volume"):
        if (volume := getattr(solution.run, name, None)) is not None:
            metrics[name] = quantity(volume, "volume")
    if solution.run:
        metrics["volume_error"] = Quantity(float(solution.run.volume_error), "%")
        metrics["solve_time"] = Quantity(float(solution.run.solve_time), "s")
    return metrics


def _with_runoff(solution: Solution, areas: Floats) -> Floats:
    """The cells' wet `areas` at their peaks, or as far as runoff spread, which only the stored times tell."""
    if solution.mesh.subgrid and has_rain(solution):
        for index in solution.peak_indices:
            areas = np.maximum(areas, solution.frame(index).storage(solution.mesh)[1])
    return areas


def _max_depth(solution: Solution) -> float:
    """The greatest depth in metres. It leaves out cracks between buildings, which rain fills to the roof."""
    mesh, peaks = solution.mesh, solution.peaks
    if not has_rain(solution):
        return float(peaks.depth.max())
    # A sheet's wedge is tiny too, so only what stands above a flood's depth is doubted.
    narrowest = np.minimum(_CRACK * mesh.areas, _CRACK_AREA)
    is_crack = (mesh.storage_at(peaks.wse)[0] < narrowest * peaks.depth) & (peaks.depth > FLOOD_DEPTH)
    return float(peaks.depth[~is_crack].max(initial=0))
