"""A linear fit's choices on other rows, and so its predictions for rows that it has not seen."""

from collections.abc import Callable

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.validation import HeldOut, at_rows, cross_validate
from cgrn.tuned.validation import MOST_LEFT_OUT_SINGLY


def refit_linear(fit: LinearFit, sites: Observations) -> LinearFit:
    """Solve at other sites with the same kernel, metric, smoothing and any fewer centres."""
    basis = fit.basis
    if fit.has_every_site:
        basis = basis._replace(centers=basis.mapped(sites.points), points=sites.points)
    method = "pinv" if fit.method == "pinv" else "auto"
    return fit_linear(basis, sites, fit.smoothing, None, method, tuned.COARSEST_TOL)


def held_out_linear(fit: LinearFit) -> HeldOut:
    """Return leave-one-out predictions where they are honest and cheap; else cross-validate."""
    sites = fit.sites
    is_small = fit.method == "direct" and 1 < len(sites) <= MOST_LEFT_OUT_SINGLY
    if is_small and len(sites) == len(sites.rows) and sites.clusters is None:
        predictions = sites.grouping.first(sites.rows.values - fit.loo_residuals())
        places = np.flatnonzero(np.isfinite(predictions).all(axis=1))
        return at_rows(sites, places, predictions[places])
    return cross_validate_linear(fit)


def cross_validate_linear(fit: LinearFit) -> HeldOut:
    """Return the predictions of `refit_linear` in each fold."""

    def refit(training: Observations) -> Callable[[Array], Array]:
        return predictor(Network(*refit_linear(fit, training).parts(), fit.sites.span.domain))

    return cross_validate(fit.sites, refit)
