"""The Gaussian process that says where a model's errors are large: its own, or one tuned for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import EPSILON, equal_entries
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, merge_sites
from cgrn.model.kernels import RADIAL
from cgrn.selection.length_scales import subsample
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.metric import MetricSearch
from cgrn.solvers.kriging import DenseKriging, Estimate, LocalKriging, is_in_space
from cgrn.training.hyperbf.candidates import HyperBFOptions
from cgrn.training.hyperbf.fit import fit_hyperbf
from cgrn.tuned import MOST_FACTORED_SITES
from cgrn.tuned import error_bars as tuned


@dataclass(eq=False)
class Process:
    """A process of covariance signal^2 G, seen at sites with noise of variance noise^2 / w.

    Its values, and so its estimates, are in `units` from the `origin`, lest their squares overflow.
    """

    basis: KernelBasis
    sites: Observations
    smoothing: Array  # (outputs,), as are the next four
    signal: Array
    noise: Array
    origin: Array
    units: Array
    is_local: bool

    @classmethod
    def of(cls, fit: LinearFit, sites: Sites, units: Array, most_dense: float) -> Self:
        """Return the process of a fit's kernel, metric and scales, at these sites."""
        basis, (signal, noise, _) = fit.basis, fit.evidence
        origin = sites.values[0] * bool(basis.polynomials.size)
        if sites is not fit.sites:
            polynomials = find_polynomials(sites.points, sites.span, basis.polynomials.degree)
            basis = basis._replace(polynomials=polynomials)
        own = Observations(sites.points, (sites.values - origin) / units, sites.weights)
        scales = fit.smoothing, signal / units, noise / units, origin, units
        return cls(basis, own, *scales, len(sites) > most_dense and basis.kernel.kind == RADIAL)

    @cached_property
    def _krigings(self) -> list[tuple[Indices, DenseKriging | LocalKriging]]:
        kind, sites = LocalKriging if self.is_local else DenseKriging, self.sites
        return [
            (outputs, kind(self.basis, replace(sites, values=sites.values[:, outputs]), smoothing))
            for smoothing, outputs in equal_entries(self.smoothing)
        ]

    def at(self, points: Array) -> Estimate:
        """Return the estimate at these points. Each of its fields is (points, outputs)."""
        mean, *parts = np.empty((3, len(points), len(self.signal)))
        for outputs, kriging in self._krigings:
            mean[:, outputs], parts[0][:, outputs], parts[1][:, outputs] = kriging(points)
        return Estimate(mean, parts[0] * self.signal**2, parts[1] * self.signal**2)

    def without(self, rows: Observations, site: Indices) -> Self:
        """Return the process that has not seen these rows, which are at these of its sites."""
        all_weights, values = self.sites.dense_weights, self.sites.values.copy()
        weights = all_weights - np.bincount(site, rows.dense_weights, len(values))
        is_left = weights > np.sqrt(EPSILON) * all_weights
        shares = rows.dense_weights / np.where(is_left, weights, np.inf)[site]
        offsets = (rows.values - self.origin) / self.units - values[site]
        np.subtract.at(values, site, shares[:, None] * offsets)
        rest = Observations(self.sites.points, values, weights).take(np.flatnonzero(is_left))
        return replace(self, sites=rest)

    @property
    def affordable_folds(self) -> int:
        """How many times it may be solved afresh."""
        n, count = len(self.sites), len(set(self.smoothing))
        if self.is_local:
            return max(tuned.LOCAL_FOLD_SITES // (n * count), tuned.LEAST_LOCAL_FOLDS)
        return max(int(tuned.FOLD_WORK / (n**3 * count)), 1)


def own_process(fit: LinearFit, units: Array, is_exact: bool) -> Process:
    """Return the process of a fit's own prior. With `is_exact`, it is dense if the fit could be."""
    most_dense = MOST_FACTORED_SITES if is_exact else tuned.DENSE_IN_SPACE
    if fit.has_every_site and not is_in_space(fit.basis):
        most_dense = len(fit.sites)
    return Process.of(fit, fit.sites, units, most_dense)


def tuned_fit(rows: Observations) -> LinearFit:
    """Return the fit whose kernel and scale for each axis predict the rows best."""
    return fit_hyperbf(rows, HyperBFOptions(only_at_sites=True)).linear


def tuned_process(
    rows: Observations, units: Array, basis: KernelBasis | None, may_rescale: bool
) -> Process:
    """Return a process for the rows: of this kernel and metric, or else of the best for them.

    With `may_rescale`, the kernel's width is chosen as for a centre at every site.
    """
    sites = merge_sites(rows, same_units=False, is_noisy=True, to_rounding=True)
    chosen = subsample(sites, tuned.TUNED_SITES, random := np.random.RandomState(0))[0]
    some = rows.take(np.flatnonzero(np.isin(sites.grouping.site_of_row(), chosen)))
    if basis is None or basis.kernel.kind != RADIAL:  # which local solves need
        fit = tuned_fit(some)
    else:
        few = merge_sites(some, same_units=False, is_noisy=True, to_rounding=True)
        whole = KernelBasis.at_sites(basis.kernel, few, basis.W, basis.polynomials.degree)
        if may_rescale:
            search = MetricSearch(
                few, basis.kernel, whole.polynomials, None, None, 0, lambda: random
            )
            _, W, epsilon = search.choose({"own": basis.W}, may_learn=False)
            whole = KernelBasis.at_points(basis.kernel, few.points, epsilon * W, whole.polynomials)
        fit = fit_linear(whole, few, "auto")
    most_dense = tuned.DENSE_IN_SPACE if is_in_space(fit.basis) else tuned.DENSE_ELSEWHERE
    return Process.of(fit, sites, units, most_dense)
