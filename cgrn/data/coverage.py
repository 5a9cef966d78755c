"""New points in the region that some points cover."""

import numpy as np

from cgrn._native.matrices import distances, project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import spreads
from cgrn.tuned import validation as tuned

# Drawn once: the same points always get the same groups, and small fits pay for no generator.
_RANDOM, _MOST = np.random.default_rng(0), tuned.MATCHED_POINTS[-1]
_PLACES = (np.arange(1, _MOST + 1) * (5**0.5 - 1) / 2) % 1  # every prefix is evenly spread
_POOL_PLACES = (
    np.arange(tuned.MIXING_POOL) + _RANDOM.random(tuned.MIXING_POOL)
) / tuned.MIXING_POOL
_RANKS = _RANDOM.integers(int(tuned.NEARBY_SHARE * tuned.MIXING_POOL), size=(_MOST, 2))
_FRACTIONS = _RANDOM.dirichlet([2, 2, 2], _MOST)
_WITHIN_LEVELS = _RANDOM.random(_MOST)


def count_levels(table: Array) -> Indices:
    """Return the number of distinct values in each column."""
    ordered = np.sort(table, axis=0)
    return np.asarray(1 + (ordered[1:] != ordered[:-1]).sum(axis=0))


class Coverage:
    """Distinct points, seen with each input in units of its spread.

    Attributes
    ----------
    z : ndarray of shape (points, inputs)
    free : ndarray of int
        The inputs that take new values: all but constants, and flags of 0 and 1.
    """

    def __init__(self, points: Array) -> None:
        deviations = spreads(points)
        self.z = project(points, points[0], 1 / np.where(deviations > 0, deviations, np.inf))
        pool = (_POOL_PLACES * len(points)).astype(np.intp)
        self._pool, given = self.z[pool], points[pool]
        self._is_fixed = ((given == 0) | (given == 1)).all(axis=0) | (deviations == 0)
        self.free = np.flatnonzero(~self._is_fixed)

    def sample(self, count: int) -> Indices:
        """Return a fair sample of the points, with repeats if they are few."""
        return np.asarray((_PLACES[:count] * len(self.z)).astype(np.intp))

    def new_points(self, count: int) -> Array:
        """Return each point of a `sample` mixed with two others, in the coordinates of `z`."""
        pool, own, fractions = self._pool, self.z[self.sample(count)], _FRACTIONS[:count]
        # In single precision, so that the ties of a grid stay ties in any units.
        by_nearness = distances(own, pool).astype(np.float32).argsort(axis=1, kind="stable")
        others = pool[by_nearness[np.arange(count)[:, None], _RANKS[:count]]]
        mixed = fractions[:, :1] * own + (fractions[:, None, 1:] @ others)[:, 0]
        for column in self.free[count_levels(pool)[self.free] <= tuned.FEW_LEVELS]:
            levels = np.unique(pool[:, column])
            # Anywhere up to half way to the next level, on either side.
            edges = np.r_[levels[0], (levels[1:] + levels[:-1]) / 2, levels[-1]]
            level = np.searchsorted(edges[1:-1], own[:, column])
            within = np.roll(_WITHIN_LEVELS, column)[:count]
            mixed[:, column] = edges[level] + within * np.diff(edges)[level]
        return np.where(self._is_fixed, own, mixed)
