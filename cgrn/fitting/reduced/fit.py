"""Penalised least squares on a basis of kernels, for given or chosen smoothing."""

from functools import partial

import numpy as np
from scipy import linalg

from cgrn._native.types import Array
from cgrn.fitting.algebra import product
from cgrn.fitting.data.chunks import add_each
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.outcome import DEFAULT_TOL, Builder, ill_conditioned
from cgrn.fitting.reduced.basis import Basis
from cgrn.fitting.reduced.factored import FactoredBasis
from cgrn.fitting.reduced.spectrum import Spectrum
from cgrn.fitting.reduced.sums import Share, Weighted

_EPSILON = float(np.finfo(float).eps)
_MOST_REFINEMENTS = 6
# A correction this small beside the residual changes the sum of squares by 1 part in 10,000.
_IMMATERIAL = 0.01


class ReducedFit:
    """Solves for the samples in memory of the order of centres^2, or raises IllConditioned.

    `smoothing` is one number for each output, or the name of a criterion to choose them by. If the
    samples were drawn from a `population`, the solution is for all of it, but the methods, which
    need the rows, know only the samples.
    """

    def __init__(
        self,
        basis: Basis,
        samples: Samples,
        null_space: NullSpace,
        smoothing: Array | str,
        tol: float | None,
        build: Builder,
        population: Population | None = None,
    ) -> None:
        self.expansion, self.samples, self.null_space = basis, samples, null_space
        weighted = Weighted(samples.sites, null_space, population)
        # A population's rows are not merged into sites, so their scatter is in the residuals.
        scatter = samples.scatter if population is None else None
        tol = DEFAULT_TOL if tol is None else tol
        for whiten_first in _plans(basis, weighted, samples.sites.points, smoothing):
            spectrum = Spectrum(basis, weighted, scatter, whiten_first)
            self.smoothing = spectrum.choose(smoothing) if isinstance(smoothing, str) else smoothing
            c, along, misfit = _refine(basis, weighted, spectrum, self.smoothing, tol)
            if misfit <= tol:
                break
        else:
            raise ill_conditioned(basis.kernel, misfit, tol)
        d = (
            linalg.solve_triangular(weighted.triangle, weighted.trend - along)
            if along.size
            else along
        )
        self.network = build(null_space.polynomial(d), basis.terms(c))
        gains = spectrum.gains(self.smoothing)
        self.effective_dof: Array = len(d) + (spectrum.strengths * gains).sum(axis=0)

    def _spectrum(self) -> tuple[Weighted, Spectrum]:
        """Return the equations again, whitened first: later uses are not refined."""
        weighted = Weighted(self.samples.sites, self.null_space)
        return weighted, Spectrum(self.expansion, weighted, None, True)

    def factored(self, smoothing: float) -> FactoredBasis:
        """Factor the equations again, to keep."""
        return FactoredBasis(self.expansion, *self._spectrum(), smoothing)

    def loo_residuals(self) -> Array:
        """Return each row's leave-one-out residual. The centres stay put."""
        weighted, spectrum = self._spectrum()
        whole = weighted.whole
        leverages, gains = np.empty_like(whole.rest), spectrum.gains(self.smoothing)

        def fill(rows: slice, kernels: Array) -> Array:
            Q = whole.Q[rows]
            features = (self.expansion.whiten(kernels) - Q @ spectrum.along.T) @ spectrum.vectors
            leverages[rows] = features**2 @ gains + np.square(Q).sum(axis=1)[:, None]
            return np.zeros(0)

        whole.add_blocks(self.expansion, fill)
        return self.samples.loo_residuals(self.network(whole.points), leverages)


def _plans(
    basis: Basis, weighted: Weighted, points: Array, smoothing: Array | str
) -> tuple[bool, ...]:
    """Return whether to whiten each block, for each attempt.

    The plain normal equations take half the time. They are tried if their rounding, which whitening
    magnifies, is small beside the least eigenvalue: refinement then removes it in a step or two.
    """
    n, m, weight = weighted.n_sites, len(basis.centers), weighted.weight
    if type(basis) is Basis or n * m * m < 1e9:
        return (True,)
    typical = np.square(basis.at(points[:: max(len(points) // 200, 1)].copy())).mean()
    penalty = basis.least_penalty()
    rounding = _EPSILON * weight * typical * np.sqrt(m) / penalty
    least = weight / m * penalty + (0 if isinstance(smoothing, str) else smoothing.min())
    return (False, True) if rounding < 0.1 * least else (True,)


def _refine(
    basis: Basis, weighted: Weighted, spectrum: Spectrum, smoothing: Array, tol: float
) -> tuple[Array, Array, float]:
    """Return c, the kernels' part along Q, and the relative size of the last correction.

    Each step takes the true residual, in one pass that costs O(sites x centres).
    """
    gains = spectrum.gains(smoothing)
    a = gains * spectrum.moments
    spread = np.maximum(np.sqrt(spectrum.squares), 1e-100)

    def unpacked(a: Array) -> tuple[Array, Array]:
        whitened = product(spectrum.vectors, a)
        return basis.coefficients(whitened), product(spectrum.along.T, whitened)

    for _ in range(_MOST_REFINEMENTS):
        c, along = unpacked(a)
        task = partial(_residual_sums, basis, spectrum.units, c, along)
        pull, missed, squares = weighted.shares.reduce(task, add_each)
        gradient = basis.whiten(pull).T - product(spectrum.along, missed)
        step = gains * (product(spectrum.vectors.T, gradient) - smoothing * a)
        a += step
        corrections = np.sqrt((spectrum.strengths * step**2).sum(axis=0))
        if np.all(corrections <= tol * spread):
            break
    residuals = np.sqrt(np.maximum(squares - np.square(missed).sum(axis=0), 0))
    is_material = corrections > _IMMATERIAL * residuals
    c, along = unpacked(a)
    misfit = float(np.max(corrections / spread * is_material))
    return c * spectrum.units, (along - missed) * spectrum.units, misfit


def _residual_sums(
    basis: Basis, units: Array, c: Array, along: Array, share: Share
) -> tuple[Array, Array, Array]:
    """Return the products of a chunk's residuals with the kernels, with Q and with themselves."""
    # The polynomial that the sums call for goes first, so that the residual is small.
    residuals = share.rest / units + product(share.Q, along)

    def subtract_and_pull(rows: slice, kernels: Array) -> Array:
        residuals[rows] -= product(kernels, c)
        return product(residuals[rows].T, kernels)

    pull = share.add_blocks(basis, subtract_and_pull)
    return pull, product(share.Q.T, residuals), np.square(residuals).sum(axis=0)
