"""A centre at each of tens of thousands of sites in many dimensions, with no matrix.

Conjugate gradients solve (K + smoothing / w) c = y by exact sums. Their preconditioner is Vecchia's
approximation of the inverse [1]: sites come in a random order, and each compact group is predicted
from the nearest of those before it, not from them all [2]. It suits rough kernels and noisy data,
whose equations need only a few digits.

References
----------
.. [1] A. V. Vecchia, "Estimation and model identification for continuous spatial processes",
   Journal of the Royal Statistical Society B 50(2), 297-312, 1988.
.. [2] J. Guinness, "Permutation and grouping methods for sharpening Gaussian process
   approximations", Technometrics 60(4), 415-429, 2018.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from cgrn._native.matrices import distances
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, apply_map, column_dots
from cgrn.algebra.threads import map_blocks
from cgrn.bases.kernels import KernelSum, kernel_sums, kernel_values
from cgrn.data.observations import Observations
from cgrn.tuned import auto as tuned


class VecchiaSolver:
    """Solves at sites that are in a random order, for a sum of positive definite kernels."""

    def __init__(self, kernel: KernelSum, sites: Observations, smoothing: float) -> None:
        self._kernel, self._sites, self._noise = kernel, sites, smoothing / sites.dense_weights
        self._mapped = [apply_map(A, sites.points) for _, A in kernel.summands]
        self._z = np.hstack(
            [np.sqrt(t) * z for t, z in zip(kernel.theta, self._mapped, strict=True)]
        )
        start = min(tuned.FIRST_SITES, len(sites))
        groups = [(np.arange(start), 0)]
        while start < len(sites):
            stop = min(int(tuned.LEVEL_GROWTH * start), len(sites))
            order = start + KDTree(self._z[start:stop], tuned.GROUP_SITES // 4).indices
            count = -(-len(order) // tuned.GROUP_SITES)
            groups += [(group, start) for group in np.array_split(order, count)]
            start = stop
        self._factors = map_blocks(lambda job: self._factor(*job), groups)

    def _factor(self, group: Indices, n_earlier: int) -> tuple[Indices, Array]:
        """Return the group after its neighbours, and its columns of their inverse factor."""
        sites = group
        if n_earlier:
            # Each site of the group gets its share, however sparse its own surroundings are.
            gaps = distances(self._z[group], self._z[:n_earlier])
            gaps /= gaps.min(axis=1, keepdims=True) + TINY**0.5
            nearest = np.argpartition(gaps.min(axis=0), tuned.GROUP_NEIGHBORS)
            sites = np.append(nearest[: tuned.GROUP_NEIGHBORS], group)
        matrix = kernel_values(self._kernel, x := self._sites.points[sites], x)
        matrix[np.diag_indices(len(sites))] += self._noise[sites]
        factor = linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
        last = np.eye(len(sites), len(group), len(group) - len(sites))
        return sites, linalg.solve_triangular(factor, last, check_finite=False)

    def _precondition(self, residuals: Array) -> Array:
        result = np.zeros_like(residuals)
        for sites, columns in self._factors:
            result[sites] += columns @ (columns.T @ residuals[sites])
        return result

    def _multiply(self, c: Array) -> Array:
        sums = self._noise[:, None] * c
        for (G, _), theta, z in zip(*self._kernel[1:3], self._mapped, strict=True):
            sums += theta * kernel_sums(G, z, z, c)
        return sums

    def solve(self, goal: Array, start: Array | None, has_time: Callable[[], bool]) -> Array:
        """Return c, (sites, outputs), once each output's RMS residual is within its `goal`.

        After `MOST_STEPS`, or when time is up, it is the c of least residual so far.
        """
        values = self._sites.values
        c = np.zeros_like(values) if start is None else start
        residuals = values if start is None else values - self._multiply(c)
        best, least = c.copy(), np.sqrt(np.square(residuals).mean(axis=0))
        direction, before = np.zeros_like(c), np.ones(len(goal))
        with progress("solving", tuned.MOST_STEPS, show=True) as report:
            for step in range(tuned.MOST_STEPS):
                if np.all(least <= goal) or (step and not has_time()):
                    break
                size = column_dots(residuals, guess := self._precondition(residuals)) + TINY
                image = self._multiply(direction := guess + size / before * direction)
                length = size / (column_dots(direction, image) + TINY)
                c, residuals, before = c + length * direction, residuals - length * image, size
                is_better = (now := np.sqrt(np.square(residuals).mean(axis=0))) < least
                best[:, is_better], least = c[:, is_better], np.minimum(now, least)
                report(step + 1)
        return best
