"""The test of a network: all earlier samples, fresh points, and a climb from the worst."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.types import Array
from cgrn.algebra.arrays import blocks_of
from cgrn.approximation import failure
from cgrn.approximation.obstacles import require_room
from cgrn.approximation.problem import Problem
from cgrn.approximation.sampler import Exhausted
from cgrn.model.export.precision import check_float32
from cgrn.model.export.sampling import zero_points
from cgrn.model.network import Network
from cgrn.model.parts import Accuracy
from cgrn.tuned import approximation as tuned

_BLOCK_NUMBERS = 2**20
_KEPT = 4096  # of the worst points
_CORNERS = 1 / 8  # of the fresh points, at most
_BENT_CANDIDATES, _BENT_PASSES = 8, 5  # for each point that is drawn by curvature
_NEAR_PASSES, _HIGH = 8, 0.25  # each draws around the points within this fraction of the worst
_BENT_STEP = 0.05  # of the box, for its second differences
_STEP_UP, _STEP_DOWN, _STEP_DECADES = 2.0, 0.7, 1.5  # of a climb; its first steps vary this much


class Verdict(NamedTuple):
    """The outcome of a test."""

    has_passed: bool
    points: Array  # the worst, from the worst down
    ratios: Array  # of those
    scattered: list[Array]  # the batches of corners and random points
    slack: float  # in tolerances: how much more error would still have passed


def margin(n: float) -> float:
    """Return the factor by which the worst of n scattered points must be within the tolerance."""
    return float(1 + tuned.MARGIN / np.sqrt(max(n, 1)))


def size_of_test(problem: Problem, is_probed: bool) -> int:
    """Return how many samples a test would take now."""
    sampler, n_free = problem.sampler, int(problem.box.is_free.sum())
    if is_probed:
        count = tuned.TESTED_FRACTION * len(sampler.samples.points)
        wanted = np.clip(count, tuned.FEWEST_TESTED, tuned.MOST_TESTED)
    else:
        wanted = min(tuned.TESTED_PER_INPUT * n_free, tuned.MOST_TESTED_UNPROBED)
    if sampler.function.network:
        wanted = max(wanted, tuned.TESTED_ON_NETWORK)
    affordable = max(sampler.reserve, sampler.left / 3, problem.n_test)
    return int(min(max(wanted, problem.n_test), affordable, sampler.left))


def examine(
    problem: Problem, name: str, network: Network, *, is_probed: bool = False, is_last: bool = False
) -> Verdict:
    """Test a network, and record it in the problem as passed or as an attempt.

    It passes if no sample at all misses, and the scattered ones leave a margin. Cells need none,
    being probed throughout. Unless it `is_last`, the test ends as soon as it has failed.
    """
    n = size_of_test(problem, is_probed)
    if n < max(problem.sampler.reserve / 2, 1) and n < tuned.FEWEST_TESTED:
        raise Exhausted
    problem.status = f"testing {name}"
    test, limit = _Test(problem, network), 1 if is_probed else 1 / margin(n)
    test.take(*problem.known())
    n_calls, first = problem.sampler.n_calls, int(tuned.FIRST_STAGE * n)
    for count in first, n - first:
        if is_last or (test.ratios.max(initial=0) <= 1 and test.worst_scattered <= limit):
            test.spend(count, is_probed)
    if is_probed and len(network.terms[0].grids) > 1 and test.ratios[0] <= 1:
        n_near = tuned.NEAR_FRACTION * len(problem.sampler.samples.points)
        test.spend_near(int(min(n_near, tuned.MOST_TESTED, problem.sampler.left / 2)))
    has_passed = test.ratios[0] <= 1 and test.worst_scattered <= limit
    tested = network.replace(accuracy=test.accuracy(problem.sampler.n_calls - n_calls))
    problem.attempts.pop(name, None)
    problem.offer_network(f"{name} at sample {n_calls:,}", tested, test.points, test.ratios)
    if problem.is_single:
        has_passed = _survives_float32(problem, tested, test, has_passed)
    if has_passed and (not problem.passed or tested.cost < problem.passed.cost):
        problem.passed, problem.n_calls_at_pass = tested, problem.sampler.n_calls
    slack = 1 - max(test.ratios[0], test.worst_scattered / limit)
    return Verdict(bool(has_passed), test.points, test.ratios, test.scattered, slack)


def substitute(problem: Problem, network: Network, verdict: Verdict) -> None:
    """Put a copy, made without calling f, in place of the network that passed, if it does too."""
    if not (problem.passed and problem.passed.accuracy):
        return
    test = _Test(problem, network)
    test.take(*problem.known())
    for points in verdict.scattered:
        test.take(points, problem.values(points), is_scattered=True)
    if test.ratios[0] <= 1 and network.cost < problem.passed.cost:
        problem.passed = network.replace(accuracy=test.accuracy(problem.passed.accuracy.n_points))


def confirm(problem: Problem) -> None:
    """Withdraw the network that passed, if it misses a sample taken in search of a cheaper one."""
    if (network := problem.passed) and problem.sampler.n_calls > problem.n_calls_at_pass:
        test = _Test(problem, network)
        test.take(*problem.known())
        if test.ratios[0] > 1:
            problem.passed, untested = None, network.replace(accuracy=None)
            problem.attempts = {k: a for k, a in problem.attempts.items() if a.error > 1}
            problem.offer_network("withdrawn", untested, test.points, test.ratios)


def _survives_float32(problem: Problem, network: Network, test: "_Test", has_passed: bool) -> bool:
    """Return whether it passed and exports; raise Blocked if its inputs' rounding misses."""
    if has_passed:
        try:
            check_float32(network, None)
        except ValueError:
            has_passed = False
    if not has_passed:
        exact = network(test.points).reshape(len(test.points), -1)
        rounded = np.where(problem.box.is_category, test.points, test.points.astype(np.float32))
        moved = problem.difference(network(rounded).reshape(exact.shape), exact)
        for row, output in np.argwhere(problem.tolerance.ratios(moved, exact) > 1)[:1]:
            cause = "Rounding the inputs to float32 moves {output} past the tolerance at {place}."
            remedies = [*failure.LOOSEN, "measure the inputs from an origin inside the bounds"]
            raise failure.Blocked(cause, remedies, test.points[row], output)
    return has_passed


class _Test:
    """Running totals of the errors, and the worst points so far."""

    def __init__(self, problem: Problem, network: Network) -> None:
        self._problem, self._network = problem, network
        self.points, self.ratios = np.empty((0, network.n_inputs)), np.empty(0)
        self.worst_scattered = 0.0
        self.scattered: list[Array] = []
        # By output, of the errors and of their ratios.
        self._worst, self._norms = np.zeros((2, 2, network.n_outputs))

    def take(self, points: Array, values: Array, is_scattered: bool = False) -> Array:
        """Count these samples, and return the worst ratio of each."""
        ratios = np.empty(len(points))
        for rows in blocks_of(len(points), max(_BLOCK_NUMBERS // values.shape[1], 1)):
            errors = self._problem.errors(self._network, points[rows], values[rows])
            both = np.array([errors, self._problem.tolerance.ratios(errors, values[rows])])
            self._worst, ratios[rows] = np.maximum(self._worst, both.max(axis=1)), both[1].max(1)
            if is_scattered:
                self._norms = np.hypot(self._norms, np.hypot.reduce(both, axis=1))
        if is_scattered:
            self.worst_scattered = max(self.worst_scattered, ratios.max())
            self.scattered.append(points)
        top = np.argpartition(-ratios, _KEPT)[:_KEPT] if len(ratios) > _KEPT else slice(None)
        merged = np.r_[self.ratios, ratios[top]]
        order = np.argsort(-merged, kind="stable")[:_KEPT]
        self.points, self.ratios = np.vstack([self.points, points[top]])[order], merged[order]
        return ratios

    def spend(self, count: int, is_probed: bool) -> None:
        """Take `count` fresh samples: scattered, where the network bends or is 0, and uphill."""
        plan = tuned.PROBED_TEST if is_probed else tuned.UNPROBED_TEST
        n_climbing = int(plan.climbing * count)
        n_bent = int(plan.bent * count) if count >= tuned.FEWEST_BENT else 0
        zeros = self._where_zero(int(np.ceil(tuned.ZEROS_FRACTION * count)) if count > 3 else 0)
        if n_scattered := count - n_climbing - n_bent - len(zeros):
            self._scatter(n_scattered, plan.outer)
        if n_bent:
            points = self._where_bent(n_bent)
            self.take(points, self._problem.values(points))
        if len(zeros):
            self.take(zeros, self._problem.values(zeros))
        self._climb(n_climbing)

    def spend_near(self, count: int) -> None:
        """Take `count` more beside the worst points so far, drawn by error and by their spacing.

        The spacing spreads them along a whole crease, where the very worst would share one spot.
        """
        problem, random = self._problem, self._problem.random
        for _ in range(_NEAR_PASSES if count >= _NEAR_PASSES else 0):
            cube = problem.box.cube(self.points, problem.is_log)
            high = cube[: max(np.count_nonzero(self.ratios > _HIGH * self.ratios[0]), 2)]
            gaps = np.asarray(KDTree(high).query(high, [2])[0]).clip(1e-16, _BENT_STEP)
            odds = gaps[:, 0] * self.ratios[: len(high)] ** 2 + 1e-300
            rows = random.choice(len(high), count // _NEAR_PASSES, p=odds / odds.sum())
            moved = high[rows] + gaps[rows] * random.uniform(-1, 1, high[rows].shape)
            points = problem.box.points(moved.clip(0, 1), problem.is_log)
            self.take(points, problem.values(points))

    def _scatter(self, n: int, outer: float) -> None:
        problem = self._problem
        corners = problem.box.corners(int(np.ceil(_CORNERS * n)) - (n == 1), problem.random)
        points = np.vstack([problem.box.scatter(n - len(corners), problem.random, outer), corners])
        values = problem.values(points)
        require_room(problem, points, values)
        problem.targets(points, values)  # which raises if a logarithm has become impossible
        self.take(points, values, is_scattered=True)

    def _where_zero(self, n: int) -> Array:
        """Return the network's zeros, where only atol is allowed, and no other point would fall."""
        problem = self._problem
        if not problem.is_strict_at_zeros:
            return self.points[:0]
        return zero_points(self._network, problem.box.scatter(_KEPT, problem.random), n)

    def _where_bent(self, n: int) -> Array:
        """Return points drawn ever closer to where the network's second differences are large.

        A peak or a crease that few samples touched is rounded off, but it bends the network, which
        costs little to ask. Each pass draws from around the last one's points, by curvature.
        """
        problem, random, box = self._problem, self._problem.random, self._problem.box
        width = self._network.n_inputs + self._network.n_outputs
        count = max(min(_BENT_CANDIDATES * n, _BLOCK_NUMBERS // width), n)
        cube = box.cube(box.even(count, random), problem.is_log)
        chosen: list[Array] = []
        for passes_left in range(_BENT_PASSES, 0, -1):
            step = _BENT_STEP * random.choice([-1.0, 1.0], cube.shape) / np.sqrt(cube.shape[1])
            step[:, box.is_category] = 0
            middle = cube.clip(abs(step), 1 - abs(step))
            low, mid, high = (
                self._network(box.points(middle + k * step, problem.is_log)) for k in (-1, 0, 1)
            )
            bends = problem.tolerance.ratios(problem.bend(low, mid, high), mid).max(axis=1) + 1e-30
            drawn = cube[random.choice(count, count, p=bends / bends.sum())]
            cube = (drawn + random.normal(size=cube.shape) * abs(step)).clip(0, 1)
            chosen.append(cube[: (n - sum(map(len, chosen))) // passes_left])
        return box.points(np.vstack(chosen), problem.is_log)

    def _climb(self, count: int) -> None:
        """Spend `count` samples on random steps uphill from the worst points."""
        problem, random = self._problem, self._problem.random
        n_steps = min(count, tuned.CLIMBING_STEPS)
        if not n_steps:
            return
        cube = problem.box.cube(self.points[: count // n_steps], problem.is_log)
        heights = self.ratios[: len(cube)].copy()
        spacing = len(problem.sampler.samples.points) ** (-1 / problem.box.is_free.sum())
        steps = spacing * 10 ** -random.uniform(0, _STEP_DECADES, len(cube))
        for _ in range(int(min(n_steps, problem.sampler.left // len(cube)))):
            trial = (cube + steps[:, None] * random.uniform(-1, 1, cube.shape)).clip(0, 1)
            points = problem.box.points(trial, problem.is_log)
            ratios = self.take(points, problem.values(points))
            is_higher = ratios > heights
            cube[is_higher], heights[is_higher] = trial[is_higher], ratios[is_higher]
            steps *= np.where(is_higher, _STEP_UP, _STEP_DOWN)

    def accuracy(self, n_fresh: int) -> Accuracy | None:
        """Return the worst of all samples, and the RMS of the scattered ones."""
        if not n_fresh:
            return None
        worst, worst_ratio = self._worst
        rms, rms_ratio = self._norms / np.sqrt(sum(map(len, self.scattered)))
        return Accuracy(worst, rms, worst_ratio, rms_ratio, *self._problem.tolerance, n_fresh)
