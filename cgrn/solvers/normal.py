"""Penalised least squares by one Cholesky factor of the normal equations.

This is for searches, which solve thousands of small problems at one penalty each, and for additive
fits, whose many smoothings share no eigenvectors.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn import tuned
from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.algebra._blas import add_gram, cholesky
from cgrn.algebra.arrays import blocks_of
from cgrn.data.observations import Observations
from cgrn.errors import IllConditioned
from cgrn.solvers.interface import retry_tenfold


def factor_normal(gram: Array, penalty: Any, jitter: Any) -> tuple[Array, Any]:
    """Return R with R'R = gram + diag(shift), and that shift, which shows what was retried.

    The shift is the penalty plus the jitter, raised as far as it takes. Only upper triangles count.
    """

    def attempt(factor: float) -> tuple[Array, Any]:
        matrix, shift = np.array(gram, np.float64, order="C"), penalty + factor * jitter
        matrix.reshape(-1)[:: len(matrix) + 1] += shift
        if not cholesky(matrix):
            raise IllConditioned("The normal equations are singular, or overflow.")
        return matrix, shift

    return retry_tenfold(attempt, "jitter", tuned.JITTER_DECADES)[0]


class PenalizedSolution(NamedTuple):
    """What `solve_penalized` finds."""

    rows: Observations
    c: Array  # (functions, outputs)
    residuals: Array  # the fit less y, times the roots of the weights
    penalty: float
    factor: Array  # R of `factor_normal`
    parts: list[tuple[Observations, Array, Any]]  # some rows, their weighted design, and its extra


def solve_penalized(
    design: Callable[[Observations], tuple[Array, Any]],
    rows: Observations,
    size: int,
    penalty: Callable[[Array], float],
    precision: Any = np.float64,
) -> PenalizedSolution:
    """Return the c that minimises |S (F c - y)|^2 + penalty |c|^2, for S the roots of the weights.

    `design` gives F, (rows, functions), at some rows, and anything else to keep with it. The rows
    are cut into parts that threads share, if work on `size` columns repays that. `penalty` is given
    the diagonal of F'SSF, which is summed in the given precision. The caller keeps BLAS serial.
    """

    def sums(part: slice) -> tuple[Any, Array, Array]:
        matrix, extra = design(some := rows.take(part) if count > 1 else rows)
        matrix = some.weighted(matrix)
        gram = np.zeros((matrix.shape[1],) * 2, precision)
        # The small offset keeps subnormal numbers, which are slow, out of the products.
        add_gram(matrix if precision is np.float64 else np.add(matrix, 1e-15, dtype="f4"), gram)
        return (some, matrix, extra), gram, matrix.T @ some.weighted(some.values)

    count = min(max(len(rows) * size**2 // tuned.PART_WORK, 1), tuned.MOST_PARTS)
    blocks = blocks_of(len(rows), -(-len(rows) // count))
    parts, grams, moments = zip(*for_each(sums, blocks), strict=True)
    gram = sum(grams[1:], grams[0])
    factor, shift = factor_normal(gram, 0, penalty(gram.diagonal()) + 1e-30)
    c = lapack.dpotrs(factor.T, sum(moments), lower=True)[0]
    residuals = np.concatenate([F @ c for _, F, _ in parts]) - rows.weighted(rows.values)
    return PenalizedSolution(rows, c, residuals, shift, factor, list(parts))
