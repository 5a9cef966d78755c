"""Inputs that a design sets to a few levels, between which no held-out row lies."""

import numpy as np

from cgrn._native.types import Array
from cgrn.data.clusters import find_mismatch, label_rows
from cgrn.data.coverage import Coverage, count_levels
from cgrn.tuned import validation as tuned

Crossing = tuple[int, Array, Array]  # an input, its levels, and points at which all were run


def find_levels(points: Array, inputs: list[int]) -> tuple[int | None, list[Crossing]]:
    """Return one of these inputs between whose two values nothing is known; and the crossed ones.

    An input is crossed if nearly every setting of the others was run at each of its levels. In a
    table of observations an input with two values is rather a flag, unless its gap dwarfs the
    spacing of the points. But if all inputs have two values, are balanced and vary independently,
    they are a full or fractional factorial design, even if coded as 0 and 1.
    """
    some = points[:: len(points) // tuned.LEVEL_SAMPLE + 1]
    most = min(tuned.MOST_CROSSED_LEVELS, max(len(some) // 2, 2))
    counts, unseen = count_levels(some), None
    if inputs and counts.max() == 2 and _is_balanced(varied := points[:, counts == 2]):
        is_design = np.linalg.matrix_rank(varied - varied[0]) == varied.shape[1] > 1
        if is_design and (column := next((j for j in inputs if counts[j] == 2), None)) is not None:
            return column, []
    crossings: list[Crossing] = []
    for column in (j for j in inputs if counts[j] <= most):
        levels, sizes = np.unique(points[:, column], return_counts=True)
        if len(levels) < 2 or levels.tolist() == [0, 1]:
            continue
        if sizes.min() >= tuned.CROSSED_SHARE * sizes.max() and len(crossings) < tuned.MOST_CROSSED:
            others = label_rows(np.delete(points, column, axis=1))
            runs = np.unique(others * len(levels) + np.searchsorted(levels, points[:, column]))
            if len(runs) >= tuned.CROSSED_SHARE * len(levels) * (others.max() + 1):
                if len(levels) == 2:
                    return column, []
                places = np.random.default_rng(0).integers(len(points), size=tuned.CROSSED_LINES)
                crossings.append((column, levels, points[places]))
        unseen = column if len(levels) == 2 and unseen is None else unseen
    return unseen if unseen is not None and _is_dense(points) else None, crossings


def _is_balanced(table: Array) -> bool:
    """Whether each column of two values has about as many of each."""
    first = (table == table[0]).sum(axis=0)
    fewer, more = np.sort([first, len(table) - first], axis=0)
    return bool((fewer >= tuned.CROSSED_SHARE * more).all())


def _is_dense(points: Array) -> bool:
    """Whether new points are far from the points, beside their spacing."""
    points = points[np.unique(label_rows(points), return_index=True)[1]]
    mismatch = find_mismatch(Coverage(points))
    return mismatch is not None and mismatch[1] < tuned.DWARFED_SPACING
