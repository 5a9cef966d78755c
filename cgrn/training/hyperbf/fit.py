"""From rows and options to a learned network, solved in float64 on the user's own numbers."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import compose
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.sampling import set_far_rows_aside
from cgrn.data.scaling import Scaling, standardize
from cgrn.data.sites import Sites, fit_on_sites, merge_sites
from cgrn.errors import IllConditioned
from cgrn.selection.fitted import Fitted
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.validation import HeldOut
from cgrn.solvers.dense import require_matrix_memory
from cgrn.solvers.interface import retry_tenfold
from cgrn.training.hyperbf.at_sites import doubling_fits
from cgrn.training.hyperbf.candidates import Comparison, HyperBFOptions, MovingCenters, Trial
from cgrn.training.hyperbf.relevance import relevance
from cgrn.training.hyperbf.search import search


class HyperBFFit(NamedTuple):
    """The outcome of `fit_hyperbf`. Errors are by output, in the user's units."""

    linear: LinearFit
    metric: str
    error: Array
    relevance: Array
    history: list[Trial]
    left_out: Indices  # the numbers of those rows
    held_out: Callable[[], HeldOut]
    refit: Callable[[Observations], LinearFit]  # the same kernel, metric and smoothing, on any rows

    def fitted(self) -> Fitted:
        """Return it as every search does."""
        linear = self.linear
        return Fitted(linear.parts(), linear.sites.span.domain, self.held_out, linear)


def fit_hyperbf(rows: Observations, options: HyperBFOptions) -> HyperBFFit:
    """Search on the bulk of the rows, then solve on all of them that do no harm."""
    near, far = set_far_rows_aside(rows, tuned.UNPREDICTABLE_WIDTHS)
    how: Any = {"same_units": options.same_units, "metric": options.given_metric, "is_noisy": True}

    def learn(sites: Sites) -> HyperBFFit:
        if (options.n_centers or 0) >= len(sites):
            require_matrix_memory(len(sites))
        scaled, scaling = standardize(sites, options.same_units)
        with progress("learning", 1, show=len(sites) > 300) as report:
            best = search(comparison := Comparison(scaled, options, report, sites.share))
        error, left_out = np.sqrt(best.estimate) * scaling.spread, far
        final = _FinalSolve(best.model, scaling, sites, error, not options.n_centers)
        fit, is_flat = final.solve(sites), sites.span.directions is not None
        if len(far):
            with suppress(IllConditioned):
                whole = final.solve(merge_sites(rows, **how, to_rounding=is_flat))
                if final.departure(whole, fit) <= tuned.HARMLESS_DEPARTURE:
                    fit, left_out = whole, far[:0]
        held_out = _held_out(near, sites, comparison.order, best.errors * scaling.spread)
        if sites.is_replicated:  # a new row is likely to be one more reading at a known site
            own = near if fit.sites is sites else rows
            error = fit.loo_error()
            held_out = HeldOut(own, own.values - np.nan_to_num(fit.loo_residuals()))

        def refit(others: Observations) -> LinearFit:
            return final.solve(merge_sites(others, **how, to_rounding=is_flat))

        shares = relevance(fit, sites.points, scaling.spread, options.random)
        outcome = best.model.metric, error, shares, comparison.history, left_out
        return HyperBFFit(fit, *outcome, lambda: held_out, refit)

    with serial_blas(len(rows) <= tuned.BLOCK_SITES):
        return fit_on_sites(near, learn, lambda done: done.error, **how)


def _held_out(rows: Observations, sites: Sites, order: Indices, errors: Array) -> HeldOut:
    """Return the rows at the first sites of this order, where predictions had these errors."""
    predictions, scored = np.full_like(sites.values, np.nan), order[: len(errors)]
    predictions[scored] = sites.values[scored] + errors
    predictions = predictions[sites.grouping.site_of_row()]
    known = np.flatnonzero(~np.isnan(predictions[:, 0]))
    return HeldOut(rows.take(known), predictions[known])


class _FinalSolve:
    """Solves for one model, whose error in the user's units is known, on any set of sites."""

    def __init__(self, model: Any, scaling: Scaling, sites: Sites, error: Array, thin: bool):
        self._model, self._scaling, self._may_thin = model, scaling, thin
        self._error = np.maximum(error, 1e-12 * scaling.spread)
        is_diagonal = model.metric != "full" and scaling.W.ndim == 1
        self._W = compose(model.W.diagonal() if is_diagonal else model.W, scaling.W)
        self._sites = sites

    @cached_property
    def _probes(self) -> Array:
        """Points where new data is likely: from some sites halfway to a neighbour, and away."""
        sites, count = self._sites, tuned.DEPARTURE_POINTS
        points = sites.points[:: -(-len(sites) // (10 * count))].copy()
        x, step = project(points, self._scaling.origin, self._scaling.W), -(-len(points) // count)
        nearest = np.ravel(KDTree(x).query(x[::step], [min(2, len(x))])[1])
        probes = points[::step] + np.multiply.outer([0.5, -0.5], points[nearest] - points[::step])
        return np.asarray(np.concatenate(probes).clip(*sites.span.domain[:2]))

    def departure(self, first: LinearFit, second: LinearFit) -> float:
        """Return how far two fits differ between the sites, as a fraction of the error."""
        gaps = (first.at(self._probes) - second.at(self._probes)) / self._error
        return float(np.sqrt(np.square(gaps).mean(axis=0)).max())

    def solve(self, sites: Sites) -> LinearFit:
        """Return the fit. Centres at sites are placed on these, even if they are only a sample."""
        model, origin = self._model, self._scaling.origin
        if isinstance(model, MovingCenters):
            # With rows to spare a trend costs nothing, unless it sees what W is meant to ignore.
            rank, d = model.W.shape
            degree = int(rank == d and len(sites) >= tuned.ROWS_PER_SLOPE * d)
            polynomials = find_polynomials(sites.points, sites.span, degree)
            basis = KernelBasis(model.kernel, origin, self._W, model.centers, polynomials)
            return fit_linear(basis, sites, "auto")
        if sites.source:
            return fit_linear(self.solve(replace(sites, source=None)).basis, sites, "auto")
        basis = KernelBasis.at_sites(model.kernel, sites, self._W, model.degree)
        if model.n_centers is not None:
            return deque[LinearFit](doubling_fits(basis, sites, model.n_centers, "auto"), 1)[0]
        fit, most = self._solve_exactly(basis, sites), min(len(sites) // 2, tuned.MOST_MOVING)
        if self._may_thin and not sites.is_replicated and most > 2 * basis.polynomials.size + 2:
            with suppress(IllConditioned):
                for thinner in doubling_fits(basis, sites, most, fit.smoothing):
                    if self.departure(thinner, fit) <= tuned.SAME_DEPARTURE:
                        return thinner  # type: ignore[no-any-return]
        return fit

    def _solve_exactly(self, basis: KernelBasis, sites: Sites) -> LinearFit:
        """The tuned smoothing stands, unless there is better evidence, or float64 needs more."""
        solve = partial(fit_linear, basis, sites, method="direct")
        if sites.values.shape[1] > 1 or sites.is_replicated:
            with suppress(IllConditioned):
                return solve("auto")
        least = self._model.smoothing * self._scaling.weight
        fit, retries = retry_tenfold(lambda k: solve(k * least), "smoothing", tuned.JITTER_DECADES)
        return fit.with_retries(retries)
