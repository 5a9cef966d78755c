"""Choosing the metric and the kernel's width, by REML on a subsample of the sites."""

from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import distances, project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.fitting._projected import Cholesky
from cgrn.fitting.metrics import radius, spreads
from cgrn.fitting.null_space import NullSpace
from cgrn.fitting.samples import Samples
from cgrn.fitting.search import Search
from cgrn.fitting.smoothing import Scorer, Selector
from cgrn.fitting.system import System
from cgrn.model.kernels import Kernel

_OCTAVE = 16  # steps in the grid of widths
_FLATTEST = -6  # octaves: the kernel is then nearly a polynomial over the data
_MOST_OUTPUTS = 16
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


class _Trial:
    """The subsample, on which any W can be scored."""

    def __init__(
        self,
        samples: Samples,
        kernel: Kernel,
        null_space: NullSpace,
        smoothing: float | None,
        random: np.random.RandomState,
    ) -> None:
        n, q = samples.sites.values.shape
        size = int(np.clip(n // 4, 400, 2000)) + null_space.values.shape[1]
        chosen = subsample(samples.sites.points, size, random)
        outputs = slice(None, None, -(-q // _MOST_OUTPUTS))
        self.sites = samples.sites.take(chosen, outputs).tempered()
        self.scatter = None
        if samples.scatter is not None and smoothing != 0:
            self.scatter = samples.scatter.take(chosen, outputs)
        self.null_space = null_space._replace(values=null_space.values[chosen])
        self.kernel, self.smoothing = kernel, smoothing

    def score(self, W: Array) -> float:
        system = System(self.kernel, self.sites.points, W, self.null_space)
        if self.smoothing is None:
            return float(Selector(system, self.sites, self.scatter).best_reml().sum())
        scorer = Scorer(Cholesky, system, self.sites, self.scatter)
        everything = np.arange(len(scorer.reduced))
        return float(scorer.reml(max(self.smoothing, scorer.floor), everything).sum())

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
    kernel: Kernel,
    null_space: NullSpace,
    metrics: dict[str, Array],
    epsilon: float | None,
    smoothing: float | None,
    random: np.random.RandomState,
) -> Geometry:
    """Return the best of the metrics and, if `epsilon` is None, the best width.

    Each is scored at the given smoothing or, if that is None, at its own best.
    """
    n_sites, n_null = null_space.values.shape
    can_compare = n_sites > n_null + 1
    if epsilon is None and not (kernel.has_width and can_compare):
        epsilon = 1.0
    if epsilon is not None and not (len(metrics) > 1 and can_compare):
        return Geometry(*next(iter(metrics.items())), epsilon)

    trial = _Trial(samples, kernel, null_space, smoothing, random)
    ranked = []
    for rank, (name, W) in enumerate(metrics.items()):
        width, score = (
            trial.best_width(W) if epsilon is None else (epsilon, trial.score(W * epsilon))
        )
        ranked.append((score + rank * _CLEARLY_BETTER, Geometry(name, W, width)))
    return min(ranked, key=lambda entry: entry[0])[1]
