"""The parts of a network. Each W is a matrix (rank, inputs), or a diagonal (inputs,)."""

from typing import NamedTuple

from cgrn._native.types import Array


class Polynomial(NamedTuple):
    """A polynomial in u = W (x - shift).

    The coefficients are (monomials, outputs), by degree and then in dictionary order:
    1, u0, u1, u0 u0, u0 u1, u1 u1, ... A network with no polynomial has the constant 0.
    """

    degree: int
    shift: Array
    W: Array
    coefficients: Array


class Term(NamedTuple):
    """The fields of every kind of term, each of which is a function of z = W (x - origin).

    The centres are (centres, rank), already mapped by W; the coefficients are (centres, outputs).
    """

    kernel: str
    origin: Array
    W: Array
    centers: Array
    coefficients: Array


class RadialTerm(Term):
    """The sum over centres t of c G(|z - t|)."""

    __slots__ = ()


class TensorTerm(Term):
    """The sum over centres t of c times the product over axes of G(|z - t|)."""

    __slots__ = ()


class UnitsTerm(Term):
    """A perceptron's layer: the sum over units of c G(w . z - t).

    Each row of `centers`, (units, rank + 1), is a unit's w and then its t.
    """

    __slots__ = ()


class SplineTerm(Term):
    """A cubic between each two knots, in the one coordinate z.

    The kernel is "spline", and `centers` holds the knots, (knots, 1), in ascending order. There is
    a piece before the first knot and one from each knot on. Each has four rows of coefficients:
    those of 1, u, u^2 and u^3, where u is z less the piece's knot; for the first, the first knot.
    """

    __slots__ = ()


# By cgrn_kind.
TERMS = (RadialTerm, TensorTerm, UnitsTerm, SplineTerm)


class Domain(NamedTuple):
    """Where the training inputs lay: between `lower` and `upper`, and on their span.

    A point is on the span if ``abs(normals @ (x - anchor)) <= 1``. Data that fills its space has
    no normals.
    """

    lower: Array
    upper: Array
    anchor: Array
    normals: Array
