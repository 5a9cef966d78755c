"""The parts of a network. Each W is a matrix (rank, inputs), or a diagonal (inputs,)."""

from typing import NamedTuple

from cgrn._native.types import Array
from cgrn.model.terms import TERMS, RadialTerm, SplineTerm, TensorTerm, UnitsTerm
from cgrn.model.terms.base import AnyTerm, Term

__all__ = [
    "TERMS",
    "AnyTerm",
    "Domain",
    "Polynomial",
    "RadialTerm",
    "SplineTerm",
    "TensorTerm",
    "Term",
    "UnitsTerm",
]


class Polynomial(NamedTuple):
    """A polynomial in u = W (x - shift).

    The coefficients are (monomials, outputs), by degree and then in dictionary order:
    1, u0, u1, u0 u0, u0 u1, u1 u1, ... A network with no polynomial has the constant 0.
    """

    degree: int
    shift: Array
    W: Array
    coefficients: Array


class Domain(NamedTuple):
    """Where the training inputs lay: between `lower` and `upper`, and on their span.

    A point is on the span if ``abs(normals @ (x - anchor)) <= 1``. Data that fills its space has
    no normals.
    """

    lower: Array
    upper: Array
    anchor: Array
    normals: Array
