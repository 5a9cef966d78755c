"""Numbers as tables spell them. What could be read in two ways is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import isfinite, nan

import numpy as np

from cgrn._native.types import Array

MARKS = {"point": ".", "comma": ","}

# Into Python's spelling, by decimal mark. Fortran writes 1D+03; "?" makes `float` refuse a cell.
_SPELLINGS = {
    mark: str.maketrans(f"{mark}{other}_dD\N{MINUS SIGN}", ".??ee-") for mark, other in (".,", ",.")
}
# Loose on purpose: "12 kg" and "(3.5)" must be refused as numbers, not passed over as labels.
_MEANT_AS_NUMBER = re.compile(
    r"[^\w\[]{0,3}(\d(?!/[^\W\d])|(nan?|n/a|inf|infinity)$)", re.IGNORECASE
)
_MAY_BE_GROUPED = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}([.,\s']\d{3})+([.,]\d*)?")


class BadCell(ValueError):
    """A cell that is not one certain number, by its position in the columns that were given."""

    def __init__(self, cause: str, row: int, column: int) -> None:
        super().__init__(cause)
        self.row, self.column = row, column


def is_meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, well written or not, rather than a name, a unit or a remark."""
    return _MEANT_AS_NUMBER.match(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number, with either decimal mark."""
    return any(isfinite(_read(cell, mark)) for mark in _SPELLINGS)


def parse(columns: Sequence[Sequence[str]], decimal: str | None, separator: str) -> Array:
    """Return the numbers, correctly rounded, which pandas's own conversion does not promise."""
    mark = MARKS[decimal] if decimal else _infer_mark(columns, separator)
    numbers = np.column_stack([_read_column(cells, mark) for cells in columns])
    if not np.isfinite(numbers).all():
        i, j = np.argwhere(~np.isfinite(numbers))[0]
        raise BadCell(_fault(columns[j][i], mark), i, j)
    return numbers


def _read_column(cells: Sequence[str], mark: str) -> Array:
    """Respell the cells as one text, which is far quicker, unless one of them is at fault."""
    texts = "\n".join(cells).translate(_SPELLINGS[mark]).split("\n")
    if len(texts) == len(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, texts), float)
    return np.array([_read(cell, mark) for cell in cells])


def _read(cell: str, mark: str) -> float:
    try:
        return float(cell.translate(_SPELLINGS[mark]))
    except ValueError:
        return nan


def _infer_mark(columns: Sequence[Sequence[str]], separator: str) -> str:
    """Return the mark of the first cell in which it can only be a decimal mark.

    Failing that, every mark is followed by three digits. It is then taken as decimal only if it is
    the usual one with this separator and, where spreadsheets group thousands, no cell lacks it.
    """
    usual, doubts = "," if separator == ";" else ".", []
    for j, cells in enumerate(columns):
        marked = []
        for i, cell in enumerate(cells):
            if ("." in cell or "," in cell) and is_number(cell):
                if not _MAY_BE_GROUPED.fullmatch(cell):
                    return "," if "," in cell else "."
                marked.append(i)
        is_suspect = separator in ";\t" and len(marked) < len(cells)
        doubts += [(i, j) for i in marked if is_suspect or usual not in cells[i]][:1]
    if doubts:
        i, j = doubts[0]
        raise BadCell(
            f"the mark in {columns[j][i]!r} may be a decimal mark or may group thousands. Give "
            f"--decimal {'comma' if ',' in columns[j][i] else 'point'}, or save the table without "
            "grouping.",
            i,
            j,
        )
    return usual


def _fault(cell: str, mark: str) -> str:
    if not cell:
        return "the cell is empty. Fill it, or remove the row."
    if _MAY_BE_GROUPED.fullmatch(cell):
        return f"{cell!r} seems to group its thousands. Save the table without grouping."
    if is_number(cell):
        return f"{cell!r} does not use the table's decimal mark, which is {mark!r}."
    return f"{cell[:60]!r} is not a finite number."
