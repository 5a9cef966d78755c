"""Tensor-product B-splines in patches of a box."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts, map_fields
from cgrn.model.terms.base import check_shape

MAX_INPUTS = 4

_COUNT = np.dtype("<i8")
_KERNELS = {3: "cubic_cells", 5: "quintic_cells", 7: "septic_cells"}


class _Fields(NamedTuple):
    degree: int
    origin: Array
    W: Array
    grids: NDArray[np.int64]
    pointers: NDArray[np.int64]
    coefficients: Array
    knots: tuple[Array, ...] = ()


class CellsTerm(_Fields):
    """Patches of B-splines of degree 3, 5 or 7 on the unit cube of z = W (x - origin).

    There are 1 to 4 inputs, and W is a diagonal. `grids` is (grids, 3, inputs): along each axis,
    the cells across the whole cube, the first that the grid holds, and how many it holds. A search
    starts at grid 0. The first grids are branches, which `pointers` gives a later grid for each of
    their cells. The rest are patches, which have cells + degree B-splines along each axis;
    `coefficients`, (B-splines, outputs), holds theirs one patch after another.

    A lone patch may have uneven cells: `knots` then has their edges along each axis, from 0 to 1.
    Outside the cube the term goes on in straight lines. docs/file-format.md has the formulas.
    """

    __slots__ = ()
    tag = b"CELLS   "
    version = 2
    has_dense_basis = False

    @property
    def kernel(self) -> str:
        """The name of its B-splines."""
        return _KERNELS[self.degree]

    @property
    def n_branches(self) -> int:
        """The number of grids that hold pointers."""
        ends = np.cumsum(self.grids[:, 2].prod(axis=1))
        return int(ends.searchsorted(len(self.pointers), side="right"))

    @property
    def n_centers(self) -> int:
        """The number of cells in its patches."""
        return int(self.grids[self.n_branches :, 2].prod(axis=1).sum())

    @property
    def summary(self) -> str:
        """Its size, in a few words."""
        return f"{self.n_centers} {self.kernel.replace('_', ' ')}"

    def to_fields(self, n_inputs: int, n_outputs: int) -> list[Field]:
        """Return the fields of its record."""
        degree, origin, W, grids, pointers, coefficients, knots = self
        if degree not in _KERNELS or n_inputs > MAX_INPUTS:
            raise ValueError(
                f"Cells have degree 3, 5 or 7 and at most {MAX_INPUTS} inputs; "
                f"got degree {degree} and {n_inputs} inputs."
            )
        check_shape(self, "W", W, (n_inputs,))
        check_shape(self, "grids", grids, (len(grids), 3, n_inputs))
        n_branches = self.n_branches
        n_pointers, n_rows = _sizes(grids, n_branches, degree)
        check_shape(self, "pointers", pointers, (n_pointers,))
        check_shape(self, "coefficients", coefficients, (n_rows, n_outputs))
        for edges, n_cells in zip(knots, grids[0, 2].tolist(), strict=False):
            check_shape(self, "knots", edges, (n_cells + 1,))
        return [
            counts(degree, len(grids), n_branches, bool(knots)),
            *map_fields(origin, W),
            *(array.astype(_COUNT, casting="same_kind").tobytes() for array in (grids, pointers)),
            *knots,
            coefficients,
        ]

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""
        degree, n_grids, n_branches, has_knots = cursor.counts(4)
        origin, W = cursor.map()
        grids = cursor.array(n_grids, 3, cursor.n_inputs).view(_COUNT)
        n_pointers, n_rows = _sizes(grids, n_branches, degree)
        pointers = cursor.array(n_pointers).view(_COUNT)
        knots = tuple(cursor.array(n + 1) for n in grids[0, 2].tolist() if has_knots)
        coefficients = cursor.array(n_rows, cursor.n_outputs)
        return cls(degree, origin, W, grids, pointers, coefficients, knots)


def _sizes(grids: NDArray[np.int64], n_branches: int, degree: int) -> tuple[int, int]:
    """Return the numbers of pointers and of B-splines that these grids have."""
    branches, patches = grids[:n_branches, 2], grids[n_branches:, 2]
    return int(branches.prod(axis=1).sum()), int((patches + degree).prod(axis=1).sum())
