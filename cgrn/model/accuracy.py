"""The result of testing a network against the function that it stands for."""

import operator
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts


class Accuracy(NamedTuple):
    """The errors |net - f| found at `n_points` points, and the tolerance atol + rtol |f|.

    `worst` and `rms` are in the outputs' units. The ratios are of each error to its tolerance. In a
    network, each of these has the shape of one value: (outputs,), or a number if it is scalar.
    """

    worst: Array | float
    rms: Array | float
    worst_ratio: Array | float
    rms_ratio: Array | float
    rtol: Array | float
    atol: Array | float
    n_points: int

    def table(self, n_outputs: int) -> Array:
        """Return all but `n_points` as (6, outputs)."""
        return np.array([np.broadcast_to(row, n_outputs) for row in self[:-1]], np.float64)

    def describe(self, outputs: Sequence[str]) -> list[str]:
        """Return a line about the test, and one for each of the outputs so named."""
        return [f"Tested at {self.n_points:,} points:"] + [
            f"  {name}  worst error {worst:.2e}, RMS {rms:.2e}; {worst_ratio:.3g} and "
            f"{rms_ratio:.3g} times the tolerance {atol:g} + {rtol:g} |y|"
            for name, (worst, rms, worst_ratio, rms_ratio, rtol, atol) in zip(
                outputs, self.table(len(outputs)).T, strict=True
            )
        ]

    def to_fields(self, n_outputs: int) -> list[Field]:
        """Return the fields of its record."""
        is_shaped = all(np.shape(row) in ((), (1,), (n_outputs,)) for row in self[:-1])
        if not (is_shaped and np.all(self.table(n_outputs) >= 0) and self.n_points > 0):
            raise ValueError(
                f"An Accuracy needs some points, and in each other field one number or "
                f"{n_outputs}, none negative or NaN; got {self}."
            )
        return [counts(operator.index(self.n_points)), abs(self.table(n_outputs))]  # not -0

    @classmethod
    def from_fields(cls, cursor: Cursor, output_shape: tuple[int, ...]) -> Self:
        """Read those fields."""
        n_points = cursor.count()
        return cls._make([*cursor.array(len(cls._fields) - 1, *output_shape), n_points])
