"""Sets of the nodes of one grid, which may be far too fine to store whole.

A set is an ascending array of keys, a node's key being its position in the flattened grid.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.bases.cells import END_SITES, Hierarchy, Integers, sites

MAX_KEYS = 2**62

# Tensor products are summed on whole boxes. A box is cut in two if it is larger than this, and its
# nodes fill less than this fraction of it.
SMALL_BOX = 2**15
MIN_FILL = 1 / 8


def union(*sets: Integers) -> Integers:
    """Return the keys that are in any of the arrays, as a set."""
    keys = np.sort(np.concatenate(sets))
    return np.asarray(keys[np.diff(keys, prepend=-1) != 0])


def contains(keys: Integers, candidates: Integers) -> NDArray[np.bool_]:
    """Return which candidates are in a set that is not empty."""
    return np.asarray(keys.take(keys.searchsorted(candidates), mode="clip") == candidates)


def clusters(nodes: Integers, gap: int, small: float = math.inf) -> Iterator[Integers]:
    """Divide nodes, (d, n), where they are over `gap` apart, and until their boxes are well filled.

    Boxes of at most `small` nodes need not be. Yields positions in `nodes`.
    """
    waiting = [np.arange(nodes.shape[1])]
    while waiting:
        members = waiting.pop()
        part = nodes[:, members]
        sides = np.ptp(part, axis=1) + 1
        volume = np.prod(sides, dtype=float)
        cut = None
        for axis in np.flatnonzero(sides > gap) if volume > len(members) else ():
            levels = union(part[axis])
            widest = np.argmax(np.diff(levels))
            if levels[widest + 1] - levels[widest] > gap:
                cut = part[axis] <= levels[widest]
                break
        if cut is None and volume > max(small, len(members) / MIN_FILL):
            longest = part[np.argmax(sides)]
            cut = longest < longest.min() + sides.max() // 2
        if cut is None:
            yield members
        else:
            waiting += [members[cut], members[~cut]]


@dataclass(frozen=True)
class Grid:
    """The nodes of the uniform splines of one degree, with so many cells along each axis."""

    degree: int
    cells: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The nodes along each axis."""
        return tuple(n + self.degree for n in self.cells)

    @property
    def size(self) -> int:
        """The nodes in all."""
        return math.prod(self.shape)

    def halved(self, axes: int) -> "Grid":
        """Return the grid with cells half as long on the axes whose bits are set."""
        return Grid(self.degree, tuple(n << (axes >> a & 1) for a, n in enumerate(self.cells)))

    def is_within(self, other: "Grid") -> bool:
        """Whether another grid of the same hierarchy has all the nodes of this one, and more."""
        return self != other and all(m <= n for m, n in zip(self.cells, other.cells, strict=True))

    def nodes(self, keys: Integers) -> Integers:
        """Return the position along each axis, (d, n)."""
        return np.array(np.unravel_index(keys, self.shape))

    def spare_nodes(self, degree: int, axis: int) -> Integers:
        """Return the nodes along an axis that a lower degree does without."""
        unused = np.setdiff1d(END_SITES[self.degree], END_SITES[degree])
        low = np.searchsorted(np.sort([0, 1, *END_SITES[self.degree]]), unused)
        return np.concatenate([low, self.shape[axis] - 1 - low])

    def is_near_face(self, keys: Integers) -> NDArray[np.bool_]:
        """Return which nodes are among the unevenly spaced ones, along any axis."""
        nodes = self.nodes(keys).T
        from_end = np.minimum(nodes, np.array(self.shape) - 1 - nodes)
        return np.asarray(np.any(from_end <= self.degree // 2 + 2, axis=1))

    def coordinates(self, axis: int, nodes: Integers, between: bool = False) -> Array:
        """Return the sites of nodes along an axis, or the points halfway to the next sites."""
        n = self.cells[axis]
        if between:
            nodes = np.minimum(nodes, self.shape[axis] - 2)
            sides = [np.add(*sites(self.degree, n, nodes + side)) for side in (0, 1)]
            return np.asarray((sides[0] + sides[1]) / (2 * n))
        return np.asarray(np.add(*sites(self.degree, n, nodes)) / n)

    def points(self, keys: Integers, between: int | None = None) -> Array:
        """Return the sites, (n, d), or the midpoints to the next sites along the axis `between`."""
        columns = [self.coordinates(a, row, a == between) for a, row in enumerate(self.nodes(keys))]
        return np.stack(columns, axis=1)

    def nearest(self, points: Array) -> Integers:
        """Return the key of the node at the knot nearest to each point, (n, d)."""
        knots = np.rint(points * self.cells).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(knots.T + self.degree // 2), self.shape))

    def grow(self, keys: Integers, radius: int) -> Integers:
        """Return the set of the nodes within `radius` of any of these along every axis."""
        stride = self.size
        for n in self.shape:
            stride //= n
            covered = 0
            while covered < radius:
                reach = min(covered + 1, radius - covered)
                along = keys // stride % n
                back, forth = np.minimum(reach, along), np.minimum(reach, n - 1 - along)
                keys = union(keys, keys - stride * back, keys + stride * forth)
                covered += reach
        return keys

    def values(self, spline: Hierarchy, keys: Integers, between: int | None = None) -> Array:
        """Return the spline at `points(keys, between)`, (n, outputs)."""
        nodes = self.nodes(keys)
        result = np.empty((len(keys), spline.patches[0].coefficients.shape[-1]))
        for members in clusters(nodes, MAX_KEYS, SMALL_BOX):
            part = nodes[:, members]
            low, high = part.min(axis=1), part.max(axis=1)
            axes = [
                self.coordinates(a, np.arange(low[a], high[a] + 1), a == between)
                for a in range(len(nodes))
            ]
            result[members] = spline.on_grid(axes)[tuple(part - low[:, None])]
        return result
