"""Candidates whose centres are at sites: at every one, or at those chosen greedily."""

from collections import deque
from functools import partial

import numpy as np

from cgrn import tuned
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.span import find_box, find_span
from cgrn.selection.centers import greedy_fits
from cgrn.selection.linear_fit import fit_linear
from cgrn.training.hyperbf.candidates import (
    Candidate,
    Comparison,
    HyperBFOptions,
    MovingCenters,
    SiteCenters,
    better,
)
from cgrn.training.hyperbf.tuning import block_residuals, tune

AtSites = Candidate[SiteCenters]


def _n_blocks(comparison: Comparison) -> int:
    return 2 if len(comparison.rows) <= tuned.BLOCK_SITES else 4


def search_metric(
    comparison: Comparison, options: HyperBFOptions, moving: Candidate[MovingCenters]
) -> AtSites:
    """Tune a metric with a scale for each axis, and compare it with one that mixes the axes."""
    unmixed, blocks, rows = (
        search_unmixed(comparison, options),
        _n_blocks(comparison),
        comparison.training,
    )
    may_mix = options.metric == "full" or (options.metric == "auto" and comparison.has_time())
    if not may_mix or rows.points.shape[1] == 1:
        return unmixed
    # A full metric has many parameters, so it must not see the rows that it is compared on.
    start = unmixed.model
    if options.rank or (moving.model.metric == "full" and moving.loss < unmixed.loss):
        # Moving centres find directions well, but their kernel and width may not suit every site.
        starts = [SiteCenters(kernel, "scalar", moving.model.W) for kernel in options.kernels]
        effort = tuned.SMALL_BLOCK, blocks, tuned.TRIALS["rescaling"]
        start = min(tune(comparison, starts, rows, effort), key=lambda entry: entry[1])[0]
    effort = tuned.LARGE_BLOCK, blocks, tuned.TRIALS["mixing"]
    [(model, _)] = tune(comparison, [start._replace(metric="full")], rows, effort)
    mixed = record_exact(comparison, "mixing", model)
    return mixed if options.metric == "full" else better(unmixed, mixed)


def search_unmixed(comparison: Comparison, options: HyperBFOptions) -> AtSites:
    """Tune each kernel on small blocks, and then the best two on large ones."""
    rows, blocks, (n, d) = comparison.rows, _n_blocks(comparison), comparison.rows.points.shape
    metrics = ["diagonal" if options.metric in ("auto", "full") else options.metric]
    metrics += ["scalar"] * (options.metric == "auto" and d > max(n / tuned.ROWS_A_SCALE, 1))
    W = np.eye(d) * (1 if options.metric == "fixed" else tuned.FIRST_RADIUS / np.sqrt(d))
    starts = [SiteCenters(kernel, metric, W) for kernel in options.kernels for metric in metrics]
    is_small = n <= tuned.UNSPLIT_SITES
    effort = (
        tuned.UNSPLIT_SITES if is_small else tuned.SMALL_BLOCK,
        2 * blocks,
        tuned.TRIALS["screening"],
    )
    tried = tune(comparison, starts, rows, effort)

    def merit(entry: tuple[SiteCenters, float]) -> float:
        # Twice Akaike's price: at the single one, pure noise would often win its scales.
        return entry[1] * _optimism(entry[0], n) ** 2 / tuned.TREND_BONUS ** entry[0].has_trend

    leader, (sites_each, each) = min(tried, key=merit)[0], tuned.ROOM_FOR_TREND
    has_room = min(n, sites_each * (options.n_centers or n)) > each * (d + 1)
    if has_room and not (leader.degree or options.rank):
        tried += tune(comparison, [SiteCenters(*leader[:2], W, has_trend=True)], rows, effort)
    best, *others = (model for model, _ in sorted(tried, key=merit))
    if is_small:
        return record_exact(comparison, "tuning", best)
    # The runner-up is the best with another kernel, since small blocks may misjudge smoothness.
    starts = [best, *[model for model in others if model.kernel != best.kernel][:1]]
    effort = n if n <= 2 * tuned.UNSPLIT_SITES else tuned.LARGE_BLOCK, blocks, tuned.TRIALS["final"]
    last = [
        record_exact(comparison, "tuning", model)
        for model, _ in tune(comparison, starts, rows, effort)
    ]
    return min(last, key=lambda candidate: candidate.estimate.mean())


def _optimism(model: SiteCenters, n: float) -> float:
    """Return Akaike's factor, exp(2 k / n), on a mean squared error that k parameters were tuned to."""
    return float(np.exp(min(2 * (2 + len(model.W) * (model.metric == "diagonal")) / n, 3)))


def record_exact(
    comparison: Comparison, stage: str, model: SiteCenters, most_rows: int = tuned.BLOCK_SITES
) -> AtSites:
    """Record a centre at every site, by its leave-one-out errors in blocks of this size."""
    model, errors = block_residuals(model, comparison.rows, most_rows)
    if model.metric == "full":
        return comparison.record(
            stage, model, comparison.n_sites, errors[: len(comparison.held_out)]
        )
    # With heavy tails, a few rows decide the tuning: count the normal rows that would weigh alike.
    squares = comparison.rows.dense_weights * np.square(errors).mean(axis=1) + 1e-100
    count = min(
        max(3 * squares.sum() ** 2 / (squares @ squares), tuned.LEAST_HELD_OUT), len(errors)
    )
    return comparison.record(stage, model, comparison.n_sites, errors, _optimism(model, count))


def record_greedy(comparison: Comparison, model: SiteCenters, count: int) -> AtSites:
    """Record the model with centres at this many sites."""
    rows, held_out = comparison.training, comparison.held_out
    span = find_span(rows.points, find_box(rows.points, same_units=True))
    polynomials = find_polynomials(rows.points, span.shift, span.W, model.degree)
    basis = KernelBasis.on(model.kernel, rows.points, model.W, polynomials)
    fits = greedy_fits(
        basis,
        rows,
        partial(fit_linear, sites=rows, smoothing="auto", method="direct"),
        count,
        tuned.THINNING_GROWTH,
    )
    errors = deque(fits, maxlen=1)[0][0].at(held_out.points) - held_out.values
    return comparison.record("greedy", model._replace(n_centers=count), count, errors)
