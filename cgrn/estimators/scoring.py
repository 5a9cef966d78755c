"""The coefficient of determination, from sums over chunks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cgrn._native.types import Array
from cgrn.data.observations import Chunks, Observations

# The weight and, by output, the mean and the squares about it and about the predictions.
_Sums = tuple[float, Array, Array, Array]


def r2_of_chunks(predict: Callable[[Array], Array], chunks: Chunks[Observations]) -> float:
    """Return what scikit-learn's `r2_score` would, for all the rows."""
    _, _, spread, error = chunks.reduce(partial(_sums, predict), _join)
    return float(1 - np.divide(error, spread, out=1.0 * (error > 0), where=spread > 0).mean())


def _sums(predict: Callable[[Array], Array], rows: Observations) -> _Sums:
    y, weights = rows.values, rows.dense_weights
    mean = y[0] + np.average(y - y[0], axis=0, weights=weights)
    errors = y - predict(rows.points).reshape(y.shape)
    return weights.sum(), mean, weights @ (y - mean) ** 2, weights @ errors**2


def _join(first: _Sums, second: _Sums) -> _Sums:
    fraction, gap = second[0] / (first[0] + second[0]), second[1] - first[1]
    spread = first[2] + second[2] + first[0] * fraction * gap**2
    return first[0] + second[0], first[1] + fraction * gap, spread, first[3] + second[3]
