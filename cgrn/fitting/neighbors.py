"""A separate fit for each query, to its nearest points."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from cgrn._native.local import LocalFits
from cgrn._native.matrices import distances, kernel_values, project
from cgrn._native.threads import for_ranges
from cgrn._native.types import Array, Indices
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.metrics import spreads
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.span import Span
from cgrn.fitting.exact.system import System, weights_of
from cgrn.fitting.outcome import LENIENT_TOL, IllConditioned, ill_conditioned
from cgrn.model.kernels import Kernel
from cgrn.model.network import Network
from cgrn.model.queries import as_floats, real_numbers

# Larger fits leave the cache when solved side by side, and LAPACK is then faster one at a time.
_MOST_BATCHED = 256
_BLOCK_NUMBERS = 1 << 18
_CHECKED_NEIGHBORS = 2000
# Multiples of the kernel's size, added to the smoothing of a neighbourhood that does not solve.
_JITTERS = (0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-3)


def typical_radius(points: Array, size: int) -> float:
    """Return how far a point's neighbourhood reaches; infinity if it is all copies."""
    some = points[:: len(points) // 8 + 1]
    radii = [np.partition(distances(point[None], points)[0], size)[size] for point in some]
    return float(np.median(radii)) or np.inf


def polynomial_coordinates(points: Array, span: Span, radius: float) -> tuple[Array, Array]:
    """Return the shift and the map: the span's, if the points are as flat to a neighbourhood."""
    if span.directions is not None:
        along = project(points, span.shift, span.W) @ span.directions.T
        if abs(points - span.shift - along).max() <= 1e-3 * radius:
            return span.shift, span.W
    return np.median(points[:: len(points) // 64 + 1], axis=0), np.full(
        points.shape[1], 1 / radius or 1.0
    )


class LocalModel(NamedTuple):
    """G(epsilon |x - t|), and the polynomials in u = span (x - shift)."""

    kernel: Kernel
    epsilon: float
    degree: int
    shift: Array
    span: Array


class NeighborFits:
    """Values (points, outputs), with a smoothing at each point, to be fitted `size` at a time."""

    def __init__(
        self, model: LocalModel, points: Array, values: Array, smoothing: Array, size: int
    ) -> None:
        self._kernel, epsilon, self._degree, self._origin, self._span = model
        self._W = np.full(points.shape[1], epsilon)
        self._points, self._values, self._smoothing = points, values, smoothing
        # Half the time goes to this tree. Built otherwise, it would break ties unlike SciPy's fits.
        self._size, self._tree = min(size, len(points)), KDTree(points)
        self._mapped = self._map(points)

    def _map(self, x: Array) -> tuple[Array, Array]:
        """Return the kernel's coordinates and the polynomials'."""
        return project(x, self._origin, self._W), project(x, self._origin, self._span)

    def check(self, tol: float) -> None:
        """Raise IllConditioned if the fits miss a sample of the points that they interpolate."""
        exact = np.flatnonzero(abs(self._smoothing) < 1e-150)
        some = exact[:: len(exact) // max(_CHECKED_NEIGHBORS // self._size, 2) + 1]
        if len(some):
            errors = (
                np.hypot.reduce(self(self._points[some]) - self._values[some]) / len(some) ** 0.5
            )
            scale = np.maximum(spreads(self._values), 1e-10 * abs(self._values[0]) + 1e-300)
            if not (misfit := float((errors / scale).max())) <= tol:
                raise ill_conditioned(self._kernel, misfit, tol)

    def __call__(self, queries: ArrayLike) -> Array:
        """Return the values at x, (queries, outputs). They are NaN where a query is not finite."""
        x = as_floats(real_numbers(queries))
        size, q = self._size, self._values.shape[1]
        result = np.full((len(x), q), np.nan)
        z, features = self._mapped
        fits = LocalFits(self._kernel, z, self._smoothing, features, self._degree)

        order = self._by_cell(x)

        def evaluate(start: int, stop: int) -> None:
            rows = order[start:stop]
            neighbors = self._tree.query(x[rows], size)[1].reshape(len(rows), size)
            is_unsolved = np.ones(len(rows), bool)
            if len(rows) and size <= _MOST_BATCHED:
                weights, variances = fits.weights(*self._map(x[rows]), neighbors.astype(np.int32))
                result[rows] = np.einsum("ik,ikq->iq", weights, self._values.take(neighbors, 0))
                is_unsolved = ~(variances > 0) | self._is_remote(x[rows], neighbors)
            if is_unsolved.any():
                self._solve_apart(x, rows[is_unsolved], np.sort(neighbors[is_unsolved]), result)

        for_ranges(
            evaluate, len(order), 300 * size + size**3 // 16, _BLOCK_NUMBERS // (size * q) + 8
        )
        return result

    def _by_cell(self, x: Array) -> Indices:
        """Return the usable queries with near ones together, so that their points stay in cache."""
        rows = np.flatnonzero(np.einsum("ij,ij->i", x, x) < 1e300)
        lower, upper, keys = self._tree.mins, self._tree.maxes, np.zeros(len(rows), np.uint16)
        axes = np.flatnonzero(upper > lower)[: 3 if len(rows) > 1000 else 0]
        for axis in axes:
            cells = 2 ** (15 // len(axes))
            share = (x[rows, axis] - lower[axis]) / (upper[axis] - lower[axis])
            keys = keys * cells + (share.clip(0, 1) * (cells - 1)).astype(np.uint16)
        return rows[np.argsort(keys, kind="stable")]

    def _is_remote(self, x: Array, neighbors: Indices) -> NDArray[np.bool_]:
        """Whether each query is so far from its neighbours that their weights would lose digits."""
        nearest, middle, last = (self._points[neighbors[:, j]] for j in (0, self._size // 2, -1))
        gap, *widths = (
            np.einsum("ij,ij->i", v, v) for v in (x - nearest, middle - nearest, last - nearest)
        )
        power = max(2 if self._kernel.has_width else self._kernel.power, 2 * self._degree)
        return np.asarray((gap > 1e4 ** (1 / power) * np.maximum(*widths)) & (self._size > 2))

    @serial_blas()
    def _solve_apart(self, x: Array, rows: Indices, neighbors: Indices, result: Array) -> None:
        """Fit each distinct neighbourhood as a whole data set is: within its own span."""
        queries: dict[bytes, list[int]] = {}
        for i, chosen in enumerate(neighbors):
            queries.setdefault(chosen.tobytes(), []).append(i)
        for members in queries.values():
            result[rows[members]] = self._network(neighbors[members[0]])(x[rows[members]])

    def _network(self, chosen: Indices) -> Network:
        smoothing = self._smoothing[chosen]
        samples = Samples(
            self._points[chosen], self._values[chosen], weights_of(smoothing), same_units=True
        )
        system = System(
            self._kernel, samples.sites.points, self._W, samples.null_space(self._degree)
        )
        size = abs(kernel_values(self._kernel, system.centers[:1], system.centers)).max()
        shares, build = samples.sites.share(1.0), partial(Network, domain=samples.domain)
        values = samples.sites.values
        for jitter in _JITTERS:
            with suppress(IllConditioned):
                return system.solve(values, shares + jitter * size, LENIENT_TOL, build).network
        return system.solve(values, abs(shares) + size + 1, np.inf, build).network
