"""Kernel regression [1, 2]: f(x) = sum_i w_i G_i(x) y_i / sum_i w_i G_i(x).

References
----------
.. [1] E. A. Nadaraya, "On estimating regression", Theory of Probability and its Applications 9(1),
   141-142, 1964.
.. [2] G. S. Watson, "Smooth regression analysis", Sankhya A 26(4), 359-372, 1964.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cgrn._native.matrices import distances, project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, blocks_of, spreads
from cgrn.bases.kernels import kernel_profile, kernel_values
from cgrn.bases.polynomials import constant
from cgrn.data.sites import Sites
from cgrn.model.kernels import get_kernel
from cgrn.model.network import Network
from cgrn.model.parts import Domain, RadialTerm

KERNELS = ("gaussian", "exponential", "inverse_quadratic", "inverse_multiquadric")

_UNDERFLOWING = 1e-200  # a sum of kernels that has begun to lose terms
_FARTHEST = 1e50  # in widths; further out, no squared distance would be finite
_BLOCK_NUMBERS = 1 << 20


@dataclass
class KernelAverage:
    """The ratio of a term's other outputs to its first, times `spread`, plus `offset`."""

    term: RadialTerm
    offset: Array
    spread: Array

    @staticmethod
    def of(kernel: str, sites: Sites, W: Array) -> "KernelAverage":
        """Return the average of these sites' values, under the metric W."""
        origin, offset, weights = sites.span.domain.anchor, sites.values[0], sites.dense_weights
        spread = np.maximum(spreads(sites.values), TINY)
        columns = np.insert((sites.values - offset) / spread, 0, 1, axis=1)
        columns *= (weights / weights.max())[:, None]
        term = RadialTerm(kernel, origin, W, project(sites.points, origin, W), columns)
        return KernelAverage(term, offset, spread)

    @cached_property
    def _sums(self) -> Network:
        x, zero = self.term.origin, np.zeros(len(self.offset) + 1)
        return Network(constant(len(x), zero), [self.term], Domain(x, x, x, np.empty((0, len(x)))))

    def __call__(self, points: Array) -> Array:
        """Return the means, (points, outputs)."""
        sums, (_, origin, W, centers, _) = self._sums(points), self.term
        far = np.flatnonzero(~(sums[:, 0] > _UNDERFLOWING))
        for block in blocks_of(len(far), _BLOCK_NUMBERS // len(centers)):
            z = project(points[far[block]], origin, W).clip(-_FARTHEST, _FARTHEST)
            sums[far[block]] = self._relative_sums(distances(z, centers))
        return np.asarray(sums[:, 1:] / sums[:, :1] * self.spread + self.offset)

    def _relative_sums(self, r: Array) -> Array:
        """Return the sums over the nearest site's kernel: their ratio is the same, and finite."""
        nearest, name = r.min(axis=1, keepdims=True), self.term.kernel
        if name in ("gaussian", "exponential"):
            r = r - nearest if name == "exponential" else np.sqrt(r**2 - nearest**2)
        return np.asarray(kernel_profile(get_kernel(name), r) @ self.term.coefficients)

    def loo_residuals(self, some: Indices, factor: float) -> Array:
        """Return the errors over the spread at some sites, without each, if W were `factor` W."""
        centers, own, parts = factor * self.term.centers, self.term.coefficients[some], []
        for block in blocks_of(len(some), _BLOCK_NUMBERS // len(centers)):
            rows = some[block]
            kernels = kernel_values(get_kernel(self.term.kernel), centers[rows], centers)
            kernels[np.arange(len(rows)), rows] = 0
            parts.append(sums := kernels @ self.term.coefficients)
            if len(lonely := np.flatnonzero(sums[:, 0] <= _UNDERFLOWING)):
                r = distances(centers[rows[lonely]], centers)
                r[np.arange(len(lonely)), rows[lonely]] = _FARTHEST
                sums[lonely] = self._relative_sums(r)
        sums = np.vstack(parts)
        return np.asarray(own[:, 1:] / own[:, :1] - sums[:, 1:] / sums[:, :1])
