"""`Table`: a user's rows, or a batch of them, with the place of each cell in its file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cgrn._native.types import Array, Indices
from cgrn.cli.cells import DATE, BadCell, Notation, clock_seconds, is_missing
from cgrn.cli.layout import matches
from cgrn.cli.numbers import MEANT_AS_NUMBER, is_value
from cgrn.model.axes import CLOCK


@dataclass(frozen=True)
class Table:
    """Columns that may still be text: only those that are used need be numbers.

    `rows` are counted from 1 at the top of the file, and so is `header_row`, if there is one.
    """

    path: str
    names: list[str]
    cells: pl.DataFrame
    rows: Indices
    notation: Notation
    header_row: int | None = None

    def place(self, row: int | None, column: int | None = None) -> str:
        """Say where a row or a cell is."""
        place = self.path + (f", row {row}" if row else "")
        if column is None:
            return place
        name = f" ({self.names[column]!r})" if self.names[column] else ""
        return f"{place}, column {column + 1}{name}"

    def find(self, names: Sequence[str]) -> list[int]:
        """Return the columns of these names, or raise unless each has one of its own."""
        columns = [self._find(name) for name in names]
        for position, column in enumerate(columns):
            if column in columns[:position]:
                place = self.place(self.header_row, column)
                raise ValueError(f"{place}: this column is asked for twice.")
        return columns

    def others(self, names: Sequence[str]) -> set[int]:
        """Return the columns that have none of these names."""
        return set(range(len(self.names))) - set(self.find(names))

    def _find(self, name: str) -> int:
        found, place = matches(name, self.names), self.place(self.header_row)
        if len(found) == 1:
            return found[0]
        if found:
            listed = " and ".join(str(j + 1) for j in found)
            raise ValueError(
                f"{place}: columns {listed} are each named {name!r}. Rename one, or give --columns."
            )
        if all(map(is_value, filter(None, self.names))):
            raise ValueError(
                f"{place}: the table needs a row of names above its numbers, or --columns."
            )
        listed = ", ".join(repr(known[:60]) for known in self.names[:30])
        rest = ", ..." * (len(self.names) > 30)
        hint = " If no row holds the names, give them with --columns." * bool(self.header_row)
        if "," in name or (len(self.names) == 1 and "," in self.names[0] and not self.header_row):
            hint = " Put spaces between names, not commas."
        raise ValueError(f"{place}: no column is named {name!r}. There are {listed}{rest}.{hint}")

    def __getitem__(self, which: slice | NDArray[np.bool_]) -> Self:
        cells = self.cells[which] if isinstance(which, slice) else self.cells.filter(which)
        return replace(self, cells=cells, rows=self.rows[which])

    def column(self, column: int) -> pl.Series:
        """Return a column in the type that its file gave it. Text loses the blanks round it."""
        cells = self.cells.to_series(column)
        if cells.dtype in (pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
            cells = cells.cast(pl.String)
        return cells.str.strip_chars().fill_null("") if cells.dtype == pl.String else cells

    def numbers(self, columns: Sequence[int]) -> Array:
        """Return these columns, with NaN where a value is missing, or raise and name a cell."""
        cells = {j: self.column(j) for j in columns}
        for j, column in cells.items():
            if column.dtype != pl.String and not column.dtype.is_numeric():
                raise ValueError(f"{self.place(None, j)} holds {column.dtype}, and not numbers.")
        numbers = np.empty((len(self.rows), len(columns)))
        with self._placing_faults():
            self.notation.settle_mark({j: c for j, c in cells.items() if c.dtype == pl.String})
            for position, j in enumerate(columns):
                numbers[:, position] = self.notation.numbers(cells[j], j).to_numpy()
        return numbers

    def times(self, column: int) -> pl.Series:
        """Return a column of dates, null where one is missing, or raise and name a cell."""
        with self._placing_faults():
            return self.notation.times(self.column(column), column)

    def durations(self, column: int) -> pl.Series:
        """Return a column of seconds or of clock times, as durations."""
        if self.kind(column) == "duration":
            with self._placing_faults():
                seconds = clock_seconds(self.column(column), column)
        else:
            seconds = pl.Series(self.numbers([column])[:, 0], nan_to_null=True)
        return (seconds * 1e9).round().cast(pl.Int64).cast(pl.Duration("ns"))

    def kind(self, column: int) -> str:
        """Return what a column seems to hold: "time", "duration", "number", "text" or ""."""
        cells = self.column(column)
        cells = cells.filter(~is_missing(cells))
        if not len(cells):
            return ""
        if cells.dtype != pl.String:
            if cells.dtype.is_temporal():
                return "time" if cells.dtype in (pl.Date, pl.Datetime) else "duration"
            return "number" if cells.dtype.is_numeric() else "text"
        if re.match(DATE, cells[0]) or self.notation.is_date(cells[0]):
            return "time"
        if re.match(CLOCK, cells[0]):
            return "duration"
        return "number" if cells.str.contains(MEANT_AS_NUMBER).any() else "text"

    @contextmanager
    def _placing_faults(self) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            raise ValueError(f"{self.place(self.rows[error.row], error.column)}: {error}") from None
