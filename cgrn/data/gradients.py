"""Gradients at sites, and their reading as equations beside the values."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, apply_map, spreads
from cgrn.data.metrics import radius
from cgrn.data.observations import Chunks, Observations, OneChunk
from cgrn.data.scaling import Scaling
from cgrn.data.sites import Sites
from cgrn.data.span import find_box, find_span
from cgrn.errors import DataWarning, warn
from cgrn.tuned.gradients import (
    MOST_WEIGHED_OUTPUTS,
    SPANNING_SITES,
    UNRESOLVABLE_SLOPE,
    USUAL_SLOPE,
)


def slopes_of(rows: Observations) -> tuple[Array, Array]:
    """Return the gradients, (rows, outputs, columns), and directions, (rows, columns, inputs)."""
    assert rows.gradients is not None
    n, d = rows.points.shape
    axes = np.broadcast_to(np.eye(d), (n, d, d))
    return rows.gradients, axes if rows.directions is None else rows.directions


def equations_per_row(rows: Observations) -> float:
    """Return 1 for the value, plus the mean number of columns with a known slope."""
    if rows.gradients is None:
        return 1
    return float(1 + np.isfinite(rows.gradients).any(axis=1).sum() / len(rows))


def typical_slopes(gradients: Array) -> Array:
    """Return the root mean square of those that are known, over the first axis; else 0."""
    counts = np.maximum(np.isfinite(gradients).sum(axis=0), 1)
    return np.asarray(np.hypot.reduce(np.nan_to_num(gradients), axis=0) / np.sqrt(counts))


def with_gradients(sites: Sites, rows: Observations) -> Sites:
    """Return the sites of these rows, with the weighted means of their gradients.

    Each direction is scaled to about the spread of the points along it, so that slopes are in the
    units of the values. The span grows by the directions in which a slope is known, as it must
    when there are fewer runs than inputs.
    """
    (gradients, all_directions), grouping = slopes_of(rows), sites.grouping
    directions = grouping.first(all_directions)
    # The rows of a site share their directions, except at a pole.
    gaps = abs(all_directions - directions[grouping.site_of_row()]).max(axis=2)
    is_along = gaps < tuned.AGREEMENT * abs(all_directions).max(axis=2)
    weights = (np.isfinite(gradients) & is_along[:, None]) * rows.dense_weights[:, None, None]
    totals = grouping.total(weights)
    gradients = grouping.total(weights * np.nan_to_num(gradients))
    gradients /= np.where(totals > 0, totals, np.nan)

    steps = _steps(sites, gradients, directions)
    gradients *= np.where(steps > 0, steps, np.nan)
    directions *= steps[:, None]
    gradients[is_wild := _is_wild(gradients, sites.values)] = np.nan
    if is_wild.any():
        wild = np.flatnonzero(is_wild.any(axis=(1, 2))[grouping.site_of_row()])
        message = "Rows {rows} have {gradients} far steeper than all others, which were left out."
        warn(DataWarning(message, rows=rows.row_numbers(wild)))
    span = sites.span
    if span.directions is not None and span.given_metric is None:
        ends = _ends(sites.points, gradients, directions)
        span = find_span(ends, find_box(ends))
        lower, upper = sites.span.domain[:2]
        span = span._replace(domain=span.domain._replace(lower=lower, upper=upper))
    return replace(sites, span=span, gradients=gradients, directions=directions)


def _steps(sites: Sites, gradients: Array, directions: Array) -> Array:
    """Return the spread of the points along each column; 0 if nothing tells its scale.

    Where the points do not vary, it is the step over which the values would change by their spread.
    """
    widths = spreads(sites.points) * (sites.span.box.scales != 0)
    lengths = typical_slopes(directions)  # (columns, inputs)
    sizes = np.maximum(np.hypot.reduce(lengths, axis=1), TINY)
    steps = np.hypot.reduce(lengths / sizes[:, None] * widths, axis=1) / sizes
    changes = spreads(sites.values)
    changes = np.where(changes > 0, changes, np.where(sites.values[0], abs(sites.values[0]), 1))
    rates = (typical_slopes(gradients) / changes[:, None]).max(axis=0)
    return np.asarray(np.where(steps > 0, steps, 1 / np.where(rates > 0, rates, np.inf)))


def usual_sizes(gradients: Array) -> Array:
    """Return a size that a few wild entries do not move, over the first axis; else 0."""
    known = np.where(np.isfinite(gradients).any(axis=0), gradients, 0)
    return np.asarray(np.nanquantile(abs(known), USUAL_SLOPE, axis=0, method="lower"))


def _is_wild(gradients: Array, values: Array) -> Any:
    """Whether each slope, which is over a step, dwarfs both the others and the values' spread."""
    usual = np.maximum(usual_sizes(gradients).max(axis=1), spreads(values))[:, None]
    return (abs(gradients) > UNRESOLVABLE_SLOPE * usual) & (usual > 0)


def _ends(points: Array, gradients: Array, directions: Array) -> Array:
    """Return the points, and a step from some of them along each direction with a known slope."""
    is_known = np.isfinite(gradients).any(axis=1)
    site, column = np.nonzero(is_known & (is_known.cumsum(axis=0) <= SPANNING_SITES))
    return np.vstack([points, points[site] + directions[site, column]])


def find_scaling(sites: Sites, same_units: bool) -> Scaling:
    """Return the scaling to spread 1 of sites `with_gradients`, whose span may exceed theirs."""
    (gradients, directions), span = slopes_of(sites), sites.span
    W, weights = span.given_metric, sites.clip_weights().dense_weights
    if W is None:
        varies, steps = span.box.scales != 0, typical_slopes(directions).max(axis=0)
        widths = spreads(sites.points)
        widths = np.where(widths > tuned.THIN * steps, widths, steps) * varies
        widths = np.full_like(widths, widths.max()) if same_units else widths
        W = span.restrict(np.divide(1, widths, out=0 * widths, where=varies))
    else:
        W = W / radius(sites.points, W)
    mean = sites.values[0] + np.average(sites.values - sites.values[0], 0, weights)
    spread = spreads(sites.values, weights)
    spread = np.where(spread > 0, spread, typical_slopes(gradients).max(axis=1))
    origin = sites.points[0] + (sites.points - sites.points[0]).mean(axis=0)
    return Scaling(origin, W, mean, np.where(spread > 0, spread, 1), float(weights.mean()))


def scaled(sites: Sites, scaling: Scaling, grid: float = tuned.SEARCH_GRID) -> Observations:
    """Return the sites under that scaling, as `standardize` does: on a grid, unless that is 0."""
    gradients, directions = slopes_of(sites)
    mapped = apply_map(scaling.W, directions.reshape(-1, directions.shape[2]))
    tables = (
        project(sites.points, scaling.origin, scaling.W),
        (sites.values - scaling.mean) / scaling.spread,
        gradients / scaling.spread[:, None],
        mapped.reshape(*directions.shape[:2], -1),
    )
    x, y, slopes, axes = (np.rint(table / grid) * grid if grid else table for table in tables)
    weights = (sites.clip_weights().dense_weights / scaling.weight).astype(np.float32)
    numbers = np.arange(len(x))
    return Observations(x, y, weights.astype(float), numbers, sites.clusters, None, slopes, axes)


def standardize_gradients(sites: Sites, same_units: bool) -> tuple[Observations, Scaling]:
    """Return what `standardize` does, for sites `with_gradients`."""
    return scaled(sites, scaling := find_scaling(sites, same_units)), scaling


class _WeighedByNoise(Observations):
    """Rows whose weights a solver must not clip: the typical row may be a slope of pure noise."""

    def chunks(self, heaviest: float) -> Chunks[Observations]:
        return OneChunk(self)


class Equations(NamedTuple):
    """The values and the known slopes of some outputs, one after another, site by site.

    Attributes
    ----------
    rows : Observations
        Each point is an x and then a direction v, (equations, 2 inputs). The row gives f(x) if v
        is 0, and otherwise the slope v . grad f(x).
    site : ndarray of shape (equations,)
    column : ndarray of shape (equations,)
        0 for a value, and 1 + j for a slope along column j.
    """

    rows: Observations
    site: Indices
    column: Indices

    @staticmethod
    def of(sites: Observations, outputs: Indices) -> "Equations":
        """Return the equations that all these outputs have."""
        gradients, directions = slopes_of(sites)
        table = np.concatenate([sites.values[:, outputs, None], gradients[:, outputs]], axis=2)
        site, column = np.nonzero(np.isfinite(table).all(axis=1))
        v = directions[site, column - 1] * (column > 0)[:, None]
        points, weights = np.hstack([sites.points[site], v]), sites.dense_weights[site]
        return Equations(Observations(points, table[site, :, column], weights), site, column)

    def weighted(self, factors: Array) -> Observations:
        """Return the rows, with their weights times one factor for each `column`."""
        rows = self.rows
        return _WeighedByNoise(rows.points, rows.values, rows.dense_weights * factors[self.column])


def alike_outputs(sites: Observations) -> list[Indices]:
    """Return the outputs in sets whose gradients are known in the same places."""
    sets: dict[bytes, list[int]] = {}
    for output, is_known in enumerate(np.isfinite(slopes_of(sites)[0]).swapaxes(0, 1)):
        sets.setdefault(is_known.tobytes(), []).append(output)
    return [np.array(outputs) for outputs in sets.values()]


def weighed_sets(sites: Observations) -> list[Indices]:
    """Return the outputs in sets that share the weights of their slopes: each alone, if few."""
    q = sites.values.shape[1]
    return list(np.arange(q)[:, None]) if q <= MOST_WEIGHED_OUTPUTS else alike_outputs(sites)
