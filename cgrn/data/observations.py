"""`Observations`: the one container of rows, in memory or in chunks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from cgrn import tuned
from cgrn._native.types import Array, Indices

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")


class Chunks(Protocol[Item]):
    """Tasks may run in other processes, and more than once: they must not alter their chunk."""

    def map(self, task: Callable[[Item], Result | None]) -> "Chunks[Result]":
        """Return the task's result for each chunk. None drops the chunk."""

    def reduce(self, task: Callable[[Item], Result], join: Callable[[Any, Any], Result]) -> Result:
        """Return the task's results, which should be small, joined in pairs in a fixed order."""


@dataclass
class OneChunk(Generic[Item]):
    """`Chunks`, of rows in memory."""

    item: Item

    def map(self, task: Callable[[Item], Any]) -> "OneChunk[Any]":
        """Return the task's result, at once."""
        return OneChunk(task(self.item))

    def reduce(self, task: Callable[[Item], Result], join: object) -> Result:
        """Return the task's result."""
        return task(self.item)


def add_each(first: Any, second: Any) -> Any:
    """Join two tuples of sums."""
    return tuple(a + b for a, b in zip(first, second, strict=True))


class Source(NamedTuple):
    """A table too large for one process, of which some `Observations` are a sample."""

    chunks: Chunks["Observations"]
    n_distinct: int  # rows; an estimate, if there are copies
    outline: Array  # a few points that have the covariance of all the table's points


@dataclass(eq=False)
class Observations:
    """Finite rows: ``values[i]`` is the function at ``points[i]``, plus noise of variance ~ 1 / w.

    Attributes
    ----------
    points : ndarray of shape (rows, inputs)
    values : ndarray of shape (rows, outputs)
    weights : ndarray of shape (rows,), or None if all are 1
        Each is positive.
    numbers : ndarray of shape (rows,), optional
        Where each row was in the user's table.
    groups : ndarray of shape (rows,), optional
        Labels from 0. Validation holds out the rows of a group together.
    source : Source, optional
        The whole table, if these rows are only a sample. They then make the choices, such as
        centres and knots, and the coefficients are solved for on its `chunks`.
    gradients : ndarray of shape (rows, outputs, columns), optional
        The derivatives of the values by the user's columns; NaN where one is not known.
    directions : ndarray of shape (rows, columns, inputs), optional
        The derivatives of the points by those columns, unless the columns are the inputs.
    """

    points: Array
    values: Array
    weights: Array | None = None
    numbers: Indices | None = None
    groups: Indices | None = None
    source: Source | None = None
    gradients: Array | None = None
    directions: Array | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n_distinct(self) -> int:
        """The number of rows that a fit rests on: the source's distinct ones, or else these."""
        return self.source.n_distinct if self.source else len(self)

    @property
    def dense_weights(self) -> Array:
        """The weights, (rows,), even if all are 1."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted(self, table: Array) -> Array:
        """Return S table, for S = diag(sqrt(w)), which makes weighted least squares ordinary."""
        return table if self.weights is None else table * np.sqrt(self.weights)[:, None]

    def noise_diagonal(self, smoothing: float) -> float | Array:
        """Return smoothing / w, the diagonal that is added to the kernel matrix."""
        return smoothing if self.weights is None or not smoothing else smoothing / self.weights

    def mean_square(self, errors: Array) -> float:
        """Return the weighted mean square of errors, (rows, outputs)."""
        total = len(self) if self.weights is None else self.weights.sum()
        return float(np.square(self.weighted(errors)).sum() / (total * errors.shape[1]))

    def row_numbers(self, rows: Any) -> Any:
        """Return where these rows were in the user's table."""
        return rows if self.numbers is None else self.numbers[rows]

    def take(self, rows: Indices | slice, outputs: slice = slice(None)) -> "Observations":
        """Return some outputs at some of the rows. A range of whole rows is not copied."""
        fields: Any = self.points, self.values[:, outputs], self.weights, self.numbers, self.groups
        gradients = None if self.gradients is None else self.gradients[:, outputs]
        fields += None, gradients, self.directions
        if isinstance(rows, slice):
            fields = [field if field is None else field[rows] for field in fields]
        else:
            fields = [field if field is None else field.take(rows, 0) for field in fields]
        return Observations(*fields)

    def without(self, numbers: Indices | None) -> "Observations":
        """Return the rows but for those of these numbers in the user's table."""
        if numbers is None or not len(numbers):
            return self
        return self.take(np.flatnonzero(~np.isin(self.row_numbers(np.arange(len(self))), numbers)))

    def mapped(self, change: Callable[["Observations"], "Observations"]) -> "Observations":
        """Return these rows with new values, which every chunk of their source gets too."""
        if self.source is None:
            return change(self)
        source = self.source._replace(chunks=self.source.chunks.map(change))
        return replace(change(self), source=source)

    def clip_weights(self, limits: tuple[float, float] = tuned.WEIGHTS_FOR_SCORES) -> Self:
        """Return these rows, or a copy with weights within these multiples of a typical one."""
        if self.weights is None:
            return self
        weights = np.clip(self.weights, *np.multiply(limits, _typical(self.weights)))
        return self if np.array_equal(weights, self.weights) else replace(self, weights=weights)

    def chunks(self, heaviest: float) -> Chunks["Observations"]:
        """Return all the rows to fit, with weights of at most this many times a typical one."""
        if self.source is None:
            return OneChunk(self.clip_weights((0, heaviest)))
        most = heaviest * _typical(self.dense_weights)
        return self.source.chunks.map(lambda c: replace(c, weights=c.dense_weights.clip(0, most)))


def _typical(weights: Array) -> float:
    """Return a weight that a few extreme ones do not move."""
    return float(np.quantile(weights, tuned.TYPICAL_WEIGHT, method="lower"))
