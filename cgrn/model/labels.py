"""Tables whose columns hold levels, times or durations, as the numbers that C takes."""

import datetime
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.frames import as_frame, is_pandas, refuse_time_entries
from cgrn.model.kinds import Category, Kind, Kinds, Periodic
from cgrn.model.transforms import positions

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
_LEVELS_SHOWN = 12

Column = NDArray[Any]


def takes_labels(kinds: Kinds) -> bool:
    """Return whether any of these inputs may be given as something other than numbers."""
    return any(isinstance(kind, Category) or _time_kind(kind) for kind in kinds)


def _time_kind(kind: Kind) -> str | None:
    if isinstance(kind, Periodic):
        return "time or duration" if kind.is_time else None
    return str(kind) if kind in ("time", "duration") else None


def split_columns(table: Any) -> tuple[list[Any], list[Column], tuple[int, ...]]:
    """Return a table's labels, its columns as flat arrays, and its shape but for the last axis.

    A time that has a zone comes in UTC, and a column of a categorical type as objects.
    """
    if is_pandas(table):
        columns = [_from_pandas(table.iloc[:, j]) for j in range(table.shape[1])]
        return list(table.columns), columns, (len(table),)
    if (frame := as_frame(table)) is not None:
        frame = frame.collect() if hasattr(frame, "collect") else frame
        return frame.columns, list(map(_from_narwhals, frame.iter_columns())), (len(frame),)
    entries = np.asanyarray(table)
    if entries.dtype.kind in "UmM" and isinstance(table, list | tuple):
        entries = np.array(_as_objects(table), object)  # NumPy made all entries of one type
    entries = np.atleast_1d(entries)
    columns = list(entries.reshape(-1, entries.shape[-1]).T) if entries.shape[-1] else []
    return list(range(len(columns))), columns, entries.shape[:-1]


def _as_objects(entries: Any) -> Any:
    is_nested = isinstance(entries, list | tuple | np.ndarray)
    return list(map(_as_objects, entries)) if is_nested else entries


def _from_pandas(series: Any) -> Column:
    if series.dtype.kind == "M" and series.dt.tz is not None:
        series = series.dt.tz_convert(None)
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return np.asarray(series)
    if series.dtype.kind in "iuf":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    return np.where(series.isna(), np.array(None), series.astype(object).to_numpy())


def _from_narwhals(series: Any) -> Column:
    if getattr(series.dtype, "time_zone", None):
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        return np.asarray(series.to_numpy())
    return np.array(series.to_list(), object)


def is_missing(entry: Any) -> bool:
    """Return whether an entry is None, NaN, NaT or pandas' NA."""
    return entry is None or type(entry).__name__ == "NAType" or bool(entry != entry)


def _kind_of_entry(entry: Any) -> str:
    if isinstance(entry, np.datetime64 | datetime.date) or type(entry).__name__ == "Period":
        return "time"
    if isinstance(entry, np.timedelta64 | datetime.timedelta | datetime.time):
        return "duration"
    return "category" if isinstance(entry, str) else "linear"


def _kind_of_column(column: Column) -> str:
    if column.dtype != object:
        by_code = {"M": "time", "m": "duration", "U": "category", "T": "category"}
        return by_code.get(column.dtype.kind, "linear")
    return next((_kind_of_entry(entry) for entry in column if not is_missing(entry)), "linear")


def kinds_by_type(table: Any) -> list[str]:
    """Return what each column's type declares: "time", "duration", "category" or "linear"."""
    kinds = list(map(_kind_of_column, split_columns(table)[1]))
    if is_pandas(table):  # where numbers too may be categorical
        for j, dtype in enumerate(table.dtypes):
            if dtype.name == "category" and kinds[j] == "linear":
                kinds[j] = "category"
    return kinds


def find_levels(column: Column) -> Category:
    """Return the category of the levels that occur in a column, in sorted order."""
    entries = np.unique(column) if column.dtype.kind in "biufU" else set(column.tolist())
    levels = [entry for entry in entries if not is_missing(entry)]
    return Category(tuple(sorted(levels, key=str)))


def to_numbers(table: Any, kinds: Kinds, name: str) -> Array:
    """Return a table, (..., inputs), with its levels as codes and its times in seconds.

    A missing entry gives NaN, and an unseen level is an error. An array of numbers is taken to
    hold codes and seconds already. A time with no zone is in UTC.
    """
    labels, columns, shape = split_columns(table)
    if len(columns) != len(kinds):
        raise InputError(f"{{{name}}} must have {len(kinds)} columns; got {len(columns)}.")
    are_codes = not is_pandas(table) and as_frame(table) is None
    numbers = np.empty((len(columns[0]), len(kinds)))
    for j, (label, column, kind) in enumerate(zip(labels, columns, kinds, strict=True)):
        if isinstance(kind, Category):
            numbers[:, j] = _codes(column, kind, are_codes, name, label)
        elif (wanted := _time_kind(kind)) and (found := _kind_of_column(column)) != "linear":
            if found not in wanted:
                held = "text" if found == "category" else f"{found}s"
                message = f"Column {{columns}} of {{{name}}} must hold a {wanted}; it holds {held}."
                raise InputError(message, columns=[label])
            numbers[:, j] = _seconds(column)
        else:
            numbers[:, j] = _floats(column, name, label)
    return numbers.reshape(*shape, len(kinds))


def _floats(column: Column, name: str, label: Any) -> Array:
    refuse_time_entries(column, name, [label])
    if column.dtype == object:
        column = np.array([np.nan if is_missing(entry) else entry for entry in column], object)
    try:
        if column.dtype.kind != "c":
            return np.ma.filled(column.astype(np.float64), np.nan)
    except (TypeError, ValueError):
        pass
    raise InputError(f"Column {{columns}} of {{{name}}} must hold real numbers.", columns=[label])


def _seconds(column: Column) -> Array:
    if column.dtype == object:
        return np.array([np.nan if is_missing(entry) else _second(entry) for entry in column])
    # Whole seconds and the rest apart: the sum then rounds once, whatever the column's unit.
    if column.dtype.kind == "M":
        whole = column.astype("M8[s]")
        return np.asarray((whole - _EPOCH) / _SECOND + (column - whole) / _SECOND)
    whole = column.astype("m8[s]")
    return np.asarray(whole / _SECOND + (column - whole) / _SECOND)


def _second(entry: Any) -> float:
    if isinstance(entry, Real) and not isinstance(entry, np.timedelta64):
        return float(entry)
    if isinstance(entry, datetime.time):
        entry = datetime.datetime.combine(datetime.date(1970, 1, 1), entry)
    elif type(entry).__name__ == "Period":
        entry = entry.start_time
    if hasattr(entry, "to_numpy"):  # pandas keeps nanoseconds
        entry = entry.to_numpy()
    elif getattr(entry, "tzinfo", None):
        entry = entry.astimezone(datetime.UTC).replace(tzinfo=None)
    unit = "M8" if _kind_of_entry(entry) == "time" else "m8"
    return float(_seconds(np.array([entry], unit))[0])


def _codes(column: Column, category: Category, are_codes: bool, name: str, label: Any) -> Array:
    if column.dtype.kind in "biuf" and (are_codes or not category.is_text):
        codes = np.ma.filled(column.astype(np.float64), np.nan)
        unseen = np.flatnonzero(np.isnan(positions(category, codes)) & ~np.isnan(codes)).tolist()
    else:
        entries = column.tolist()
        known = dict(zip(category.levels, category.codes.tolist(), strict=True))
        codes = np.array([known.get(entry, np.nan) for entry in entries], np.float64)
        unseen = [i for i in np.flatnonzero(np.isnan(codes)) if not is_missing(entries[i])]
    if unseen:
        row, more = int(unseen[0]), ", ..." * (len(category.levels) > _LEVELS_SHOWN)
        raise InputError(
            f"Column {{columns}} of {{{name}}} holds {{level!r}} in row {{rows}}, which is not one "
            "of the levels that the model knows: {known}.",
            rows=[row],
            columns=[label],
            level=column[row : row + 1].tolist()[0],
            known=", ".join(map(repr, category.levels[:_LEVELS_SHOWN])) + more,
        )
    return codes
