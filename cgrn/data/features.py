"""Observations in the user's units, checked against their kinds and turned into features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Category, Kinds, Sphere, describe

AUTO = "auto"  # a kind that the data has yet to settle: linear or logarithmic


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


def checked(
    inputs: Kinds, outputs: Kinds, x_names: Any, y_names: Any, rows: Observations
) -> Observations:
    """Return the rows, unless `refuse_forbidden` raises for their points or their values."""
    refuse_forbidden(inputs, rows.points, "X", x_names, rows.numbers)
    refuse_forbidden(outputs, rows.values, "y", y_names, rows.numbers)
    return rows


def refuse_grouped_levels(inputs: Kinds, names: Any, rows: Observations) -> None:
    """Raise if holding out a group would mostly ask for a level that the others have not."""
    if rows.groups is None or not np.ptp(rows.groups):
        return
    for j, kind in enumerate(inputs):
        if isinstance(kind, Category):
            level = np.unique(rows.points[:, j], return_inverse=True)[1]
            n_groups = np.bincount(np.unique(np.c_[level, rows.groups], axis=0)[:, 0])
            if np.mean(n_groups[level] == 1) > 0.5:
                raise InputError(
                    "Most levels of the category {columns} lie in only one of the {groups}, so a "
                    "group that is held out cannot be predicted. For new groups, leave the column "
                    "out; for new rows of these levels, give no groups.",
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
