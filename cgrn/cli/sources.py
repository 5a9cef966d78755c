"""Opening a table: a file or standard input; text, compressed or not, a workbook, or Parquet.

polars is only ever handed bytes and open files, since it would take a name for a URL or a pattern.
"""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, TextIO

import polars as pl

from cgrn.cli.workbooks import sheet_as_csv

# By their first bytes, as standard input has no name.
_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"\xfd7zXZ": lzma, rb"BZh\d1AY": bz2}
_PARQUET, _WORKBOOK = rb"PAR1\x15", rb"PK\x03\x04|\xd0\xcf\x11\xe0"


class Text:
    """A text table's lines, handed out in blocks of UTF-8 with one kind of line end."""

    def __init__(
        self, name: str, stream: TextIO, comment: str | None = None, last_line: int | None = None
    ) -> None:
        self._name, self._stream, self._comment = name, stream, comment
        self._lines_left = last_line
        self._is_at_start = True

    def read(self, size: int, row: int) -> bytes:
        """Return whole lines, from the given row, of at least `size` characters if there are."""
        sign = ""
        try:
            text = self._stream.read(size) + self._stream.readline()
            if self._lines_left is not None:
                text = "".join(islice(io.StringIO(text), self._lines_left))
                self._lines_left -= text.count("\n")
            if self._is_at_start:
                text, self._is_at_start = text.removeprefix("\N{BYTE ORDER MARK}"), False
            if self._comment:
                mark = re.escape(self._comment)
                text = re.sub(rf"(?m)^[ \t]*(?:{mark})+", "# ", text)
                text = re.sub(rf"(?m)(?<=\S)[ \t]+{mark}.*", "", text)
            if "\0" not in text:
                return text.encode()
            row += text.count("\n", 0, text.index("\0"))
            sign = ", as it holds a NUL"
        except UnicodeError as error:  # bytes that are no text have come through as surrogates
            if isinstance(error, UnicodeEncodeError):
                row += error.object.count("\n", 0, error.start)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{self._name} is damaged or cut short: {error}") from None
        raise ValueError(
            f"{self._name}, row {row}: this is not {self._stream.encoding} text{sign}. Save the "
            "table as CSV in UTF-8, or give --encoding, such as cp1252 or utf-16."
        )


def name_of(path: str) -> str:
    """Return what messages call a table."""
    return "standard input" if path == "-" else path


@contextmanager
def open_table(
    path: str, encoding: str = "utf-8", sheet: str | None = None
) -> Iterator[TextIO | pl.LazyFrame]:
    """Give a table's text, or the columns of a Parquet file."""
    name = name_of(path)
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        start = stream.peek(8)
        if re.match(_WORKBOOK, start):
            yield io.StringIO(sheet_as_csv(name, stream.read(), sheet))
        elif re.match(_PARQUET, start):
            stream = stream if stream.seekable() else io.BytesIO(stream.read())
            stream.seek(0)
            yield pl.scan_parquet(stream)
        else:
            for magic, module in _COMPRESSED.items():
                if re.match(magic, start):
                    stream = stack.enter_context(module.open(stream))
            try:
                text = io.TextIOWrapper(stream, encoding, "surrogateescape")
            except LookupError:
                raise ValueError(f"There is no text encoding named {encoding!r}.") from None
            stack.callback(text.detach)  # or it would close standard input
            yield text
