"""The winning model, solved in float64 on the user's own numbers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.fitting.algebra import compose
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.scaled import Frame
from cgrn.fitting.hyper.at_sites import GROWTH
from cgrn.fitting.hyper.contest import Geometry, Units
from cgrn.fitting.outcome import Builder, Fit, IllConditioned
from cgrn.fitting.problem import Problem
from cgrn.fitting.reduced.basis import Basis, SmoothBasis
from cgrn.fitting.reduced.fit import ReducedFit
from cgrn.model.network import Network

_MOST_PROBES, _MOST_THINNED = 1000, 1024
# A model that departs by this share of the error has about 1% more of it.
_SAME = 0.15


class Finisher:
    """Solves for one model, whose error in the user's units is known, on any set of samples."""

    def __init__(self, model: Units | Geometry, frame: Frame, bulk: Samples, error: Array) -> None:
        self._model, self._frame, self._error = model, frame, error
        is_diagonal = model.metric != "full" and frame.W.ndim == 1
        self._W = compose(model.W.diagonal() if is_diagonal else model.W, frame.W)
        self._probes = _probes(bulk, frame)

    def departure(self, first: Network, second: Network) -> float:
        """Return how far two networks differ between the sites, as a share of the error."""
        gaps = (first(self._probes) - second(self._probes)).reshape(len(self._probes), -1)
        scale = np.maximum(self._error, 1e-12 * self._frame.units)
        return float(np.sqrt(np.square(gaps / scale).mean(axis=0)).max())

    def solve(self, samples: Samples, build: Builder, may_thin: bool) -> Fit:
        """Return the fit. With `may_thin`, one with fewer centres if it is as good."""
        model = self._model
        if isinstance(model, Units):
            basis = Basis(model.kernel, self._frame.origin, self._W, model.centers)
            # With rows to spare a trend costs nothing, unless it sees what W is meant to ignore.
            rank, n_inputs = model.W.shape
            degree = int(rank == n_inputs and len(samples.sites.points) >= 50 * n_inputs)
            return ReducedFit(basis, samples, samples.null_space(degree), "auto", None, build)

        null_space = samples.null_space(model.degree)
        problem = Problem(model.kernel, samples, null_space, "auto", None, build)
        if model.n_centers is not None:
            return problem.greedy_to(self._W, model.n_centers, GROWTH)
        fit = self._solve_exactly(problem, model.smoothing * self._frame.weight)
        most = min(len(samples.sites.points) // 2, _MOST_THINNED)
        if may_thin and not samples.is_replicated and most > 2 * null_space.values.shape[1] + 2:
            with suppress(IllConditioned):
                for smaller in replace(problem, smoothing=fit.smoothing).greedy(
                    self._W, most, GROWTH
                ):
                    if self.departure(smaller.network, fit.network) <= _SAME:
                        return smaller
        return fit

    def extend(self, fit: Fit, population: Population, build: Builder) -> Fit:
        """Return the fit to a population on the centres of the fit to its sample."""
        basis, samples = fit.expansion, fit.samples
        if not isinstance(basis, Basis):
            basis = SmoothBasis(basis.kernel, samples.sites.points, self._W, fit.null_space)
        return ReducedFit(basis, samples, fit.null_space, "auto", None, build, population)

    def _solve_exactly(self, problem: Problem, smoothing: float) -> Fit:
        """Use the tuned smoothing, unless there is better evidence, or float64 needs more."""
        n_outputs = problem.samples.sites.values.shape[1]
        attempts: list[Array | str] = ["auto"] * (n_outputs > 1 or problem.samples.is_replicated)
        *attempts, last = attempts + [np.full(n_outputs, smoothing * 30.0**k) for k in range(6)]
        for attempt in attempts:
            with suppress(IllConditioned):
                return replace(problem, smoothing=attempt).exact(self._W)
        return replace(problem, smoothing=last).exact(self._W)


def _probes(samples: Samples, frame: Frame) -> Array:
    """Return points where new data is likely: from some sites towards a neighbour, and away."""
    points = samples.sites.points
    points = points[:: -(-len(points) // (10 * _MOST_PROBES))].copy()
    x = project(points, frame.origin, frame.W)
    some = slice(None, None, -(-len(points) // _MOST_PROBES))
    nearest = np.ravel(KDTree(x).query(x[some], [min(2, len(x))])[1])
    steps = 0.5 * (points[nearest] - points[some])
    probes = np.vstack([points[some] + steps, points[some] - steps])
    return probes.clip(samples.domain.lower, samples.domain.upper)
