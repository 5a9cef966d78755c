"""Interpolating a residual with as few B-splines as will bring it within the tolerance.

A spline through local data rings for many cells beyond them, and every coefficient of that ringing
would have to be stored on the fine grid. Dropping the small ones is not enough: the residual of a
coarser grid alternates from node to node, which takes coefficients many times its size. So a set
of nodes is chosen, and the residual is interpolated there by their own B-splines alone. What that
does at the other nodes is checked, and the set grows where it is too much.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter
from scipy.sparse.linalg import LinearOperator, gmres

from cgrn._native.cells import bspline_weights
from cgrn._native.types import Array
from cgrn.approximation.cells.grid import Grid
from cgrn.bases.cells import DECAY, Collocation, Integers, Patch
from cgrn.tuned import cells as tuned

Mask = NDArray[np.bool_]


def narrow_interpolant(
    grid: Grid, nodes: Integers, residuals: Array, allowed: Array
) -> Patch | None:
    """Return a patch that nearly takes these values at these nodes, (d, n), and 0 at the others.

    The residuals and the positive errors allowed are (n, outputs). None means that 0 will do.
    """
    degree, cells, shape = grid.degree, np.array(grid.cells), np.array(grid.shape)
    least = allowed.min(axis=0)
    is_large = np.any(np.abs(residuals) > tuned.EDGE * allowed, axis=1)
    if not is_large.any():
        return None
    # How far each residual's effect reaches. Coefficients can be some 2^degree times the values.
    logs = np.log(np.maximum(np.abs(residuals), least)) - np.log(least)
    reach = np.ceil((logs.max(axis=1) + degree * math.log(2)) / -math.log(DECAY[degree]))
    low, high = (nodes - reach.astype(int)).min(axis=1), (nodes + reach.astype(int)).max(axis=1) + 1
    low, high = np.where(low <= degree, 0, low), np.where(high >= shape - degree, shape, high)

    at = tuple(nodes - low[:, None])
    table, units = np.zeros((*(high - low), len(least))), np.tile(least, (*(high - low), 1))
    table[at], units[at] = residuals, allowed
    limits = np.full(high - low, tuned.SPILL)
    limits[at] = tuned.LEFT
    system = Collocation(degree, cells, low, (high - low).tolist())
    full = system.solve(table)
    chosen = np.any(
        np.abs(full) * _peaks(grid, low, high)[..., None] > tuned.SIGNIFICANT * units, axis=-1
    )
    chosen[at] |= is_large

    for attempt in range(tuned.ATTEMPTS):
        _include_ends(chosen, degree, low == 0, high == shape)
        coefficients = _solve_on(chosen, system, table, units, full)
        errors = (np.abs(table - system.values(coefficients)) / units).max(axis=-1)
        misses = errors > np.where(chosen, tuned.SPILL, limits)
        if not misses.any():
            used = np.argwhere(chosen)
            box = tuple(map(slice, used.min(axis=0), used.max(axis=0) + 1))
            return Patch(cells, low + used.min(axis=0), coefficients[box].copy())
        chosen |= maximum_filter(misses, 2 * 2**attempt + 1)
    return Patch(cells, low, full)


def _peaks(grid: Grid, low: Integers, high: Integers) -> Array:
    """Return about the greatest value in the cube of each B-spline of a box.

    The outermost reach only their tails into the cube, and have large coefficients.
    """
    half = grid.degree // 2
    tails = np.r_[bspline_weights(grid.degree, np.zeros(1))[0, :half], 1]
    peaks = np.ones(())
    for first, end, n in zip(low, high, grid.shape, strict=True):
        numbers = np.arange(first, end)
        peaks = np.multiply.outer(peaks, tails[np.minimum(numbers, n - 1 - numbers).clip(0, half)])
    return peaks


def _include_ends(chosen: Mask, degree: int, at_low: Mask, at_high: Mask) -> None:
    """Choose all or none of the B-splines next to a face: only together are they well scaled."""
    for axis, is_at_face in enumerate(zip(at_low, at_high, strict=True)):
        lines = np.moveaxis(chosen, axis, 0)
        for end, applies in zip((lines[:degree], lines[-degree:]), is_at_face, strict=True):
            if applies:
                end |= end.any(axis=0)


def _solve_on(chosen: Mask, system: Collocation, table: Array, units: Array, full: Array) -> Array:
    """Return the coefficients, 0 outside a set, that interpolate a table inside it.

    This is GMRES (Saad and Schultz, SIAM Journal on Scientific and Statistical Computing 7(3),
    1986), from the full interpolant's coefficients. The full inverse is the preconditioner, which
    is wrong only near the edge of the set.
    """
    inside, scales = chosen[..., None], units[chosen]

    def precondition(vector: Array) -> Array:
        values = np.zeros(table.shape)
        values[chosen] = vector.reshape(scales.shape) * scales
        return system.solve(values) * inside

    def scaled(values: Array) -> Array:
        return np.asarray(values[chosen] / scales).ravel()

    start = full * inside
    operator = LinearOperator(
        (scales.size, scales.size), lambda v: scaled(system.values(precondition(v))), dtype=float
    )
    misses = scaled(table - system.values(start))
    step, _ = gmres(
        operator, misses, rtol=0, atol=tuned.SOLVED, restart=tuned.KRYLOV_STEPS, maxiter=1
    )
    return start + precondition(step)
