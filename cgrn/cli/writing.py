"""Writing a table of predictions batch by batch, so that it reads back and its text stays text."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from cgrn.cli import numbers, options
from cgrn.cli.sources import Text, open_table
from cgrn.cli.workbooks import write_workbook
from cgrn.model.files import write_atomically

SUFFIX = "_predicted"  # tells predictions from measurements, which must not be replaced

Batches = Iterable[pl.DataFrame]
Writer = Callable[[BinaryIO, Sequence[str], Batches], None]

# At their quickest levels: the others take several times as long to save a little more.
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 1, stream, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb", compresslevel=1),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=0),
}


def check_table_output(path: str, *inputs: str | None) -> None:
    """Raise, before any long work, unless predictions can be written there and nothing be lost."""
    if path == "-":
        return
    options.check_output(path, *inputs)
    _writer(path)
    if os.path.isfile(path) and os.path.getsize(path):
        with suppress(ValueError, pl.exceptions.PolarsError), open_table(path) as old:
            names = (
                str(old.collect_schema())
                if isinstance(old, pl.LazyFrame)
                else Text(path, old).read(0, 1).decode()
            )
            if SUFFIX in names:
                return
        raise options.not_replaced(path, "a table of predictions")


def write_table(path: str, names: Sequence[str], batches: Batches) -> None:
    """Write a file whole or not at all, in the format of its ending; or CSV to standard output."""
    if path == "-":
        _write_text(sys.stdout.buffer, names, batches)
        return
    writer, compressor = _writer(path), _COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)

    def write(stream: BinaryIO) -> None:
        with compressor(stream) as inner:
            writer(inner, names, batches)

    write_atomically({path: write})


def _writer(path: str) -> Writer:
    name = Path(path.lower())
    ending = name.with_suffix("").suffix if name.suffix in _COMPRESSORS else name.suffix
    writers = _TEXT_WRITERS if name.suffix in _COMPRESSORS else _TEXT_WRITERS | _OTHER_WRITERS
    if ending not in writers:
        raise ValueError(
            f"Cannot write {path}: end the name in .csv, .tsv, .xyz or .tec, perhaps with .gz "
            "after it, or in .parquet or .xlsx."
        )
    return writers[ending]


def _write_text(
    stream: BinaryIO,
    names: Sequence[str],
    batches: Batches,
    separator: str = ",",
    header: bytes | None = None,
) -> None:
    """Numbers have the fewest digits that read back exactly."""

    def write(start: bytes, batch: pl.DataFrame) -> None:
        stream.write(start)  # only now, so that a fault in the first rows leaves no output
        stream.write(_as_text(batch, separator, scratch))

    start, scratch = header or _header(names, separator), io.BytesIO()
    with ThreadPoolExecutor(1) as pool:  # writes each batch while the next is read and evaluated
        writing = pool.submit(lambda: None)
        for batch in batches:
            writing.result()
            writing, start = pool.submit(write, start, batch), b""
        writing.result()


def _write_xyz(stream: BinaryIO, names: Sequence[str], batches: Batches) -> None:
    """GMT, gnuplot and NumPy pass over the names, as a comment."""
    _write_text(stream, names, batches, " ", b"# " + _header(names, " "))


def _write_tecplot(stream: BinaryIO, names: Sequence[str], batches: Batches) -> None:
    def as_numbers(batch: pl.DataFrame) -> pl.DataFrame:
        try:
            return batch.with_columns(pl.col(pl.String).replace("", None)).cast(pl.Float64)
        except pl.exceptions.PolarsError:
            raise ValueError("A Tecplot file holds only numbers. Write text to .csv.") from None

    quoted = ", ".join('"' + re.sub(r'["\r\n]', "_", name) + '"' for name in names)
    header = f"VARIABLES = {quoted}\nZONE F=POINT\n".encode()
    _write_text(stream, names, map(as_numbers, batches), " ", header)


def _write_parquet(stream: BinaryIO, names: Sequence[str], batches: Batches) -> None:
    """polars cannot append to a Parquet file, so the batches wait on disk."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"A Parquet file cannot have two columns named {repeated[0]!r}.")
    with TemporaryDirectory() as folder:
        parts: list[Path] = []
        for batch in batches:
            batch.columns = list(names)
            parts.append(Path(folder, str(len(parts))))
            batch.write_ipc(parts[-1], compression="uncompressed")
        pl.scan_ipc(parts, glob=False).sink_parquet(stream)


def _header(names: Sequence[str], separator: str) -> bytes:
    return bytes(_as_text(pl.DataFrame([list(names)], orient="row"), separator, io.BytesIO()))


def _as_text(batch: pl.DataFrame, separator: str, scratch: io.BytesIO) -> memoryview:
    """Return a view of the scratch space, which is kept to spare the faults of fresh pages."""
    columns = [_guarded(one, separator) if one.dtype == pl.String else one for one in batch]
    scratch.seek(0)
    missing = "NaN" if separator == " " else ""
    pl.DataFrame(columns).write_csv(
        scratch, include_header=False, separator=separator, null_value=missing
    )
    return scratch.getbuffer()[: scratch.tell()]


def _guarded(cells: pl.Series, separator: str) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    That is wherever it may start a cell, as it need not take this separator for the true one.
    """
    breaks, formula = r"[;\t\r\n]" if separator == "," else r"[,;\t\r\n]", r'[\s"]*[-+=@]'
    is_risky = cells.str.contains(rf"(^|{breaks}){formula}") & ~cells.str.contains(numbers.NUMBER)
    before = re.compile(rf"(?:^|(?<={breaks}))(?={formula})")
    guarded = {cell: before.sub("'", cell) for cell in cells.filter(is_risky).unique()}
    return cells.replace(guarded | {"": None})


_TEXT_WRITERS: dict[str, Writer] = {
    **dict.fromkeys((".csv", ".txt", ".dat", ".out", ""), _write_text),
    ".tsv": partial(_write_text, separator="\t"),
    ".xyz": _write_xyz,
    ".tec": _write_tecplot,
}
_OTHER_WRITERS: dict[str, Writer] = {".parquet": _write_parquet, ".xlsx": write_workbook}
