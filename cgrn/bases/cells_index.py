"""Grids of pointers that lead from any point to the finest spline there, in a step or a few.

The cube is covered by small pointer cells, each marked with the finest grid of a hierarchical
spline that reaches it. One that is much larger than that grid's cells leads to finer pointer cells.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.bases.cells import Hierarchy, Integers, Patch, support

# A pointer cell spans at most this many cells along each axis. Fine coefficients are stored that
# much beyond where they are needed.
POINTER_SIDE = 4

# A branch may have this many pointers, or this fraction of the corrections' coefficients below it.
# One branch is then enough for three or four halvings.
MIN_POINTERS = 256
POINTER_FRACTION = 0.125

# What one more branch costs, counted in its parent's pointers.
BRANCH_COST = 32

# A group that wastes no more than this fraction of its cost is not cut.
SMALL_WASTE = 0.05


class Index(NamedTuple):
    """Branches, and what their pointers to patches need."""

    grids: list[tuple[Integers, Integers, Integers]]  # as in CellsTerm
    pointers: Integers  # 0 where a patch is needed, or where no search comes
    # For each grid needed, in parts: the pointers' positions, (n,), and the range of that grid's
    # cells that each meets, two arrays (d, n).
    needs: dict[tuple[int, ...], list[tuple[Integers, Integers, Integers]]]


class _Runs(NamedTuple):
    """Rows of neighbouring B-splines whose coefficients are not zero."""

    lower: Array  # (d, n): the corners of what each covers
    upper: Array
    levels: Integers  # (n,): the number of each one's grid
    lengths: Integers

    def within(self, lower: Array, upper: Array) -> "_Runs":
        near = np.all((self.lower < upper[:, None]) & (self.upper > lower[:, None]), axis=0)
        return _Runs(
            self.lower[:, near], self.upper[:, near], self.levels[near], self.lengths[near]
        )


def build_index(spline: Hierarchy) -> Index:
    """Return the branches for a spline, in an order in which pointers lead only onward."""
    base, *patches = spline.patches
    d, n_outputs = len(base.cells), base.coefficients.shape[-1]
    levels, numbers = np.unique([p.cells for p in spline.patches], axis=0, return_inverse=True)
    numbers = numbers.ravel()  # NumPy 2.0.0 gives a column
    whole = _Runs(np.zeros((d, 1)), np.ones((d, 1)), numbers[:1], np.array([0]))
    parts = [_runs(spline.degree, *pair) for pair in zip(patches, numbers[1:], strict=True)]
    runs = _Runs(*(np.hstack(field) for field in zip(whole, *parts, strict=True)))

    # Each has its parent's pointer cells across the cube, and those, (d, n), that lead to it.
    branches = [(np.ones(d, np.int64), np.zeros((d, 1), np.int64), runs)]
    index, start = Index([], np.empty(0, np.int64), defaultdict(list)), 0
    tables: list[Integers] = []
    for parent, cells, runs in branches:
        low, high = cells.min(axis=1), cells.max(axis=1) + 1
        runs = runs.within(low / parent, high / parent)
        budget = max(MIN_POINTERS, POINTER_FRACTION * n_outputs * runs.lengths.sum())
        if not tables:
            # Enough for two halvings. Those cover much of the cube, where a processor could not
            # predict how many steps a search takes.
            budget = max(budget, base.cells.prod())
        split = _split(high - low, levels[runs.levels].max(axis=0) / parent, budget)
        across, first, shape = parent * split, low * split, (high - low) * split
        index.grids.append((across, first, shape))

        is_reached = np.zeros(high - low, bool)
        is_reached[tuple(cells - low[:, None])] = True
        positions = np.flatnonzero(np.kron(is_reached, np.ones(split, bool)))
        cells = np.unravel_index(positions, shape) + first[:, None]
        finest = np.zeros(cells.shape, np.int64)
        for level in np.unique(runs.levels):
            own = runs.levels == level
            lower = np.floor(runs.lower[:, own].T * across).astype(np.int64) - first
            upper = np.ceil(runs.upper[:, own].T * across).astype(np.int64) - first
            covered = _paint(shape, lower.clip(0, shape), upper.clip(0, shape)).ravel()[positions]
            np.maximum(finest, levels[level][:, None] * covered, out=finest)

        # The base grid is needed anyway, however large the pointer cell.
        is_large = np.any(finest / POINTER_SIDE > across[:, None], axis=0)
        is_large &= np.any(finest > base.cells[:, None], axis=0)
        table, large = np.zeros(shape.prod(), np.int64), cells[:, is_large]
        for members in cover(large, large + 1, _price_branch)[1]:
            table[positions[is_large][members]] = len(branches)
            branches.append((across, large[:, members], runs))
        for grid, own in _by_column(finest, np.flatnonzero(~is_large)):
            common = np.gcd(grid, across)
            over, under = (grid // common)[:, None], (across // common)[:, None]
            lower, upper = cells[:, own] * over // under, -(-(cells[:, own] + 1) * over // under)
            index.needs[tuple(grid.tolist())].append((start + positions[own], lower, upper))
        tables.append(table)
        start += len(table)
    return index._replace(pointers=np.concatenate(tables))


def cover(
    lower: Integers, upper: Integers, price: Callable[[Integers, Integers], tuple[float, float]]
) -> tuple[float, list[Integers]]:
    """Gather small boxes, with corners (d, n), into the groups that cost least.

    `price` gives a group's cost, and the most that cutting it could save. Of all prunings of a tree
    of bisections, this returns the best: its cost, and the positions of each group's boxes.
    """
    everything = np.arange(lower.shape[1])
    if not len(everything):
        return 0, []
    cost, waste = price(lower, upper)
    along = lower[np.argmax(np.ptp(lower, axis=1))]
    is_low = along - along.min() < along.max() - along
    if waste <= SMALL_WASTE * cost or not is_low.any():
        return cost, [everything]
    total, groups = 0.0, []
    for half in everything[is_low], everything[~is_low]:
        half_cost, half_groups = cover(lower[:, half], upper[:, half], price)
        total += half_cost
        groups += [half[group] for group in half_groups]
    return (total, groups) if total < cost else (cost, [everything])


def _price_branch(lower: Integers, upper: Integers) -> tuple[float, float]:
    volume = float(np.prod(upper.max(axis=1) - lower.min(axis=1)))
    return volume + BRANCH_COST, volume - lower.shape[1] - BRANCH_COST


def _runs(degree: int, patch: Patch, level: int) -> _Runs:
    is_used = patch.coefficients.any(axis=-1)
    edges = np.argwhere(np.diff(is_used, prepend=False, append=False))
    first, end = edges[::2] + patch.first, edges[1::2] + patch.first
    end[:, :-1] += 1
    lower, upper = support(degree, patch.cells, first, end)
    return _Runs(lower.T, upper.T, np.full(len(first), level), end[:, -1] - first[:, -1])


def _split(shape: Integers, cells: Array, budget: float) -> Integers:
    """Return into how many to cut, along each axis, pointer cells that span this many cells."""
    split = np.ones(len(shape), np.int64)
    while (is_large := cells > POINTER_SIDE * split).any():
        if split.max() > 1 and 2 * np.prod(shape * split) > budget:
            break
        split[np.argmin(np.where(is_large, split, np.inf))] *= 2
    return split


def _paint(shape: Integers, lower: Integers, upper: Integers) -> NDArray[np.bool_]:
    """Return which cells of an array lie in any of the boxes with these corners, (n, d)."""
    counts = np.zeros(shape + 1, np.int32)
    for corner in np.ndindex((2,) * len(shape)):
        np.add.at(counts, tuple(np.where(corner, upper, lower).T), np.int32((-1) ** sum(corner)))
    for axis in range(len(shape)):
        np.cumsum(counts, axis, out=counts)
    return np.asarray(counts[tuple(map(slice, shape))] > 0)


def _by_column(table: Integers, positions: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yield each of the few distinct columns at these positions, with those that have it."""
    while len(positions):
        column = table[:, positions[0]]
        is_same = np.all(table[:, positions] == column[:, None], axis=0)
        yield column, positions[is_same]
        positions = positions[~is_same]
