"""Cells through the values of a table on a full grid, even or not."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.ndimage import median_filter

from cgrn._native.types import Array
from cgrn.algebra.arrays import EPSILON
from cgrn.model.terms.cells import CellsTerm
from cgrn.tuned import auto as tuned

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
        extended, sites = _knots_and_sites(t, degree)
        same = make_interp_spline(sites, spline(sites), degree, t=extended, axis=axis)
        values = np.moveaxis(same.c, 0, axis)
    return CellsTerm.whole(degree, origin, 1 / sides, values, () if is_even else knots)


def _knots_and_sites(t: Array, degree: int) -> tuple[Array, Array]:
    """Return the knots t, from 0 to 1, continued past the ends; and Greville's abscissae within."""
    steps = np.arange(1, degree + 1)
    extended = np.r_[-t[1] * steps[::-1], t, 1 + (1 - t[-2]) * steps]
    return extended, np.convolve(extended.clip(0, 1)[1:-1], np.ones(degree), "valid") / degree


def _schoenberg_misses(t: Array, lines: Array) -> Array:
    """Return the variation-diminishing cubic spline at the nodes t, less the values there."""
    extended, sites = _knots_and_sites(t, 3)
    coefficients = make_interp_spline(t, lines, 1)(sites)
    return np.asarray(BSpline(extended.clip(0, 1), coefficients, 3)(t) - lines)


def soften_jumps(axes: Sequence[Array], values: Array) -> Array:
    """Return a table, (n_1, ..., n_d, outputs), through which a cubic spline does not ring.

    A spline through a jump swings by a tenth of it, and by 0.27 times less in each further cell.
    Schoenberg's variation-diminishing spline (de Boor, chapter XI) never swings, but misses the
    samples by h^2 f'' / 6. So the nodes beside a jump or a kink, where that miss stands out, take
    its values, and all the others keep their own.
    """
    floor = tuned.PRINTED_ROUNDING * np.ptp(values.reshape(-1, values.shape[-1]), axis=0)
    for axis, x in enumerate(axes):
        if len(x) < tuned.JUMP_WINDOW:
            continue
        t, lines = (x - x[0]) / (x[-1] - x[0]), np.moveaxis(values, axis, 0)
        misses, others = _schoenberg_misses(t, lines), (1,) * (lines.ndim - 1)
        # A parabola's misses follow the spacing, so the ratio to them is the curvature.
        spacing = np.maximum(_schoenberg_misses(t, t**2), EPSILON).reshape(-1, *others)
        curvatures = abs(misses) / spacing
        usual = spacing * median_filter(curvatures, (tuned.JUMP_WINDOW, *others), mode="mirror")
        is_jump = abs(misses) > tuned.JUMP_RATIO * np.maximum(usual, floor)
        values = np.moveaxis(np.where(is_jump, lines + misses, lines), 0, axis)
    return values
