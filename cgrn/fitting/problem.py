"""A linear fitting problem, and the solvers that can be put to it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.metrics import spreads
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.exact.fit import ExactFit
from cgrn.fitting.expansion import AnyKernel, Expansion
from cgrn.fitting.iterative.choice import Job, SystemKind
from cgrn.fitting.iterative.fit import IterativeFit
from cgrn.fitting.iterative.system import IterativeSystem
from cgrn.fitting.outcome import Builder, Fit
from cgrn.fitting.pseudo_inverse import PseudoInverseFit
from cgrn.fitting.reduced.basis import SmoothBasis
from cgrn.fitting.reduced.fit import ReducedFit
from cgrn.fitting.reduced.greedy import grow, ladder


@dataclass(frozen=True)
class Problem:
    """Everything that a solve needs but the metric and the centres."""

    kernel: AnyKernel
    samples: Samples
    null_space: NullSpace
    smoothing: Array | str
    tol: float | None
    build: Builder
    solver: str = "direct"  # one of `SOLVERS`, or "pinv"
    population: Population | None = None  # all the rows, which only `reduced` can solve for

    def exact(self, W: Array) -> Fit:
        """Fit with a centre at every site."""
        if self.solver == "pinv":
            return self.reduced(W, self.samples.sites.points)
        points, values, _ = self.samples.sites
        rest = self.samples, self.smoothing, self.tol, self.build

        def attempt(kind: SystemKind) -> Fit:
            system = kind(self.kernel, points, W, self.null_space)
            if isinstance(system, IterativeSystem):
                return IterativeFit(system, *rest)
            return ExactFit(system, *rest)

        least = None if isinstance(self.smoothing, str) else self.smoothing.min()
        job = Job(self.kernel, self.null_space.degree, len(points), len(W), values.shape[1], least)
        return job.solve(self.solver, attempt)

    def reduced(self, W: Array, centers: Array) -> Fit:
        """Fit with centres at these points."""
        if self.solver == "pinv":
            origin = self.null_space.shift
            expansion = Expansion(self.kernel, origin, W, project(centers, origin, W))
            ridge = np.asarray(self.smoothing)
            return PseudoInverseFit(expansion, self.samples, self.null_space, ridge, self.build)
        basis = SmoothBasis(self.kernel, centers, W, self.null_space)
        return ReducedFit(
            basis,
            self.samples,
            self.null_space,
            self.smoothing,
            self.tol,
            self.build,
            self.population,
        )

    def mapped(self, W: Array) -> Array:
        """Return the sites in this metric."""
        return project(self.samples.sites.points, self.null_space.shift, W)

    def greedy(
        self, W: Array, most: int, growth: float, units: float | None = None
    ) -> Iterator[Fit]:
        """Yield fits with ever more centres, added where the last fit was worst.

        Errors are compared in `units`; by default, each output's in its own spread.
        """
        sites = self.samples.sites

        def fit_at(chosen: Indices) -> Fit:
            is_all = len(chosen) == len(sites.points)
            return self.exact(W) if is_all else self.reduced(W, sites.points[chosen])

        counts = ladder(
            2 * self.null_space.values.shape[1] + 2, min(most, len(sites.points)), growth
        )
        scale = units or np.maximum(spreads(sites.values), np.finfo(float).tiny)
        return grow(fit_at, sites, self.mapped(W), scale, counts)

    def greedy_to(self, W: Array, count: int, growth: float) -> Fit:
        """Return the last of the greedy fits."""
        return deque(self.greedy(W, count, growth), maxlen=1)[0]
