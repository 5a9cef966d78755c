"""The order and the neighbours on which the preconditioner rests."""

from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from cgrn import tuned
from cgrn._native.hierarchy import Hierarchy
from cgrn._native.matrices import monomials
from cgrn._native.types import Array, Indices, Table
from cgrn.bases.kernels import kernel_profile
from cgrn.bases.polynomials import n_monomials
from cgrn.model.kernels import Kernel
from cgrn.multipole.tree import DEEPEST, Cloud


class Neighborhoods:
    """Bins of sites, stored so that neighbours are close, and the bins that predict each.

    Attributes
    ----------
    bins, fractions : ndarray of shape (sites,)
        Each site's bin, and its fraction of that bin's weight.
    points, features : ndarray
        Each bin's mean of the points, and of the polynomials but the constant.
    turns : ndarray of shape (bins,)
        Each bin's position in the coarse-to-fine ordering.
    earlier : ndarray of shape (bins, neighbours)
        The conditioning sets: each bin's nearest earlier bins, padded with -1.
    """

    def __init__(self, sites: "Orderings", bins: Indices, weights: Array) -> None:
        self.fractions, self.n_null = weights / np.bincount(bins, weights)[bins], sites.P.shape[1]
        self._number(bins)
        centroids, rows = self.means(sites.points), self.means(sites.P)
        # The first pivots determine the polynomials, so that every later bin can be predicted.
        ranks, _, triangle = linalg.lu(rows, p_indices=True)
        # log |det| of P at those pivots, which is part of the saddle-point determinant.
        self.log_volume = float(np.log(np.maximum(abs(triangle.diagonal()), 1e-300)).sum())
        self._hierarchy = Hierarchy(centroids, np.flatnonzero(ranks < self.n_null))
        order, self.turns = self._hierarchy.order, self._hierarchy.turns
        self.points, self.features = centroids.take(order, 0), rows[:, 1:].take(order, 0)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        self._number(places[bins])
        base, by_order = tuned.NEIGHBORS[centroids.shape[1]]
        smoothness = 1 if sites.kernel.has_width else min(sites.kernel.order, 3)
        self.earlier = self.nearest(self.turns, base + by_order * smoothness)

    def _number(self, bins: Indices) -> None:
        self.bins = bins
        self.averaging = sparse.csc_array((self.fractions, bins, np.arange(len(bins) + 1)))

    def means(self, table: Array) -> Array:
        """Return each bin's weighted mean of the sites' rows."""
        return np.ascontiguousarray(self.averaging @ table)

    def nearest(self, before: Table, size: int) -> Table:
        """Return for bin i about `size` bins j with turns[j] < before[i], padded with -1.

        They are the coarsest few, and then the nearest.
        """
        anchors = np.flatnonzero(self.turns < max(tuned.ANCHORS, 2 * self.n_null))
        count = len(anchors)
        table = np.empty((len(before), size + max(count - tuned.ANCHORS, 0)), np.int32)
        self._hierarchy.nearest(before, count, table[:, count:])
        table[:, :count], early = anchors, np.flatnonzero(before < count)
        table[early, :count] = np.where(self.turns[anchors] < before[early, None], anchors, -1)
        return table


class Orderings:
    """The sites, then any `_ghost_sites`, and their `Neighborhoods` for any noise."""

    def __init__(self, kernel: Kernel, points: Array, P: Array, degree: int) -> None:
        ghosts, rows = _ghost_sites(points, P, degree)
        self.kernel, self.points, self.P = kernel, np.vstack([points, ghosts]), np.vstack([P, rows])

    @cached_property
    def _unbinned(self) -> Neighborhoods:
        return Neighborhoods(self, np.arange(len(self.points)), np.ones(len(self.points)))

    def neighborhoods(self, noise: Array) -> Neighborhoods:
        """Return those for this positive noise at each point."""
        # A bin stands at its centroid, which is right for linear polynomials alone.
        bins = _find_bins(self.kernel, self.points, noise) if self.kernel.min_degree <= 1 else None
        return self._unbinned if bins is None else Neighborhoods(self, bins, 1 / noise)


def _ghost_sites(points: Array, P: Array, degree: int) -> tuple[Array, Array]:
    """Return extra sites beside thin data, often none, and their rows of P.

    Across a thin slab, each small fit would find a slope of its own from noise, and the
    preconditioner would take real roughness for trend. A site far off the slab, of value 0, pins
    that slope in every fit. It changes the inverse by a matrix of rank one: a step or two.
    """
    middle = points.mean(axis=0)
    _, widths, axes = np.linalg.svd(np.linalg.qr(points - middle, mode="r"))
    axes, widths = axes[widths > 1e-12 * widths[0]], widths[widths > 1e-12 * widths[0]]
    is_thin = widths < tuned.THIN_SLAB * widths[0]
    # The nodes of a simplex, which determine the polynomials, less those that the data stands for.
    nodes = np.array(list(product(range(max(degree, 0) + 1), repeat=len(axes))), float)
    if not len(nodes := nodes[(nodes.sum(axis=1) <= degree) & nodes[:, is_thin].any(axis=1)]):
        return points[:0], P[:0]
    widths /= len(points) ** 0.5
    nodes *= 2 * widths[0] / degree
    count = n_monomials(degree, len(axes))
    mixing = np.linalg.lstsq(monomials((points - middle) @ axes.T / widths, count), P)[0]
    return middle + nodes @ axes, monomials(nodes / widths, count) @ mixing


def _find_bins(kernel: Kernel, points: Array, noise: Array) -> Indices | None:
    """Return the number of each site's bin, or None if few share one.

    A bin is a box so small that the function bends across it by little more than the noise of its
    mean, so that only this mean tells of the function.
    """

    def bends(weight: Array, width: float) -> NDArray[np.bool_]:
        """The variance of a second difference at this step is 6 G(0) - 8 G(h) + 2 G(2 h)."""
        variance = abs(kernel_profile(kernel, width * np.arange(3.0)) @ [6, -8, 2])
        return np.asarray(weight * variance > tuned.BEND_IN_A_BIN)

    corner, weights = points.min(axis=0), 1 / noise
    cloud = Cloud(points, corner, float((points - corner).max()))
    is_start, n_bins = np.zeros(len(points), np.intp), 0
    for _ in range(DEEPEST):
        boxes = cloud.levels[-1]
        is_start[boxes.ranges[:, 0]], counts = 1, boxes.counts[:-1]
        totals = np.add.reduceat(np.append(weights[cloud.order], 0), boxes.ranges.ravel())[::2]
        is_coarse = bends(totals, boxes.width) & (counts > 1)
        n_bins += int(np.count_nonzero(~is_coarse))
        # A few sites, that would stay apart even in a far smaller box, will not share a bin.
        few = tuned.SPARSE_BOX
        is_sparse = (counts <= few) & bends(totals / counts, boxes.width / few)
        if n_bins + counts.sum(where=is_coarse & is_sparse) >= tuned.FEW_BINS * len(points):
            return None
        if not is_coarse.any():
            break
        cloud.split(np.flatnonzero(is_coarse))
    bins = np.empty_like(is_start)
    bins[cloud.order] = is_start.cumsum() - 1
    return bins
