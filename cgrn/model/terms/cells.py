"""Tensor-product B-splines in patches of a box."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts, map_fields
from cgrn.model.terms.base import check_shape

MAX_INPUTS = 4

_COUNT, _ENTRY = np.dtype("<i8"), np.dtype("<u4")
_KERNELS = {3: "cubic_cells", 5: "quintic_cells", 7: "septic_cells"}


class _Fields(NamedTuple):
    degree: int
    origin: Array
    W: Array
    grids: NDArray[np.int64]
    pointers: NDArray[np.integer]
    lines: NDArray[np.integer]
    coefficients: Array
    knots: tuple[Array, ...] = ()


class CellsTerm(_Fields):
    """Patches of B-splines of degree 3, 5 or 7 on the unit cube of z = W (x - origin).

    There are 1 to 4 inputs, and W is a diagonal. `grids` is (grids, 3, inputs): along each axis,
    the cells across the whole cube, the first that the grid holds, and how many it holds. A search
    starts at grid 0. The first grids are branches, which `pointers` gives a later grid for each of
    their cells. The rest are patches, which have cells + degree B-splines along each axis. For each
    line of those along the last axis, `lines` has the row of `coefficients`, (rows, outputs), at
    which it starts.

    A lone patch may have uneven cells: `knots` then has their edges along each axis, from 0 to 1.
    Outside the cube the term goes on in straight lines. docs/file-format.md has the formulas.
    """

    __slots__ = ()
    tag: ClassVar[bytes] = b"CELLS   "
    version: ClassVar[int] = 2
    has_dense_basis: ClassVar[bool] = False

    @classmethod
    def whole(
        cls, degree: int, origin: Array, W: Array, table: Array, knots: tuple[Array, ...] = ()
    ) -> Self:
        """Return the term of one patch, from coefficients of shape (n_1, ..., n_d, outputs)."""
        cells = np.array(table.shape[:-1]) - degree
        rows = table.reshape(-1, table.shape[-1])
        grids, lines = (
            np.array([[cells, 0 * cells, cells]]),
            np.arange(0, len(rows), table.shape[-2]),
        )
        return cls(degree, origin, W, grids, lines[:0], lines, rows, knots)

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
        """The number of its coefficients for each output."""
        return len(self.coefficients)

    @property
    def summary(self) -> str:
        """Its size, in a few words."""
        return f"{self.n_centers} {self.kernel.replace('_', ' ')}"

    def to_fields(self, n_inputs: int, n_outputs: int) -> list[Field]:
        """Return the fields of its record."""
        degree, origin, W, grids, pointers, lines, coefficients, knots = self
        if degree not in _KERNELS or n_inputs > MAX_INPUTS:
            raise ValueError(
                f"Cells have degree 3, 5 or 7 and at most {MAX_INPUTS} inputs; "
                f"got degree {degree} and {n_inputs} inputs."
            )
        check_shape(self, "W", W, (n_inputs,))
        check_shape(self, "grids", grids, (len(grids), 3, n_inputs))
        n_branches = self.n_branches
        n_pointers, n_lines = _sizes(grids, n_branches, degree)
        check_shape(self, "pointers", pointers, (n_pointers,))
        check_shape(self, "lines", lines, (n_lines,))
        check_shape(self, "coefficients", coefficients, (len(coefficients), n_outputs))
        for edges, n_cells in zip(knots, grids[0, 2].tolist(), strict=False):
            check_shape(self, "knots", edges, (n_cells + 1,))
        return [
            counts(degree, len(grids), n_branches, bool(knots), len(coefficients)),
            *map_fields(origin, W),
            grids.astype(_COUNT).tobytes(),
            pointers.astype(_ENTRY).tobytes(),
            lines.astype(_ENTRY).tobytes(),
            *knots,
            coefficients,
        ]

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""
        degree, n_grids, n_branches, has_knots, n_rows = cursor.counts(5)
        origin, W = cursor.map()
        grids = cursor.array(n_grids, 3, cursor.n_inputs).view(_COUNT)
        n_pointers, n_lines = _sizes(grids, n_branches, degree)
        pointers, lines = (
            cursor.array((n + 1) // 2).view(_ENTRY)[:n] for n in (n_pointers, n_lines)
        )
        knots = tuple(cursor.array(n + 1) for n in grids[0, 2].tolist() if has_knots)
        coefficients = cursor.array(n_rows, cursor.n_outputs)
        return cls(degree, origin, W, grids, pointers, lines, coefficients, knots)


def _sizes(grids: NDArray[np.int64], n_branches: int, degree: int) -> tuple[int, int]:
    """Return the numbers of pointers and of lines that these grids have."""
    branches, patches = grids[:n_branches, 2], grids[n_branches:, 2, :-1]
    return int(branches.prod(axis=1).sum()), int((patches + degree).prod(axis=1).sum())
