"""Refusing finite numbers so near the ends of float64's range that no fit can work with them."""

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.data.chunks import Chunk

_LARGEST = 1e300  # leaves room for a sum over the rows
_SMALLEST = 1e-290  # the rounding of anything less underflows
_WEIGHT_SCALE = 1e80  # weights are squared, and multiply the smoothing


def refuse_overflow(rows: Chunk) -> None:
    """Raise if a number is too large to compute with."""
    for name, table in ("X", rows.points), ("y", rows.values), ("sample_weight", rows.weights):
        if table is not None and _size(table) > _LARGEST:
            place = np.unravel_index(abs(table).argmax(), table.shape)
            raise ValueError(
                f"`{name}` holds {table[place]:.3g} in row {rows.numbers[place[0]]}, which is too "
                "large to compute with. Drop that row if it stands for a missing value, or rescale."
            )


def refuse_extremes(rows: Chunk) -> None:
    """Raise if a number would overflow, or if all the inputs or weights need another scale."""
    refuse_overflow(rows)
    if 0 < (size := _size(rows.points)) < _SMALLEST:
        raise ValueError(f"`X` is at most {size:.3g}, too small to compute with. Rescale it.")
    weights = rows.weights
    if weights is not None and (weights.max() < 1 / _WEIGHT_SCALE or weights.min() > _WEIGHT_SCALE):
        raise ValueError(
            f"`sample_weight` runs from {weights.min():.3g} to {weights.max():.3g}, too far from 1 "
            "to compute with. Rescale it."
        )


def _size(table: Array) -> float:
    return float(max(table.max(), -table.min()))
