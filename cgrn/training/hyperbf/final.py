"""The model that a search chose, solved in float64 on the user's own numbers."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.algebra.arrays import compose, spreads
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.scaling import Scaling
from cgrn.data.sites import Sites
from cgrn.errors import IllConditioned, NotConverged
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.rounding_noise import limit_rounding_noise, rounding_noise
from cgrn.solvers.interface import retry_tenfold
from cgrn.training.hyperbf.at_sites import doubling_fits
from cgrn.training.hyperbf.candidates import HyperBFOptions, MovingCenters, SiteCenters


def _knows_better(sites: Sites) -> bool:
    """Whether replicates, or a smoothing for each output, improve on the one that was tuned."""
    return sites.values.shape[1] > 1 or sites.is_replicated


class FinalSolve:
    """Solves for one model, whose error in the user's units is known, on any set of sites."""

    def __init__(
        self, model: Any, scaling: Scaling, sites: Sites, error: Array, options: HyperBFOptions
    ):
        self._model, self._scaling, self._options = model, scaling, options
        if isinstance(model, SiteCenters) and model.single is not None:
            error = np.minimum(error, model.single * scaling.spread)  # which is less, within groups
        self._error = np.maximum(error, 1e-12 * scaling.spread)
        is_diagonal = model.metric != "full" and scaling.W.shape == model.W.shape[:1]
        self._W = compose(model.W.diagonal() if is_diagonal else model.W, scaling.W)
        self._sites = sites
        if model.metric == "diagonal" and len(model.W) < len(sites) <= len(scaling.W):
            # So few sites span a flat by chance. The few inputs that were kept say how f leaves it.
            varies = np.flatnonzero(sites.span.box.scales)
            scales = spreads(project(sites.points, *scaling[:2])) / spreads(sites.points[:, varies])
            self._W = (model.W * scales) @ np.eye(len(scaling.origin))[varies]

    @cached_property
    def _probes(self) -> Array:
        """Points where new data is likely: from some sites halfway to a neighbour, and away."""
        sites, count = self._sites, tuned.DEPARTURE_POINTS
        points = sites.points[:: -(-len(sites) // (10 * count))].copy()
        x, step = project(points, self._scaling.origin, self._scaling.W), -(-len(points) // count)
        nearest = np.ravel(KDTree(x).query(x[::step], [min(2, len(x))])[1])
        probes = points[::step] + np.multiply.outer([0.5, -0.5], points[nearest] - points[::step])
        return np.asarray(np.concatenate(probes).clip(*sites.span.domain[:2]))

    def departure(self, first: LinearFit, second: LinearFit) -> float:
        """Return how far two fits differ between the sites, as a fraction of the error."""
        gaps = (first.at(self._probes) - second.at(self._probes)) / self._error
        return float(np.sqrt(np.square(gaps).mean(axis=0)).max())

    def solve(self, sites: Sites) -> LinearFit:
        """Return the fit. Centres at sites are placed on these, even if they are only a sample."""
        return self._quieter(self._solve(sites))

    def _quieter(self, fit: LinearFit) -> LinearFit:
        """Limit the rounding noise, unless a spline that the user named would then miss the data.

        A kernel with a width was tuned to have little. A spline has only its smoothing to give.
        """
        quieter = limit_rounding_noise(fit, self._options.rounding_noise)
        may_harm = quieter is not fit and not fit.basis.kernel.has_width
        return fit if may_harm and self.departure(quieter, fit) > 1 else quieter

    def _solve(self, sites: Sites) -> LinearFit:
        model, origin = self._model, self._scaling.origin
        if isinstance(model, MovingCenters):
            # With rows to spare a trend costs nothing, unless it sees what W is meant to ignore.
            rank, d = model.W.shape
            degree = int(rank == d and len(sites) >= tuned.ROWS_PER_SLOPE * d)
            polynomials = find_polynomials(sites.points, sites.span, degree)
            basis = KernelBasis(model.kernel, origin, self._W, model.centers, polynomials)
            return fit_linear(basis, sites, "auto")
        if sites.source:
            sample = self._solve_at_sites(replace(sites, source=None), may_iterate=False)
            return fit_linear(sample.basis, sites, "auto")
        return self._solve_at_sites(sites, may_iterate=True)

    def _solve_at_sites(self, sites: Sites, may_iterate: bool) -> LinearFit:
        model = self._model
        basis = KernelBasis.at_sites(model.kernel, sites, self._W, model.degree)
        if model.fallback and may_iterate:
            with suppress(IllConditioned, NotConverged):
                smoothing = (
                    "auto" if _knows_better(sites) else model.smoothing * self._scaling.weight
                )
                return fit_linear(basis, sites, smoothing, method="iterative")
        if count := model.n_centers or model.fallback:
            return deque[LinearFit](doubling_fits(basis, sites, count, "auto"), 1)[0]
        fit = self._quieter(self._solve_exactly(basis, sites))
        return fit if self._options.n_centers or sites.is_replicated else self._thinned(fit)

    def _thinned(self, fit: LinearFit) -> LinearFit:
        """Return a fit on fewer centres that predicts the same, if there is one."""
        most = min(len(fit.sites) // 2, tuned.MOST_MOVING)
        # No fit has more degrees of freedom than centres. These are known at the tuned smoothing.
        least = self._model.dof * (len(fit.smoothing) == 1 and len(fit.sites) == len(self._sites))
        if most > max(2 * fit.basis.polynomials.size + 2, least):
            with suppress(IllConditioned):
                for thinner in doubling_fits(fit.basis, fit.sites, most, fit.smoothing):
                    is_same = self.departure(thinner, fit) <= tuned.SAME_DEPARTURE
                    if is_same and rounding_noise(thinner).max() <= self._options.rounding_noise:
                        return thinner  # type: ignore[no-any-return]
        return fit

    def _solve_exactly(self, basis: KernelBasis, sites: Sites) -> LinearFit:
        """The tuned smoothing stands, unless there is better evidence, or float64 needs more."""
        solve = partial(fit_linear, basis, sites, method="direct")
        if _knows_better(sites):
            with suppress(IllConditioned):
                return solve("auto")
        least = self._model.smoothing * self._scaling.weight
        fit, retries = retry_tenfold(lambda k: solve(k * least), "smoothing", tuned.JITTER_DECADES)
        return fit.with_retries(retries)
