"""The leave-one-out score of an exact system, and its derivative by the system's matrix.

With B the map from y to c, the residual without site i is c_i / B_ii. Unlike the marginal
likelihood, this error stays a good guide when no kernel quite suits the function; but it is easier
to overfit, so scarce data leans on the likelihood.
"""

from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting._products import add_gram
from cgrn.fitting.algebra import product
from cgrn.fitting.exact._projected import Cholesky

LOG_SMOOTHING_BOUNDS = (np.log(1e-12), np.log(1e3))
_ROWS_A_PARAMETER, _LEAST_CAUTION = 15, 0.1
# Errors below this leave the choice to the likelihood. On a grid they can come from a kernel that
# predicts a site along its own line, and reaches no other.
_EXACT = 1e-3


class Sensitivity(NamedTuple):
    """A score, on the scale of minus twice a log likelihood.

    Its derivative by the matrix is a symmetric matrix, given as its upper triangle, plus left c'.
    """

    value: float
    squares: float  # the sum of squared leave-one-out errors
    symmetric: Array
    left: Array
    c: Array

    @property
    def by_smoothing(self) -> float:
        """The derivative by a shift of the diagonal."""
        return float(self.symmetric.trace() + np.sum(self.left * self.c))


def caution_for(n_rows: int, n_parameters: int) -> float:
    """Return the likelihood's share of the score."""
    return max(1 / (1 + (n_rows / (_ROWS_A_PARAMETER * n_parameters)) ** 2), _LEAST_CAUTION)


def sensitivity(
    matrix: Array, polynomials: Array, y: Array, smoothing: float, caution: float
) -> Sensitivity | None:
    """Score y, of spread about 1, overwriting the matrix. Return None if it is not definite."""
    solver = Cholesky(matrix, polynomials)
    if not solver.factor(smoothing):
        return None
    c = solver.solve(solver.reduce(np.ascontiguousarray(y.T))).T
    n, n_contrasts, energy = len(c), len(c) - solver.n_null, abs(np.sum(c * y)) + 1e-30
    likelihood = n_contrasts * np.log(energy) + solver.log_determinant()
    solver.invert()
    B = np.triu(matrix, 1)
    B += B.T
    np.fill_diagonal(B, diagonal := np.maximum(matrix.diagonal(), 1e-100))
    errors = c / diagonal[:, None]
    squares = np.square(errors).sum(axis=1)
    total = squares.sum() + c.size * _EXACT**2

    # From dB = -B dA B.
    share = 2 * (1 - caution) * n / total
    left = product(B, -share * errors / diagonal[:, None]) - caution * n_contrasts / energy * c
    symmetric = np.triu(matrix)
    symmetric *= caution
    B *= np.sqrt(share * squares / diagonal)[:, None]
    add_gram(B, symmetric)
    value = (1 - caution) * n * np.log(total) + caution * likelihood
    return Sensitivity(value, squares.sum(), symmetric, left, c)
