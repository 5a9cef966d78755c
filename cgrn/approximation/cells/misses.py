"""Points at which a test on fresh points found the cells wanting."""

from collections.abc import Iterator

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.cells.corrections import excess
from cgrn.approximation.cells.cube import Cube
from cgrn.approximation.cells.grid import Grid, clusters
from cgrn.bases.cells import Hierarchy, Integers
from cgrn.bases.polynomials import constant
from cgrn.model.network import Network
from cgrn.model.parts import CellsTerm, Domain
from cgrn.tuned import cells as tuned


class Misses:
    """Those points, (n, d) in the unit cube, each with the finest cells yet tried for it.

    A great miss is a feature that the probes passed over, and is mended where it is. Slight misses
    in many places mean that the function is rough within the cells, so that probes understate its
    error; there are then many more than any test will find, and every probe must be held tighter.
    """

    def __init__(self, cube: Cube) -> None:
        self._cube, d = cube, len(cube.sides)
        self.points, self._tried = np.empty((0, d)), np.empty((0, d), np.int64)
        self._slight = np.empty((0, d))

    def errors(self, term: CellsTerm, points: Array) -> Array:
        """Return |error| / allowed at points of the cube."""
        values, allowed = self._cube.sample(points)
        d, box = points.shape[1], np.stack([self._cube.lower, self._cube.upper], axis=1)
        network = Network(constant(d, 0 * values[0]), [term], Domain.from_bounds(box, d))
        return excess(values - network(self._cube.to_box(points)), allowed)

    def add(self, term: CellsTerm, spline: Hierarchy, points: Array) -> float:
        """Remember points, and return by what factor to tighten the tolerance: 1 for not at all."""
        errors = self.errors(term, points) * self._cube.strictness
        is_slight = (errors > 1) & (errors <= tuned.SLIGHT_MISS)
        self.points = np.vstack([self.points, points])
        self._tried = np.vstack([self._tried, np.zeros(points.shape, np.int64)])
        self._slight = np.vstack([self._slight, points[is_slight]])
        cells = (self._slight * spline.patches[0].cells).astype(np.int64).T
        if not is_slight.any() or not _is_widespread(cells):
            return 1
        self._slight = self._slight[:0]
        self._tried[:] = 0
        return float(np.clip(1 / errors[is_slight].max(), *tuned.TIGHTENING))

    def next_grids(self, spline: Hierarchy, errors: Array) -> Iterator[tuple[Grid, Array]]:
        """Yield a finer grid than was yet tried, with its points, for those that still miss."""
        failed = np.flatnonzero(errors > tuned.TARGET)
        for i in failed:
            self._tried[i] = 2 * np.maximum(self._tried[i], spline.finest_cells(self.points[i]))
        for cells in np.unique(self._tried[failed], axis=0):
            own = failed[np.all(self._tried[failed] == cells, axis=1)]
            yield Grid(spline.degree, tuple(cells.tolist())), self.points[own]


def is_everywhere(points: Array, cells: Integers) -> bool:
    """Return whether most cells of a grid hold one of the points."""
    n_held = len(np.unique((points * cells).astype(np.int64), axis=0))
    return bool(n_held > tuned.MOST_CELLS * cells.prod())


def _is_widespread(cells: Integers) -> bool:
    """Whether cells of the base grid, (d, n), lie in several places or all over."""
    n_places = sum(1 for _ in clusters(cells, tuned.SPREAD))
    n_cells = np.unique(cells, axis=1).shape[1]
    return n_places >= tuned.MANY_PLACES or n_cells >= tuned.MANY_PLACES * tuned.SPREAD
