"""Which of a table's columns and rows are samples to fit."""

import re
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cgrn._native.types import Array, Indices
from cgrn.cli import numbers
from cgrn.cli.cells import is_missing, list_levels
from cgrn.cli.layout import unmarked, without_unit
from cgrn.cli.tables import Table
from cgrn.cli.terminal import tell
from cgrn.errors import DataWarning
from cgrn.model.kinds import Bounded, Kind

_NO_NAME = re.compile(r"|#|Unnamed: \d+|__index_level_\d+__")  # as pandas and R head row numbers
_TOTAL = r"(?i)^((grand )?totals?|sum|mean|average):?$"


class Samples(NamedTuple):
    """The arguments of an estimator and of its `fit`, and the file's number for each row."""

    X: pl.DataFrame
    Y: pl.DataFrame
    rows: Indices
    kinds: dict[str, dict[Any, Kind]]  # `inputs` and `outputs`, where any are declared
    extras: dict[str, Any]  # `sample_weight`, `gradients` and `groups`, where they are given


def read_samples(table: Table, arguments: Namespace) -> Samples:
    """Leave out the failed runs, and read each column as what it holds or is declared to be."""
    extras = [name for name in (arguments.weights, arguments.groups) if name] + arguments.gradients
    table.find(arguments.target + arguments.inputs + arguments.ignore)
    taken = table.find(arguments.target + extras) + table.find(arguments.ignore)
    targets = table.find(arguments.target)
    table.find([name for columns, _ in arguments.kinds for name in columns])
    declared = {j: kind for columns, kind in arguments.kinds for j in table.find(columns)}
    _refuse_totals(table)
    table = _without_failed_runs(table, targets)

    inputs = table.find(arguments.inputs) or _other_columns(table, taken, declared)
    _check_declared(table, declared, inputs, targets)
    kinds = {j: _kind(table, j, declared.get(j)) for j in inputs}
    columns = _read_columns(table, kinds | dict.fromkeys(targets, "number"))
    for j in inputs:
        if kinds[j] == "text" and declared.get(j) != "category":
            _refuse_missing_levels(table, j)
        elif kinds[j] == "number" and declared.get(j) == "category":
            _refuse_merged_levels(table, j, columns[j])
    if not arguments.inputs and len(inputs) > 1:
        for j in inputs:
            if kinds[j] == "number" and j not in declared:
                _refuse_row_numbers(table, j, columns[j].to_numpy())

    names = _names(table, inputs, arguments.target)
    X, Y = (pl.DataFrame({names[j]: columns[j] for j in side}) for side in (inputs, targets))
    options: dict[str, dict[Any, Kind]] = {}
    for given, kind in arguments.kinds:
        found = table.find(given)
        key = tuple(names[j] for j in found) if len(found) > 1 else names[found[0]]
        options.setdefault("outputs" if found[0] in targets else "inputs", {})[key] = kind
    is_smooth = [kinds[j] != "text" and declared.get(j) != "category" for j in inputs]
    return Samples(X, Y, table.rows, options, _read_extras(table, arguments, is_smooth))


def _without_failed_runs(table: Table, targets: list[int]) -> Table:
    is_failed = pl.DataFrame([is_missing(table.column(j)) for j in targets]).max_horizontal()
    if is_failed.all():
        raise ValueError(f"{table.path}: the target is missing in every row.")
    if count := int(is_failed.sum()):
        runs = f"{count:,} failed runs, rows" if count > 1 else "1 failed run, row"
        message = "{path}: the target is missing in {runs} {rows}. Left out."
        rows = table.rows[is_failed.to_numpy()]
        tell(f"warning: {DataWarning(message, rows=rows, path=table.path, runs=runs)}")
    return table[~is_failed.to_numpy()]


def _check_declared(
    table: Table, declared: dict[int, Kind], inputs: list[int], targets: list[int]
) -> None:
    for column, kind in declared.items():
        name = table.names[column]
        if column not in inputs + targets:
            raise ValueError(f"--kinds names {name!r}, which is no input or target.")
        if column in targets and kind in ("category", "time", "duration", "sphere"):
            raise ValueError(f"--kinds: only an input can be a {kind}, and {name!r} is a target.")
        if column in inputs and isinstance(kind, Bounded):
            raise ValueError(f"--kinds: only a target can be bounded, and {name!r} is an input.")


def _names(table: Table, inputs: list[int], targets: list[str]) -> dict[int, str]:
    """Inputs keep their units, so that queries in others are refused. A target may drop its own."""
    names = unmarked(table.names)
    found = {j: names[j] for j in inputs}
    for j, asked in zip(table.find(targets), targets, strict=True):
        bare = without_unit(names[j])
        is_bare = without_unit(asked) == asked and list(map(without_unit, names)).count(bare) == 1
        found[j] = bare if is_bare else names[j]
    return found


def _kind(table: Table, column: int, declared: Kind | None) -> str:
    """Return how to read a column: as "number", "text", "time" or "duration"."""
    if declared in ("time", "duration"):
        return str(declared)
    if declared == "category":
        cells = table.column(column).cast(pl.String)
        is_number = cells.str.contains(numbers.NUMBER) | is_missing(cells)
        return "number" if is_number.all() else "text"
    kind = table.kind(column) or "number"
    return "number" if kind == "text" and declared not in (None, "auto") else kind


def _read_columns(table: Table, kinds: dict[int, str]) -> dict[int, pl.Series]:
    plain = [j for j, kind in kinds.items() if kind == "number"]
    try:
        values = table.numbers(plain)
    except ValueError:
        for column in plain:
            _refuse_labels(table, column)
        raise
    columns = {j: pl.Series(values[:, k], nan_to_null=True) for k, j in enumerate(plain)}
    for j, kind in kinds.items():
        if kind == "text":
            columns[j] = table.column(j).cast(pl.String).replace("", None)
        elif kind != "number":
            columns[j] = table.times(j) if kind == "time" else table.durations(j)
        _refuse_missing(table, j, columns[j].is_null())
    return columns


def _refuse_missing(table: Table, column: int, is_absent: pl.Series) -> None:
    if is_absent.any():
        row = is_absent.arg_true()[0]
        cell = table.column(column)[row]
        fault = f"{cell!r} is a missing value" if cell else "the cell is empty"
        raise ValueError(
            f"{table.place(table.rows[row], column)}: {fault}, though the row has its target. "
            "Fill it, remove the row, or leave the column out."
        )


def _refuse_missing_levels(table: Table, column: int) -> None:
    """R writes a missing level as NA, which may also be North America. "none" is a usual level."""
    cells, name = table.column(column).cast(pl.String), table.names[column]
    for row in (is_missing(cells) & (cells.str.to_lowercase() != "none")).arg_true():
        raise ValueError(
            f"{table.place(table.rows[row], column)}: {cells[row]!r} may be a missing value. Fill "
            f"it or remove the row; or, if it is a level, give --kinds {name}=category."
        )


def _refuse_merged_levels(table: Table, column: int, values: pl.Series) -> None:
    """Such as the versions 1.1 and 1.10."""
    cells = table.column(column)
    for row in (cells.is_first_distinct() & ~values.is_first_distinct()).arg_true():
        raise ValueError(
            f"{table.place(table.rows[row], column)}: {cells[row]!r} is the same number as "
            f"{cells.filter(values == values[row])[0]!r}. Spell one level one way, or put a letter "
            "before each."
        )


def _read_extras(table: Table, arguments: Namespace, is_smooth: list[bool]) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    if arguments.weights:
        (column,) = table.find([arguments.weights])
        extras["sample_weight"] = _read_columns(table, {column: "number"})[column].to_numpy()
    if arguments.groups:
        (column,) = table.find([arguments.groups])
        labels = _read_columns(table, {column: "text"})[column]
        extras["groups"] = labels.rank("dense").to_numpy()
    if arguments.gradients:
        shape = len(table.rows), len(arguments.target), sum(is_smooth)
        if len(arguments.gradients) != shape[1] * shape[2]:
            raise ValueError(
                f"--gradients needs {shape[1] * shape[2]} columns: for each target in turn, its "
                "slope along each input that is no category."
            )
        gradients = np.full((*shape[:2], len(is_smooth)), np.nan)
        gradients[:, :, is_smooth] = table.numbers(table.find(arguments.gradients)).reshape(shape)
        extras["gradients"] = gradients[:, 0] if shape[1] == 1 else gradients
    return extras


def _other_columns(table: Table, taken: list[int], declared: dict[int, Kind]) -> list[int]:
    others = [j for j in range(len(table.names)) if j not in taken]
    inputs = [j for j in others if j in declared or _is_input(table, j)]
    if not inputs:
        raise ValueError(f"{table.path} has no column of numbers left to be an input.")
    return table.find([table.names[column] for column in inputs])  # which refuses a repeated name


def _is_input(table: Table, column: int) -> bool:
    """Pass over remarks and labels. Words that repeat down a column are a category."""
    kind, cells = table.kind(column), table.column(column)
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        tell(f"note: {table.place(None, column)}: the column holds {cells.dtype}, and is left out.")
        return False
    first = (~is_missing(cells)).arg_max() or 0
    place, is_named = table.place(table.rows[first], column), not _is_unnamed(table, column)
    if kind == "text" and is_named and _is_category(cells):
        levels = cells.filter(cells != "").unique().sort()
        tell(f"note: {place}: the column is a category, of {list_levels(levels)}.")
    elif kind in ("text", ""):
        content = f"text, such as {cells[first][:60]!r}" if kind else "nothing"
        if kind or is_named:
            tell(f"note: {place}: the column holds {content}, and is left out.")
        return False
    elif not is_named:
        is_whole = cells.cast(pl.String).str.contains(r"^\d+$").all()
        if not is_whole or cells.n_unique() < len(cells):
            raise ValueError(f"{place}: the column has no name. Name it, or give --inputs.")
        tell(f"note: {place}: the column has no name and holds row numbers, and is left out.")
        return False
    return True


def _is_unnamed(table: Table, column: int) -> bool:
    return _NO_NAME.fullmatch(table.names[column]) is not None


def _is_category(cells: pl.Series) -> bool:
    """Whether most rows share one of several levels. Remarks are sparse, and labels unique."""
    levels = cells.filter(cells != "")
    return levels.n_unique() > 1 and 2 * levels.is_duplicated().sum() > len(cells)


def _refuse_labels(table: Table, column: int) -> None:
    """Such as "12 kg" or "7075-T6": leaving the column out could lose an input."""
    cells = table.column(column)
    if cells.dtype == pl.String and not cells.str.contains(numbers.NUMBER).any():
        first = cells.str.contains(numbers.MEANT_AS_NUMBER).arg_max()
        first = first or (~is_missing(cells)).arg_max() or 0
        name = table.names[column]
        if not re.match(numbers.MAY_BE_GROUPED, cells[first]) and table.kind(column):
            raise ValueError(
                f"{table.place(table.rows[first], column)}: {cells[first][:60]!r} is not a number, "
                "nor is any other cell. Write the column as plain numbers; or, if it is no "
                f"target, leave it out with --ignore or give --kinds {name}=category."
            )


def _refuse_row_numbers(table: Table, column: int, values: Array) -> None:
    """Runs may be numbered from anywhere, and some may have been dropped."""
    steps = np.diff(values)
    if len(steps) > 1 and not (values % 1).any() and steps.min() == np.median(steps) == 1:
        raise ValueError(
            f"{table.place(table.rows[0], column)}: this column counts the rows, from "
            f"{values[0]:.0f} to {values[-1]:.0f}. Leave it out with --ignore or, if it is an "
            "input, list the inputs with --inputs."
        )


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's row of totals would pass for a sample, since its label is in no input."""
    last = table[-5:]
    for column in range(len(table.names)):
        if (cells := last.column(column)).dtype == pl.String:
            for i in cells.str.contains(_TOTAL).arg_true():
                if (table.column(column) == cells[i]).sum() == 1:
                    raise ValueError(
                        f"{table.place(last.rows[i], column)}: {cells[i]!r} marks a summary of "
                        "the rows, not a sample. Remove the row, or relabel it."
                    )
