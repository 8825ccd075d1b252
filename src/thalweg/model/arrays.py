"""Names for the array types that the model passes around, and a search among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def least_of(groups: Indices, values: Floats) -> Indices:
    """The position of the least value in each group. The first of equals is taken."""
    order = np.lexsort((values, groups))
    least: Indices = order[np.diff(groups[order], prepend=-1) != 0]
    return least
