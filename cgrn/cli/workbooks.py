"""Spreadsheets, through the two libraries that polars uses for them."""

import datetime
import io
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from cgrn._native.progress import progress
from cgrn.cli.terminal import tell

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 2**20, 2**14, 2**15 - 1  # Excel's limits
_DIGITS = 15  # that Excel keeps


def sheet_as_csv(name: str, contents: bytes, sheet: str | None) -> str:
    """A sheet has titles, units and remarks as a text file has, so it is read as one."""
    import fastexcel

    try:
        book = fastexcel.read_excel(contents)
        sheets = ", ".join(map(repr, book.sheet_names))
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"{name} has no sheet named {sheet!r}. There are {sheets}.")
        if sheet is None and len(book.sheet_names) > 1:
            tell(f"note: {name}: the first of {sheets} is read. --sheet chooses another.")
        whole: dict[str, Any] = {"header_row": None, "skip_rows": 0}
        texts = book.load_sheet(sheet or 0, dtypes="string", **whole).to_polars()
        numbers = book.load_sheet(sheet or 0, dtypes="float", **whole).to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} is an archive, or a damaged workbook ({cause}).") from None
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        # As text, a number is rounded to nine decimals, and 1e-15 becomes 0.
        shown = text.cast(pl.Float64, strict=False)
        is_rounded = (shown != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(is_rounded, text).alias(text.name))
    return pl.DataFrame(columns).write_csv(include_header=False)


def write_workbook(stream: BinaryIO, names: Sequence[str], batches: Iterable[pl.DataFrame]) -> None:
    """Write cell by cell: `polars.write_excel` would make a formula of the text "{=A1}"."""
    from xlsxwriter import Workbook

    held, n_rows = [], 1
    for batch in batches:
        held.append(batch)
        n_rows += len(batch)
        if n_rows > _MOST_ROWS or len(names) > _MOST_COLUMNS:
            raise ValueError(
                f"A worksheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns, and this "
                "table has more. Write .parquet or .csv."
            )
    contents = io.BytesIO()
    settings = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    settings |= {"nan_inf_to_errors": True}
    with TemporaryDirectory() as folder, progress("writing", n_rows, show=True) as report:
        dates = {"tmpdir": folder, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        book = Workbook(contents, settings | dates)
        sheet = book.add_worksheet()
        try:
            for i, row in enumerate(chain([names], *(batch.iter_rows() for batch in held))):
                for j, cell in enumerate(row):
                    _write_cell(sheet, i, j, _as_number(cell) if i else cell)
                report(i)
        except BaseException:
            sheet.row_data_fh.close()  # closing the book would first pack all that it holds
            raise
        book.close()
    stream.write(contents.getbuffer())


def _as_number(cell: Any) -> Any:
    """Return the number that a text spells, if it would be spelled so again: "007" is none."""
    if isinstance(cell, str) and len(cell) <= _DIGITS:
        with suppress(ValueError):
            if math.isfinite(number := float(cell)) and cell in (repr(number), f"{number:.0f}"):
                return number
    return str(cell) if isinstance(cell, int) and abs(cell) >= 10**_DIGITS else cell


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, float | int | datetime.date):
        sheet.write(row, column, cell)
    elif cell is not None and (text := str(cell)):
        if len(text) > _MOST_LETTERS:
            raise ValueError(f"A worksheet's cell holds {_MOST_LETTERS:,} letters. Write .csv.")
        sheet.write_string(row, column, text)
