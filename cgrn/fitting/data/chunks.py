"""Rows that are visited a chunk at a time. Rows in memory are one chunk."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from cgrn._native.types import Array, Indices

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")
Sums = TypeVar("Sums", bound=tuple[Any, ...])


class Chunk(NamedTuple):
    """Finite rows with positive weights."""

    points: Array
    values: Array  # (rows, outputs)
    weights: Array | None
    numbers: Indices  # where each row was in the user's arrays

    def take(self, chosen: Indices) -> "Chunk":
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[chosen]
        return Chunk(self.points[chosen], self.values[chosen], weights, self.numbers[chosen])


class Chunks(Protocol[Item]):
    """Tasks may run in other processes, and more than once: they must not alter their chunk."""

    def map(self, task: Callable[[Item], Result | None]) -> "Chunks[Result]":
        """Return the task's result for each chunk. None drops the chunk."""

    def reduce(
        self, task: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Return the task's results, which should be small, combined in a fixed order."""


class Whole(Generic[Item]):
    """The only chunk."""

    def __init__(self, item: Item) -> None:
        self.item = item

    def map(self, task: Callable[[Item], Any]) -> "Whole[Any]":
        """Return the task's result, at once."""
        return Whole(task(self.item))

    def reduce(self, task: Callable[[Item], Result], combine: object) -> Result:
        """Return the task's result."""
        return task(self.item)


def add_each(first: Sums, second: Sums) -> Sums:
    """Combine two tuples of sums."""
    return cast(Sums, tuple(a + b for a, b in zip(first, second, strict=True)))
