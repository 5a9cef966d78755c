"""One smoothing for each component, by restricted likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn._native.types import Array, Indices

_JITTER = 1e-12  # of the sizes: it settles what collinear inputs or too few rows leave open
_ON_SLOPES = 1e-7  # likewise, so that nearly collinear inputs get no huge opposite slopes
_MOST_STEPS, _SETTLED = 100, 0.01  # the change in any component's degrees of freedom
_PATIENCE, _LEVEL = 2, 0.05  # so many steps that change the variance by less than this fraction
_NEARLY_EXACT = 1e-4  # of the variance of y


class Solution(NamedTuple):
    """One output's fit."""

    coefficients: Array
    smoothing: Array  # by component
    dof: Array  # by component
    variance: float  # of the noise


class NormalEquations:
    """A Gram matrix whose columns each belong to a component, and are penalised or free.

    `sizes` are the columns' sums of squares before centring, on which rounding falls.
    """

    def __init__(
        self, gram: Array, sizes: Array, owners: Indices, is_penalised: Array, n_free_rows: float
    ) -> None:
        self.gram, self._owners, self._is_penalised = gram, owners, is_penalised
        self._n_rows, self._count = n_free_rows, owners.max() + 1
        self._sizes = np.maximum(sizes, 1e-100)
        self.n_contrasts = n_free_rows - np.sum(1 - is_penalised)
        self._on_slopes = _ON_SLOPES * (self._count > 1) * (1 - is_penalised) * gram.diagonal()

    def _by_component(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._owners, values, self._count), np.float64)

    def inverse_root(self, smoothing: Array) -> tuple[Array, Array]:
        """Return the penalties, and an upper triangle R with R R' the inverse of the equations."""
        penalties = smoothing[self._owners] * self._is_penalised + self._on_slopes
        jitter, info = _JITTER, 1
        while info:
            matrix = self.gram.copy(order="F")
            np.fill_diagonal(matrix, self.gram.diagonal() + jitter * self._sizes + penalties)
            factor, info = lapack.dpotrf(matrix, overwrite_a=True)
            jitter *= 100
        return penalties + jitter / 100 * self._sizes, lapack.dtrtri(factor, overwrite_c=True)[0]

    def solve(self, moments: Array, squares: float, smoothing: Array) -> tuple[Solution, Array]:
        """Return the fit for y'F and y'y, and the degrees of freedom of each penalised part."""
        penalties, root = self.inverse_root(smoothing)
        coefficients = root @ (moments @ root)
        freedom = 1 - penalties * np.einsum("ij,ij->i", root, root)
        residual = float(squares - coefficients @ (moments + penalties * coefficients))
        variance = max(residual, 1e-14 * squares) / max(self._n_rows - freedom.sum(), 0.1)
        solution = Solution(coefficients, smoothing, self._by_component(freedom), variance)
        return solution, self._by_component(freedom * self._is_penalised)

    def choose(self, moments: Array, squares: float) -> Solution:
        """Return the fit at the fixed point of Fellner and Schall (Wood and Fasiolo, 2017).

        Steps lengthen while they keep their direction: the plain update crawls towards a
        component that should be straight.
        """
        logs = np.log(self._sizes)
        smoothing = self._by_component(logs * self._is_penalised) / np.maximum(
            self._by_component(self._is_penalised), 1
        )
        least, most = np.full(self._count, np.inf), np.full(self._count, -np.inf)
        np.minimum.at(least, self._owners, logs - 14)
        np.maximum.at(most, self._owners, logs + 10)
        stride = np.ones(self._count)
        last = np.zeros(self._count)
        dof = np.full(self._count, np.inf)
        variances = [np.inf] * _PATIENCE
        for _ in range(_MOST_STEPS):
            solution, curved = self.solve(moments, squares, np.exp(smoothing))
            if abs(solution.dof - dof).max() < _SETTLED:
                break
            # On nearly exact data, components that can stand in for each other trade their
            # degrees of freedom for ever, to no gain.
            is_level = abs(variances[-_PATIENCE] - solution.variance) < _LEVEL * solution.variance
            if is_level and solution.variance * self._n_rows < _NEARLY_EXACT * squares:
                break
            variances.append(solution.variance)
            # Many smoothings could together explain all the noise of a few rows, so each pays more
            # as the rows run out.
            curved *= 1 + 2 * max(self._count - 2, 0) / max(self._n_rows - solution.dof.sum(), 0.1)
            roughness = self._by_component(solution.coefficients**2 * self._is_penalised)
            wanted = np.log(np.maximum(solution.variance * curved, 1e-200)) - np.log(
                roughness + 1e-250
            )
            step = wanted - smoothing
            stride = np.where(step * last > 0, np.minimum(2 * stride, 16), 1)
            smoothing = np.clip(smoothing + np.clip(stride * step, -3, 3), least, most)
            last, dof = step, solution.dof
        return solution
