"""Finding the groups in which points were sampled: lines, holes, tracks, stencils and stations.

A held-out site shows the error at a new point only if it is as far from the other sites as a new
point would be. So groups are formed until those two distances match [1, 2].

References
----------
.. [1] C. Milà, J. Mateu, E. Pebesma and H. Meyer, "Nearest neighbour distance matching
   leave-one-out cross-validation for map validation", Methods in Ecology and Evolution 13(6),
   1304-1316, 2022.
.. [2] J. Linnenbrink, C. Milà, M. Ludwig and H. Meyer, "kNNDM CV: k-fold nearest-neighbour distance
   matching cross-validation for map accuracy estimation", Geoscientific Model Development 17,
   5897-5912, 2024.
"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cgrn._native.matrices import distances
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import blocks_of
from cgrn.data.coverage import Coverage, count_levels
from cgrn.tuned import validation as tuned

_BLOCK_NUMBERS = 1 << 18


def find_groups(points: Array) -> Indices | None:
    """Return a label from 0 for each of the distinct points, or None if they are not clustered."""
    if len(points) < tuned.LEAST_CLUSTERED_SITES:
        return None
    coverage = Coverage(points)
    if (stations := _find_stations(points, coverage)) is not None:
        return stations
    if (mismatch := find_mismatch(coverage)) is None:
        return None
    gap, spacing = mismatch
    link = max(tuned.LINK * gap, tuned.LINK_IN_SPACINGS * spacing)
    # One site stands for each small cell, so that tight clusters cost no more than single points.
    cell = label_rows(np.floor(coverage.z * (4 / link)))
    z = np.empty((cell.max() + 1, coverage.z.shape[1]))
    z[cell] = coverage.z
    groups = _match(z, _link(z, link), cell, cell[coverage.sample(tuned.HELD_OUT_POINTS)], gap)
    return None if groups is None else groups[cell]


def _find_stations(points: Array, coverage: Coverage) -> Indices | None:
    """Return the scattered places at which another input, such as time or depth, was varied.

    Distances miss those that have few readings. They show as two inputs that repeat only together,
    whereas in a grid each value of one meets every value of the other.
    """
    if len(coverage.free) not in tuned.STATION_INPUTS:
        return None
    counts = count_levels(points[:, coverage.free])
    repeats = (counts >= tuned.FEW_TRACKS) & (counts * tuned.LEAST_READINGS <= len(points))
    for pair in map(list, combinations(np.flatnonzero(repeats), 2)):
        stations = label_rows(points[:, coverage.free[pair]])
        if counts[pair].min() >= tuned.OWN_COORDINATES * (stations.max() + 1):
            first, second = coverage.z.T[coverage.free[pair]]
            is_plane = abs(np.mean((first - first.mean()) * second)) < tuned.ON_A_LINE
            if is_plane and np.bincount(stations).max() <= tuned.LARGEST_SHARE * len(points):
                return stations
    return None


def find_mismatch(coverage: Coverage) -> tuple[float, float] | None:
    """Return the median distances to the nearest site, from new points and from other sites.

    Return None unless the first are clearly the greater, at the median or in the upper tail.
    """
    z, n_free = coverage.z, len(coverage.free)
    growth = tuned.RATIO_PER_INPUT ** min(max(n_free - 2, 0), tuned.CLEAREST_RATIO)
    ratio = min(tuned.CLUSTERED_RATIO * growth, tuned.CLEAREST_RATIO)
    ratio *= 1 + tuned.CHANCE_RATIO / (len(z) * max(n_free, 1) ** 2) ** 0.5
    for count, leniency in zip(tuned.MATCHED_POINTS, (tuned.FIRST_LOOK, 1), strict=True):
        some, places = coverage.sample(count), [count // 2, int(tuned.UPPER_TAIL * count)]
        gaps = _nearest(coverage.new_points(count), z)[places]
        spacings = _nearest(z[some], z, some)[places]
        if not (gaps > leniency * ratio * spacings).any():
            return None
    return (gaps[0], spacings[0]) if gaps[0] > spacings[0] else None


def _nearest(
    queries: Array, z: Array, own: Indices | None = None, groups: Indices | None = None
) -> Array:
    """Return the sorted distances to the nearest z, other than a query's own site or own group."""
    nearest = np.full(len(queries), np.inf)
    for at in blocks_of(len(z), _BLOCK_NUMBERS // len(queries)):
        block = distances(queries, z[at])
        if own is not None and groups is not None:
            block[own[:, None] == groups[at]] = np.inf
        elif own is not None:
            inside = np.flatnonzero((own >= at.start) & (own < at.stop))
            block[inside, own[inside] - at.start] = np.inf
        np.minimum(nearest, block.min(axis=1), out=nearest)
    return np.sort(nearest)


def label_rows(table: Array) -> Indices:
    """Return labels from 0, equal for equal rows."""
    order = np.lexsort(table.T) if table.size else np.arange(len(table))
    labels, ordered = np.zeros(len(table), np.intp), table[order]
    labels[order[1:]] = (ordered[1:] != ordered[:-1]).any(axis=1).cumsum()
    return labels


def _link(z: Array, radius: float) -> Indices:
    """Return the single-linkage clusters at this radius."""
    n, k = len(z), tuned.LINKED_NEIGHBORS + 1
    near: Any = KDTree(z, balanced_tree=False).query(z, k, distance_upper_bound=radius)[1]
    first, place = np.nonzero(near < n)
    links = coo_array((np.ones(len(first), bool), (first, near[first, place])), shape=(n, n))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def _match(z: Array, clusters: Indices, cell: Indices, some: Indices, gap: float) -> Indices | None:
    """Return the clusters or, if those are too remote or too large, stretches of them."""
    sizes = np.bincount(cell)

    def is_small(groups: Indices) -> bool:
        return bool(np.bincount(groups, sizes).max() <= tuned.LARGEST_SHARE * len(cell))

    def distance(groups: Indices) -> float:
        return float(_nearest(z[some], z, groups[some], groups)[len(some) // 2] / gap)

    if is_small(clusters):
        is_few = clusters.max() < tuned.FEW_TRACKS
        if is_few or distance(clusters) <= tuned.MOST_WHOLE_DISTANCE:
            return clusters
    # Each cluster has its own lattice, so that none is cut unless it is longer than a stretch.
    corners = np.full((clusters.max() + 1, z.shape[1]), np.inf)
    np.minimum.at(corners, clusters, z)
    offsets, best = z - corners[clusters], None
    for length in tuned.STRETCH_LENGTHS:
        groups = label_rows(np.c_[np.floor(offsets / (length * gap)), clusters])
        if not is_small(groups):
            break
        if distance(best := groups) >= tuned.STRETCH_DISTANCE:
            break
    return best
