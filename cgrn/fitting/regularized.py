"""From samples and options to a radial network with fixed centres."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.fitting.data.metrics import candidate_metrics
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.exact.theta import choose_theta
from cgrn.fitting.expansion import AnyKernel, KernelSum
from cgrn.fitting.geometry import Geometry, choose_geometry, some_outputs, subsample
from cgrn.fitting.iterative.choice import Job
from cgrn.fitting.outcome import Builder, Fit, IllConditioned
from cgrn.fitting.problem import Problem
from cgrn.fitting.reduced.basis import require_basis_memory
from cgrn.fitting.reduced.greedy import site_errors
from cgrn.fitting.reduced.placement import Placement, at_random
from cgrn.fitting.reduced.width import adjust_width
from cgrn.model.kernels import RADIAL, UNITS

# A width chosen on a subsample may be too flat to solve with on all the sites.
_NARROWINGS = (1.0, 1.4, 2.0, 2.8, 4.0, 8.0, 16.0)
_THETA_SITES = 500
_GROWTH = 1.15  # of the number of greedy centres, from one fit to the next


@dataclass(frozen=True)
class Options:
    """The checked options of `RegularizationNetwork`. None stands for "choose", or "no limit"."""

    kernel: AnyKernel
    smoothing: Array | str
    epsilon: float | None
    degree: int
    metric: str
    normalize: bool
    n_centers: int | None
    centers: Array | Placement | None  # None chooses greedily
    max_error: float | None
    solver: str
    tol: float | None
    random: np.random.RandomState

    @property
    def chooses_width(self) -> bool:
        """Whether there is a width, and it was not given."""
        return self.epsilon is None and self.kernel.has_width and self.kernel.kind != UNITS

    @property
    def given_smoothing(self) -> float | None:
        """One number for the smoothing, unless it is to be chosen."""
        return None if isinstance(self.smoothing, str) else float(np.median(self.smoothing))


def fit_regularized(
    samples: Samples, options: Options, build: Builder, population: Population | None = None
) -> tuple[Fit, Geometry]:
    """Return the fit, and the metric and width that it used.

    If the samples were drawn from a `population`, they choose the geometry, and it is solved for.
    """
    n_sites, is_given = len(samples.sites.points), isinstance(options.centers, np.ndarray)
    count = min(options.n_centers or n_sites, n_sites)
    is_exact = count == n_sites and not is_given and options.max_error is None and not population
    if is_exact:
        # Refuses a fit that no solver can hold, before any work is spent on it.
        rank = samples.sites.points.shape[1] if samples.view is None else len(samples.view)
        Job(options.kernel, options.degree, n_sites, rank, 1, None).iterates(options.solver)
    elif options.n_centers and options.max_error is None:
        require_basis_memory(count)
    null_space = samples.null_space(options.degree)
    kernel, geometry = _choose_kernel(
        samples, options, null_space, n_sites // 4 if is_exact else 0, population
    )
    problem = Problem(
        kernel,
        samples,
        null_space,
        options.smoothing,
        options.tol,
        build,
        options.solver,
        population,
    )
    solve: Callable[[Array], Fit] = problem.exact
    if options.max_error is not None:
        solve = partial(_meet_error, problem, options.max_error, count)
    elif not is_exact:
        solve, geometry = _place_centers(problem, options, geometry, count)

    factors = _NARROWINGS if options.chooses_width else (1.0,)
    *attempts, last = [geometry.epsilon * factor for factor in factors]
    for epsilon in attempts:
        with suppress(IllConditioned):
            return solve(geometry.W * epsilon), geometry._replace(epsilon=epsilon)
    return solve(geometry.W * last), geometry._replace(epsilon=last)


def _choose_kernel(
    samples: Samples,
    options: Options,
    null_space: NullSpace,
    size: int,
    population: Population | None,
) -> tuple[AnyKernel, Geometry]:
    """Return the kernel with its weights settled, and its geometry, from about `size` sites."""
    kernel = options.kernel
    is_radial = not isinstance(kernel, KernelSum) and kernel.kind == RADIAL
    metrics = candidate_metrics(
        samples, options.metric, options.normalize, not is_radial, population
    )
    if kernel.kind == UNITS:  # no score applies to a sigmoid
        return kernel, Geometry(*metrics.popitem(), options.epsilon or 1.0)
    smoothing, random = options.given_smoothing, options.random
    geometry = choose_geometry(
        samples, kernel, null_space, metrics, options.epsilon, smoothing, size, random
    )
    points, n_null = samples.sites.points, null_space.values.shape[1]
    if isinstance(kernel, KernelSum) and kernel.is_tunable and len(points) > n_null + 2:
        chosen = subsample(points, _THETA_SITES + n_null, random)
        sites = samples.sites.take(chosen, some_outputs(samples.sites)).tempered()
        z = project(sites.points, null_space.shift, geometry.W * geometry.epsilon)
        kernel = choose_theta(kernel, sites, z, null_space.values[chosen])
    return kernel, geometry


def _place_centers(
    problem: Problem, options: Options, geometry: Geometry, count: int
) -> tuple[Callable[[Array], Fit], Geometry]:
    """Return the function that fits under a given W, and the geometry adjusted to its centres."""
    sites = problem.samples.sites
    centers = options.centers
    if not isinstance(centers, np.ndarray):
        # Greedy centres depend on the width, so random ones stand in for them while it is chosen.
        centers = (centers or at_random)(sites, problem.mapped(geometry.W), count, options.random)
    if options.chooses_width:
        smoothing = options.given_smoothing
        if smoothing and problem.population:
            smoothing *= problem.population.share
        factor = adjust_width(
            problem.kernel,
            sites,
            problem.null_space,
            geometry.W * geometry.epsilon,
            centers,
            smoothing,
            options.random,
        )
        geometry = geometry._replace(epsilon=geometry.epsilon * factor)
    if options.centers is None:
        return partial(problem.greedy_to, count=count, growth=_GROWTH), geometry
    return partial(problem.reduced, centers=centers), geometry


def _meet_error(problem: Problem, max_error: float, most: int, W: Array) -> Fit:
    for fit in problem.greedy(W, most, _GROWTH, max_error):
        if (error := site_errors(fit, problem.samples.sites).max()) <= max_error:
            return fit
    raise ValueError(
        f"`max_error` is {max_error:g}, but with {most:,} centres the largest error is still "
        f"{error:.3g}. Allow more error, more centres or less smoothing."
    )
