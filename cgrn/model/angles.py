"""Arithmetic on circles, and the arcs that samples cover."""

from math import log

import numpy as np

from cgrn._native.types import Array
from cgrn.model.kinds import DEGREES, Category, Kinds, Periodic, Sphere

# A gap between angles is a hole in the data if even draws would leave one so wide this rarely.
_CHANCE_OF_GAP = 1e-3
_EPS = float(np.finfo(np.float64).eps)


def periods(kinds: Kinds) -> dict[int, float]:
    """Return the period of each column that has one, longitudes too."""
    found = {j: kind.period for j, kind in enumerate(kinds) if isinstance(kind, Periodic)}
    return found | {kind.longitude: DEGREES for kind in kinds if isinstance(kind, Sphere)}


def nearest(x: Array, period: float) -> Array:
    """Return x less the nearest multiple of the period, exactly."""
    rest = np.fmod(x, period)
    return np.asarray(rest - period * np.rint(rest / period))


def wrap(x: Array, period: float, start: float) -> Array:
    """Return x brought into [start, start + period)."""
    end = start + period
    turned = start + np.mod(x - start, period)
    return np.where((start <= x) & (x < end), x, np.where(turned >= end, start, turned))


def cos_sin(x: Array, period: float) -> tuple[Array, Array]:
    """Return the cosine and the sine of 2 pi x / period, which are exactly 0 where they should."""
    turns = nearest(x, period) / period
    size = abs(turns)
    folded = np.copysign(np.minimum(size, 0.5 - size), turns)
    return np.sin(2 * np.pi * (0.25 - size)), np.sin(2 * np.pi * folded) + 0.0


def difference(kinds: Kinds, a: Array, b: Array) -> Array:
    """Return a - b for arrays (..., columns): the short way round, where a column is periodic."""
    result: Array = np.subtract(a, b, dtype=np.float64)
    for j, period in periods(kinds).items():
        result[..., j] = nearest(result[..., j], period)
    return result


def _arc(angles: Array, period: float) -> tuple[float, float]:
    """Return the ends of the shortest arc through the angles, or of a turn if it has no hole.

    n even draws leave a gap over a share g of the circle with a chance of about n (1 - g)^(n - 1):
    Fisher, "Tests of significance in harmonic analysis", Proc. R. Soc. A 125, 1929.
    """
    least = float(angles.min())
    turned = np.unique(wrap(angles, period, least))
    gaps, n = np.diff(turned, append=least + period), len(turned)
    last = int(gaps.argmax())
    covered = 1 - gaps[last] / period
    if covered > 0 and log(n) + (n - 1) * log(covered) > log(_CHANCE_OF_GAP):
        start = period / 2 * np.floor(least / (period / 2))  # 0 or -180, as the user counts
        return float(start), float(start + period)
    if last == n - 1:
        return least, float(turned[-1])
    return float(turned[last + 1]), float(turned[last] + period)


def unwrap(kinds: Kinds, points: Array) -> Array:
    """Return points (n, inputs) with each circle cut where the points leave it empty."""
    result = np.array(points, np.float64)
    for j, period in periods(kinds).items():
        middle = sum(_arc(result[:, j], period)) / 2
        result[:, j] -= period * np.rint((result[:, j] - middle) / period)
    return result


def enclose(kinds: Kinds, points: Array) -> tuple[Array, Array]:
    """Return the lower and upper corners of the box of points (n, inputs), for a `Domain`.

    A periodic input gets the arc that the points cover, and a category all of its codes.
    """
    lower, upper = points.min(axis=0), points.max(axis=0)
    for j, period in periods(kinds).items():
        first, last = _arc(points[:, j], period)
        is_as_given = (first, last) == (lower[j], upper[j]) or last >= first + period
        # Turning a point into the arc rounds it.
        slack = 0 if is_as_given else 4 * _EPS * (max(-lower[j], upper[j]) + period)
        lower[j], upper[j] = first - slack, last + slack
    for j, kind in enumerate(kinds):
        if isinstance(kind, Category):
            lower[j], upper[j] = kind.codes[[0, -1]]
    return lower, upper
