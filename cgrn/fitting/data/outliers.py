"""Finding the few rows that lie far outside the bulk of an input."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class Fences(NamedTuple):
    """Limits on each column."""

    lower: Array
    upper: Array

    def bar(self, points: Array) -> NDArray[np.bool_]:
        """Return whether each row is outside them."""
        return np.asarray(((points < self.lower) | (points > self.upper)).any(axis=1))


def find_fences(points: Array, weights: Array | None, widths: float) -> Fences | None:
    """Return limits this many widths of the bulk away from it, if a few rows are beyond them.

    Distant rows that are more than a few are part of the data, and are not fenced off.
    """
    fences = Fences(np.full(points.shape[1], -np.inf), np.full(points.shape[1], np.inf))
    for j, column in enumerate(points.T):
        if ends := bulk(column):
            reach = widths * (ends[1] - ends[0])
            lower, upper = ends[0] - reach, ends[1] + reach
            if np.average((column < lower) | (column > upper), weights=weights) <= _FEW:
                fences.lower[j], fences.upper[j] = lower, upper
    is_far = fences.bar(points)
    return fences if is_far.any() and np.average(is_far, weights=weights) <= 2 * _FEW else None


def far_rows(points: Array, weights: Array | None, widths: float) -> Indices:
    """Return the rows beyond those limits."""
    fences = find_fences(points, weights, widths)
    return np.flatnonzero([] if fences is None else fences.bar(points))
