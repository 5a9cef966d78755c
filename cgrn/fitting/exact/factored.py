"""An exact system, factored for any number of later uses."""

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.exact.saddle import Saddle
from cgrn.fitting.exact.system import System, require_matrix_memory
from cgrn.fitting.expansion import kernel_values


class FactoredSystem:
    """See `Factored`. The saddle-point matrix is symmetric, so its solve is its own adjoint."""

    def __init__(self, system: System, sites: Sites, smoothing: float) -> None:
        require_matrix_memory(len(sites.points))
        P, center = system.null_space.values, system.centers[:1]
        self.smoothing = smoothing
        self._saddle = Saddle(system.kernel, system.centers, P, sites.share(smoothing))
        self._prior = kernel_values(system.kernel, center, center)[0, 0]
        weights = np.ones(len(P)) if sites.weights is None else sites.weights
        triangle = np.linalg.qr(np.sqrt(weights)[:, None] * P).R
        polynomial_part = 2 * np.log(abs(triangle.diagonal())).sum()
        self.log_determinant = (
            self._saddle.log_determinant() + np.log(weights).sum() - polynomial_part
        )

    def solve(self, values: Array) -> tuple[Array, Array]:
        """Return c and d."""
        c, d = self._saddle.solve(values.T)
        return c.T, d.T

    def adjoint(self, kernels: Array, polynomials: Array) -> Array:
        """Apply the transpose of `solve`."""
        return self._saddle.solve(np.vstack([kernels, polynomials]).T)[0].T

    def energy(self, values: Array) -> Array:
        """Return y'c for each output."""
        return np.asarray(np.sum(values * self.solve(values)[0], axis=0))

    def variance(self, kernels: Array, polynomials: Array) -> Array:
        """Return the variance of universal kriging."""
        b, multipliers = self._saddle.solve(np.hstack([kernels, polynomials]))
        return np.asarray(
            self._prior - np.sum(b * kernels, axis=1) - np.sum(multipliers * polynomials, axis=1)
        )
