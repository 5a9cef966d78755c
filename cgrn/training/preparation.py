"""From rows in the user's units to the plain numbers that every fit works on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.data.observations import Observations
from cgrn.data.sampling import draw_sample
from cgrn.data.wild_values import find_wild_rows
from cgrn.errors import InputError
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Category, Kind, Kinds, Log, Periodic, Sphere, describe
from cgrn.training.logarithms import choose_logarithms
from cgrn.tuned import columns as limits

AUTO = "auto"  # a kind that the data has yet to settle: linear or logarithmic


class Liberties(NamedTuple):
    """What a fit may do to the data unasked."""

    logs_inputs: bool = True
    logs_outputs: bool = True
    drops_wild_values: bool = True


def is_plain(kinds: Kinds) -> bool:
    """Whether the fit sees these columns as they are."""
    return all(kind in (AUTO, "linear", "time", "duration") for kind in kinds)


def refuse_forbidden(
    kinds: Kinds, table: Array, name: str, names: Sequence[str] | None, numbers: Any = None
) -> None:
    """Raise if a finite value is one that its column's kind forbids."""
    for j, kind in enumerate(kinds):
        column = table[:, j]
        if kind == "log":
            is_bad, rule = column < np.finfo(float).tiny, "positive, since it is logarithmic"
        elif isinstance(kind, Bounded):
            is_bad, rule = (column < kind.lower) | (column > kind.upper), describe(kinds, j)
        elif isinstance(kind, Sphere) and j == kind.latitude:
            is_bad, rule = abs(column) > 90, "from -90 to 90, since it is a latitude"
        elif isinstance(kind, Category):
            is_bad, rule = np.isnan(transforms.positions(kind, column)), "the code of a level"
        else:
            continue
        if len(rows := np.flatnonzero(is_bad)):
            raise InputError(
                f"Column {{columns}} of {{{name}}} must be {rule}, but is {column[rows[0]]:.9g} in "
                "row {row}.",
                rows=rows if numbers is None else numbers[rows],
                columns=[j if names is None else str(names[j])],
            )


def transform(inputs: Kinds, outputs: Kinds, rows: Observations) -> Observations:
    """Return the rows as features and sums, with their gradients by the chain rule."""
    if is_plain(inputs) and is_plain(outputs):
        return rows
    x, y = rows.points, rows.values
    seen = replace(
        rows, points=transforms.forward(inputs, x), values=transforms.forward(outputs, y)
    )
    if rows.gradients is not None:
        seen.gradients, seen.directions = transforms.forward_gradients(
            inputs, outputs, x, y, rows.gradients
        )
    return seen


def transform_with_source(inputs: Kinds, outputs: Kinds, rows: Observations) -> Observations:
    """`transform` the rows and every chunk of their source."""
    seen = rows.mapped(partial(transform, inputs, outputs))
    if seen.source is not None:  # the sample's covariance stands for the table's
        triangle = np.linalg.qr(seen.points - seen.points.mean(axis=0), "r")
        outline = triangle * np.sqrt(len(triangle) / len(seen))
        seen.source = seen.source._replace(outline=np.vstack([outline, -outline]))
    return seen


def set_wild_rows_aside(
    rows: Observations, inputs: Kinds, outputs: Kinds
) -> tuple[Observations, Indices]:
    """Return the rows whose values can be readings, and the numbers of the others.

    The sample of a larger table holds its extreme values. Any that is wild goes from every chunk,
    with all beyond it, and the table is sampled again.
    """
    unbounded = [k for k, kind in enumerate(outputs) if not isinstance(kind, Periodic)]
    numbers = np.empty(0, np.intp)
    while True:
        seen = transform(inputs, outputs, replace(rows, gradients=None))
        if len(unbounded) < len(outputs):
            seen = replace(seen, values=seen.values[:, unbounded])
        if not len(wild := find_wild_rows(seen)):
            return rows, numbers
        kept = rows.take(np.delete(np.arange(len(rows)), wild))
        if rows.source is None:
            return kept, rows.row_numbers(wild)
        low, high, values = kept.values.min(axis=0), kept.values.max(axis=0), rows.values[wild]
        limits = (
            np.where(values < low, values, -np.inf).max(axis=0),
            np.where(values > high, values, np.inf).min(axis=0),
        )
        chunks, n_columns = rows.source.chunks, len(inputs) + len(outputs)
        numbers = np.union1d(numbers, chunks.reduce(partial(_beyond, *limits), np.append))
        rows = draw_sample(chunks.map(partial(_within, *limits)), n_columns)


def _is_within(low: Array, high: Array, rows: Observations) -> Any:
    return ((rows.values > low) & (rows.values < high)).all(axis=1)


def _within(low: Array, high: Array, rows: Observations) -> Observations | None:
    return rows.take(np.flatnonzero(_is_within(low, high, rows))) or None


def _beyond(low: Array, high: Array, rows: Observations) -> Any:
    return rows.row_numbers(np.flatnonzero(~_is_within(low, high, rows)))


def settle_kinds(
    rows: Observations, inputs: Kinds, outputs: Kinds, liberties: Liberties
) -> tuple[Kinds, Kinds]:
    """Return the kinds with each "auto" made linear or logarithmic, and angles as y counts them."""
    open_inputs = [j for j, kind in enumerate(inputs) if kind == AUTO and liberties.logs_inputs]
    open_outputs = [k for k, kind in enumerate(outputs) if kind == AUTO and liberties.logs_outputs]
    shifts: dict[int, float] = {}
    logged: list[int] = []
    if open_inputs or open_outputs:
        seen = transform(inputs, outputs, replace(rows, gradients=None, source=None))
        shifts, logged = choose_logarithms(seen, open_inputs, open_outputs, liberties.logs_outputs)

    def settle_input(j: int, kind: Kind) -> Kind:
        if j in shifts:
            return Log(shifts[j], limits.KNEE * float(rows.points[:, j].min() + shifts[j]))
        return "linear" if kind == AUTO else kind

    def settle_output(k: int, kind: Kind) -> Kind:
        if isinstance(kind, Periodic) and not kind.start and rows.values[:, k].min() < 0:
            return replace(kind, start=-kind.period / 2)
        return "log" if k in logged else "linear" if kind == AUTO else kind

    return (
        tuple(settle_input(*pair) for pair in enumerate(inputs)),
        tuple(settle_output(*pair) for pair in enumerate(outputs)),
    )
