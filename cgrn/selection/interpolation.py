"""The fits of `RBFInterpolator`, in which all is given, in the user's units."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites, fit_on_sites, merge_sites
from cgrn.data.span import find_box, find_span
from cgrn.model.kernels import Kernel
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.solvers.choice import ProblemSize
from cgrn.solvers.dense import weights_of
from cgrn.solvers.local import LocalProblem, LocalSolver, polynomial_coordinates, typical_radius


def _weighted(rows: Observations, smoothing: float | Array) -> tuple[Observations, float]:
    """Return the rows, and one smoothing, whose ratio to their weights is the given one."""
    if isinstance(smoothing, float):
        return rows, smoothing
    return replace(rows, weights=weights_of(smoothing)), 1.0


def _extent(kernel: Kernel, epsilon: float) -> float:
    """Points that a narrow kernel can tell apart stay apart, however wide the data."""
    return tuned.WIDTHS_AN_EXTENT / abs(epsilon) if kernel.has_width and epsilon else inf


def interpolate(
    rows: Observations, smoothing: Any, kernel: Kernel, epsilon: float, degree: int, *how: Any
) -> LinearFit:
    """Return the fit with a centre at every site. `how` is the `tol` and the method of a solve."""
    (rows, common), (tol, method) = (
        _weighted(rows, smoothing),
        how if epsilon else (how[0], "direct"),
    )

    def fit(sites: Sites) -> LinearFit:
        span, (n, d), factor = sites.span, sites.points.shape, 1.0
        least = smoothing if isinstance(smoothing, float) else smoothing.min()
        if ProblemSize(kernel, degree, n, d, sites.values.shape[1], least).iterates(method):
            # A spline is the same in any units, and its sums round least where r ln r is small.
            extent = np.hypot.reduce(epsilon * (span.domain.upper - span.domain.lower))
            factor = 1.0 if kernel.has_width else float(np.exp2(-np.rint(np.log2(extent))))
        polynomials = find_polynomials(sites.points, span.shift, span.W, degree)
        basis = KernelBasis.on(kernel, sites.points, np.array([epsilon * factor] * d), polynomials)
        scaled = common * factor**kernel.power
        return fit_linear(basis, sites, scaled, tol, method, tuned.LENIENT_TOL)

    def error(fit: LinearFit) -> Any:
        return np.hypot.reduce(np.nan_to_num(fit.loo_residuals()))

    return fit_on_sites(rows, fit, error, same_units=True, extent=_extent(kernel, epsilon))


def interpolate_locally(
    rows: Observations, smoothing: Any, kernel: Kernel, epsilon: float, degree: int, size: int
) -> tuple[LocalSolver, Sites]:
    """Return the solver for each query's `size` nearest points, and the sites."""
    radius = typical_radius(rows.points, size)  # so that a stray row cannot merge the others
    (rows, common), noise = _weighted(rows, smoothing), np.full(len(rows), smoothing)
    sites = merge_sites(
        rows, True, extent=min(_extent(kernel, epsilon), tuned.WIDTHS_AN_EXTENT * radius)
    )
    # As in SciPy, repeats count among the neighbours, unless they would make a fit singular.
    if len(sites) < len(rows) and not noise.all():
        rows, noise = sites, np.full(len(sites), sites.noise_diagonal(common))
    span = find_span(sites.points, find_box(rows.points, True, to_rounding=True))
    shift, W = polynomial_coordinates(rows.points, span, radius)
    problem = LocalProblem(kernel, epsilon, degree, shift, W, rows.points, rows.values, noise, size)
    return LocalSolver(problem), sites
