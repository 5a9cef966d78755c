"""Reading a column's text as numbers or as times. What could be read in two ways is refused."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from cgrn.cli import numbers
from cgrn.model.axes import CLOCK

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{1,4}([-/.])\d\d?\2\d{1,4}",
    rf"\d\d?[- /]{_MONTH}[- /]\d\d+",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
DATE = rf"(?i)({'|'.join(_DAYS)})([T\s]|$)"
TIME = pl.Datetime("us", "UTC")
_LEVELS_SHOWN = 12
_CLOCKS = "", " %H:%M", " %H:%M%#z", " %H:%M:%S%.f", " %H:%M:%S%.f%#z"
_ISO_FORMATS = ["%Y-%m-%d" + clock for clock in _CLOCKS]


class BadCell(ValueError):
    """A cell that is not one certain value."""

    def __init__(self, cause: str, row: int, column: int) -> None:
        super().__init__(cause)
        self.row, self.column = row, column


@dataclass
class Notation:
    """How a file writes numbers and times. The first cell to show the decimal mark settles it."""

    mark: str | None
    date_format: str | None
    separator: str = ","

    def settle_mark(self, columns: Mapping[int, pl.Series]) -> None:
        """Take the mark of the first cell in which it can only be a decimal mark.

        Failing that, every mark is followed by three digits. It is then taken as decimal only if it
        is the usual one with this separator and, where spreadsheets group thousands, no cell lacks
        it.
        """
        if self.mark:
            return
        usual, doubts, is_seen = "," if self.separator == ";" else ".", [], False
        for j, cells in columns.items():
            is_number = cells.str.contains(numbers.NUMBER)
            is_marked = is_number & cells.str.contains("[.,]")
            certain = cells.filter(is_marked & ~cells.str.contains(numbers.MAY_BE_GROUPED))
            if len(certain):
                self.mark = "," if "," in certain[0] else "."
                return
            is_seen |= bool(is_marked.any())
            if self.separator not in ";\t" or (is_marked == is_number).all():
                is_marked &= ~cells.str.contains(usual, literal=True)
            doubts += [(i, j) for i in is_marked.arg_true()[:1]]
        if doubts:
            i, j = doubts[0]
            cell = columns[j][i]
            raise BadCell(
                f"the mark in {cell!r} may be a decimal mark or may group thousands. Give "
                f"--decimal {'comma' if ',' in cell else 'point'}, or save the table without "
                "grouping.",
                i,
                j,
            )
        self.mark = usual if is_seen else None

    def numbers(self, cells: pl.Series, column: int) -> pl.Series:
        """Return correctly rounded numbers, with NaN for those that are missing."""
        mark = self.mark or "."
        values = cells.cast(pl.Float64, strict=False)
        is_faulty = values.is_infinite()
        if cells.dtype == pl.String and (mark == "," or values.has_nulls()):
            other = "," if mark == "." else "."
            old, new = [mark, other, "d", "D", "\N{MINUS SIGN}"], [".", "?", "e", "e", "-"]
            spelled = cells.str.replace_many(old, new)
            spelled = spelled.str.replace(r"^([-+]?\d?\.\d+)([-+]\d{3})$", "${1}e${2}")
            values = spelled.cast(pl.Float64, strict=False)
            is_faulty = ~(values.is_finite().fill_null(False) | is_missing(cells))
        if is_faulty.any():
            row = is_faulty.arg_true()[0]
            raise BadCell(numbers.fault(str(cells[row]), mark), row, column)
        return values.fill_null(float("nan"))

    def times(self, cells: pl.Series, column: int) -> pl.Series:
        """Return times in UTC, which is assumed where no zone is given; null where missing."""
        if cells.dtype == pl.Date or cells.dtype == pl.Datetime:
            return cells.cast(TIME)
        cells = cells.cast(pl.String).fill_null("")
        text, formats = cells, [self.date_format] if self.date_format else _ISO_FORMATS
        if not self.date_format:
            text = cells.str.replace_many(
                ["/", "T", " UTC", "Z"], ["-", " ", "", ""], leftmost=True
            )
            text = text.zip_with(cells.str.contains(r"^\d{4}\D"), text.clear(len(text)))
        times, is_faulty = pl.Series(dtype=TIME).clear(len(cells)), ~is_missing(cells)
        first = text.filter(is_faulty)[:1]
        for pattern in sorted(formats, key=lambda pattern: _parse(first, pattern).has_nulls()):
            if is_faulty.any():
                times = times.zip_with(times.is_not_null(), _parse(text, pattern))
                is_faulty &= times.is_null()
        if is_faulty.any():
            row = is_faulty.arg_true()[0]
            raise BadCell(self._time_fault(cells[row][:60]), row, column)
        return times

    def is_date(self, cell: str) -> bool:
        """Whether a cell has the format that the user gave, and could not be a plain number."""
        if not self.date_format or numbers.is_number(cell):
            return False
        with suppress(BadCell):
            return not self.times(pl.Series([cell]), 0).has_nulls()
        return False

    def _time_fault(self, cell: str) -> str:
        if self.date_format:
            return f"{cell!r} is not a date in the format {self.date_format!r}."
        fault = "is not a date such as 2024-01-31 or 2024-01-31 12:00:00"
        if re.match(r"\d\d?/\d\d?/\d|\d\d?-\d\d?-\d", cell):
            fault = "may have the day or the month first"
        return f"{cell!r} {fault}. Give --date-format, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'."


def _parse(cells: pl.Series, pattern: str) -> pl.Series:
    try:
        return cells.str.to_datetime(pattern, time_zone="UTC", strict=False, cache=False).cast(TIME)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"--date-format {pattern!r}: {error}") from None


def clock_seconds(cells: pl.Series, column: int) -> pl.Series:
    """Return durations, or times of day such as 12:30:05, in seconds; null where missing."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Duration("ns")).cast(pl.Int64) / 1e9
    hours, minutes, seconds = cells.str.extract_groups(CLOCK).struct.unnest().cast(pl.Float64)
    if (is_faulty := hours.is_null() & ~is_missing(cells)).any():
        row = is_faulty.arg_true()[0]
        raise BadCell(f"{cells[row][:60]!r} is not a time such as 12:30:05.", row, column)
    return 3600 * hours + 60 * minutes + seconds.fill_null(0)


def list_levels(levels: Sequence[object] | pl.Series) -> str:
    """Count and show a category's levels, so that a slip of spelling can be seen."""
    shown = [repr(level)[:60] for level in levels[:_LEVELS_SHOWN]]
    return f"{len(levels):,} levels: {', '.join(shown)}" + ", ..." * (len(levels) > len(shown))


def is_missing(cells: pl.Series) -> pl.Series:
    """Return which cells stand for no value."""
    if cells.dtype == pl.String:
        return cells.str.contains(numbers.MISSING).fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()
