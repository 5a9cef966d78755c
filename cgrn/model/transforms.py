"""The transforms around a network's sum s(u): u = ln x for a "log" input, y = exp s for an output.

C evaluates them, in src_c/runtime/transforms.h.
"""

from collections.abc import Sequence

import numpy as np

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts

# By their numbers in the file format.
KINDS = ("linear", "log")

_LEAST = np.finfo(np.float64).tiny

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
    """Return (..., columns) in the user's units as the sum sees them: u for x, or s for y.

    As in C, a logarithm is NaN below the least normal number.
    """
    result = np.array(columns, np.float64)
    if "log" in kinds:
        chosen = result[..., is_log(kinds)]
        result[..., is_log(kinds)] = np.log(np.where(chosen >= _LEAST, chosen, np.nan))
    return result


def inverse(kinds: Kinds, columns: Array) -> Array:
    """Undo `forward`."""
    return np.exp(columns, out=np.array(columns, np.float64), where=is_log(kinds))


def finish(
    inputs: Kinds, outputs: Kinds, x: Array, sums: Array, slopes: Array | None = None
) -> list[Array]:
    """Return y from the sums (n, outputs), and dy / dx from any ds / du (n, outputs, inputs)."""
    with np.errstate(over="ignore", invalid="ignore"):
        y = inverse(outputs, sums)
        if slopes is None:
            return [y]
        by_sum, by_input = np.where(is_log(outputs), y, 1), np.where(is_log(inputs), x, 1)
        return [y, slopes * by_sum[:, :, None] / by_input[:, None]]


def check_box(kinds: Kinds, lower: Array) -> None:
    """Raise unless each logarithmic input is positive throughout the box."""
    for column, (kind, least) in enumerate(zip(kinds, lower, strict=False)):
        if kind == "log" and not least >= _LEAST:
            raise ValueError(
                f"Input {column} is logarithmic, so its domain must be positive; "
                f"it starts at {least}."
            )


def to_fields(kinds: Kinds) -> list[Field]:
    """Return the fields of the record: each column's kind, and that it has no parameters."""
    return [counts(KINDS.index(kind), 0) for kind in kinds]


def from_fields(cursor: Cursor | None, count: int) -> Kinds:
    """Read those fields. With no record, every column is linear."""
    return tuple(KINDS[k] for k in cursor.counts(2 * count)[::2]) if cursor else KINDS[:1] * count
