"""Choosing the metric and the kernel's width, on a subsample of the sites."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.algebra.arrays import spreads
from cgrn.bases.kernels import AnyKernel, KernelBasis
from cgrn.bases.polynomials import Polynomials
from cgrn.data.metrics import radius, widens_levels
from cgrn.data.sites import Sites
from cgrn.model.kernels import RADIAL
from cgrn.selection.criteria import Criteria
from cgrn.selection.length_scales import narrowest_octave, search_width, some_outputs
from cgrn.selection.sample_scores import SampleScore
from cgrn.selection.stretching import find_stretches, inputs_to_stretch
from cgrn.solvers.least_squares import LeastSquaresSolver
from cgrn.tuned import choices


class Metric(NamedTuple):
    """Distances are |epsilon W (x - t)|. A metric that was learned has no name."""

    name: str | None
    W: Array
    epsilon: float


class MetricSearch(NamedTuple):
    """What stays fixed while metrics are compared. None stands for "choose"."""

    sites: Sites
    kernel: AnyKernel
    polynomials: Polynomials
    epsilon: float | None
    smoothing: float | None
    size: int  # of the subsample that the fit's own cost affords
    random: Callable[[], np.random.RandomState]

    def choose(self, metrics: dict[str, Array], may_learn: bool) -> Metric:
        """Return the best of the metrics or, if that is clearly better, one with learned scales."""
        sites, epsilon = self.sites, self.epsilon or 1.0
        named = [Metric(name, W, epsilon) for name, W in metrics.items()]
        if len(sites) <= self.polynomials.size + 1:
            return named[0]
        if len(named) > 1:
            deviations = spreads(sites.points)[sites.span.box.scales != 0]
            if widens_levels(sites.points, metrics["euclidean"]):
                del named[0]
            elif deviations.max() > choices.UNLIKE_SPREADS * deviations.min():
                named.reverse()
        start = best = named[0]
        score = None
        if self._is_open or len(named) > 1:
            # Telling two metrics apart takes far fewer sites than finding a width.
            limits = tuned.WIDTH_SITES if self._is_open else tuned.METRIC_SITES
            score = self._score(int(np.clip(self.size // (1 if self._is_open else 2), *limits)))
            best, start = self._compare(named, score)
        may_learn = may_learn and start.W.ndim == 1 and self.kernel.kind == RADIAL
        return self._learn(best, start, score) if may_learn else best

    def _learn(self, best: Metric, start: Metric, score: SampleScore | None) -> Metric:
        """Return the best metric so far, or a stretch of `start` that is clearly better."""
        sites = self.sites
        if not len(inputs := inputs_to_stretch(sites, start.W, self.smoothing is None)):
            return best
        size = int(np.clip(self.size // 8, *choices.SCALING_SITES))
        is_small = score is not None and len(score.some) <= choices.SCALING_SITES[1]
        small = score if score and is_small else self._score(size)
        W = find_stretches(sites, start.W * start.epsilon, best.W * best.epsilon, inputs, small)
        if W is None:
            return best
        return self._with_width(
            Metric(None, W / radius(sites.points, W), self.epsilon or 1.0), score
        )

    @property
    def _is_open(self) -> bool:
        return self.epsilon is None and self.kernel.has_width

    def _score(self, size: int) -> SampleScore:
        fixed = self.sites, self.kernel, self.polynomials, self.smoothing
        return SampleScore(*fixed, size, self.random())

    def _with_width(self, metric: Metric, score: SampleScore | None) -> Metric:
        return self._scored(metric, score)[1] if score and self._is_open else metric

    def _scored(self, metric: Metric, score: SampleScore) -> tuple[float, Metric]:
        """Return a metric's score, and that metric with the width that gives it."""
        if not self._is_open:
            return score(metric.W * metric.epsilon), metric
        points = score.some.points
        z = project(points, points[0], W := metric.W * (unit := 1 / radius(points, metric.W)))
        octaves = tuned.FLATTEST_OCTAVE, max(narrowest_octave(z, z, tuned.NARROWEST_FIT), 1)
        lowest, factor = search_width(lambda factor: score(W * factor), octaves, len(z))
        return lowest, metric._replace(epsilon=unit * factor)

    def _compare(self, named: list[Metric], score: SampleScore) -> tuple[Metric, Metric]:
        """Return the first unless the second is clearly better; and the one to learn from."""
        scores, named = map(list, zip(*(self._scored(one, score) for one in named), strict=True))
        if len(named) == 1:
            return named[0], named[0]
        is_decided = not abs(gain := scores[0] - scores[1]) < choices.DECISIVE
        is_large = len(self.sites) >= choices.FAINT_FACTOR * len(score.some)
        if is_large and not is_decided and self.smoothing != 0:
            first, second = map(self._faint_score(), named)
            gain += first - second
        best = named[int(gain > tuned.CLEARLY_BETTER)]
        return best, next(one for one in named if one.name == "standardized")

    def _faint_score(self) -> Callable[[Metric], float]:
        """Return a score on many sites and few centres, which sees a signal far below the noise."""
        chosen = self.random().permutation(len(self.sites))[: choices.FAINT_SITES]
        some = self.sites.take(chosen, some_outputs(self.sites)).clip_weights()
        centers = some.points[: choices.FAINT_CENTERS + self.polynomials.size]
        basis = partial(KernelBasis.at_points, self.kernel, centers, polynomials=self.polynomials)

        def score(metric: Metric) -> float:
            solver = LeastSquaresSolver(basis(metric.W * metric.epsilon), some)
            return Criteria(solver).overall("gcv", None)[0]

        return score
