"""What depends on the dimension alone: the boxes around a box, and the terms of a series.

An orthant's number has a bit for each axis, the first axis highest, set on the upper side. A
symmetry's number is that of its order of the axes, times 2^rank, plus the orthant of its upper
sides: each axis whose bit is clear is reflected.
"""

from functools import cache, lru_cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from cgrn._native.multipole import MAX_DEGREES
from cgrn._native.types import Array, Indices, Table


def _grid(values: range, rank: int) -> Indices:
    return np.array(list(product(values, repeat=rank)))


def _number(digits: Indices, base: int) -> Indices:
    return np.asarray(digits @ base ** np.arange(digits.shape[-1])[::-1])


class Surroundings(NamedTuple):
    """The children of the boxes that touch a box's parent, as (orthant of the box, 6^rank).

    Those that touch the box come first, and the rest in runs that are alike under a symmetry.
    """

    corners: Indices  # (orthant, rank), of 0 and 1
    slots: Indices  # which of the 3^rank boxes around the parent holds the child
    orthants: Indices  # where in that box it is
    touching: Indices  # (orthant, 3^rank): the column of each box around the box
    symmetries: Table
    runs: list[tuple[tuple[int, ...], int, int]]  # an offset in boxes, and its range of columns


@cache
def surroundings(rank: int) -> Surroundings:
    """Return the surroundings of a box in this dimension."""
    corners, reach = _grid(range(2), rank), _grid(range(-2, 4), rank)
    shapes = np.sort(abs(reach), axis=1)
    order = np.lexsort(shapes.T)
    offsets = reach[order] * (1 - 2 * corners[:, None])  # of the other box, from this one
    cells = offsets + corners[:, None]
    axes = np.argsort(abs(offsets), axis=2, kind="stable")
    orders = _number(np.array(list(permutations(range(rank)))), rank)
    upper_sides = _number(np.take_along_axis(offsets <= 0, axes, axis=2).astype(np.intp), 2)
    symmetries = np.searchsorted(orders, _number(axes, rank)) << rank | upper_sides
    starts = 3**rank + np.sort(np.unique(shapes[order][3**rank :], return_index=True, axis=0)[1])
    stops = [*starts[1:], len(order)]
    return Surroundings(
        corners,
        _number(cells // 2 + 1, 3),
        _number(cells % 2, 2),
        np.argsort(_number(offsets[:, : 3**rank] + 1, 3), axis=1),
        symmetries.astype(np.int32),
        [(tuple(shapes[order[a]].tolist()), a, b) for a, b in zip(starts, stops, strict=True)],
    )


def _exponents(rank: int, n_degrees: int) -> Indices:
    """Return each term's degree on three axes, the leading ones missing. Low degrees come first."""
    exponents = np.indices((1,) * (3 - rank) + (n_degrees,) * rank).reshape(3, -1).T
    totals = exponents.sum(axis=1)
    return exponents[np.argsort(totals, kind="stable")[: np.count_nonzero(totals < n_degrees)]]


@lru_cache(16)
def term_places(rank: int, n_degrees: int = MAX_DEGREES) -> Table:
    """Return where in a series the term of each three degrees is, or -1."""
    exponents = _exponents(rank, n_degrees)
    places = np.full((MAX_DEGREES,) * 3, -1, np.int32)
    places[tuple(exponents.T)] = np.arange(len(exponents))
    return places


class Basis(NamedTuple):
    """The products of Chebyshev polynomials below a total degree."""

    rank: int
    n_degrees: int
    size: int
    places: Table
    mirrored_places: Table  # (symmetry, size): the term that each becomes
    mirrored_signs: Array


@lru_cache(16)
def basis(rank: int, n_degrees: int) -> Basis:
    """Return the basis of this many degrees."""
    exponents, places = _exponents(rank, n_degrees)[:, 3 - rank :], term_places(rank, n_degrees)
    present = places[(0,) * (3 - rank)]
    turned = [present[tuple(exponents.T[np.argsort(axes)])] for axes in permutations(range(rank))]
    signs = 1.0 - 2 * ((1 - surroundings(rank).corners) @ exponents.T % 2)
    return Basis(
        rank,
        n_degrees,
        len(exponents),
        places,
        np.repeat(turned, len(signs), axis=0),
        np.tile(signs, (len(turned), 1)),
    )
