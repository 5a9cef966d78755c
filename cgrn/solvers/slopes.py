"""Penalised least squares on values and slopes, and its residuals without whole groups of them."""

from typing import Any

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra.arrays import product
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.slopes import SlopeBasis
from cgrn.data.observations import Observations
from cgrn.solvers.interface import Solution
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.solvers.whitening import Whitening


class SlopeSolver(LeastSquaresSolver):
    """See `LeastSquaresSolver`. Its sites are the rows of `Equations`, with values of mean 0."""

    def __init__(self, basis: KernelBasis, rows: Observations, tol: float | None = None) -> None:
        super().__init__(SlopeBasis.of(basis), rows, tol)
        self._kept["whitening"] = Whitening(basis)

    def offset(self, values: Array) -> Any:
        """Return 0: a constant is no part of a slope."""
        return 0

    def influence(self, solution: Solution, count: int) -> tuple[Array, Array]:
        """Return the first rows' weighted residuals, and L of their hat matrix L diag(gains) L'."""
        Q, rows = self._only_chunk()[1][:count], self.sites.take(slice(count))
        kernels = rows.weighted(self.basis.at(rows.points))
        trend = product(self.basis.polynomials.at(rows.points), solution.d)
        residuals = rows.weighted(rows.values - trend) - product(kernels, solution.c)
        return residuals, np.hstack([Q, self._features(kernels, Q)])

    def gains(self, smoothing: Array) -> Array:
        """Return the gains of `influence` for each output, (columns of L, outputs)."""
        return np.vstack(
            [np.ones((self.basis.polynomials.size, len(smoothing))), self._gains(smoothing)]
        )
