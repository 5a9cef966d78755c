"""The whole saddle-point system, by LU: the solver of last resort.

It takes twice the time of Cholesky, but needs no definiteness, and it keeps small entries apart
from large ones, which projecting out the polynomials mixes: that matters on several scales.
"""

import numpy as np
from scipy.linalg import lapack

from cgrn._native.types import Array
from cgrn.fitting.expansion import AnyKernel, kernel_values

_ROWS = 128  # filled at a time


class Saddle:
    """The factors of [[K + diag(smoothing), P], [P', 0]]. If singular, they give NaN."""

    def __init__(
        self, kernel: AnyKernel, centers: Array, P: Array, smoothing: float | Array
    ) -> None:
        n, k = P.shape
        self._n = n
        matrix = np.zeros((n + k, n + k))
        for start in range(0, n, _ROWS):
            matrix[:n, :n][start : start + _ROWS] = kernel_values(
                kernel, centers[start : start + _ROWS], centers
            )
        matrix[:n, n:], matrix[n:, :n] = P, P.T
        matrix[np.diag_indices(n)] += smoothing
        self._factors = lapack.dgetrf(matrix.T, overwrite_a=True)[:2]

    def solve(self, series: Array) -> tuple[Array, Array]:
        """Return c and d for the right-hand sides in the rows of `series`, padded with zeros."""
        padded = np.pad(series, [(0, 0), (0, len(self._factors[0]) - series.shape[1])])
        # SciPy shifts the pivots in place while it works, so each call needs its own.
        lu, pivots = self._factors
        solutions = lapack.dgetrs(lu, pivots.copy(), padded.T, overwrite_b=True)[0].T
        return solutions[:, : self._n].copy(), solutions[:, self._n :].copy()

    def log_determinant(self) -> float:
        """Return the log of the determinant's magnitude."""
        return float(np.log(np.maximum(abs(self._factors[0].diagonal()), 1e-300)).sum())

    def inverse_diagonal(self) -> Array:
        """Return the diagonal of the map from y to c. This uses the factors up."""
        inverse = lapack.dgetri(*self._factors, lwork=64 * self._n, overwrite_lu=True)[0]
        return np.array(inverse.diagonal()[: self._n])
