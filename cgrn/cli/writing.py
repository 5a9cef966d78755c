"""Writing a table as CSV that reads back exactly, and whose text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from cgrn._native.types import Array
from cgrn.cli import numbers

# Wherever a spreadsheet may start a cell: some take a semicolon or a tab for the separator.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-+=@])")


def to_csv(names: Sequence[str], texts: Sequence[Sequence[str]], values: Sequence[Array]) -> bytes:
    """Return columns of text and then of numbers, in the fewest digits that read back exactly."""
    columns: list[Iterable[str | float]] = [map(_as_text, cells) for cells in texts]
    columns += [column.tolist() for column in values]
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")  # which pandas would call, at half the speed
    writer.writerow(map(_as_text, names))
    writer.writerows(zip(*columns, strict=True))
    return stream.getvalue().encode()


def _as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return cell if numbers.is_number(cell) else _BEFORE_FORMULA.sub("'", cell)
