"""How closely two solutions on one mesh agree."""

from typing import NamedTuple

import numpy as np

DEEP_ENOUGH = 0.03  # m


class Agreement(NamedTuple):
    rmse: float  # m, of the level, over cells that are deep enough in both
    bias: float  # m
    overlap: float  # those cells, over the cells that are deep enough in either
    speed_error: float  # L1, relative, over the same cells


def agreement(ours, theirs):
    deep_in_ours, deep_in_theirs = ours.depth > DEEP_ENOUGH, theirs.depth > DEEP_ENOUGH
    both = deep_in_ours & deep_in_theirs
    gap = (ours.wse - theirs.wse)[both]
    speed_error = np.abs(ours.speed - theirs.speed)[both].sum() / (theirs.speed[both].sum() or 1)
    overlap = both.sum() / (deep_in_ours | deep_in_theirs).sum()
    return Agreement(np.sqrt(np.mean(gap**2)), gap.mean(), overlap, speed_error)
