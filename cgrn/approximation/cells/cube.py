"""A function on a box, seen as one on the unit cube."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.types import Array
from cgrn.model.terms.cells import MAX_INPUTS
from cgrn.tuned.cells import RESOLUTION

# Points (n, d) to values and the errors allowed them, both (n, outputs).
Sampler = Callable[[Array], tuple[Array, Array]]


class Obstacle(NamedTuple):
    """Why refinement stopped short of the tolerance, and where in the box."""

    kind: Literal["undefined", "abrupt", "stalled", "size"]
    place: Array


class Blocked(Exception):
    """Carries an Obstacle out of a step."""


class Cube:
    """The map between a box and the unit cube, and the function's samples through it."""

    def __init__(self, sample: Sampler, lower: ArrayLike, upper: ArrayLike) -> None:
        self._sample, self.lower, self.upper = (
            sample,
            np.array(lower, float),
            np.array(upper, float),
        )
        self.sides = self.upper - self.lower
        self.strictness = 1.0  # the fraction of the allowed errors that `sample` passes on
        if not 1 <= self.sides.size <= MAX_INPUTS:
            raise ValueError(f"Cells take 1 to {MAX_INPUTS} inputs, not {self.sides.size}.")
        if not np.all(np.isfinite(self.sides) & (self.sides > 0)):
            raise ValueError("Each lower bound must be finite and below its finite upper bound.")

    def to_box(self, points: Array) -> Array:
        """Return the points of the box, exact on its faces."""
        inside = np.minimum(self.lower + points * self.sides, self.upper)
        return np.where(points == 1, self.upper, inside)

    def from_box(self, points: ArrayLike) -> Array:
        """Return the nearest points of the cube, (n, d)."""
        rows = np.asarray(points, float).reshape(-1, len(self.sides))
        return np.asarray(((rows - self.lower) / self.sides).clip(0, 1))

    def resolves(self, points: Array, cells: tuple[int, ...]) -> NDArray[np.bool_]:
        """Return at which points the coordinates have digits enough for a grid."""
        spacing = np.spacing(np.abs(self.to_box(points)) / self.sides + points)
        return np.asarray(np.all(RESOLUTION * spacing * np.array(cells, float) <= 1, axis=1))

    def sample(self, points: Array) -> tuple[Array, Array]:
        """Return the values and the errors allowed. Raises Blocked if a value is not finite."""
        values, allowed = self._sample(self.to_box(points))
        is_finite = np.isfinite(values).all(axis=1)
        if not is_finite.all():
            raise Blocked(Obstacle("undefined", self.to_box(points[np.argmin(is_finite)])))
        return values, self.strictness * allowed
