"""A least-squares system, factored for any number of later uses."""

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.reduced.basis import Basis
from cgrn.fitting.reduced.spectrum import Spectrum
from cgrn.fitting.reduced.sums import Weighted


class FactoredBasis:
    """See `Factored`. It works in features that are orthogonal over the weighted sites."""

    def __init__(
        self, basis: Basis, weighted: Weighted, spectrum: Spectrum, smoothing: float
    ) -> None:
        self._basis, self._spectrum = basis, spectrum
        self._weighted, self._triangle = weighted.whole, weighted.triangle
        self.smoothing = max(smoothing, spectrum.floor)
        self._gains = spectrum.gains(np.array(smoothing))
        self.log_determinant = spectrum.log_determinant(self.smoothing)

    def _features(self, kernels: Array, polynomials: Array) -> tuple[Array, Array]:
        """Return rows of the polynomials and of the kernels, in orthogonal coordinates."""
        trend = np.asarray(np.linalg.solve(self._triangle.T, polynomials.T).T, np.float64)
        whitened = self._basis.whiten(kernels.copy())
        return trend, (whitened - trend @ self._spectrum.along.T) @ self._spectrum.vectors

    def _moments(self, values: Array) -> tuple[Array, Array, Array]:
        trend, rest = self._weighted.split(self._weighted.scaled(values))
        pull = self._weighted.add_blocks(self._basis, lambda rows, kernels: rest[rows].T @ kernels)
        return trend, rest, self._spectrum.vectors.T @ self._basis.whiten(pull).T

    def _unpacked(self, trend: Array, moments: Array) -> tuple[Array, Array]:
        """Return c, and the polynomial's coordinates along Q."""
        a = self._spectrum.vectors @ (self._gains * moments)
        return self._basis.coefficients(a), trend - self._spectrum.along.T @ a

    def solve(self, values: Array) -> tuple[Array, Array]:
        """Return c and d."""
        trend, _, moments = self._moments(values)
        c, along = self._unpacked(trend, moments)
        return c, np.asarray(np.linalg.solve(self._triangle, along), np.float64)

    def adjoint(self, kernels: Array, polynomials: Array) -> Array:
        """Apply the transpose of `solve`."""
        trend, features = self._features(kernels.T, polynomials.T)
        c, along = self._unpacked(trend.T, features.T)
        result = self._weighted.Q @ along

        def add(rows: slice, block: Array) -> Array:
            result[rows] += block @ c
            return np.zeros(0)

        self._weighted.add_blocks(self._basis, add)
        return self._weighted.scaled(result)

    def energy(self, values: Array) -> Array:
        """Return the penalised sum of squares over the smoothing, for each output."""
        _, rest, moments = self._moments(values)
        squares = np.sum(rest**2, axis=0) - np.sum(self._gains * moments**2, axis=0)
        return np.asarray(abs(squares) / self.smoothing)

    def variance(self, kernels: Array, polynomials: Array) -> Array:
        """Return the variance that the uncertainty of the coefficients gives."""
        trend, features = self._features(kernels, polynomials)
        return np.asarray(
            self.smoothing * (np.sum(trend**2, axis=1) + features**2 @ self._gains[:, 0])
        )
