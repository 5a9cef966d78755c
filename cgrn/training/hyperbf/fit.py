"""From rows and options to a learned network, solved in float64 on the user's own numbers."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.threads import serial_blas
from cgrn.data.observations import Observations
from cgrn.data.sampling import set_far_rows_aside
from cgrn.data.scaling import standardize
from cgrn.data.sites import Sites, fit_on_sites, merge_sites
from cgrn.errors import IllConditioned, InputError
from cgrn.selection.fitted import Fitted
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut, at_rows, cross_validate
from cgrn.solvers.dense import require_matrix_memory
from cgrn.training.hyperbf.candidates import Comparison, HyperBFOptions, Trial
from cgrn.training.hyperbf.final import FinalSolve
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

        def wrap(linear: LinearFit) -> Fitted:
            domain = linear.sites.span.domain
            return Fitted(linear.parts(), domain, None, linear, lambda rows: wrap(self.refit(rows)))

        return wrap(self.linear)._replace(held_out=self.held_out, left_out=self.left_out)


def fit_hyperbf(rows: Observations, options: HyperBFOptions) -> HyperBFFit:
    """Search on the bulk of the rows, then solve on all of them that do no harm."""
    near, far = set_far_rows_aside(rows, tuned.UNPREDICTABLE_WIDTHS)
    how: Any = {"same_units": options.same_units, "metric": options.given_metric, "is_noisy": True}

    def learn(sites: Sites) -> HyperBFFit:
        if (options.n_centers or 0) >= len(sites):
            require_matrix_memory(len(sites))
        scaled, scaling = standardize(sites, options.same_units)
        with progress("learning", 1, show=len(sites) > 300) as report:
            comparison = Comparison(scaled, options, report, sites.share, sites.groups is not None)
            best = search(comparison)
        error, left_out = np.sqrt(best.estimate) * scaling.spread, far
        final = FinalSolve(best.model, scaling, sites, error, options)
        fit, is_flat = final.solve(sites), sites.span.directions is not None
        if len(far):
            with suppress(IllConditioned, InputError):  # beside them, the others are one point
                whole = final.solve(merge_sites(rows, **how, to_rounding=is_flat))
                if final.departure(whole, fit) <= tuned.HARMLESS_DEPARTURE:
                    fit, left_out = whole, far[:0]
        scored = comparison.order[: len(best.errors)]
        held_out = at_rows(sites, scored, sites.values[scored] + best.errors * scaling.spread)
        if sites.is_replicated and not comparison.levels.gaps.any():
            # Where every input is a flag, a new row is one more reading at a known site.
            own = near if fit.sites is sites else rows
            held_out = HeldOut(own, own.values - np.nan_to_num(fit.loo_residuals()))

        def refit(others: Observations) -> LinearFit:
            return final.solve(merge_sites(others, **how, to_rounding=is_flat))

        shares = relevance(fit, sites.points, scaling.spread, options.random)
        outcome = best.model.metric, held_out.error(), shares, comparison.history, left_out
        # Too few groups take no part in the search's errors, or only one of them is held out.
        folds = partial(cross_validate, sites, lambda training: refit(training).at)
        later = folds if comparison.has_few_groups else lambda: held_out
        return HyperBFFit(fit, *outcome, later, refit)

    with serial_blas(len(rows) <= tuned.BLOCK_SITES):
        return fit_on_sites(near, learn, lambda done: done.error, **how)
