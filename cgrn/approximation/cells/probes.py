"""Errors measured between nodes, and what they say about the next grids.

A tensor-product interpolant's error in a cell is, to leading order, the sum of one error for each
axis, each greatest halfway along that axis's edges and proportional to h^(p + 1) (de Boor, "A
Practical Guide to Splines", revised edition, Springer, 2001, chapters XIII and XVII). So probes
at the middles of edges show both how large the error is and which cells to shorten.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.cells.grid import Grid, clusters
from cgrn.bases.cells import Integers
from cgrn.tuned import cells as tuned


def probed(grid: Grid, keys: Integers) -> Integers:
    """Return the nodes of a set from which to probe: the corners, and one in d of the others.

    Every cell then has a probed edge along each axis, for as many probes as nodes.
    """
    nodes = grid.nodes(keys)
    is_corner = np.all((nodes == 0) | (nodes == np.array(grid.shape)[:, None] - 1), axis=0)
    return np.asarray(keys[(nodes.sum(axis=0) % len(nodes) == 0) | is_corner])


class Probes(NamedTuple):
    """The errors halfway from some nodes to the next."""

    grid: Grid
    keys: Integers  # (n,)
    errors: Array  # (d, n): along each axis, of the worst output
    totals: Array  # (n,): the most that errors of one sign add up to, in any output

    def worst(self) -> tuple[float, Array]:
        """Return the greatest error to be expected in a cell, and its place in the unit cube."""
        at = np.argmax(self.totals)
        axis = int(np.argmax(self.errors[:, at]))
        return float(self.totals[at]), self.grid.points(self.keys[at, None], axis)[0]

    def failed(self) -> "Probes":
        """Return those that miss the target."""
        misses = self.totals > tuned.TARGET
        return Probes(self.grid, self.keys[misses], self.errors[:, misses], self.totals[misses])

    def shortfalls(self) -> Array:
        """Return by what factor each cell is too long on each axis, (d, n), or 1 if it is not."""
        share = tuned.AIM * tuned.TARGET / len(self.errors)
        return np.asarray(np.maximum(self.errors / share, 1) ** (1 / (self.grid.degree + 1)))

    def forecast(self) -> float:
        """Return about how many nodes these cells need, if each may have its own size."""
        return float(len(self.errors) * self.shortfalls().prod(axis=0).sum())

    def price(self, degree: int, n_outputs: int, is_resolved: bool) -> float:
        """Return what to minimise in choosing a degree, if these are its errors on a whole grid.

        A function that the grid has not resolved will get local patches. Those grow in number as
        well as in width, so that their size follows only about the square root of a whole grid's.
        """
        d, order = len(self.errors), degree + 1
        # Probes from any other nodes would mix the errors of several axes.
        rows = enumerate(self.grid.nodes(self.keys))
        own = ~np.any([np.isin(row, self.grid.spare_nodes(degree, a)) for a, row in rows], axis=0)
        factors = self._replace(grid=Grid(degree, self.grid.cells)).shortfalls()[:, own].max(axis=1)
        if is_resolved:
            size = np.prod(factors * self.grid.cells + degree)
        else:
            size = np.prod(np.sqrt(factors) * (tuned.PATCH_SIDE + 2 * degree))
        loads = order ** (d - 1) * min(n_outputs, order * math.ceil(n_outputs / 8))
        slowing = (1 + 8 * n_outputs * size / tuned.CACHE_BYTES) ** tuned.CACHE_EXPONENT
        each_axis = tuned.WEIGHT_TIME * order + (0 if is_resolved else tuned.INDEX_TIME)
        time = d * each_axis + tuned.LOAD_TIME * loads * slowing
        return float(time * size**tuned.SIZE_EXPONENT)

    def next_whole_grid(self, may_leap: bool) -> Grid | None:
        """Return a finer grid for the whole cube; None if none is needed, or only local ones.

        Halving cells reuses every sample. A leap, straight to the cells that should be just
        enough, reuses few but does not overshoot by up to 2^d.
        """
        grid, failed = self.grid, self.failed()
        if not len(failed.keys):
            return None
        factors = failed.shortfalls().max(axis=1)
        fraction = len(grid.grow(failed.keys, tuned.SPREAD)) / grid.size
        local = 1 + min(tuned.MARGINS * fraction, 1) * (2.0 ** np.count_nonzero(factors > 1) - 1)
        if may_leap and factors.max() <= tuned.MAX_LEAP:
            # The axes' worst errors need not coincide, nor each use its share.
            order = grid.degree + 1
            expected = (factors**-order @ self.errors).max()
            factors[factors > 1] *= (expected / (tuned.AIM * tuned.TARGET)) ** (1 / order)
            factors = np.where(factors > 1, np.maximum(factors, tuned.MIN_LEAP), 1)
            is_whole = factors.max() > 1 and factors.prod() <= tuned.LEAP_PREMIUM * local
        else:
            factors = np.where(factors >= min(2, factors.max()), 2, 1)
            is_whole = tuned.MARGINS * fraction >= 1
        cells = np.ceil(factors * grid.cells).astype(int)
        return Grid(grid.degree, tuple(cells.tolist())) if is_whole else None

    def next_local_grids(self) -> Iterator[tuple[Grid, Array]]:
        """Yield finer grids, each with the points, (n, d), around which it is needed."""
        grid, keys, errors, _ = self.failed()
        if not len(keys):
            return
        is_short = errors > tuned.TARGET / len(errors)
        axes = (1 << np.arange(len(errors))) @ is_short
        for members in clusters(grid.nodes(keys), 2 * tuned.SPREAD):
            together = int(np.bitwise_or.reduce(axes[members]))
            apart = np.mean(2.0 ** is_short[:, members].sum(axis=0))
            if 2 ** together.bit_count() <= apart * tuned.SHARING ** (together.bit_count() - 1):
                axes[members] = together
        for halved in np.unique(axes):
            yield grid.halved(int(halved)), grid.points(keys[axes == halved])
