"""The iterative fit, and what it can report where there is no room for a matrix."""

from functools import cached_property, partial

import numpy as np

from cgrn._native.types import Array
from cgrn.fitting.blas_threads import serial_blas
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.exact.factored import FactoredSystem, contrast_offset
from cgrn.fitting.exact.fit import RETREATS, ExactFit, refuse_lost_signal, solve_each
from cgrn.fitting.exact.system import Solution
from cgrn.fitting.iterative.equations import Equations
from cgrn.fitting.iterative.selection import IterativeSelector, probes, rough_solve
from cgrn.fitting.iterative.system import IterativeSystem
from cgrn.fitting.outcome import Builder, Factored, IllConditioned
from cgrn.fitting.search import groups
from cgrn.model.network import Network

# Up to this many sites, reports are those of the direct solver, at its cost of some seconds.
MOST_FACTORED = 12_000
_PROBES = 16


class IterativeFit(ExactFit):
    """An `ExactFit` that forms no matrix, unless a report needs one."""

    expansion: IterativeSystem

    @serial_blas()
    def __init__(
        self,
        system: IterativeSystem,
        samples: Samples,
        smoothing: Array | str,
        tol: float | None,
        build: Builder,
    ) -> None:
        super().__init__(system, samples, smoothing, tol, build)
        system.forget()
        self._tol, self._is_small = tol, len(system.points) <= MOST_FACTORED

    def _select(
        self, sites: Sites, criterion: str, tol: float | None, build: Builder
    ) -> tuple[Array, Solution]:
        selector = IterativeSelector(self.expansion, sites, self.samples.scatter)
        wanted = selector.choose(criterion)
        for decades in RETREATS:
            # Rounding grows as the smoothing falls, so the least is raised from the least wanted.
            smoothing = np.maximum(wanted, wanted.min() * 10**decades)
            try:
                solution = solve_each(self.expansion, sites, smoothing, tol, build)
                break
            except IllConditioned:
                if decades == RETREATS[-1] or wanted.min() > 1e6 * selector.floor:
                    raise
        is_pressed = (wanted < 2 * selector.floor) | (smoothing > 11 * wanted)
        refuse_lost_signal(self.expansion, sites, is_pressed, smoothing, solution.c)
        return smoothing, solution

    def _equations(self, smoothing: float) -> Equations:
        return Equations(self.expansion.matrix(self._tol), self.samples.sites.share(smoothing))

    def _inverse_diagonal(self, smoothing: float) -> Array:
        if self._is_small:
            return super()._inverse_diagonal(smoothing)
        return self._equations(smoothing).preconditioner.diagonal()

    @cached_property
    def effective_dof(self) -> Array:
        """The trace of the map from values to fitted values: for a large fit, an estimate."""
        if self._is_small or not self.smoothing.any():
            return super().effective_dof
        n, weights = len(self.expansion.points), self.samples.sites.weights
        signs = probes(n, _PROBES) / (1 if weights is None else np.sqrt(weights)[:, None])
        dof = np.empty(len(self.smoothing))
        with serial_blas():
            for smoothing, outputs in groups(self.smoothing):
                c = rough_solve(self._equations(smoothing), signs[:, :0], signs)
                dof[outputs] = n - smoothing * (signs * c).sum(axis=0).mean()
        return np.clip(dof, self.null_space.values.shape[1], n)

    def factored(self, smoothing: float) -> Factored:
        """Prepare the equations again, to keep."""
        if self._is_small:
            return super().factored(smoothing)
        return _Prepared(self, self._equations(smoothing), smoothing, self._tol)


class _Prepared:
    """See `Factored`. Solves are iterative; variances and the transpose take a matrix."""

    def __init__(
        self, fit: IterativeFit, equations: Equations, smoothing: float, tol: float | None
    ) -> None:
        self._fit, self._equations, self.smoothing, self._tol = fit, equations, smoothing, tol
        offset = contrast_offset(fit.null_space.values, fit.samples.sites.weights)
        self.log_determinant = equations.preconditioner.log_determinant + offset

    @cached_property
    def _direct(self) -> FactoredSystem:
        return FactoredSystem(self._fit.expansion, self._fit.samples, self.smoothing)

    @serial_blas()
    def solve(self, values: Array) -> tuple[Array, Array]:
        samples = self._fit.samples
        _, c, d = self._fit.expansion.solve_with(
            self._equations,
            values,
            samples.sites.share(self.smoothing),
            self._tol,
            partial(Network, domain=samples.domain),
        )
        return c.T, d.T

    def energy(self, values: Array) -> Array:
        return np.asarray(np.sum(values * self.solve(values)[0], axis=0))

    def adjoint(self, kernels: Array, polynomials: Array) -> Array:
        return self._direct.adjoint(kernels, polynomials)

    def variance(self, kernels: Array, polynomials: Array) -> Array:
        return self._direct.variance(kernels, polynomials)
