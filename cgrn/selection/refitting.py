"""A linear fit's choices on other rows, and so its predictions for rows that it has not seen."""

from collections.abc import Callable

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.span import find_box, find_span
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
        if 2 * basis.polynomials.size > len(sites):  # these sites may not determine them all
            span, degree = find_span(sites.points, find_box(sites.points)), basis.polynomials.degree
            basis = basis._replace(polynomials=find_polynomials(sites.points, span, degree))
    method = "pinv" if fit.method == "pinv" else "auto"
    return fit_linear(basis, sites, fit.smoothing, None, method, tuned.COARSEST_TOL)


def held_out_linear(fit: LinearFit) -> HeldOut:
    """Return leave-one-out predictions where they are honest and cheap; else cross-validate."""
    sites = fit.sites
    is_small = fit.method == "direct" and 1 < len(sites) <= MOST_LEFT_OUT_SINGLY
    if is_small and len(sites) == len(sites.rows) and sites.clusters is None:
        predictions = sites.grouping.first(sites.rows.values - fit.loo_residuals())
        if np.isfinite(predictions).all():
            return at_rows(sites, np.arange(len(sites)), predictions)

    def refit(training: Observations) -> Callable[[Array], Array]:
        return predictor(Network(*refit_linear(fit, training).parts(), fit.sites.span.domain))

    return cross_validate(fit.sites, refit)
