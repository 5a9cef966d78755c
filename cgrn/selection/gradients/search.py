"""Choosing the centres and the weights of the slopes, by the errors at runs that are held out."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import Report
from cgrn._native.types import Array, Indices
from cgrn.algebra.threads import map_blocks, serial_blas
from cgrn.bases.kernels import AnyKernel, KernelBasis
from cgrn.bases.polynomials import Polynomials, n_monomials
from cgrn.data.gradients import equations_per_row, weighed_sets
from cgrn.data.observations import Observations
from cgrn.errors import IllConditioned
from cgrn.selection.gradients.noise import as_factors
from cgrn.selection.gradients.satellites import Satellites
from cgrn.selection.gradients.trials import Solved, solve_outputs
from cgrn.selection.validation import Validation
from cgrn.solvers.whitening import require_basis_memory
from cgrn.tuned import gradients as tuned


class Layout(NamedTuple):
    """All that is chosen, but the coefficients and their smoothing."""

    kernel: AnyKernel
    degree: int
    metric: str  # its kind
    W: Array
    weights: list[tuple[Indices, Array]]  # sets of outputs, and their `Solved.factors`
    reach: float = 0
    n_centers: int = 0


class Candidate(NamedTuple):
    """A layout, its basis, and the fit of each set of outputs to the first `n_sites`."""

    layout: Layout
    basis: KernelBasis
    solved: list[Solved]
    n_sites: int
    seconds: float  # since the search began

    @property
    def score(self) -> float:
        """The log of the held-out error of values and slopes, over all outputs."""
        return float(np.log(_overall(np.hstack([one.errors for one in self.solved]))))

    @property
    def is_limited(self) -> bool:
        """Whether rounding, and not the data, set the smoothing of any output."""
        return any(one.is_limited for one in self.solved)

    @property
    def error(self) -> float:
        """The root mean square error of the values held out, over all outputs.

        It is infinite if the polynomial needs every value, so that none can be held out.
        """
        misses = np.hstack([one.misses for one in self.solved])
        if np.isnan(misses).all(axis=0).any():
            return np.inf
        return _overall(np.sqrt(np.nanmean(misses**2, axis=0) + tuned.EXACT_ERROR**2))


def _overall(errors: Array) -> float:
    """Return a mean that does not give up a hard output for a few more digits of an easy one."""
    return float(np.sqrt(errors).mean() ** 2)


class CenterSearch:
    """Tries layouts on standardized sites, with few centres and sites at first.

    Attributes
    ----------
    sites : Observations
        In a random order that begins with the `n_scored` which are held out in turn.
    history : list of Candidate
    """

    def __init__(
        self,
        sites: Observations,
        smoothing: Array | str,
        centers: Array | None,
        random: np.random.RandomState,
        has_time: Callable[[], bool],
        report: Report,
    ) -> None:
        validation, self._start = Validation(sites, random), time.perf_counter()
        order, self.n_scored = validation.order, len(sites)
        self._per_site = equations_per_row(sites)
        if len(sites) > 2 * tuned.SCORED_SITES:
            held_out, others = validation.hold_out(tuned.SCORED_SITES)
            order, self.n_scored = np.r_[held_out.numbers, others.numbers], len(held_out)
        self.sites, self.history = sites.take(order), list[Candidate]()
        if validation.n_groups == len(sites):
            self.sites.groups = None
        self._satellites, self._centers = Satellites(self.sites, random), centers
        self._enough = 0.0  # centres, from which the kernel may widen
        self._interpolates = not (isinstance(smoothing, str) or smoothing.any())
        self._smoothing, self._has_time, self._report = smoothing, has_time, report

    def run(self, starts: list[Layout], count: int | None, scales: bool) -> Candidate:
        """Return the best fit to all the sites, on `count` centres or as many as pay.

        With `scales`, the kernel's width may change.
        """
        satellites, n_sets = self._satellites, len(starts[0].weights)
        equal = [(outputs, np.ones_like(factors)) for outputs, factors in starts[0].weights]
        if self._interpolates:
            starts, count = [starts[0]._replace(weights=equal)], count or satellites.n_equations
        if self._centers is not None:
            first = most = len(self._centers)
        else:
            affordable = int(np.sqrt(tuned.FINAL_WORK / (n_sets * satellites.n_equations)))
            most = min(count or min(affordable, tuned.MOST_CENTERS), satellites.most)
            size = n_monomials(max(start.degree for start in starts), self.sites.points.shape[1])
            usual = satellites.n_equations if satellites.n_equations > 2 * size else most
            first = min(max(tuned.FIRST_CENTERS, 2 * size), usual, most)
        require_basis_memory(most)
        self._enough = min(most, satellites.n_equations) / tuned.LAST_GROWTH
        reaches = tuned.REACHES if self._centers is None else (0,)
        settled: list[Candidate] = []
        for start in starts:
            if not settled or self._has_time():
                layouts = [start._replace(reach=reach, n_centers=first) for reach in reaches]
                tried = self._best(layouts)
                if tried.is_limited:  # a narrower kernel may be free
                    tried = self._descend(tried, scales)
                settled.append(self._reweigh(tried))
        best = self._winner(settled)
        if (other := self._best([best.layout._replace(weights=equal)], best)) is not best:
            best = self._reweigh(other)
        best = self._descend(best, scales)
        while best.layout.n_centers < most and (count or self._has_time()):
            more = (
                most
                if tuned.LAST_GROWTH * best.layout.n_centers >= most
                else 2 * best.layout.n_centers
            )
            larger = best.layout._replace(n_centers=more, weights=self._new_weights(best))
            with suppress(IllConditioned):
                grown = self._descend(self._try(larger, more == most), scales)
                if count or self._winner([best, grown], tuned.GAIN_OF_DOUBLING) is grown:
                    best = grown
                    continue
            break
        return best if best.n_sites == len(self.sites) else self._try(best.layout, True)

    def _try(self, layout: Layout, on_all: bool = False) -> Candidate:
        """Return the fit to all the sites, or to as many as its centres need."""
        m, d = layout.n_centers, self.sites.points.shape[1]
        wanted = max(tuned.EQUATIONS_PER_CENTER * m, tuned.TRIAL_WORK / m**2) / self._per_site
        sites = self.sites.take(slice(None if on_all else max(int(wanted), 2 * self.n_scored)))
        points = self._centers
        if points is None:
            points = self._satellites.points(layout.W, layout.reach, m)
        W = layout.W if layout.metric == "full" else layout.W.diagonal().copy()
        monomials = Polynomials(layout.degree, np.zeros(d), np.ones(d))
        basis = KernelBasis.at_points(layout.kernel, points, W, monomials)
        with serial_blas(m < tuned.THREADED_CENTERS):
            solved = [
                solve_outputs(basis, sites, *weights, self._smoothing, self.n_scored)
                for weights in layout.weights
            ]
        return Candidate(layout, basis, solved, len(sites), time.perf_counter() - self._start)

    def _best(self, layouts: Iterable[Layout], rival: Candidate | None = None) -> Candidate:
        """Return the best of these layouts that float64 can solve, or a rival that is as good."""
        failures: list[IllConditioned] = []

        def attempt(job: tuple[int, Layout]) -> Candidate | None:
            try:
                is_needed = rival is None and (not job[0] or failures)
                return self._try(job[1]) if is_needed or self._has_time() else None
            except IllConditioned as failure:
                failures.append(failure)
                return None

        tried = [one for one in map_blocks(attempt, list(enumerate(layouts))) if one]
        self.history += tried
        self._report(np.tanh(len(self.history) / tuned.USUAL_TRIALS))
        if not (tried or rival):
            raise failures[0]
        return self._winner([rival, *tried] if rival else tried)

    def _winner(self, candidates: list[Candidate], margin: float = tuned.LEAST_GAIN) -> Candidate:
        """Return the best by its score, of those whose values are not clearly worse than any yet.

        Held-out slopes are many, and steady the score; but it is values that are wanted, and they
        must not be given up a little at each step. The first candidate has the margin's benefit.
        """
        bar = tuned.CLEARLY_WORSE * min(one.error for one in candidates + self.history)
        if not (close := [one for one in candidates if one.error <= bar]):
            return min(candidates, key=lambda one: one.error)
        return min(close, key=lambda one: one.score - margin * (one is candidates[0]))

    def _is_cheap(self, candidate: Candidate) -> bool:
        work = candidate.n_sites * self._per_site * candidate.layout.n_centers**2
        return bool(work * len(candidate.solved) <= tuned.MOST_TRIAL_WORK)

    def _new_weights(self, candidate: Candidate) -> list[tuple[Indices, Array]]:
        if self._interpolates:  # then nothing is noise
            return candidate.layout.weights
        return [(one.outputs, as_factors(one.variances)) for one in candidate.solved]

    def _reweigh(self, best: Candidate) -> Candidate:
        """Weigh each kind of equation by the noise that its residuals show, while that helps."""
        for _ in range(tuned.MOST_REWEIGHINGS * self._is_cheap(best)):
            better = self._best([best.layout._replace(weights=self._new_weights(best))], best)
            if better is best:
                break
            best = better
        return best

    def _descend(self, best: Candidate, scales: bool) -> Candidate:
        """Change the width and the reach in turn, while that helps.

        The reach matters little until rounding limits the fit: a flat kernel then needs its centres
        far apart, to keep their coefficients small.
        """
        if not (best.layout.kernel.has_width and self._is_cheap(best)):
            return best
        best = self._rescale(best) if scales else best
        is_flat = self._centers is None and any(one.is_limited for one in self.history)
        for _ in range(tuned.MOST_REACH_STEPS * is_flat):
            reach = best.layout.reach or tuned.REACHES[1]
            reaches = reach * tuned.REACH_STEP, reach / tuned.REACH_STEP
            better = self._best([best.layout._replace(reach=one) for one in reaches], best)
            if better is best:
                break
            best = self._rescale(better) if scales else better
        return best

    def _rescale(self, best: Candidate) -> Candidate:
        """Make the kernel narrower or wider, while that helps.

        A width that suits the first few centres would be too flat for all those still to come.
        """
        may_widen = best.layout.n_centers >= self._enough
        factors = [tuned.WIDTH_STEP] + [1 / tuned.WIDTH_STEP] * may_widen
        for _ in range(tuned.MOST_WIDTH_STEPS):
            layouts = [best.layout._replace(W=best.layout.W * factor) for factor in factors]
            if (better := self._best(layouts, best)) is best:
                break
            factors = [f for f, one in zip(factors, layouts, strict=True) if one is better.layout]
            best = better
        return best


def first_weights(sites: Observations, noise: Array) -> list[tuple[Indices, Array]]:
    """Return the `Layout.weights` for these variances of noise."""
    sets = weighed_sets(sites)
    rows = [*noise, *[np.median(noise, axis=0)] * (len(sets) - len(noise))]  # some were not tuned
    return [(outputs, as_factors(own)) for outputs, own in zip(sets, rows, strict=True)]
