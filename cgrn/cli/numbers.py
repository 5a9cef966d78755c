"""Numbers as tables spell them, in patterns that both Python and polars understand."""

import re
from collections.abc import Sequence

MARKS = {"point": ".", "comma": ","}

_SIGN = "[-+\N{MINUS SIGN}]"
# Fortran writes 1D+03, and drops the letter from an exponent of three digits: 0.123456-101.
NUMBER = (
    rf"^{_SIGN}?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eEdD]{_SIGN}?[0-9]+)?"
    r"|[0-9]?[.,][0-9]+[-+][0-9]{3})$"
)
MAY_BE_GROUPED = rf"^{_SIGN}?[1-9]\d{{0,2}}([.,\s'\u2019]\d{{3}})+([.,]\d*)?$"
# No value: as C, R and databases write it, as spreadsheets do in any language, and as Fortran fills
# a field that is too narrow.
MISSING = (
    r"(?i)^([-+]?(nan(\(\w*\))?|1\.#(qnan|ind)0*)|n/?a|null|none|#n[/.]?[abdv]|#\S+[!?]|\*+|)$"
)
# Loose on purpose: "12 kg" and "(3.5)" must be refused as numbers, not passed over as labels.
MEANT_AS_NUMBER = r"(?i)^[^\w\[]{0,3}(\d($|[^/]|/($|[\W\d]))|(inf|infinity)$)"


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return re.match(NUMBER, cell) is not None


def is_meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, well written or not, rather than a name, a unit or a remark."""
    return re.match(MEANT_AS_NUMBER, cell) is not None


def is_value(cell: str) -> bool:
    """Whether a cell is meant as a number, or says that one is missing."""
    return is_meant_as_number(cell) or bool(cell and re.match(MISSING, cell))


def holds_values(cells: Sequence[str]) -> bool:
    """Whether a row is data. Beside a word, "none" or "*" is rather a unit."""
    is_all_missing = any(cells) and all(map(is_value, filter(None, cells)))
    return is_all_missing or any(map(is_meant_as_number, cells))


def fault(cell: str, mark: str) -> str:
    """Say why a cell gave no finite number under this decimal mark."""
    if re.match(MAY_BE_GROUPED, cell):
        return f"{cell!r} seems to group its thousands. Save the table without grouping."
    if is_number(cell) and (set(cell) & set(".,")) - {mark}:
        return f"{cell!r} does not use the table's decimal mark, which is {mark!r}."
    return f"{cell[:60]!r} is not a finite number.{remedy(cell)}"


def remedy(text: str) -> str:
    """Return a sentence on how a cell or a row came to be unreadable, if it shows that."""
    if mark := re.search(r"^[#%!@/;]|(?<=\d )[#!]", text):
        return f" If {mark[0]!r} starts a comment, give --comment {mark[0]!r}."
    if re.search(r"\.\d+([eEdD][-+]\d+)?-\d*\.\d|\d\.\d+\.\d+( |$)|\d\*\*|\*\*-?\d", text):
        return " If numbers have run together, write them in wider fields."
    if re.search(r"(^| )\d+\*[-\d.]", text):
        return " Fortran's counts of repeats are not read: write each number, with a format."
    return ""
