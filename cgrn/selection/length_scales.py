"""Searching for a kernel's width, and the subsamples on which that is done."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import distances, project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import blocks_of, spreads
from cgrn.bases.kernels import KernelBasis
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites
from cgrn.selection.criteria import Criteria
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.rounding_noise import limit_rounding_noise
from cgrn.selection.search import GridSearch
from cgrn.selection.validation import Split, Validation
from cgrn.solvers.averaging import KernelAverage
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.tuned.choices import QUICK_FOLDS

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


def narrowest_octave(some: Array, z: Array, limit: tuple[float, float, float]) -> int:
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
        criteria = Criteria(solver := LeastSquaresSolver(scaled, some))
        lowest, chosen = criteria.overall("gcv", smoothing)
        if smoothing is not None or not np.isfinite(lowest):
            return lowest
        # A width is worth only what is left of it once its rounding noise is smoothed away.
        fit = LinearFit(scaled, some, solver.name, None, chosen, solver.solve(chosen))
        raised = limit_rounding_noise(fit).smoothing
        return criteria.overall("gcv", raised.max())[0] if (raised > chosen).any() else lowest

    return search_width(score, tuned.ADJUSTING_OCTAVES, len(some), is_local=True)[1]


def fit_kernel_average(
    kernel: str, sites: Sites, metrics: dict[str, Array], epsilon: float | None
) -> tuple[KernelAverage, str, float]:
    """Return kernel regression, its metric and its `epsilon`, of least error on held-out sites."""
    if (n := len(sites)) < 3 or (epsilon is not None and len(metrics) == 1):
        name, epsilon = next(iter(metrics)), epsilon or 1.0
        return KernelAverage.of(kernel, sites, epsilon * metrics[name]), name, epsilon
    # The sites are in an order that sweeps across the data.
    count = min(n, max(tuned.AVERAGING_PAIRS // n, tuned.LEAST_AVERAGING_SITES))
    some = np.unique(np.linspace(0, n - 1, count).astype(np.intp))
    scored = sites.clip_weights((0, tuned.HEAVIEST_IN_AVERAGES)).take(some)
    folds: list[Split] = []
    if sites.clusters is not None:
        validation = Validation(sites.grouped(), np.random.default_rng(0))
        folds = list(islice(validation.folds(QUICK_FOLDS), -(-QUICK_FOLDS * count // n)))
        folds = [(held_out.take(slice(count)), training) for held_out, training in folds]

    def best(average: KernelAverage) -> tuple[float, float]:
        def score(factor: float) -> float:
            if folds:
                return float(np.log(_error_in_folds(average, folds, factor) + 1e-34))
            return float(np.log(scored.mean_square(average.loo_residuals(some, factor)) + 1e-34))

        z = average.term.centers
        narrowest = narrowest_octave(z[some[:: count // 200 + 1]], z, tuned.NARROWEST_AVERAGE)
        octaves = tuned.FLATTEST_AVERAGE_OCTAVE, max(narrowest, 0)
        return (score(epsilon), epsilon) if epsilon else search_width(score, octaves, n)

    found = [(*best(KernelAverage.of(kernel, sites, W)), name) for name, W in metrics.items()]
    _, factor, name = min(found)
    return KernelAverage.of(kernel, sites, factor * metrics[name]), name, factor


def _error_in_folds(average: KernelAverage, folds: list[Split], factor: float) -> float:
    """Return the sum of the folds' mean squared errors over the spread, if W were `factor` W."""
    total, (*_, W, centers, columns) = 0.0, average.term
    for held_out, training in folds:
        kept = training.numbers
        term = average.term._replace(
            W=factor * W, centers=factor * centers[kept], coefficients=columns[kept]
        )
        errors = replace(average, term=term)(held_out.points) - held_out.values
        total += held_out.mean_square(errors / average.spread)
    return total
