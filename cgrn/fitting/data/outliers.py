"""Finding the few rows that lie far outside the bulk of an input."""

import numpy as np

from cgrn._native.types import Array, Indices

_FEW = 0.05


def far_rows(points: Array, weights: Array | None, ranges: float) -> Indices:
    """Return the rows that, in some column, are this many widths of the bulk away from it.

    The bulk is the middle nine tenths of a column's distinct values, so repeats and row order do
    not matter. Distant rows that are more than a few are part of the data, and are not returned.
    """
    is_far = np.zeros(len(points), bool)
    for column in points.T:
        levels = np.unique(column)
        trim = max(int(_FEW * len(levels)), 1)
        if len(levels) < 6:
            continue
        low, high = levels[trim] / 2, levels[-1 - trim] / 2  # halved, so that nothing overflows
        if high - low > 1e-12 * abs(high):  # or else the bulk is one value and its rounding
            outside = np.maximum(low - column / 2, column / 2 - high) / ranges > high - low
            if np.average(outside, weights=weights) <= _FEW:
                is_far |= outside
    is_few = np.average(is_far, weights=weights) <= 2 * _FEW
    return np.flatnonzero(is_far & is_few)
