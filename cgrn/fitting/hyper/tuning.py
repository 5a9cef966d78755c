"""The metric and smoothing that minimise the leave-one-out error, with a centre at every site.

With B the map from y to c, the residual without site i is c_i / B_ii. Unlike the marginal
likelihood, this error stays a good guide when no kernel quite suits the function. Many sites are
cut into compact blocks, since a site is predicted mostly by its neighbours.
"""

from contextlib import suppress
from dataclasses import replace
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.spatial import KDTree

from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import kernel_triangle, monomials
from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import completed, gram, product
from cgrn.fitting.exact._projected import Cholesky
from cgrn.fitting.hyper.contest import Contest, Geometry
from cgrn.fitting.hyper.table import Table
from cgrn.model.kernels import Kernel

_LOG_SMOOTHING = (np.log(1e-12), np.log(1e3))
# Priors, in units of minus twice a log likelihood, on the log of a scale and on an entry of a factor.
_PRIORS = {"fixed": 0.0, "scalar": 0.1, "diagonal": 0.5, "full": 10.0}


class Effort(NamedTuple):
    """The most that one tuning may use."""

    rows: int  # in a block
    blocks: int
    trials: int


def n_monomials(kernel: Kernel, n_inputs: int) -> int:
    """Return the size of the polynomial that goes with a kernel."""
    return comb(n_inputs + kernel.default_degree, n_inputs)


def partition(table: Table, W: Array, most_rows: int) -> list[Indices]:
    """Return the rows in blocks that are compact under W: the leaves of a k-d tree, in runs."""
    n_blocks = -(-len(table.x) // most_rows)
    if n_blocks == 1:
        return [np.arange(len(table.x))]
    order = KDTree(table.mapped(W), leafsize=most_rows // 8).indices
    return np.array_split(order, n_blocks)


def _factored(geometry: Geometry, table: Table) -> tuple[Cholesky, Array, Array] | None:
    """Return the solver for the weighted system, its matrix, and c; or None if that breaks down."""
    roots = np.sqrt(table.weights)
    matrix = kernel_triangle(geometry.kernel, table.mapped(geometry.W), roots)
    polynomials = monomials(table.x, n_monomials(geometry.kernel, table.x.shape[1]))
    solver = Cholesky(matrix, polynomials * roots[:, None])
    if not solver.factor(geometry.smoothing):
        return None
    return solver, matrix, solver.solve(solver.reduce(np.ascontiguousarray(table.y.T * roots))).T


def leave_one_out(geometry: Geometry, table: Table, most_rows: int) -> tuple[Geometry, Array]:
    """Return each row's error when left out of its block, with more smoothing if float64 needs it."""
    errors = np.empty_like(table.y)
    for rows in partition(table, geometry.W, most_rows):
        block = table.take(rows)
        while (factored := _factored(geometry, block)) is None:
            geometry = replace(geometry, smoothing=4 * geometry.smoothing)
        scale = factored[0].inverse_diagonal() * np.sqrt(block.weights)
        errors[rows] = factored[2] / np.maximum(scale, 1e-100)[:, None]
    return geometry, errors


def squares_and_gradients(geometry: Geometry, table: Table) -> tuple[float, Array, float] | None:
    """Return the weighted sum of squared leave-one-out errors, and its gradients by W and smoothing."""
    if (factored := _factored(geometry, table)) is None:
        return None
    solver, matrix, c = factored
    solver.invert()
    B = np.triu(matrix, 1)
    B += B.T
    np.fill_diagonal(B, diagonal := np.maximum(matrix.diagonal(), 1e-100))
    errors = c / diagonal[:, None]
    squares = np.square(errors).sum(axis=1)

    # Since dB = -B dA B, the derivative by the matrix A is a square less a part of low rank.
    left = product(B, -2 * errors / diagonal[:, None])
    B *= np.sqrt(2 * squares / diagonal)[:, None]
    square = gram(B).T
    by_smoothing = square.trace() + np.sum(left * c)
    roots, z = np.sqrt(table.weights)[:, None], table.mapped(geometry.W)
    if np.any(roots != 1):
        square *= roots * roots.T
    by_z = 2 * np.add(*kernel_gradients(geometry.kernel, z, z, square))
    by_z += np.add(
        *kernel_gradients(geometry.kernel, z, z, left * roots, np.ascontiguousarray((c * roots).T))
    )
    return float(squares.sum()), product(by_z.T, table.x), float(by_smoothing)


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


def tune(contest: Contest, start: Geometry, table: Table, effort: Effort) -> tuple[Geometry, float]:
    """Return the best geometry that L-BFGS finds, and its mean squared error on some blocks."""
    blocks = partition(table, start.W, effort.rows)
    picked = np.unique(np.linspace(0, len(blocks) - 1, effort.blocks).round().astype(int))
    tables, parameters = [table.take(blocks[i]) for i in picked], _Parameters(start)
    n, prior = sum(len(block.x) for block in tables), _PRIORS[start.metric]
    best, trials = (np.inf, start, np.inf), 0

    def objective(vector: Array) -> tuple[float, Array]:
        nonlocal best, trials
        if trials == effort.trials or (trials and contest.seconds_left < 0):
            raise StopIteration
        trials += 1
        geometry = parameters.geometry(vector)
        parts = [part for block in tables if (part := squares_and_gradients(geometry, block))]
        if len(parts) < len(tables):
            return 100.0, np.zeros_like(vector)
        squares, by_W, by_smoothing = (sum(column) for column in zip(*parts, strict=True))
        squares += 1e-30
        change = np.append(0, vector[1:])
        score = np.log(squares) + prior * change @ change / n
        if score < best[0]:
            best = score, geometry, squares / (n * table.y.shape[1])
        return score, parameters.gradient(
            geometry, by_W, by_smoothing
        ) / squares + 2 * prior * change / n

    bounds = [_LOG_SMOOTHING] + [(-8.0, 8.0)] * (len(parameters.initial) - 1)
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
