"""The fits of `RBFInterpolator`, in which all is given, in the user's units."""

from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

from cgrn import tuned
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, fit_on_sites, merge_sites
from cgrn.data.span import find_box, find_span
from cgrn.model.kernels import Kernel
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.solvers.choice import ProblemSize
from cgrn.solvers.dense import weights_of
from cgrn.solvers.local import LocalProblem, LocalSolver, polynomial_coordinates, typical_radius


class Interpolation(NamedTuple):
    """Rows with no weights, a smoothing that is one number or one for each row, and the kernel."""

    rows: Observations
    smoothing: Any
    kernel: Kernel
    epsilon: float
    degree: int

    def _weighted(self) -> tuple[Observations, float]:
        """Return the rows, and one smoothing, whose ratio to their weights is the given one."""
        if isinstance(self.smoothing, float):
            return self.rows, self.smoothing
        return replace(self.rows, weights=weights_of(self.smoothing)), 1.0

    def _extent(self, radius: float = inf) -> float:
        """Points that a narrow kernel or neighbourhood can tell apart stay apart in any data."""
        width = 1 / abs(self.epsilon) if self.kernel.has_width and self.epsilon else inf
        return tuned.WIDTHS_PER_EXTENT * min(width, radius)

    def solve(self, tol: float | None, method: str) -> LinearFit:
        """Return the fit with a centre at every site."""
        (_, given, kernel, epsilon, degree), (rows, smoothing) = self, self._weighted()
        least = given if isinstance(given, float) else given.min()
        method = method if epsilon else "direct"

        def iterates(sites: Sites, n_outputs: int) -> bool:
            n, d = sites.points.shape
            size = kernel, degree, n, d, n_outputs, least
            return n >= tuned.LEAST_ITERATED_SITES and ProblemSize(*size).iterates(method)

        def fit(sites: Sites) -> LinearFit:
            d, factor = sites.points.shape[1], 1.0
            if iterates(sites, sites.values.shape[1]):
                # A spline is the same in any units, and its sums round least where r ln r is small.
                extent = np.hypot.reduce(epsilon * np.ptp(sites.span.domain[:2], axis=0))
                factor = 1.0 if kernel.has_width else float(np.exp2(-np.rint(np.log2(extent))))
            W, scaled = np.array([epsilon * factor] * d), smoothing * factor**kernel.power
            basis = KernelBasis.at_sites(kernel, sites, W, degree)
            return fit_linear(basis, sites, scaled, tol, method, tuned.LENIENT_TOL)

        def error(fit: LinearFit) -> Any:
            # Estimated leverages will do, where exact ones would cost more than the fit.
            fit = replace(fit, method="iterative") if iterates(fit.sites, 1) else fit
            return np.hypot.reduce(np.nan_to_num(fit.loo_residuals()))

        return fit_on_sites(rows, fit, error, same_units=True, extent=self._extent())

    def solve_locally(self, size: int) -> tuple[LocalSolver, Sites]:
        """Return the solver for each query's `size` nearest points, and the sites."""
        (rows, smoothing), noise = self._weighted(), np.full(len(self.rows), self.smoothing)
        radius = typical_radius(rows.points, size)
        sites = merge_sites(rows, same_units=True, extent=self._extent(radius))
        # As in SciPy, repeats count among the neighbours, unless they would make a fit singular.
        if len(sites) < len(rows) and not noise.all():
            rows, noise = sites, np.full(len(sites), sites.noise_diagonal(smoothing))
        span = find_span(sites.points, find_box(rows.points, True, to_rounding=True))
        model = *self[2:], *polynomial_coordinates(rows.points, span, radius)
        return LocalSolver(LocalProblem(*model, rows.points, rows.values, noise, size)), sites
