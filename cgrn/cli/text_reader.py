"""Reading a text table block by block, and refusing rows that would be misread."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cgrn._native.types import Indices
from cgrn.cli import blocks, numbers
from cgrn.cli.cells import Notation
from cgrn.cli.layout import MOST_LINES, Header, find_header, lines_per_row
from cgrn.cli.lines import TECPLOT_RECORD, filled
from cgrn.cli.sources import Text
from cgrn.cli.tables import Table
from cgrn.cli.terminal import tell

BLOCK_SIZE = 2**22  # characters: enough to keep polars's threads busy, and little memory
_MOST_ROWS_OF_UNITS = 50


class TextReader:
    """Finds the header, and then holds every block to the shape of the first rows."""

    def __init__(
        self, path: str, text: Text, notation: Notation, arguments: Namespace, wanted: Sequence[str]
    ) -> None:
        self._path, self._text, self._notation = path, text, notation
        skip, head = arguments.skip, b""
        while head.count(b"\n") < skip + MOST_LINES:
            if not (more := text.read(BLOCK_SIZE, head.count(b"\n") + 1)):
                break
            head += more
        lines = head.split(b"\n", skip + MOST_LINES)
        try:
            top = [""] * skip + [line.decode() for line in lines[skip : skip + MOST_LINES]]
            self._header: Header = find_header(top, wanted, arguments.columns)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        header = self._header
        self._rest = b"\n".join(lines[header.end :])
        self._has_names = header.end > header.line
        # The next to be read. Names with quoted line breaks are one row; Tecplot's are several.
        is_one_row = self._has_names and header.dialect.dividers != TECPLOT_RECORD
        self._row = header.line + 2 if is_one_row else header.end + 1
        self._width = 0  # until the first rows have shown it
        notation.separator = header.dialect.separator
        self._table(pl.DataFrame(), np.arange(0)).find(wanted)  # the likeliest cause of any fault
        self._lines_per_row = lines_per_row(top, header)
        if self._lines_per_row > 1:
            tell(f"note: {path}: each row is taken to fill {self._lines_per_row} lines.")
        above = filter(str.strip, top[: header.end])
        if not self._has_names and any(map(header.dialect.is_row, above)):
            tell(f"note: {path}: the numbers are taken to start in row {self._row}.")

    def batches(self) -> Iterator[Table]:
        """Yield the rows, less comments, dividers, units and empty ones."""
        return self._batches([], set(), keep_empty=False)

    def queries(self, used: Sequence[str], floats: Sequence[str]) -> Iterator[Table]:
        """Yield the rows, empty ones too. Only the used columns need be read, some as floats."""
        heading = self._table(pl.DataFrame(), np.arange(0))
        batches = self._batches(heading.find(floats), heading.others(used), keep_empty=True)
        return _without_empty_foot(batches)

    def _batches(self, floats: list[int], unused: set[int], keep_empty: bool) -> Iterator[Table]:
        first_passed, n_passed = 0, 0
        # glibc keeps twice the largest buffer yet freed. Else each block would fault its pages in.
        bytes(6 * BLOCK_SIZE)
        text = self._rest or self._text.read(BLOCK_SIZE, self._row)
        while text:
            block = self._split(text, floats, unused)
            if len(block.passed):
                first_passed = first_passed or self._row + block.passed[0]
                n_passed += len(block.passed)
            self._refuse_reordered_header(block)
            table = self._checked(block, keep_empty)
            self._row += len(block.rows) + len(block.passed)
            if len(table.rows):
                yield table
            text = self._text.read(BLOCK_SIZE, self._row)
        if not self._width:
            row = self._header.line + 1
            raise ValueError(f"{self._path}: there are no rows under the header, row {row}.")
        if n_passed:
            place = f"{self._path}, row {first_passed}"
            tell(f"note: {place}: comments and dividers are left out, {n_passed:,} in all.")

    def _table(self, cells: pl.DataFrame, rows: Indices) -> Table:
        names = self._header.names
        names = (names + [""] * cells.width)[: cells.width or None]
        header_row = self._header.line + 1 if self._has_names else None
        return Table(self._path, names, cells, rows, self._notation, header_row)

    def _split(self, text: bytes, floats: list[int], unused: set[int]) -> blocks.Block:
        dialect, n_names = self._header.dialect, len(self._header.names)
        more = partial(self._text.read, 0, self._row)
        if self._lines_per_row > 1:
            text = blocks.unwrap(text, dialect, self._lines_per_row, more)
        if not self._width:  # any cell of the first rows may show that they hold units
            floats, unused = [], set()
        mark = self._notation.mark
        if mark == "," or (mark is None and dialect.separator != ","):
            floats = []  # a point may yet turn out to group thousands
        if block := blocks.read_regular(text, dialect, self._width or n_names, floats, unused):
            return block
        try:
            return blocks.read_irregular(text, dialect, n_names + 1, self._row, more)
        except ValueError as error:
            raise ValueError(f"{self._path}, {error}") from None

    def _checked(self, block: blocks.Block, keep_empty: bool) -> Table:
        table, widths = self._table(block.cells, block.rows + self._row), block.widths
        is_kept = ~_is_empty(table).to_numpy() | (widths > table.cells.width)
        if not self._width and is_kept.any():
            is_kept[is_kept] = ~_is_units(table[is_kept], widths[is_kept])
            _refuse_doubtful_units(table[is_kept])
            usual = min(int(np.bincount(widths[is_kept]).argmax()), len(self._header.names) + 1)
            self._width = max(usual, filled(self._header.names))
        if keep_empty and self._width and not is_kept.all():
            widths = np.maximum(widths, 1)  # under a single name, an empty line is an empty cell
            is_kept |= _is_empty(table).to_numpy() & (widths == self._width)
        if not is_kept.all():
            table, widths = table[is_kept], widths[is_kept]
        if not len(widths):
            return table
        _refuse_repeated_header(table)
        self._refuse_ragged_rows(table, widths)
        return self._table(table.cells[:, : min(self._width, len(self._header.names))], table.rows)

    def _refuse_reordered_header(self, block: blocks.Block) -> None:
        """Where files were joined, a later header may pass for a comment."""
        words = re.findall(r"\w+", " ".join(self._header.names))
        for i in block.asides.str.contains(max(words, default=""), literal=True).arg_true():
            found = re.findall(r"\w+", re.sub(r"(?i)^\s*variables\s*=", "", block.asides[i]))
            if found != words and sorted(found) == sorted(words):
                raise ValueError(
                    f"{self._path}, row {self._row + block.passed[i]}: this names the columns in "
                    "another order than above. Put all the rows in one order."
                )

    def _refuse_ragged_rows(self, table: Table, widths: Indices) -> None:
        """A cell too few or too many moves those after it under other names, even empty ones."""
        expected, is_wrong = self._width, widths != self._width
        spare = len(self._header.names)
        if table.cells.width > spare and (is_filled := ~_is_blank(table.column(spare))).any():
            expected, is_wrong = spare, is_filled.to_numpy()
        if not is_wrong.any():
            return
        first = int(is_wrong.argmax())
        width = widths[first]
        start = " ".join(str(cell).strip() for cell in table.cells.row(first) if cell is not None)
        above = f"under the header in row {table.header_row}"
        hint = numbers.remedy(start)
        leaders = table.column(0).cast(pl.String)[max(first - 1, 0) : first + 1]
        if not hint and [numbers.is_value(cell or "") for cell in leaders] == [True, False]:
            hint = f" If the table ends above it, give --last-line {table.rows[first] - 1}."
        elif not hint and width > expected:
            hint = f" Quote a cell that has a {self._header.dialect.separator!r} in it."
        elif not hint and first + 1 < len(widths) and width + widths[first + 1] == expected:
            hint = " If the row goes on in the next, write each on one line."
        if is_wrong.all():
            hint += " No row fits the names: give --columns one for each, even for row numbers."
        raise ValueError(
            f"{table.place(table.rows[first])}, column {min(width, expected) + 1}: this cell is "
            f"{'one too many' if width > expected else 'missing'}. The row has {width}, not "
            f"{expected}, {above if table.header_row else 'as --columns names'}, and starts "
            f"{start[:30]!r}.{hint}"
        )


def _without_empty_foot(tables: Iterator[Table]) -> Iterator[Table]:
    """A spreadsheet ends with the empty rows that were once in use. Those are no queries."""
    held: list[Table] = []
    for table in tables:
        end = len(table.rows)
        if _is_empty(table[-1:])[0]:
            end = len(np.trim_zeros(~_is_empty(table).to_numpy(), "b"))
        if end:
            yield from [*held, table[:end]]
            held = []
        if end < len(table.rows):
            held.append(table[end:])


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells == "" if cells.dtype == pl.String else cells.is_null()


def _is_empty(table: Table) -> pl.Series:
    is_empty = _is_blank(table.column(0))
    for column in range(1, table.cells.width):
        if is_empty.any():
            is_empty &= _is_blank(table.column(column))
    return is_empty


def _top(table: Table, count: int) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in table.cells[:count].rows()]


def _is_units(table: Table, widths: Indices) -> NDArray[np.bool_]:
    """Such rows come first, and hold no number, but too few cells or a word above a number."""
    rows, is_units = _top(table, _MOST_ROWS_OF_UNITS), np.zeros(len(table.rows), bool)
    first = next((i for i, row in enumerate(rows) if any(map(numbers.is_meant_as_number, row))), 0)
    for i, row in enumerate(rows[:first]):
        pairs = zip(row, rows[first], strict=True)
        has_word = any(a and not numbers.is_value(a) and numbers.is_value(b) for a, b in pairs)
        if has_word or widths[i] < widths[first]:
            is_units[i] = True
            text = " ".join(filter(None, row))[:60]
            tell(f"note: {table.place(table.rows[i])}: {text!r} is taken for units, and left out.")
    return is_units


def _refuse_doubtful_units(table: Table) -> None:
    """A first row such as "1,deg,10^3 kg" may be units, or a sample with a faulty cell."""
    first, *others = _top(table, 2)
    if not others or any(numbers.is_number(cell) and cell != "1" for cell in first):
        return
    for column, (cell, below) in enumerate(zip(first, others[0], strict=True)):
        if cell and not numbers.is_value(cell) and numbers.is_number(below):
            raise ValueError(
                f"{table.place(table.rows[0], column)}: {cell[:60]!r} is not a number. If this "
                "row holds units, remove it."
            )


def _refuse_repeated_header(table: Table) -> None:
    if not table.header_row or any(dtype != pl.String for dtype in table.cells.dtypes):
        return
    for column, name in enumerate(table.names[: filled(table.names)]):
        table = table[(table.column(column) == name).to_numpy()]
    if len(table.rows):
        raise ValueError(
            f"{table.place(table.rows[0])}: this repeats the header in row {table.header_row}. "
            "If the rows below belong to the same table, remove it."
        )
