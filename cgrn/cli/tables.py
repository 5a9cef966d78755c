"""Reading tables, with pandas. Rows are numbered as an editor does."""

import csv
import io
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.cli import numbers
from cgrn.cli.layout import Header, find_header, is_comment, matches, split_line, tidy
from cgrn.cli.terminal import tell
from cgrn.extras import needs_extra

with needs_extra("cli"):
    import pandas as pd

_strip = np.frompyfunc(str.strip, 1, 1)


@dataclass(frozen=True)
class Table:
    """A file's columns, still as text: only those that are used need be numbers."""

    path: str
    header: Header
    names: list[str]
    cells: list[list[str]]  # by column
    rows: Indices
    decimal: str | None

    def place(self, row: int, column: int) -> str:
        """Say where a cell is."""
        name = f" ({self.names[column]!r})" if self.names[column] else ""
        return f"{self.path}, row {row}, column {column + 1}{name}"

    def find(self, names: Sequence[str]) -> list[int]:
        """Return the columns of these names, or raise unless each has one of its own."""
        columns = [self._find(name) for name in names]
        for position, column in enumerate(columns):
            if column in columns[:position]:
                place = self.place(self.header.line + 1, column)
                raise ValueError(f"{place}: this column is asked for twice.")
        return columns

    def _find(self, name: str) -> int:
        found = matches(name, self.names)
        if len(found) == 1:
            return found[0]
        place = f"{self.path}, row {self.header.line + 1}"
        if found:
            listed = " and ".join(str(j + 1) for j in found)
            raise ValueError(f"{place}: columns {listed} are each named {name!r}. Rename one.")
        if all(map(numbers.is_number, self.names)):
            raise ValueError(f"{place}: the table needs a row of names above its numbers.")
        listed = ", ".join(repr(known[:60]) for known in self.names[:30])
        rest = ", ..." * (len(self.names) > 30)
        hint = " Put spaces between names, not commas." * ("," in name)
        raise ValueError(f"{place}: no column is named {name!r}. There are {listed}{rest}.{hint}")

    def numbers(self, columns: Sequence[int]) -> Array:
        """Return these columns, or raise and name a cell that is not one certain number."""
        try:
            texts = [self.cells[column] for column in columns]
            return numbers.parse(texts, self.decimal, self.header.separator)
        except numbers.BadCell as error:
            place = self.place(self.rows[error.row], columns[error.column])
            raise ValueError(f"{place}: {error}") from None


def read_table(arguments: Namespace, wanted: Sequence[str]) -> Table:
    """Read the file `arguments.table`, whose header should name the wanted columns."""
    path = arguments.table
    lines = _read_lines(path, arguments.encoding)
    try:
        header = find_header(lines, wanted)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    frame = _split(path, lines, header)
    widths = frame.notna().to_numpy().sum(axis=1)
    cells = _strip(frame.to_numpy(na_value=""))
    used = np.flatnonzero(cells.astype(bool).any(axis=1))
    if not len(used):
        raise ValueError(f"{path}: there are no rows under the header, row {header.line + 1}.")

    labels = list(takewhile(lambda i: not any(map(numbers.is_meant_as_number, cells[i])), used))
    if len(labels) < len(used):  # otherwise let the first cell that is used be refused
        for i in labels:
            text = " ".join(filter(None, cells[i]))[:60]
            tell(f"note: {path}, row {i + 1}: {text!r} is taken for units, and left out.")
        used = used[len(labels) :]

    names, columns = [*header.names, ""], cells[used].T.tolist()
    while not names[-1] and not any(columns[-1]):  # separators at the ends of the rows
        del names[-1], columns[-1]
    table = Table(path, header, names, columns, used + 1, arguments.decimal)
    table.find(wanted)  # a wrong name is the likelier cause of what follows
    _refuse_repeated_header(table, split_line(lines[header.line], header.separator))
    _refuse_doubtful_units(table)
    _refuse_ragged_rows(table, widths[used])
    return table


def _read_lines(path: str, encoding: str) -> list[str]:
    try:
        return Path(path).read_text(encoding).removeprefix("\N{BYTE ORDER MARK}").split("\n")
    except LookupError:
        raise ValueError(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, row {row}: this is not {encoding} text. Save the table as CSV in UTF-8, or "
            "give --encoding, such as cp1252 or utf-16."
        ) from None


def _split(path: str, lines: list[str], header: Header) -> Any:
    """Return the cells under the header by row, with a spare column. Missing ones are null."""
    body = [""] * (header.line + 1)  # blanked and not dropped, so that rows keep their numbers
    comments = [i + 1 for i in range(len(body), len(lines)) if is_comment(lines[i])]
    body += [tidy(line, header.separator) for line in lines[len(body) :]]
    for row in comments:
        body[row - 1] = ""
    if comments:
        tell(f"note: {path}, row {comments[0]}: comments are left out, {len(comments):,} in all.")
    text = "\n".join(body) + "\n"
    try:
        return pd.read_csv(
            io.StringIO(text),
            sep=header.separator,
            names=range(len(header.names) + 1),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # the other cannot tell a missing cell from an empty one
        )
    except pd.errors.ParserError as error:
        raise ValueError(_locate_fault(path, text, header) or f"{path}: {error}") from None


def _locate_fault(path: str, text: str, header: Header) -> str | None:
    """Name the row that pandas refused. Its error has no field for that, so ask its tokenizer."""
    rows = csv.reader(
        io.StringIO(text), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    row, expected = 0, len(header.names)
    try:
        for row, cells in enumerate(rows, 1):
            if len(cells) > expected + 1:
                return _ragged(path, header, row, len(cells), expected)
    except csv.Error as error:
        return f"{path}, row {row + 1}: a quoted cell is malformed ({error})."
    return None


def _refuse_repeated_header(table: Table, names: list[str]) -> None:
    for row, cells in zip(table.rows, zip(*table.cells, strict=True), strict=True):
        if cells[0] == names[0] and all(map(str.__eq__, cells, names)):
            raise ValueError(
                f"{table.path}, row {row}: this repeats the header in row "
                f"{table.header.line + 1}. If the rows below belong to the same table, remove it."
            )


def _refuse_doubtful_units(table: Table) -> None:
    """A first row such as "1,deg,10^3 kg" may be units, or a sample with a faulty cell."""
    if any(numbers.is_number(cells[0]) and cells[0] != "1" for cells in table.cells):
        return
    for column, cells in enumerate(table.cells):
        is_word = cells[0] and not numbers.is_meant_as_number(cells[0])
        if is_word and any(map(numbers.is_number, cells[1:2])):
            raise ValueError(
                f"{table.place(table.rows[0], column)}: {cells[0][:60]!r} is not a number. If this "
                "row holds units, remove it."
            )


def _refuse_ragged_rows(table: Table, widths: Indices) -> None:
    """A cell too few or too many moves those after it under other names, even if they are empty."""
    header = table.header
    if len(table.names) > len(header.names):  # the spare column is filled somewhere
        expected, is_wrong = len(header.names), np.array(list(map(bool, table.cells[-1])))
    else:
        expected = max(int(np.bincount(widths).argmax()), len(table.names))
        is_wrong = widths != expected
    if is_wrong.any():
        first = is_wrong.argmax()
        start = table.cells[0][first][:20]
        error = _ragged(table.path, header, table.rows[first], widths[first], expected)
        raise ValueError(error if widths[first] > expected else f"{error} It starts {start!r}.")


def _ragged(path: str, header: Header, row: int, width: int, expected: int) -> str:
    fault, hint = "missing", ""
    if width > expected:
        fault = "one too many"
        hint = (
            f" Quote a cell that has a {header.separator!r} in it, and name every column, "
            "even one of row numbers."
        )
    return (
        f"{path}, row {row}, column {min(width, expected) + 1}: this cell is {fault}. The row has "
        f"{width}, not {expected}, under the header in row {header.line + 1}.{hint}"
    )
