"""Cutting blocks of a table's lines into cells.

`polars.read_csv` takes a block that is strictly CSV. It pads a short row without a word, and knows
nothing of aligned columns or dividers, so any other block is taken apart line by line.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from cgrn._native.types import Indices
from cgrn.cli.lines import COMMENT, TECPLOT_RECORD, Dialect

_TECPLOT_PACKING = r'(?im)^\s*[a-z](?:[^"\n]|"[^"\n]*")*?(?:(=\s*(?:fe)?block)|=\s*fe|\be\s*=)'


class Block(NamedTuple):
    """Rows of cells. A row with quoted line breaks counts once, as in a spreadsheet."""

    cells: pl.DataFrame
    rows: Indices  # counted from 0 in the block
    widths: Indices  # the cells that each row had
    passed: Indices  # the rows of comments and dividers
    asides: pl.Series  # and their text


def read_regular(
    text: bytes, dialect: Dialect, width: int, floats: Collection[int], unused: Collection[int]
) -> Block | None:
    """Return the block if every line is a row of this width, with numbers in these columns.

    The unused columns may come back null, unread.
    """
    separator, is_aligned = dialect.separator, dialect.separator == " "
    schema = {str(j): pl.Float64() if j in floats else pl.String() for j in range(width)}
    has_quotes = b'"' in text
    if (is_aligned and len(floats) < width) or (has_quotes and _count(text, '"') % 2):
        return None
    read = [j for j in range(width) if has_quotes or j in (0, width - 1) or j not in unused]
    try:
        cells = pl.read_csv(
            text, has_header=False, separator=separator, schema=schema, columns=read
        )
    except (pl.exceptions.PolarsError, OSError):  # it takes a first cell "x^2" for zlib's mark
        return None
    first = cells[:, 0]
    if is_aligned or width == 1:
        is_doubtful = any(column.has_nulls() for column in cells)
    elif len(read) < width and first.has_nulls():  # is the row empty? Only all its cells can tell
        return read_regular(text, dialect, width, floats, ())
    elif cells[:, -1].has_nulls():  # an empty cell, or a short row
        is_doubtful = has_quotes or _is_ragged(text, separator, width)
    else:  # polars sees a long row only if it reads every column
        is_doubtful = len(read) < width and _count(text, separator) != len(cells) * (width - 1)
    if 0 not in floats:
        is_doubtful |= width == 1 or bool(first.str.contains(COMMENT).any())
    if has_quotes and not is_doubtful:  # polars sees no quote that follows a blank
        texts = (column for column in cells if column.dtype == pl.String)
        is_doubtful = any(column.str.contains(r'^ +"').any() for column in texts)
    if is_doubtful:
        return None
    null = pl.Series(dtype=pl.Null).clear(len(cells))
    cells = pl.DataFrame({name: cells.get_column(name, default=null) for name in schema})
    rows = np.arange(len(cells))
    return Block(cells, rows, np.full(len(cells), width), rows[:0], pl.Series(dtype=pl.String))


def _is_ragged(text: bytes, separator: str, width: int) -> bool:
    """Whether any line of a text without quotes has another number of cells."""
    letters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(letters[:-1] == ord("\n"))
    separators = np.flatnonzero(letters == ord(separator))
    counts = np.diff(separators.searchsorted(ends), prepend=0, append=len(separators))
    return bool((counts != width - 1).any())


def read_irregular(
    text: bytes, dialect: Dialect, width: int, first_row: int, more: Callable[[], bytes]
) -> Block:
    """Return the first `width` cells of each row. `more` gives a line, while a quote is open."""
    lines = pl.read_lines(b"\n" + text).to_series()[1:]  # no first byte may look compressed
    is_divider = lines.str.contains(dialect.dividers)
    if dialect.separator != " ":
        is_divider &= ~lines.str.contains(dialect.separator, literal=True)
    if dialect.dividers == TECPLOT_RECORD:
        _refuse_other_zones(lines.filter(is_divider), is_divider.arg_true() + first_row)
    is_row = ~(lines.str.contains(COMMENT) | is_divider)
    kept = lines.filter(is_row)
    if kept.str.contains('"', literal=True).any():
        records = list(_quoted_records(lines.to_list(), dialect, first_row, more))
        is_row = pl.Series([isinstance(record, list) for record in records])
        rows = [record for record in records if isinstance(record, list)]
        asides = pl.Series([text for text in records if isinstance(text, str)], dtype=pl.String)
        widths = pl.Series(list(map(len, rows)))
        spread = islice(zip_longest([None] * width, *rows), width)
        columns = [pl.Series(column[1:], dtype=pl.String) for column in spread]
    else:
        if dialect.separator == " ":
            cells = kept.str.extract_all(rf"[^ \t{re.escape(dialect.blanks)}]+")
        else:
            cells = kept.str.split(dialect.separator)
        widths, asides = cells.list.len(), lines.filter(~is_row)
        columns = [cells.list.get(j, null_on_oob=True) for j in range(width)]
    frame = pl.DataFrame({str(j): column for j, column in enumerate(columns)})
    passed = _indices((~is_row).arg_true())
    return Block(frame, _indices(is_row.arg_true()), _indices(widths), passed, asides)


def unwrap(text: bytes, dialect: Dialect, count: int, more: Callable[[], bytes]) -> bytes:
    """Move each row of `count` lines onto its first. The others stay, empty, to be numbered."""
    lines, first, n_taken = text.decode().removesuffix("\n").split("\n"), 0, 0
    for i, line in enumerate(lines):
        if line.strip() and dialect.is_row(line):
            if n_taken:
                lines[first], lines[i] = f"{lines[first]} {line}", ""
            else:
                first = i
            n_taken = (n_taken + 1) % count
        if n_taken and i + 1 == len(lines) and (rest := more()):
            lines.append(rest.decode().removesuffix("\n"))
    return "\n".join([*lines, ""]).encode()


def _quoted_records(
    lines: list[str], dialect: Dialect, first_row: int, more: Callable[[], bytes]
) -> Iterator[list[str] | str]:
    """Yield the cells of each row, and any other line as it is."""
    pending = lines[::-1]

    def feed() -> Iterator[str]:
        while True:
            if not pending:
                if not (line := more().decode()):
                    return
                pending.append(line.removesuffix("\n"))
            yield dialect.tidy(pending.pop()) + "\n"

    reader = csv.reader(feed(), delimiter=dialect.separator, skipinitialspace=True, strict=True)
    row = first_row
    while pending:
        try:
            yield next(reader) if dialect.is_row(pending[-1]) else pending.pop()
        except csv.Error as error:
            raise ValueError(f"row {row}: a quoted cell is malformed ({error}).") from None
        row += 1


def _refuse_other_zones(records: pl.Series, rows: pl.Series) -> None:
    """Their lines of numbers could pass for points."""
    for record, row in zip(records, rows, strict=True):
        if found := re.match(_TECPLOT_PACKING, record):
            fault = (
                "is packed in blocks. Write it in POINT format, or as CSV"
                if found[1]
                else "lists finite elements after its nodes. To read the nodes alone, give "
                "--columns, --skip and --last-line"
            )
            raise ValueError(f"row {row}: this Tecplot zone {fault}.")


def _count(text: bytes, letter: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(letter)))


def _indices(series: pl.Series) -> Indices:
    return series.to_numpy().astype(np.intp)
