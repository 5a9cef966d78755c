"""The two models that every other must beat: the mean, and ridge regression's plane."""

from dataclasses import replace
from functools import partial

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map, as_matrix, spreads
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.model.network import Network
from cgrn.model.parts import Polynomial
from cgrn.selection.blending import plane
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import cross_validate
from cgrn.solvers.svd import solve_by_svd
from cgrn.tuned.layers import NO_RIDGE


def fit_plane(rows: Observations, is_level: bool = False) -> Fitted:
    """Return the plane, or with `is_level` the mean.

    Each output's ridge, on inputs of spread 1, is that of least leave-one-out error.
    """
    sites = merge_sites(rows, False, is_noisy=True, to_rounding=True)
    span, n_outputs = sites.span, rows.values.shape[1]
    W = as_matrix(span.W)[: 0 if is_level else None]
    if len(W):
        deviations = spreads(apply_map(W, sites.points, span.shift))
        W = W[deviations > 0] / deviations[deviations > 0, None]
    judged = sites.unmerged() if sites.is_closed else sites
    ridges = _choose_ridges(judged, W) if len(W) else np.zeros(n_outputs)

    def solve(rows: Observations) -> Polynomial:
        first = rows.values[0]  # so that a constant output stays exactly that
        if not len(W):
            level = first + np.average(rows.values - first, 0, rows.weights)
            return plane(span.shift, level, np.zeros((len(W.T), n_outputs)))
        slopes, levels, _ = _solve(replace(rows, values=rows.values - first), W, span.shift, ridges)
        return plane(span.shift, first + levels[0], W.T @ slopes)

    def refit(training: Observations) -> Network:
        return Network(solve(training), [], span.domain)

    held_out, again = partial(cross_validate, sites, refit), partial(fit_plane, is_level=is_level)
    return Fitted((solve(sites), []), span.domain, held_out, refit=again)


def _solve(rows: Observations, W: Array, shift: Array, ridges: Array) -> tuple[Array, Array, Array]:
    return solve_by_svd(apply_map(W, rows.points, shift), np.ones((len(rows), 1)), rows, ridges)


def _choose_ridges(sites: Sites, W: Array) -> Array:
    ridges = np.r_[NO_RIDGE**2, np.logspace(*tuned.LINE_PENALTIES)] * sites.dense_weights.mean()
    some = sites.take(slice(None, None, -(-sites.values.size // tuned.MOST_HELD_OUT)))
    y = (some.values - some.values[0]) / np.maximum(spreads(some.values), 1e-300)
    tiled, shift = replace(some, values=np.tile(y, len(ridges))), sites.span.shift
    slopes, levels, leverages = _solve(tiled, W, shift, ridges.repeat(y.shape[1]))
    residuals = tiled.values - levels - apply_map(W, some.points, shift) @ slopes
    squares = some.dense_weights @ (residuals / np.maximum(1 - leverages, 1e-12)) ** 2
    return np.asarray(ridges[squares.reshape(len(ridges), -1).argmin(axis=0)])
