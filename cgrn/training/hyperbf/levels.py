"""What a fit does between the levels of an input, where no site can be left out to show it."""

from typing import Any

import numpy as np
from scipy import linalg

from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import monomials
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import apply_map, product
from cgrn.bases.kernels import kernel_values
from cgrn.bases.polynomials import n_monomials
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.tuned import THIN
from cgrn.tuned import hyperbf as tuned


class Levels:
    """The distinct values of each input, of standardized points.

    Attributes
    ----------
    gaps : ndarray of shape (inputs,)
        The usual distance from one level to the next; 0 for an input of only two.
    coarse : dict
        The levels of each input that has few, and can lie between them.
    """

    def __init__(self, points: Array) -> None:
        levels = [np.unique(column) for column in points.T]
        self.gaps = np.array([np.median(np.diff(own)) if len(own) > 2 else 0 for own in levels])
        most = min(tuned.FEW_LEVELS, len(points) // 2)
        self.coarse = {j: own for j, own in enumerate(levels) if 2 <= len(own) <= most}
        if self.coarse:
            # An input that the others determine, as a category's columns do, cannot move alone.
            flat = linalg.null_space(np.atleast_2d(np.cov(points.T)), 100 * THIN**2)
            self.coarse = {j: own for j, own in self.coarse.items() if flat[j] @ flat[j] < THIN}

    def narrowness(self, W: Array) -> tuple[float, Array]:
        """Return a penalty for not reaching from one level to the next, and its gradient by W.

        On a grid, a kernel that reaches only along its own line has a small leave-one-out error,
        and is useless between the lines. The penalty is sum_j max(log(|W[:, j]| gaps[j]), 0)^2.
        """
        lengths = np.sqrt(np.square(W).sum(axis=0)) + 1e-100
        excess = np.log(np.maximum(lengths * self.gaps, 1))
        return float(excess @ excess), 2 * excess * W / lengths**2

    def spanned(self) -> list[int]:
        """Return the coarse inputs, if a block has room for every combination of their levels."""
        count = np.prod([float(len(own)) for own in self.coarse.values()])
        return list(self.coarse) if count <= tuned.SPANNED_LEVELS else []


class Band:
    """Lines along each coarse input, on which f should stay between its values at the levels.

    Each line runs through a site, and has a point at every level and one halfway to the next. The
    band is their range at the levels, widened at each end by one of `BAND_SLACKS`.
    """

    def __init__(self, levels: Levels, sites: Array) -> None:
        self._shapes, lines = [], []
        for j, own in levels.coarse.items():
            places = np.concatenate([own, (own[1:] + own[:-1]) / 2])
            count = max(tuned.BAND_POINTS // (len(levels.coarse) * len(places)), tuned.BAND_LINES)
            line = np.repeat(sites[:: -(-len(sites) // count), None], len(places), axis=1)
            line[..., j] = places
            self._shapes.append(line.shape[:2])
            lines.append(line.reshape(-1, sites.shape[1]))
        self.points = np.concatenate(lines)

    def excess(self, values: Array) -> tuple[float, Array]:
        """Return the mean square by which values at the points leave the band, and its gradient.

        That is for the worst of the inputs, since a new point lies between the levels of them all.
        """
        worst, gradient, start = 0.0, np.zeros_like(values), 0
        for n_lines, n_places in self._shapes:
            rows, n_levels = slice(start, start := start + n_lines * n_places), n_places // 2 + 1
            lines = values[rows].reshape(n_lines, n_places, -1)
            slack = tuned.BAND_SLACKS[n_levels > 2]
            ends: list[Indices] = [
                f(lines[:, :n_levels], 1)[:, None] for f in (np.argmin, np.argmax)
            ]
            low, high = (np.take_along_axis(lines, end, 1) for end in ends)
            below = np.maximum(low - slack * (high - low) - lines[:, n_levels:], 0)
            above = np.maximum(lines[:, n_levels:] - high - slack * (high - low), 0)
            if (square := float(np.square(above - below).mean())) > worst:
                by_lines, places = np.zeros_like(lines), np.arange(n_places)[:, None]
                by_lines[:, n_levels:] = above - below
                under, over = below.sum(axis=1, keepdims=True), above.sum(axis=1, keepdims=True)
                by_lines += (places == ends[0]) * (under + slack * (under + over))
                by_lines -= (places == ends[1]) * (over + slack * (under + over))
                worst, gradient[:] = square, 0
                gradient[rows] = by_lines.reshape(-1, values.shape[1]) * 2 / above.size
        return worst, gradient

    def score(self, kernel: Kernel, W: Array, degree: int, sites: Observations, c: Array) -> Any:
        """Return the `excess` of a fit with these coefficients, and its gradients by c and by W.

        Its polynomial is the least-squares fit to what the kernels leave of the sites' values.
        """
        points, m = np.vstack([self.points, sites.points]), len(self.points)
        design = kernel_values(kernel, z := apply_map(W, points), z[m:])
        P, sums = monomials(points, n_monomials(degree, points.shape[1])), product(design, c)
        to_d = sites.weighted(np.linalg.pinv(sites.weighted(P[m:]), THIN).T.astype(float))
        square, by_values = self.excess(sums[:m] + P[:m] @ (to_d.T @ (sites.values - sums[m:])))
        by_sums = np.vstack([by_values, -to_d @ (P[:m].T @ by_values)])
        by_z, by_t = kernel_gradients(kernel, z, z[m:], by_sums, np.ascontiguousarray(c.T))
        by_W = product(by_z.T, points) + product(by_t.T, sites.points)
        return square, product(design.T, by_sums), by_W
