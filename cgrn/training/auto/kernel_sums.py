"""A smooth radial kernel plus a rough tensor one, each with its own scale along every axis.

    K(x, t) = theta_1 G(|A_1 (x - t)|) + theta_2 exp(-|A_2 (x - t)|_1)

This is eq. 12 of the memo with its eq. 6 as a summand. Measured tables often hold a smooth law and
local departures from it, along other inputs; one kernel must settle between the two. The second is
also the limit of a forest of random trees [1], and fits what trees fit well.

References
----------
.. [1] M. Balog, B. Lakshminarayanan, Z. Ghahramani, D. M. Roy and Y. W. Teh, "The Mondrian
   kernel", Uncertainty in Artificial Intelligence 32, 32-41, 2016.
"""

import time
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import distances, kernel_values
from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map, as_matrix, compose, product
from cgrn.algebra.threads import map_blocks, serial_blas
from cgrn.bases.kernels import KernelBasis, KernelSum, kernel_terms
from cgrn.bases.polynomials import constant, find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.scaling import Scaling, standardize
from cgrn.data.sites import Sites, merge_sites
from cgrn.model.kernels import TENSOR, Kernel, get_kernel
from cgrn.selection import leave_one_out as loo
from cgrn.selection.fitted import Fitted
from cgrn.selection.length_scales import some_outputs
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.rounding_noise import limit_rounding_noise
from cgrn.selection.validation import HeldOut, at_rows
from cgrn.solvers.vecchia import VecchiaSolver
from cgrn.training.hyperbf.blocks import partition, take_block
from cgrn.training.hyperbf.candidates import akaike_factor
from cgrn.training.hyperbf.levels import Levels
from cgrn.tuned import FIRST_SMOOTHING
from cgrn.tuned import auto as tuned

_SMOOTH, _ROUGH = get_kernel("gaussian"), get_kernel("exponential", TENSOR)


class TunedSum(NamedTuple):
    """A kernel on standardized points, and its RMS error within blocks, over the spread of y."""

    kernel: KernelSum
    smoothing: float
    scaling: Scaling
    error: float
    n_parameters: int


def first_kernel(points: Array, learned: tuple[Kernel, Array] | None) -> KernelSum:
    """Return the sum that tuning starts from: round, but for a `learned` radial kernel and map."""
    axes = np.eye(points.shape[1])
    if learned is not None and len(axes) > tuned.MOST_AXES:
        axes = axes[np.sort(np.argsort(-np.linalg.norm(learned[1], axis=0))[: tuned.MOST_AXES])]
    A = axes * tuned.FIRST_RADIUS / np.sqrt(len(axes))
    summands = learned or (_SMOOTH, A), (_ROUGH, A)
    return KernelSum("sum", summands, np.array(tuned.FIRST_WEIGHTS), is_tunable=False)


def with_logs(start: KernelSum, logs: Array) -> KernelSum:
    """Return the sum with factors exp(logs) on each summand's weight and then its rows of A."""
    own = np.split(np.exp(logs), np.cumsum([1 + len(A) for _, A in start.summands])[:-1])
    summands = tuple((G, p[1:, None] * A) for (G, A), p in zip(start.summands, own, strict=True))
    return start._replace(summands=summands, theta=start.theta * [p[0] for p in own])


def score_sum(kernel: KernelSum, smoothing: float, rows: Observations) -> tuple[Any, ...]:
    """Return `score_block`, its derivative by the smoothing, and its gradient by those logs."""
    ones = np.ones((len(rows), 1))
    score = loo.score_block(kernel, rows.points, ones, rows, smoothing, tuned.LIKELIHOOD_WEIGHT)
    # Every kernel matrix is symmetric, so twice the upper triangle can stand for both.
    by_K, by_logs = product(score.left, score.right.T), []
    by_K += score.symmetric
    by_K += score.symmetric
    by_K[np.diag_indices(len(rows))] -= score.symmetric.diagonal()
    for (G, A), theta in zip(kernel.summands, kernel.theta, strict=True):
        K = kernel_values(G, z := apply_map(A, rows.points), z)
        K *= by_K
        if G.kind == TENSOR:  # d exp(-sum_j |z_j|) / d log scale_j = -|z_j| exp(...)
            by_scales = [-np.vdot(K, distances(u, u)) for u in z.T.copy()[:, :, None]]
        else:
            by_scales = np.sum(np.add(*kernel_gradients(G, z, z, by_K)) * z, axis=0)
        by_logs += [theta * value for value in (K.sum(), *by_scales)]
    return score.value, score.by_smoothing, np.array(by_logs)


def tune_sum(sites: Sites, guide: LinearFit | None, may_mix: bool, deadline: float) -> TunedSum:
    """Tune the weights, the scales and the smoothing together, on compact blocks of the sites.

    `guide` is a fit of one kernel, whose metric says which sites are near. With `may_mix` that
    kernel and metric are the first summand, whose errors are then honest only on other rows.
    """
    rows, scaling = standardize(sites, same_units=False)
    rows, levels = rows.take(slice(None), some_outputs(rows)), Levels(rows.points)
    W, learned = np.eye(rows.points.shape[1]), None
    if guide is not None and isinstance(G := guide.basis.kernel, Kernel) and G.min_degree < 0:
        W = as_matrix(guide.basis.W) @ _inverse(scaling.W)
        learned = G, W
    start = first_kernel(rows.points, learned)
    if not may_mix:
        start = start._replace(summands=((_SMOOTH, start.summands[1][1]), start.summands[1]))
    size, n_blocks = tuned.MANY_BLOCKS if may_mix else tuned.FEW_BLOCKS
    parts = partition(rows, W, size, levels.spanned())
    parts = parts[:: -(-len(parts) // n_blocks)]
    blocks, n = [take_block(rows, part) for part in parts], sum(map(len, parts))

    def score(smoothing: float, logs: Array) -> tuple[float, float, Array, Any]:
        kernel = with_logs(start, logs)
        scores = map_blocks(partial(score_sum, kernel, smoothing), blocks)
        value, by_smoothing, by_logs = (sum(part) / n for part in zip(*scores, strict=True))
        penalties = [(*levels.narrowness(A), A) for _, A in kernel.summands]
        by_logs += np.concatenate([np.append(0, np.sum(g * A, axis=1)) for _, g, A in penalties])
        return value + sum(p for p, *_ in penalties), by_smoothing, by_logs, (kernel, smoothing)

    n_logs = sum(1 + len(A) for _, A in start.summands)
    effort = tuned.SCALE_PRIOR / n, tuned.TUNING_LIMITS, lambda: time.monotonic() < deadline
    kernel, smoothing = loo.minimize_score(score, FIRST_SMOOTHING, n_logs, *effort) or (start, 1)

    def error_of(kernel: KernelSum) -> float:
        squares = [one.mean_square(_left_out(kernel, smoothing, one)) for one in blocks]
        return float(np.sqrt(np.mean(squares)))

    alone = (
        kernel._replace(summands=(one,), theta=t[None]) for one, t in zip(*kernel[1:3], strict=True)
    )
    with serial_blas():
        options = [(error_of(one), one) for one in (*alone, kernel)]
    least = min(error for error, _ in options)
    error, kernel = next(one for one in options if one[0] <= (1 + tuned.NEGLIGIBLE_SUMMAND) * least)
    return TunedSum(kernel, smoothing, scaling, error, n_logs)


def _inverse(W: Array) -> Array:
    """Return a right inverse of a map whose columns may be in very different units."""
    lengths = np.hypot.reduce(matrix := as_matrix(W), axis=0)
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return np.asarray(scales[:, None] * np.linalg.pinv(matrix * scales))


def _left_out(kernel: KernelSum, smoothing: float, rows: Observations) -> Array:
    """Return the prediction less the value, at each site when it or its group is left out."""
    factors, matrix, c = loo.factor_block(
        kernel, rows.points, np.ones((len(rows), 1)), rows, smoothing
    )
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    residuals = loo.group_residuals(loo.full_inverse(factors, matrix), c, groups)
    return np.asarray(-residuals / np.sqrt(rows.dense_weights)[:, None])


def _in_users_units(tuned_sum: TunedSum) -> KernelSum:
    """Return the kernel on x - origin. A map that is diagonal is kept as one, for quick calls."""
    maps = [(G, compose(A, tuned_sum.scaling.W)) for G, A in tuned_sum.kernel.summands]
    flat = [(G, A.diagonal().copy() if _is_diagonal(A) else A) for G, A in maps]
    return tuned_sum.kernel._replace(summands=tuple(flat))


def _is_diagonal(A: Array) -> bool:
    return len(A) == len(A.T) and np.count_nonzero(A) == np.count_nonzero(A.diagonal())


def solve_sum(tuned_sum: TunedSum, rows: Observations, most: int, deadline: float) -> Fitted:
    """Return the fit with a centre at every site, or at a random `most` of them."""
    sites = merge_sites(rows, False, is_noisy=True, to_rounding=True)
    if len(sites) > min(most, tuned.MOST_DENSE_SITES):
        return _iterate(tuned_sum, sites, most, deadline, {})
    kernel, smoothing, scaling, _, n_parameters = tuned_sum
    polynomials, ones = find_polynomials(sites.points, sites.span, 0), np.ones(len(scaling.origin))
    basis = KernelBasis.at_points(_in_users_units(tuned_sum), sites.points, ones, polynomials)
    fit = limit_rounding_noise(fit_linear(basis, sites, smoothing * scaling.weight, None, "direct"))

    def held_out() -> HeldOut:
        scaled, places = standardize(sites, same_units=False)[0], np.arange(len(sites))
        errors = _left_out(kernel, fit.smoothing.max() / scaling.weight, scaled) * scaling.spread
        n_units = len(sites if scaled.groups is None else np.unique(scaled.groups))
        optimism = akaike_factor(n_parameters, np.sqrt(n_units * len(sites)))
        return at_rows(sites, places, sites.values + np.sqrt(optimism) * errors)

    refit = partial(solve_sum, tuned_sum, most=most, deadline=deadline)
    return Fitted(fit.parts(), sites.span.domain, held_out, fit, refit)


def _iterate(
    tuned_sum: TunedSum, sites: Sites, most: int, deadline: float, known: dict[bytes, Array]
) -> Fitted:
    """Solve about the mean, starting from the coefficients that are `known` at some points."""
    kernel, smoothing, (origin, W, mean, spread, weight), error, _ = tuned_sum
    is_new = np.array([point.tobytes() not in known for point in sites.points])
    order = np.random.default_rng(0).permutation(len(sites))
    some = sites.clip_weights().take(order[np.argsort(is_new[order], kind="stable")][:most])
    keys, zeros = [point.tobytes() for point in some.points], np.zeros(len(mean))
    start = np.array([known.get(key, zeros) for key in keys]) if known else None
    x = apply_map(W, some.points, origin)
    scaled = replace(some, points=x, values=(some.values - mean) / spread)
    solver = VecchiaSolver(kernel, scaled, smoothing * weight)
    steps, most_steps = count(1), tuned.SOLVED_PAIRS[bool(known)] / len(some) ** 2

    def may_go_on() -> bool:
        return next(steps) < most_steps and time.monotonic() < deadline

    c = solver.solve(zeros + tuned.SOLVED_RESIDUAL * error, start, may_go_on)

    def refit(rows: Observations) -> Fitted:
        others = merge_sites(rows, False, is_noisy=True, to_rounding=True)
        return _iterate(tuned_sum, others, most, deadline, dict(zip(keys, c, strict=True)))

    centers, ones = some.points - origin, np.ones(len(origin))
    terms = kernel_terms(_in_users_units(tuned_sum), origin, ones, centers, c * spread)
    return Fitted((constant(len(origin), mean), terms), sites.span.domain, refit=refit)
