"""Finding the header, and the separator, in the first lines of a table."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cgrn.cli.numbers import is_meant_as_number

_SEPARATORS = ("\t", ";", ",", " ")  # the first wins a tie
_MOST_LINES = 1000
_MARKS = "#%!"
_MARK = re.compile(rf"\s*[{_MARKS}]+(\s|$)")


class Header(NamedTuple):
    """The line that names the columns, counted from 0."""

    line: int
    separator: str
    names: list[str]


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Return where a name is spelled so or, failing that, in another case or spacing."""
    exact = [j for j, known in enumerate(names) if known == name]
    spellings = enumerate(zip(names, unmarked(names), strict=True))
    return exact or [j for j, both in spellings if _fold(name) in map(_fold, both)]


def unmarked(names: Sequence[str]) -> list[str]:
    """Return the names less a comment's mark, as in "%speed angle", unless it belongs to them."""
    bare = names[0].lstrip(_MARKS) if names else ""
    if not bare or any(name == bare or name.startswith(tuple(_MARKS)) for name in names[1:]):
        return list(names)
    return [bare, *names[1:]]


def _fold(name: str) -> str:
    """Return a name without its case, its spacing, or a mark that guards it from other programs."""
    return re.sub(r"^['#]|[\s_]", "", name).casefold()


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one line, by the tokenizer that pandas uses for all of them."""
    reader = csv.reader([tidy(line, separator)], delimiter=separator, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error:  # a cell of over 128 KiB: this is not the separator
        return []


def tidy(line: str, separator: str) -> str:
    """Return a line with only spaces between its cells, if it is aligned by blanks."""
    return line.replace("\t", " ").strip() if separator == " " else line


def is_comment(line: str) -> bool:
    """Whether a line starts with a comment's mark and a blank. "#N/A,1,2" is a row."""
    return _MARK.match(line) is not None


def find_header(lines: list[str], wanted: Sequence[str]) -> Header:
    """Return the line and the separator that name most of the wanted columns, above numbers.

    The names tell a header from a title above it, and from units below it, as no shape could.
    """
    scored = list(_candidates(lines[:_MOST_LINES], set(map(_fold, wanted))))
    if not scored:
        raise ValueError("there is no table in it.")
    top = max(score for score, _ in scored)
    tied = [header for score, header in scored if score == top]
    tied = [header for header in tied if header.separator == tied[0].separator]
    if not top[0]:
        return tied[-1]  # only to list its names in the error
    if _MARK.match(lines[tied[0].line]) and tied[0].names != tied[-1].names:
        rows = f"row {tied[-1].line + 1} and row {tied[0].line + 1}"
        raise ValueError(f"both {rows} could be the header. Remove the one that is not.")
    return tied[0]


def _candidates(lines: list[str], keys: set[str]) -> Iterator[tuple[tuple[int, ...], Header]]:
    """Yield every reading of every line with its score, from the last line up."""
    for separator in _SEPARATORS:
        data: list[str] = []  # the nearest row of numbers below
        data_line = len(lines)
        for number, line in reversed(list(enumerate(lines))):
            mark = _MARK.match(line)
            text = line[mark.end() :] if mark else line  # NumPy writes its header as "# x y"
            cells = split_line(text, separator)
            readings = [cells]
            if separator == " " and '"' not in text:  # aligned names may have spaces in them
                readings.append(re.split(r"\s\s+|\t", text.strip()))
            for names in filter(any, readings):
                score = (
                    len(keys.intersection(map(_fold, names + unmarked(names)[:1]))),
                    _filled(names) <= len(data) and _filled(data) <= len(names),
                    _filled(names) > 1,
                    -data_line,  # a header that comes again must not hide the rows before it
                )
                yield score, Header(number, separator, names)
            if not mark and any(map(is_meant_as_number, cells)):
                data_line, data = number, cells


def _filled(cells: list[str]) -> int:
    """Return the number of cells, less the empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0)
