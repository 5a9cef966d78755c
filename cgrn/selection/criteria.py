"""Scoring and choosing the smoothing, for each output.

`Solver` defines b, B and M. Both scores are on the scale of minus twice a log likelihood: for n
contrasts, restricted likelihood (REML, or GML in [1]) and generalized cross-validation (GCV) are

    n log(b'Bb) - log det B        and        n log(|Bb|^2 / trace(B)^2).

The pure error of replicates counts as further contrasts, on which M is 0.

References
----------
.. [1] G. Wahba, "A comparison of GCV and GML for choosing the smoothing parameter in the
   generalized spline smoothing problem", Annals of Statistics 13(4), 1378-1402, 1985.
"""

from collections.abc import Callable
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, equal_entries
from cgrn.algebra.threads import serial_blas
from cgrn.data.sites import PureError
from cgrn.selection.search import GridSearch
from cgrn.solvers.interface import Solver
from cgrn.solvers.iterative.solver import IterativeSolver
from cgrn.tuned import choices
from cgrn.tuned.hyperbf import NOISE_PENALTY

CRITERIA = ("auto", "gcv", "reml")
_DECADE = tuned.STEPS_PER_DECADE
_SCAN = 2 * _DECADE  # a score changes over no less: each eigenvalue acts on about two decades
Score = Callable[[float, Indices], Array]  # of some outputs, at a smoothing


def restricted_likelihood(
    form: Any, log_determinant: float, count: int, smoothing: float = 1, pure_error: Any = (0, 0)
) -> tuple[Array, Array]:
    """Return the REML score and the quadratic form q, each (outputs,), of `count` contrasts.

        q = b'Bb + SS / smoothing,
        score = (count + dof) log q + log det(M + smoothing I) + dof log(smoothing),

    where `form` is b'Bb, and `pure_error` is (SS, dof). The signal's variance is q / (count + dof).
    """
    form, dof = form + pure_error[0] / smoothing, pure_error[1]
    return (count + dof) * np.log(form) + (log_determinant + dof * log(smoothing)), form


def pooled(pure_error: PureError | None, lengths: Array) -> tuple[Array, Array]:
    """Return a scale for each output, and the pure error's (SS / scale^2, dof), (2, outputs)."""
    totals = np.zeros((2, len(lengths)))
    if pure_error is not None:
        lengths = np.maximum(lengths, pure_error.lengths.max(axis=0))
        totals[:] = np.square(pure_error.lengths / lengths).sum(axis=0), pure_error.dof.sum(axis=0)
    return lengths, totals


def is_mostly_tied(values: Array) -> NDArray[np.bool_]:
    """Whether most rows share one value, for each output."""
    middle = np.partition(values, len(values) // 2, axis=0)[len(values) // 2]
    return np.asarray((values == middle).sum(axis=0) >= choices.MOSTLY_TIED * len(values))


class Criteria:
    """The scores of a solver's outputs, each in units of its b, so that all scores compare."""

    def __init__(self, solver: Solver, pure_error: PureError | None = None) -> None:
        self.floor, lengths, self._n_contrasts = solver.prepare_scores()
        y_scales, self._pure = pooled(pure_error, lengths)
        self._pure[0] += 1e-280  # for values that the polynomial fits exactly
        self._solver, self._fractions = solver, (lengths / y_scales) ** 2
        self._counts, self._lengths = self._n_contrasts + self._pure[1], lengths

    def reml(self, smoothing: float, outputs: Indices) -> Array:
        """Return the restricted likelihood score."""
        if (terms := self._solver.likelihood_terms(smoothing, outputs)) is None:
            self._latest = smoothing, np.full(len(outputs), TINY)
            return np.full(len(outputs), np.inf)
        form, pure = terms[0] * self._fractions[outputs], self._pure.take(outputs, axis=1)
        score, form = restricted_likelihood(form, terms[1], self._n_contrasts, smoothing, pure)
        self._latest = smoothing, form
        return score

    def gcv(self, smoothing: float, outputs: Indices) -> Array:
        """Return the generalized cross-validation score."""
        return self._gcv_and_dof(smoothing, outputs)[0]

    def _gcv_and_dof(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        """Return that score, and the degrees of freedom that are left to the sites' residuals."""
        if (terms := self._solver.residual_terms(smoothing, outputs)) is None:
            return np.full(len(outputs), np.inf), 0
        squares = terms[0] * self._fractions[outputs] + self._pure[0, outputs]
        dof = np.maximum(terms[1] + self._pure[1, outputs], 1e-300)
        return self._counts[outputs] * (np.log(squares) - 2 * np.log(dof)), terms[1]

    def _at(self, place: Any) -> Any:
        """Return the smoothing at a place on the grid, or at each of several."""
        return self.floor * 10 ** (place / _DECADE)

    def _search(self, score: Score, first: int = 0) -> GridSearch:
        def tilted(place: int, outputs: Indices) -> Array:
            return score(self._at(place), outputs) + tuned.SMOOTHING_TILT * place

        return GridSearch(tilted, len(self._counts), range(first, tuned.DECADES * _DECADE + 1))

    def _penalized_gcv(self, starts: Indices) -> Score:
        """Return GCV + price * max(log10(start / smoothing), 0), for each output's start.

        GCV presumes that all sites are equally noisy. Where most share one value, as with rare
        events, it gains by following the few others, and so may only add smoothing.
        """
        first, is_tied = np.log10(self._at(starts)), is_mostly_tied(self._solver.sites.values)
        prices = np.where(is_tied, 1e12, tuned.PRICE_OF_A_DECADE)

        def score(smoothing: float, outputs: Indices) -> Array:
            price: Array = prices * np.maximum(first - np.log10(smoothing), 0)
            return self.gcv(smoothing, outputs) + price[outputs]

        return score

    def overall(
        self, criterion: str, smoothing: float | None, most: Array | None = None
    ) -> tuple[float, Array]:
        """Return one score for all outputs and their smoothings: that given, or about their best.

        A sum of logarithms would give up a hard output for a few more digits of an easy one. So it
        adds the fourth roots of their variances: 4 sum(n_k) log sum_k exp(score_k / (4 n_k)).
        With a centre at every site, an output pays for a |c| that is above its `most`.
        """
        score: Score = self.gcv if criterion == "gcv" else self.reml
        score = score if most is None else self._with_price_of_size(score, most)
        if smoothing is None:
            search = self._search(score).scan(_SCAN).refine(_SCAN, _DECADE // 8)
            scores, chosen = search.lowest, self._at(search.best)
        else:
            chosen = np.full(len(self._counts), max(smoothing, self.floor))
            scores = score(chosen[0], np.arange(len(chosen)))
        counts = 4 * np.maximum(self._counts, 1)
        return float(counts.sum() * np.logaddexp.reduce(scores / counts)), chosen

    def _with_price_of_size(self, score: Score, most: Array) -> Score:
        """Return the score plus price * n * log(|c| / most)^2, where |c| = |Bb| is the greater."""
        sizes = self._lengths / most

        def priced(smoothing: float, outputs: Indices) -> Array:
            scores = score(smoothing, outputs)
            if sizes[outputs].max() <= smoothing:  # |Bb| <= |b| / smoothing
                return scores
            if (terms := self._solver.residual_terms(smoothing, outputs)) is None:
                return scores
            excess = np.log(np.maximum(np.sqrt(terms[0]) / smoothing * sizes[outputs], 1))
            return np.asarray(scores + NOISE_PENALTY * self._counts[outputs] * excess**2)

        return priced

    def finer(self, smoothing: Array) -> Array:
        """Return each output's smoothing or, if GCV is far lower with less, the next minimum below.

        Chance moves GCV as it does a mean of k = trace(B)^2 / trace(B^2) squares, which is found
        from the change of trace(B). So the false minimum of a few close sites does not count.
        """
        finer, step = smoothing.copy(), choices.DETAIL_STEP
        for start, own in equal_entries(smoothing):
            trial, counts = max(start, self.floor), self._counts[own]
            first, dof = self._gcv_and_dof(trial, own)
            lowest = first
            while dof > 1 and (trial := trial / step) > self.floor:
                before, (scores, dof) = dof, self._gcv_and_dof(trial, own)
                if not (scores < first).any():
                    continue
                k = max((step - 1) * before * dof / max(step * dof - before, 1e-9), 1)
                share = min(chdtri(k, 1 - choices.DETAIL_CHANCE) / k, choices.DETAIL_BY_GCV)
                is_found = finer[own] < start
                bar = np.where(is_found, lowest - tuned.CLEARLY_BETTER, first + counts * log(share))
                lowest = np.where(is_lower := scores < bar, scores, lowest)
                finer[own[is_lower]] = trial
        return finer

    def choose(self, criterion: str) -> Array:
        """Return the smoothing of each output.

        REML is steady, but biased unless the function is just as rough as the kernel expects. GCV
        aims at the error itself, but often has a false minimum next to interpolation. So "auto"
        descends GCV from REML's choice, adding `PRICE_OF_A_DECADE` for each decade less smoothing.
        """
        search = self._search(self.gcv if criterion == "gcv" else self.reml).scan(step := _SCAN)
        if criterion == "auto":
            starts, step = search.refine(step, _DECADE // 4).best, _DECADE // 4
            search = self._search(self._penalized_gcv(starts)).descend(starts, step)
        return np.asarray(self._at(search.refine(step).best))


class IterativeCriteria(Criteria):
    """The same choice on a coarser grid, for a solver whose every true score takes a solve.

    The preconditioner's own likelihood finds the right decade, and the true scores go from there.
    """

    _solver: IterativeSolver
    _STRIDE, _FINEST = _DECADE // 2, _DECADE // tuned.ITERATED_STEPS_PER_DECADE

    def _reml_bound(self) -> Array:
        """Return a bound on REML at any smoothing s above the latest.

        The score is n log(s q) + log det(I + M / s): the first rises with s, and the second is
        positive, but for a constant in the preconditioner's determinant.
        """
        smoothing, form = self._latest
        return np.asarray(self._counts * (log(smoothing) + np.log(form) - choices.BOUND_SLACK))

    def _onset(self, place: int) -> int:
        """Return the grid index, from this one up, where 1 - leverage is noticeable at some sites.

        Below it the scores are too flat for rough solves to tell which way they slope.
        """
        inverse = self._solver.approximate_inverse(smoothing := self._at(place))
        freedom = self._solver.sites.noise_diagonal(smoothing) * inverse.diagonal()
        taken = np.quantile(freedom, tuned.ONSET_QUANTILE)
        return place + self._STRIDE * max(int(2 * np.log10(tuned.NOTICEABLE_SMOOTHING / taken)), 0)

    def _reml_minimum(self, output: int, place: int, first: int) -> int:
        """Walk downhill by the sign of the true score's slope, and then bisect."""
        pure, fraction = self._pure[:, output], self._fractions[output]

        def rises(place: int) -> bool:
            """The slope by log smoothing is trace(sB) - n s |Bb|^2 / b'Bb, at the smoothing s."""
            s = self._at(place)
            form, squares, trace = self._solver.true_terms(s, np.array([output]))
            ratio = (s * fraction * squares + pure[0] / s) / (fraction * form + pure[0] / s)
            return bool(s * trace + pure[1] >= self._counts[output] * ratio[0])

        places, is_rising = self._search(self.reml, first).places, rises(place)
        step = -self._STRIDE if is_rising else self._STRIDE
        while place + step in places and rises(place + step) == is_rising:
            place += step
        if place + step not in places:
            return place
        while abs(step := step // 2) >= self._FINEST:
            place += step * (rises(place + step) == is_rising)
        return place + step

    @serial_blas()
    def choose(self, criterion: str) -> Array:
        """See `Criteria.choose`."""
        with progress("choosing the smoothing", 1, show=len(self._solver.sites) > 10_000) as report:
            # The number of trials is not known, so the bar slows down near its end.
            self._solver.on_trial = lambda count: report(np.tanh(1.5 * (count / 22) ** 2))
            rough = self._search(self.reml).scan(_SCAN, self._reml_bound)
            if rough.best.any():
                rough.refine(_SCAN, self._STRIDE)
            guesses, starts = rough.best, rough.best.copy()
            for place, outputs in equal_entries(guesses):
                starts[outputs] = min(self._onset(place), rough.places[-1])
            has_no_noise = (guesses == 0) | (starts >= guesses + _SCAN)
            if criterion != "gcv" and has_no_noise.all():
                return np.asarray(self._at(guesses))
            # True scores are searched only from one stride below the onset. If their minimum is at
            # that bound, the smoothing is negligible, and the preconditioner's guess is kept.
            least = np.where(starts > guesses, starts - self._STRIDE, 0)
            if criterion == "reml":
                best = np.array(list(map(self._reml_minimum, range(len(least)), starts, least)))
            else:
                score = self.gcv if criterion == "gcv" else self._penalized_gcv(guesses)
                search = self._search(score, least.min()).descend(starts, self._STRIDE)
                if (search.best > least.min()).any():
                    search.refine(self._STRIDE, self._FINEST)
                best = search.best
        return np.asarray(self._at(np.where(best > least, best, np.minimum(best, guesses))))
