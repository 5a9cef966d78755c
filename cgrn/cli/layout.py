"""Finding the names and the numbers in the first lines of a program's output."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from cgrn.cli.lines import COMMENT, TECPLOT_RECORD, Dialect, filled
from cgrn.cli.numbers import holds_values, is_number, is_value

MOST_LINES = 1000
_FEW_LINES = 50  # most headers are among these, and each line is read in many ways
_MOST_LINES_IN_NAMES = 30
_SEPARATORS = ("\t", ";", ",", " ", "|")  # the first wins a tie
_MARKS = "#%!"
_MARK = re.compile(rf"\s*([{_MARKS}]+|/+)(\s|$)")
_UNIT = re.compile(r"(?<=\S)\s*(\[[^\[\]]*\]|\(([^()]|\([^()]*\))*\))( @ .*)?$")
_WORD_AND_UNIT = re.compile(r"\S+(?:\s+(?:\[[^\]]*\]|\([^)]*\))(?!\S))?")
_BARE_NUMBERS = re.compile(r"[-+.\s]*\d[-+.,;|\deE\s]*")
_VECTOR = re.compile(r"\(\s*[-+.\d]\S*\s+[-+.\d]")


class Header(NamedTuple):
    """The columns' names, from lines `line` to `end`, counted from 0. The rows follow."""

    line: int
    end: int
    dialect: Dialect
    names: list[str]


class _Score(NamedTuple):
    """How like a header a reading of a line is, by the weightiest sign first."""

    named: int  # of the wanted columns
    heads_columns: bool  # it both fits and is wide
    wholly_named: int  # with their units
    fits: bool  # the numbers below
    is_wide: bool
    is_cut_as_rows: bool
    earliness: int  # a header that comes again must not hide the rows before it
    n_lines: int  # nor may the last line of a name pass for the whole


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Return where a name is spelled so; else in another case or spacing; else but for a unit.

    Only one of the two may have a unit, so that "x [m]" is never taken for "x [km]".
    """
    if exact := [j for j, known in enumerate(names) if known == name]:
        return exact
    key, spellings = _fold(name), list(enumerate(zip(names, unmarked(names), strict=True)))
    return [j for j, both in spellings if key in map(_fold, both)] or [
        j
        for j, (_, known) in spellings
        if key == _fold(without_unit(known)) or _fold(without_unit(name)) == _fold(known)
    ]


def unmarked(names: Sequence[str]) -> list[str]:
    """Return the names less a comment's mark, as in "%speed angle", unless it belongs to them."""
    bare = names[0].lstrip(_MARKS) if names else ""
    if not bare or any(name == bare or name.startswith(tuple(_MARKS)) for name in names[1:]):
        return list(names)
    return [bare, *names[1:]]


def without_unit(name: str) -> str:
    """Return "z" for "z [nT]", "z (K)" or COMSOL's "z (K) @ t=1"."""
    return _UNIT.sub("", name)


def _fold(name: str) -> str:
    """Return a name without its case, its spacing, or a mark that guards it from other programs."""
    return re.sub(r"^['#/]|[\s_]", "", name).casefold()


def find_header(lines: list[str], wanted: Sequence[str], columns: Sequence[str]) -> Header:
    """Return the header that names most of the wanted columns, or one made of the given names."""
    header = _tecplot_header(lines)
    if columns:
        return header._replace(names=list(columns)) if header else _above_numbers(lines, columns)
    header = header or _best_header(lines, wanted)
    return header._replace(names=[""] * _has_row_names(lines, header) + header.names)


def lines_per_row(lines: list[str], header: Header) -> int:
    """Return how many lines each row takes. Intel's Fortran wraps its output at 80 columns."""
    dialect, below = header.dialect, lines[header.end : header.end + _FEW_LINES]
    rows = (dialect.split(line) for line in below if line.strip() and dialect.is_row(line))
    widths = [len(cells) for cells in rows]
    totals = list(accumulate(widths))
    if dialect.separator != " " or len(header.names) not in totals[1:]:
        return 1
    count = 1 + totals.index(len(header.names))
    repeats = len(widths) >= 2 * count and widths[count:] == widths[:-count]
    # Lines of one width may as well be rows under too many names, unless Tecplot lists those.
    is_certain = widths[count - 1] < widths[0] or dialect.dividers == TECPLOT_RECORD
    return count if repeats and is_certain else 1


def _dialects(lines: list[str]) -> list[Dialect]:
    has_vectors = bool(lines) and any(map(_VECTOR.search, lines[-3:]))
    return [Dialect(one, "()" * (has_vectors and one == " ")) for one in _SEPARATORS]


def _best_header(lines: list[str], wanted: Sequence[str]) -> Header:
    """The names tell a header from a title above it, and from units below it, as no shape could."""
    scored = list(_candidates(lines[:_FEW_LINES], wanted))
    if not any(score.named == len(wanted) and score.heads_columns for score, _ in scored):
        scored = list(_candidates(lines, wanted))
    if not scored:
        raise ValueError("there is no table in it.")
    top = max(score for score, _ in scored)
    tied = [header for score, header in scored if score == top]
    tied = [header for header in tied if header.dialect == tied[0].dialect]
    if not top.named:
        return tied[-1]  # only to list its names in the error
    lowest, highest = tied[0], tied[-1]
    are_rivals = highest.line < lowest.line and highest.names != lowest.names
    if are_rivals and re.match(COMMENT, lines[lowest.line]):
        rows = f"row {highest.line + 1} and row {lowest.line + 1}"
        raise ValueError(f"both {rows} could be the header. Remove one, or give --columns.")
    return lowest


def _candidates(lines: list[str], wanted: Sequence[str]) -> Iterator[tuple[_Score, Header]]:
    """Yield every reading of every line with its score, from the last line up."""
    # Of a run of bare numbers only the first two lines matter, unless numbers are names.
    is_bare = [bool(_BARE_NUMBERS.fullmatch(line)) for line in lines]
    if any(map(_BARE_NUMBERS.fullmatch, wanted)):
        is_bare = [False] * len(lines)
    numbered = [
        (i, line) for i, line in enumerate(lines) if i < 2 or not all(is_bare[i - 2 : i + 1])
    ]
    for dialect in _dialects(lines):
        data: list[str] = []  # the nearest row of numbers below
        data_line = len(lines)
        for number, line in reversed(numbered):
            cells = dialect.split(line)
            for end, names, is_own in _readings(lines, number, dialect):
                if any(names):
                    named, wholly_named = _count_named(wanted, names)
                    fits = filled(names) <= len(data) and filled(data) <= len(names)
                    is_wide = filled(names) > 1
                    shape = fits and is_wide, wholly_named, fits, is_wide, is_own
                    score = _Score(named, *shape, -data_line, end - number)
                    yield score, Header(number, end, dialect, names)
            if dialect.is_row(line) and holds_values(cells):
                data_line, data = number, cells


def _count_named(wanted: Sequence[str], names: list[str]) -> tuple[int, int]:
    """Count the names that `matches` would find, and those that it would with their units."""
    whole = {_fold(name) for name in names + unmarked(names)[:1]}
    bare = {_fold(without_unit(name)) for name in unmarked(names)}
    keys = [(_fold(name), _fold(without_unit(name))) for name in wanted]
    named = sum(key in whole or key in bare or short in whole for key, short in keys)
    return named, sum(key in whole for key, _ in keys)


def _readings(
    lines: list[str], number: int, dialect: Dialect
) -> Iterator[tuple[int, list[str], bool]]:
    """Yield where the names that may start here end, the names, and if they are cut as rows are."""
    line, end = lines[number], number + 1
    mark = _MARK.match(line)
    text = line[mark.end() :] if mark else line  # NumPy writes its header as "# x y"
    yield end, dialect.split(text), True
    if mark:  # written by hand, as "# Columns: x, y" above any separator
        for separator in _SEPARATORS:
            yield end, Dialect(separator).split(re.sub(r"^\s*\w+:\s", "", text)), False
    if fluent := re.fullmatch(r'\s*\((?:labels )?(".*")\)\s*', text):
        yield end, Dialect(" ").split(fluent[1]), True
    if dialect.separator == " " and '"' not in text:  # aligned names may have spaces in them
        yield end, re.split(r"\s\s+|\t", text.strip()), True
        if "(" in text or "[" in text:
            yield end, _WORD_AND_UNIT.findall(text), True
    if text.count('"') % 2:
        for later in lines[end : end + _MOST_LINES_IN_NAMES]:
            text, end = f"{text}\n{later}", end + 1
            if text.count('"') % 2 == 0:
                yield end, dialect.split(text), True
                break


def _has_row_names(lines: list[str], header: Header) -> bool:
    """R starts each row with a quoted name of its own, and gives that column no heading."""
    rows = [line for line in lines[header.end : header.end + _FEW_LINES] if line]
    cells = list(map(header.dialect.split, rows))
    return (
        all(line.startswith('"') for line in rows)
        and {filled(row) for row in cells} == {len(header.names) + 1}
        and len({row[0] for row in cells}) == len(rows)
    )


def _tecplot_header(lines: list[str]) -> Header | None:
    """Return the VARIABLES record, whose names may go on for lines, if only Tecplot's follow."""
    starts = (re.match(r"(?i)\s*variables\s*=", line) for line in lines)
    number, start = next(((i, start) for i, start in enumerate(starts) if start), (0, None))
    if not start:
        return None
    text, end = lines[number][start.end() :], number + 1
    while end < len(lines) and re.match(r'\s*,?\s*"', lines[end]):
        text, end = f"{text} {lines[end]}", end + 1
    dialect = Dialect(" ", ",", TECPLOT_RECORD)
    rows = (dialect.split(line) for line in lines[end:] if line.strip() and dialect.is_row(line))
    if not all(map(is_value, next(rows, [""]))):
        return None
    names = re.findall(r""""([^"]*)"|'([^']*)'|([^\s,]+)""", text)
    return Header(number, end, dialect, ["".join(name).strip() for name in names])


def _above_numbers(lines: list[str], columns: Sequence[str]) -> Header:
    """Put the given names above the first row that has a cell for each, and a number in one."""
    best, header = (0, 0), None
    for dialect in _dialects(lines):
        rows = {i: dialect.split(line) for i, line in enumerate(lines) if dialect.is_row(line)}
        rows = {i: cells for i, cells in rows.items() if holds_values(cells)}
        fitting = [i for i, cells in rows.items() if filled(cells) <= len(columns) <= len(cells)]
        # If none fits, the separator that leaves the most numbers explains why.
        purity = sum(2 * sum(map(is_number, cells)) - len(cells) for cells in rows.values())
        if rows and (header is None or (len(fitting), purity) > best):
            faulty = [i for i, cells in rows.items() if len(cells) > 1]
            first = min(fitting or faulty or rows)
            while first - 1 in faulty and all(map(is_value, rows[first - 1])):
                first -= 1  # a row with a cell too few is no title
            best, header = (len(fitting), purity), Header(first, first, dialect, list(columns))
    if header is None:
        raise ValueError(f"there are no numbers in its first {MOST_LINES:,} rows. Try --skip.")
    return header
