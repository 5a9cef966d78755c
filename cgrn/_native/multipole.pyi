from collections.abc import Sequence
from typing import Protocol

from cgrn._native.translation import Translation
from cgrn._native.types import Array, Indices, Table

MAX_DEGREES: int
MAX_OUTPUTS: int

class _Basis(Protocol):
    @property
    def places(self) -> Table: ...

class _Boxes(Protocol):
    width: float
    middles: Array
    ranges: Table

def split(points: Array, order: Indices, ranges: Table, middles: Array) -> Table: ...
def add_moments(
    basis: _Basis, boxes: _Boxes, points: Array, coefficients: Array, moments: Array
) -> None: ...
def add_fields(basis: _Basis, boxes: _Boxes, points: Array, fields: Array, out: Array) -> None: ...
def translate(
    basis: _Basis,
    groups: Sequence[tuple[Translation, int, int]],
    table: Table,
    symmetries: Table,
    origin: Array,
    to: Array,
    negligible: Array | None = None,
) -> None: ...
