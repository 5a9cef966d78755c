"""A sparse approximation to the map from values to coefficients.

Order the sites from coarse to fine. What is new in each value, given all the earlier ones, is
independent of what is new in the others; so the inverse of the matrix is U'DU, where U takes values
to those innovations and D holds their inverse variances. The nearest earlier sites screen off the
rest, so a small fit gives each row of U (Vecchia, 1988; Faul, Goodsell and Powell, 2005).

Noise spoils the screening. So sites that smoothing blurs together enter by their bin's mean, and
what is left within the bins, less the local trend, is taken for noise.
"""

import numpy as np
from scipy import linalg, sparse

from cgrn._native.hierarchy import Hierarchy
from cgrn._native.local import LocalFits
from cgrn._native.threads import for_ranges
from cgrn._native.types import Array, Indices, Table
from cgrn.model.kernels import Kernel

# The coarsest sites join every neighbourhood, which keeps one along a line solvable.
_ANCHORS = 8
_TREND_SIZE = 24


def _size(kernel: Kernel, rank: int) -> int:
    """Return how many neighbours predict a site. A smoother kernel is screened less by each."""
    base, by_order = {1: (12, 2), 2: (28, 12), 3: (80, 16)}[rank]
    return base + by_order * (1 if kernel.has_width else min(kernel.order, 3))


class Neighborhoods:
    """Bins, in an order that keeps neighbours close in memory, and the bins that predict each."""

    def __init__(
        self, kernel: Kernel, points: Array, P: Array, bins: Indices, weights: Array
    ) -> None:
        shares = weights / np.bincount(bins, weights)[bins]
        self.averaging = sparse.csr_array((shares, (bins, np.arange(len(bins)))))
        self.shares, self.n_null = shares, P.shape[1]
        # The first pivots determine the polynomials, so that every later bin can be predicted.
        triangle, pivots = linalg.qr(self.means(P).T, mode="r", pivoting=True)
        self.log_volume = float(np.log(np.maximum(abs(triangle.diagonal()), 1e-300)).sum())
        self._hierarchy = Hierarchy(self.means(points), pivots[: self.n_null].astype(np.intp))
        self.averaging, self.turns = self.averaging[self._hierarchy.order], self._hierarchy.turns
        self.points, self.features = self.means(points), self.means(P[:, 1:])
        places = np.empty_like(self._hierarchy.order)
        places[self._hierarchy.order] = np.arange(len(places))
        self.bins = places[bins]
        self.earlier = self.nearest(self.turns, _size(kernel, points.shape[1]))

    def means(self, table: Array) -> Array:
        """Return each bin's mean of the sites' rows."""
        return np.asarray(self.averaging @ table)

    def nearest(self, before: Table, size: int) -> Table:
        """Return for each bin about `size` of those whose turn is `before` its entry, or -1."""
        anchors = np.flatnonzero(self.turns < max(_ANCHORS, 2 * self.n_null))
        table = np.empty((len(before), size + max(len(anchors) - _ANCHORS, 0)), np.int32)
        table[:, : len(anchors)] = anchors
        early = np.flatnonzero(before < len(anchors))
        table[early, : len(anchors)] = np.where(
            self.turns[anchors] < before[early, None], anchors, -1
        )
        self._hierarchy.nearest(before, len(anchors), table[:, len(anchors) :])
        return table


def _predictions(
    fits: LocalFits, points: Array, features: Array, neighbors: Table, n_bins: int
) -> tuple[sparse.csr_array, Array]:
    """Return the map from the bins' means to their predictions at the points, and its variances."""
    n, size = neighbors.shape
    weights, variances, columns = np.empty((n, size)), np.empty(n), np.empty_like(neighbors)

    def solve(start: int, stop: int) -> None:
        rows = slice(start, stop)
        weights[rows], variances[rows] = fits.weights(points[rows], features[rows], neighbors[rows])
        np.maximum(neighbors[rows], 0, out=columns[rows])

    for_ranges(solve, n, size**3 // 16 + 1)
    starts = np.arange(0, n * size + 1, size, dtype=sparse.get_index_dtype(maxval=n * size))
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (n, n_bins)), abs(variances)


class Preconditioner:
    """The approximate inverse for one smoothing at each site."""

    def __init__(
        self, kernel: Kernel, around: Neighborhoods, points: Array, P: Array, smoothing: Array
    ) -> None:
        self._around, n_bins = around, len(around.points)
        noise = around.means(around.shares * smoothing)
        fits = LocalFits(kernel, around.points, noise, around.features, min(around.n_null - 1, 1))
        self._coarse, variances = _predictions(
            fits, around.points, around.features, around.earlier, n_bins
        )
        self._precisions = np.where(around.turns < around.n_null, 0, 1 / (variances + noise))
        # Of the matrix with its border of polynomials, up to sign.
        self.log_determinant = 2 * around.log_volume + float(
            np.log(variances + noise).sum(where=around.turns >= around.n_null)
            + np.log(smoothing).sum()
            - np.log(noise).sum()
        )
        self._trend, self._smoothing = None, smoothing[:, None]
        if n_bins < len(points):
            table = around.nearest(np.full(n_bins, n_bins, np.int32), _TREND_SIZE)[around.bins]
            self._trend = _predictions(fits, points, P[:, 1:].copy(), table, n_bins)[0]

    def diagonal(self) -> Array:
        """Return about the diagonal of the map."""
        around, shares = self._around, self._around.shares
        of_bins = self._precisions + self._coarse.power(2).T @ self._precisions
        return np.asarray((1 - shares) / self._smoothing[:, 0] + shares**2 * of_bins[around.bins])

    def __call__(self, residuals: Array) -> Array:
        """Return the coefficients for these values, (sites, outputs)."""
        around = self._around
        means = around.means(residuals)
        loads = self._precisions[:, None] * (means - self._coarse @ means)
        loads -= self._coarse.T @ loads
        if self._trend is None:
            return np.asarray(around.averaging.T @ loads)
        noise = residuals - self._trend @ means
        noise -= around.means(noise)[around.bins]
        noise /= self._smoothing
        return np.asarray(noise + around.averaging.T @ (loads - self._trend.T @ noise))
