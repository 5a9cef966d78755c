"""Finding rows that no fit can work with: far outside the bulk, or at the ends of float64."""

import numpy as np
from numpy.typing import NDArray

from cgrn import tuned
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.errors import InputError

_LARGEST = 1e300  # leaves room for a sum over the rows
_SMALLEST = 1e-290  # the rounding of anything less underflows
_WEIGHT_SCALE = 1e80  # weights are squared, and multiply the smoothing


def refuse_overflow(rows: Observations) -> None:
    """Raise if a number is too large to compute with."""
    for name, table in ("X", rows.points), ("y", rows.values), ("sample_weight", rows.weights):
        if table is not None and max(table.max(), -table.min()) > _LARGEST:
            row, *column = place = np.unravel_index(abs(table).argmax(), table.shape)
            message = f"{{{name}}} holds {table[place]:.3g} in row {{row}}, which is too large to "
            remedies = ["drop that row if it stands for a missing value", "rescale"]
            raise InputError(message + "compute with.", remedies, [rows.row_numbers(row)], column)


def refuse_extremes(rows: Observations) -> None:
    """Raise if a number would overflow, or if all the inputs or weights need another scale."""
    refuse_overflow(rows)
    if 0 < (size := max(rows.points.max(), -rows.points.min())) < _SMALLEST:
        message = "{X} is at most {size:.3g}, too small to compute with."
        raise InputError(message, ["rescale it"], size=size)
    low, high = (1, 1) if rows.weights is None else (rows.weights.min(), rows.weights.max())
    if high < 1 / _WEIGHT_SCALE or low > _WEIGHT_SCALE:
        message = "{sample_weight} runs from {a:.3g} to {b:.3g}, too far from 1 to compute with."
        raise InputError(message, ["rescale it"], a=low, b=high)


def bulk(column: Array) -> tuple[float, float] | None:
    """Return the ends of the middle nine tenths of a column's distinct values, if it has several.

    Repeats do not count, so neither do weights, nor how often a code for "missing" occurs.
    """
    levels = np.unique(column)
    if len(levels) < tuned.LEAST_LEVELS:
        return None
    trim = max(int(tuned.TAIL * len(levels)), 1)
    low, high = float(levels[trim]), float(levels[-1 - trim])
    return (low, high) if high - low > 1e-12 * abs(high) else None  # not one value and its rounding


def is_outside(fences: Array, points: Array) -> NDArray[np.bool_]:
    """Return whether each point is beyond the lower and upper limits, (2, inputs)."""
    return np.asarray(((points < fences[0]) | (points > fences[1])).any(axis=1))


def find_fences(points: Array, weights: Array | None, widths: float) -> Array | None:
    """Return limits, (2, inputs), this many widths of the bulk from it, if a few rows are beyond.

    These are Tukey's fences (Exploratory Data Analysis, 1977), on `bulk` in place of the quartiles.
    Distant rows that are more than a few are part of the data, and are not fenced off.
    """
    fences = np.outer([-1, 1], np.full(points.shape[1], np.inf))
    for j, column in enumerate(points.T):
        if ends := bulk(column):
            limits = ends + np.array([-1, 1]) * widths * (ends[1] - ends[0])
            if np.average(is_outside(limits, column[:, None]), weights=weights) <= tuned.TAIL:
                fences[:, j] = limits
    is_far = is_outside(fences, points)
    is_few = np.average(is_far, weights=weights) <= 2 * tuned.TAIL
    return fences if is_far.any() and is_few else None


def refuse_far_rows(rows: Observations, widths: float = tuned.UNRESOLVABLE_WIDTHS) -> None:
    """Raise if a few rows lie so far out that the others would look like one point."""
    lower, upper, _, _ = bounding_box(rows.points, False)
    some = np.sort(rows.points[:: max(len(rows) // 200, 1)], axis=0)
    quarter = -(-(len(some) - 1) // 4)  # rounded inwards, so that a far row is never a quartile
    # The true test sorts every row, so only columns with a long reach for their quartiles take it.
    suspects = rows.points[:, (upper - lower) / widths > 0.1 * (some[-1 - quarter] - some[quarter])]
    if suspects.size and (fences := find_fences(suspects, rows.weights, widths)) is not None:
        row = is_outside(fences, suspects).argmax()
        raise InputError(
            "Row {rows} of {X}, {point}, lies so far from the others that one fit cannot resolve "
            "both.",
            ["drop it if it is a mistake", "transform the column", "use {HyperBF} to set it aside"],
            [rows.row_numbers(row)],
            point=rows.points[row].tolist(),
        )
