"""Telling rows apart without copying them, whatever their order and units."""

from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.scans import bounding_box
from cgrn._native.types import Array
from cgrn.fitting.data.chunks import Chunks, Whole
from cgrn.fitting.data.population import Population
from cgrn.fitting.data.sites import Sites, are_tallies, temper

_FEW_ROWS = 2000
_HEAVIEST = 1e6  # times a typical weight: such a row is pinned already


class Rows(NamedTuple):
    """Finite rows with positive weights."""

    x: Array
    y: Array
    weights: Array | None
    keys: Array  # equal for equal rows, and otherwise as good as random
    n_distinct: int
    n_readings: float  # the same, unless `are_tallies`: a copy is no evidence, and nor is a weight
    population: Population | None = None  # that they were drawn from, and `n_readings` counts

    def chunks(self) -> Chunks[Sites]:
        """Return all the rows that are to be fitted."""
        if self.population is None:
            return Whole(Sites(self.x, self.y, self.weights))
        return self.population.sites(_HEAVIEST)

    def drawn_from(self, population: Population) -> "Rows":
        """Return these rows as the sample of a population."""
        n_readings = population.n_distinct * (self.n_readings / self.n_distinct)
        return self._replace(n_readings=n_readings, population=population)

    def some(self, count: int) -> "Rows":
        """Return about this many of the distinct rows."""
        if count >= self.n_distinct:
            return self
        spread = 9973 * self.keys
        kept = np.flatnonzero(spread - np.floor(spread) < count / self.n_distinct)  # % is slow
        if len(kept) < count / 4:
            return self
        weights = None if self.weights is None else self.weights[kept]
        n_distinct = _count(self.keys[kept])
        n_readings = self.n_readings * n_distinct / self.n_distinct
        return Rows(self.x[kept], self.y[kept], weights, self.keys[kept], n_distinct, n_readings)


def _count(keys: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _keys(table: Array, random: np.random.Generator) -> Array:
    _, _, middle, scales = bounding_box(table, False)
    return project(table, middle, scales * random.uniform(1, 2, (1, len(scales))))[:, 0]


def read_rows(x: Array, y: Array, weights: Array | None) -> Rows:
    """Return the rows with their keys.

    A small table comes back merged and in an order of its own. It may leave the equations barely
    determined, and then even the order of their sums would show.
    """
    random = np.random.default_rng(0)
    site_keys, value_keys = _keys(x, random), _keys(y, random)
    keys = site_keys + value_keys
    n_distinct, total = _count(keys), len(x) if weights is None else weights.sum()
    is_tallied = total > n_distinct and are_tallies(value_keys, n_distinct, _count(site_keys))
    if n_distinct <= _FEW_ROWS:
        table = np.hstack([x, y])
        _, first, copies = np.unique(table, return_index=True, return_inverse=True, axis=0)
        weights = np.bincount(copies.ravel(), weights).astype(np.float64)
        x, y, keys = x[first], y[first], keys[first]
    if weights is not None:
        weights = temper(weights, 0, _HEAVIEST)
    return Rows(x, y, weights, keys, n_distinct, total if is_tallied else n_distinct)
