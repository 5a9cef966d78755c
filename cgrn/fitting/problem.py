"""A linear fitting problem, and the solvers that can be put to it."""

from collections.abc import Iterator
from dataclasses import dataclass

from cgrn._native.matrices import project
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.exact.fit import ExactFit
from cgrn.fitting.exact.system import System, require_matrix_memory
from cgrn.fitting.outcome import Builder, Fit
from cgrn.fitting.reduced.basis import SmoothBasis
from cgrn.fitting.reduced.fit import ReducedFit
from cgrn.fitting.reduced.greedy import grow
from cgrn.model.kernels import Kernel


@dataclass(frozen=True)
class Problem:
    """Everything that a solve needs but the metric and the centres."""

    kernel: Kernel
    samples: Samples
    null_space: NullSpace
    smoothing: Array | str
    tol: float | None
    build: Builder

    def exact(self, W: Array) -> Fit:
        """Fit with a centre at every site."""
        require_matrix_memory(len(self.samples.sites.points))
        system = System(self.kernel, self.samples.sites.points, W, self.null_space)
        return ExactFit(system, self.samples, self.smoothing, self.tol, self.build)

    def reduced(self, W: Array, centers: Array) -> Fit:
        """Fit with centres at these points."""
        basis = SmoothBasis(self.kernel, centers, W, self.null_space)
        return ReducedFit(
            basis, self.samples, self.null_space, self.smoothing, self.tol, self.build
        )

    def mapped(self, W: Array) -> Array:
        """Return the sites in this metric."""
        return project(self.samples.sites.points, self.null_space.shift, W)

    def greedy(self, W: Array, counts: list[int], units: Array | float) -> Iterator[Fit]:
        """Yield a fit for each count, with centres added where the last fit was worst."""
        sites = self.samples.sites

        def fit_at(chosen: Indices) -> Fit:
            is_all = len(chosen) == len(sites.points)
            return self.exact(W) if is_all else self.reduced(W, sites.points[chosen])

        return grow(fit_at, sites, self.mapped(W), units, counts)
