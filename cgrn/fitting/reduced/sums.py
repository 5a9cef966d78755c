"""The sums over sites that a least-squares fit needs. Their size does not depend on the sites."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.types import Array
from cgrn.fitting._gram import add_gram
from cgrn.fitting.algebra import product
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.reduced.basis import Basis


class Weighted:
    """The sites' values times the roots of their weights, split as Q trend + rest.

    Q is an orthonormal basis of the weighted polynomials, which are Q triangle.
    """

    def __init__(self, sites: Sites, null_space: NullSpace) -> None:
        self.points = sites.points
        self.roots = None if sites.weights is None else np.sqrt(sites.weights)[:, None]
        Q, self.triangle = linalg.qr(self.scaled(null_space.values), mode="economic")
        self.Q = np.ascontiguousarray(Q)
        self.trend, self.rest = self.split(self.scaled(sites.values))

    def scaled(self, table: Array) -> Array:
        """Return the rows times the roots of the weights."""
        return table if self.roots is None else table * self.roots

    def split(self, table: Array) -> tuple[Array, Array]:
        """Return the coordinates of the columns along Q, and what is left of them."""
        along = product(self.Q.T, table)
        return along, table - product(self.Q, along)

    def blocks(self, basis: Basis) -> Iterator[tuple[slice, Array]]:
        """Yield some rows at a time, and the weighted kernels at them."""
        for rows, block in basis.blocks(self.points):
            if self.roots is not None:
                block *= self.roots[rows]
            yield rows, block


class Sums(NamedTuple):
    """For F the weighted and whitened kernels: F'F less its part along Q, F'Q, and F'rest."""

    gram: Array  # its upper triangle
    along: Array
    moments: Array
    size: float  # of the largest sums that rounding fell on, as seen in whitened coordinates


def accumulate(basis: Basis, weighted: Weighted, rest: Array, whiten_first: bool) -> Sums:
    """Return the sums, from one pass over the sites.

    Whitening each block doubles the work. Whitening the sums afterwards magnifies their rounding.
    """
    m, k = len(basis.centers), weighted.Q.shape[1]
    square, cross = np.zeros((m, m)), np.zeros((k + rest.shape[1], m))
    for rows, block in weighted.blocks(basis):
        features = basis.whiten(block) if whiten_first else block
        add_gram(features, square)
        cross += product(np.hstack([weighted.Q[rows], rest[rows]]).T, features)
    size = float(square.trace())
    if not whiten_first:
        square += np.triu(square, 1).T
        square = basis.whiten(basis.whiten(square).T.copy())
        cross, size = basis.whiten(cross), size / basis.least_penalty
    along = cross[:k].T
    square -= product(along, along.T)
    return Sums(square, along, cross[k:].T, size)
