"""Finding the few rows that lie far outside the bulk of an input."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.scans import bounding_box
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.chunks import Chunk

_FEW = 0.05
# In widths of the bulk: a row this far out leaves float64 too few digits to resolve the others.
_TOO_FAR = 1e5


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


def refuse_far_rows(rows: Chunk, widths: float = _TOO_FAR) -> None:
    """Raise if a few rows lie so far out that the others would look like one point."""
    lower, upper, _, _ = bounding_box(rows.points, False)
    some = np.sort(rows.points[:: max(len(rows.points) // 200, 1)], axis=0)
    quarter = -(-(len(some) - 1) // 4)  # rounded inwards, so that a far row is never a quartile
    low, high = some[quarter], some[-1 - quarter]
    suspects = (upper - lower) / widths > 0.1 * (high - low)  # the true test sorts every row
    if not suspects.any():
        return
    far = far_rows(rows.points[:, suspects], rows.weights, widths)
    if len(far):
        raise ValueError(
            f"Row {rows.numbers[far[0]]} of `X`, {rows.points[far[0]].tolist()}, lies so far from "
            "the others that one fit cannot resolve both. Drop it if it is a mistake, transform "
            "the column, or use HyperBF, which sets such rows aside."
        )
