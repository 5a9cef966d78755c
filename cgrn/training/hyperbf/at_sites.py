"""Candidates whose centres are at sites: at every one, or at those chosen greedily."""

from collections import deque
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials, n_monomials
from cgrn.data.observations import Observations
from cgrn.data.span import find_box, find_span
from cgrn.model.kernels import Kernel
from cgrn.selection.centers import greedy_counts, greedy_fits
from cgrn.training.hyperbf.candidates import (
    Candidate,
    Comparison,
    SiteCenters,
    akaike_factor,
    better,
)
from cgrn.training.hyperbf.tuning import Tuned, block_residuals, tune

AtSites = Candidate[SiteCenters]


def tunable_kernels(comparison: Comparison) -> list[Kernel]:
    """Return those that may be tuned with centres at sites."""
    options, d = comparison.options, comparison.rows.points.shape[1]
    most = min(options.n_centers or comparison.n_sites, comparison.n_sites, tuned.POLYNOMIAL_SITES)
    # A polynomial in x would see what a rectangular W is meant to ignore.
    kernels = [kernel for kernel in options.kernels if not (options.rank and kernel.min_degree > 0)]
    kernels = [kernel for kernel in kernels if 2 * n_monomials(kernel.default_degree, d) <= most]
    return kernels if options.optimizer == "auto" else []


def search_metric(comparison: Comparison, moving: Candidate[Any]) -> AtSites:
    """Tune a metric with a scale for each axis, and compare it with one that mixes the axes."""
    unmixed, options = search_unmixed(comparison), comparison.options
    may_mix = options.metric == "full" or (options.metric == "auto" and comparison.has_time())
    if not may_mix or comparison.rows.points.shape[1] == 1:
        return unmixed
    start = unmixed.model
    if options.rank or (moving.model.metric == "full" and moving.loss < unmixed.loss):
        # Moving centres find directions well, but their kernel and width may not suit every site.
        starts = [SiteCenters(k, "scalar", moving.model.W) for k in tunable_kernels(comparison)]
        start, _ = min(tune(comparison, starts, tuned.SMALL_BLOCK, "rescaling"), key=lambda t: t[1])
    [(model, _)] = tune(comparison, [start._replace(metric="full")], tuned.LARGE_BLOCK, "mixing")
    mixed = record_exact(comparison, "mixing", model)
    return mixed if options.metric == "full" else better(unmixed, mixed)


def search_unmixed(comparison: Comparison) -> AtSites:
    """Tune each kernel on small blocks, and then the best two on large ones."""
    options, (n, d) = comparison.options, comparison.rows.points.shape
    metrics = ["diagonal" if options.metric in ("auto", "full") else options.metric]
    metrics += ["scalar"] * (options.metric == "auto" and d > max(n / tuned.ROWS_PER_SCALE, 1))
    W = np.eye(d) * (1 if options.metric == "fixed" else tuned.FIRST_RADIUS / np.sqrt(d))
    starts = [SiteCenters(k, metric, W) for k in tunable_kernels(comparison) for metric in metrics]
    size = n if n <= tuned.UNSPLIT_SITES else tuned.SMALL_BLOCK
    tried = tune(comparison, starts, size, "screening")

    def merit(entry: Tuned) -> float:
        # Twice the AIC penalty: with AIC alone, a scale for each axis often wins on pure noise.
        return entry[1] * _optimism(entry[0], n) ** 2 / tuned.TREND_BONUS ** entry[0].has_trend

    leader, (sites_each, each) = min(tried, key=merit)[0], tuned.ROOM_FOR_TREND
    has_room = min(n, sites_each * (options.n_centers or n)) > each * (d + 1)
    if has_room and not (leader.degree or options.rank):
        tried += tune(comparison, [SiteCenters(*leader[:2], W, has_trend=True)], size, "screening")
    best, *others = (model for model, _ in sorted(tried, key=merit))
    if size == n:
        return record_exact(comparison, "tuning", best)
    # The runner-up is the best with another kernel, since small blocks may misjudge smoothness.
    starts = [best, *[model for model in others if model.kernel != best.kernel][:1]]
    size = n if n <= 2 * tuned.UNSPLIT_SITES else tuned.LARGE_BLOCK
    tried = tune(comparison, starts, size, "final")
    last = [record_exact(comparison, "tuning", model) for model, _ in tried]
    return min(last, key=lambda candidate: candidate.estimate.mean())


def _optimism(model: SiteCenters, n: float) -> float:
    """Return Akaike's factor for the parameters that the model has tuned."""
    return akaike_factor(2 + len(model.W) * (model.metric == "diagonal"), n)


def record_exact(comparison: Comparison, stage: str, model: SiteCenters, size: int = 0) -> AtSites:
    """Record the model by its leave-one-out errors in blocks of `size`, or `BLOCK_SITES`."""
    model, errors = block_residuals(model, comparison.rows, size or tuned.BLOCK_SITES)
    if model.metric == "full":
        errors = errors[: len(comparison.held_out)]
        return comparison.record(stage, model, comparison.n_sites, errors)
    # Heavy tails let a few rows decide the tuning. So use the effective sample size
    # 3 (sum e^2)^2 / sum e^4, which is n for Gaussian errors.
    squares = comparison.rows.dense_weights * np.square(errors).mean(axis=1) + 1e-100
    count = np.clip(3 * squares.sum() ** 2 / (squares @ squares), tuned.LEAST_HELD_OUT, len(errors))
    return comparison.record(stage, model, comparison.n_sites, errors, _optimism(model, count))


def doubling_fits(basis: KernelBasis, rows: Observations, most: int, smoothing: Any) -> Any:
    """Yield greedy fits on twice as many centres each time."""
    counts = greedy_counts(basis, most, tuned.THINNING_GROWTH)
    return (f for f, _ in greedy_fits(basis, rows, counts, smoothing=smoothing, method="direct"))


def record_greedy(comparison: Comparison, model: SiteCenters, count: int) -> AtSites:
    """Record the model with centres at this many sites."""
    rows, x, held_out = comparison.training, comparison.training.points, comparison.held_out
    polynomials = find_polynomials(x, find_span(x, find_box(x, same_units=True)), model.degree)
    fits = doubling_fits(
        KernelBasis.at_points(model.kernel, x, model.W, polynomials), rows, count, "auto"
    )
    errors = deque(fits, maxlen=1)[0].at(held_out.points) - held_out.values
    return comparison.record("greedy", model._replace(n_centers=count), count, errors)
