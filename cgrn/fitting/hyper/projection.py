"""Variable projection (Golub and Pereyra, 1973) on mini-batches.

The coefficients are solved for on each batch. At that optimum the loss does not change with them,
so its gradient by the centres and the metric needs no derivative of the solve.
"""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import kernel_values
from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.fitting._products import add_gram
from cgrn.fitting.algebra import product
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.hyper.contest import Batch, Units

# From this ridge up, relative to the normal matrix's diagonal, float32 is precise enough for it.
_SINGLE_PRECISION = 3e-5
# A batch is shared among threads in parts of at least this many operations.
_PART_WORK, _MOST_PARTS = 8_000_000, 4
# Steps for a centre, in widths of the kernel, and for the metric, as a share of itself.
_CENTER_RATE, _METRIC_RATE = 0.06, 0.025


def solve_batch(units: Units, table: ScaledSites, ridge: float) -> Batch:
    """Return the coefficients under a ridge relative to the mean diagonal of the normal matrix."""
    z, centers, roots = table.mapped(units.W), units.centers, np.sqrt(table.weights)[:, None]
    m, y = len(centers), table.y * roots
    # Splines grow without bound, and could overflow float32.
    precision = np.float32 if ridge >= _SINGLE_PRECISION and units.kernel.has_width else np.float64
    n_parts = int(np.clip(len(z) * m * m // _PART_WORK, 1, _MOST_PARTS))
    parts = [slice(len(z) * i // n_parts, len(z) * (i + 1) // n_parts) for i in range(n_parts)]

    def sums(rows: slice) -> tuple[Array, NDArray[Any], Array]:
        design, normal = kernel_values(units.kernel, z[rows], centers), np.zeros((m, m), precision)
        if np.any(roots[rows] != 1):
            design *= roots[rows]
        # The small offset keeps subnormal numbers, which are slow, out of the products.
        add_gram(
            design if precision is np.float64 else np.add(design, 1e-15, dtype=precision), normal
        )
        return design, normal, design.T @ y[rows]

    designs, normals, moments = zip(*for_each(sums, parts), strict=True)
    normal = reduce(operator.iadd, normals)
    shift, info = ridge * float(normal.diagonal().mean()) + 1e-30, 1
    while info and np.isfinite(shift):
        shifted = normal.astype(np.float64)
        shifted[np.diag_indices(m)] += shift
        factor, info = lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
        shift *= 10
    coefficients = lapack.dpotrs(factor, sum(moments), lower=True)[0]
    fitted = np.vstack([design @ coefficients for design in designs])
    return Batch(table, z, centers, coefficients, fitted - y)


def gradients(units: Units, batch: Batch) -> tuple[Array, Array]:
    """Return the gradients of half the penalised sum of squares, by the offsets and by W."""
    left = np.ascontiguousarray(batch.residuals * np.sqrt(batch.table.weights)[:, None])
    right = np.ascontiguousarray(batch.coefficients.T)
    by_z, by_centers = kernel_gradients(units.kernel, batch.z, batch.centers, left, right)
    return by_centers, product(by_z.T, batch.table.x) + product(by_centers.T, units.anchors)


def restrict(matrix: Array, metric: str) -> Array:
    """Return the part of a square matrix that this kind of metric may be multiplied by."""
    if metric == "full":
        return matrix
    diagonal = matrix.diagonal() * (metric != "fixed")
    return np.diag(diagonal if metric == "diagonal" else np.full_like(diagonal, diagonal.mean()))


class _Adam:
    """Kingma and Ba's direction (2015), with a short memory since runs are short."""

    def __init__(self) -> None:
        self._count, self._mean, self._square = 0, np.zeros(()), np.zeros(())

    def direction(self, gradient: Array) -> Array:
        self._count += 1
        self._mean = self._mean + (gradient - self._mean) * 0.2 / (1 - 0.8**self._count)
        self._square = self._square + (gradient**2 - self._square) * 0.01 / (1 - 0.99**self._count)
        direction: Array = -self._mean / (np.sqrt(self._square) + 1e-7)
        return direction


class Descent:
    """Moves the centres and the metric down the gradient.

    W changes by a factor, which carries the centres with it. So the steps suit any scale, and
    directions that do not matter die away geometrically.
    """

    n_steps = 300

    def __init__(self, move_centers: bool) -> None:
        self._move_centers = move_centers
        self._offsets, self._factor, self._turn = _Adam(), _Adam(), _Adam()

    def step(self, units: Units, batch: Batch, pace: float) -> Units:
        """Return the units after one step, of a length from 0 to 1."""
        size = np.square(batch.residuals).sum() + 1e-30
        by_offsets, by_W = (gradient / size for gradient in gradients(units, batch))
        rank, n_inputs = units.W.shape
        by_factor = product(by_W, units.W.T) + product(by_offsets.T, units.offsets)
        change = self._factor.direction(restrict(by_factor, units.metric))
        # In many dimensions, a step in every entry adds up to a long one.
        rate = _METRIC_RATE * (min(1, 5 / np.sqrt(rank)) if units.metric == "full" else 1)
        factor = np.eye(rank) + pace * rate * change
        W, offsets = product(factor, units.W), units.offsets
        if rank < n_inputs and units.metric == "full":
            W += pace * rate * np.sqrt(np.mean(W**2)) * self._turn.direction(by_W)
        if self._move_centers:
            offsets = offsets + pace * _CENTER_RATE * self._offsets.direction(by_offsets)
        return replace(units, W=W, offsets=product(offsets, factor.T))
