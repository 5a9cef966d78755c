"""The kinds of the columns as the fields of their records; see docs/file-format.md."""

from collections.abc import Iterator
from math import inf, isfinite

import numpy as np

from cgrn.model.fields import Cursor, Field, counts
from cgrn.model.kinds import FORMS, Bounded, Category, Kind, Kinds, Log, Periodic, Sphere

# By their numbers in the file format.
_KINDS = (
    *("linear", "log", "time", "duration"),
    *("periodic", "longitude", "latitude", "category", "bounded", "shifted_log"),
)
_TEXTS, _NUMBERS, _BOOLEANS = range(3)
_BELOW, _ABOVE = 1, 2


def _describe(kind: Kind, column: int) -> tuple[str, list[int], list[float]]:
    """Return a column's name for its kind, its options and its parameters."""
    if isinstance(kind, Periodic):
        return "periodic", [FORMS.index(kind.form), kind.is_time], [kind.period, kind.start]
    if isinstance(kind, Sphere):
        seam = [] if kind.seam is None else [kind.seam]
        if column == kind.longitude:
            return "longitude", [kind.latitude], seam
        return "latitude", [kind.longitude], seam
    if isinstance(kind, Category):
        is_boolean = isinstance(kind.levels[0], bool)
        levels = _TEXTS if kind.is_text else _BOOLEANS if is_boolean else _NUMBERS
        return "category", [FORMS.index(kind.form), levels], kind.codes.tolist()
    if isinstance(kind, Bounded):
        sides = _BELOW * isfinite(kind.lower) + _ABOVE * isfinite(kind.upper)
        ends = [end if isfinite(end) else 0 for end in (kind.lower, kind.upper)]
        return "bounded", [sides], [*ends, kind.margin or 0]
    if isinstance(kind, Log):
        return "shifted_log", [], [kind.shift, kind.knee]
    return kind, [], []


def parameters(kind: Kind) -> list[float]:
    """Return the numbers that a column of this kind keeps."""
    return _describe(kind, 0)[2]


def to_fields(kinds: Kinds) -> list[Field]:
    """Return the fields of FEATURES or LINKS."""
    fields: list[Field] = []
    for column, kind in enumerate(kinds):
        name, options, numbers = _describe(kind, column)
        fields += [counts(_KINDS.index(name), len(numbers)), np.array(numbers, np.float64)]
        fields += [counts(int(option)) for option in options]
    return fields


def texts(kinds: Kinds) -> list[str]:
    """Return the levels of all the categories of texts, in order."""
    categories = [kind for kind in kinds if isinstance(kind, Category) and kind.is_text]
    return [level for category in categories for level in category.levels]


def from_fields(cursor: Cursor | None, count: int, levels: Iterator[str]) -> Kinds:
    """Read those fields, and take the texts from `levels`. With no record, all are linear."""
    return tuple(_read(cursor, j, levels) for j in range(count)) if cursor else ("linear",) * count


def _read(cursor: Cursor, column: int, texts: Iterator[str]) -> Kind:
    number, n_parameters = cursor.counts(2)
    name, parameters = _KINDS[number], cursor.array(n_parameters).tolist()
    if name == "periodic":
        form, is_time = cursor.counts(2)
        return Periodic(*parameters, form=FORMS[form], is_time=bool(is_time))
    if name == "longitude":
        return Sphere(column, cursor.count(), *parameters)
    if name == "latitude":
        return Sphere(cursor.count(), column, *parameters)
    if name == "category":
        form, levels = cursor.counts(2)
        read = {_TEXTS: lambda _: next(texts), _NUMBERS: float, _BOOLEANS: bool}[levels]
        return Category(tuple(map(read, parameters)), form=FORMS[form])
    if name == "bounded":
        sides, (lower, upper, margin) = cursor.count(), parameters
        lower, upper = lower if sides & _BELOW else -inf, upper if sides & _ABOVE else inf
        return Bounded(lower, upper, margin=margin or None)
    return Log(*parameters) if name == "shifted_log" else name
