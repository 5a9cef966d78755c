"""The metric and smoothing that minimise the leave-one-out error, with a centre at every site.

Many sites are cut into compact blocks, since a site is predicted mostly by its neighbours.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.spatial import KDTree

from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import kernel_triangle, monomials
from cgrn._native.threads import for_each
from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import completed, product
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.exact._projected import Cholesky
from cgrn.fitting.exact.sensitivity import LOG_SMOOTHING_BOUNDS, caution_for, sensitivity
from cgrn.fitting.hyper.contest import Contest, Geometry

# Priors, in units of minus twice a log likelihood, on a log scale or an entry of a factor.
_PRIORS = {"fixed": 0.0, "scalar": 0.1, "diagonal": 0.5, "full": 10.0}
# On a grid, a kernel that reaches only along its own line has a small leave-one-out error, and is
# useless between the lines. So it pays for being narrower than the gaps between an input's levels.
_NARROWEST, _NARROWNESS = 1.0, 1.0


class Effort(NamedTuple):
    """The most that one tuning may use."""

    rows: int  # in a block
    blocks: int
    trials: int


def n_monomials(degree: int, n_inputs: int) -> int:
    """Return the size of a polynomial."""
    return comb(n_inputs + degree, n_inputs)


def partition(table: ScaledSites, W: Array, most_rows: int) -> list[Indices]:
    """Return the rows in blocks that are compact under W: the leaves of a k-d tree, in runs."""
    n_blocks = -(-len(table.x) // most_rows)
    if n_blocks == 1:
        return [np.arange(len(table.x))]
    order = KDTree(table.mapped(W), leafsize=most_rows // 8).indices
    return np.array_split(order, n_blocks)


def _weighted_system(geometry: Geometry, table: ScaledSites) -> tuple[Array, Array, Array]:
    """Return the kernel matrix, the polynomials and the values, times the roots of the weights."""
    roots = np.sqrt(table.weights)
    polynomials = monomials(table.x, n_monomials(geometry.degree, table.x.shape[1]))
    matrix = kernel_triangle(geometry.kernel, table.mapped(geometry.W), roots)
    return matrix, polynomials * roots[:, None], table.y * roots[:, None]


def leave_one_out(geometry: Geometry, table: ScaledSites, most_rows: int) -> tuple[Geometry, Array]:
    """Return each row's error when left out of its block, with more smoothing if need be."""
    errors = np.empty_like(table.y)
    for rows in partition(table, geometry.W, most_rows):
        block = table.take(rows)
        while True:
            matrix, polynomials, y = _weighted_system(geometry, block)
            if (solver := Cholesky(matrix, polynomials)).factor(geometry.smoothing):
                break
            geometry = replace(geometry, smoothing=4 * geometry.smoothing)
        c = solver.solve(solver.reduce(np.ascontiguousarray(y.T))).T
        scale = solver.inverse_diagonal() * np.sqrt(block.weights)
        errors[rows] = c / np.maximum(scale, 1e-100)[:, None]
    return geometry, errors


class Score(NamedTuple):
    """A block's score, on the scale of minus twice a log likelihood, and its gradients."""

    value: float
    by_W: Array
    by_smoothing: float
    squares: float  # the weighted sum of squared leave-one-out errors


def score_block(geometry: Geometry, table: ScaledSites, caution: float) -> Score | None:
    """Return the leave-one-out score, with the share `caution` of the likelihood's blended in."""
    score = sensitivity(*_weighted_system(geometry, table), geometry.smoothing, caution)
    if score is None:
        return None
    roots, symmetric = np.sqrt(table.weights)[:, None], score.symmetric
    if np.any(roots != 1):
        symmetric = symmetric * roots * roots.T
    kernel, z = geometry.kernel, table.mapped(geometry.W)
    right = np.ascontiguousarray((score.c * roots).T)
    by_z = 2 * np.add(*kernel_gradients(kernel, z, z, symmetric))
    by_z += np.add(*kernel_gradients(kernel, z, z, score.left * roots, right))
    return Score(score.value, product(by_z.T, table.x), score.by_smoothing, score.squares)


class _Parameters:
    """A geometry as a vector: the log of the smoothing, then a change to the starting W."""

    def __init__(self, start: Geometry) -> None:
        self.start, (rank, n_inputs) = start, start.W.shape
        # A full change is in a frame whose first rows are W's, so a wide W can turn.
        self.frame = completed(start.W)
        size = {"fixed": 0, "scalar": 1, "diagonal": rank, "full": rank * n_inputs}[start.metric]
        self.initial = np.append(np.log(start.smoothing), np.zeros(size))

    def geometry(self, vector: Array) -> Geometry:
        W, change = self.start.W, vector[1:]
        if self.start.metric == "full":
            W = W + product(change.reshape(W.shape), self.frame)
        elif len(change):
            W = np.exp(change)[:, None] * W
        return replace(self.start, W=W, smoothing=float(np.exp(vector[0])))

    def gradient(self, geometry: Geometry, by_W: Array, by_smoothing: float) -> Array:
        by_change = np.sum(by_W * geometry.W, axis=1)
        if self.start.metric == "full":
            by_change = product(by_W, self.frame.T).ravel()
        elif self.start.metric != "diagonal":
            by_change = np.full(len(self.initial) - 1, by_change.sum())
        return np.append(by_smoothing * geometry.smoothing, by_change)


def _narrowness(geometry: Geometry, gaps: Array) -> tuple[float, Array]:
    """Return the penalty for not reaching from one level to the next, and its gradient by W."""
    lengths = np.linalg.norm(geometry.W, axis=0) + 1e-100
    excess = np.log(np.maximum(lengths * gaps / _NARROWEST, 1)) * geometry.kernel.has_width
    return _NARROWNESS * np.sum(excess**2), 2 * _NARROWNESS * excess * geometry.W / lengths**2


def _tune_one(
    contest: Contest, start: Geometry, table: ScaledSites, effort: Effort
) -> tuple[Geometry, float]:
    """Return the best geometry that L-BFGS finds, and its mean squared error on some blocks."""
    blocks = partition(table, start.W, effort.rows)
    picked = np.unique(np.linspace(0, len(blocks) - 1, effort.blocks).round().astype(int))
    tables, parameters = [table.take(blocks[i]) for i in picked], _Parameters(start)
    n, prior = sum(len(block.x) for block in tables), _PRIORS[start.metric]
    caution = caution_for(n, len(parameters.initial))
    best, trials = (np.inf, start, np.inf), 0

    def objective(vector: Array) -> tuple[float, Array]:
        nonlocal best, trials
        if trials == effort.trials or (trials and contest.seconds_left < 0):
            raise StopIteration
        trials += 1
        geometry = parameters.geometry(vector)
        parts = list(
            filter(None, for_each(partial(score_block, geometry, caution=caution), tables))
        )
        if len(parts) < len(tables):
            return 100.0, np.zeros_like(vector)
        score = Score._make(map(sum, zip(*parts, strict=True)))
        change = np.append(0, vector[1:])
        narrowness, by_W = _narrowness(geometry, contest.gaps)
        value = (score.value + prior * np.sum(change**2)) / n + narrowness
        if value < best[0]:
            best = value, geometry, score.squares / (n * table.y.shape[1])
        gradient = parameters.gradient(geometry, score.by_W + n * by_W, score.by_smoothing)
        return value, (gradient + 2 * prior * change) / n

    bounds = [LOG_SMOOTHING_BOUNDS] + [(-8.0, 8.0)] * (len(parameters.initial) - 1)
    with suppress(StopIteration):
        optimize.minimize(
            objective,
            parameters.initial,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"ftol": 5e-5},
        )
    return best[1:]


@serial_blas()
def tune(
    contest: Contest, starts: list[Geometry], table: ScaledSites, effort: Effort
) -> list[tuple[Geometry, float]]:
    """Tune from each start, side by side. Return the geometries with their mean squared errors."""

    def run(start: Geometry) -> tuple[Geometry, float]:
        try:
            return _tune_one(contest, start, table, effort)
        except KeyboardInterrupt:
            contest.call_time()  # or the other threads would run to their end
            raise

    return for_each(run, list(contest.in_time(starts)))
