"""What a line of a text table is: a row, a comment, or a divider between blocks of rows."""

import csv
import re
from typing import NamedTuple

COMMENT = r"^\s*[#%!]+(\s|$)"  # with a blank, since "#N/A,1,2" is a row
TECPLOT_RECORD = r"(?i)^\s*(zone\b|\w*auxdata\b|\w+\s*=|#)"
_DIVIDERS = (
    r">(\s.*)?|&",  # segments of GMT and of Grace
    r"/([-/=\s].*)?",  # Geosoft's comments
    r"(line|tie|trend|base|test|random|special)\s+[\w.:]+",  # and its flight lines
    r"\(\(xy/key/label.*|\)",  # Fluent's curves
    r"[-=+\s]*(---|===)[-=+\s]*",  # rules
)
_DIVIDER = rf"(?i)^\s*({'|'.join(_DIVIDERS)})\s*$"


class Dialect(NamedTuple):
    """How a file's lines are cut into cells.

    Attributes
    ----------
    separator : str
        A space stands for any run of blanks.
    blanks : str
        What else counts as a blank then, such as the brackets round OpenFOAM's vectors.
    dividers : str
        A pattern for the lines that are no rows, though they are no comments either.
    """

    separator: str
    blanks: str = ""
    dividers: str = _DIVIDER

    def is_row(self, line: str) -> bool:
        """Whether a line holds cells. "> 5,1,2" does, if commas separate them."""
        may_divide = self.separator == " " or self.separator not in line
        return not (re.match(COMMENT, line) or (may_divide and re.match(self.dividers, line)))

    def tidy(self, line: str) -> str:
        """Return a line with only spaces between its cells, if it is aligned by blanks."""
        if self.separator != " ":
            return line
        for blank in "\t" + self.blanks:
            line = line.replace(blank, " ")
        return line.strip()

    def split(self, line: str) -> list[str]:
        """Return the cells of a line that may be anything: a header, a title or a row."""
        reader = csv.reader([self.tidy(line)], delimiter=self.separator, skipinitialspace=True)
        try:
            return [cell.strip().replace("\n", " ") for cell in next(reader)]
        except csv.Error:  # a cell of over 128 KiB, or a stray line break: this is no reading
            return []


def filled(cells: list[str]) -> int:
    """Return the number of cells, less the empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0)
