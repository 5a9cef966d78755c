"""The kind of each column: as the user declares it, or as its type in a data frame says."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from cgrn.data.features import AUTO
from cgrn.errors import InputError
from cgrn.model import labels
from cgrn.model.frames import as_frame, is_pandas
from cgrn.model.kinds import Category, Kind, Kinds, Periodic, Sphere, as_kinds, is_single
from cgrn.tuned import columns as limits

Declared: TypeAlias = Kind | Sequence[Kind] | Mapping[Any, Kind]


def read_declared(declared: Declared, names: Sequence[str] | None, count: int, side: str) -> Kinds:
    """Return the kind of each of the "inputs" or "outputs". "auto" and "category" stay open."""
    if isinstance(declared, Mapping):
        kinds = _from_mapping(declared, list(() if names is None else names), count, side)
    elif isinstance(declared, str) and declared == "sphere" and count == 2:
        kinds = [Sphere(0, 1)] * 2
    else:
        kinds = [declared] * count if is_single(declared) else list(declared)  # type: ignore[arg-type]
    if len(kinds) != count:
        raise InputError(f"{{{side}}} must list {count} kinds; got {len(kinds)}.")
    if "sphere" in kinds and side == "inputs":
        message = "In {inputs}, a sphere takes two columns: {example}."
        raise InputError(message, example='{("lon", "lat"): "sphere"}')
    is_open = [AUTO, "category"] if side == "inputs" else [AUTO]
    try:
        as_kinds(["linear" if kind in is_open else kind for kind in kinds], count, side)
    except ValueError as error:
        more = " or ".join(map(repr, is_open + ["sphere"] * (side == "inputs")))
        raise ValueError(f"{error} It may also be {more}.") from None
    return tuple(kinds)


def _from_mapping(declared: Mapping[Any, Kind], names: list[str], count: int, side: str) -> Any:
    kinds: dict[int, Kind] = {}
    for key, kind in declared.items():
        keys = key if isinstance(key, tuple) else (key,)
        columns = [_find_column(one, names, count, side) for one in keys]
        for one, column in zip(keys, columns, strict=True):
            if column in kinds:
                raise InputError(f"{{{side}}} names column {{columns}} twice.", columns=[one])
            kinds[column] = Sphere(*columns) if kind == "sphere" and len(columns) == 2 else kind
    return [kinds.get(column, AUTO) for column in range(count)]


def _find_column(key: Any, names: list[str], count: int, side: str) -> int:
    if key in names:
        return names.index(key)
    if isinstance(key, Integral) and not isinstance(key, bool) and -count <= int(key) < count:
        return int(key) % count
    known = ", ".join(map(repr, names)) or f"numbered from 0 to {count - 1}, and have no names"
    message = f"{{{side}}} names {{columns}}, which is not a column: they are {{known}}."
    raise InputError(message, columns=[key], known=known)


def settle_by_type(kinds: Kinds, table: Any) -> Kinds:
    """Return the inputs' kinds, with times and categories as the types say, and their levels."""
    names, columns, _ = labels.split_columns(table)
    found, is_categorical, settled = labels.kinds_by_type(table), _categorical(table), []
    for j, (kind, column) in enumerate(zip(kinds, columns, strict=True)):
        if kind == AUTO and found[j] != "linear":
            is_text = found[j] == "category" and j not in is_categorical
            kind = AUTO if is_text and _holds_numbers(column, names[j]) else found[j]
        elif kind == "time" and found[j] == "duration":
            kind = "duration"
        elif isinstance(kind, Periodic) and found[j] in ("time", "duration"):
            kind = Periodic(kind.period, kind.start, is_time=True)
        settled.append(_find_levels(column, names[j]) if kind == "category" else kind)
    return tuple(settled)


def _categorical(table: Any) -> list[int]:
    """Return the columns whose own type is categorical."""
    frame = None if is_pandas(table) else as_frame(table)
    types = getattr(table, "dtypes", ()) if frame is None else frame.collect_schema().values()
    return [j for j, one in enumerate(types) if str(one).lower().startswith(("categor", "enum"))]


def _find_levels(column: labels.Column, name: Any) -> Category:
    try:
        return labels.find_levels(column)
    except (TypeError, ValueError) as error:
        message = "Column {columns} of {X} cannot be a category. {reason}"
        raise InputError(message, columns=[name], reason=error) from None


def _holds_numbers(column: labels.Column, name: Any) -> bool:
    """Whether a column of text is all numbers. Raise if it is neither that nor a category."""
    entries = column.tolist()
    levels = {entry for entry in entries if isinstance(entry, str | float | int)}
    if not (words := {level for level in levels if not _is_number(level)}):
        return True
    remedy = "if it is one all the same, declare it a category in {inputs}"
    if len(levels) > limits.FEW_LEVELS and len(words) < (1 - limits.MOSTLY_NUMBERS) * len(levels):
        row = next(i for i, entry in enumerate(entries) if entry in words)
        message = "Column {columns} of {X} holds numbers, but {word!r} in row {rows}."
        raise InputError(message, ["mend that row", remedy], [row], [name], word=entries[row])
    if len(levels) == len(entries) > limits.FEW_LEVELS:
        message = "Column {columns} of {X} has another text in every row, so it is no category."
        remedies = ["leave names out, and convert dates to a date type", remedy]
        raise InputError(message, remedies, columns=[name])
    return False


def _is_number(entry: Any) -> bool:
    try:
        np.float64(entry)
    except ValueError:
        return False
    return True
