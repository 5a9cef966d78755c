"""`FastNetwork`: a network's values and Jacobians on large batches, in linear time."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.model import transforms
from cgrn.model.kernels import get_kernel
from cgrn.model.network import Network
from cgrn.model.parts import RadialTerm
from cgrn.model.queries import Query
from cgrn.multipole.budget import Budget, scales_of
from cgrn.multipole.sums import MAX_RANK, Summation
from cgrn.multipole.translations import Translations

_DEFAULT_TOL, _COARSEST_TOL = 1e-9, 1e-6
# By dimension, in kernel values: what fast summation costs to start, and for a centre or a query.
_START_COST = {1: 2e7, 2: 5e7, 3: 6e8}
_POINT_COST = {1: 400, 2: 900, 3: 9000}
_CHECKED = 96  # queries of each block
_BLOCK = 1 << 20
_SHELLS = (1, 4, 16, 64)  # extents from the middle of the centres; beyond, sums are exact


class FastNetwork:
    """A network whose large batches are summed by a multipole method.

    That is done if it has one radial term of up to three dimensions, and if it saves time.
    Otherwise the results are the network's own, so any network can be wrapped.

    Parameters
    ----------
    network : Network
    tol : float
        The largest error in each output, as a share of half its range over the batch, which is at
        most its largest value. In a Jacobian, it is a share of the largest slope. Where the exact
        sums round by more than that, so may these. Some queries are also summed exactly, as a
        check; if it fails, the whole batch is summed exactly. Logarithmic inputs and outputs count
        as their logarithms, and a periodic output as its cosine and sine.

    Examples
    --------
    >>> from cgrn import RBFInterpolator
    >>> X = np.random.default_rng(0).random((20_000, 2))
    >>> network = RBFInterpolator(X, np.sin(4 * X[:, 0]) * X[:, 1]).network_
    >>> slopes = FastNetwork(network).jacobian(X)
    >>> print(np.allclose(slopes[:100], network.jacobian(X[:100]), rtol=0, atol=1e-8))
    True
    """

    def __init__(self, network: Network, tol: float = _DEFAULT_TOL) -> None:
        if not isinstance(network, Network):
            raise TypeError(f"`network` must be a Network; got {type(network).__name__}.")
        if not 0 < tol < 1:
            raise ValueError(f"`tol` must be between 0 and 1; got {tol!r}.")
        self.network, self.tol = network, tol

    def __repr__(self) -> str:
        return f"FastNetwork({self.network!r}, tol={self.tol:g})"

    def __call__(self, x: ArrayLike) -> Array:
        """Return the values at x, as `Network` does."""
        return self._evaluate(x, False)[0] if self._is_worthwhile(x) else self.network(x)

    def jacobian(self, x: ArrayLike) -> Array:
        """Return the first derivatives at x, as `Network.jacobian` does."""
        return self.value_and_jacobian(x)[1]

    def value_and_jacobian(self, x: ArrayLike) -> tuple[Array, Array]:
        """Return both, for about the cost of the Jacobian."""
        if not self._is_worthwhile(x):
            return self.network.value_and_jacobian(x)
        values, jacobians = self._evaluate(x, True)
        return values, jacobians

    def _is_worthwhile(self, x: ArrayLike) -> bool:
        n = (x.size if type(x) is np.ndarray else np.size(x)) // self.network.n_inputs
        if n < _POINT_COST[1] or n * self.network._point_cost < _START_COST[1]:
            return False
        if [type(term) for term in self.network.terms] != [RadialTerm]:
            return False
        m, rank = self.network.terms[0].centers.shape
        if rank > MAX_RANK:
            return False
        more = self.network.n_outputs - 1
        fast = _START_COST[rank] + _POINT_COST[rank] * (n + m) * (1 + more / 2)
        return bool(fast < n * m * (1 + more / 8))

    def _evaluate(self, x: ArrayLike, has_slopes: bool) -> list[Array]:
        network, query = self.network, Query(self.network, x)
        n, step = len(query.rows), max(_BLOCK, network.n_centers)
        step = -(-n // -(-n // step))  # equal blocks, so that the last is not too small to pay
        tails = [(), (network.n_inputs,)][: 1 + has_slopes]
        results = [np.empty((n, network.n_outputs, *tail)) for tail in tails]
        summer = _Summer(network, self.tol, has_slopes)
        with progress("evaluating", n, show=n > step) as report:
            for start in range(0, n, step):
                rows = slice(start, start + step)
                summer.fill(query.block(start, rows.stop), [result[rows] for result in results])
                report(start)
        shape = query.shape + network.output_shape
        return [result.reshape(shape + result.shape[2:]) for result in results]


def predictor(network: Network, fit_tol: float | None = None) -> Callable[[ArrayLike], Array]:
    """Return the fastest function that stays within the tolerance that a fit was given."""
    if network._point_cost < _POINT_COST[1]:
        return network
    return FastNetwork(network, min(max(fit_tol or 0, _DEFAULT_TOL), _COARSEST_TOL))


class _Summer:
    """One call's work. Its translations are not kept, as they would sway the next call's digits."""

    def __init__(self, network: Network, tol: float, has_slopes: bool) -> None:
        self._network, self._tol, self._has_slopes = network, tol, has_slopes
        self._term = term = network.terms[0]
        self._scales = [np.zeros(1)] * 2  # the largest of the batch so far
        self._sum = network._bare if network.has_transforms else network
        # A clamp acts at the faces of the box, which a region may reach beyond.
        is_clamped = network.outside == "clamp"
        self._unaltered = network.replace(terms=[], region=None) if is_clamped else network
        self._trend = self._sum.replace(terms=[], outside="extrapolate")
        self._translations = Translations(get_kernel(term.kernel))

    def _exactly(self, network: Network, x: Array) -> list[Array]:
        """Return the values (points, outputs) and, if they are wanted, the Jacobians."""
        shape = len(x), network.n_outputs
        if not self._has_slopes:
            return [network(x).reshape(shape)]
        values, jacobians = network.value_and_jacobian(x)
        return [values.reshape(shape), jacobians.reshape(*shape, x.shape[1])]

    def fill(self, x: Array, results: list[Array]) -> None:
        """Store the results at x: fast where that is safe, and exactly elsewhere."""
        term = self._term
        u = transforms.forward(self._network.inputs, x)
        z = project(u, term.origin, term.W)
        lower, upper, middle, _ = bounding_box(term.centers, False)
        reach = reduce(np.maximum, abs(z - middle).T) / ((upper - lower).max() or 1)
        if self._network.outside != "extrapolate":
            reach[~self._unaltered.contains(x)] = np.inf
        # Far sums round more, so each shell has a budget of its own. NaN sorts last.
        shells = np.searchsorted(_SHELLS, reach)
        for shell in np.flatnonzero(counts := np.bincount(shells)):
            rows = slice(None) if counts[shell] == len(x) else np.flatnonzero(shells == shell)
            parts = None
            if shell < len(_SHELLS) and counts[shell] >= _POINT_COST[z.shape[1]] / 2:
                parts = self._fast(u[rows], z[rows])
            if parts and self._network.has_transforms:
                parts = transforms.finish(
                    self._network.inputs, self._network.outputs, x[rows], *parts
                )
            parts = parts or self._exactly(self._network, x[rows])
            for result, part in zip(results, parts, strict=True):
                result[rows] = part

    def _fast(self, u: Array, z: Array) -> list[Array] | None:
        """Return the sums at the transformed inputs u, or None if the check finds them wanting."""
        # Not evenly spaced, which could follow one line of a grid.
        some = np.random.default_rng(0).integers(len(u), size=_CHECKED)
        exact, term = self._exactly(self._sum, u[some]), self._term
        if not all(np.isfinite(part).all() for part in exact):
            return None
        self._scales = list(map(np.maximum, self._scales, scales_of(exact)))
        wanted = [self._tol * scale for scale in self._scales]
        budget = Budget(self._translations.kernel, term, z[some], exact, wanted)
        if budget.is_beyond_series:
            return None
        summation = Summation(self._translations, term.centers, z, self._tol)
        sums = summation(term.coefficients, *budget.tolerances)
        parts = self._exactly(self._trend, u)
        parts[0] += sums[:, :, 0]
        if self._has_slopes:
            W = np.diag(term.W) if term.W.ndim == 1 else term.W
            parts[1] += np.einsum("iqr,rd->iqd", sums[:, :, 1:], W)
        return parts if budget.allows([part[some] for part in parts]) else None
