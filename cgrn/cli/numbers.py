"""Numbers as tables spell them. What could be read in two ways is refused."""

import re
from collections.abc import Sequence

import numpy as np

from cgrn._native.types import Array

MARKS = {"point": ".", "comma": ","}

_SIGN = "[-+\N{MINUS SIGN}]?"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
# Loose on purpose: "12 kg" and "(3.5)" must be refused as numbers, not passed over as labels.
_MEANT_AS_NUMBER = re.compile(r"[^\w\[]{0,3}(\d(?!/[^\W\d])|(nan|inf|infinity)$)", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(_SIGN + r"[1-9]\d{0,2}[.,]\d{3}")


class BadCell(ValueError):
    """A cell that is not one certain number, by its position in the columns that were given."""

    def __init__(self, cause: str, row: int, column: int) -> None:
        super().__init__(cause)
        self.row, self.column = row, column


def is_meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, well written or not, rather than a name, a unit or a remark."""
    return _MEANT_AS_NUMBER.match(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a cell is a well-written number, with either decimal mark."""
    return _EITHER.fullmatch(cell) is not None


def parse(columns: Sequence[Sequence[str]], decimal: str | None, separator: str) -> Array:
    """Return the numbers, correctly rounded. Only with `decimal` may thousands be grouped."""
    mark = MARKS[decimal] if decimal else _infer_mark(columns, separator)
    groupers = _groupers(mark) if decimal else ""
    grammar = _grammar(mark, groupers)
    plain = str.maketrans(f"{mark}dD\N{MINUS SIGN}", ".ee-", groupers)
    numbers = np.empty((len(columns[0]), len(columns)))
    for j, cells in enumerate(columns):
        if not all(map(grammar.fullmatch, cells)):
            i = next(i for i, cell in enumerate(cells) if not grammar.fullmatch(cell))
            raise BadCell(_fault(cells[i], mark), i, j)
        numbers[:, j] = list(map(float, "\n".join(cells).translate(plain).split()))
    if np.isinf(numbers).any():
        i, j = np.argwhere(np.isinf(numbers))[0]
        raise BadCell(f"{columns[j][i]!r} is too large for double precision.", i, j)
    return numbers


def _groupers(mark: str) -> str:
    return _SPACES + ".,".replace(mark, "")


def _grammar(marks: str, groupers: str = "") -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+|\d+)" if groupers else r"\d+"
    digits = rf"(?:{whole}(?:[{marks}]\d*)?|[{marks}]\d+)"
    return re.compile(rf"{_SIGN}{digits}(?:[eEdD]{_SIGN}\d+)?", re.ASCII)


_EITHER = _grammar(".,")


def _infer_mark(columns: Sequence[Sequence[str]], separator: str) -> str:
    """Return the mark of the first cell in which it can only be a decimal mark.

    Failing that, every mark is followed by three digits. It is then taken as decimal only if it is
    the usual one with this separator and, where spreadsheets group thousands, no cell lacks it.
    """
    usual, doubts = "," if separator == ";" else ".", []
    for j, cells in enumerate(columns):
        marked = []
        for i, cell in enumerate(cells):
            if "." in cell or "," in cell:
                if _MAY_BE_THOUSANDS.fullmatch(cell):
                    marked.append(i)
                elif is_number(cell):
                    return "," if "," in cell else "."
        is_suspect = separator in ";\t" and len(marked) < len(cells)
        doubts += [(i, j) for i in marked if is_suspect or usual not in cells[i]][:1]
    if doubts:
        i, j = doubts[0]
        raise BadCell(
            f"the mark in {columns[j][i]!r} may be a decimal mark or may group thousands. "
            "Give --decimal point or --decimal comma.",
            i,
            j,
        )
    return usual


def _fault(cell: str, mark: str) -> str:
    if not cell:
        return "the cell is empty. Fill it, or remove the row."
    if is_number(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell):
        return f"{cell!r} does not use the table's decimal mark, which is {mark!r}."
    for name, other in sorted(MARKS.items(), key=lambda item: item[1] != mark):
        if _grammar(other, _groupers(other)).fullmatch(cell):
            return f"{cell!r} seems to group its thousands. If so, give --decimal {name}."
    return f"{cell[:60]!r} is not a finite number."
