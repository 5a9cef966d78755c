"""From a hierarchical spline to the same function as a term that is quick to evaluate.

The cube is bisected into boxes, in each of which the sum is one uniform spline on the finest cells
that reach it. Small boxes waste coefficients at their faces, and large ones where the cells are
finer than they need be; of the prunings of the tree, the one with the fewest coefficients is kept.
Grids of pointers, each standing for many bisections, then take the place of the tree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.bases.cells import BLOCK, Hierarchy, Integers, support
from cgrn.model.terms.cells import CellsTerm

# A box with no more cells than this along an axis is not cut across it, nor one whose finest
# blocks fill this fraction of it: the repeated coefficients at the cut would outweigh the gain.
MIN_SIDE = 16
FULL = 0.7

# What one more box costs in its record, its pointers and the cache, counted in coefficients.
BOX_COST = 64

# A grid of pointers may have this many for each box below it. One grid is then enough, except
# close to a singularity.
POINTERS_PER_BOX = 32


class Box(NamedTuple):
    """The part of the cube from corner / parts to (corner + 1) / parts."""

    corner: Integers
    parts: Integers
    cells: Integers  # along the whole cube, of the finest patches here
    cost: float
    n_leaves: int = 1
    halves: tuple["Box", ...] = ()


def flatten(spline: Hierarchy, origin: Array, W: Array) -> CellsTerm:
    """Return the term that is the spline at z = W (x - origin), for a diagonal W."""
    base, d = spline.patches[0], len(origin)
    blocks = np.vstack([patch.blocks for patch in spline.patches])
    cells = np.repeat(
        [patch.cells for patch in spline.patches],
        [len(patch.blocks) for patch in spline.patches],
        axis=0,
    )
    lower, upper = support(spline.degree, cells, blocks, blocks + BLOCK)
    bisector = _Bisector(spline.degree, base.cells, base.coefficients.shape[-1])
    root = bisector.bisect(
        np.zeros(d, np.int64), np.ones(d, np.int64), np.stack([lower.T, upper.T, cells.T])
    )

    branches, leaves = ([root], []) if root.halves else ([], [root])
    grids, pointers = [], []
    for branch in branches:
        parts, below = _widest_cut(branch)
        table = np.empty(parts // branch.parts, np.int64)
        grids.append((parts, branch.corner * table.shape, table.shape))
        for box in below:
            # Leaves are numbered after all the branches, which are not yet counted.
            number = len(branches) if box.halves else -1 - len(leaves)
            (branches if box.halves else leaves).append(box)
            side = parts // box.parts
            low = box.corner * side - branch.corner * table.shape
            table[tuple(map(slice, low, low + side))] = number
        pointers.append(table.ravel())
    children = np.concatenate([np.zeros(0, np.int64), *pointers])
    children[children < 0] = len(branches) - 1 - children[children < 0]

    coefficients = []
    for leaf in leaves:
        first, counts = _cells_in(leaf.corner, leaf.parts, leaf.cells)
        grids.append((leaf.cells, first, counts))
        values = spline.on_cells(leaf.cells, first, counts)
        coefficients.append(values.reshape(-1, values.shape[-1]))
    table = np.concatenate(coefficients)
    return CellsTerm(spline.degree, origin, W, np.array(grids), children, table)


def _cells_in(corner: Integers, parts: Integers, cells: Integers) -> tuple[Integers, Integers]:
    """Return the first of the cells that a box meets along each axis, and their number."""
    # The products can exceed 64 bits.
    rows = list(zip(corner.tolist(), parts.tolist(), cells.tolist(), strict=True))
    first = np.array([i * n // m for i, m, n in rows])
    return first, np.array([-(-(i + 1) * n // m) for i, m, n in rows]) - first


class _Bisector(NamedTuple):
    degree: int
    base_cells: Integers
    n_outputs: int

    def bisect(self, corner: Integers, parts: Integers, blocks: Array) -> Box:
        """Return the cheapest tree for a box, given the lower, upper and cells of its blocks.

        `blocks` is (3, d, blocks).
        """
        cells = self.base_cells
        if blocks.size:
            cells = blocks[2].max(axis=1).astype(np.int64)
        counts = _cells_in(corner, parts, cells)[1]
        size = float(np.prod(counts + self.degree, dtype=float))
        leaf = Box(corner, parts, cells, size * self.n_outputs + BOX_COST)
        if not blocks.size or counts.max() <= MIN_SIDE:
            return leaf
        is_finest = blocks[2] == cells[:, None]
        if np.count_nonzero(is_finest.all(axis=0)) * BLOCK ** len(cells) >= FULL * size:
            return leaf

        # A cut that leaves the finest cells of some axis on one side gains at once.
        middle = (corner + 0.5) / parts
        below, above = blocks[0] < middle[:, None], blocks[1] > middle[:, None]
        both_sides = (below @ is_finest.T) & (above @ is_finest.T)
        gains = ~both_sides.all(axis=1) & (counts > MIN_SIDE)
        axis = np.argmax(counts * gains if gains.any() else counts)
        along = np.arange(len(cells)) == axis
        halves = tuple(
            self.bisect(corner * (1 + along) + side * along, parts * (1 + along), blocks[..., held])
            for side, held in enumerate((below[axis], above[axis]))
        )
        cost = sum(half.cost for half in halves)
        if cost >= leaf.cost:
            return leaf
        return Box(corner, parts, cells, cost, sum(half.n_leaves for half in halves), halves)


def _widest_cut(branch: Box) -> tuple[Integers, list[Box]]:
    """Return the parts of the finest grid of pointers allowed for a branch, and the boxes in it."""

    def descend(box: Box, parts: Integers) -> Iterator[Box]:
        if box.halves and np.all(box.halves[0].parts <= parts):
            for half in box.halves:
                yield from descend(half, parts)
        else:
            yield box

    parts = branch.halves[0].parts
    boxes = list(branch.halves)
    while 2 * np.prod(parts // branch.parts) <= POINTERS_PER_BOX * branch.n_leaves:
        waiting = [box for box in boxes if box.halves]
        if not waiting:
            break
        largest = min(waiting, key=lambda box: np.prod(box.parts, dtype=float))
        parts = np.maximum(parts, largest.halves[0].parts)
        boxes = [inner for box in boxes for inner in descend(box, parts)]
    return parts, boxes
