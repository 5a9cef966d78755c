"""Points between the samples, where a design with gaps says nothing about a ridge network.

On a few levels, or along tracks, many sums of ridges match every sample, held-out ones included,
and differ by any amount in between. Probes in the gaps show that, and lightly weighted rows at them
(pseudo-observations) choose the sum nearest to a simple interpolant.
"""

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import monomials
from cgrn._native.types import Array, Indices
from cgrn.bases.polynomials import n_monomials


class Probes:
    """Random points q = Σ aⱼ xⱼ, each a convex combination of a few sites around it.

    Its reference value is p(q) + Σ aⱼ rⱼ, where p is the least-squares quadratic of the sites (a
    plane if they are too few) and r is what it leaves.
    """

    def __init__(self, x: Array, random: np.random.Generator) -> None:
        self._corners, self._fractions = _surround(x, random)
        is_few = n_monomials(2, x.shape[1]) - 1 <= min(
            tuned.MOST_TREND_TERMS, len(x) / tuned.SITES_PER_TREND_TERM
        )
        count = n_monomials(1 + is_few, x.shape[1])
        at_sites, at_probes = (monomials(rows, count)[:, 1:] for rows in (x, self.between(x)))
        self._trend = at_sites - at_sites.mean(axis=0)
        self._curvature = at_probes - self.between(at_sites)
        self._inverse = np.linalg.pinv(self._trend, tuned.TREND_CUTOFF)

    def __len__(self) -> int:
        return len(self._corners)

    def between(self, rows: Array) -> Array:
        """Interpolate linearly, from (sites, columns) to (probes, columns)."""
        first: Array = rows[0]  # about which constant columns stay exact
        return first + self._mixed(rows[self._corners] - first)

    def reference_values(self, values: Array) -> Array:
        """Return the reference values (probes, outputs) for values at the sites."""
        return self.between(values) + self._curvature @ self._coefficients(values)

    def scatter(self, values: Array) -> Array:
        """Return how far the r around a probe lie from their mean, as an RMS for each output."""
        r = values - self._trend @ self._coefficients(values)
        squares = self._mixed((r[self._corners] - self.between(r)[:, None]) ** 2)
        return np.asarray(np.sqrt(squares.mean(axis=0)))

    def _mixed(self, at_corners: Array) -> Array:
        return np.asarray(np.einsum("pc,pck->pk", self._fractions, at_corners))

    def _coefficients(self, values: Array) -> Array:
        offsets: Array = values - values[0]
        return np.asarray(self._inverse @ (offsets - offsets.mean(axis=0)))


def _surround(x: Array, random: np.random.Generator) -> tuple[Indices, Array]:
    """Return the sites (probes, corners) around random targets, and their weights a.

    Each corner is the site nearest to the mirror image, in the target, of the mixture so far. A
    site's own neighbours would never leave its track.
    """
    count = int(np.clip(2 * len(x), *tuned.RIDGE_PROBES))
    some = x[random.integers(len(x), size=(4, count))]
    targets = random.uniform(some.min(axis=0), some.max(axis=0))
    half_squares = np.sum(x**2, axis=1) / 2
    fractions, mixture = np.zeros((count, tuned.PROBE_CORNERS)), targets
    corners = np.zeros(fractions.shape, np.intp)
    for j in range(tuned.PROBE_CORNERS):
        nearness = (2 * targets - mixture) @ x.T - half_squares
        if j:
            nearness[np.arange(count), corners[:, 0]] = -np.inf
        corners[:, j] = np.argmax(nearness, axis=1)
        ray, t = x[corners[:, j]] - mixture, np.ones(count)
        if j:
            t = np.sum((targets - mixture) * ray, axis=1) / (np.sum(ray**2, axis=1) + 1e-30)
        fractions[:, j] = t = t.clip(0, 1)
        fractions[:, :j] *= 1 - t[:, None]
        mixture = mixture + t[:, None] * ray
    return corners, fractions
