"""The gaps between buildings as strips of ground, through which water loses head as under a bridge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thalweg.model.arrays import Floats
from thalweg.model.subgrid import Tables

_STEPS = 6  # of the ground along a face
_BELOW = 0.3  # m


def gap_strips(sections: Tables, lengths: Floats, gaps: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """The width, ground and roof of the strips of some `CONSTRICTION`s, each as (gaps, strips).

    Each step of a face's clear ground is partly open, where the roof is infinite, and partly built on.
    Those that lie well below the buildings, as a creek does, are all open.
    """
    ground, lengths = np.empty((len(gaps), _STEPS)), lengths[gaps["face"]]
    shares = (np.arange(_STEPS) + 0.5) / _STEPS
    shares[0] = 0  # so that the gap is open from the face's sill
    for steps, face, clear in zip(ground, gaps["face"], lengths * gaps["clear"], strict=True):
        levels, areas = sections.rows[sections.starts[face] : sections.starts[face + 1], :2].T
        widths = np.maximum.accumulate(np.diff(areas) / np.diff(levels).clip(min=1e-9))
        steps[:] = levels[widths.searchsorted(shares * clear)]
    # A face may lie downhill of its buildings, and be wholly below them.
    is_site = ground >= np.minimum(gaps["floor"], ground[:, -1])[:, None] - _BELOW
    blocked = (1 - gaps["opening"] / gaps["approach"]) * _STEPS / is_site.sum(axis=1)
    built = is_site * blocked.clip(max=1)[:, None]
    widths = np.hstack([1 - built, built]) * (gaps["approach"] * lengths / _STEPS)[:, None]
    roofs = np.hstack([np.full_like(ground, np.inf), np.maximum(ground, gaps["top"][:, None])])
    return widths, np.tile(ground, 2), roofs
