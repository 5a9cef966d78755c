"""The scores of an exact system, whose M is S K S for S the roots of the weights."""

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.fitting.criteria import Criteria
from cgrn.fitting.data.sites import Scatter, Sites
from cgrn.fitting.exact._banded import Banded
from cgrn.fitting.exact.system import System
from cgrn.fitting.search import groups


class Selector(Criteria):
    """Scores any smoothing, and solves for it, on one reduction of the matrix."""

    def __init__(self, system: System, sites: Sites, scatter: Scatter | None) -> None:
        self._scale = None if sites.weights is None else np.sqrt(sites.weights)
        self._solver = solver = system.solver(Banded, self._scale)
        series = system.series(sites.values)
        self._series = series if self._scale is None else series * self._scale
        reduced = solver.reduce(self._series)
        super().__init__(
            solver.size, solver.n - solver.n_null, np.hypot.reduce(reduced, axis=1), scatter
        )
        self._b = reduced / self.units[:, None]

    def _likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        if not self._solver.factor(smoothing):
            return None
        b = self._b[outputs]
        return np.einsum("ij,ij->i", b, self._solver.solve(b)), self._solver.log_determinant()

    def _residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        if not self._solver.factor(smoothing):
            return None
        residuals = smoothing * self._solver.solve(self._b[outputs])
        return np.square(residuals).sum(axis=1), smoothing * self._solver.inverse_trace()

    def interpolates(self) -> bool:
        """Return whether the least smoothing fits every output to about a millionth."""
        terms = self._residual_terms(self.floor, np.arange(len(self.units)))
        return terms is not None and bool(terms[0].max() < 1e-12)

    def solve(self, smoothing: Array) -> tuple[Array, Array, Array]:
        """Return c, d and the effective degrees of freedom, for one smoothing an output."""
        c, dof = np.full_like(self._b, np.nan), np.empty(len(smoothing))
        for shift, outputs in groups(smoothing):
            if self._solver.factor(shift):
                c[outputs] = self._solver.solve(self._b[outputs]) * self.units[outputs, None]
                dof[outputs] = self._solver.n - shift * self._solver.inverse_trace()
        d = self._solver.expand(c, self._series)
        return c if self._scale is None else c * self._scale, d, dof
