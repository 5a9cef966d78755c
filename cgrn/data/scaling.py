"""Standardized sites, which is how every nonlinear search sees its data."""

from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.algebra.arrays import as_matrix, spreads
from cgrn.data.observations import Observations
from cgrn.data.outliers import bulk
from cgrn.data.sites import Sites


class Scaling(NamedTuple):
    """From the user's X, Y and w to x = W (X - origin), y = (Y - mean) / spread and w / weight."""

    origin: Array
    W: Array
    mean: Array
    spread: Array
    weight: float


def standardize(sites: Sites, same_units: bool) -> tuple[Observations, Scaling]:
    """Return the sites with inputs and outputs of mean 0 and spread 1, and weights of mean 1.

    Constant inputs are left out, and nothing varies across the span. Under a given metric, the
    inputs are its own coordinates. With `same_units`, they keep their proportions. All is rounded
    to a grid, so that other units or another origin nearly always give the very same numbers.
    The rows are numbered from 0, and their groups are the sites' `clusters`.
    """
    groups, sites, span = sites.clusters, sites.clip_weights(), sites.span
    origin, W, varies = span.domain.anchor, span.given_metric, span.box.scales != 0
    if W is None:
        origin = origin + (sites.points - origin).mean(axis=0)
        widths = [np.ptp(bulk(column) or [0, np.inf]) for column in sites.points.T]
        deviations = np.minimum(spreads(sites.points), widths)
        if same_units:
            deviations[:] = deviations.max()
        W = span.restrict(np.divide(1, deviations, out=np.zeros_like(origin), where=varies))
        if not varies.all():
            W = as_matrix(W)[varies if varies.any() else [0]]
    values, weights = sites.values, sites.dense_weights
    mean = values[0] + np.average(values - values[0], axis=0, weights=weights)
    spread = spreads(values, weights)
    scaling = Scaling(origin, W, mean, np.where(spread > 0, spread, 1), weights.mean())
    x, y = project(sites.points, origin, W), (values - mean) / scaling.spread
    x, y = (np.rint(table / tuned.SEARCH_GRID) * tuned.SEARCH_GRID for table in (x, y))
    weights = (weights / scaling.weight).astype(np.float32).astype(np.float64)
    given = None if sites.weights is None else weights
    return Observations(x, y, given, np.arange(len(x)), groups), scaling
