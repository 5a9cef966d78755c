"""Hierarchical B-splines on the unit cube: sums of patches of uniform tensor-product B-splines.

Along an axis of N cells there are N + p B-splines of degree p. Number j covers cells j - p to j,
so that cell i depends on coefficients i to i + p. A patch holds a box of the coefficients of one
such grid, and the others are 0. Each patch, and so each sum, has p - 1 continuous derivatives.

References
----------
Forsey and Bartels, "Hierarchical B-spline refinement", Computer Graphics 22(4), 1988.
Unser, Aldroubi and Eden, "B-spline signal processing", IEEE Transactions on Signal Processing
41(2), 1993.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.cells import banded_factors, banded_product, banded_solve, bspline_weights
from cgrn._native.types import Array

Integers = NDArray[np.int64]

# The knots are p - 1 too few to interpolate at. These sites, in cells from each end, make up the
# number, given 4 cells or more. They keep the Lebesgue constant under 3.5 and the error at the ends
# under 1.8 times that inside, and they recur when cells are halved.
END_SITES = {3: (0.5,), 5: (0.25, 0.5), 7: (0.25, 0.5, 1.5)}

# What is left, one cell further on, of a sample's effect on the interpolant: the largest root
# inside the unit circle of the Euler-Frobenius polynomial.
DECAY = {3: 0.268, 5: 0.431, 7: 0.536}


class Patch(NamedTuple):
    """A box of the coefficients of a uniform spline."""

    cells: Integers  # (d,): along each axis of the whole cube
    first: Integers  # (d,): the number of the first B-spline held
    coefficients: Array  # (n_1, ..., n_d, outputs)


def sites(degree: int, n_cells: int, nodes: Integers) -> tuple[Integers, Array]:
    """Return the cell of each node's site along an axis, and the fraction of that cell.

    There is one node for each B-spline, and the nodes' sites ascend.
    """
    end = np.sort([0.0, 1.0, *END_SITES[degree]])
    cells, fractions = nodes - degree // 2, np.zeros(len(nodes))
    from_last = n_cells + degree - 1 - nodes
    low, high = nodes < len(end), from_last < len(end)
    cells[low], fractions[low] = 0, end[nodes[low]]
    cells[high], fractions[high] = n_cells, -end[from_last[high]]
    whole = np.minimum(np.floor(fractions).astype(np.int64), n_cells - 1 - cells)
    return cells + whole, fractions - whole


class Collocation:
    """The B-splines of a box of a grid's nodes, at the sites of those nodes.

    Arrays of values and of coefficients are (n_1, ..., n_d, outputs). A box that comes within
    `degree` nodes of a face must reach it.
    """

    def __init__(self, degree: int, cells: Integers, first: Integers, shape: Sequence[int]) -> None:
        self._rows, self._factors = [], []
        for n_cells, low, n in zip(cells, first, shape, strict=True):
            starts, fractions = sites(degree, n_cells, low + np.arange(n))
            self._rows.append((starts - low, bspline_weights(degree, fractions)))
            self._factors.append(banded_factors(*self._rows[-1]))

    def values(self, coefficients: Array) -> Array:
        """Return the values of the spline with these coefficients."""
        for axis, rows in enumerate(self._rows):
            coefficients = _multiply(*rows, coefficients, axis)
        return coefficients

    def solve(self, values: Array) -> Array:
        """Return the coefficients of the spline with these values."""
        result = np.array(values, order="C")
        for axis, factors in enumerate(self._factors):
            banded_solve(factors, _along(result, axis))
        return result


def _along(array: Array, axis: int) -> Array:
    return array.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)


def _multiply(starts: Integers, weights: Array, array: Array, axis: int) -> Array:
    product = banded_product(starts, weights, _along(np.ascontiguousarray(array), axis))
    return product.reshape(*array.shape[:axis], -1, *array.shape[axis + 1 :])


def support(degree: int, cells: Integers, first: Integers, end: Integers) -> tuple[Array, Array]:
    """Return the corners of the box that B-splines `first` to `end` - 1 cover."""
    return (first - degree) / cells, end / cells


class Hierarchy:
    """A patch over the whole cube, plus any number of patches with its cells halved some times."""

    def __init__(self, degree: int, base: Patch) -> None:
        self.degree = degree
        self.patches = [base]
        self._cells = base.cells[None]
        self._lower, self._upper = np.zeros(self._cells.shape), np.ones(self._cells.shape)

    def add(self, patch: Patch) -> None:
        """Add a patch to the sum."""
        end = patch.first + patch.coefficients.shape[:-1]
        lower, upper = support(self.degree, patch.cells, patch.first, end)
        self.patches.append(patch)
        self._cells = np.vstack([self._cells, patch.cells])
        self._lower, self._upper = np.vstack([self._lower, lower]), np.vstack([self._upper, upper])

    def finest_cells(self, point: Array) -> Integers:
        """Return the most cells along each axis of the patches that are not zero at a point."""
        finest = self.patches[0].cells
        for index in np.flatnonzero(self._meeting(point, point)):
            cells, first, coefficients = self.patches[index]
            start = (point * cells).astype(np.int64) - first
            if coefficients[
                tuple(map(slice, start.clip(0), (start + self.degree + 1).clip(0)))
            ].any():
                finest = np.maximum(finest, cells)
        return finest

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """Return the values, (n_1, ..., n_d, outputs), on the product of ascending coordinates."""
        total = self._zeros([len(z) for z in axes])
        near = self._meeting(np.array([z[0] for z in axes]), np.array([z[-1] for z in axes]))
        for index in np.flatnonzero(near):
            patch = self.patches[index]
            positions = [z * n for z, n in zip(axes, patch.cells, strict=True)]
            starts = [t.astype(np.int64) for t in positions]
            fractions = [t - i for t, i in zip(positions, starts, strict=True)]
            self._add_resampled(total, patch, starts, fractions, np.zeros(len(axes)))
        return total

    def on_cells(self, cells: Integers, first: Integers, counts: Integers) -> Array:
        """Return the sum's coefficients on a box of the cells of a grid, where none is finer."""
        total = self._zeros(counts + self.degree)
        near = self._meeting(first / cells, (first + counts) / cells)
        knots = [np.arange(i - self.degree, i + n) for i, n in zip(first, counts, strict=True)]
        for index in np.flatnonzero(near & np.all(self._cells <= cells, axis=1)):
            patch = self.patches[index]
            ratios = cells // patch.cells
            starts = [t // ratio for t, ratio in zip(knots, ratios, strict=True)]
            fractions = [t % ratio / ratio for t, ratio in zip(knots, ratios, strict=True)]
            self._add_resampled(total, patch, starts, fractions, 1 / ratios)
        return total

    def _zeros(self, shape: Sequence[int] | Integers) -> Array:
        return np.zeros((*shape, self.patches[0].coefficients.shape[-1]))

    def _meeting(self, lower: Array, upper: Array) -> NDArray[np.bool_]:
        return np.asarray(np.all((self._lower <= upper) & (lower <= self._upper), axis=1))

    def _add_resampled(
        self,
        total: Array,
        patch: Patch,
        starts: Sequence[Integers],
        fractions: Sequence[Array],
        steps: Array,
    ) -> None:
        """Add the patch's B-splines, or discrete B-splines, in ascending cells along each axis."""
        sources, targets = [], []
        for axis, (cells, first) in enumerate(zip(starts, patch.first, strict=True)):
            end = first + patch.coefficients.shape[axis]
            low, high = cells.searchsorted((first - self.degree, end))
            if low == high:
                return
            targets.append(slice(low, high))
            sources.append(
                slice(max(cells[low] - first, 0), cells[high - 1] + self.degree + 1 - first)
            )
        c = patch.coefficients[tuple(sources)]
        # The last axis is the slowest to sum along, so it goes while the array is smallest.
        for axis, rows in reversed(list(enumerate(targets))):
            weights = bspline_weights(self.degree, fractions[axis][rows], steps[axis])
            c = _multiply(
                starts[axis][rows] - patch.first[axis] - sources[axis].start, weights, c, axis
            )
        total[tuple(targets)] += c
