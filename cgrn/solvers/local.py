"""A separate dense fit for each query, to its nearest points."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.local import LocalFits
from cgrn._native.matrices import distances, project
from cgrn._native.threads import for_ranges
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import column_dots, spreads
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import KernelBasis, kernel_size
from cgrn.data.observations import Observations
from cgrn.data.sites import merge_sites
from cgrn.data.span import Span
from cgrn.model.kernels import Kernel
from cgrn.model.queries import as_floats, real_numbers
from cgrn.solvers.dense import DenseSolver, weights_of
from cgrn.solvers.interface import ill_conditioned, retry_tenfold

_BLOCK_NUMBERS = 1 << 18


def typical_radius(points: Array, size: int) -> float:
    """Return how far a point's neighbourhood reaches; infinity if it is all copies."""
    some = points[:: len(points) // 8 + 1]
    radii = [np.partition(distances(point[None], points)[0], size)[size] for point in some]
    return float(np.median(radii)) or np.inf


def polynomial_coordinates(points: Array, span: Span, radius: float) -> tuple[Array, Array]:
    """Return the shift and the map: the span's, if the points are as flat to a neighbourhood."""
    if span.directions is not None:
        along = project(points, span.shift, span.W) @ span.directions.T
        if abs(points - span.shift - along).max() <= tuned.FLAT_NEIGHBORHOOD * radius:
            return span.shift, span.W
    middle = np.median(points[:: len(points) // 64 + 1], axis=0)
    return middle, np.full(points.shape[1], 1 / radius or 1.0)


class LocalProblem(NamedTuple):
    """G(epsilon |x - t|) and polynomials in W (x - shift), to be fitted `size` points at a time."""

    kernel: Kernel
    epsilon: float
    degree: int
    shift: Array
    W: Array
    points: Array
    values: Array  # (points, outputs)
    smoothing: Array  # (points,)
    size: int


class LocalSolver:
    """Answers queries. Neighbourhoods are solved side by side in C, or else by `DenseSolver`."""

    def __init__(self, problem: LocalProblem) -> None:
        self.problem, self._W = problem, np.full(problem.points.shape[1], problem.epsilon)
        # Half the time goes to this tree. Built otherwise, it would break ties unlike SciPy's fits.
        self._size, self._tree = min(problem.size, len(problem.points)), KDTree(problem.points)
        self._z, self._u = self._map(problem.points)

    def _map(self, x: Array) -> tuple[Array, Array]:
        """Return the kernel's coordinates and the polynomials'."""
        shift = self.problem.shift
        return project(x, shift, self._W), project(x, shift, self.problem.W)

    def check(self, tol: float) -> None:
        """Raise IllConditioned if the fits miss a sample of the points that they interpolate."""
        exact, values = np.flatnonzero(abs(self.problem.smoothing) < 1e-150), self.problem.values
        some = exact[:: len(exact) // max(tuned.CHECKED_NEIGHBORS // self._size, 2) + 1]
        if len(some):
            errors = np.hypot.reduce(self(self.problem.points[some]) - values[some])
            scale = np.maximum(spreads(values), 1e-10 * abs(values[0]) + 1e-300)
            if not (misfit := float((errors / scale).max()) / len(some) ** 0.5) <= tol:
                raise ill_conditioned(self.problem.kernel, misfit, tol)

    def __call__(self, queries: ArrayLike) -> Array:
        """Return the values at x, (queries, outputs). They are NaN where a query is not finite."""
        x, problem, size = as_floats(real_numbers(queries)), self.problem, self._size
        result, order = np.full((len(x), problem.values.shape[1]), np.nan), self._by_cell(x)
        fits = LocalFits(problem.kernel, self._z, problem.smoothing, self._u, problem.degree)

        def evaluate(start: int, stop: int) -> None:
            rows = order[start:stop]
            neighbors = self._tree.query(x[rows], size)[1].reshape(len(rows), size)
            is_unsolved = np.ones(len(rows), bool)
            if len(rows) and size <= tuned.MOST_BATCHED_NEIGHBORS:
                weights, variances = fits.weights(*self._map(x[rows]), neighbors.astype(np.int32))
                result[rows] = np.einsum("ik,ikq->iq", weights, problem.values.take(neighbors, 0))
                is_unsolved = ~(variances > 0) | self._is_remote(x[rows], neighbors)
            if is_unsolved.any():
                self._solve_apart(x, rows[is_unsolved], np.sort(neighbors[is_unsolved]), result)

        longest = _BLOCK_NUMBERS // (size * result.shape[1]) + 8
        for_ranges(evaluate, len(order), 300 * size + size**3 // 16, longest)
        return result

    def _by_cell(self, x: Array) -> Indices:
        """Return the usable queries with near ones together, so that their points stay in cache."""
        rows = np.flatnonzero(column_dots(x.T, x.T) < 1e300)
        lower, upper, keys = self._tree.mins, self._tree.maxes, np.zeros(len(rows), np.uint16)
        for axis in (axes := np.flatnonzero(upper > lower)[: 3 if len(rows) > 1000 else 0]):
            cells = 2 ** (15 // len(axes))
            fraction = (x[rows, axis] - lower[axis]) / (upper[axis] - lower[axis])
            keys = keys * cells + (fraction.clip(0, 1) * (cells - 1)).astype(np.uint16)
        return rows[np.argsort(keys, kind="stable")]

    def _is_remote(self, x: Array, neighbors: Indices) -> NDArray[np.bool_]:
        """Whether each query is so far from its neighbours that their weights would lose digits."""
        kernel, points = self.problem.kernel, self.problem.points
        nearest, *others = (points[neighbors[:, j]] for j in (0, self._size // 2, -1))
        gap, *widths = (column_dots(v.T, v.T) for v in (far - nearest for far in (x, *others)))
        power = max(2 if kernel.has_width else kernel.power, 2 * self.problem.degree)
        is_far = gap > tuned.REMOTE_GROWTH ** (1 / power) * np.maximum(*widths)
        return np.asarray(is_far & (self._size > 2))

    @serial_blas()
    def _solve_apart(self, x: Array, rows: Indices, neighbors: Indices, result: Array) -> None:
        """Fit each distinct neighbourhood as a whole data set is: within its own span."""
        queries: dict[bytes, list[int]] = {}
        for i, chosen in enumerate(neighbors):
            queries.setdefault(chosen.tobytes(), []).append(i)
        for members in queries.values():
            result[rows[members]] = self._fit(neighbors[members[0]])(x[rows[members]])

    def _fit(self, chosen: Indices) -> Any:
        """Return the function for these points, with as much more smoothing as it takes."""
        kernel, _, degree, _, _, points, values, smoothing, _ = self.problem
        rows = Observations(points[chosen], values[chosen], weights_of(smoothing[chosen]))
        sites = merge_sites(rows, same_units=True)
        basis = KernelBasis.at_sites(kernel, sites, self._W, degree)
        noise, size = 1 / sites.dense_weights, kernel_size(kernel, basis.centers)

        def attempt(factor: float) -> Any:
            jitter = (factor - 1) * tuned.LOCAL_JITTER * size
            is_last = factor >= 10**tuned.JITTER_DECADES  # a query never raises
            sites.weights = weights_of(abs(noise) + jitter if is_last else noise + jitter)
            return DenseSolver(basis, sites, np.inf if is_last else tuned.LENIENT_TOL).solve(1.0)

        solution, _ = retry_tenfold(attempt, "jitter", tuned.JITTER_DECADES)
        return partial(basis.evaluate, c=solution.c, d=solution.d)
