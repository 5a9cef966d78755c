"""Choosing the smoothing with no matrix.

The preconditioner's own likelihood finds the right decade without a solve. From there the true
scores are followed, with traces estimated on fixed random signs (Girard, 1989).
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting.criteria import DECADE, Criteria
from cgrn.fitting.data.sites import Scatter, Sites
from cgrn.fitting.iterative.equations import Equations, rms
from cgrn.fitting.iterative.system import IterativeSystem
from cgrn.fitting.outcome import not_converged
from cgrn.fitting.search import groups

_ACCURACY = 3e-4  # of the coefficients, for a score
_SIGNS = 40_000  # that an estimate of a trace rests on, in up to 7 columns
_NOTICEABLE = 0.1  # the share of a value that smoothing takes
_USUAL_TRIALS = 22
_STRIDE, _FINEST = DECADE // 2, DECADE // 8


def probes(n_sites: int, count: int) -> Array:
    """Return columns of random signs. They are always the same, so that choices are repeatable."""
    return np.random.default_rng(0).choice([-1.0, 1.0], (n_sites, count))


def rough_solve(equations: Equations, values: Array, signs: Array) -> Array:
    """Return the coefficients for the values and then the signs, to a few digits."""
    columns = np.hstack([values, signs])
    sizes = rms(equations.preconditioner(columns))
    # Only the rough part of a residual matters to the coefficients, and the signs are all rough.
    tolerance = _ACCURACY * np.maximum(sizes / sizes[-1] * rms(signs)[-1], 1e-100)
    for step in equations.steps(columns, tolerance):
        if (rms(step.lacking) <= 10 * _ACCURACY * rms(step.c)).all():
            break
    if not (rms(step.lacking) <= 100 * _ACCURACY * rms(step.c)).all():
        raise not_converged(equations.matrix.kernel)
    return step.c + step.lacking


class _Terms(NamedTuple):
    """In the terms of `Criteria`: b'Bb and |Bb|^2 for each output, and the trace of B."""

    energies: Array
    squares: Array
    trace: float


class IterativeSelector(Criteria):
    """Scores smoothings by iterative solves, each of which is made once."""

    def __init__(self, system: IterativeSystem, sites: Sites, scatter: Scatter | None) -> None:
        self._matrix, self._sites = system.matrix(_ACCURACY**2), sites
        P = system.null_space.values
        n, n_null = P.shape
        self._weights = np.ones((n, 1)) if sites.weights is None else sites.weights[:, None]
        roots = np.sqrt(self._weights)
        b, basis = roots * system.series(sites.values).T, np.linalg.qr(roots * P).Q
        b = b - basis @ (basis.T @ b)
        size = self._matrix.typical * float(self._weights.sum()) / 4
        super().__init__(size, n - n_null, np.hypot.reduce(b, axis=0), scatter)
        self._values = np.ascontiguousarray(b / self.units / roots)
        self._signs = probes(n, int(np.clip(_SIGNS // n, 1, 7))) / roots
        self._tick: Callable[[], object] = lambda: None
        self._known: dict[tuple[float, bytes], _Terms] = {}

    def _likelihood_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        self._tick()
        inverse = self._matrix.preconditioner(smoothing / self._weights[:, 0])
        values = self._values.take(outputs, axis=1)
        energies = np.einsum("ij,ij->j", values, inverse(values))
        return np.maximum(energies, 0), inverse.log_determinant

    def _terms(self, smoothing: float, outputs: Indices) -> _Terms:
        if (key := (smoothing, outputs.tobytes())) not in self._known:
            self._tick()
            equations = Equations(self._matrix, self._sites.share(smoothing))
            values = self._values.take(outputs, axis=1)
            c, answers = np.hsplit(rough_solve(equations, values, self._signs), [len(outputs)])
            self._known[key] = _Terms(
                (values * c).sum(axis=0),
                (c * c / self._weights).sum(axis=0),
                float((self._signs * answers).sum(axis=0).mean()),
            )
        return self._known[key]

    def _residual_terms(self, smoothing: float, outputs: Indices) -> tuple[Array, float]:
        _, squares, trace = self._terms(smoothing, outputs)
        return smoothing**2 * squares, smoothing * trace

    def _onset(self, place: int) -> int:
        """Return the first place from this one at which the smoothing shows at some of the sites.

        Below it the scores are too flat for rough solves to tell which way they slope.
        """
        shares = self._at(place) / self._weights[:, 0]
        taken = np.quantile(shares * self._matrix.preconditioner(shares).diagonal(), 0.99)
        return place + _STRIDE * max(int(2 * np.log10(_NOTICEABLE / taken)), 0)

    def _reml_rises(self, place: int, output: int) -> bool:
        """Whether the true restricted likelihood score rises with the smoothing."""
        smoothing = self._at(place)
        energies, squares, trace = self._terms(smoothing, np.array([output]))
        noise = self._scatter[output] / smoothing
        share = (smoothing * squares[0] + noise) / (energies[0] + noise)
        return bool(smoothing * trace + self._repeats[output] >= self._counts[output] * share)

    def _reml_minimum(self, place: int, output: int, places: range) -> int:
        """Walk downhill until the slope turns, and then bisect."""
        rises = self._reml_rises(place, output)
        step = -_STRIDE if rises else _STRIDE
        while place + step in places and self._reml_rises(place + step, output) == rises:
            place += step
        if place + step not in places:
            return place
        while abs(step := step // 2) >= _FINEST:
            place += step * (self._reml_rises(place + step, output) == rises)
        return place + step

    def _gcv_minima(
        self, measure: Callable[[float, Indices], Array], starts: Indices, places: range
    ) -> Indices:
        """Walk downhill, and refine unless that ends at the first place for every output."""
        search = self._search(measure)
        search.places = places
        if (search.descend(starts, _STRIDE).best > places[0]).any():
            search.refine(_STRIDE, _FINEST)
        return search.best

    def choose(self, criterion: str, skip: int = 0) -> Array:
        """Return the smoothing of each output, as `Criteria.choose` does, on a coarser grid."""
        trials = itertools.count()
        with progress("choosing the smoothing", 1, show=len(self._values) > 10_000) as report:
            # The number of trials is not known, so the bar slows down near its end.
            self._tick = lambda: report(np.tanh(1.5 * (next(trials) / _USUAL_TRIALS) ** 2))
            return self._choose(criterion, skip)

    def _choose(self, criterion: str, skip: int) -> Array:
        rough = self._search(self.reml, skip).scan(2 * DECADE).refine(2 * DECADE, _STRIDE)
        guesses, stop = rough.best, rough.places.stop
        starts = np.empty_like(guesses)
        for place, outputs in groups(guesses):
            starts[outputs] = min(self._onset(place), stop - 1)
        # A walk that goes down from the onset wants as good as no smoothing: the guess then stands.
        least = np.where(starts > guesses, starts - _STRIDE, rough.places[0])
        if criterion == "reml":
            walks = enumerate(zip(starts, least, strict=True))
            best = np.array([self._reml_minimum(a, k, range(b, stop)) for k, (a, b) in walks])
        else:
            measure = self.gcv if criterion == "gcv" else self._tolled(guesses)
            best = self._gcv_minima(measure, starts, range(least.min(), stop))
        best = np.where(best > least, best, np.minimum(best, guesses))
        return np.array([self._at(place) for place in best])
