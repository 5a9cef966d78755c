"""From rows and options to a learned network, solved in float64 on the user's own numbers."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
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
from cgrn.selection.centers import greedy_fits
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.solvers.dense import require_matrix_memory
from cgrn.solvers.interface import retry_tenfold
from cgrn.training.hyperbf.candidates import (
    Comparison,
    HyperBFOptions,
    MovingCenters,
    SiteCenters,
    Trial,
)
from cgrn.training.hyperbf.relevance import relevance
from cgrn.training.hyperbf.search import search

_USUAL_TRIALS = 16


class HyperBFFit(NamedTuple):
    """The outcome of `fit_hyperbf`. Errors are by output, in the user's units."""

    linear: LinearFit
    metric: str
    error: Array
    relevance: Array
    history: list[Trial]
    left_out: Indices  # the numbers of those rows


def fit_hyperbf(
    rows: Observations, options: HyperBFOptions, random: np.random.RandomState
) -> HyperBFFit:
    """Search on the bulk of the rows, then solve on all of them that do no harm."""
    near, far = set_far_rows_aside(rows, tuned.UNPREDICTABLE_WIDTHS)
    how: Any = {"same_units": options.same_units, "metric": options.given_metric, "is_noisy": True}

    def learn(sites: Sites) -> HyperBFFit:
        if (options.n_centers or 0) >= len(sites):
            require_matrix_memory(len(sites))
        scaled, scaling = standardize(sites, options.same_units)
        with progress("learning", _USUAL_TRIALS, show=len(sites) > 300) as report:
            comparison = Comparison(
                scaled, random, options.max_time, lambda k: report(min(k, _USUAL_TRIALS))
            )
            best = search(comparison, options)
        error, left_out = np.sqrt(best.estimate) * scaling.spread, far
        final = _FinalSolve(best.model, scaling, sites, error, may_thin=not options.n_centers)
        fit = final.solve(sites)
        if len(far):
            with suppress(IllConditioned):
                is_flat = sites.span.directions is not None
                whole = final.solve(merge_sites(rows, **how, to_rounding=is_flat))
                if final.departure(whole, fit) <= tuned.HARMLESS_DEPARTURE:
                    fit, left_out = whole, far[:0]
        if sites.is_replicated:  # a new row is likely to be one more reading at a known site
            error = fit.loo_error()
        parts = relevance(fit, sites.points, scaling.spread, random)
        return HyperBFFit(fit, best.model.metric, error, parts, comparison.history, left_out)

    with serial_blas(len(rows) <= tuned.BLOCK_SITES):
        return fit_on_sites(near, learn, lambda done: done.error, **how)


class _FinalSolve:
    """Solves for one model, whose error in the user's units is known, on any set of sites."""

    def __init__(
        self,
        model: MovingCenters | SiteCenters,
        scaling: Scaling,
        sites: Sites,
        error: Array,
        may_thin: bool,
    ) -> None:
        self._model, self._scaling, self._may_thin = model, scaling, may_thin
        self._error = np.maximum(error, 1e-12 * scaling.spread)
        is_diagonal = model.metric != "full" and scaling.W.ndim == 1
        self._W = compose(model.W.diagonal() if is_diagonal else model.W, scaling.W)
        # Probes lie where new data is likely: from some sites halfway to a neighbour, and away.
        points = sites.points[:: -(-len(sites) // (10 * tuned.PROBES))].copy()
        x, step = project(points, scaling.origin, scaling.W), -(-len(points) // tuned.PROBES)
        nearest = np.ravel(KDTree(x).query(x[::step], [min(2, len(x))])[1])
        probes = points[::step] + np.multiply.outer([0.5, -0.5], points[nearest] - points[::step])
        self._probes = np.vstack(probes).clip(*sites.span.domain[:2])

    def departure(self, first: LinearFit, second: LinearFit) -> float:
        """Return how far two fits differ between the sites, as a fraction of the error."""
        gaps = (first.at(self._probes) - second.at(self._probes)) / self._error
        return float(np.sqrt(np.square(gaps).mean(axis=0)).max())

    def solve(self, sites: Sites) -> LinearFit:
        """Return the fit. Centres at sites are placed on those at hand, even if they are a sample."""
        model, span = self._model, sites.span
        if isinstance(model, MovingCenters):
            # With rows to spare a trend costs nothing, unless it sees what W is meant to ignore.
            rank, d = model.W.shape
            degree = int(rank == d and len(sites) >= tuned.ROWS_A_SLOPE * d)
            polynomials = find_polynomials(sites.points, span.shift, span.W, degree)
            basis = KernelBasis(
                model.kernel, self._scaling.origin, self._W, model.centers, polynomials
            )
            return fit_linear(basis, sites, "auto")
        polynomials = find_polynomials(sites.points, span.shift, span.W, model.degree)
        basis = KernelBasis.on(model.kernel, sites.points, self._W, polynomials)
        fit = self._solve_at_sites(
            model, basis, replace(sites, source=None) if sites.source else sites
        )
        return fit_linear(fit.basis, sites, "auto") if sites.source else fit

    def _solve_at_sites(self, model: SiteCenters, basis: KernelBasis, sites: Sites) -> LinearFit:
        def greedy(smoothing: Any, most: int) -> Any:
            solve = partial(fit_linear, sites=sites, smoothing=smoothing, method="direct")
            return (fit for fit, _ in greedy_fits(basis, sites, solve, most, tuned.THINNING_GROWTH))

        if model.n_centers is not None:
            return deque[LinearFit](greedy("auto", model.n_centers), maxlen=1)[0]
        # The tuned smoothing stands, unless there is better evidence, or float64 needs more.
        fit, smoothing = None, model.smoothing * self._scaling.weight
        if sites.values.shape[1] > 1 or sites.is_replicated:
            with suppress(IllConditioned):
                fit = fit_linear(basis, sites, "auto", method="direct")
        if fit is None:
            fit, retries = retry_tenfold(
                lambda factor: fit_linear(basis, sites, factor * smoothing, method="direct"),
                "smoothing",
                tuned.JITTER_DECADES,
            )
            fit = fit.after(retries)
        most = min(len(sites) // 2, tuned.MOST_MOVING)
        if self._may_thin and not sites.is_replicated and most > 2 * basis.polynomials.size + 2:
            with suppress(IllConditioned):
                thinner = (
                    one
                    for one in greedy(fit.smoothing, most)
                    if self.departure(one, fit) <= tuned.SAME_DEPARTURE
                )
                return next(thinner, fit)
        return fit
