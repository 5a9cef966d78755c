"""The parts of a network. Each W is a matrix (rank, inputs), or a diagonal (inputs,)."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.types import Array
from cgrn.model.accuracy import Accuracy
from cgrn.model.terms import (
    TERMS,
    CellsTerm,
    LayersTerm,
    RadialTerm,
    SplineTerm,
    TensorTerm,
    UnitsTerm,
)
from cgrn.model.terms.base import AnyTerm, Term

__all__ = [
    "TERMS",
    "Accuracy",
    "AnyTerm",
    "CellsTerm",
    "Domain",
    "LayersTerm",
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
    no normals. All of it is in the user's units, whatever the network's transforms.
    """

    lower: Array
    upper: Array
    anchor: Array
    normals: Array

    @classmethod
    def from_bounds(cls, bounds: ArrayLike, n_inputs: int) -> Self:
        """Return the whole box of a (lower, upper) pair for each input."""
        box = np.array(bounds, np.float64, ndmin=2)
        if box.shape != (n_inputs, 2) or not np.isfinite(box).all() or any(box[:, 0] > box[:, 1]):
            raise ValueError(
                f"`bounds` must be a finite pair (lower, upper) for each of the {n_inputs} inputs, "
                f"with lower <= upper; got {bounds!r}."
            )
        lower, upper = box.T
        return cls(lower, upper, lower / 2 + upper / 2, np.empty((0, n_inputs)))

    def covers(self, other: "Domain") -> bool:
        """Return True if every point of the other domain is surely in this one."""
        return (
            np.shape(other.lower) == self.lower.shape
            and bool(np.all((self.lower <= other.lower) & (other.upper <= self.upper)))
            and (not len(self.normals) or all(map(np.array_equal, self[2:], other[2:])))
        )
