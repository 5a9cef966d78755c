"""Which kernel, which form of metric and which inputs suit a centre at every site."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import dropwhile
from operator import attrgetter

import numpy as np

from cgrn import tuned
from cgrn.model.kernels import Kernel
from cgrn.selection.validation import is_clear_gain
from cgrn.training.hyperbf.blocks import leave_out
from cgrn.training.hyperbf.candidates import Comparison, SiteCenters, akaike_factor
from cgrn.training.hyperbf.starts import narrower, patterned_axis
from cgrn.training.hyperbf.tuning import Tuned, band_excess, tune
from cgrn.tuned import hyperbf as prices
from cgrn.tuned.validation import ERRORS_OVER_SIMPLER

_SMOOTHNESS = attrgetter("smoothness")


def n_parameters(model: SiteCenters, for_picking: float = 1) -> float:
    """Return how many were tuned. Picking k inputs of d counts as about log C(d, k) more."""
    if model.smoothing >= prices.ONLY_POLYNOMIAL:
        return 0
    k, d = model.W.shape
    return float(2 + k * (1 + for_picking * np.log(d / k)) * (model.metric == "diagonal"))


def _restart(entry: Tuned) -> SiteCenters:
    """Return the model, with enough smoothing for a score to show whether it needs more."""
    least = prices.SMOOTHING_OVER_LOSS * entry.loss
    return entry.model._replace(smoothing=max(entry.model.smoothing, least))


@dataclass
class Screening:
    """Tunes models on blocks of `size` sites, and ranks them."""

    comparison: Comparison
    kernels: list[Kernel]
    size: int

    def run(self) -> list[Tuned]:
        """Return the models that were tuned, the best first."""
        comparison, d = self.comparison, self.comparison.rows.points.shape[1]
        metric = comparison.options.metric
        metric = "diagonal" if metric in ("auto", "full") else metric
        W = np.eye(d) * (1 if metric == "fixed" else tuned.FIRST_RADIUS / np.sqrt(d))
        start = SiteCenters(max(self.kernels, key=_SMOOTHNESS), metric, W)
        if metric != "fixed" and start.kernel.has_width:
            start = narrower(comparison, start) or start
        tried = self._kernels_and_metrics(start)
        for _ in range(prices.MOST_RESTARTS * (d > 1 and metric == "diagonal")):
            leader = self._leader(tried)
            if not (comparison.has_time() and (finer := self._finer_detail(start, leader))):
                break
            tried += self._kernels_and_metrics(finer)
            if self._leader(tried) is leader:
                break
            start = finer
        best, *_ = tried = self._with_polynomials(start, tried)
        if comparison.levels.coarse and comparison.has_time():
            tolerance = best.loss + prices.HARMLESS_EXCESS**2
            if band_excess(comparison, best.model, self.size) > tolerance:
                start = start._replace(tolerance=tolerance)
                tried = self._with_polynomials(start, self._kernels_and_metrics(start))
        return tried

    def _tune(self, starts: list[SiteCenters], stage: str = "screening") -> list[Tuned]:
        return tune(self.comparison, starts, self.size, stage) if starts else []

    @cached_property
    def _n_independent(self) -> int:
        """How many sites, each on its own, would show the error as well as these do."""
        if (groups := self.comparison.rows.groups) is None:
            return len(self.comparison.rows)
        return int(np.minimum(np.bincount(groups), prices.SITES_PER_GROUP).sum())

    def _misfit(self, entry: Tuned) -> float:
        """Return minus twice a log likelihood for each site; with many sites, a log of the loss."""
        weight = 1 / (1 + (self._n_independent / prices.LIKELIHOOD_SITES) ** 4)
        loss = entry.loss + tuned.SEARCH_GRID**2
        return float(weight * entry.likelihood + (1 - weight) * np.log(loss) + entry.penalty)

    def _price(self, model: SiteCenters) -> float:
        count = n_parameters(model)
        return prices.PRICE_OF_A_PARAMETER * (count + bool(count)) / len(self.comparison.rows)

    def _merit(self, entry: Tuned) -> float:
        return self._misfit(entry) + self._price(entry.model)

    def _leader(self, tried: list[Tuned]) -> Tuned:
        return self._ranked(tried)[0]

    def _ranked(self, tried: list[Tuned]) -> list[Tuned]:
        """Sort by merit. The likelihood misleads where no kernel suits f, so errors may veto."""
        losses = [
            np.log(entry.loss + tuned.EXACT_LOO_ERROR**2)
            + entry.penalty
            + 2 * self._price(entry.model)
            for entry in tried
        ]
        ranks = [
            (loss > min(losses) + prices.VETO, self._merit(entry))
            for loss, entry in zip(losses, tried, strict=True)
        ]
        return [tried[i] for i in sorted(range(len(tried)), key=ranks.__getitem__)]

    def _kernels_and_metrics(self, start: SiteCenters) -> list[Tuned]:
        """Where sites are too few for a scale on each input, one scale and fewer inputs compete."""
        comparison, (n, d) = self.comparison, self.comparison.rows.points.shape
        tried = self._each_kernel(start)
        is_scarce = n <= max(tuned.ROWS_PER_SCALE * d, prices.LIKELIHOOD_SITES)
        if comparison.options.metric != "auto" or d == 1 or not is_scarce:
            return tried
        if comparison.has_time():
            tried += self._fewer_inputs(self._leader(tried))
        if comparison.has_time():
            tried += self._each_kernel(start._replace(metric="scalar"))
        return tried

    def _each_kernel(self, start: SiteCenters) -> list[Tuned]:
        """Try the smoothest and the roughest only if the kernel next to them does well."""
        if len(kernels := sorted(self.kernels, key=_SMOOTHNESS)) < 4:
            return self._tune([start._replace(kernel=kernel) for kernel in self.kernels])
        tried = self._tune([start._replace(kernel=kernel) for kernel in kernels[1:-1]])
        each, in_all = prices.HOPELESS_KERNEL
        most = self._merit(self._leader(tried)) + each + in_all / len(self.comparison.rows)
        ends = [kernels[i] for i in (0, -1) if self._merit(tried[i]) <= most]
        ends *= self.comparison.has_time()
        return tried + self._tune([start._replace(kernel=kernel) for kernel in ends])

    def _fewer_inputs(self, latest: Tuned) -> list[Tuned]:
        """Drop the inputs of the least scales, step by step, while fewer could still win."""
        tried, most = [latest], max(len(self.comparison.rows) // prices.SITES_PER_KEPT_INPUT, 3)
        while (count := min(int(prices.KEPT_INPUTS * len(W := latest.model.W)), most)) and (
            self._misfit(latest) + self._price(latest.model._replace(W=W[:1]))
            < self._merit(self._leader(tried))
            and self.comparison.has_time()
        ):
            kept = np.sort(np.argsort(-W.max(axis=1), kind="stable")[:count])
            tried.append(
                latest := self._tune([_restart(latest)._replace(W=W[kept])], "dropping")[0]
            )
        return tried[1:]

    def _finer_detail(self, start: SiteCenters, leader: Tuned) -> SiteCenters | None:
        """Return a new start, if f varies far more quickly along some input than this one does.

        The leader may have found that, where smoother kernels did not; or its errors may show it.
        """
        scales, first = leader.model.W.max(axis=0), start.W.diagonal()
        if (is_finer := scales > prices.FAR_FINER * first).any():
            return start._replace(W=np.diag(np.where(is_finer, scales, first)))
        if not start.kernel.has_width:
            return None
        if leader.loss > prices.UNEXPLAINED and len(first) <= prices.FEW_INPUTS:
            return narrower(self.comparison, start, list(range(len(first))))
        axis = patterned_axis(self.comparison, leader.model, self.size)
        return None if axis is None else narrower(self.comparison, start, [axis])

    def _may_be_chance(
        self, mean: Tuned, entry: Tuned, n_errors: float = tuned.MOST_STANDARD_ERRORS
    ) -> bool:
        """Whether its gain on the mean fails a paired test. A few spikes can fool a likelihood."""
        if entry is mean or entry.loss < prices.CLEAR_SIGNAL * mean.loss:
            return False
        rows = self.comparison.rows
        errors = (
            leave_out(one.model, rows, [np.arange(len(rows))]).errors for one in (mean, entry)
        )
        gains = np.subtract(*(np.square(rows.weighted(own)).sum(axis=1) for own in errors))
        return not is_clear_gain(gains, None, n_errors)

    def _with_polynomials(self, start: SiteCenters, tried: list[Tuned]) -> list[Tuned]:
        """Rank them, with the mean, a plane, and the leader on a plane.

        Likelihoods of different polynomials do not compare, so errors decide for the last two.
        """
        options, (n, d) = self.comparison.options, self.comparison.rows.points.shape
        plain = start._replace(smoothing=prices.ONLY_POLYNOMIAL, tolerance=None)
        is_whole = self.size == n and not start.degree and self.comparison.has_time()
        if is_whole and n >= prices.FEWEST_FOR_THE_MEAN:
            [mean] = self._tune([plain], "scoring")
            tried = list(
                dropwhile(partial(self._may_be_chance, mean), self._ranked([*tried, mean]))
            )
        leader, *_ = tried = self._ranked(tried)
        if leader.model.degree or options.rank:
            return tried
        (sites_each, each), sloped = tuned.ROOM_FOR_TREND, []
        is_mean = not n_parameters(leader.model)
        if not is_mean and min(n, sites_each * (options.n_centers or n)) > each * (d + 1):
            sloped = self._tune([_restart(leader)._replace(has_trend=True)])
        if is_whole and min(n, options.n_centers or n) > 2 * (d + 1):
            sloped += self._tune([plain._replace(has_trend=True)], "scoring")

        def error(entry: Tuned) -> float:
            loss = entry.loss + tuned.SEARCH_GRID**2
            if entry is not leader and (count := n_parameters(entry.model)):
                loss *= akaike_factor(count, n) / tuned.TREND_BONUS  # it was tuned once more
            return float(np.log(loss) + entry.penalty)

        best = min([*sloped[::-1], leader], key=error)
        if best is leader or (is_mean and self._may_be_chance(leader, best, ERRORS_OVER_SIMPLER)):
            return tried
        return [best, *tried]
