"""From rows of samples to distinct sites, in an order that does not depend on that of the rows.

This comes before any subsampling or splitting, so that shuffling rows, or trading repeats for
weights, changes nothing: not even an automatic choice.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cgrn._native.matrices import project
from cgrn._native.scans import order_and_crowding
from cgrn._native.types import Array, Indices

# Rows this close are one site: 1e-8 of the extent, in coordinates that run from -1 to 1.
_RADIUS = 2e-8
_ISOLATION = 30  # times a site's width, from it to any other point
_FINEST_RADIUS = 1e-14  # a cell of this one is a few roundings of those coordinates
# Values at one site that differ by less than this share of their range agree.
_AGREEMENT = 1e-6
_COPY_RADIUS, _MOST_COPIES = 3e-4, 4


class Grouping(NamedTuple):
    """Which rows share a site."""

    order: Indices  # the rows, site by site
    starts: Indices | None  # where in `order` each site begins; None if each row is a site

    def first(self, table: Array) -> Array:
        """Return each site's first row of `table`."""
        return table.take(self.order if self.starts is None else self.order[self.starts], axis=0)

    def total(self, table: Array) -> Array:
        """Return the sum of each site's rows of `table`."""
        rows = table.take(self.order, axis=0)
        return rows if self.starts is None else np.add.reduceat(rows, self.starts)

    def site_of_row(self) -> Indices:
        """Return the index of each row's site."""
        is_start = np.zeros(len(self.order), np.intp)
        is_start[slice(None) if self.starts is None else self.starts] = 1
        sites = np.empty_like(is_start)
        sites[self.order] = is_start.cumsum() - 1
        return sites


class Sites(NamedTuple):
    """Distinct points, each with the weighted mean and the total weight of its rows."""

    points: Array
    values: Array
    weights: Array | None  # None if all are 1

    def take(self, chosen: Indices, outputs: slice = slice(None)) -> "Sites":
        """Return some outputs at some of the sites."""
        weights = None if self.weights is None else self.weights[chosen]
        return Sites(self.points[chosen], self.values[:, outputs].take(chosen, axis=0), weights)

    def tempered(self, lightest: float = 1e-8, heaviest: float = 1e4) -> "Sites":
        """Return these sites, or a copy if some weights must be brought within float64's reach.

        The limits are relative to a typical weight. To a score, the defaults are as good as zero
        and infinite.
        """
        if self.weights is None:
            return self
        weights = temper(self.weights, lightest, heaviest)
        return self if np.array_equal(weights, self.weights) else self._replace(weights=weights)

    def share(self, smoothing: float) -> float | Array:
        """Return each site's smoothing, which falls as its weight rises."""
        return smoothing if self.weights is None or not smoothing else smoothing / self.weights


class Scatter(NamedTuple):
    """How the rows at each site differ, as (sites, outputs): direct evidence of noise.

    Rows that agree count as one observation, as does a row of weight 2: a copy is no evidence.
    `are_tallies` has the exception.
    """

    deviations: Array  # the root of the weighted sum of squares about the site's mean
    repeats: Array  # the number of different values, less one

    def take(self, chosen: Indices, outputs: slice) -> "Scatter":
        """Return the scatter of some outputs at some of the sites."""
        return Scatter(self.deviations[chosen, outputs], self.repeats[chosen, outputs])


def group_rows(points: Array, middle: Array, scales: Array) -> Grouping:
    """Find the rows that coincide in the coordinates ``scales * (points - middle)``."""
    order, crowded = order_and_crowding(points, middle, scales, _RADIUS)
    if crowded is None:
        return Grouping(order, None)
    suspects = np.flatnonzero(crowded)
    labels = _clumps(project(points, middle, scales), order[suspects])
    # A site takes the place in the order of its first row.
    places = np.arange(len(order))
    _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
    places[suspects] = suspects[firsts][labels]
    regrouping = np.argsort(places, kind="stable")
    starts = np.flatnonzero(np.diff(places[regrouping], prepend=-1))
    return Grouping(order[regrouping], starts if len(starts) < len(order) else None)


def _clumps(u: Array, suspects: Indices) -> Indices:
    """Return a label for each suspect among the points u, which it shares with the rest of its site.

    A site is a clump no wider than the radius, and far from all other points for its width. Any
    other near points are data on a finer scale, and are looked at again with a smaller radius.
    """
    labels, pending = np.arange(len(suspects)), np.arange(len(suspects))
    radius, tree = _RADIUS, None
    while len(pending):
        some = u[suspects[pending]]
        # Copies are collapsed first, since the pairs among them would be quadratic in number.
        cells, group = np.unique(np.rint(some * (8 / radius)), axis=0, return_inverse=True)
        group = group.ravel()
        if radius > _FINEST_RADIUS:
            pairs = KDTree(cells).query_pairs(8, output_type="ndarray")
            links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(cells),) * 2)
            group = connected_components(links, directed=False)[1][group]
        members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
        starts = sizes.cumsum() - sizes
        ends = [end.reduceat(some[members], starts) for end in (np.minimum, np.maximum)]
        widths = np.linalg.norm(ends[1] - ends[0], axis=1)
        is_site = (_ISOLATION * widths <= radius) | (radius <= _FINEST_RADIUS)
        if len(doubtful := np.flatnonzero(~is_site & (widths <= radius))):
            tree = tree or KDTree(u)
            reach = _ISOLATION * widths[doubtful]
            near = tree.query_ball_point(ends[0][doubtful], reach, return_length=True)
            is_site[doubtful] = near <= sizes[doubtful]
        labels[pending] = pending[members[starts]][group]
        pending, radius = pending[~is_site[group]], radius / _ISOLATION
    return labels


def join_copies(points: Array, values: Array, scales: Array) -> Array | None:
    """Return the sites with each near copy moved onto its original, or None if there is none.

    A row that went through float32 or a text file is just off its original, with the same values.
    Left apart, the two would pass for proof that the data has no noise.
    """
    order = np.argsort(values[:, 0], kind="stable")
    tolerance = _AGREEMENT * _ranges(values)
    places = np.flatnonzero(np.diff(values[order, 0]) <= tolerance[0])
    gaps = np.linalg.norm((points[order[places + 1]] - points[order[places]]) * scales, axis=1)
    agree = (abs(values[order[places + 1]] - values[order[places]]) <= tolerance).all(axis=1)
    places = places[agree & (gaps <= _COPY_RADIUS)]
    if not len(places):
        return None
    # Each run of copies moves to its first. A long run is a flat stretch of dense data, and stays.
    starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    is_short = np.bincount(starts)[starts] < _MOST_COPIES
    if not is_short.any():
        return None
    copies, originals = order[places + 1][is_short], order[starts[is_short]]
    # Points that merely share a value have others as near. In dense data so do a few true copies.
    u = (points - points[0]) * scales
    gaps = np.linalg.norm(u[copies] - u[originals], axis=1)
    near = KDTree(u).query_ball_point(u[originals], 4 * gaps, return_length=True)
    is_alone = near <= np.bincount(originals)[originals] + 1
    is_copy = (gaps <= _COPY_RADIUS) & (is_alone | (4 * is_alone.sum() > 3 * len(is_alone)))
    joined = points.copy()
    joined[copies[is_copy]] = points[originals[is_copy]]
    return joined if is_copy.any() else None


def merge(grouping: Grouping, points: Array, values: Array, weights: Array | None) -> Sites:
    """Return the sites. Fitting them is exactly the weighted fit of their rows."""
    means = grouping.first(values)
    if grouping.starts is None:
        return Sites(
            grouping.first(points), means, None if weights is None else grouping.first(weights)
        )
    weights = np.ones(len(points)) if weights is None else weights
    totals, site = grouping.total(weights), grouping.site_of_row()
    # As a correction to the first value, so that rows which agree give exactly their value.
    means += grouping.total((weights / totals[site])[:, None] * (values - means[site]))
    return Sites(grouping.first(points), means, totals)


def _ranges(values: Array) -> Array:
    ranges: Array = np.ptp(values, axis=0)
    return np.where(ranges > 0, ranges, 1)


def are_tallies(values: Array, n_distinct_rows: int, n_sites: int) -> bool:
    """Whether equal rows are separate readings, as with ratings or counts on a few designs.

    That is so when sites hold several values, and the values have few levels: then they must often
    coincide. Weights are then numbers of readings.
    """
    return n_distinct_rows >= 1.2 * n_sites and 2 * len(np.unique(values)) <= n_distinct_rows


def typical_weight(weights: Array) -> float:
    """Return a weight that a few extreme ones do not move."""
    return float(np.quantile(weights, 0.9, method="lower"))


def temper(weights: Array, lightest: float, heaviest: float) -> Array:
    """Return the weights clipped to these multiples of a typical one."""
    typical = typical_weight(weights)
    return np.clip(weights, lightest * typical, heaviest * typical)


def measure_scatter(
    grouping: Grouping, sites: Sites, values: Array, weights: Array | None
) -> Scatter | None:
    """Return the scatter within sites, or None if each has one row."""
    if grouping.starts is None:
        return None
    site, ranges = grouping.site_of_row(), _ranges(values)
    offsets = (values - sites.values[site]) / ranges
    squares = grouping.total(offsets**2 if weights is None else weights[:, None] * offsets**2)
    repeats = np.zeros_like(squares)
    shared = np.flatnonzero(np.bincount(site)[site] > 1)
    for output, column in enumerate(offsets.T):
        rows = shared[np.lexsort((column[shared], site[shared]))]
        is_new = (np.diff(site[rows]) == 0) & (np.diff(column[rows]) > _AGREEMENT)
        repeats[:, output] = np.bincount(site[rows[1:]][is_new], minlength=len(repeats))
        if are_tallies(
            values[:, output], int(repeats[:, output].sum()) + len(repeats), len(repeats)
        ):
            repeats[:, output] = np.maximum(repeats[:, output], np.bincount(site, weights) - 1)
    return Scatter(np.where(repeats > 0, np.sqrt(squares) * ranges, 0), repeats)


def conflicting_rows(
    grouping: Grouping, sites: Sites, values: Array, exact: NDArray[np.bool_]
) -> Indices:
    """Return the rows that disagree at a site, in the values where `exact` is true."""
    site = grouping.site_of_row()
    exact = np.broadcast_to(exact, values.shape)
    differs = exact & (abs(values - sites.values[site]) > _AGREEMENT * _ranges(values))
    return np.flatnonzero(np.isin(site, site[differs.any(axis=1)]) & exact.any(axis=1))


def warn_of_conflicts(rows: Indices, stacklevel: int) -> None:
    """Say that these rows cannot all be interpolated."""
    if len(rows):
        listed = ", ".join(map(str, rows[:20])) + (f" and {len(rows) - 20} more" * (len(rows) > 20))
        warnings.warn(
            f"Rows {listed} repeat a point with different values, which no function can "
            "interpolate. Their weighted mean is fitted.",
            stacklevel=stacklevel + 1,
        )
