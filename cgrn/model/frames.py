"""What a user's table says beyond its numbers: the names and the types of its columns.

Narwhals reads the data frames of pandas, Polars, PyArrow, Dask and others alike.
"""

import datetime
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cgrn.errors import InputError

_PLAIN = (np.ndarray, list, tuple, int, float, type(None))
_TIMES = (np.datetime64, np.timedelta64, datetime.date, datetime.time, datetime.timedelta)


def is_pandas(table: Any) -> bool:
    """Its frames are read directly, since they may repeat a label, which Narwhals refuses."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame)


def as_frame(table: Any) -> Any:
    """Return a Narwhals frame, or None if this is not a data frame."""
    if isinstance(table, _PLAIN):
        return None
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(table, arrow.RecordBatch):
        table = arrow.table(table)
    frame = nw.from_native(table, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None


def column_names(table: Any) -> tuple[Any, ...] | None:
    """Return the labels of a data frame's columns, or None if it has none that is text."""
    if is_pandas(table):
        labels = tuple(table.columns)
    else:
        labels = () if (frame := as_frame(table)) is None else tuple(frame.collect_schema())
    return labels if any(isinstance(label, str) for label in labels) else None


def check_columns(table: Any, names: Sequence[str] | None, name: str) -> None:
    """Raise if a data frame, or one row of one, has other columns than these or another order."""
    if names is None or isinstance(table, _PLAIN):
        return
    # One row of a pandas frame has no columns, but its only axis holds their names.
    labels = column_names(table) or tuple(getattr(table, "axes", [()])[-1])
    if any(isinstance(label, str) for label in labels) and labels != tuple(names):
        message = f"The columns of {{{name}}} must be {{names}}; got [{{columns}}]."
        raise InputError(message, columns=labels, names=list(names))


def refuse_times(table: Any, name: str) -> None:
    """Raise if a column holds dates or durations, which would convert to ticks of any length."""
    if is_pandas(table):
        for j, dtype in enumerate(table.dtypes):
            if dtype.kind in "mMO":  # objects and categories may be times too
                refuse_time_entries(table.iloc[:, j].to_numpy(), name, [table.columns[j]])
    elif (frame := as_frame(table)) is not None:
        schema = frame.collect_schema()
        for label, dtype in schema.items():
            if dtype.is_temporal():
                raise _time_error(name, label)
        if not all(dtype.is_numeric() for dtype in schema.values()) and hasattr(frame, "to_numpy"):
            for label in schema:
                refuse_time_entries(frame.get_column(label).to_numpy(), name, [label])
    elif hasattr(table, "dask"):  # whose objects are checked chunk by chunk
        if getattr(getattr(table, "dtype", None), "kind", "f") in "mM":
            raise _time_error(name, 0)
    else:
        entries, label = np.asarray(table), getattr(table, "name", None)
        refuse_time_entries(entries, name, [label] if isinstance(label, str) else None)


def refuse_time_entries(entries: np.ndarray, name: str, labels: list[Any] | None) -> None:
    """Raise if an array holds dates or durations. `labels` has the label of a single column."""
    if entries.dtype.kind not in "mMO":
        return
    columns = entries.reshape(-1, entries.shape[-1] if entries.ndim > 1 else 1).T
    for j, column in enumerate(columns):
        types = set(map(type, column)) if entries.dtype == object else {entries.dtype.type}
        if any(issubclass(kind, _TIMES) or kind.__name__ == "Period" for kind in types):
            raise _time_error(name, labels[0] if labels else j)


def _time_error(name: str, label: object) -> InputError:
    return InputError(
        f"Column {{columns}} of {{{name}}} holds dates or durations, not real numbers.",
        ["convert it to one unit, such as days since a fixed date, both to fit and to predict"],
        columns=[label],
    )
