"""The fields of a record in a model file; see docs/file-format.md."""

from math import prod

import numpy as np

from cgrn._native.types import Array
from cgrn._native.words import Counts, counts

__all__ = ["WORD", "Cursor", "Field", "counts", "map_fields"]

Field = Counts | bytes | Array

WORD = 8
_FLOAT = np.dtype("<f8")


def map_fields(origin: Array, W: Array) -> list[Field]:
    """Return the fields of the map z = W (x - origin)."""
    return [counts(W.ndim - 1, len(W)), origin, W]


class Cursor:
    """Takes fields in order from a file that the C reader has accepted, and so checks nothing.

    Arrays are read-only views of the file.
    """

    def __init__(self, file: bytes, position: int, n_inputs: int, n_outputs: int) -> None:
        self._file, self.position = file, position
        self.n_inputs, self.n_outputs = n_inputs, n_outputs

    def raw(self, size: int) -> bytes:
        """Take this many bytes, and the padding to the end of their last word."""
        start = self.position
        self.position += size + -size % WORD
        return self._file[start : start + size]

    def count(self) -> int:
        """Take one count."""
        return int.from_bytes(self.raw(WORD), "little")

    def counts(self, n: int) -> list[int]:
        """Take n counts."""
        return [self.count() for _ in range(n)]

    def array(self, *shape: int) -> Array:
        """Take an array of this shape."""
        array = np.frombuffer(self._file, _FLOAT, prod(shape), self.position)
        self.position += array.nbytes
        return array.reshape(shape)

    def map(self) -> tuple[Array, Array]:
        """Take a map, and return its origin and W."""
        is_dense, rank = self.counts(2)
        origin = self.array(self.n_inputs)
        return origin, self.array(rank, self.n_inputs) if is_dense else self.array(rank)
