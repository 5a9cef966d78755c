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
    spacing of the points. One of 0 and 1 is always a flag, unless the table is a factorial design.
    """
    some = points[:: len(points) // tuned.LEVEL_SAMPLE + 1]
    most = min(tuned.MOST_CROSSED_LEVELS, max(len(some) // 2, 2))
    counts, unseen = count_levels(some), None
    if not (inputs := [j for j in inputs if counts[j] <= most]):
        return None, []
    if counts.max() == 2 and (factors := _two_level_factors(points) & set(inputs)):
        return min(factors), []
    crossings: list[Crossing] = []
    varied = _varied_alone(points)
    for column in inputs:
        levels = np.unique(points[:, column])
        if len(levels) < 2 or levels.tolist() == [0, 1]:
            continue
        may_cross = column in varied and len(crossings) < tuned.MOST_CROSSED
        if may_cross and _is_crossed(points, column, levels):
            if len(levels) == 2:
                return column, []
            places = np.random.default_rng(0).integers(len(points), size=tuned.CROSSED_LINES)
            crossings.append((column, levels, points[places]))
        unseen = column if len(levels) == 2 and unseen is None else unseen
    return unseen if unseen is not None and _is_dense(points) else None, crossings


def _two_level_factors(points: Array) -> set[int]:
    """Return the inputs that vary, if they form a full or fractional factorial of two levels.

    Coded as -1 and 1, its columns are orthogonal to a constant and to each other.
    """
    factors, n = np.flatnonzero(np.ptp(points, axis=0)), len(points)
    signs = np.where(points[:, factors] == points[0, factors], 1.0, -1.0)
    slack = min(tuned.FAILED_RUNS, n // 8)
    if len(factors) < 2 or abs(signs.sum(axis=0)).max() > slack:
        return set()
    is_orthogonal = abs(signs.T @ signs - n * np.eye(len(factors))).max() <= slack
    return set(factors.tolist()) if is_orthogonal else set()


def _varied_alone(points: Array) -> set[int]:
    """Return the inputs in which alone one of a few rows differs from some other row."""
    found: set[int] = set()
    for point in points[:: -(-len(points) // tuned.TWINNED_ROWS)]:
        differs = points != point
        found.update(differs[differs.sum(axis=1) == 1].argmax(axis=1).tolist())
    return found


def _is_crossed(points: Array, column: int, levels: Array) -> bool:
    level = np.searchsorted(levels, points[:, column])
    if (sizes := np.bincount(level)).min() < tuned.CROSSED_SHARE * sizes.max():
        return False
    others = label_rows(np.delete(points, column, axis=1))
    runs = np.unique(others * len(levels) + level)
    return bool(len(runs) >= tuned.CROSSED_SHARE * len(levels) * (others.max() + 1))


def _is_dense(points: Array) -> bool:
    """Whether new points are far from the points, beside their spacing."""
    points = points[np.unique(label_rows(points), return_index=True)[1]]
    mismatch = find_mismatch(Coverage(points))
    return mismatch is not None and mismatch[1] < tuned.DWARFED_SPACING
