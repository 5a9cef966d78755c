"""Calling a function within a budget of samples and time, and never twice at one point."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.functions import Function, as_gradients, many_values, one_value, split_pair
from cgrn.approximation.samples import Samples
from cgrn.tuned import approximation as tuned

_FIRST_BATCH = 2


class Exhausted(Exception):
    """The samples that were asked for would take more than is left of the budget."""


class Sampler:
    """Values of a function, from `samples` where they have them. New ones are added at once.

    `report` is called from time to time. Either limit may be infinite.
    """

    def __init__(
        self,
        function: Function,
        samples: Samples,
        max_samples: float,
        max_time: float,
        report: Callable[[int], object],
    ) -> None:
        self.function, self.samples, self._report = function, samples, report
        self.max_samples, self.max_time = max_samples, max_time
        start = time.monotonic()
        self.deadline = start + max_time
        self.fitting_deadline = start + tuned.FITTING_TIME * max_time
        self.n_calls = 0
        self._may_be_transposed = True  # while every batch has had as many points as outputs
        # A value that was not finite is asked for again: the function may have been mended.
        if not (is_finite := np.isfinite(samples.values)).all():
            samples.keep(is_finite.reshape(len(is_finite), -1).all(axis=1))
        # Σ n t and Σ n² over batches of n points in t seconds. Their ratio, the pace, soon forgets
        # a slow first call or the fixed cost of small batches.
        self._moment, self._weight = 0.0, 0.0
        self._batch, self._quickest = _FIRST_BATCH, np.inf

    @property
    def left(self) -> float:
        """How many more samples the budget allows, at the function's pace so far."""
        return float(np.floor(min(self.max_samples - self.n_calls, self._in_time)))

    @property
    def reserve(self) -> int:
        """How many of those are kept for the test."""
        whole = self.n_calls + self.left
        return int(np.ceil(min(tuned.RESERVED_FRACTION * whole, tuned.MOST_RESERVED)))

    @property
    def spare(self) -> float:
        """How many are left for fitting."""
        return max(self.left - self.reserve, 0) if self.may_fit else 0

    @property
    def may_fit(self) -> bool:
        """Whether there is time left for fitting."""
        return time.monotonic() < self.fitting_deadline

    @property
    def is_short_of_time(self) -> bool:
        """Whether so much of `max_time` is gone that it may have cut the work short."""
        return self.deadline - time.monotonic() < 0.75 * self.max_time

    def spare_before(self, seconds: float) -> float:
        """Return how many are left for a fit that then takes so many seconds."""
        return min(self.spare, self._calls_in(self.fitting_deadline - time.monotonic() - seconds))

    @property
    def _in_time(self) -> float:
        return self._calls_in(self.deadline - time.monotonic())

    def _calls_in(self, seconds: float) -> float:
        if seconds <= 0:
            return 0
        return seconds * self._weight / self._moment if self._moment else np.inf

    def report(self, *_: object) -> None:
        """Show that work goes on."""
        self._report(self.n_calls)

    def __call__(self, points: Array, most: float = np.inf) -> Array:
        """Return the values (n, outputs), or raise Exhausted if that takes over `most` calls."""
        rows, lacking = self.samples.find(points)
        if len(lacking) > min(most, self.max_samples - self.n_calls):
            raise Exhausted
        if len(lacking):
            call = self._call_together if self.function.is_vectorized else self._call_singly
            done = 0
            while done < len(lacking):
                if self._in_time < 1:
                    raise Exhausted
                done += self._timed(call, points[lacking[done : done + self._next_batch()]])
            rows[rows < 0] = self.samples.find(points[rows < 0])[0]
        values = self.samples.values[rows]
        return values if values.ndim == 2 else values[:, None]

    def _next_batch(self) -> int:
        if self.function.network:  # whose fast sums need large batches, and lose nothing costly
            return int(min(max(self._in_time, self._batch), self.max_samples, 2**40))
        return int(max(min(self._batch, self._in_time / 2), 1))

    def _timed(self, call: Callable[[Array], None], points: Array) -> int:
        """Call at some of the points, return at how many, and size the next batch."""
        start, before = time.monotonic(), self.n_calls
        call(points)
        seconds, count = max(time.monotonic() - start, 1e-9), self.n_calls - before
        self._moment, self._weight = self._moment + count * seconds, self._weight + count**2
        self._quickest = min(self._quickest, seconds)
        wanted = count * max(tuned.BATCH_SECONDS, tuned.BATCH_OVERHEADS * self._quickest) / seconds
        self._batch = int(min(wanted + 1, tuned.BATCH_GROWTH * self._batch, tuned.LARGEST_BATCH))
        self.report()
        return count

    @property
    def _shape(self) -> tuple[int, ...] | None:
        values = self.samples.values
        return values.shape[1:] if len(values) else None

    def _call(self, x: Array) -> tuple[Any, Any]:
        result = self.function.call(x.copy())
        return split_pair(result) if self.function.has_gradients else (result, None)

    def _call_together(self, points: Array) -> None:
        result, gradients = self._call(points)
        try:
            values = many_values(result, len(points), self._shape)
        except ValueError:
            if self._may_be_transposed:
                self.samples.keep(slice(len(self.samples.points) - self.n_calls))
            raise
        self._may_be_transposed &= values.shape == (len(points), len(points))
        slopes = None
        try:
            if self.function.has_gradients:
                slopes = as_gradients(gradients, (*values.shape, points.shape[1]))
        finally:
            self._keep(points, values, slopes)

    def _call_singly(self, points: Array) -> None:
        values: list[float | Array] = []
        slopes: list[Array] = []
        call, shape, has_gradients = self.function.call, self._shape, self.function.has_gradients
        stop = min(self.deadline, time.monotonic() + tuned.BATCH_SECONDS)
        try:
            for point in points:
                value, gradient = self._call(point) if has_gradients else (call(point.copy()), None)
                if shape != () or not isinstance(value, float):
                    shape = (value := one_value(value, shape)).shape
                values.append(value)
                if has_gradients:
                    slopes.append(np.full((*np.shape(value), len(point)), np.nan))
                    slopes[-1] = as_gradients(gradient, slopes[-1].shape)
                if time.monotonic() > stop:
                    break
        finally:
            self._keep(
                points[: len(values)], np.array(values), np.array(slopes) if slopes else None
            )

    def _keep(self, points: Array, values: Array, gradients: Array | None) -> None:
        self.samples.add(points, values, gradients)
        self.n_calls += len(points)
