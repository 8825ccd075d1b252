"""A map of how often an ensemble's members flood each cell."""

from pathlib import Path

import numpy as np

from thalweg.analysis.features import features_of
from thalweg.analysis.layers import CHANCE, Layer
from thalweg.analysis.maps import layer_figure, save_map
from thalweg.analysis.model_map import draw_structures
from thalweg.studies.ensemble import Ensemble


def draw_flood_map(ensemble: Ensemble, path: Path | str) -> Path:
    """Draw the percentage of an ensemble's members that flood each place, and return the file's path.

    Args:
        ensemble: A finished ensemble.
        path: The PNG file to write. An existing file is never replaced.
    """
    drape = ensemble.pixels.drape
    flooded = ensemble.pixels.flooded if drape else ensemble.flooded
    share = np.where(flooded > 0, 100 * flooded / ensemble.finished, np.nan)
    footnote = f"Computed by {ensemble.engine}" + (f"; drawn on {drape.basis}" if drape else "")
    if drape and np.isnan(flooded[drape.grid.cell >= 0]).any():
        footnote += "; blank where the ground varies"
    case, layer = ensemble.case, Layer(ensemble.measure, "%", share, CHANCE, top=100)
    figure = layer_figure(case.mesh, layer, case.name, ensemble.description, footnote, drape)
    draw_structures(figure, case.mesh, [each for each in features_of(case) if each.kind == "structure"])
    return save_map(figure, path)
