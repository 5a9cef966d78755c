"""The region that the training data covers, which src_c/runtime/region.h tests."""

from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array, Indices
from cgrn.model.fields import WORD, Cursor, Field, counts
from cgrn.model.parts import Domain, Polynomial

MAX_RANK = 16  # of an ellipsoid, as in C


class Ellipsoid(NamedTuple):
    """The points with ``|W (t - center)| <= 1``; t is ln(x + shift) where `is_log`, or else x.

    W is (rank, inputs), with a rank of at most 16. The other fields are (inputs,).
    """

    is_log: NDArray[np.bool_]
    shift: Array
    center: Array
    W: Array

    def radii(self, points: Array) -> Array:
        """Return ``|W (t - center)|`` for points, (rows, inputs)."""
        t = np.array(points)
        if self.is_log.any():
            t[:, self.is_log] = np.log(t[:, self.is_log] + self.shift[self.is_log])
        return np.asarray(np.linalg.norm((t - self.center) @ self.W.T, axis=1))


class Mask(NamedTuple):
    """A bit for each cell of a grid on one to three `inputs`.

    Along axis a, a point's cell is the number of the rising ``edges[a]`` that are at most its
    coordinate. So the first and the last cell have no end.
    """

    inputs: tuple[int, ...]
    edges: tuple[Array, ...]
    is_inside: NDArray[np.bool_]

    def cells(self, points: Array) -> tuple[Indices, ...]:
        """Return the cell of each point, (rows, all inputs), as an index into `is_inside`."""
        axes = zip(self.inputs, self.edges, strict=True)
        return tuple(edges.searchsorted(points[:, j], "right") for j, edges in axes)


class Region(NamedTuple):
    """The points between `lower` and `upper` that are in the ellipsoid and in every mask.

    An input whose entry in `periods` is not 0 is first moved by whole periods, to within one period
    above `lower`. `typical` is a point of the region. All of it is in the user's units.
    """

    typical: Array
    lower: Array
    upper: Array
    periods: Array
    ellipsoid: Ellipsoid | None = None
    masks: tuple[Mask, ...] = ()

    def unwind(self, points: Array, centered: bool = False) -> Array:
        """Return points, (rows, inputs), with periodic inputs moved by those whole periods.

        If `centered`, they go to the period round the middle of the box.
        """
        if not self.periods.any():
            return points
        start = (self.lower + self.upper - self.periods) / 2 if centered else self.lower
        is_off = (points < start) | (points > start + self.periods)
        turns = np.floor((points - start) / np.where(self.periods == 0, 1, self.periods))
        return np.asarray(points - self.periods * turns * is_off)

    def within(self, domain: Domain) -> Self:
        """Return the part of this region in the box of the domain that was found with it."""
        is_periodic = self.periods != 0  # whose `lower` also says where the masks start
        return self._replace(
            lower=np.where(is_periodic, self.lower, np.maximum(self.lower, domain.lower)),
            upper=np.where(is_periodic, self.upper, np.minimum(self.upper, domain.upper)),
        )

    def to_fields(self, n_inputs: int) -> list[Field]:
        """Return the fields of the record."""
        if any(np.shape(vector) != (n_inputs,) for vector in self[:4]):
            raise ValueError(f"`region` must be of {n_inputs} inputs, or None.")
        rank = len(self.ellipsoid.W) if self.ellipsoid else 0
        fields: list[Field] = [counts(rank, len(self.masks)), self.typical, np.array(self[1:4]).T]
        if self.ellipsoid:
            fields.append(np.vstack(self.ellipsoid, dtype=np.float64).T)
        for inputs, edges, is_inside in self.masks:
            axes = [n for j, own in zip(inputs, edges, strict=True) for n in (j, len(own))]
            bits = np.packbits(is_inside, bitorder="little").tobytes()
            fields += [counts(len(inputs), *axes), *edges, bits]
        return fields

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""
        (rank, n_masks), d = cursor.counts(2), cursor.n_inputs
        typical, (lower, upper, periods) = cursor.array(d), cursor.array(d, 3).T
        ellipsoid = None
        if rank:
            table = cursor.array(d, 3 + rank).T
            ellipsoid = Ellipsoid(table[0] != 0, table[1], table[2], table[3:])
        masks = tuple(_read_mask(cursor) for _ in range(n_masks))
        return cls(typical, lower, upper, periods, ellipsoid, masks)


def nothing_but(domain: Domain) -> tuple[Polynomial, tuple[()], Domain]:
    """Return the parts of a network that is 0, and serves only to test points."""
    return Polynomial(0, domain.anchor, np.ones(len(domain.anchor)), np.zeros((1, 1))), (), domain


def _read_mask(cursor: Cursor) -> Mask:
    axes = cursor.counts(2 * cursor.count())
    edges = tuple(cursor.array(n) for n in axes[1::2])
    shape = [n + 1 for n in axes[1::2]]
    words = cursor.array(-(-prod(shape) // (8 * WORD)))
    bits = np.unpackbits(words.view(np.uint8), count=prod(shape), bitorder="little")
    return Mask(axes[::2], edges, bits.view(np.bool_).reshape(shape))
