"""A sparse approximation to the map from values to coefficients.

This is Vecchia's approximation [1-3]. With the sites in order from coarse to fine,

    (K + diag(noise))^-1 ~ U'DU,    U = I - W,

where row i of W holds the kriging weights that predict site i from its nearest earlier sites, and
D_ii is the inverse variance of that prediction's error. The near sites screen off the rest.

Noise spoils the screening. So sites that smoothing blurs together enter by their bin's mean, and
what is left within the bins, less the local trend, is taken for noise.

References
----------
.. [1] A. V. Vecchia, "Estimation and model identification for continuous spatial processes",
   J. Royal Statistical Society B 50(2), 297-312, 1988.
.. [2] A. C. Faul, G. Goodsell and M. J. D. Powell, "A Krylov subspace algorithm for multiquadric
   interpolation in many dimensions", IMA J. Numerical Analysis 25(1), 1-24, 2005.
.. [3] F. Schafer, M. Katzfuss and H. Owhadi, "Sparse Cholesky factorization by Kullback-Leibler
   minimization", SIAM J. Scientific Computing 43(3), A2019-A2046, 2021.
"""

import numpy as np

from cgrn import tuned
from cgrn._native.local import LocalFits, whiten_twice
from cgrn._native.threads import for_each, for_ranges
from cgrn._native.types import Array, Table
from cgrn.algebra.arrays import blocks_of
from cgrn.solvers.iterative.neighborhoods import Orderings

# A block is one thread's at a time. Their number is fixed, so that threads change no sum.
_BLOCKS, _LEAST_ROWS = 4, 10_000


class Predictions:
    """Each point's kriging weights W, (points, neighbours), and the variance that they leave."""

    def __init__(self, fits: LocalFits, points: Array, features: Array, neighbors: Table) -> None:
        n, size = neighbors.shape
        self.weights, self.variances, self.neighbors = np.empty((n, size)), np.empty(n), neighbors

        def solve(start: int, stop: int) -> None:
            rows = slice(start, stop)
            self.weights[rows], signed = fits.weights(points[rows], features[rows], neighbors[rows])
            self.variances[rows] = abs(signed)

        for_ranges(solve, n, size**3 // 16 + 1, longest=1024)

    def whiten_twice(self, precisions: Array, means: Array, values: Array) -> Array:
        """Overwrite `values` with v = precisions * (values - W @ means), and return -W.T @ v.

        With values = means, the sum of the two is U'DU @ means.
        """

        def block(rows: slice) -> Array:
            matrix, result = (self.weights[rows], self.neighbors[rows]), np.zeros(means.shape)
            whiten_twice(*matrix, precisions[rows], means, values[rows], result)
            return result

        size = max(-(-len(values) // _BLOCKS), _LEAST_ROWS)
        total, *others = for_each(block, blocks_of(len(values), size))
        for other in others:
            total += other
        return total


class Preconditioner:
    """The approximate inverse for a positive noise at each site, (sites,)."""

    def __init__(self, sites: Orderings, noise: Array) -> None:
        self._n_sites, n_ghosts = len(noise), len(sites.points) - len(noise)
        self._noise = noise = np.append(noise, [1e-30 * noise.min()] * n_ghosts)
        self._around = around = sites.neighborhoods(noise)
        of_bins, degree = around.means(around.fractions * noise), min(around.n_null - 1, 1)
        fits = LocalFits(sites.kernel, around.points, of_bins, around.features, degree)
        self._coarse = Predictions(fits, around.points, around.features, around.earlier)
        variances, is_predicted = self._coarse.variances + of_bins, around.turns >= around.n_null
        self._precisions = np.where(is_predicted, 1 / variances, 0)
        logs = np.log(variances).sum(where=is_predicted) + np.log(noise).sum()
        # Of the matrix with its border of polynomials, up to sign.
        self.log_determinant = float(2 * around.log_volume + logs - np.log(of_bins).sum())
        self._trend = None
        if (n_bins := len(around.points)) < len(noise):
            table = around.nearest(np.full(n_bins, n_bins, np.int32), tuned.TREND_NEIGHBORS)
            self._trend = Predictions(fits, sites.points, sites.P[:, 1:].copy(), table[around.bins])
            self._trend.weights -= around.means(self._trend.weights)[around.bins]

    def diagonal(self) -> Array:
        """Return about the diagonal of the map."""
        D, fractions = self._precisions, self._around.fractions
        columns = zip(self._coarse.neighbors.T, self._coarse.weights.T, strict=True)
        of_bins = D + sum(np.bincount(j.clip(0), D * w * w, len(D)) for j, w in columns)
        diagonal = (1 - fractions) / self._noise + fractions**2 * of_bins[self._around.bins]
        return np.asarray(diagonal[: self._n_sites])

    def __call__(self, values: Array) -> Array:
        """Return the coefficients for these values, (sites, outputs)."""
        around = self._around
        if n_ghosts := len(around.bins) - len(values):
            values = np.pad(values, [(0, n_ghosts), (0, 0)])
        innovations = (means := around.means(values)).copy()
        c = self._coarse.whiten_twice(self._precisions, means, innovations)
        c += innovations
        if self._trend is None:
            return np.asarray(around.averaging.T @ c)[: self._n_sites]
        within = np.subtract(values, means[around.bins], order="C")
        c += self._trend.whiten_twice(1 / self._noise, means, within)
        return np.asarray(within + around.averaging.T @ c)[: self._n_sites]
