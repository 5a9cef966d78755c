"""Reading a table batch by batch, and refusing rows that would be misread."""

from argparse import Namespace
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cgrn._native.types import Indices
from cgrn.cli import blocks, numbers
from cgrn.cli.cells import Notation
from cgrn.cli.layout import MOST_LINES, Header, find_header
from cgrn.cli.lines import filled
from cgrn.cli.sources import Text, name_of, open_table
from cgrn.cli.tables import Table
from cgrn.cli.terminal import tell

BLOCK_SIZE = 2**22  # characters: enough to keep polars's threads busy, and little memory
_PARQUET_CELLS = 2**21
_MOST_ROWS_OF_UNITS = 50


def read_table(arguments: Namespace, wanted: Sequence[str]) -> Table:
    """Read all of `arguments.table`, whose header should name the wanted columns."""
    batches = list(read_batches(arguments, wanted))
    cells = pl.concat([batch.cells for batch in batches])
    return replace(batches[0], cells=cells, rows=np.concatenate([b.rows for b in batches]))


def read_batches(
    arguments: Namespace, wanted: Sequence[str], floats: Sequence[str] = ()
) -> Generator[Table, None, None]:
    """Yield at least one batch. The columns in `floats` may come as numbers, which is quicker."""
    path = name_of(arguments.table)
    notation = Notation(numbers.MARKS.get(arguments.decimal), arguments.date_format)
    with open_table(
        arguments.table, arguments.encoding, arguments.comment, arguments.sheet
    ) as source:
        if isinstance(source, Text):
            yield from _TextReader(path, source, notation, arguments, wanted).batches(floats)
            return
        try:
            yield from _parquet_batches(path, source, notation, arguments.columns)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"{path} is a damaged Parquet file: {error}") from None


def _parquet_batches(
    path: str, source: pl.LazyFrame, notation: Notation, columns: list[str]
) -> Iterator[Table]:
    names, n_rows = source.collect_schema().names(), source.select(pl.len()).collect().item()
    if columns and len(columns) != len(names):
        raise ValueError(f"{path} has {len(names)} columns, but --columns names {len(columns)}.")
    if not n_rows:
        raise ValueError(f"{path} has no rows.")
    size = 1 + _PARQUET_CELLS // len(names)
    for start in range(0, n_rows, size):
        cells = source.slice(start, size).collect()
        yield Table(path, columns or names, cells, start + 1 + np.arange(len(cells)), notation)


class _TextReader:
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
        self._row = header.line + 1 + self._has_names  # the next to be read
        self._width = 0  # until the first rows have shown it
        notation.separator = header.dialect.separator
        self._table(pl.DataFrame(), np.arange(0)).find(wanted)  # the likeliest cause of any fault
        above = filter(str.strip, top[: header.end])
        if not self._has_names and any(map(header.dialect.is_row, above)):
            tell(f"note: {path}: the numbers are taken to start in row {self._row}.")

    def batches(self, floats: Sequence[str]) -> Iterator[Table]:
        """Yield the rows, less comments, dividers, units and empty ones."""
        columns = self._table(pl.DataFrame(), np.arange(0)).find(floats)
        first_passed, n_passed = 0, 0
        text = self._rest or self._text.read(BLOCK_SIZE, self._row)
        while text:
            block = self._split(text, columns)
            if len(block.passed):
                first_passed = first_passed or self._row + block.passed[0]
                n_passed += len(block.passed)
            table = self._checked(block)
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

    def _split(self, text: bytes, floats: list[int]) -> blocks.Block:
        dialect, n_names = self._header.dialect, len(self._header.names)
        floats = floats if self._width and self._notation.mark == "." else []
        if block := blocks.read_regular(text, dialect, self._width or n_names, floats):
            return block
        try:
            return blocks.read_irregular(
                text, dialect, n_names + 1, self._row, lambda: self._text.read(0, self._row)
            )
        except ValueError as error:
            raise ValueError(f"{self._path}, {error}") from None

    def _checked(self, block: blocks.Block) -> Table:
        table, widths = self._table(block.cells, block.rows + self._row), block.widths
        if (is_empty := _is_blank(table.column(0))).any():
            for column in range(1, table.cells.width):
                is_empty &= _is_blank(table.column(column))
            is_kept = ~is_empty | pl.Series(widths > table.cells.width)
            table, widths = table.take(is_kept), widths[is_kept.to_numpy()]
        if not len(widths):
            return table
        if not self._width:
            is_kept = ~_is_units(table, widths)
            table, widths = table.take(is_kept), widths[is_kept.to_numpy()]
            _refuse_doubtful_units(table)
            usual = min(int(np.bincount(widths).argmax()), len(self._header.names) + 1)
            self._width = max(usual, filled(self._header.names))
        _refuse_repeated_header(table)
        self._refuse_ragged_rows(table, widths)
        return self._table(table.cells[:, : min(self._width, len(self._header.names))], table.rows)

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
        if not hint and width > expected:
            hint = (
                f" Quote a cell that has a {self._header.dialect.separator!r} in it, and name "
                "every column, even one of row numbers: --columns can."
            )
        elif not hint and first + 1 < len(widths) and width + widths[first + 1] == expected:
            hint = " If the row goes on in the next, write each on one line."
        raise ValueError(
            f"{table.place(table.rows[first])}, column {min(width, expected) + 1}: this cell is "
            f"{'one too many' if width > expected else 'missing'}. The row has {width}, not "
            f"{expected}, {above if table.header_row else 'as --columns names'}, and starts "
            f"{start[:30]!r}.{hint}"
        )


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells == "" if cells.dtype == pl.String else cells.is_null()


def _top(table: Table, count: int) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in table.cells[:count].rows()]


def _is_units(table: Table, widths: Indices) -> pl.Series:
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
    return pl.Series(is_units)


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
        table = table.take(table.column(column) == name)
    if len(table.rows):
        raise ValueError(
            f"{table.place(table.rows[0])}: this repeats the header in row {table.header_row}. "
            "If the rows below belong to the same table, remove it."
        )
