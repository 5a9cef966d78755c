"""Rows that are visited a chunk at a time. Rows in memory are one chunk."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar, cast

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")
Sums = TypeVar("Sums", bound=tuple[Any, ...])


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
