"""Cells through the values of a table on a full grid, even or not."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from cgrn._native.types import Array
from cgrn.model.terms.cells import CellsTerm

# An axis is even if its points are within this many roundings of being so. Even cells are found
# without a search.
EVEN_ROUNDINGS = 8


def interpolate_table(axes: Sequence[Array], values: Array, degree: int = 3) -> CellsTerm:
    """Return the not-a-knot spline through a table (de Boor, "A Practical Guide to Splines", 2001).

    `axes` holds two or more ascending coordinates for each of 1 to 4 inputs, and `values` is
    (n_1, ..., n_d, outputs). Along an axis of `degree` points or fewer, it is a polynomial.
    """
    if not all(len(x) > 1 and np.all(np.diff(x) > 0) for x in axes):
        raise ValueError("Each axis of a table needs two or more points, in ascending order.")
    origin, sides = np.array([[x[0], x[-1] - x[0]] for x in axes], float).T
    knots = tuple((x - x[0]) / side for x, side in zip(axes, sides, strict=True))
    is_even = all(
        np.abs(t - np.linspace(0, 1, len(t))).max() * side
        <= EVEN_ROUNDINGS * np.spacing(np.abs(x).max(), dtype=float)
        for x, t, side in zip(axes, knots, sides, strict=True)
    )
    for axis, t in enumerate(knots):
        spline = make_interp_spline(t, values, min(degree, len(t) - 1), axis=axis)
        # The same spline, on knots that go on past the ends, is fixed by its values at Greville's
        # abscissae.
        steps = np.arange(1, degree + 1)
        extended = np.r_[-t[1] * steps[::-1], t, 1 + (1 - t[-2]) * steps]
        sites = np.convolve(extended.clip(0, 1)[1:-1], np.ones(degree), "valid") / degree
        same = make_interp_spline(sites, spline(sites), degree, t=extended, axis=axis)
        values = np.moveaxis(same.c, 0, axis)
    return CellsTerm.whole(degree, origin, 1 / sides, values, () if is_even else knots)
