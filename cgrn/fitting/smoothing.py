"""Scoring and choosing the smoothing, for each output, on one reduction of the matrix.

With S the roots of the weights and B = (S K S + smoothing I)^-1 on the vectors that annihilate the
polynomials, the residual of the weighted values b is smoothing B b. Wahba (1990), chapter 4,
derives both scores. Each is on the scale of minus twice a log likelihood.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.fitting._banded import Banded
from cgrn.fitting._projected import Cholesky
from cgrn.fitting.search import Search, groups
from cgrn.fitting.sites import Scatter, Sites
from cgrn.fitting.system import System

CRITERIA = ("auto", "gcv", "reml")

# The grid of smoothings, as multiples of the size of the matrix. It starts at the level of that
# matrix's rounding, which is as good as none, and ends where only the polynomial is left.
_FLOOR, _N_DECADES = 2e-16, 19
_DECADE = 64  # steps

# Per step of the grid: among scores that differ only by rounding, the least smoothing wins.
_TILT = 1e-8
# Per decade: Akaike's price for one more parameter.
_TOLL = 2.0

Kind = TypeVar("Kind", Banded, Cholesky)


class Scorer(Generic[Kind]):
    """The scores of one system and its values, at any smoothing: at just one, with `Cholesky`."""

    def __init__(
        self, kind: type[Kind], system: System, sites: Sites, scatter: Scatter | None
    ) -> None:
        self.scale = None if sites.weights is None else np.sqrt(sites.weights)
        self.solver: Kind = system.solver(kind, self.scale)
        self.floor = _FLOOR * self.solver.size
        values = sites.values.T
        self.series = np.ascontiguousarray(values if self.scale is None else values * self.scale)
        reduced = self.solver.reduce(self.series)
        # Scores do not depend on the unit of an output; its squares must only stay in range.
        self.units = np.maximum(abs(reduced).max(axis=1), np.finfo(float).tiny)
        self.repeats, self.squares = np.zeros((2, len(values)))
        if scatter is not None:
            self.units = np.maximum(self.units, scatter.deviations.max(axis=0))
            self.repeats = scatter.repeats.sum(axis=0)
            self.squares = np.square(scatter.deviations / self.units).sum(axis=0)
        self.squares += 1e-300  # for values that the polynomial fits exactly
        self.reduced = reduced / self.units[:, None]
        self.n_contrasts = self.solver.n - self.solver.n_null + self.repeats

    def reml(self, smoothing: float, outputs: Indices) -> Array:
        """Return the restricted likelihood score, with the signal's variance profiled out."""
        if not self.solver.factor(smoothing):
            return np.full(len(outputs), np.inf)
        b = self.reduced[outputs]
        squares = np.einsum("ij,ij->i", b, self.solver.solve(b)) + self.squares[outputs] / smoothing
        fit = self.n_contrasts[outputs] * (np.log(squares) + 2 * np.log(self.units[outputs]))
        scores: Array = fit + self.repeats[outputs] * np.log(smoothing)
        return scores + self.solver.log_determinant()


class Selector(Scorer[Banded]):
    """Chooses the smoothing of each output, and solves for it."""

    def __init__(self, system: System, sites: Sites, scatter: Scatter | None) -> None:
        super().__init__(Banded, system, sites, scatter)

    def gcv(self, smoothing: float, outputs: Indices) -> Array:
        """Return the generalized cross-validation score."""
        if not self.solver.factor(smoothing):
            return np.full(len(outputs), np.inf)
        residuals = smoothing * self.solver.solve(self.reduced[outputs])
        squares = np.einsum("ij,ij->i", residuals, residuals) + self.squares[outputs]
        freedom = smoothing * self.solver.inverse_trace() + self.repeats[outputs]
        scores: Array = np.log(squares) - 2 * np.log(np.maximum(freedom, 1e-300))
        return self.n_contrasts[outputs] * scores

    def _at(self, place: int) -> float:
        return float(self.floor * 10 ** (place / _DECADE))

    def _search(self, measure: Callable[[float, Indices], Array], skip: int = 0) -> Search:
        return Search(
            lambda place, outputs: measure(self._at(place), outputs) + _TILT * place,
            len(self.reduced),
            range(skip * _DECADE, _N_DECADES * _DECADE + 1),
        )

    def best_reml(self) -> Array:
        """Return each output's REML score at about its best smoothing."""
        return self._search(self.reml).scan(_DECADE).refine(_DECADE, _DECADE // 8).lowest

    def choose(self, criterion: str, skip: int = 0) -> Array:
        """Return the smoothing of each output, from the grid past its first `skip` decades.

        REML is steady, but biased unless the function is just as rough as the kernel expects. GCV
        aims at the error itself, but often has a false minimum next to interpolation. So "auto"
        walks down the GCV score from the choice of REML, paying a toll on the way towards less.
        """
        search = self._search(self.gcv if criterion == "gcv" else self.reml, skip).scan(_DECADE)
        step = _DECADE
        if criterion == "auto":
            starts = search.refine(step, step // 4).best
            anchors = np.array([self._at(place) for place in starts])

            def tolled(smoothing: float, outputs: Indices) -> Array:
                decades_less: Array = np.maximum(np.log10(anchors[outputs] / smoothing), 0)
                return self.gcv(smoothing, outputs) + _TOLL * decades_less

            step //= 4
            search = self._search(tolled, skip).descend(starts, step)
        return np.array([self._at(place) for place in search.refine(step).best])

    def solve(self, smoothing: Array) -> tuple[Array, Array, Array]:
        """Return c, d and the effective degrees of freedom, for one smoothing an output."""
        c, dof = np.full_like(self.reduced, np.nan), np.empty(len(smoothing))
        for shift, outputs in groups(smoothing):
            if self.solver.factor(shift):
                c[outputs] = self.solver.solve(self.reduced[outputs]) * self.units[outputs, None]
                dof[outputs] = self.solver.n - shift * self.solver.inverse_trace()
        d = self.solver.expand(c, self.series)
        return c if self.scale is None else c * self.scale, d, dof
