"""The inputs as the axes of cells.

Cells see an angle as a number within one turn, and close the seam themselves. A category has no
values between its levels, so they refine one spline of the other inputs, with a block of outputs
for each combination of levels, and gain the categories' axes at the end.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.declarations import seams
from cgrn.approximation.problem import Problem
from cgrn.bases.cells import Hierarchy
from cgrn.bases.cells_flattening import flatten
from cgrn.bases.cells_joining import add_levels
from cgrn.bases.polynomials import constant
from cgrn.model import angles, transforms
from cgrn.model.kinds import Category, Kind, Periodic, Sphere
from cgrn.model.network import Network
from cgrn.model.terms.cells import CellsTerm


class Axes:
    """The map between a problem's box and that of its cells, which leaves the categories out.

    Attributes
    ----------
    lower, upper : ndarray, (axes,)
    periodic : list of int
        The axes that go all the way round.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, box = problem, problem.box
        self._is_axis, closed = ~box.is_category, seams(problem)
        # An arc has its seam across the circle from its middle.
        self._starts = {
            j: box.lower[j] if j in closed else box.lower[j] / 2 + box.upper[j] / 2 - turn / 2
            for j, turn in angles.periods(problem.inputs).items()
        }
        self._kinds = tuple(map(self._as_scalar, range(len(box.lower)), problem.inputs))
        self._origin, ends = (transforms.take_logs(problem.inputs, end) for end in box)
        self._sides = np.where(ends > self._origin, ends - self._origin, 1 + abs(self._origin))
        self.lower = self._origin[self._is_axis]
        self.upper = self.lower + self._sides[self._is_axis]
        self.periodic = [int(self._is_axis[:j].sum()) for j in closed]
        for j, codes in box.codes.items():
            self._origin[j], self._sides[j] = -0.5, len(codes)
        self._categories = sorted(box.codes)
        self._levels = np.array(list(product(*(box.codes[j] for j in self._categories))))

    def _as_scalar(self, j: int, kind: Kind) -> Kind:
        if isinstance(kind, Periodic):
            return replace(kind, start=self._starts[j], form="scalar")
        if isinstance(kind, Sphere):
            return replace(kind, seam=float(self._starts[kind.longitude]))
        return replace(kind, form="scalar") if isinstance(kind, Category) else kind

    @property
    def n_blocks(self) -> int:
        """The number of combinations of levels, and so of samples at each point of the cells."""
        return len(self._levels)

    def to_box(self, u: Array) -> Array:
        """Return the samples (n * blocks, inputs) for points of the cells, (n, axes)."""
        box = self._problem.box
        whole = np.tile(self._origin, (len(u), 1))
        whole[:, self._is_axis] = u
        with np.errstate(over="ignore"):
            x = transforms.undo_logs(self._problem.inputs, whole)
        x = box.on_faces(x, whole <= self._origin, whole >= self._origin + self._sides)
        if not self._categories:
            return x
        x = np.repeat(x, self.n_blocks, axis=0)
        x[:, self._categories] = np.tile(self._levels, (len(u), 1))
        return x

    def from_box(self, points: Array) -> Array:
        """Return the points of the cells, (n, axes), for samples (n, inputs)."""
        return transforms.take_logs(self._problem.inputs, points)[:, self._is_axis]

    def network(self, spline: Hierarchy) -> Network:
        """Return the network of a spline on the axes, with a block of sums for each level."""
        for j in self._categories:
            spline = add_levels(spline, j, len(self._problem.box.codes[j]))
        return self._of(flatten(spline, self._origin, 1 / self._sides))

    def cost(self, degree: int) -> float:
        """Return what a call of one grid of this degree would cost."""
        table = np.zeros((*[degree + 1] * len(self._kinds), self._problem.n_sums))
        return self._of(CellsTerm.whole(degree, self._origin, 1 / self._sides, table)).cost

    def _of(self, term: CellsTerm) -> Network:
        zero = constant(len(self._kinds), np.zeros(self._problem.n_sums))
        return self._problem.network(zero, [term], self._kinds)
