"""What is settled before any fit: which values are wild, and which columns take logarithms."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.data.features import AUTO, transform
from cgrn.data.observations import Observations
from cgrn.data.sampling import draw_sample
from cgrn.data.wild_values import find_wild_rows
from cgrn.model import angles
from cgrn.model.kinds import Kind, Kinds, Log, Periodic
from cgrn.training.logarithms import choose_logarithms
from cgrn.tuned import columns as limits


class Liberties(NamedTuple):
    """What a fit may do to the data unasked."""

    logs_inputs: bool = True
    logs_outputs: bool = True
    drops_wild_values: bool = True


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
        wild = find_wild_rows(seen)
        for k, period in angles.periods(outputs).items():
            wild = np.union1d(wild, _wild_angles(seen.points, rows.values[:, k], period))
        if not len(wild):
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


def _wild_angles(points: Array, values: Array, period: float) -> Indices:
    """An angle may jump by a turn or two at a seam, so only one further off is suspect."""
    wild = find_wild_rows(Observations(points, values[:, None]))
    return wild[abs(values[wild] - np.median(values)) > 2 * period]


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
