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
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import distances, kernel_jets
from cgrn._native.types import Array
from cgrn.algebra.arrays import product
from cgrn.bases.slopes import SlopePolynomials, polynomials_for
from cgrn.data.gradients import Equations
from cgrn.model.kernels import Kernel
from cgrn.selection.criteria import restricted_likelihood
from cgrn.selection.leave_one_out import full_inverse, minimize_score
from cgrn.solvers._projected import Cholesky
from cgrn.solvers.interface import ill_conditioned
from cgrn.tuned import gradients as tuned

_STEP = 1e-4  # of r, for the curvature's derivative, which only steers


class Process(NamedTuple):
    """A Gaussian process on standardized sites, and its score for each equation."""

    kernel: Kernel
    degree: int
    metric: str  # what may multiply W from the left: "scalar", "diagonal" or "full"
    W: Array  # (rank, inputs)
    noise: Array  # variances over that of the signal: of the values, and each column's slopes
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


def score_equations(process: Process, block: Equations) -> tuple[float, Array, Array]:
    """Return REML's score, averaged over the outputs, and its derivatives by W and by the noise."""
    rows = block.rows
    matrix, by_metric = covariance(process.kernel, process.W, block)
    np.fill_diagonal(matrix, matrix.diagonal() + process.noise[block.column] / rows.dense_weights)
    P = SlopePolynomials(*polynomials_for(rows.points, process.degree)).at(rows.points)
    if not (factors := Cholesky(matrix, P)).factor(0):
        raise ill_conditioned(process.kernel)
    c = factors.solve(factors.reduce(np.ascontiguousarray(rows.values.T))).T
    forms, count = abs(np.sum(c * rows.values, axis=0)) + tuned.LEAST_FORM, len(c) - len(P.T)
    score = restricted_likelihood(forms, factors.log_determinant(), count)[0].mean()
    S = full_inverse(factors, matrix)
    S -= product(c * (count / forms / len(forms)), c.T)
    by_noise = np.bincount(block.column, S.diagonal() / rows.dense_weights, len(process.noise))
    return float(score), by_metric(S), by_noise


def tune_process(
    start: Process, blocks: list[Equations], steps: int, has_time: Callable[[], bool]
) -> Process:
    """Return the most likely process near `start`, on blocks that are taken as independent.

    The log noise of the slopes is a common part, and one for each column with a heavy-tailed prior.
    """
    metric, rank, k = start.metric, len(start.W), len(start.noise) - 1
    size = {"scalar": 1, "diagonal": rank, "full": rank**2}[metric]
    n, (common, own) = sum(len(block.site) for block in blocks), tuned.NOISE_PRIORS
    widths = np.r_[np.full(size, tuned.METRIC_PRIORS[metric]), common, np.full(k, own)]

    def score(smoothing: float, p: Array) -> tuple[float, float, Array, Process]:
        change, (shared, *logs) = np.split(p * widths, [size])
        if metric == "full":
            W = start.W + product(change.reshape(rank, rank), start.W)
        else:
            W = np.exp(change)[:, None] * start.W
        slopes = start.noise[1:] * np.exp((shared + np.sinh(logs)).clip(-50, 50))
        process = start._replace(W=W, noise=np.r_[smoothing, slopes + tuned.LEAST_NOISE])
        parts = zip(*(score_equations(process, block) for block in blocks), strict=True)
        value, by_W, by_noise = (sum(part) / n for part in parts)
        by_p = product(by_W, start.W.T).ravel() if metric == "full" else np.sum(by_W * W, axis=1)
        by_p = by_p if metric in ("full", "diagonal") else np.full(size, by_p.sum())
        by_logs = by_noise[1:] * slopes
        by_p = np.r_[by_p, by_logs.sum(), by_logs * np.cosh(logs)] * widths
        return value, by_noise[0], by_p, process._replace(score=value + p @ p / n)

    limits = *tuned.TUNING_LIMITS, steps
    best = minimize_score(score, start.noise[0], len(widths), 1 / n, limits, has_time)
    return best or start
