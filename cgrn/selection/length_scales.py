"""Choosing the metric and the kernel's width, on a subsample of the sites."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import distances, project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import blocks_of, spreads
from cgrn.bases.kernels import AnyKernel, KernelBasis
from cgrn.bases.polynomials import Polynomials
from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.data.sites import PureError, Sites
from cgrn.selection.criteria import Criteria
from cgrn.selection.search import GridSearch
from cgrn.solvers.averaging import KernelAverage
from cgrn.solvers.dense import DenseSolver
from cgrn.solvers.least_squares import LeastSquaresSolver

_OCTAVE = tuned.STEPS_PER_OCTAVE


def search_width(
    score: Callable[[float], float], octaves: tuple[int, int], size: int, is_local: bool = False
) -> tuple[float, float]:
    """Return the least score, and the factor on distances that gives it, within powers of 2.

    A local search walks downhill from the factor 1. Of equal scores, the widest kernel wins. The
    `size` of the sample says whether to show progress.
    """
    places = range(octaves[0] * _OCTAVE, octaves[1] * _OCTAVE + 1)
    with progress("choosing the width", len(places), show=size > 800) as report:

        def tilted(place: int, _: Indices) -> Array:
            report(places.index(place))
            return np.array([score(2 ** (place / _OCTAVE)) + tuned.WIDTH_TILT * place])

        search = GridSearch(tilted, 1, places)
        if is_local:
            search.descend(np.zeros(1, np.intp), _OCTAVE // 2).refine(_OCTAVE // 2, _OCTAVE // 4)
        else:
            search.scan(_OCTAVE).refine(_OCTAVE)
    return float(search.lowest[0]), 2 ** (int(search.best[0]) / _OCTAVE)


def _narrowest(some: Array, z: Array, limit: tuple[float, float, float]) -> int:
    """Return the octave at which a kernel no longer reaches from some of z to their neighbours."""
    blocks, (quantile, widths, least) = blocks_of(len(some), (1 << 20) // len(z)), limit
    gaps = np.hstack([np.partition(distances(some[at], z), 1)[:, 1].copy() for at in blocks])
    return int(np.log2(widths / max(np.quantile(gaps, quantile), least)))


def subsample(sites: Sites, size: int, random: np.random.RandomState) -> tuple[Indices, slice]:
    """Return `size` sites, most from all over and the rest in dense patches, and `some_outputs`.

    Without the patches, detail finer than the subsample's spacing would pass for noise.
    """
    if size >= len(sites):
        return np.arange(len(sites)), some_outputs(sites)
    order, deviations = random.permutation(len(sites)), spreads(sites.points)
    z = project(sites.points, sites.points[0], 1 / np.where(deviations > 0, deviations, np.inf))
    # In single precision, so that the ties of a grid stay ties in any units.
    nearness = distances(z[order[: tuned.PATCHES]], z).astype(np.float32)
    each = size // (tuned.PATCHES * tuned.SAMPLE_OVER_PATCHES)
    in_patch: Any = (nearness < np.partition(nearness, each, axis=1)[:, each, None]).any(axis=0)
    return np.sort(order[np.argsort(~in_patch[order], kind="stable")[:size]]), some_outputs(sites)


def some_outputs(sites: Observations) -> slice:
    """Return enough of the outputs to choose by."""
    return slice(None, None, -(-sites.values.shape[1] // tuned.MOST_SCORED_OUTPUTS))


def choose_metric(
    sites: Sites,
    kernel: AnyKernel,
    polynomials: Polynomials,
    metrics: dict[str, Array],
    epsilon: float | None,
    smoothing: float | None,
    size: int,
    random: np.random.RandomState,
) -> tuple[str, float]:
    """Return the best of the metrics, and `epsilon` or else the best factor on it, by REML.

    Each is scored with a centre at about `size` of the sites, at the given smoothing or, if that is
    None, at its own best.
    """
    is_open = epsilon is None and kernel.has_width
    if len(sites) <= polynomials.size + 1 or not (is_open or len(metrics) > 1):
        return next(iter(metrics)), epsilon or 1.0
    # Telling two metrics apart takes far fewer sites than finding a width.
    size = np.clip(size, *tuned.WIDTH_SITES) if is_open else np.clip(size // 2, *tuned.METRIC_SITES)
    chosen, outputs = subsample(sites, size + polynomials.size, random)
    some, pure = sites.take(chosen, outputs).clip_weights(), smoothing != 0 and sites.pure_error
    pure_error = PureError(*(table[chosen, outputs] for table in pure)) if pure else None

    def score(W: Array) -> float:
        solver = DenseSolver(KernelBasis.at_points(kernel, some.points, W, polynomials), some)
        criteria = Criteria(solver, pure_error)
        # Under a flat kernel, rounding alone smooths noise away: a fine score, but no interpolant.
        if smoothing == 0 and kernel.has_width:
            terms = solver.residual_terms(criteria.floor, np.arange(some.values.shape[1]))
            if terms is None or terms[0].max() >= tuned.INTERPOLATION_MISFIT**2:
                return np.inf
        return criteria.overall("reml", smoothing)

    def best(W: Array) -> tuple[float, float]:
        if not is_open:
            return score(W * (epsilon or 1.0)), epsilon or 1.0
        z = project(some.points, some.points[0], W * (unit := 1 / radius(some.points, W)))
        octaves = tuned.FLATTEST_OCTAVE, max(_narrowest(z, z, tuned.NARROWEST_FIT), 1)
        lowest, factor = search_width(lambda factor: score(W * unit * factor), octaves, len(z))
        return lowest, unit * factor

    found = [(*best(W), name) for name, W in metrics.items()]
    place = np.argmin([entry[0] + tuned.CLEARLY_BETTER * k for k, entry in enumerate(found)])
    return found[place][2], found[place][1]


def adjust_width(
    basis: KernelBasis, sites: Sites, smoothing: float | None, random: np.random.RandomState
) -> float:
    """Return the factor on W at the nearest minimum of GCV. Few centres may need a wider kernel."""
    each, least = tuned.ADJUSTING_SITES
    chosen = random.permutation(len(sites))[: max(each * len(basis.centers), least)]
    some = sites.take(chosen, some_outputs(sites))
    if smoothing is not None:  # the same balance of fit and roughness, on fewer rows
        smoothing *= len(some) / sites.n_distinct

    def score(factor: float) -> float:
        scaled = basis._replace(W=factor * basis.W, centers=factor * basis.centers)
        return Criteria(LeastSquaresSolver(scaled, some)).overall("gcv", smoothing)

    return search_width(score, tuned.ADJUSTING_OCTAVES, len(some), is_local=True)[1]


def fit_kernel_average(
    kernel: str, sites: Sites, metrics: dict[str, Array], epsilon: float | None
) -> tuple[KernelAverage, str, float]:
    """Return kernel regression, its metric and its `epsilon`, of least leave-one-out error."""
    if (n := len(sites)) < 3 or (epsilon is not None and len(metrics) == 1):
        name, epsilon = next(iter(metrics)), epsilon or 1.0
        return KernelAverage.of(kernel, sites, epsilon * metrics[name]), name, epsilon
    # The sites are in an order that sweeps across the data.
    count = min(n, max(tuned.AVERAGING_PAIRS // n, tuned.LEAST_AVERAGING_SITES))
    some = np.unique(np.linspace(0, n - 1, count).astype(np.intp))
    scored = sites.clip_weights((0, tuned.HEAVIEST_IN_AVERAGES)).take(some)

    def best(average: KernelAverage) -> tuple[float, float]:
        def score(factor: float) -> float:
            return float(np.log(scored.mean_square(average.loo_residuals(some, factor)) + 1e-34))

        z = average.term.centers
        narrowest = _narrowest(z[some[:: count // 200 + 1]], z, tuned.NARROWEST_AVERAGE)
        octaves = tuned.FLATTEST_AVERAGE_OCTAVE, max(narrowest, 0)
        return (score(epsilon), epsilon) if epsilon else search_width(score, octaves, n)

    found = [(*best(KernelAverage.of(kernel, sites, W)), name) for name, W in metrics.items()]
    _, factor, name = min(found)
    return KernelAverage.of(kernel, sites, factor * metrics[name]), name, factor
