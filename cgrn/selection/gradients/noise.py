"""The noise of the values and of each column's slopes, and the weights that follow from it."""

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY
from cgrn.tuned import gradients as tuned


def sum_by_column(column: Indices, terms: Array | None, size: int) -> Array:
    """Return the sum of the equations' terms, or their count, for the values and each column."""
    return np.asarray(np.bincount(column, terms, size), np.float64)


def pooled_variances(sums: Array, dof: Array, counts: Array) -> Array:
    """Return squares over freedom, for the values and then each column: REML's fixed point [1]_.

    A column that differs from the middle one by no more than chance gets its variance.

    References
    ----------
    .. [1] R. Schall, "Estimation in generalized linear models with random effects", Biometrika
       78(4), 719-727, 1991.
    """
    logs = np.log(sums + TINY) - np.log(dof + TINY)
    if (is_known := counts[1:] > 0).any():
        gaps = (logs[1:] - np.median(logs[1:][is_known])) * is_known
        chance = tuned.POOLED_DEVIATIONS * np.sqrt(2 / np.maximum(counts[1:], 1))
        logs[1:] -= gaps.clip(-chance, chance)
    return np.asarray(np.exp(logs))


def as_factors(variances: Array, limits: tuple[float, float] = tuned.WEIGHT_RANGE) -> Array:
    """Return the factors on the weights, with 1 for the values, on a grid of half octaves."""
    logs = np.clip(np.log2(variances[0]) - np.log2(variances), *np.log2(limits))
    return np.asarray(2 ** (np.rint(2 * logs) / 2))
