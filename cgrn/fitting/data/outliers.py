"""Finding the few rows that lie far outside the bulk of an input."""

import numpy as np

from cgrn._native.types import Array, Indices

_FEW = 0.05


def bulk(column: Array) -> tuple[float, float] | None:
    """Return the ends of the middle nine tenths of a column's distinct values, if it has several.

    Repeats do not count, so neither do weights, nor how often a code for "missing" occurs.
    """
    levels = np.unique(column)
    if len(levels) < 6:
        return None
    trim = max(int(_FEW * len(levels)), 1)
    low, high = float(levels[trim]), float(levels[-1 - trim])
    return (low, high) if high - low > 1e-12 * abs(high) else None  # not one value and its rounding


def far_rows(points: Array, weights: Array | None, widths: float) -> Indices:
    """Return the rows that, in some column, are this many widths of the bulk away from it.

    Distant rows that are more than a few are part of the data, and are not returned.
    """
    is_far = np.zeros(len(points), bool)
    for column in points.T:
        if ends := bulk(column):
            reach = widths * (ends[1] - ends[0])
            outside = (column < ends[0] - reach) | (column > ends[1] + reach)
            if np.average(outside, weights=weights) <= _FEW:
                is_far |= outside
    return np.flatnonzero(is_far & (np.average(is_far, weights=weights) <= 2 * _FEW))
