"""A Gaussian process at new points: its mean, and its variance by source.

With kriging weights b, the estimate b'y errs by the part of f that the weights miss, and by the
noise that they let through ([1], section 3.4):

    variance = signal part + noise part,    noise part = sum_i b_i^2 smoothing / w_i,

for a signal of variance 1. A few sites are solved for together, and many for each query apart.

References
----------
.. [1] N. Cressie, Statistics for Spatial Data, revised edition, Wiley, 1993.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.local import LocalFits
from cgrn._native.matrices import project
from cgrn._native.threads import for_ranges
from cgrn._native.types import Array
from cgrn.algebra.arrays import EPSILON, blocks_of, product
from cgrn.bases.kernels import KernelBasis, kernel_profile, kernel_size
from cgrn.data.observations import Observations
from cgrn.model.kernels import RADIAL, Kernel
from cgrn.multipole.sums import MAX_RANK
from cgrn.solvers.dense import DenseSolver
from cgrn.tuned import error_bars as tuned

_BLOCK_NUMBERS = 1 << 20
_MOST_HALVINGS = 20  # so that the cells of three axes are numbered in 64 bits


class Estimate(NamedTuple):
    """The mean, (points, outputs), and the two parts of its variance, (points, 1 or outputs)."""

    mean: Array
    of_signal: Array
    of_noise: Array


def _by_source(mean: Array, total: Array, of_noise: Array, rounding: float) -> Estimate:
    """Split a variance. Without noise, what is left at a site is the rounding of the kernels."""
    return Estimate(mean, np.maximum(total - of_noise, rounding * (of_noise == 0)), of_noise)


def is_in_space(basis: KernelBasis) -> bool:
    """Whether a few neighbours surround a point under this kernel."""
    return basis.kernel.kind == RADIAL and len(basis.W) <= MAX_RANK


class DenseKriging:
    """On all the sites. Of the basis, only the kernel, the metric and the polynomials count."""

    def __init__(self, basis: KernelBasis, sites: Observations, smoothing: float) -> None:
        self._basis = basis._replace(centers=basis.mapped(sites.points), points=sites.points)
        self._solver, self._smoothing = DenseSolver(self._basis, sites), smoothing
        self._rounding = EPSILON * kernel_size(basis.kernel, self._basis.centers)

    def __call__(self, points: Array) -> Estimate:
        """Return the estimate at these points, (points, inputs)."""
        basis, sites, n = self._basis, self._solver.sites, len(points)
        mean, (total, of_noise) = np.empty((n, sites.values.shape[1])), np.empty((2, n, 1))
        for rows in blocks_of(n, max(_BLOCK_NUMBERS // len(sites), 256)):
            designs = basis.at(points[rows]), basis.polynomials.at(points[rows])
            b, total[rows, 0] = self._solver.kriging(self._smoothing, *designs)
            mean[rows] = product(b.T, sites.values)
            of_noise[rows, 0] = self._smoothing / sites.dense_weights @ np.square(b)
        return _by_source(mean, total, of_noise, self._rounding)


class LocalKriging:
    """On each query's neighbours, in time and memory that are linear in the sites.

    In space, sites that differ only by noise are first pooled, and some neighbours come from
    sparser sets, so that they surround the query even if the nearest all lie on one line.
    """

    def __init__(self, basis: KernelBasis, sites: Observations, smoothing: float) -> None:
        assert isinstance(basis.kernel, Kernel), "local solves take one radial kernel"
        counts: tuple[int, ...] = (tuned.NEIGHBORS_ELSEWHERE,)
        if is_in_space(basis):
            sites, counts = pool_sites(basis, sites, smoothing), tuned.NEIGHBORS_IN_SPACE
        z, u = self._map(basis, sites.points)
        self._basis, self._values = basis, sites.values
        self._noise = smoothing / sites.dense_weights
        self._rounding = EPSILON * (size := kernel_size(basis.kernel, z))
        diagonal = self._noise + tuned.JITTER * size * basis.kernel.has_width
        self._fits = LocalFits(basis.kernel, z, diagonal, u, max(basis.kernel.min_degree, 0))
        draws = np.random.default_rng(0).geometric(1 - 1 / tuned.THINNING, len(z))
        levels = np.minimum(draws, len(counts)) - 1
        self._levels = [
            (members, KDTree(z[members], balanced_tree=False), min(count, len(members)))
            for level, count in enumerate(counts)
            if len(members := np.flatnonzero(levels == level).astype(np.int32))
        ]

    @staticmethod
    def _map(basis: KernelBasis, points: Array) -> tuple[Array, Array]:
        """Return the kernel's coordinates and the polynomials'."""
        return basis.mapped(points), project(points, basis.polynomials.shift, basis.polynomials.W)

    def __call__(self, points: Array) -> Estimate:
        """Return the estimate at these points, (points, inputs)."""
        n, size = len(points), sum(count for _, _, count in self._levels)
        mean, (total, of_noise) = np.empty((n, self._values.shape[1])), np.empty((2, n, 1))

        def solve(start: int, stop: int) -> None:
            z, u = self._map(self._basis, points[rows := slice(start, stop)])
            neighbors = np.column_stack(
                [
                    members.take(tree.query(z, k)[1], mode="clip")
                    for members, tree, k in self._levels
                ]
            )
            # A variance comes back negated if the neighbours cannot determine the polynomials.
            b, total[rows, 0] = self._fits.weights(z, u, neighbors)
            mean[rows] = np.einsum("ik,ikq->iq", b, self._values.take(neighbors, 0))
            of_noise[rows, 0] = np.einsum("ik,ik,ik->i", b, b, self._noise.take(neighbors))

        longest = _BLOCK_NUMBERS // (4 * size * mean.shape[1]) + 8
        for_ranges(solve, n, 300 * size + size**3 // 16, longest)
        return _by_source(mean, abs(total), of_noise, self._rounding)


def pool_sites(basis: KernelBasis, sites: Observations, smoothing: float) -> Observations:
    """Return the sites, with those of a cell replaced by their mean where noise hides the change.

    The mean of f at a distance r on either side of a point differs from f there with variance
    3/2 G(0) - 2 G(r) + 1/2 G(2 r). Cells are halved until that is small beside their noise.
    """
    z, weights = basis.mapped(sites.points), sites.dense_weights
    z -= z.min(axis=0)
    labels, open_sites, side = np.arange(len(z)), np.arange(len(z)), z.max() * (1 + 1e-9)
    for _ in range(_MOST_HALVINGS if smoothing and side else 0):
        side /= 2
        loss = kernel_profile(basis.kernel, side * np.array([0, 0.5, 1])) @ [1.5, -2, 0.5]
        if 2 * loss * weights.min() > tuned.POOLING_LOSS * smoothing:
            continue
        keys = (z[open_sites] / side).astype(np.int64) @ 2 ** (_MOST_HALVINGS * np.arange(len(z.T)))
        _, first, cell, counts = np.unique(keys, True, True, True)
        is_pooled = loss * np.bincount(cell, weights[open_sites]) <= tuned.POOLING_LOSS * smoothing
        labels[open_sites] = np.where(is_pooled[cell], open_sites[first[cell]], open_sites)
        if not len(open_sites := open_sites[~(is_pooled | (counts == 1))[cell]]):
            break
    cell = np.unique(labels, return_inverse=True)[1]
    totals = np.asarray(np.bincount(cell, weights), np.float64)

    def means(table: Array) -> Array:
        sums = [np.bincount(cell, weights * column) for column in (table - table[0]).T]
        return np.asarray(table[0] + np.column_stack(sums) / totals[:, None])

    return Observations(means(sites.points), means(sites.values), totals)
