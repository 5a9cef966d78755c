"""Candidates, the data that they are compared on, and the record of a search."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cgrn import tuned
from cgrn._native.progress import Report
from cgrn._native.threads import Item
from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map
from cgrn.data.observations import Observations
from cgrn.model.kernels import USUAL_KERNELS, Kernel
from cgrn.selection.validation import Validation, is_clear_gain
from cgrn.training.hyperbf.levels import Levels
from cgrn.tuned import hyperbf as prices

_USUAL_TRIALS = 16  # for the progress bar


@dataclass(frozen=True)
class HyperBFOptions:
    """What the search may choose among. None stands for "choose", or "no limit"."""

    kernels: Sequence[Kernel] = USUAL_KERNELS
    metric: str = "auto"  # or as in `MovingCenters`
    same_units: bool = False  # whether the inputs keep their proportions
    rank: int | None = None  # of a rectangular W
    given_metric: Array | None = None
    n_centers: int | None = None
    move_centers: bool = True
    optimizer: str = "auto"  # centres at sites compete with moving ones only under "auto"
    max_time: float | None = None
    random: np.random.RandomState = field(default_factory=lambda: np.random.RandomState(0))
    only_at_sites: bool = False  # a quick search, with no moving centres and no full metric
    rounding_noise: float = prices.MOST_ROUNDING_NOISE  # the most, over the spread of y


class MovingCenters(NamedTuple):
    """Centres t = W anchor + offset, for W (rank, inputs). An anchor is where its centre began."""

    kernel: Kernel
    metric: str  # what may multiply W: "fixed" (nothing), "scalar", "diagonal" or "full"
    W: Array
    anchors: Array  # (centres, inputs)
    offsets: Array  # (centres, rank)

    @property
    def centers(self) -> Array:
        """The centres, rounded as the sites are: at a kink, "on" and "beside" a site differ."""
        return apply_map(self.W, self.anchors) + self.offsets


class SiteCenters(NamedTuple):
    """A kernel, metric and smoothing for centres at sites: at every one, or at `n_centers`."""

    kernel: Kernel
    metric: str
    W: Array
    smoothing: float = tuned.FIRST_SMOOTHING
    has_trend: bool = False  # a linear polynomial, where the kernel needs less
    is_curved: bool = False  # a quadratic one
    n_centers: int | None = None
    tolerance: float | None = None  # if it is to be held to its `Band`: see `Restraints`
    dof: float = 0  # this and the next are as in `LeftOut`, once they are known
    single: Array | None = None
    fallback: int | None = (
        None  # if the sites are too many to factor: centres, should iteration fail
    )

    @property
    def degree(self) -> int:
        """The degree of the polynomial."""
        return max(self.kernel.default_degree, self.has_trend, 2 * self.is_curved)


Model = TypeVar("Model", MovingCenters, SiteCenters)


class Candidate(NamedTuple, Generic[Model]):
    """A model, with its errors on rows that it was not fitted to."""

    model: Model
    n_centers: int
    loss: float  # the mean of `losses`
    losses: Array  # the weighted squared error of each held-out row, averaged over outputs
    estimate: Array  # the mean squared error of each output, corrected for optimism
    errors: Array  # at the comparison's first rows, (rows, outputs), corrected likewise
    excess: float  # the `Band.excess` beyond what is harmless, which is part of `losses`

    @property
    def risk(self) -> float:
        """The mean squared error to expect, at the levels of a table and between them."""
        return float(self.estimate.mean() + self.excess)


class Trial(NamedTuple):
    """One model that was tried. Its error is the held-out RMSE over the spread of y."""

    stage: str
    kernel: str
    metric: str
    n_centers: int
    error: float
    seconds: float


def _has_few_groups(sites: Observations) -> bool:
    return sites.groups is not None and bool(sites.groups.max() < prices.FEW_LEVELS)


class Comparison:
    """A search's options, its standardized sites with the first held out, its clock and history.

    `is_declared` says that the sites' groups are the user's.
    """

    def __init__(
        self,
        sites: Observations,
        options: HyperBFOptions,
        report: Report,
        share: float = 1,
        is_declared: bool = False,
    ) -> None:
        self._start, self._max_time = time.perf_counter(), share * (options.max_time or np.inf)
        self.n_sites, self.options, self._report = len(sites), options, report
        self.levels, self.has_few_groups = Levels(sites.points), _has_few_groups(sites)
        if self.has_few_groups and self.levels.coarse and not is_declared:
            # These groups are a table's levels. Without one, a fit only shows how it extrapolates.
            sites = replace(sites, groups=None)
        validation = Validation(sites, options.random, tuned.MOST_SEARCHED_ROWS)
        self.rows, self.order, n = validation.rows, validation.order, len(validation.rows)
        least = min(n // tuned.FEW_ROWS_OVER_HELD_OUT, tuned.FEW_HELD_OUT)
        count = min(max(n // tuned.ROWS_OVER_HELD_OUT, least), tuned.MOST_HELD_OUT)
        self.held_out, self.training = validation.hold_out(count)
        self.history: list[Trial] = []
        self.shuffled = validation.sample()

    @property
    def seconds_left(self) -> float:
        """Infinite without a budget: then nothing depends on the clock."""
        return self._max_time - (time.perf_counter() - self._start)

    def has_time(self) -> bool:
        """Whether any of the budget is left."""
        return self.seconds_left > 0

    def stop(self) -> None:
        """End the budget now."""
        self._max_time = 0

    def in_time(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yield the first item, and the others while there is time."""
        return (item for i, item in enumerate(items) if i == 0 or self.has_time())

    def record(
        self,
        stage: str,
        model: Model,
        n_centers: int,
        errors: Array,
        optimism: float = 0,
        excess: float = 0,
    ) -> Candidate[Model]:
        """Record a model by its errors at the first rows: the held-out ones at least.

        Its `Band.excess` is error too, which no row shows: it counts in comparisons.
        """
        # Stopping early and picking a winner flatter the held-out rows, as a few parameters would.
        optimism = optimism or akaike_factor(tuned.SEARCH_CHOICES, len(errors))
        weights = self.rows.dense_weights[: len(errors), None]
        squares = weights * errors**2 / weights.mean()
        losses, estimate = squares[: len(self.held_out)].mean(1), optimism * squares.mean(0)
        losses += (excess := max(excess - prices.HARMLESS_EXCESS**2, 0))
        outcome = float(np.sqrt(estimate.mean())), time.perf_counter() - self._start
        self.history.append(Trial(stage, model.kernel.name, model.metric, n_centers, *outcome))
        self._report(min(len(self.history) / _USUAL_TRIALS, 1))
        return Candidate(
            model,
            n_centers,
            float(losses.mean()),
            losses,
            estimate,
            np.sqrt(optimism) * errors,
            excess,
        )


def akaike_factor(k: float, n: float) -> float:
    """Return exp(2 k / n), by which tuning k parameters flatters a mean square of n errors."""
    return float(np.exp(min(2 * k / n, tuned.MOST_LOG_OPTIMISM)))


def price_of_size(larger: Candidate[Any], smaller: Candidate[Any]) -> float:
    """Return the factor on its mean squared error that the first pays for its further centres."""
    return float(tuned.PRICE_OF_DOUBLING ** np.log2(larger.n_centers / smaller.n_centers))


def better(
    comparison: Comparison, preferred: Candidate[Any], other: Candidate[Any]
) -> Candidate[Any]:
    """Return the preferred one, unless a paired test on the held-out rows favours the other."""
    n, groups = len(comparison.held_out), comparison.held_out.groups
    flattery = akaike_factor(prices.CHALLENGER_CHOICES, n)
    before, after = price_of_size(preferred, other) * preferred.losses, flattery * other.losses
    # A few rows have heavy tails, so they must show two standard errors; many need show less.
    count = n if groups is None or not np.ptp(groups) else len(np.unique(groups))
    n_errors = min(tuned.MOST_STANDARD_ERRORS, tuned.MARGIN_ROOT_ROWS / np.sqrt(count))
    is_overwhelming = other.loss < prices.OVERWHELMING * preferred.loss
    # One large gain in squares swells their standard error as much as their mean, and would hide a
    # gain at most other rows. The errors' sizes still show it.
    is_clear = is_overwhelming or (
        after.mean() < before.mean()
        and any(is_clear_gain(before**p - after**p, groups, n_errors) for p in (1, 0.5))
    )
    return other if n >= tuned.LEAST_HELD_OUT and is_clear else preferred
