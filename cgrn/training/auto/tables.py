"""Cells through a table on a full grid, if its samples are exact.

References
----------
.. [1] J. J. Moré and S. M. Wild, "Estimating computational noise", SIAM Journal on Scientific
   Computing 33(3), 1292-1314, 2011.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import make_interp_spline

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import spreads
from cgrn.bases.cells_tables import interpolate_table, soften_jumps
from cgrn.bases.polynomials import constant
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.model.terms.cells import MAX_INPUTS
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import at_rows
from cgrn.tuned import auto as tuned

_TYPICAL_PLACE = 0.3  # in a cell, where a spline's error is about its root mean square


class Table(NamedTuple):
    """Values, (n_1, ..., n_d, outputs), on the product of axes; and each site's flat index."""

    axes: list[Array]
    values: Array
    sites: Sites
    places: Indices


def find_table(rows: Observations) -> Table | None:
    """Return the table, if there is a row at every combination of the inputs' values."""
    if len(rows.points.T) > MAX_INPUTS or prod(len(np.unique(x)) for x in rows.points.T) > len(
        rows
    ):
        return None
    sites = merge_sites(rows, same_units=False)  # near copies stay apart: levels may be very close
    axes, indices = zip(*(np.unique(x, return_inverse=True) for x in sites.points.T), strict=True)
    if prod(shape := [len(x) for x in axes]) != len(sites):
        return None
    places, values = np.asarray(np.ravel_multi_index(indices, shape)), np.empty_like(sites.values)
    values[places] = sites.values
    return Table(list(axes), values.reshape(*shape, -1), sites, places)


def _noise_level(x: Array, lines: Array, order: int) -> Array:
    """Return the median size of differences along x that would keep the size of white noise [1].

    `lines` is (len(x), lines, outputs). For a smooth function the size falls with the order.
    """
    windows = sliding_window_view(x, order + 1)
    gaps = (windows[:, :, None] - windows[:, None]) / np.ptp(windows, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(order + 1)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    differences = np.einsum("ik,ijqk->ijq", weights, sliding_window_view(lines, order + 1, axis=0))
    return np.asarray(np.median(abs(differences), axis=(0, 1)))


def is_exact(table: Table) -> bool:
    """Whether any noise is less than what a spline misses, along each axis that is long enough."""
    n_outputs, (low, high) = table.values.shape[-1], tuned.DIFFERENCE_ORDERS
    offsets = table.values - table.values.reshape(-1, n_outputs)[0]
    rounding, verdicts = tuned.PRINTED_ROUNDING * spreads(offsets.reshape(-1, n_outputs)), []
    for axis, x in enumerate(table.axes):
        if len(x) > high:
            lines = np.moveaxis(offsets, axis, 0).reshape(len(x), -1, n_outputs)
            limit = np.maximum(tuned.FALLING_DIFFERENCES * _noise_level(x, lines, low), rounding)
            verdicts.append(np.all(_noise_level(x, lines, high) <= limit))
    return bool(verdicts) and all(verdicts)


def _within_cells(axes: Sequence[Array], values: Array, degrees: Sequence[int]) -> Array:
    """Return the spline of these degrees at a point near each node, in a cell beside it."""
    for axis, (x, degree) in enumerate(zip(axes, degrees, strict=True)):
        if len(x) > 1:
            t = (x - x[0]) / (x[-1] - x[0])
            places = t + _TYPICAL_PLACE * np.append(np.diff(t), t[-2] - t[-1])
            values = make_interp_spline(t, values, degree, axis=axis)(places)
    return values


def _errors(table: Table, fitted_values: Array, degree: int) -> Array:
    """Return a spline's errors between the nodes, as its gap from one of two degrees more.

    Leaving a node out would double a cell, and so overstate them forty times or more. Along an axis
    too short for a higher degree, the gap is from the next lower.
    """
    own = [min(degree, len(x) - 1) for x in table.axes]
    higher = [min(degree + 2, len(x) - 1) for x in table.axes]
    other = [high if high > p else max(p - 1, 1) for p, high in zip(own, higher, strict=True)]
    spline = _within_cells(table.axes, fitted_values, own)
    return spline - _within_cells(table.axes, table.values, other)


def fit_table(table: Table) -> tuple[list[Fitted], bool]:
    """Return splines of degree 3 and 5, and whether the table jumps: then only the first."""
    sites, softened = table.sites, soften_jumps(table.axes, table.values)
    has_jumps = not np.array_equal(softened, table.values)
    # An input that never varies gets a second level, with the same values.
    axes = [x if len(x) > 1 else np.append(x, x + abs(x) + 1) for x in table.axes]
    first = sites.values[0]
    values = np.broadcast_to(softened - first, (*map(len, axes), len(first)))

    def fit(degree: int) -> Fitted:
        errors = _errors(table, softened, degree).reshape(sites.values.shape)[table.places]
        held_out = at_rows(sites, np.arange(len(sites)), sites.values + errors)
        parts = constant(len(axes), first), [interpolate_table(axes, values, degree)]
        return Fitted(parts, sites.span.domain, lambda: held_out)

    return [fit(degree) for degree in ((3,) if has_jumps else (3, 5))], has_jumps
