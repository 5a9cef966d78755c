"""The sums over sites that a least-squares fit needs. Their size does not depend on the sites."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import NamedTuple, cast

import numpy as np
from scipy import linalg

from cgrn._native.progress import progress
from cgrn._native.threads import for_each, n_threads
from cgrn._native.types import Array
from cgrn.fitting._products import add_gram
from cgrn.fitting.algebra import product
from cgrn.fitting.blas_threads import serial_if
from cgrn.fitting.data.chunks import Chunks, Whole, add_each
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.population import Population, join_triangles
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.reduced.basis import Basis

# A row this much heavier than most is pinned already; heavier, its rounding would drown the others.
_HEAVIEST = 1e8
_BLOCK_NUMBERS, _WAVE_NUMBERS = 1 << 20, 1 << 26  # in one block, and in all that run at once


class Share(NamedTuple):
    """One chunk's rows of what `Weighted` describes."""

    points: Array
    roots: Array | None  # of the weights, as a column
    Q: Array
    rest: Array

    def scaled(self, table: Array) -> Array:
        """Return the rows times the roots of the weights."""
        return table if self.roots is None else table * self.roots

    def split(self, table: Array) -> tuple[Array, Array]:
        """Return the coordinates of the columns along Q, and what is left, in an only chunk."""
        along = product(self.Q.T, table)
        return along, table - product(self.Q, along)

    def add_blocks(self, basis: Basis, task: Callable[[slice, Array], Array]) -> Array:
        """Return the sum of ``task(rows, weighted kernels at them)`` over blocks of the sites.

        Blocks run side by side, and are added in order, so threads do not change the sum.
        """
        n, m = len(self.points), len(basis.centers)
        step = max(_BLOCK_NUMBERS // m, 2048)
        blocks = [slice(start, start + step) for start in range(0, n, step)]
        n_at_once = int(np.clip(_WAVE_NUMBERS // (m * (m + step)), 1, n_threads()))

        def run(rows: slice) -> Array:
            kernels = basis.at(self.points[rows])
            if self.roots is not None:
                kernels *= self.roots[rows]
            return task(rows, kernels)

        total = run(blocks.pop())
        with progress("fitting", len(blocks), show=n * m > 1e8) as report, serial_if(n_at_once > 1):
            for first in range(0, len(blocks), n_at_once):
                for part in for_each(run, blocks[first : first + n_at_once]):
                    total += part
                report(first)
        return total


class Weighted:
    """The values times the roots of their weights, split as Q trend + rest.

    Q is an orthonormal basis of the weighted polynomials, which are Q triangle. The rows are those
    of the population if there is one, and else the sites.
    """

    def __init__(
        self, sites: Sites, null_space: NullSpace, population: Population | None = None
    ) -> None:
        chunks: Chunks[Sites]
        if population is None:
            chunks, self.n_sites = Whole(sites.tempered(0, _HEAVIEST)), len(sites.points)
        else:
            chunks, self.n_sites = population.sites(_HEAVIEST), population.n_distinct
        # As in the exact solver, a constant goes first so that it leaves no rounding behind.
        first = sites.values[:1] * (null_space.degree >= 0)
        factored = chunks.map(partial(_factor, null_space.take(np.arange(0)), first))
        self.triangle: Array = factored.reduce(itemgetter(1), join_triangles)
        shares = factored.map(partial(_align, self.triangle))
        trend, self.weight = shares.reduce(_trend_and_weight, add_each)
        self.shares = shares.map(partial(_detrend, trend))
        self.lengths: Array = self.shares.reduce(lambda part: np.hypot.reduce(part.rest), np.hypot)
        self.trend = trend.copy()
        if null_space.degree >= 0:
            self.trend[:1] += self.triangle[0, 0] * first

    @property
    def whole(self) -> Share:
        """The only chunk, of sites that are in memory."""
        return cast(Whole[Share], self.shares).item


def _factor(null_space: NullSpace, first: Array, sites: Sites) -> tuple[Share, Array]:
    """Return a share whose Q is orthonormal by itself, and the triangle that goes with it."""
    roots = None if sites.weights is None else np.sqrt(sites.weights)[:, None]
    share = Share(sites.points, roots, null_space.at(sites.points), sites.values - first)
    Q, triangle = linalg.qr(share.scaled(share.Q), mode="economic")
    share = share._replace(Q=np.ascontiguousarray(Q), rest=share.scaled(share.rest))
    return share, np.asarray(triangle, np.float64)


def _align(triangle: Array, factored: tuple[Share, Array]) -> Share:
    """Return the share with its rows of the Q that is orthonormal over all chunks."""
    share, own = factored
    if np.array_equal(own, triangle):
        return share
    return share._replace(Q=product(share.Q, linalg.solve_triangular(triangle, own.T, "T").T))


def _trend_and_weight(share: Share) -> tuple[Array, float]:
    weight = len(share.points) if share.roots is None else np.square(share.roots).sum()
    return product(share.Q.T, share.rest), weight


def _detrend(trend: Array, share: Share) -> Share:
    return share._replace(rest=share.rest - product(share.Q, trend))


class Sums(NamedTuple):
    """For F the weighted and whitened kernels: F'F less its part along Q, F'Q, and F'rest."""

    gram: Array  # its upper triangle
    along: Array
    moments: Array
    size: float  # the trace of F'F
    squares: Array  # of each column of rest


def accumulate(basis: Basis, weighted: Weighted, units: Array, whiten_first: bool) -> Sums:
    """Return the sums, with the outputs in these units, from one pass over the sites.

    Whitening each block doubles the work. Whitening the sums afterwards magnifies their rounding.
    """
    m, k = len(basis.centers), len(weighted.triangle)

    def chunk_sums(share: Share) -> tuple[Array, Array]:
        rest = share.rest / units

        def block_sums(rows: slice, kernels: Array) -> Array:
            features = basis.whiten(kernels) if whiten_first else kernels
            sums = np.zeros((m + k + rest.shape[1], m))
            add_gram(features, sums[:m])
            sums[m:] = product(np.hstack([share.Q[rows], rest[rows]]).T, features)
            return sums

        return share.add_blocks(basis, block_sums), np.square(rest).sum(axis=0)

    sums, squares = weighted.shares.reduce(chunk_sums, add_each)
    square, cross = np.split(sums, [m])
    if not whiten_first:
        square += np.triu(square, 1).T
        square, cross = basis.whiten(basis.whiten(square).T), basis.whiten(cross)
    along, size = cross[:k].T, float(square.trace())
    square -= product(along, along.T)
    return Sums(square, along, cross[k:].T, size, squares)
