"""The transforms around a network's sum s(u): u = ln x for a "log" input, y = exp s for an output.

C evaluates them, in src_c/runtime/transforms.h.
"""

from collections.abc import Sequence

import numpy as np

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts

# By their numbers in the file format.
KINDS = ("linear", "log")

Kinds = tuple[str, ...]


def as_kinds(kinds: str | Sequence[str], count: int, name: str) -> Kinds:
    """Return the kind of each column, from one for all or one for each."""
    listed = tuple(kinds) if np.iterable(kinds) and not isinstance(kinds, str) else (kinds,) * count
    if len(listed) != count or not all(map(KINDS.__contains__, listed)):
        raise ValueError(f"`{name}` must be one of {KINDS}, or {count} of those; got {kinds!r}.")
    return tuple(map(str, listed))


def is_log(kinds: Kinds) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Return which columns are logarithmic."""
    return np.array([kind == "log" for kind in kinds])


def forward(kinds: Kinds, columns: Array) -> Array:
    """Return (..., columns) in the user's units as the sum sees them: u for x, or s for y."""
    return np.log(columns, out=np.array(columns, np.float64), where=is_log(kinds))


def inverse(kinds: Kinds, columns: Array) -> Array:
    """Undo `forward`."""
    return np.exp(columns, out=np.array(columns, np.float64), where=is_log(kinds))


def check_box(kinds: Kinds, lower: Array) -> None:
    """Raise unless each logarithmic input is positive throughout the box."""
    for column, (kind, least) in enumerate(zip(kinds, lower, strict=False)):
        if kind == "log" and not least >= np.finfo(np.float64).tiny:
            raise ValueError(
                f"Input {column} is logarithmic, so its domain must be positive; "
                f"it starts at {least}."
            )


def to_fields(kinds: Kinds) -> list[Field]:
    """Return the fields of the record: each column's kind, and that it has no parameters."""
    return [counts(KINDS.index(kind), 0) for kind in kinds]


def from_fields(cursor: Cursor | None, count: int) -> Kinds:
    """Read those fields. With no record, every column is linear."""
    return tuple(KINDS[cursor.counts(2)[0] if cursor else 0] for _ in range(count))
