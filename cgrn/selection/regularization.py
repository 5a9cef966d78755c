"""From rows and options to a radial network with fixed centres."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.bases.kernels import AnyKernel, KernelBasis, KernelSum
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.metrics import candidate_metrics
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, fit_on_sites
from cgrn.errors import InputError
from cgrn.model.kernels import RADIAL, UNITS
from cgrn.selection.centers import Placement, at_random, greedy_counts, greedy_fits
from cgrn.selection.leave_one_out import choose_theta
from cgrn.selection.length_scales import adjust_width, subsample
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.metric import Metric, MetricSearch
from cgrn.selection.rounding_noise import rounding_noise
from cgrn.selection.safeguards import (
    mean_if_better,
    quiet_interpolant,
    quieter_if_harmless,
    smoothing_by_groups,
    smoothing_for_detail,
    smoothing_for_rare_values,
)
from cgrn.solvers.choice import ProblemSize
from cgrn.solvers.interface import retry
from cgrn.solvers.whitening import require_basis_memory
from cgrn.tuned.choices import QUIETER_WIDTHS
from cgrn.tuned.hyperbf import MOST_ROUNDING_NOISE


@dataclass(frozen=True)
class RegularizationOptions:
    """The checked options of `RegularizationNetwork`. None stands for "choose", or "no limit"."""

    kernel: AnyKernel
    is_kernel_given: bool
    smoothing: Array | str
    epsilon: float | None
    degree: int
    is_degree_given: bool
    metric: str
    given_metric: Array | None
    normalize: bool
    n_centers: int | None
    centers: Array | Placement | None  # None chooses greedily
    max_error: float | None
    solver: str
    tol: float | None
    seed: int | np.random.RandomState

    @cached_property
    def random(self) -> np.random.RandomState:
        """The generator, which most small fits never use: seeding it is a tenth of their time."""
        return np.random.RandomState(self.seed) if isinstance(self.seed, int) else self.seed


class RegularizationFit(NamedTuple):
    """A fit, and its metric."""

    linear: LinearFit
    metric: Metric


def fit_regularization(rows: Observations, options: RegularizationOptions) -> RegularizationFit:
    """Choose the metric, the width, the weights of a sum and the centres, in turn; then solve."""
    how = {"same_units": options.metric == "euclidean", "metric": options.given_metric}
    fit, is_noisy = partial(_fit_sites, options), isinstance(options.smoothing, str)
    return fit_on_sites(rows, fit, lambda done: done.linear.loo_error(), is_noisy=is_noisy, **how)


def _fit_sites(options: RegularizationOptions, sites: Sites) -> RegularizationFit:
    kernel, centers, span = options.kernel, options.centers, sites.span
    count, max_error = min(options.n_centers or len(sites), len(sites)), options.max_error
    is_given = isinstance(centers, np.ndarray)
    is_exact = count == len(sites) and not (is_given or max_error or sites.source)
    if is_exact:  # refuses a fit that no solver can hold, before any work is spent on it
        rank = len(span.shift if span.given_metric is None else span.given_metric)
        ProblemSize(kernel, options.degree, count, rank, 1, None).iterates(options.solver)
    elif options.n_centers and not max_error:
        require_basis_memory(count)

    polynomials = find_polynomials(sites.points, span, options.degree)
    metrics = candidate_metrics(sites, options.metric, options.normalize, kernel.kind == RADIAL)
    smoothing = None if isinstance(options.smoothing, str) else median(options.smoothing.tolist())
    metric = Metric(*list(metrics.items())[-1], options.epsilon or 1.0)
    if kernel.kind != UNITS:  # no score applies to a sigmoid
        size = len(sites) // tuned.SITES_OVER_SAMPLE if is_exact else 0
        fixed = sites, kernel, polynomials, options.epsilon, smoothing
        search = MetricSearch(*fixed, size, lambda: options.random)
        # Between rival fits, learned scales must not decide whether rounding is an input.
        metric = search.choose(metrics, may_learn=options.metric == "auto" and sites.share == 1)
    epsilon = metric.epsilon

    def basis_on(points: Array, epsilon: float) -> KernelBasis:
        return KernelBasis.at_points(kernel, points, metric.W * epsilon, polynomials)

    is_tunable = isinstance(kernel, KernelSum) and kernel.is_tunable and kernel.kind != UNITS
    if isinstance(kernel, KernelSum) and is_tunable and len(sites) > polynomials.size + 2:
        some = sites.take(*subsample(sites, tuned.THETA_SITES + polynomials.size, options.random))
        z, P = basis_on(some.points, epsilon).centers, polynomials.at(some.points)
        kernel = choose_theta(kernel, some.clip_weights(), z, P)

    chooses_width = options.epsilon is None and kernel.has_width and kernel.kind != UNITS
    points = centers if isinstance(centers, np.ndarray) else sites.points
    if not (is_exact or max_error):
        random = options.random
        if not isinstance(centers, np.ndarray):
            # Greedy centres depend on the width, so random ones stand in while it is chosen.
            points = (centers or at_random)(sites, basis_on(points, 1).centers, count, random)
        if chooses_width:
            epsilon *= adjust_width(basis_on(points, epsilon), sites, smoothing, random)

    solve: Any = {"smoothing": options.smoothing, "tol": options.tol, "method": options.solver}

    def attempt(epsilon: float) -> tuple[LinearFit, float]:
        if is_exact or centers is not None:
            return fit_linear(basis_on(points, epsilon), sites, **solve), epsilon
        counts = greedy_counts(basis := basis_on(sites.points, epsilon), count, tuned.GREEDY_GROWTH)
        fits = greedy_fits(basis, sites, counts, max_error, **solve)
        for fit, error in fits:
            if error <= 1 if max_error else len(fit.basis.centers) == counts[-1]:
                return fit, epsilon
        raise InputError(
            f"{{max_error}} is {max_error:g}, but with {count:,} centres the largest error is "
            f"still {error * (max_error or 1):.3g}.",
            ["allow more error, more centres or less smoothing"],
        )

    # A width chosen on a subsample may be too flat to solve with on all the sites.
    steps = [epsilon * factor for factor in (tuned.NARROWINGS if chooses_width else [1])]
    (fit, epsilon), retries = retry(attempt, steps, "epsilon raised to {:g}")
    if smoothing is None and not max_error:
        fit = _safeguard(fit, options)
    elif chooses_width:
        fit, epsilon = _narrow_if_noisy(fit, epsilon, attempt)
        if options.tol is None and rounding_noise(fit).max() > MOST_ROUNDING_NOISE:
            fit = quiet_interpolant(fit)
    return RegularizationFit(fit.with_retries(retries), metric._replace(epsilon=epsilon))


def _safeguard(fit: LinearFit, options: RegularizationOptions) -> LinearFit:
    """Return the fit with other smoothing, if detail, groups, rounding or no signal ask for it."""
    if options.smoothing == "auto":
        for check in smoothing_for_detail, smoothing_by_groups, smoothing_for_rare_values:
            if ((smoothing := check(fit)) != fit.smoothing).any():
                fit = fit_linear(fit.basis, fit.sites, smoothing, options.tol, options.solver)
        if not options.is_degree_given and options.n_centers is None and fit.has_every_site:
            fit = mean_if_better(fit)
    return quieter_if_harmless(fit)


def _narrow_if_noisy(
    fit: LinearFit, epsilon: float, attempt: Callable[[float], tuple[LinearFit, float]]
) -> tuple[LinearFit, float]:
    """Return the widest fit from this one whose rounding noise is within bounds, or this one."""
    narrower = (attempt(epsilon * factor) for factor in QUIETER_WIDTHS)
    with suppress(ValueError):
        for trial in chain([(fit, epsilon)], narrower):
            if rounding_noise(trial[0]).max() <= MOST_ROUNDING_NOISE:
                return trial
    return fit, epsilon
