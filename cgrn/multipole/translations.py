"""The matrices that carry series from box to box.

Between boxes that do not touch, the kernel is a smooth function of x - y. Its Chebyshev series in
that difference, from samples, is rewritten in T_a(x) T_b(y). The entries fall geometrically with
the degrees, so the error of leaving out the small ones can be read off their size.
"""

from functools import cache, lru_cache
from math import ceil, hypot, log

import numpy as np

from cgrn._native.matrices import kernel_values
from cgrn._native.multipole import MAX_DEGREES
from cgrn._native.threads import for_each
from cgrn._native.translation import Translation
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel
from cgrn.multipole.geometry import term_places

_MOST_SAMPLES = 48  # on an axis
# Of the kernel's size. Smaller entries are mostly the rounding of the samples.
_ROUNDING = 2.0**-56
# Matrices are made this much finer than asked, as the next request may be a little finer too.
_MARGIN = 2

Offset = tuple[int, ...]


def _chebyshev_of(by_variable: Array, count: int) -> Array:
    """Return the series of T_0(u), T_1(u)..., on a last axis, given the matrices that make up u.

    u times a series s is ``by_variable[0] @ s + s @ by_variable[1]``.
    """
    left, right = by_variable
    series = np.zeros((count, *left.shape))
    series[0, 0, 0] = 1
    for k in range(1, count):
        times_u = left @ series[k - 1] + series[k - 1] @ right
        series[k] = times_u if k == 1 else 2 * times_u - series[k - 2]
    return np.ascontiguousarray(np.moveaxis(series, 0, 2)[:MAX_DEGREES, :MAX_DEGREES])


@cache
def _tables() -> tuple[Array, Array]:
    """Return T_k((x - y) / 2) as [a, b, k], and T_k((x + 1) / 2) as [a, k]."""
    times_x = (np.eye(_MOST_SAMPLES, k=1) + np.eye(_MOST_SAMPLES, k=-1)) / 2
    times_x[1, 0] = 1
    differences = _chebyshev_of(np.array([times_x, -times_x.T]) / 2, _MOST_SAMPLES)
    halves = _chebyshev_of(np.array([times_x, np.eye(_MOST_SAMPLES)]) / 2, MAX_DEGREES)
    return differences, halves[:, 0]


@lru_cache(8)
def shifts(rank: int, n_degrees: int) -> tuple[Translation, Translation]:
    """Return the exact maps from an upper child's moments to its parent's, and back for fields."""
    halves, places = _tables()[1], term_places(rank, n_degrees)
    upward, downward = for_each(
        lambda table: Translation(np.ones((1, 1, 1)), table[:, :, None].copy(), places, 2.0**-70),
        [halves.T, halves],
    )
    return upward, downward


def _between(kernel: Kernel, width: float, offset: Offset, negligible: float) -> Translation:
    rank, gap = len(offset), hypot(*(max(step - 1, 0) for step in offset))
    ends = width * np.linspace(0, hypot(*offset) + rank**0.5, 16)[:, None]
    along = abs(kernel_values(kernel, ends[:1], ends)[0])
    # The kernel is analytic within this Bernstein ellipse, and of about that size.
    decay, size = gap + hypot(gap, 1), max(along.max(), negligible)
    count = min(ceil(log(min(size / negligible, 1 / _ROUNDING)) / log(decay)) + 3, _MOST_SAMPLES)
    count = max(count, min(2 * kernel.order + 4, _MOST_SAMPLES))
    nodes = np.cos(np.linspace(0, np.pi, count))
    grid = np.stack(np.meshgrid(*(width * (step + nodes) for step in offset), indexing="ij"), -1)
    g = kernel_values(kernel, np.zeros((1, rank)), grid.reshape(-1, rank)).reshape(grid.shape[:-1])
    rounding = _ROUNDING * abs(g).max()
    for _ in range(rank):  # a cosine transform of each axis
        g = 2 * np.fft.irfft(g)[..., :count]
        g[..., :: count - 1] /= 2
        g = np.moveaxis(g, -1, 0)
    g = np.ascontiguousarray(g).reshape((1,) * (3 - rank) + g.shape)
    return Translation(g, _tables()[0], term_places(rank), max(negligible, rounding))


class Translations:
    """One kernel's matrices from moments to fields, kept as they are made."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        # An odd power of r is the same at every width, up to a factor.
        self._is_scale_free = not kernel.has_width and kernel.power % 2
        self._made: dict[tuple[float, Offset], tuple[float, Translation]] = {}

    def factor(self, width: float) -> float:
        """Return the factor that the matrices for boxes of this width lack."""
        return width**self.kernel.power if self._is_scale_free else 1.0

    def between(self, width: float, offsets: list[Offset], negligible: float) -> list[Translation]:
        """Return the matrices for boxes of a width at these offsets, down to `negligible`."""
        width, fineness = 1.0 if self._is_scale_free else width, negligible / _MARGIN
        keys = [(width, offset) for offset in offsets]
        missing = [key for key in keys if negligible < self._made.get(key, (np.inf,))[0]]
        if missing:
            new = for_each(lambda key: (fineness, _between(self.kernel, *key, fineness)), missing)
            self._made.update(zip(missing, new, strict=True))
        return [self._made[key][1] for key in keys]
