"""Finding the rows that stand at one point, in an order that does not depend on theirs."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.scans import order_and_crowding
from cgrn._native.types import Array, Indices

_FINEST_RADIUS = 1e-14  # an eighth of this is a few roundings of coordinates from -1 to 1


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
        is_start, sites = np.zeros((2, len(self.order)), np.intp)
        is_start[slice(None) if self.starts is None else self.starts] = 1
        sites[self.order] = is_start.cumsum() - 1
        return np.asarray(sites)


def group_rows(points: Array, middle: Array, scales: Array) -> Grouping:
    """Find the rows that coincide in the coordinates ``scales * (points - middle)``."""
    order, crowded = order_and_crowding(points, middle, scales, tuned.MERGE_RADIUS)
    if crowded is None:
        return Grouping(order, None)
    # A site takes the place in the order of its first row.
    suspects, places = np.flatnonzero(crowded), np.arange(len(order))
    places[suspects] = suspects[_first_of_site(project(points, middle, scales), order[suspects])]
    regrouping = np.argsort(places, kind="stable")
    starts = np.flatnonzero(np.diff(places[regrouping], prepend=-1))
    return Grouping(order[regrouping], starts if len(starts) < len(order) else None)


def _first_of_site(u: Array, suspects: Indices) -> Indices:
    """Return, for each suspect among the points u, the first suspect at the same site.

    A site is a single-linkage cluster that is no wider than the radius, and far from all other
    points for its width. Any other cluster is data on a finer scale, and is looked at again with a
    smaller radius.
    """
    firsts, pending = np.arange(len(suspects)), np.arange(len(suspects))
    radius, tree = tuned.MERGE_RADIUS, None
    while len(pending):
        some = u[suspects[pending]]
        # Copies are collapsed first, since the pairs among them would be quadratic in number.
        cells, cell = np.unique(np.rint(some * (8 / radius)), axis=0, return_inverse=True)
        pairs = KDTree(cells).query_pairs(8 * (radius > _FINEST_RADIUS), output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(cells),) * 2)
        cluster = connected_components(links, directed=False)[1][cell.ravel()]
        members, sizes = np.argsort(cluster, kind="stable"), np.bincount(cluster)
        starts = sizes.cumsum() - sizes
        low, high = (end.reduceat(some[members], starts) for end in (np.minimum, np.maximum))
        reach = tuned.ISOLATION * np.linalg.norm(high - low, axis=1)
        is_site = (reach <= radius) | (radius <= _FINEST_RADIUS)
        if len(doubtful := np.flatnonzero(~is_site & (reach <= tuned.ISOLATION * radius))):
            tree = tree or KDTree(u)
            near = tree.query_ball_point(low[doubtful], reach[doubtful], return_length=True)
            is_site[doubtful] = near <= sizes[doubtful]
        firsts[pending] = pending[members[starts]][cluster]
        pending, radius = pending[~is_site[cluster]], radius / tuned.ISOLATION
    return firsts


def join_copies(points: Array, values: Array, tolerance: Array, scales: Array) -> Array | None:
    """Return the points with each near copy moved onto its original, or None if there is none.

    A row that went through float32 or a text file is just off its original, with values that agree
    to the tolerance. Left apart, the two would pass for proof that the data has no noise.
    """
    order = np.argsort(values[:, 0], kind="stable")
    places = np.flatnonzero(np.diff(values[order, 0]) <= tolerance[0])
    gaps = np.linalg.norm((points[order[places + 1]] - points[order[places]]) * scales, axis=1)
    agree = (abs(values[order[places + 1]] - values[order[places]]) <= tolerance).all(axis=1)
    places = places[agree & (gaps <= tuned.COPY_RADIUS)]
    if not len(places):
        return None
    # Each run of copies moves to its first row.
    is_first = np.diff(places, prepend=-2) > 1
    run, firsts = is_first.cumsum() - 1, np.flatnonzero(is_first)
    copies, originals = order[places + 1], order[places[firsts]][run]
    u, joined, sizes = (points - points[0]) * scales, points.copy(), np.bincount(run)[run]
    gaps, is_short = np.linalg.norm(u[copies] - u[originals], axis=1), sizes < tuned.MOST_COPIES
    # A long run may be a flat stretch of dense data, so it moves only if it is alone as a whole.
    gaps = np.where(is_short, gaps, np.maximum.reduceat(gaps, firsts)[run])
    some = np.flatnonzero(gaps <= tuned.COPY_RADIUS)
    # Points that merely share a value have others as near. In dense data so do a few true copies.
    reach = tuned.COPY_ISOLATION * gaps[some]
    near = KDTree(u).query_ball_point(u[originals[some]], reach, return_length=True)
    is_alone = near <= sizes[some] + 1
    some = some[is_alone | (is_short[some] & (is_alone.sum() > tuned.MOSTLY_COPIES * len(some)))]
    joined[copies[some]] = points[originals[some]]
    return joined if len(some) else None
