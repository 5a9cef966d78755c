"""Scoring and choosing the smoothing, for each output.

Every linear fit here has the residual smoothing B b, where b holds the weighted values less their
polynomial part, and B = (M + smoothing I)^-1 for a matrix M of the solver's. Wahba (1990), chapter
4, derives both scores from B. Each is on the scale of minus twice a log likelihood.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.fitting.data.sites import Scatter
from cgrn.fitting.search import Search

CRITERIA = ("auto", "gcv", "reml")

# The grid of smoothings, as multiples of the size of M. It starts at the level of M's rounding,
# which is as good as none, and ends where only the polynomial is left.
FLOOR, _N_DECADES = 2e-16, 19
DECADE = 64  # steps

# Per step of the grid: among scores that differ only by rounding, the least smoothing wins.
_TILT = 1e-8
# Per decade: Akaike's price for one more parameter.
_TOLL = 2.0


class Criteria(ABC):
    """The scores, given a solver's B. Subclasses divide each output by its entry of `units`.

    The magnitudes are the lengths of the outputs' b, so scores compare across kernels and outputs.
    """

    def __init__(
        self, size: float, n_contrasts: int, magnitudes: Array, scatter: Scatter | None
    ) -> None:
        self.floor = FLOOR * size
        self.units = np.maximum(magnitudes, np.finfo(float).tiny)
        self._repeats, self._scatter = np.zeros((2, len(magnitudes)))
        if scatter is not None:
            self.units = np.maximum(self.units, scatter.deviations.max(axis=0))
            self._repeats = scatter.repeats.sum(axis=0)
            self._scatter = np.square(scatter.deviations / self.units).sum(axis=0)
        self._scatter += 1e-280  # for values that the polynomial fits exactly
        self._counts = n_contrasts + self._repeats

    @abstractmethod
    def _likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """Return b'Bb and the log determinant of M + smoothing I; None if that is not definite."""

    @abstractmethod
    def _residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float] | None:
        """Return the sum of squared residuals and the trace of smoothing B; or None, likewise."""

    def reml(self, smoothing: float, outputs: Indices) -> Array:
        """Return the restricted likelihood score, with the signal's variance profiled out."""
        if (terms := self._likelihood_terms(smoothing, outputs)) is None:
            return np.full(len(outputs), np.inf)
        squares = terms[0] + self._scatter[outputs] / smoothing
        fit = self._counts[outputs] * np.log(squares)
        scores: Array = fit + terms[1] + self._repeats[outputs] * np.log(smoothing)
        return scores

    def gcv(self, smoothing: float, outputs: Indices) -> Array:
        """Return the generalized cross-validation score."""
        if (terms := self._residual_terms(smoothing, outputs)) is None:
            return np.full(len(outputs), np.inf)
        squares = terms[0] + self._scatter[outputs]
        freedom = np.maximum(terms[1] + self._repeats[outputs], 1e-300)
        scores: Array = np.log(squares) - 2 * np.log(freedom)
        return self._counts[outputs] * scores

    def _at(self, place: int) -> float:
        return float(self.floor * 10 ** (place / DECADE))

    def _search(self, measure: Callable[[float, Indices], Array], skip: int = 0) -> Search:
        return Search(
            lambda place, outputs: measure(self._at(place), outputs) + _TILT * place,
            len(self.units),
            range(skip * DECADE, _N_DECADES * DECADE + 1),
        )

    def _tolled(self, starts: Indices) -> Callable[[float, Indices], Array]:
        """Return GCV, with a toll on less smoothing than that of each output's start."""
        anchors = np.array([self._at(place) for place in starts])

        def measure(smoothing: float, outputs: Indices) -> Array:
            decades_less: Array = np.maximum(np.log10(anchors[outputs] / smoothing), 0)
            return self.gcv(smoothing, outputs) + _TOLL * decades_less

        return measure

    def score(self, criterion: str, smoothing: float | None) -> float:
        """Return one score for all outputs, at a smoothing or, for None, each at about its best.

        A sum of logarithms would give up a hard output for a few more digits of an easy one. So it
        is the fourth roots of the outputs' variances that are added.
        """
        measure = self.gcv if criterion == "gcv" else self.reml
        if smoothing is None:
            scores = self._search(measure).scan(DECADE).refine(DECADE, DECADE // 8).lowest
        else:
            scores = measure(max(smoothing, self.floor), np.arange(len(self.units)))
        counts = 4 * np.maximum(self._counts, 1)
        return float(counts.sum() * np.logaddexp.reduce(scores / counts))

    def choose(self, criterion: str, skip: int = 0) -> Array:
        """Return the smoothing of each output, from the grid past its first `skip` decades.

        REML is steady, but biased unless the function is just as rough as the kernel expects. GCV
        aims at the error itself, but often has a false minimum next to interpolation. So "auto"
        walks down the GCV score from the choice of REML, paying a toll on the way towards less.
        """
        search = self._search(self.gcv if criterion == "gcv" else self.reml, skip).scan(DECADE)
        step = DECADE
        if criterion == "auto":
            starts = search.refine(step, step // 4).best
            step //= 4
            search = self._search(self._tolled(starts), skip).descend(starts, step)
        return np.array([self._at(place) for place in search.refine(step).best])
