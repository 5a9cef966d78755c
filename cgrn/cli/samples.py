"""Which of a table's columns and rows are samples to fit."""

import re
from argparse import Namespace

import numpy as np

from cgrn._native.types import Array
from cgrn.cli.layout import unmarked
from cgrn.cli.numbers import is_meant_as_number, is_number
from cgrn.cli.tables import Table
from cgrn.cli.terminal import tell

_NO_NAME = re.compile(r"|#|Unnamed: \d+")  # as pandas and R head their row numbers
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_samples(table: Table, arguments: Namespace) -> tuple[Array, Array, list[str], list[str]]:
    """Return the inputs and the targets, and then the names of each."""
    named = table.find(arguments.target + arguments.inputs + arguments.ignore)
    targets = table.find(arguments.target)
    _refuse_totals(table)
    inputs = table.find(arguments.inputs) or _other_columns(table, named)
    X, Y = np.hsplit(table.numbers(inputs + targets), [len(inputs)])
    if not arguments.inputs and len(inputs) > 1:
        _refuse_row_numbers(table, inputs, X)
    names = unmarked(table.names)
    return X, Y, [names[j] for j in inputs], [names[j] for j in targets]


def _other_columns(table: Table, taken: list[int]) -> list[int]:
    inputs = [j for j in range(len(table.names)) if j not in taken and _is_input(table, j)]
    if not inputs:
        raise ValueError(f"{table.path} has no column of numbers left to be an input.")
    return table.find([table.names[column] for column in inputs])  # which refuses a repeated name


def _is_input(table: Table, column: int) -> bool:
    """Pass over remarks and labels. Words that fill a column and repeat may be a category."""
    cells = table.cells[column]
    first = next((i for i, cell in enumerate(cells) if cell), 0)
    place = table.place(table.rows[first], column)
    is_category = all(cells) and 1 < len(set(cells)) < len(cells)
    if not is_category and not any(map(is_meant_as_number, cells)):
        content = f"text, such as {cells[first][:60]!r}" if cells[first] else "nothing"
        tell(f"note: {place}: the column holds {content}, and is left out.")
        return False
    if _NO_NAME.fullmatch(table.names[column]):
        if not all(map(str.isdigit, cells)) or len(set(cells)) < len(cells):
            raise ValueError(f"{place}: the column has no name. Name it, or give --inputs.")
        tell(f"note: {place}: the column has no name and holds row numbers, and is left out.")
        return False
    if not any(map(is_number, cells)):
        raise ValueError(
            f"{place}: {cells[first][:60]!r} is not a number, nor is any cell below it. Write the "
            "column as plain numbers, or leave it out with --ignore."
        )
    return True


def _refuse_row_numbers(table: Table, inputs: list[int], X: Array) -> None:
    """Runs may be numbered from anywhere, and some may have been dropped."""
    for column, values in zip(inputs, X.T, strict=True):
        steps = np.diff(values)
        if len(steps) > 1 and not (values % 1).any() and steps.min() == np.median(steps) == 1:
            raise ValueError(
                f"{table.place(table.rows[0], column)}: this column counts the rows, from "
                f"{values[0]:.0f} to {values[-1]:.0f}. Leave it out with --ignore or, if it is an "
                "input, list the inputs with --inputs."
            )


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's row of totals would pass for a sample, since its label is in no input."""
    for column, cells in enumerate(table.cells):
        for i in range(max(len(cells) - 5, 0), len(cells)):
            if _TOTAL.fullmatch(cells[i]) and cells.count(cells[i]) == 1:
                raise ValueError(
                    f"{table.place(table.rows[i], column)}: {cells[i]!r} marks a summary of the "
                    "rows, not a sample. Remove the row, or relabel it."
                )
