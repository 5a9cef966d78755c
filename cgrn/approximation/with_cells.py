"""Cells: refined until their own probes pass, and again wherever the test misses."""

import time

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import failure
from cgrn.approximation.axes import Axes
from cgrn.approximation.cells import Refinement
from cgrn.approximation.obstacles import require_continuity, require_room
from cgrn.approximation.problem import Problem
from cgrn.approximation.sampler import Exhausted
from cgrn.approximation.verdict import examine
from cgrn.model.network import Network
from cgrn.model.terms.cells import MAX_INPUTS
from cgrn.tuned import approximation as tuned

NAME = "cells"
_USUAL_DEGREE = 5
_SLOW = 4  # a step that lowers the error by less than this factor may have met a jump
_FIRST_REACH = 1 / 8  # of the search for that jump; it halves at each such step, as cells do
_MOST_TESTS = 8


class CellsSearch:
    """Cells for a problem. `run` may be called again after it has given way."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._reach = problem, _FIRST_REACH
        self._axes = Axes(problem)
        self._seconds_a_sample = 0.0
        self._start(1.0)

    def _start(self, strictness: float) -> None:
        """Start from the first grid, aiming at this fraction of the tolerance."""
        axes, degrees = self._axes, tuned.DEGREES[len(self._axes.lower)]
        self._strictness = strictness
        self._cells = Refinement(
            self._sample, axes.lower, axes.upper, degrees=degrees, periodic=axes.periodic
        )

    @staticmethod
    def is_possible(problem: Problem) -> bool:
        """Return whether cells take this many inputs, of which not all are categories."""
        return len(problem.box.codes) < len(problem.inputs) <= MAX_INPUTS

    @property
    def cost(self) -> float:
        """What a call would usually cost."""
        return self._axes.cost(_USUAL_DEGREE)

    @property
    def needed(self) -> int:
        """About how many samples the next step takes."""
        return self._cells.needed * self._axes.n_blocks

    def run(self, may_give_way: bool) -> None:
        """Refine and test. If it `may_give_way`, stop once the budget looks too small."""
        problem = self._problem
        for _ in range(_MOST_TESTS):
            while (cells := self._cells).needed:
                if not self._affords(may_give_way):
                    return
                try:
                    self._step()
                except Exhausted:
                    return
            if cells.obstacle:
                if cells.obstacle.kind == "abrupt":
                    raise failure.abrupt(self._place(cells.obstacle.place))
                return
            verdict = examine(problem, NAME, self._network(cells), is_probed=True)
            if verdict.has_passed:
                return
            misses = verdict.points[verdict.ratios > 1]
            cells.refine_at(self._axes.from_box(misses))
            if not len(misses):
                return

    def _affords(self, may_give_way: bool) -> bool:
        sampler, cells = self._problem.sampler, self._cells
        # A step cannot be stopped between samples, so one that would overrun is not begun.
        if time.monotonic() + cells.needed * self._seconds_a_sample > sampler.fitting_deadline:
            return False
        if not may_give_way or sampler.spare == np.inf:
            return True
        budget = self._problem.budget
        if cells.error == np.inf:
            return self.needed <= tuned.FIRST_GRID_FRACTION * budget
        return cells.remaining * self._axes.n_blocks <= budget

    def _step(self) -> None:
        problem, cells = self._problem, self._cells
        before, start, needed = cells.error, time.monotonic(), cells.needed
        cells.step()
        self._seconds_a_sample = (time.monotonic() - start) / needed if before < np.inf else 0
        if cells.error < np.inf:
            error = self._strictness * cells.error
            problem.offer(NAME, error, self._place(cells.place), lambda: self._network(cells))
        if cells.error > max(before / _SLOW, 1):
            for place in self._axes.to_box(cells.place[None]):
                require_continuity(problem, place, self._reach)
            self._reach /= 2
        is_rough = max(before / tuned.ROUGH_GAIN, 1) < cells.error < before < tuned.ROUGH_ERROR
        is_affordable = problem.sampler.spare > 4 * problem.sampler.n_calls
        if is_rough and is_affordable and self._strictness == 1:
            self._start(tuned.ROUGH_STRICTNESS)  # most samples recur

    def _sample(self, u: Array) -> tuple[Array, Array]:
        problem, points = self._problem, self._axes.to_box(u)
        if time.monotonic() > problem.sampler.deadline:
            raise Exhausted
        values = problem.values(points, problem.sampler.spare)
        if len(values):
            require_room(problem, points, values)
        targets, allowed = problem.targets(points, values)
        shape = len(u), self._axes.n_blocks * problem.n_sums
        return targets.reshape(shape), self._strictness * allowed.reshape(shape)

    def _place(self, u: Array) -> Array:
        """Return a point of the cells as one of the box: at the first levels, if there are any."""
        return np.asarray(self._axes.to_box(u[None])[0])

    def _network(self, cells: Refinement) -> Network:
        spline = cells.spline()
        assert spline
        return self._axes.network(spline)
