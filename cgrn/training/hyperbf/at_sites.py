"""Candidates whose centres are at sites: at every one, or at those chosen greedily."""

from collections import deque
from operator import attrgetter
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import monomials
from cgrn._native.types import Array
from cgrn.algebra._rank import clearly_independent
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials, n_monomials
from cgrn.data.observations import Observations
from cgrn.data.span import find_box, find_span
from cgrn.model.kernels import Kernel
from cgrn.selection.centers import greedy_counts, greedy_fits
from cgrn.training.hyperbf.blocks import leave_out, partition
from cgrn.training.hyperbf.candidates import (
    Candidate,
    Comparison,
    SiteCenters,
    akaike_factor,
    better,
)
from cgrn.training.hyperbf.screening import Screening, n_parameters
from cgrn.training.hyperbf.tuning import band_excess, tune
from cgrn.tuned import hyperbf as limits

AtSites = Candidate[SiteCenters]
_LOSS = attrgetter("loss")


def tunable_kernels(comparison: Comparison) -> list[Kernel]:
    """Return those that may be tuned with centres at sites."""
    options, d = comparison.options, comparison.rows.points.shape[1]
    most = min(options.n_centers or comparison.n_sites, comparison.n_sites, tuned.POLYNOMIAL_SITES)
    # A polynomial in x would see what a rectangular W is meant to ignore.
    kernels = [kernel for kernel in options.kernels if not (options.rank and kernel.min_degree > 0)]
    kernels = [kernel for kernel in kernels if 2 * n_monomials(kernel.default_degree, d) <= most]
    return kernels if options.optimizer == "auto" else []


def search_unmixed(comparison: Comparison) -> AtSites:
    """Tune each kernel on small blocks, and then the best two on large ones."""
    n = len(comparison.rows)
    size = n if n <= tuned.UNSPLIT_SITES else tuned.SMALL_BLOCK
    tried = Screening(comparison, tunable_kernels(comparison), size).run()
    finalists = tried[:1]
    if size < n:
        # The runner-up is the best with another kernel, since small blocks may misjudge smoothness.
        best, *others = (entry.model for entry in tried)
        starts = [best, *[model for model in others if model.kernel != best.kernel][:1]]
        size = n if n <= 2 * tuned.UNSPLIT_SITES else tuned.LARGE_BLOCK
        tried = finalists = tune(comparison, starts, size, "final")
    last = [record_exact(comparison, "tuning", entry.model) for entry in finalists]
    if _may_curve(comparison, start := min(tried, key=_LOSS).model):
        [entry] = tune(comparison, [start._replace(is_curved=True)], size, "curving")
        last.append(record_exact(comparison, "tuning", entry.model))
    return min(last, key=attrgetter("risk"))


def _may_curve(comparison: Comparison, model: SiteCenters) -> bool:
    """Whether to try a quadratic trend, for data so smooth that rounding noise limits the fit.

    A flat kernel would leave the low orders free, with huge coefficients. A polynomial does too.
    """
    options, (n, d) = comparison.options, comparison.rows.points.shape
    is_free = not (options.rank or options.n_centers) and comparison.has_time()
    has_room = limits.SITES_PER_MONOMIAL * n_monomials(2, d) <= n <= tuned.BLOCK_SITES
    if not (is_free and has_room and model.degree < 2 and model.smoothing < limits.NEARLY_EXACT):
        return False
    is_flat = model.kernel.has_width and model.kernel.smoothness > 2
    return is_flat and clearly_independent(monomials(comparison.rows.points, n_monomials(2, d)))


def search_mixed(comparison: Comparison, unmixed: AtSites, W: Array | None = None) -> AtSites:
    """Return a metric that mixes the axes, tuned from this W or from the unmixed; or else that."""
    start, options = unmixed.model, comparison.options
    may_mix = options.metric == "full" or (options.metric == "auto" and comparison.has_time())
    if not may_mix or comparison.rows.points.shape[1] == 1:
        return unmixed
    if W is not None:
        # Moving centres find directions well, but their kernel and width may not suit every site.
        start = SiteCenters(start.kernel, "scalar", W, tolerance=start.tolerance)
        starts = [start._replace(kernel=kernel) for kernel in tunable_kernels(comparison)]
        start = min(tune(comparison, starts, tuned.SMALL_BLOCK, "rescaling"), key=_LOSS).model
    elif options.metric == "auto" and not n_parameters(start):
        return unmixed
    [entry] = tune(comparison, [start._replace(metric="full")], tuned.LARGE_BLOCK, "mixing")
    return record_exact(comparison, "mixing", entry.model)


def choose_metric(comparison: Comparison, unmixed: AtSites, mixed: AtSites) -> AtSites:
    """Return the one that mixes the axes if that was asked for, or does clearly better."""
    return mixed if comparison.options.metric == "full" else better(comparison, unmixed, mixed)


def record_exact(comparison: Comparison, stage: str, model: SiteCenters, size: int = 0) -> AtSites:
    """Record the model by its errors at sites left out of blocks of `size`, or `BLOCK_SITES`."""
    rows, n, size = comparison.rows, comparison.n_sites, size or tuned.BLOCK_SITES
    blocks = partition(rows, model.W, size, comparison.levels.spanned())
    model, errors, dof, single = leave_out(model, rows, blocks)
    excess = band_excess(comparison, model, tuned.SMALL_BLOCK) if comparison.levels.coarse else 0
    if model.metric == "full":
        errors, optimism = errors[: len(comparison.held_out)], 0.0
    else:
        # Heavy tails let a few rows decide the tuning. So use the effective sample size
        # 3 (sum e^2)^2 / sum e^4, which is n for Gaussian errors.
        squares = rows.dense_weights * np.square(errors).mean(axis=1) + 1e-100
        squares = squares if rows.groups is None else np.bincount(rows.groups, squares)
        count = np.clip(
            3 * squares.sum() ** 2 / (squares @ squares), tuned.LEAST_HELD_OUT, len(errors)
        )
        optimism = akaike_factor(n_parameters(model, limits.PICKING_OPTIMISM), count)
    candidate = comparison.record(stage, model, n, errors, optimism, excess)
    thinned = min(n, limits.CENTERS_PER_DOF * max(dof, 1)) if n <= tuned.BLOCK_SITES else n
    return candidate._replace(model=model._replace(dof=dof, single=single), n_centers=int(thinned))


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
