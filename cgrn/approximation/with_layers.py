"""Layers: shapes in order of cost, each trained on the samples that it misses most."""

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation.obstacles import require_continuity, require_room
from cgrn.approximation.problem import Problem, over, row_scales
from cgrn.approximation.verdict import Verdict, examine, margin, size_of_test
from cgrn.model import transforms
from cgrn.model.network import Network
from cgrn.training.layers.descent import train
from cgrn.training.layers.objective import step_work
from cgrn.training.layers.slopes import Slopes
from cgrn.training.layers.weights import Layers, count_parameters, start_layers
from cgrn.tuned import approximation as tuned

Widths = tuple[int, ...]

_IDLE = 0.25  # tolerances: an output that stays this near a constant is not trained
_MOST_TRAINED = 0.8  # of the rows at first, so that some are watched even on a tight budget
_ADDED = 0.1  # of the training rows: the worst watched ones, which join them in each round
_JUMP_REACH = 1 / 8  # of the box, around the worst point of a shape that has failed


class LayersSearch:
    """Layers for a problem. Each `run` goes on from the shapes that the last one tried."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._shapes = problem, list(tuned.SHAPES)
        self._n_features = len(transforms.owners(problem.inputs))
        self._work_left = np.inf if np.isfinite(problem.sampler.max_time) else tuned.LAYERS_WORK

    def run(self, max_cost: float) -> Verdict | None:
        """Try the shapes that cost less than this, until one passes, and return its verdict."""
        while self._shapes and self._cost(self._shapes[0]) < max_cost and self._may_go_on:
            widths, bigger = self._shapes.pop(0), self._shapes[:1]
            if bigger and self._cost(*bigger) < min(tuned.SAME_COST * self._cost(widths), max_cost):
                continue
            outcome = self._try(widths)
            if isinstance(outcome, Verdict):
                self._shapes = []
                return outcome
            if outcome > tuned.FAR and len(widths) > 1 and len(self._shapes) > 1:
                self._shapes.pop(0)
        return None

    @property
    def _may_go_on(self) -> bool:
        return self._problem.sampler.may_fit and self._work_left > 0

    def _cost(self, widths: Widths) -> float:
        x, ones = np.eye(self._n_features), np.ones(self._problem.n_sums)
        layers = start_layers(x, len(ones), widths, np.random.default_rng(0))
        return self._problem.network(*layers.parts(x[0], x.diagonal(), ones, ones)).cost

    def _try(self, widths: Widths) -> Verdict | float:
        """Train one shape. Return the verdict if it passes, and otherwise its worst ratio."""
        problem, name = self._problem, "layers of " + " x ".join(map(str, widths))
        size = count_parameters(self._n_features, widths, 1)
        n_rows = max(tuned.ROWS_PER_PARAMETER * size, tuned.FEWEST_ROWS)
        self._top_up(tuned.FEWEST_ROWS if problem.passed else 2 * n_rows)
        rows = _Rows(problem, n_rows)
        layers = start_layers(rows.x, rows.y.shape[1], widths, problem.random)
        limit, errors = 1 / margin(size_of_test(problem, False)), list[float]()
        for rounds_left in reversed(range(tuned.ROUNDS)):
            layers = self._train(layers, rows, limit, is_first=not errors)
            network, ratios = rows.network(layers), rows.ratios(layers)
            problem.offer_network(name, network, rows.points, ratios)
            errors.append(float(ratios.max()))
            if errors[-1] <= limit:
                before = len(problem.sampler.samples.points)
                if (verdict := examine(problem, name, network)).has_passed:
                    return verdict
                rows.watch(problem.sampler.samples.points[before:])
                ratios = rows.ratios(layers)
            elif _is_hopeless(errors, ratios, rounds_left):
                break
            if not self._may_go_on:
                break
            watched = np.flatnonzero(~rows.is_trained & (ratios > tuned.LAYERS_AIM * limit))
            rows.is_trained[watched[np.argsort(-ratios[watched])[: int(_ADDED * n_rows)]]] = True
        if not problem.passed and ratios.max() > 1:
            require_continuity(problem, rows.points[ratios.argmax()], _JUMP_REACH)
        return min(errors)

    def _top_up(self, wanted: int) -> None:
        """Scatter samples until there are so many, as far as the budget allows."""
        problem = self._problem
        count = int(min(wanted - len(problem.known()[0]), problem.sampler.spare / 2))
        if count > 0:
            points = problem.box.scatter(count, problem.random)
            require_room(problem, points, problem.values(points))

    def _train(self, layers: Layers, rows: "_Rows", limit: float, is_first: bool) -> Layers:
        """Lower the mean square in the first round, and the worst error in the others."""
        sampler, allowed = self._problem.sampler, rows.allowed[rows.is_trained]
        scales = row_scales(allowed) / np.median(allowed, axis=0).clip(1e-30, 1e30)
        slopes = rows.slopes(count_parameters(self._n_features, layers.widths, 1))
        n_equations = len(allowed) * (1 + (slopes.gradients.shape[2] if slopes else 0))
        work = step_work(n_equations, rows.x.shape[1], layers.widths, allowed.shape[1])
        layers, _, n_steps = train(
            layers,
            rows.x[rows.is_trained],
            rows.y[rows.is_trained],
            scales**2,
            random=self._problem.random,
            slopes=slopes,
            worst=not is_first,
            goal=limit * (tuned.AMPLE_RMS if is_first else tuned.AMPLE_WORST),
            max_steps=int(min(tuned.STEPS_PER_ROUND, self._work_left / work + 1)),
            deadline=sampler.fitting_deadline,
            report=sampler.report,
        )
        self._work_left -= max(n_steps, 1) * work
        return layers


def _is_hopeless(errors: list[float], ratios: Array, rounds_left: int) -> bool:
    """Return whether the worst ratio, at its recent pace, would stay above 1."""
    if len(errors) < 3:
        return bool(np.sqrt(np.mean(ratios**2)) > tuned.HOPELESS_RMS[len(errors) - 1])
    gain = min(errors[:-2]) / min(errors)  # in two rounds; all later ones give about 1.5 times that
    reachable = tuned.NEAR * gain ** min(rounds_left / 2, 1.5)
    return bool(errors[-1] == errors[-2] or errors[-1] > reachable)


class _Rows:
    """Samples as training sees them: x and y of spread 1, and the error allowed in y.

    About `n_trained` are trained on, and the rest are watched. Idle outputs have no column in y.
    """

    def __init__(self, problem: Problem, n_trained: int) -> None:
        lower, sides, is_free = problem.frame()
        self._origin, self._W = lower + sides / 2, np.sqrt(12) / sides * is_free
        points, values = problem.known(max(tuned.MOST_WATCHED, 2 * n_trained))
        targets, allowed = problem.targets(points, values)
        # Rows that hardly matter, such as logarithms far below atol, do not set the scale.
        weights = np.minimum(row_scales(allowed), 1) ** 2
        weights /= weights.sum(axis=0)
        self._mean = targets[0] + np.sum(weights * (targets - targets[0]), axis=0)
        spread = np.hypot.reduce(np.sqrt(weights) * (targets - self._mean), axis=0)
        departures = over(targets - self._mean, allowed).max(axis=0)
        self._is_active = departures >= min(_IDLE, departures.max())
        self._problem, self._spread = problem, np.where(spread > 0, spread, 1)
        self.points, self.x, self.y, self.allowed = self._scaled(points, values)
        count = np.ceil(min(n_trained, _MOST_TRAINED * len(points)))
        self.is_trained = problem.random.permutation(len(points)) < count

    def _scaled(self, points: Array, values: Array) -> list[Array]:
        targets, allowed = self._problem.targets(points, values)
        x = (transforms.forward(self._problem.inputs, points) - self._origin) * self._W
        y, allowed = (targets - self._mean) / self._spread, allowed / self._spread
        return [points, x, y[:, self._is_active], allowed[:, self._is_active]]

    def watch(self, points: Array) -> None:
        """Add the samples at these points."""
        old = self.points, self.x, self.y, self.allowed
        new = self._scaled(points, self._problem.values(points))
        self.points, self.x, self.y, self.allowed = map(np.vstack, zip(old, new, strict=True))
        self.is_trained = np.r_[self.is_trained, np.zeros(len(points), bool)]

    def slopes(self, n_parameters: int) -> Slopes | None:
        """Return the gradients of the rows that are trained on, if their values are too few.

        Values that are plenty fix the parameters as well, and a step on them is far quicker.
        """
        points = self.points[self.is_trained]
        if len(points) >= tuned.ROWS_PER_PARAMETER * n_parameters:
            return None
        if self._problem.gradients(points) is None:
            return None
        rows = self._problem.rows(points, self._problem.values(points))[0]
        assert rows.gradients is not None
        gradients = (rows.gradients / self._spread[:, None])[:, self._is_active]
        if rows.directions is None:
            return Slopes(gradients / np.where(self._W > 0, self._W, np.nan))
        directions = rows.directions * self._W
        lengths = np.hypot.reduce(abs(directions), axis=2).mean(axis=0)
        lengths[lengths == 0] = 1
        return Slopes(gradients / lengths, directions / lengths[:, None])

    def ratios(self, layers: Layers) -> Array:
        """Return the worst ratio of error to tolerance in each row."""
        return np.asarray(over(layers(self.x) - self.y, self.allowed).max(axis=1))

    def network(self, layers: Layers) -> Network:
        """Return those layers as a network of all the outputs."""
        outputs = np.zeros((len(self._mean), layers.matrices[-1].shape[1]))
        outputs[self._is_active] = layers.matrices[-1]
        whole = layers._replace(matrices=(*layers.matrices[:-1], outputs))
        return self._problem.network(*whole.parts(self._origin, self._W, self._mean, self._spread))
