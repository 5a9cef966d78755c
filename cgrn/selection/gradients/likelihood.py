"""The restricted likelihood of values and slopes, and the metric and noise that maximise it.

A Gaussian process with covariance G(|z - z'|) gives slopes the covariances of its derivatives [1]_.
For two equations a f(z) + u . grad f(z) and b f(z') + w . grad f(z'), with d = z - z', the slope
s = G'/r and the curvature k = s'/r, that is

    a b G + s (b u.d - a w.d) - s u.w - k (u.d) (w.d).

References
----------
.. [1] M. D. Morris, T. J. Mitchell and D. Ylvisaker, "Bayesian design and analysis of computer
   experiments: use of derivatives in surface prediction", Technometrics 35(3), 243-255, 1993.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import distances, kernel_jets
from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY, product
from cgrn.bases.slopes import SlopePolynomials, polynomials_for
from cgrn.data.gradients import Equations
from cgrn.errors import IllConditioned
from cgrn.model.kernels import Kernel
from cgrn.selection.criteria import restricted_likelihood
from cgrn.selection.gradients.noise import pooled_variances, sum_by_column
from cgrn.selection.leave_one_out import full_inverse, minimize_score
from cgrn.solvers._projected import Cholesky
from cgrn.solvers.interface import ill_conditioned
from cgrn.tuned import gradients as tuned

_STEP = 1e-4  # of r, for the curvature's derivative, which only steers
Blocks = list[list[Equations]]  # for each set of outputs, some that are taken as independent


class Process(NamedTuple):
    """A Gaussian process on standardized sites, and its score for each equation."""

    kernel: Kernel
    degree: int
    metric: str  # what may multiply W from the left: "scalar", "diagonal" or "full"
    W: Array  # (rank, inputs)
    noise: Array  # over the signal's variance, by set of outputs: of values, then of each column
    score: float = np.inf


def covariance(
    kernel: Kernel, W: Array, block: Equations
) -> tuple[Array, Callable[[Array], Array]]:
    """Return the equations' covariance C, and the map from a symmetric S to d sum(S C) / dW."""
    site, is_value = block.site, block.column == 0
    starts, (x, v) = np.flatnonzero(is_value), np.hsplit(block.rows.points, 2)
    z, u = product(x[starts], W.T), product(v, W.T)
    r = distances(z, z)
    value, slope, curvature = kernel_jets(kernel, r)[:, site]  # each (equations, sites)
    along = np.sum(u * z[site], axis=1, keepdims=True) - product(u, z.T)  # u.d
    cosines, back = product(u, u.T), along.T[site]  # u.w, and -w.d
    matrix = (is_value[:, None] * slope + curvature * along).take(site, axis=1) * back
    matrix -= (slopes := slope.take(site, axis=1)) * cosines
    matrix[:, starts] = is_value[:, None] * value + slope * along

    def by_metric(S: Array) -> Array:
        ends = [kernel_jets(kernel, r * (1 + step))[2] for step in (_STEP, -_STEP)]
        third = ((ends[0] - ends[1]) / np.maximum(2 * _STEP * r**2, 1e-100))[site]
        at_values, turned = S[:, starts], np.add.reduceat(S * back, starts, axis=1)
        by_along = 2 * (slope * at_values + curvature * turned)
        by_square = (is_value[:, None] * slope + 2 * curvature * along) * at_values
        by_square += third * along * turned - curvature * np.add.reduceat(S * cosines, starts, 1)
        by_square = np.add.reduceat(by_square, starts)  # by half the squared distance
        by_square = by_square + by_square.T
        totals = by_along.sum(axis=1, keepdims=True)
        by_u = totals * z[site] - product(by_along, z) - 2 * product(S * slopes, u)
        by_z = by_square.sum(axis=1, keepdims=True) * z - product(by_square, z)
        by_z += np.add.reduceat(totals * u, starts) - product(by_along.T, u)
        return product(by_z.T, x[starts]) + product(by_u.T, v)

    return matrix, by_metric


class BlockScore(NamedTuple):
    """REML's score, averaged over the outputs. Its derivative by the noise is `dof - squares`."""

    value: float
    by_W: Array
    squares: Array  # of the residuals of each kind of equation, over its noise squared
    dof: Array  # left to those residuals, over its noise


def score_equations(
    process: Process, noise: Array, block: Equations, by_W: bool = True
) -> BlockScore:
    """Score one block under its row of the process's noise."""
    rows = block.rows
    matrix, by_metric = covariance(process.kernel, process.W, block)
    np.fill_diagonal(matrix, matrix.diagonal() + noise[block.column] / rows.dense_weights)
    P = SlopePolynomials(*polynomials_for(rows.points, process.degree)).at(rows.points)
    if not (factors := Cholesky(matrix, P)).factor(0):
        raise ill_conditioned(process.kernel)
    c = factors.solve(factors.reduce(np.ascontiguousarray(rows.values.T))).T
    forms, count = abs(np.sum(c * rows.values, axis=0)) + tuned.LEAST_FORM, len(c) - len(P.T)
    score = restricted_likelihood(forms, factors.log_determinant(), count)[0].mean()
    c, B = c * np.sqrt(count / forms / len(forms)), full_inverse(factors, matrix) if by_W else None
    diagonals = np.square(c).sum(axis=1), factors.inverse_diagonal() if B is None else B.diagonal()
    squares, dof = (
        sum_by_column(block.column, abs(a) / rows.dense_weights, len(noise)) for a in diagonals
    )
    slope = 0 * process.W if B is None else by_metric(B - product(c, c.T))
    return BlockScore(float(score), slope, squares, dof)


def _score(process: Process, blocks: Blocks, by_W: bool = True) -> BlockScore:
    """Return the score for each equation, with `squares` and `dof` shaped as the noise."""
    parts = [
        [score_equations(process, noise, block, by_W) for block in own]
        for noise, own in zip(process.noise, blocks, strict=True)
    ]
    value, by_metric, squares, dof = (
        np.array([sum(part[k] for part in own) for own in parts]) / count_equations(blocks)
        for k in range(4)
    )
    return BlockScore(value.sum(), by_metric.sum(axis=0), squares, dof)


def count_equations(blocks: Blocks) -> int:
    """Return the number of equations in all."""
    return sum(len(block.site) for own in blocks for block in own)


def settle_noise(process: Process, blocks: Blocks, steps: int) -> Process:
    """Return the best of the process and some steps of each noise to its fixed point.

    Those may cross many decades, each kind of equation on its own, where L-BFGS would crawl.
    """
    size, best = process.noise.shape[1], process._replace(score=np.inf)
    counts = [sum_by_column(np.hstack([one.column for one in own]), None, size) for own in blocks]
    with suppress(IllConditioned):
        for _ in range(1 + steps):
            value, _, squares, dof = _score(process, blocks, by_W=False)
            gain = best.score - value
            best = process._replace(score=value) if gain > 0 else best
            if gain < tuned.SETTLED_NOISE:
                break
            sums = squares * (squares / (dof + TINY)) ** tuned.OVERSHOOT * process.noise
            noise = np.array(list(map(pooled_variances, sums, dof, counts)))
            process = process._replace(noise=noise.clip(*tuned.NOISE_RANGE))
    return best


def tune_metric(
    start: Process, blocks: Blocks, steps: int, has_time: Callable[[], bool]
) -> Process:
    """Return the most likely W near the start, and a factor on each kind of noise."""
    metric, rank, n = start.metric, len(start.W), count_equations(blocks)
    size = {"scalar": 1, "diagonal": rank, "full": rank**2}[metric]
    widths = np.r_[np.full(size, tuned.METRIC_PRIORS[metric]), tuned.NOISE_PRIOR]

    def score(smoothing: float, p: Array) -> tuple[float, float, Array, Process]:
        change, shift = np.split(p * widths, [size])
        if metric == "full":
            W = start.W + product(change.reshape(rank, rank), start.W)
        else:
            W = np.exp(change)[:, None] * start.W
        noise = start.noise * np.exp(shift)
        noise[:, 0] = start.noise[:, 0] * smoothing / tuned.FIRST_NOISE
        process = start._replace(W=W, noise=noise + tuned.NOISE_RANGE[0])
        value, by_W, squares, dof = _score(process, blocks)
        by_p = product(by_W, start.W.T).ravel() if metric == "full" else np.sum(by_W * W, axis=1)
        by_logs = np.sum((dof - squares) * noise, axis=0)
        by_p = np.r_[by_p.reshape(size, -1).sum(axis=1), by_logs[1:].sum()] * widths
        return value, by_logs[0] / smoothing, by_p, process._replace(score=value)

    limits = *tuned.TUNING_LIMITS, steps
    best = minimize_score(score, tuned.FIRST_NOISE, len(widths), 1 / n, limits, has_time)
    return best or start
