"""A sparse approximation to the map from values to coefficients.

Order the sites from coarse to fine. What is new in each value, given all the earlier ones, is
independent of what is new in the others; so the inverse of the matrix is U'DU, where U takes values
to those innovations and D holds their inverse variances. The nearest earlier sites screen off the
rest, so a small fit gives each row of U (Vecchia, 1988; Faul, Goodsell and Powell, 2005).

Noise spoils the screening. So sites that smoothing blurs together enter by their bin's mean, and
what is left within the bins, less the local trend, is taken for noise.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from cgrn._native.hierarchy import Hierarchy
from cgrn._native.local import LocalFits
from cgrn._native.types import Array, Indices, Table
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.iterative.bins import find_bins
from cgrn.fitting.iterative.predictions import Predictions
from cgrn.fitting.iterative.props import find_props
from cgrn.model.kernels import Kernel

# The coarsest sites join every neighbourhood, which keeps one along a line solvable.
_ANCHORS = 8
_TREND_SIZE = 24


def _size(kernel: Kernel, rank: int) -> int:
    """Return how many neighbours predict a site. A smoother kernel is screened less by each."""
    base, by_order = {1: (12, 2), 2: (28, 16), 3: (80, 16)}[rank]
    return base + by_order * (1 if kernel.has_width else min(kernel.order, 3))


class Neighborhoods:
    """Bins, in an order that keeps neighbours close in memory, and the bins that predict each."""

    def __init__(
        self, kernel: Kernel, points: Array, P: Array, bins: Indices, weights: Array
    ) -> None:
        self.shares, self.n_null = weights / np.bincount(bins, weights)[bins], P.shape[1]
        self._number(bins)
        centroids, rows = self.means(points), self.means(P)
        # The first pivots determine the polynomials, so that every later bin can be predicted.
        ranks, _, triangle = linalg.lu(rows, p_indices=True)
        self.log_volume = float(np.log(np.maximum(abs(triangle.diagonal()), 1e-300)).sum())
        self._hierarchy = Hierarchy(centroids, np.flatnonzero(ranks < self.n_null))
        order, self.turns = self._hierarchy.order, self._hierarchy.turns
        self.points, self.features = centroids.take(order, 0), rows[:, 1:].take(order, 0)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        self._number(places[bins])
        self.earlier = self.nearest(self.turns, _size(kernel, points.shape[1]))

    def _number(self, bins: Indices) -> None:
        self.bins = bins
        self._averaging = sparse.csc_array((self.shares, bins, np.arange(len(bins) + 1)))

    def spread(self, table: Array) -> Array:
        """Apply the transpose of `means`."""
        return np.asarray(self._averaging.T @ table)

    def means(self, table: Array) -> Array:
        """Return each bin's mean of the sites' rows."""
        return np.ascontiguousarray(self._averaging @ table)

    def nearest(self, before: Table, size: int) -> Table:
        """Return for each bin about `size` of those whose turn is `before` its entry, or -1."""
        anchors = np.flatnonzero(self.turns < max(_ANCHORS, 2 * self.n_null))
        table = np.empty((len(before), size + max(len(anchors) - _ANCHORS, 0)), np.int32)
        self._hierarchy.nearest(before, len(anchors), table[:, len(anchors) :])
        table[:, : len(anchors)] = anchors
        early = np.flatnonzero(before < len(anchors))
        table[early, : len(anchors)] = np.where(
            self.turns[anchors] < before[early, None], anchors, -1
        )
        return table


class Preconditioners:
    """Makes the approximate inverse for any smoothing, on the sites and their props."""

    def __init__(self, kernel: Kernel, points: Array, null_space: NullSpace) -> None:
        props, rows = find_props(points, null_space.values, null_space.degree)
        self._kernel, self._points = kernel, np.vstack([points, props])
        self._P = np.vstack([null_space.values, rows])

    def _neighborhoods(self, bins: Indices, weights: Array) -> Neighborhoods:
        return Neighborhoods(self._kernel, self._points, self._P, bins, weights)

    @cached_property
    def _unbinned(self) -> Neighborhoods:
        return self._neighborhoods(np.arange(len(self._points)), np.ones(len(self._points)))

    def __call__(self, smoothing: Array) -> "Preconditioner":
        """Return the one for this smoothing, which is positive at each site."""
        n_sites, around = len(smoothing), None
        smoothing = np.append(smoothing, [1e-30 * smoothing.min()] * (len(self._P) - n_sites))
        # A bin stands at its centroid, which is right for linear polynomials alone.
        if self._kernel.min_degree <= 1:
            bins = find_bins(self._kernel, self._points, smoothing)
            if bins is not None:
                around = self._neighborhoods(bins, 1 / smoothing)
        around = around or self._unbinned
        return Preconditioner(self._kernel, around, self._points, self._P, smoothing, n_sites)


class Preconditioner:
    """The approximate inverse for one smoothing at each point. The first `n_sites` are sites."""

    def __init__(
        self,
        kernel: Kernel,
        around: Neighborhoods,
        points: Array,
        P: Array,
        smoothing: Array,
        n_sites: int,
    ) -> None:
        self._n_sites = n_sites
        self._around, n_bins = around, len(around.points)
        noise = around.means(around.shares * smoothing)
        fits = LocalFits(kernel, around.points, noise, around.features, min(around.n_null - 1, 1))
        self._coarse = Predictions(fits, around.points, around.features, around.earlier)
        variances = self._coarse.variances
        self._precisions = np.where(around.turns < around.n_null, 0, 1 / (variances + noise))
        # Of the matrix with its border of polynomials, up to sign.
        self.log_determinant = 2 * around.log_volume + float(
            np.log(variances + noise).sum(where=around.turns >= around.n_null)
            + np.log(smoothing).sum()
            - np.log(noise).sum()
        )
        self._trend, self._smoothing = None, smoothing
        if n_bins < len(points):
            table = around.nearest(np.full(n_bins, n_bins, np.int32), _TREND_SIZE)[around.bins]
            self._trend = Predictions(fits, points, P[:, 1:].copy(), table)
            self._trend.weights -= around.means(self._trend.weights)[around.bins]

    def diagonal(self) -> Array:
        """Return about the diagonal of the map."""
        around, shares = self._around, self._around.shares
        of_bins = self._precisions + self._coarse.column_squares(self._precisions)
        diagonal = (1 - shares) / self._smoothing + shares**2 * of_bins[around.bins]
        return np.asarray(diagonal[: self._n_sites])

    def __call__(self, values: Array) -> Array:
        """Return the coefficients for these values, (sites, outputs)."""
        around = self._around
        if n_props := len(around.bins) - len(values):
            values = np.pad(values, [(0, n_props), (0, 0)])
        means = around.means(values)
        innovations = means.copy()
        loads = self._coarse.whiten_twice(self._precisions, means, innovations)
        loads += innovations
        if self._trend is None:
            return around.spread(loads)[: self._n_sites]
        noise = np.subtract(values, means[around.bins], order="C")
        loads += self._trend.whiten_twice(1 / self._smoothing, means, noise)
        return (noise + around.spread(loads))[: self._n_sites]
