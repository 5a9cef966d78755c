"""The polynomials of a fit: all those up to a degree that the sites can tell apart."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn._native.evaluator import MAX_DEGREE
from cgrn._native.matrices import monomials, project
from cgrn._native.types import Array, Indices
from cgrn.fitting.data._rank import clearly_independent
from cgrn.fitting.data.span import THIN
from cgrn.model.parts import Polynomial

MAX_MONOMIALS = 20_000


class NullSpace(NamedTuple):
    """A basis of polynomials in u = W (x - shift)."""

    degree: int
    shift: Array
    W: Array
    values: Array  # (sites, basis), of full rank
    mixing: Array | None  # (monomials, basis); None if the basis is the monomials

    def at(self, points: Array) -> Array:
        """Return the basis at other points."""
        count = self.values.shape[1] if self.mixing is None else len(self.mixing)
        values = monomials(project(points, self.shift, self.W), count)
        return values if self.mixing is None else values @ self.mixing

    def take(self, chosen: Indices) -> "NullSpace":
        """Return the same basis, for some of the sites."""
        return self._replace(values=self.values[chosen])

    def polynomial(self, coefficients: Array) -> Polynomial:
        """Return the polynomial with these coefficients, (basis, outputs)."""
        if self.mixing is not None:
            coefficients = self.mixing @ coefficients
        return Polynomial(max(self.degree, 0), self.shift, self.W, coefficients)


def find_null_space(points: Array, shift: Array, W: Array, degree: int) -> NullSpace:
    """Return a basis at these points. W (x - shift) must be coordinates on their span."""
    if degree < 0:
        return NullSpace(degree, shift, W, np.empty((len(points), 0)), np.empty((1, 0)))
    count = comb(len(W) + degree, degree)
    if degree > MAX_DEGREE or count > MAX_MONOMIALS:
        raise ValueError(
            f"`degree` {degree} in {len(W)} dimensions has {count:,} monomials. The limits are "
            f"degree {MAX_DEGREE} and {MAX_MONOMIALS:,} monomials."
        )
    values = monomials(project(points, shift, W), count)
    if degree <= 1 or clearly_independent(values):
        return NullSpace(degree, shift, W, values, None)
    mixing = _distinguishable(values, len(W), degree)
    return NullSpace(degree, shift, W, values @ mixing, mixing)


def _distinguishable(values: Array, rank: int, degree: int) -> Array:
    """Return the combinations of monomials that the points determine, lowest degrees first.

    So three points in a plane get a plane through them, whatever the degree and their order.
    """
    known = linalg.qr(values[:, : 1 + rank], mode="economic")[0]
    blocks = [np.eye(1 + rank)]
    for power in range(2, degree + 1):
        block = values[:, comb(rank + power - 1, rank) : comb(rank + power, rank)]
        novel = block - known @ (known.T @ block)
        novel -= known @ (known.T @ novel)
        left, sizes, right = linalg.svd(novel, full_matrices=False)
        is_kept = sizes > THIN * np.linalg.norm(block, axis=0).max()
        known = np.hstack([known, left[:, is_kept]])
        blocks.append(right[is_kept].T)
    mixing: Array = linalg.block_diag(*blocks)
    return mixing
