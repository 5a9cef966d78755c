"""HyperBF with gradients as data.

Centres at and beside the sites give the most accurate fit. Where fewer are asked for, or a search
that only values can steer, moving centres learn from that fit, at as many points as they need.
"""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import spreads
from cgrn.data.gradients import equations_per_row, slopes_of
from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.data.sampling import set_far_rows_aside
from cgrn.errors import InputError
from cgrn.selection.fitted import Fitted
from cgrn.selection.gradients.fit import GradientFit, GradientOptions, fit_gradients, gradient_sites
from cgrn.selection.gradients.values_alone import better_without_gradients
from cgrn.training.hyperbf.candidates import HyperBFOptions, Trial
from cgrn.training.hyperbf.fit import HyperBFFit, fit_hyperbf
from cgrn.training.hyperbf.relevance import relevance
from cgrn.tuned import UNPREDICTABLE_WIDTHS
from cgrn.tuned import gradients as tuned


class HyperBFGradientFit(NamedTuple):
    """What `HyperBFFit` reports, of a fit with gradients. Its `linear` has no linear map."""

    linear: GradientFit
    metric: str
    error: Array
    relevance: Array
    history: list[Trial]

    def fitted(self) -> Fitted:
        """Return it as every search does."""
        return self.linear.fitted()


def fit_hyperbf_gradients(
    rows: Observations, options: HyperBFOptions
) -> HyperBFGradientFit | HyperBFFit:
    """Fit rows that have gradients, under the options of `HyperBF`."""
    if options.optimizer != "auto":
        raise InputError("With {gradients}, {optimizer} must be left at its default.")
    deadline = time.monotonic() + (options.max_time or np.inf)
    fit = _with_gradients(rows, _with_time(options, deadline, tuned.TIME_WITH_GRADIENTS))
    if (options.n_centers or 0) <= len(fit.sites):
        rival = partial(fit_hyperbf, options=_with_time(options, deadline))
        if alone := better_without_gradients(
            rows, fit.sites.span.domain, fit.error, rival, lambda done: done.held_out()
        ):
            return alone
    spread = spreads(fit.sites.values)
    shares = relevance(fit, fit.sites.points, np.where(spread > 0, spread, 1), options.random)  # type: ignore[arg-type]
    history = [Trial("gradients", *entry) for entry in fit.history]
    return HyperBFGradientFit(fit, fit.metric, fit.error, shares, history)


def _with_time(options: HyperBFOptions, deadline: float, fraction: float = 1) -> HyperBFOptions:
    """Return the options with this fraction of the time that is left, if that is limited."""
    left = max(fraction * (deadline - time.monotonic()), 1e-3)
    return replace(options, max_time=options.max_time and left)


def _with_gradients(rows: Observations, options: HyperBFOptions) -> GradientFit:
    deadline, count = time.monotonic() + (options.max_time or np.inf), options.n_centers
    (near, far), given = set_far_rows_aside(rows, UNPREDICTABLE_WIDTHS), options.given_metric
    sites = gradient_sites(near, options.same_units, given)
    n_equations = round(len(sites) * equations_per_row(sites))
    moves = count is not None and count < n_equations and options.move_centers
    # A trend would see what a rectangular W is meant to ignore.
    has_trend = not options.rank and min(n_equations, np.inf if moves else count or np.inf) >= (
        tuned.EQUATIONS_PER_SLOPE * (1 + sites.points.shape[1])
    )
    settings = GradientOptions(
        kernels=[
            (kernel, max(kernel.default_degree, int(has_trend))) for kernel in options.kernels
        ],
        random=options.random,
        metric=options.metric if given is None else "scalar",
        radius=None if given is None else radius(sites.points, given),
        same_units=options.same_units,
        rank=options.rank,
        n_centers=None if moves else count,
        max_time=options.max_time and options.max_time / (1 + moves),
    )
    fit = fit_gradients(sites, settings)._replace(left_out=far)
    fit = fit if given is None else fit._replace(metric="fixed")
    if not moves:
        return fit
    kernels = [kernel for kernel in options.kernels if kernel.smoothness >= 1]
    return _distilled(fit, replace(_with_time(options, deadline), kernels=kernels))


def _distilled(teacher: GradientFit, options: HyperBFOptions) -> GradientFit:
    """Return moving centres fitted to the teacher. Their own misses add to its held-out errors."""
    each, (least, most) = tuned.POINTS_PER_CENTER, tuned.TAUGHT_POINTS
    points = _around(teacher, int(np.clip(each * (options.n_centers or 0), least, most)), options)
    student = fit_hyperbf(Observations(points, teacher.at(points)), options)
    linear, (rows, predictions) = student.linear, teacher.held_out[:2]
    if len(rows):
        predictions = predictions + linear.at(rows.points) - teacher.at(rows.points)
    return teacher._replace(
        basis=linear.basis,
        solution=linear.solution,
        smoothing=linear.smoothing,
        metric=student.metric,
        held_out=teacher.held_out._replace(predictions=predictions),
    )


def _around(teacher: GradientFit, count: int, options: HyperBFOptions) -> Array:
    """Return points near the sites: along lines to their neighbours, and along their slopes."""
    sites, random = teacher.sites, options.random
    z, first = teacher.basis.mapped(sites.points), random.randint(len(sites), size=count)
    ranks = np.arange(min(tuned.TAUGHT_NEIGHBOURS, len(sites))) + 1
    nearest = np.asarray(KDTree(z).query(z[first], ranks)[1])
    others = nearest[np.arange(count), random.randint(len(ranks), size=count)]
    steps = (sites.points[others] - sites.points[first]) * random.uniform(-0.5, 0.5, (count, 1))
    # Steps of up to the spacing of so many sites, if they filled a box of their spread.
    gradients, directions = slopes_of(sites)
    is_known = np.asarray(np.isfinite(gradients[first]).any(axis=1))
    reach = np.sqrt(12) * len(sites) ** (-1 / is_known.shape[1]) * is_known
    along = (reach * random.uniform(-1, 1, is_known.shape))[:, None] @ directions[first]
    lower, upper = sites.span.domain[:2]
    return np.asarray((sites.points[first] + steps + along[:, 0]).clip(lower, upper))
