"""The fit with a centre at every site, for given or chosen smoothing, and what it can report."""

from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from cgrn._native.scans import relative_misfit
from cgrn._native.types import Array
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.exact.factored import FactoredSystem
from cgrn.fitting.exact.selection import Selector
from cgrn.fitting.exact.system import Solution, System
from cgrn.fitting.outcome import DEFAULT_TOL, Builder, Factored, IllConditioned, ill_conditioned
from cgrn.fitting.search import groups

# Decades of the least smoothings that may be given up when float64 cannot solve with them.
RETREATS = range(6)
_MOST_LOST = 0.01


class ExactFit:
    """Solves a system for the samples, or raises IllConditioned.

    `smoothing` is one number for each output, or the name of a criterion to choose them by.
    """

    def __init__(
        self,
        system: System,
        samples: Samples,
        smoothing: Array | str,
        tol: float | None,
        build: Builder,
    ) -> None:
        self.expansion, self.samples, self.null_space = system, samples, system.null_space
        sites, solution = samples.sites, None
        if isinstance(smoothing, str):
            tempered = sites.tempered()
            smoothing, solution = self._select(tempered, smoothing, tol, build)
            solution = solution if tempered is sites else None
        self.smoothing = smoothing
        self.network, self._c, _ = solution or solve_each(system, sites, smoothing, tol, build)

    def _select(
        self, sites: Sites, criterion: str, tol: float | None, build: Builder
    ) -> tuple[Array, Solution]:
        """Return the smoothings chosen on these sites, and the solution for them."""
        system, tol = self.expansion, DEFAULT_TOL if tol is None else tol
        selector = Selector(system, sites, self.samples.scatter)
        wanted = selector.choose(criterion)
        for skip in RETREATS:
            smoothing = selector.choose(criterion, skip) if skip else wanted
            c, d, dof = selector.solve(smoothing)
            solution = system.solution(c, d, sites.values, build)
            misfit = system.misfit(solution, sites.values, _shares(sites, smoothing))
            if solution and misfit <= tol:
                break
        else:
            raise ill_conditioned(system.kernel, misfit, tol)
        # Near the floor, the scores are those of the matrix's rounding.
        is_pressed = wanted <= selector.floor * (10 if system.kernel.has_width else 1000)
        refuse_lost_signal(system, sites, is_pressed, smoothing, c)
        if sites is self.samples.sites:
            self.effective_dof = dof
        return smoothing, solution

    def factored(self, smoothing: float) -> Factored:
        """Factor the equations again, to keep."""
        return FactoredSystem(self.expansion, self.samples, smoothing)

    def _inverse_diagonal(self, smoothing: float) -> Array:
        return self.expansion.inverse_diagonal(self.samples.sites.share(smoothing))

    def _by_output(self) -> tuple[Array, Array]:
        """Return each site's smoothing, and the diagonal of the map from y to c, by output."""
        sites = self.samples.sites
        shares, diagonal = np.empty((2, *sites.values.shape))
        for smoothing, outputs in groups(self.smoothing):
            shares[:, outputs] = np.reshape(sites.share(smoothing), (-1, 1))
            diagonal[:, outputs] = self._inverse_diagonal(smoothing)[:, None]
        return shares, diagonal

    @cached_property
    def effective_dof(self) -> Array:
        """The trace of the map from values to fitted values, for each output."""
        n_sites = len(self.samples.sites.points)
        if not self.smoothing.any():
            return np.full(len(self.smoothing), float(n_sites))
        shares, diagonal = self._by_output()
        dof: Array = n_sites - (shares * diagonal).sum(axis=0)
        return dof

    def loo_residuals(self) -> Array:
        """Return each row's value less the prediction of the same fit without that row.

        For a row alone at its site this is c over the diagonal (Rippa, 1999). In general it is the
        residual over one less the leverage, of which a row has its share of its site's.
        """
        samples = self.samples
        site, part = samples.row_shares()
        shares, diagonal = (table[site] for table in self._by_output())
        c = self._c.T[site]
        offsets = samples.row_values - samples.sites.values[site]
        is_alone = np.bincount(site)[site, None] == 1
        # Without a site that alone determines part of the polynomial, the model is another one.
        basis = np.linalg.qr(self.null_space.values)[0]
        is_essential = np.square(basis).sum(axis=1)[site, None] > 1 - 1e-10
        numerator = np.where(is_alone, c, offsets + shares * c)
        denominator = np.where(is_alone, diagonal, 1 - part + part * shares * diagonal)
        residuals: Array = numerator / np.where(is_alone & is_essential, np.nan, denominator)
        return residuals


def solve_each(
    system: System, sites: Sites, smoothing: Array, tol: float | None, build: Builder
) -> Solution:
    """Solve with one factorisation for each distinct smoothing."""
    distinct = groups(smoothing)
    if len(distinct) == 1:
        return system.solve(sites.values, sites.share(distinct[0][0]), tol, build)
    unnamed = partial(build, output_names=None)
    parts = [
        (
            outputs,
            system.solve(sites.values.take(outputs, axis=1), sites.share(value), tol, unnamed),
        )
        for value, outputs in distinct
    ]
    order = np.argsort(np.concatenate([outputs for outputs, _ in parts]))
    c = np.vstack([solution.c for _, solution in parts])[order]
    d = np.vstack([solution.d for _, solution in parts])[order]
    return Solution(system.network(c, d, build), c, d)


def _shares(sites: Sites, smoothing: Array) -> Array:
    """Return each site's smoothing for each output, to broadcast against c."""
    return smoothing[:, None] / (1 if sites.weights is None else sites.weights)


def refuse_lost_signal(
    system: System, sites: Sites, is_pressed: NDArray[np.bool_], smoothing: Array, c: Array
) -> None:
    """Raise if the smoothing took much from an output that is pressed against the least there is.

    If the data asks for no more smoothing than rounding gives, what is smoothed away is signal.
    """
    values, taken = sites.values.compress(is_pressed, axis=1), _shares(sites, smoothing) * c
    lost = relative_misfit(values, np.ascontiguousarray(values - taken[is_pressed].T), True)
    if lost > _MOST_LOST:
        raise IllConditioned(
            f"In float64, the {system.kernel.name} kernel cannot follow this data: the least "
            f"smoothing that solves still misses it by {lost:.0%} of its spread. Its points may "
            "lie on very different scales, or `epsilon` may be too small. Drop stray rows, take "
            "logarithms of skewed inputs, or try `smoothing=0` or HyperBF."
        )
