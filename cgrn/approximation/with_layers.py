"""Layers: shapes in order of cost, each trained on the samples that it misses most."""

from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import tuned
from cgrn.approximation.obstacles import require_continuity, require_room
from cgrn.approximation.problem import Problem, over, row_scales
from cgrn.approximation.verdict import examine, margin, size_of_test
from cgrn.model.network import Network
from cgrn.training.layers.descent import train
from cgrn.training.layers.objective import step_work
from cgrn.training.layers.weights import Layers, count_parameters, start_layers

Widths = tuple[int, ...]

_STRETCH = np.sqrt(12)  # gives the cube's coordinates a spread of 1
_IDLE = 0.25  # tolerances: an output that stays this near a constant is not trained
_ADDED = 0.1  # of the training rows: the worst watched ones, which join them in each round
_JUMP_REACH = 1 / 8


class LayersSearch:
    """Layers for a problem. Each `run` goes on from the shapes that the last one tried."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._shapes = problem, list(tuned.SHAPES)
        lower, sides = problem.box.frame(problem.is_log)
        self._origin, self._W = lower + sides / 2, _STRETCH / sides * problem.box.is_free
        self._work_left = np.inf if np.isfinite(problem.sampler.max_time) else tuned.LAYERS_WORK

    def run(self, max_cost: float) -> None:
        """Try the shapes that cost less than this, until one passes."""
        problem = self._problem
        while self._shapes and self._cost(self._shapes[0]) < max_cost:
            if not problem.sampler.may_fit or self._work_left <= 0:
                return
            widths, bigger = self._shapes.pop(0), self._shapes[:1]
            if bigger and self._cost(*bigger) < min(tuned.SAME_COST * self._cost(widths), max_cost):
                continue
            error = self._try(widths)
            if error is None:
                self._shapes = []
                return
            if error > tuned.FAR and len(widths) > 1 and len(self._shapes) > 1:
                self._shapes.pop(0)

    def _cost(self, widths: Widths) -> float:
        q, x = len(self._problem.outputs), np.eye(len(self._W))
        layers = start_layers(x, q, widths, np.random.default_rng(0))
        return self._problem.network(*layers.parts(self._origin, self._W, *np.ones((2, q)))).cost

    def _try(self, widths: Widths) -> float | None:
        """Train one shape. Return None if it passes, and otherwise its worst ratio."""
        problem, name = self._problem, "layers of " + " x ".join(map(str, widths))
        size = count_parameters(len(self._W), widths, 1)
        n_rows = max(tuned.ROWS_A_PARAMETER * size, tuned.FEWEST_ROWS)
        self._top_up(2 * n_rows)
        rows = self._rows(*problem.known(max(tuned.MOST_WATCHED, 2 * n_rows)), None)
        is_trained = problem.random.random(len(rows.x)) < min(n_rows / len(rows.x), 0.8)
        is_trained[0] = True
        layers = start_layers(rows.x, rows.y.shape[1], widths, problem.random)
        aim, errors = tuned.LAYERS_AIM / margin(size_of_test(problem, False)), []
        for rounds_left in reversed(range(tuned.ROUNDS)):
            layers = self._train(layers, rows, is_trained, aim, is_first=not errors)
            ratios = rows.ratios(layers)
            network = problem.network(*rows.scale.parts(layers, self._origin, self._W))
            problem.offer(name, ratios.max(), rows.points[ratios.argmax()], lambda n=network: n)  # type: ignore[misc]
            errors.append(ratios.max())
            TRACE(name, len(rows.x), is_trained.sum(), ratios[is_trained].max(), ratios.max(), np.sqrt(np.mean(ratios**2)))
            if errors[-1] <= aim / tuned.LAYERS_AIM:
                before = len(problem.sampler.samples.points)
                if examine(problem, name, network).has_passed:
                    return None
                points = problem.sampler.samples.points[before:]
                more = self._rows(points, problem.values(points), rows.scale)
                rows = _Rows(*map(np.concatenate, zip(rows[:-1], more[:-1], strict=True)), rows.scale)
                is_trained = np.r_[is_trained, np.zeros(len(points), bool)]
                ratios = rows.ratios(layers)
            elif _is_hopeless(errors, ratios, rounds_left):
                break
            if not problem.sampler.may_fit or self._work_left <= 0:
                break
            watched = np.flatnonzero(~is_trained & (ratios > aim))
            is_trained[watched[np.argsort(-ratios[watched])[: int(_ADDED * n_rows)]]] = True
        if not problem.passed and ratios.max() > 1:
            require_continuity(problem, rows.points[ratios.argmax()], _JUMP_REACH)
        return float(min(errors))

    def _top_up(self, wanted: int) -> None:
        """Scatter samples until there are so many, as far as the budget allows."""
        problem = self._problem
        count = int(min(wanted - len(problem.known()[0]), problem.sampler.spare / 2))
        if count > 0:
            points = problem.box.scatter(count, problem.random)
            require_room(problem, points, problem.values(points))

    def _rows(self, points: Array, values: Array, scale: "_Scale | None") -> "_Rows":
        problem = self._problem
        targets, allowed = problem.targets(points, values)
        scale = scale or _Scale.of(targets, allowed)
        x = _STRETCH * (problem.box.cube(points, problem.is_log) - 0.5) * problem.box.is_free
        y, allowed = (targets - scale.mean) / scale.spread, allowed / scale.spread
        return _Rows(points, x, y[:, scale.is_active], allowed[:, scale.is_active], scale)

    def _train(
        self, layers: Layers, rows: "_Rows", is_trained: Array, aim: float, is_first: bool
    ) -> Layers:
        sampler, allowed = self._problem.sampler, rows.allowed[is_trained]
        scales = row_scales(allowed) / np.median(allowed, axis=0).clip(1e-30, 1e30)
        layers, _, n_steps = train(
            layers,
            rows.x[is_trained],
            rows.y[is_trained],
            scales**2,
            random=self._problem.random,
            worst=not is_first,
            goal=aim / 16 if is_first else aim / 4,
            max_steps=tuned.STEPS_A_ROUND,
            deadline=sampler.fitting_deadline,
            report=sampler.report,
        )
        work = step_work(len(allowed), len(self._W), layers.widths, allowed.shape[1])
        self._work_left -= max(n_steps, 1) * work
        return layers


def TRACE(*a):
    import os, time
    if os.environ.get("TRACE"): print("   ", round(time.process_time(), 1), *(f"{v:.3g}" if isinstance(v, float) else v for v in a), flush=True)


def _is_hopeless(errors: list[float], ratios: Array, rounds_left: int) -> bool:
    """Return whether the worst ratio, at its recent pace, would stay above 1."""
    if len(errors) < 3:
        return bool(np.sqrt(np.mean(ratios**2)) > tuned.HOPELESS_RMS[len(errors) - 1])
    gain = min(errors[:-2]) / min(errors)  # in two rounds, and later ones gain less
    return bool(errors[-1] == errors[-2] or errors[-1] > gain ** min(rounds_left / 2, 1.5) * tuned.NEAR)


class _Scale(NamedTuple):
    """Each output is mean + spread y. Only the active ones have a y; the rest are constants."""

    mean: Array
    spread: Array
    is_active: Array

    @classmethod
    def of(cls, targets: Array, allowed: Array) -> "_Scale":
        """Return the scale in which the rows that matter most have a spread of 1."""
        floor = np.maximum(np.quantile(allowed, 0.25, axis=0), np.finfo(float).tiny)
        weights = (floor / np.maximum(allowed, floor)) ** 2
        mean = targets[0] + np.average(targets - targets[0], axis=0, weights=weights)
        departures = over(targets - mean, allowed).max(axis=0)
        spread = np.hypot.reduce(np.sqrt(weights / weights.sum(axis=0)) * (targets - mean), axis=0)
        is_active = departures >= min(_IDLE, departures.max())
        return cls(mean, np.where(spread > 0, spread, 1), is_active)

    def parts(self, layers: Layers, origin: Array, W: Array) -> tuple:
        """Return the parts of a network of all the outputs."""
        outputs = np.zeros((len(self.mean), layers.matrices[-1].shape[1]))
        outputs[self.is_active] = layers.matrices[-1]
        whole = layers._replace(matrices=(*layers.matrices[:-1], outputs))
        return whole.parts(origin, W, self.mean, self.spread)


class _Rows(NamedTuple):
    """Samples as training sees them, with the error allowed in each y."""

    points: Array
    x: Array
    y: Array
    allowed: Array
    scale: _Scale

    def ratios(self, layers: Layers) -> Array:
        """Return the worst ratio of error to tolerance in each row."""
        return np.asarray(over(layers(self.x) - self.y, self.allowed).max(axis=1))
