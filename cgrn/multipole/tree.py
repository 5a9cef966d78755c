"""Boxes around centres and queries, split wherever that saves work.

Two boxes of one level that do not touch meet through their series. Two that touch are summed
exactly if that is cheap, and otherwise both are split. So clusters get deep boxes, and no box
ever meets one of another size.
"""

from math import ceil, frexp, ldexp, log2, prod
from typing import NamedTuple

import numpy as np

from cgrn._native.multipole import split
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array, Indices, Table
from cgrn.multipole.geometry import surroundings

# What one translation costs at six digits, in kernel values, by dimension.
_TRANSLATION_COST = {1: 150, 2: 300, 3: 2400}
_FEW = 8  # points, against which an exact sum is no dearer than a series
DEEPEST = 48


class Boxes:
    """One level's boxes that hold any of one set of points."""

    def __init__(
        self, width: float, middles: Array, ranges: Table, parents: Indices, orthants: Indices
    ) -> None:
        self.width, self.middles, self.ranges = width, middles, ranges
        self.parents, self.orthants = parents, orthants
        # Each of these two has a last row for the box -1, which is empty. Counts are multiplied in
        # pairs, which would overflow 32 bits.
        self.counts = np.concatenate([ranges[:, 1] - ranges[:, 0], [0]], dtype=np.int64)
        self.children: Table = np.full((len(ranges) + 1, 2 ** middles.shape[1]), -1, np.int32)
        self.leaves = np.arange(len(ranges))


class Cloud:
    """A set of points, sorted so that each box holds a range of them."""

    def __init__(self, points: Array, corner: Array, width: float) -> None:
        self.points, self.order = points.copy(), np.arange(len(points))
        whole, none = np.array([[0, len(points)]], np.int32), np.zeros(1, np.intp)
        self.levels = [Boxes(width, corner[None] + width / 2, whole, none, none)]

    def split(self, chosen: Indices) -> None:
        """Add a level with the children of these boxes of the last."""
        boxes = self.levels[-1]
        counts = split(self.points, self.order, boxes.ranges[chosen], boxes.middles[chosen])
        stops = boxes.ranges[chosen, :1] + counts.cumsum(axis=1, dtype=np.int32)
        rows, orthants = np.nonzero(counts)
        parents, is_held = chosen[rows], counts > 0
        boxes.children[parents, orthants] = np.arange(len(rows))
        boxes.leaves = np.delete(boxes.leaves, chosen)
        steps = (surroundings(self.points.shape[1]).corners[orthants] - 0.5) * (boxes.width / 2)
        ranges = np.column_stack([(stops - counts)[is_held], stops[is_held]])
        self.levels.append(
            Boxes(boxes.width / 2, boxes.middles[parents] + steps, ranges, parents, orthants)
        )


class Level(NamedTuple):
    """What each box of queries takes from the boxes of centres of its size."""

    centers: Boxes
    queries: Boxes
    near: Table  # (boxes of queries, 6^rank): the boxes to sum exactly, or -1
    near_cost: int
    far: Table  # likewise, those to translate from
    symmetries: Table
    runs: list[tuple[tuple[int, ...], int, int]]  # those of `Surroundings` that are used


def _root(centers: Array, queries: Array, cost: int) -> tuple[Array, float]:
    """Return a cube around all the points, whose halvings reach a good size for even centres.

    Its corner and width have few bits, so that the middles of all boxes are exact.
    """
    rank = centers.shape[1]
    lower, upper, _, _ = bounding_box(centers, False)
    extents = (upper - lower).tolist()
    n_leaves = max(len(centers) / (cost * 2**rank) ** 0.5, 1)
    leaf = longest = max(extents) or 1.0
    for _ in range(8):  # thin axes hold one leaf, whatever its size
        leaf *= (prod(max(extent / leaf, 1) for extent in extents) / n_leaves) ** (1 / rank)
    fraction, exponent = frexp(longest / max(round(longest / leaf), 1))
    leaf = ldexp(ceil(256 * fraction) + 1, exponent - 8)
    low, high, _, _ = bounding_box(queries, False)
    corner = np.floor(np.minimum(lower, low) / (leaf / 256)) * (leaf / 256)
    span = max((np.maximum(upper, high) - corner).max(), leaf)
    return corner, leaf * 2 ** ceil(log2(span / leaf))


class Tree:
    """The levels below the root, for queries that are the centres themselves if None.

    The more `digits` are wanted, the dearer a translation is, and the larger the boxes.
    """

    def __init__(self, centers: Array, queries: Array | None, digits: float) -> None:
        rank = centers.shape[1]
        self._cost = int(_TRANSLATION_COST[rank] * (min(max(digits, 5), 12) / 6) ** rank)
        self._cost *= 3 if queries is None else 1  # each kernel value then serves both ways
        root = _root(centers, centers if queries is None else queries, self._cost)
        self.centers = Cloud(centers, *root)
        self.queries = self.centers if queries is None else Cloud(queries, *root)
        self.levels: list[Level] = []
        pending = np.full((1, 3**rank), -1, np.int32)
        pending[0, 3**rank // 2] = 0
        while (is_pending := pending >= 0).any():
            self.centers.split(np.flatnonzero(np.bincount(pending[is_pending])))
            if queries is not None:
                self.queries.split(np.flatnonzero(is_pending.any(axis=1)))
            pending = self._add_level(pending)

    def _add_level(self, pending: Table) -> Table:
        """Settle the pairs among the children of the pending pairs; return those still pending."""
        rank = self.centers.points.shape[1]
        around, n_touching, cost = surroundings(rank), 3**rank, self._cost
        above, centers = self.centers.levels[-2:]
        queries = self.queries.levels[-1]
        orthants = queries.orthants
        uncles = pending.take(n_touching * queries.parents[:, None] + around.slots[orthants])
        others = above.children.take((uncles << rank) + around.orthants[orthants])
        own, theirs = queries.counts[:-1, None], centers.counts.take(others)
        work = own * theirs
        is_near = work <= cost
        is_near[:, :n_touching] = (
            (work[:, :n_touching] <= cost * 4**rank)
            | (np.minimum(own, theirs[:, :n_touching]) <= _FEW)
            | (len(self.levels) >= DEEPEST)
        )
        rest = np.where(is_near, np.int32(-1), others)
        is_used = rest.max(axis=0) >= 0
        self.levels.append(
            Level(
                centers,
                queries,
                np.where(is_near, others, np.int32(-1)),
                int(work.sum(where=is_near)),
                rest,
                around.symmetries[orthants],
                [run for run in around.runs if is_used[run[1] : run[2]].any()],
            )
        )
        return np.take_along_axis(rest, around.touching[orthants], axis=1)
