"""Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Sequence


def tell(message: str) -> None:
    """Print a note, a warning or an error."""
    print(f"cgrn: {_printable(message)}", file=sys.stderr)


def show(*rows: Sequence[str]) -> None:
    """Print a line of a result, or several in aligned columns."""
    cells = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _printable(text: str) -> str:
    """Escape what a terminal would obey, or could not encode."""
    visible = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)
