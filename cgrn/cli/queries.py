"""A table's rows as the points that a network takes, and a table of its answers there."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cgrn._native.progress import counter
from cgrn._native.types import Array
from cgrn.cli.cells import is_missing, list_levels
from cgrn.cli.reading import read_table
from cgrn.cli.tables import Table
from cgrn.cli.terminal import tell
from cgrn.cli.writing import SUFFIX, write_table
from cgrn.model.inputs import names_or_default
from cgrn.model.kinds import Category, Kind, Kinds, Periodic
from cgrn.model.labels import takes_labels, to_numbers
from cgrn.model.network import Network

_FATES = {
    "extrapolate": "The model extrapolates there.",
    "clamp": "The model clips them to its range.",
    "nan": "The model gives nan there.",
}


def read_points(table: Table, columns: Sequence[int], kinds: Kinds) -> Array:
    """Return levels as codes and times as seconds, and NaN where a cell is missing."""
    if not takes_labels(kinds):
        return table.numbers(columns)
    points = np.empty((len(table.rows), len(columns)))
    plain = [j for j, kind in enumerate(kinds) if not takes_labels((kind,))]
    points[:, plain] = table.numbers([columns[j] for j in plain])
    for j, (column, kind) in enumerate(zip(columns, kinds, strict=True)):
        if isinstance(kind, Category):
            points[:, j] = _codes(table, column, kind)
        elif j not in plain:
            is_date = kind == "time" or (
                isinstance(kind, Periodic) and table.kind(column) == "time"
            )
            times = table.times(column) if is_date else table.durations(column)
            points[:, j] = to_numbers(times.to_frame(), (kind,), "X")[:, 0]
    return points


def _codes(table: Table, column: int, category: Category) -> Array:
    cells, levels = table.column(column), category.levels
    if category.is_text or isinstance(levels[0], bool):
        cells = cells.cast(pl.String).fill_null("")
        known = dict(zip(map(str, levels), category.codes.tolist(), strict=True))
        # A level may come back in capitals from a spreadsheet, or guarded against one.
        folded = [level.casefold() for level in known]
        for cell in cells.unique():
            if cell not in known and folded.count(key := cell.removeprefix("'").casefold()) == 1:
                known[cell] = category.codes[folded.index(key)]
        codes = cells.replace_strict(known, default=np.nan, return_dtype=pl.Float64).to_numpy()
    else:
        codes = table.numbers([column])[:, 0]
    is_unseen = ~np.isin(codes, category.codes)
    if is_unseen.any() and (is_unseen := is_unseen & ~is_missing(cells).to_numpy()).any():
        row = int(is_unseen.argmax())
        raise ValueError(
            f"{table.place(table.rows[row], column)}: {cells[row]!r:.60} is not one of the "
            f"model's {list_levels(levels)}."
        )
    return np.asarray(codes)


def read_measured(
    arguments: Namespace, network: Network, names: list[str], target: str | None
) -> tuple[Array, Array | None]:
    """Return the points and the target of the rows that have both."""
    wanted = [*names, target] if target else names
    table = read_table(arguments, wanted)
    kinds: tuple[Kind, ...] = (*network.inputs, "linear")
    values = read_points(table, table.find(wanted), kinds[: len(wanted)])
    if (is_short := np.asarray(np.isnan(values).any(axis=1))).all():
        raise ValueError(f"{table.path}: every row has a missing cell.")
    if is_short.any():
        tell(f"warning: {_Tally().add(table, is_short).say('Rows with a missing cell, left out')}")
    values = values[~is_short]
    return values[:, : len(names)], values[:, -1] if target else None


def write_predictions(
    path: str,
    tables: Iterator[Table],
    network: Network,
    keep: list[str],
    evaluate: Callable[[Array], Sequence[Array]],
    suffixes: Sequence[str] = (SUFFIX,),
) -> None:
    """Write the kept columns, the inputs, and for each suffix what `evaluate` gives the outputs."""
    first, names = next(tables), list(network.input_names or ())
    columns = first.find(names + keep)
    inputs, kept = columns[: len(names)], columns[len(names) :]
    outputs = names_or_default(network.output_names, "y", network.n_outputs)
    header = [first.names[j] for j in kept] + names + [y + s for s in suffixes for y in outputs]
    outside, incomplete = _Tally(), _Tally()

    def answer(table: Table) -> pl.DataFrame:
        points = read_points(table, inputs, network.inputs)
        is_outside, is_short = ~network.contains(points), np.zeros(len(points), bool)
        if is_outside.any():  # as a row with a NaN is
            is_short[is_outside] = np.isnan(points[is_outside]).any(axis=1)
        outside.add(table, is_outside & ~is_short)
        incomplete.add(table, is_short)
        results = [table.column(j) for j in kept]
        for j, kind, values in zip(inputs, network.inputs, points.T, strict=True):
            is_plain = not takes_labels((kind,))
            results.append(pl.Series(values, nan_to_null=True) if is_plain else table.column(j))
        for result in evaluate(points):
            for values in result.reshape(len(points), -1).T:
                results.append(pl.Series(values).scatter(np.flatnonzero(is_short), None))
        return pl.DataFrame({str(j): column for j, column in enumerate(results)})

    write_table(path, header, map(answer, _counted(chain([first], tables))))
    if incomplete.count:
        tell(f"warning: {incomplete.say('Rows with a missing input, and so no answer')}")
    if outside.count:
        tell(f"warning: {outside.say('Rows outside the training data')} {_FATES[network.outside]}")


def _counted(tables: Iterable[Table]) -> Iterator[Table]:
    is_shown, done = sys.stderr.isatty(), 0  # or the counter's import would be for nothing
    with counter("predicting", "rows") if is_shown else nullcontext(None) as show:
        for table in tables:
            yield table
            done += len(table.rows)
            if show:
                show(done, "")


class _Tally:
    """Counts some of the rows of many batches."""

    count = total = first = 0

    def add(self, table: Table, is_counted: NDArray[np.bool_]) -> "_Tally":
        if not self.count and is_counted.any():
            self.first = table.rows[is_counted.argmax()]
        self.count += int(is_counted.sum())
        self.total += len(is_counted)
        return self

    def say(self, what: str) -> str:
        return f"{what}: {self.count:,} of {self.total:,}, the first being row {self.first}."
