"""The sums over sites that a least-squares fit needs. Their size does not depend on the sites."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.progress import progress
from cgrn._native.threads import N_THREADS, for_each
from cgrn._native.types import Array
from cgrn.fitting._products import add_gram
from cgrn.fitting.algebra import product
from cgrn.fitting.blas_threads import serial_if
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.reduced.basis import Basis

# A row this much heavier than most is pinned already; heavier, its rounding would drown the others.
_HEAVIEST = 1e8
_BLOCK_NUMBERS, _WAVE_NUMBERS = 1 << 20, 1 << 26  # in one block, and in all that run at once


class Weighted:
    """The sites' values times the roots of their weights, split as Q trend + rest.

    Q is an orthonormal basis of the weighted polynomials, which are Q triangle.
    """

    def __init__(self, sites: Sites, null_space: NullSpace) -> None:
        sites = sites.tempered(0, _HEAVIEST)
        self.points = sites.points
        self.roots = None if sites.weights is None else np.sqrt(sites.weights)[:, None]
        Q, self.triangle = linalg.qr(self.scaled(null_space.values), mode="economic")
        self.Q = np.ascontiguousarray(Q)
        # As in the exact solver, a constant goes first so that it leaves no rounding behind.
        first = sites.values[:1] * (null_space.degree >= 0)
        self.trend, self.rest = self.split(self.scaled(sites.values - first))
        if null_space.degree >= 0:
            self.trend[:1] += self.triangle[0, 0] * first

    def scaled(self, table: Array) -> Array:
        """Return the rows times the roots of the weights."""
        return table if self.roots is None else table * self.roots

    def split(self, table: Array) -> tuple[Array, Array]:
        """Return the coordinates of the columns along Q, and what is left of them."""
        along = product(self.Q.T, table)
        return along, table - product(self.Q, along)

    def add_blocks(self, basis: Basis, task: Callable[[slice, Array], Array]) -> Array:
        """Return the sum of ``task(rows, weighted kernels at them)`` over blocks of the sites.

        Blocks run side by side, and are added in order, so threads do not change the sum.
        """
        n, m = len(self.points), len(basis.centers)
        step = max(_BLOCK_NUMBERS // m, 2048)
        blocks = [slice(start, start + step) for start in range(0, n, step)]
        n_at_once = int(np.clip(_WAVE_NUMBERS // (m * (m + step)), 1, N_THREADS))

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


class Sums(NamedTuple):
    """For F the weighted and whitened kernels: F'F less its part along Q, F'Q, and F'rest."""

    gram: Array  # its upper triangle
    along: Array
    moments: Array
    size: float  # the trace of F'F


def accumulate(basis: Basis, weighted: Weighted, rest: Array, whiten_first: bool) -> Sums:
    """Return the sums, from one pass over the sites.

    Whitening each block doubles the work. Whitening the sums afterwards magnifies their rounding.
    """
    m, k = len(basis.centers), weighted.Q.shape[1]

    def block_sums(rows: slice, kernels: Array) -> Array:
        features = basis.whiten(kernels) if whiten_first else kernels
        sums = np.zeros((m + k + rest.shape[1], m))
        add_gram(features, sums[:m])
        sums[m:] = product(np.hstack([weighted.Q[rows], rest[rows]]).T, features)
        return sums

    square, cross = np.split(weighted.add_blocks(basis, block_sums), [m])
    if not whiten_first:
        square += np.triu(square, 1).T
        square, cross = basis.whiten(basis.whiten(square).T), basis.whiten(cross)
    along, size = cross[:k].T, float(square.trace())
    square -= product(along, along.T)
    return Sums(square, along, cross[k:].T, size)
