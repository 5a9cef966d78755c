"""Choosing the metric and the kernel's width, by REML on a subsample of the sites."""

from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import distances, project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.metrics import radius, spreads
from cgrn.fitting.data.null_space import NullSpace
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.sites import Sites
from cgrn.fitting.exact.selection import Selector
from cgrn.fitting.exact.system import System
from cgrn.fitting.expansion import AnyKernel
from cgrn.fitting.search import Search

_OCTAVE = 16  # steps in the grid of widths
_FLATTEST = -6  # octaves: the kernel is then nearly a polynomial over the data
_MOST_OUTPUTS = 64
# A later candidate must beat the preferred metric by more than chance would.
_CLEARLY_BETTER = 2.0


class Geometry(NamedTuple):
    """A metric, by name and as a map, and the factor on it."""

    metric: str
    W: Array
    epsilon: float


def subsample(points: Array, size: int, random: np.random.RandomState) -> Indices:
    """Return `size` of the points: most spread over all the data, the rest in a few dense patches.

    Without the patches, detail finer than the subsample's spacing would pass for noise.
    """
    if size >= len(points):
        return np.arange(len(points))
    order = random.permutation(len(points))
    deviations = spreads(points)
    z = project(points, points[0], 1 / np.where(deviations > 0, deviations, np.inf))
    # In single precision, so that the ties of a grid stay ties in any units.
    nearness = distances(z[order[:4]], z).astype(np.float32)
    reach = np.partition(nearness, size // 12, axis=1)[:, size // 12, None]
    in_patch = np.logical_or.reduce(nearness < reach)
    return np.sort(order[np.argsort(~in_patch[order], kind="stable")[:size]])


def some_outputs(sites: Sites) -> slice:
    """Return enough of the outputs to choose by."""
    return slice(None, None, -(-sites.values.shape[1] // _MOST_OUTPUTS))


class _Trial:
    """The subsample, on which any W can be scored."""

    def __init__(
        self,
        samples: Samples,
        kernel: AnyKernel,
        null_space: NullSpace,
        smoothing: float | None,
        chosen: Indices,
    ) -> None:
        outputs = some_outputs(samples.sites)
        self.sites = samples.sites.take(chosen, outputs).tempered()
        self.scatter = None
        if samples.scatter is not None and smoothing != 0:
            self.scatter = samples.scatter.take(chosen, outputs)
        self.kernel, self.null_space, self.smoothing = kernel, null_space.take(chosen), smoothing

    def score(self, W: Array) -> float:
        system = System(self.kernel, self.sites.points, W, self.null_space)
        selector = Selector(system, self.sites, self.scatter)
        # Under a flat kernel, rounding alone smooths noise away: a fine score, but no interpolant.
        if self.smoothing == 0 and self.kernel.has_width and not selector.interpolates():
            return np.inf
        return selector.score("reml", self.smoothing)

    def best_width(self, W: Array) -> tuple[float, float]:
        """Return the best epsilon, up to that of a kernel too narrow to reach a neighbour."""
        points = self.sites.points
        unit = 1 / radius(points, W)
        z = project(points, points[0], W * unit)
        spacing = np.quantile(np.partition(distances(z, z), 1, axis=1)[:, 1], 0.25)
        narrowest = max(int(np.log2(4 / max(spacing, 1e-6))), 1)
        places = range(_FLATTEST * _OCTAVE, narrowest * _OCTAVE + 1)

        with progress("choosing the width", len(places), show=len(points) > 800) as report:

            def score(place: int, _: Indices) -> Array:
                report(places.index(place))
                # Of equal scores, the widest kernel wins.
                return np.array([self.score(W * unit * 2 ** (place / _OCTAVE)) + 1e-6 * place])

            search = Search(score, 1, places).scan(_OCTAVE).refine(_OCTAVE, 2)
        return unit * 2 ** (int(search.best[0]) / _OCTAVE), float(search.lowest[0])


def choose_geometry(
    samples: Samples,
    kernel: AnyKernel,
    null_space: NullSpace,
    metrics: dict[str, Array],
    epsilon: float | None,
    smoothing: float | None,
    size: int,
    random: np.random.RandomState,
) -> Geometry:
    """Return the best of the metrics and, if `epsilon` is None, the best width.

    Each is scored at the given smoothing or, if that is None, at its own best, on a subsample
    of about `size` sites.
    """
    n_sites, n_null = null_space.values.shape
    can_compare = n_sites > n_null + 1
    if epsilon is None and not (kernel.has_width and can_compare):
        epsilon = 1.0
    if epsilon is not None and not (len(metrics) > 1 and can_compare):
        return Geometry(*next(iter(metrics.items())), epsilon)

    # Telling two metrics apart takes far fewer sites than finding a width.
    size = int(np.clip(size, 400, 2000) if epsilon is None else np.clip(size // 2, 300, 2000))
    chosen = subsample(samples.sites.points, size + n_null, random)
    trial = _Trial(samples, kernel, null_space, smoothing, chosen)
    ranked = []
    for rank, (name, W) in enumerate(metrics.items()):
        width, score = (
            trial.best_width(W) if epsilon is None else (epsilon, trial.score(W * epsilon))
        )
        ranked.append((score + rank * _CLEARLY_BETTER, Geometry(name, W, width)))
    return min(ranked, key=lambda entry: entry[0])[1]
