"""Cells through a table on a grid, if its samples are exact. A few may be missing.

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
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.sparse.linalg import splu

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, spreads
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
    """Values less the first site's, (n_1, ..., n_d, outputs), and each site's flat index.

    `fill_errors` is what the nodes that had no row add to the RMS error, (outputs,).
    """

    axes: list[Array]
    values: Array
    sites: Sites
    places: Indices
    fill_errors: Array


def find_exact_table(rows: Observations) -> Table | None:
    """Return the table, if nearly every combination of the inputs' values has an exact row."""
    if len(rows.points.T) > MAX_INPUTS:
        return None
    if prod(len(np.unique(x)) for x in rows.points.T) * tuned.FILLED_NODES > len(rows):
        return None
    sites = merge_sites(rows, same_units=False)  # near copies stay apart: levels may be very close
    axes, indices = zip(*(np.unique(x, return_inverse=True) for x in sites.points.T), strict=True)
    if prod(shape := [len(x) for x in axes]) * tuned.FILLED_NODES > len(sites):
        return None
    places, n_outputs = np.asarray(np.ravel_multi_index(indices, shape)), sites.values.shape[1]
    values = np.full((prod(shape), n_outputs), np.nan)
    values[places] = sites.values - sites.values[0]
    table = Table(list(axes), values.reshape(*shape, -1), sites, places, np.zeros(n_outputs))
    if not _is_exact(table):
        return None
    return table if len(sites) == len(values) else _filled(table)


def _differences(x: Array, order: int) -> sparse.csr_array:
    """Return divided differences along x, scaled so that they keep the size of white noise [1]."""
    windows = sliding_window_view(x, order + 1)
    gaps = (windows[:, :, None] - windows[:, None]) / np.ptp(windows, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(order + 1)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    shape = len(windows), len(x)
    return sparse.diags_array(weights.T, offsets=range(order + 1), shape=shape, format="csr")


def _noise_level(table: Table, axis: int, order: int) -> Array:
    """Return the median size of differences, (outputs,). A smooth table's falls with the order."""
    lines = np.moveaxis(table.values, axis, 0).reshape(len(x := table.axes[axis]), -1)
    sizes = abs(_differences(x, order) @ lines).reshape(-1, table.values.shape[-1])
    sizes = sizes[np.isfinite(sizes[:, 0])]
    return np.median(sizes, axis=0) if len(sizes) else np.full(sizes.shape[1], np.nan)


def _rounding(table: Table) -> Array:
    return tuned.PRINTED_ROUNDING * spreads(table.sites.values)


def _is_exact(table: Table) -> bool:
    """Whether any noise is less than what a spline misses, along each axis that is long enough."""
    (low, high), rounding = tuned.DIFFERENCE_ORDERS, _rounding(table)
    if len(x := max(table.axes, key=len)) == len(table.sites) > high:
        # Any points on a line are a grid. A close pair magnifies its rounding in the next gap.
        rounding /= np.exp(abs(np.diff(np.log(np.diff(x)))).max())
    verdicts = [
        _noise_level(table, axis, high)
        <= np.maximum(tuned.FALLING_DIFFERENCES * _noise_level(table, axis, low), rounding)
        for axis, x in enumerate(table.axes)
        if len(x) > high
    ]
    return bool(verdicts and np.all(verdicts))


def _fill(table: Table, order: int) -> Array:
    """Return the values, with those at the empty nodes that make the differences least.

    Each axis counts in inverse proportion to its usual differences, so a coarse one does no harm.
    """
    shape, values = table.values.shape, table.values.reshape(-1, table.values.shape[-1]).copy()
    empty, blocks = np.flatnonzero(np.isnan(values[:, 0])), []
    for axis, x in enumerate(table.axes):
        if len(x) > order:
            relative = _noise_level(table, axis, order) / (_rounding(table) + TINY)
            before, after = (
                sparse.eye_array(prod(n)) for n in (shape[:axis], shape[axis + 1 : -1])
            )
            along = sparse.kron(sparse.kron(before, _differences(x, order)), after, "csc")
            blocks.append(along / np.fmax(relative.max(), tuned.FINEST_DIFFERENCES))
    D, values[empty] = sparse.vstack(blocks, "csc"), 0
    values[empty] = splu((D[:, empty].T @ D[:, empty]).tocsc()).solve(-D[:, empty].T @ (D @ values))
    return values.reshape(shape)


def _filled(table: Table) -> Table | None:
    """Return the table with no empty node, unless two ways to fill it differ by too much."""
    if max(map(len, table.axes)) <= max(tuned.FILLING_ORDERS):
        return None
    try:
        values, others = (_fill(table, order) for order in tuned.FILLING_ORDERS)
    except RuntimeError:  # a singular factor: the other nodes do not fix them
        return None
    table = table._replace(values=values, fill_errors=_rms(values - others))
    limit = np.maximum(tuned.FILL_OVER_SPLINE * _rms(_errors(table, values, 3)), _rounding(table))
    return table if np.all(table.fill_errors <= limit) else None


def _rms(values: Array) -> Array:
    by_output = abs(values).reshape(-1, values.shape[-1])
    return np.asarray(np.hypot.reduce(by_output) / np.sqrt(len(by_output)))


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
    values = np.broadcast_to(softened, (*map(len, axes), len(first)))

    def fit(degree: int) -> Fitted:
        errors = _errors(table, softened, degree).reshape(-1, len(first))[table.places]
        errors = np.copysign(np.hypot(errors, table.fill_errors), errors)
        held_out = at_rows(sites, np.arange(len(sites)), sites.values + errors)
        parts = constant(len(axes), first), [interpolate_table(axes, values, degree)]
        return Fitted(parts, sites.span.domain, lambda: held_out)

    return [fit(degree) for degree in ((3,) if has_jumps else (3, 5))], has_jumps
