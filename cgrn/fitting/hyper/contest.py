"""Candidates, the data that they are judged on, and the record of a search."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.progress import Report
from cgrn._native.types import Array
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.model.kernels import Kernel

_MOST_ROWS, _MOST_HELD_OUT = 100_000, 10_000
_CHOICES = 10
_LEAST_HELD_OUT = 20  # for a challenger to be believed
# What a model of half the size may add to the mean squared error.
PRICE_OF_SIZE = 1.02


@dataclass(frozen=True)
class Units:
    """Centres t = W anchor + offset. An anchor is the site where its centre began."""

    kernel: Kernel
    metric: str  # what may multiply W: "fixed" (nothing), "scalar", "diagonal" or "full"
    W: Array
    anchors: Array
    offsets: Array

    @property
    def centers(self) -> Array:
        """The centres, rounded as the sites are: at a kink, "on" and "beside" a site differ."""
        return project(self.anchors, np.zeros(self.W.shape[1]), self.W) + self.offsets


@dataclass(frozen=True)
class Geometry:
    """A kernel, metric and smoothing for centres at sites: at every one, or at `n_centers`."""

    kernel: Kernel
    metric: str
    W: Array
    smoothing: float = 0.01
    has_trend: bool = False  # a linear polynomial, where the kernel needs less
    n_centers: int | None = None

    @property
    def degree(self) -> int:
        """The degree of the polynomial."""
        return max(self.kernel.default_degree, self.has_trend)


class Batch(NamedTuple):
    """Some rows, with the ridge solution of some units for them."""

    table: ScaledSites
    z: Array
    centers: Array
    coefficients: Array  # (centres, outputs)
    residuals: Array  # the fit less y, times the roots of the weights


class Optimizer(Protocol):
    """Improves the centres and the metric, given the coefficients for a batch."""

    n_steps: int

    def step(self, units: Units, batch: Batch, pace: float) -> Units:
        """Return the units after one step, of a length from 0 to 1."""


@dataclass(frozen=True)
class Choices:
    """What the search may choose among. None stands for "choose", or "no limit"."""

    kernels: list[Kernel]
    metric: str  # as in Units, or "auto"
    same_units: bool  # whether the inputs keep their proportions
    rank: int | None  # of a rectangular W
    view: Array | None  # a given W
    n_centers: int | None
    new_optimizer: Callable[[], Optimizer]
    may_tune: bool  # whether centres at sites compete with moving ones
    max_time: float | None


Model = TypeVar("Model", Units, Geometry)
Other = TypeVar("Other", Units, Geometry)
Item = TypeVar("Item")


@dataclass(frozen=True)
class Candidate(Generic[Model]):
    """A model, with its errors on rows that it was not fitted to."""

    model: Model
    n_centers: int
    losses: Array  # the weighted squared error of each held-out row, averaged over outputs
    estimate: Array  # the mean squared error of each output

    @property
    def loss(self) -> float:
        """The mean squared error on the held-out rows."""
        return float(self.losses.mean())


class Step(NamedTuple):
    """One model that was tried. Its error is the held-out RMSE over the spread of y."""

    stage: str
    kernel: str
    metric: str
    n_centers: int
    error: float
    seconds: float


class Contest:
    """A shuffled table whose first rows are held out, a clock, and the history so far."""

    def __init__(
        self,
        table: ScaledSites,
        random: np.random.RandomState,
        max_time: float | None,
        report: Report,
    ) -> None:
        self.n_sites, self.random, self._report = len(table.x), random, report
        self.table = table.take(random.permutation(self.n_sites)[:_MOST_ROWS])
        n = len(self.table.x)
        self.n_held_out = min(max(n // 10, min(n // 5, 300), 1), _MOST_HELD_OUT)
        self.held_out, self.training = self.table.split(self.n_held_out)
        self.gaps = _gaps(self.table.x)
        self.history: list[Step] = []
        self._start, self._max_time = time.perf_counter(), max_time or np.inf

    @property
    def can_judge(self) -> bool:
        """Whether enough rows are held out for a challenger ever to be the `winner`."""
        return self.n_held_out >= _LEAST_HELD_OUT

    @property
    def seconds_left(self) -> float:
        """Infinite without a budget: then nothing depends on the clock."""
        return self._max_time - (time.perf_counter() - self._start)

    def call_time(self) -> None:
        """End the budget now."""
        self._max_time = 0

    def in_time(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yield the first item, and the others while there is time."""
        return (item for i, item in enumerate(items) if i == 0 or self.seconds_left > 0)

    def enter(
        self,
        stage: str,
        model: Model,
        n_centers: int,
        errors: Array,
        inflation: float | None = None,
    ) -> Candidate[Model]:
        """Record a model by its errors at the table's first rows: the held-out ones at least."""
        # Stopping early and picking a winner flatter the held-out rows, as a few parameters would.
        inflation = inflation or float(np.exp(min(_CHOICES / len(errors), 2)))
        weights = self.table.weights[: len(errors), None]
        squares = weights * errors**2 / weights.mean()
        losses = squares[: self.n_held_out].mean(axis=1)
        candidate = Candidate(model, n_centers, losses, inflation * squares.mean(axis=0))
        error, seconds = np.sqrt(candidate.estimate.mean()), time.perf_counter() - self._start
        self.history.append(
            Step(stage, model.kernel.name, model.metric, n_centers, float(error), seconds)
        )
        self._report(len(self.history))
        return candidate


def _gaps(x: Array) -> Array:
    """Return the usual distance between the levels of each input; 0 for one of only two."""
    steps = (np.diff(np.unique(column)) for column in x.T)
    return np.array([np.median(step) if len(step) > 1 else 0 for step in steps])


def winner(
    holder: Candidate[Model], challenger: Candidate[Other]
) -> Candidate[Model] | Candidate[Other]:
    """Return the holder, unless the challenger is better by more than the luck of the rows."""
    price = PRICE_OF_SIZE ** np.log2(holder.n_centers / challenger.n_centers)
    gains = price * holder.losses - challenger.losses
    n = len(gains)
    # A few rows have heavy tails, so they must show two standard errors; many need show less.
    margin = min(2, 15 / np.sqrt(n)) * gains.std() / np.sqrt(n)
    return challenger if n >= _LEAST_HELD_OUT and gains.mean() > margin else holder
