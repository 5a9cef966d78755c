"""An exact system, factored for any number of later uses."""

from functools import partial

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.exact.saddle import Saddle
from cgrn.fitting.exact.system import Solution, System, require_matrix_memory
from cgrn.fitting.expansion import kernel_values
from cgrn.fitting.outcome import DEFAULT_TOL, ill_conditioned
from cgrn.model.network import Network


def contrast_offset(P: Array, weights: Array | None) -> float:
    """Return what turns the log determinant of the whole system into that of `Factored`."""
    weights = np.ones(len(P)) if weights is None else weights
    triangle = np.linalg.qr(np.sqrt(weights)[:, None] * P).R
    return float(np.log(weights).sum() - 2 * np.log(abs(triangle.diagonal())).sum())


class FactoredSystem:
    """See `Factored`. The saddle-point matrix is symmetric, so its solve is its own adjoint."""

    def __init__(self, system: System, samples: Samples, smoothing: float) -> None:
        self._system, self._samples, sites = system, samples, samples.sites
        require_matrix_memory(len(sites.points))
        P, center = system.null_space.values, system.centers[:1]
        self.smoothing = smoothing
        self._saddle = Saddle(system.kernel, system.centers, P, sites.share(smoothing))
        self._prior = kernel_values(system.kernel, center, center)[0, 0]
        self.log_determinant = self._saddle.log_determinant() + contrast_offset(P, sites.weights)

    def solve(self, values: Array) -> tuple[Array, Array]:
        """Return c and d, or raise IllConditioned: new values may be rougher than the first."""
        c, d = self._saddle.solve(values.T)
        system, misfit = self._system, np.inf
        if np.isfinite(c).all():
            solution = Solution(
                system.network(c, d, partial(Network, domain=self._samples.domain)), c, d
            )
            misfit = system.misfit(
                solution, np.ascontiguousarray(values), self._samples.sites.share(self.smoothing)
            )
        if misfit > DEFAULT_TOL:
            raise ill_conditioned(system.kernel, misfit, DEFAULT_TOL)
        return c.T, d.T

    def adjoint(self, kernels: Array, polynomials: Array) -> Array:
        """Apply the transpose of `solve`."""
        return self._saddle.solve(np.vstack([kernels, polynomials]).T)[0].T

    def energy(self, values: Array) -> Array:
        """Return y'c for each output."""
        return np.asarray(np.sum(values * self._saddle.solve(values.T)[0].T, axis=0))

    def variance(self, kernels: Array, polynomials: Array) -> Array:
        """Return the variance of universal kriging."""
        b, multipliers = self._saddle.solve(np.hstack([kernels, polynomials]))
        return np.asarray(
            self._prior - np.sum(b * kernels, axis=1) - np.sum(multipliers * polynomials, axis=1)
        )
