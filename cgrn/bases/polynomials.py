"""The polynomials of a fit, which no penalty touches: those that the sites can tell apart."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.evaluator import MAX_DEGREE
from cgrn._native.matrices import monomials, project
from cgrn._native.types import Array
from cgrn.algebra._rank import clearly_independent
from cgrn.data.span import Span
from cgrn.errors import InputError
from cgrn.model.parts import Polynomial

MAX_MONOMIALS = 20_000


def n_monomials(degree: int, rank: int) -> int:
    """Return the size of a polynomial of this degree, or -1 for none, in `rank` variables."""
    return comb(rank + degree, degree) if degree >= 0 else 0


def constant(n_inputs: int, values: Array) -> Polynomial:
    """Return the polynomial that has these values, (outputs,), everywhere."""
    return Polynomial(0, np.zeros(n_inputs), np.empty((0, n_inputs)), values[None])


class Polynomials(NamedTuple):
    """A basis of polynomials in u = W (x - shift). The first is the constant 1."""

    degree: int
    shift: Array
    W: Array
    mixing: Array | None = None  # (monomials, size); None if the basis is the monomials

    @property
    def size(self) -> int:
        """The number of polynomials in the basis."""
        mixing = self.mixing
        return n_monomials(self.degree, len(self.W)) if mixing is None else mixing.shape[1]

    def at(self, points: Array) -> Array:
        """Return the design matrix P, (points, size)."""
        count = n_monomials(max(self.degree, 0), len(self.W))
        values = monomials(project(points, self.shift, self.W), count)
        return values if self.mixing is None else values @ self.mixing

    def polynomial(self, d: Array) -> Polynomial:
        """Return the polynomial with the coefficients d, (size, outputs)."""
        d = d if self.mixing is None else self.mixing @ d
        return Polynomial(max(self.degree, 0), self.shift, self.W, d)


def find_polynomials(points: Array, span: Span, degree: int) -> Polynomials:
    """Return a basis up to this degree that has full rank at the points, in their span.

    Lower degrees come first. So three points get a plane, whatever the degree and their order.
    """
    rank, mixing = len(span.W), np.empty((1, 0)) if degree < 0 else None
    basis = Polynomials(degree, span.shift, span.W, mixing)
    if degree <= 1:
        return basis
    if degree > MAX_DEGREE or basis.size > MAX_MONOMIALS:
        message = f"{{degree}} {degree} in {rank} dimensions has {basis.size:,} monomials. "
        limits = f"The limits are degree {MAX_DEGREE} and {MAX_MONOMIALS:,} monomials."
        raise InputError(message + limits)
    return independent(basis, basis.at(points), 1)


def independent(basis: Polynomials, design: Array, settled: int = 0) -> Polynomials:
    """Return the combinations of these monomials that their design matrix can tell apart.

    All are kept up to the degree `settled`.
    """
    if basis.degree <= settled or clearly_independent(design):
        return basis
    # Block Gram-Schmidt, a degree at a time; twice is enough for orthogonality.
    size = n_monomials(settled, rank := len(basis.W))
    known, blocks = linalg.qr(design[:, :size], mode="economic")[0], [np.eye(size)]
    for power in range(settled + 1, basis.degree + 1):
        block = design[:, n_monomials(power - 1, rank) : n_monomials(power, rank)]
        novel = block - known @ (known.T @ block)
        novel -= known @ (known.T @ novel)
        left, sizes, right = linalg.svd(novel, full_matrices=False)
        is_kept = sizes > tuned.THIN * np.linalg.norm(block, axis=0).max(initial=0)
        known = np.hstack([known, left[:, is_kept]])
        blocks.append(right[is_kept].T)
    return basis._replace(mixing=linalg.block_diag(*blocks))
