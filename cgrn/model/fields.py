"""The fields of a record in a model file; see docs/file-format.md."""

import struct
from collections.abc import Iterator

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

    def counts(self, n: int) -> tuple[int, ...]:
        """Take n counts."""
        self.position += WORD * n
        return struct.unpack_from(f"<{n}Q", self._file, self.position - WORD * n)

    def count(self) -> int:
        """Take one count."""
        return self.counts(1)[0]

    def array(self, *shape: int) -> Array:
        """Take an array of this shape."""
        array: Array = np.ndarray(shape, _FLOAT, self._file, self.position)
        self.position += array.nbytes
        return array

    def texts(self) -> Iterator[str]:
        """Take texts that end in a zero byte, for as long as they are asked for."""
        while True:
            start, self.position = self.position, self._file.index(0, self.position) + 1
            yield self._file[start : self.position - 1].decode()

    def map(self) -> tuple[Array, Array]:
        """Take a map, and return its origin and W."""
        is_dense, rank = self.counts(2)
        origin = self.array(self.n_inputs)
        return origin, self.array(rank, self.n_inputs) if is_dense else self.array(rank)
