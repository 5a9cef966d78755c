"""Choosing a layered network's shape, and whether to have one, by the error on held-out rows."""

import time
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.progress import Report
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.selection.validation import Split, Validation
from cgrn.solvers.svd import solve_by_svd
from cgrn.training.layers.descent import train
from cgrn.training.layers.objective import step_work
from cgrn.training.layers.weights import KERNELS, Layers, count_parameters, start_layers

Widths = tuple[int, ...]

# Each about three times the work of the last. Depth gains more than width, and multiples of 8 fill
# the evaluator's registers. Each starts afresh, which ends lower than growing the one before.
_SHAPES = ((2,), (4,), (8,), (8, 8), (16, 16), (16,) * 3, (24,) * 3, (32,) * 3, (48,) * 3)
_PARAMETERS_A_VALUE = 3  # at most: the priors hold that many in check
_MOST_PARAMETERS = 10_000  # a step then takes ten seconds and gigabytes
# So many shapes in a row that do not lower the error end the search, but only after this one. If the
# error is still large there, it is also started steep: gentle units find nothing in a wave.
_MISSES, _FAIR_SHAPE, _LARGE_ERROR = 2, (16, 16), 0.05
_FOLDS, _FEWEST_HELD_OUT, _MOST_HELD_OUT, _HELD_OUT = 5, 300, 20_000, 0.1
_ROWS_A_PARAMETER, _FEWEST_ROWS = 64, 4096  # that a shape is tried on, of a larger table
_TRIAL_STEPS, _FURTHER_STEPS, _FINAL_STEPS = 70, 300, 40
_FEWEST_STEPS = 40  # by which a network shows its worth: a shape is tried if so many are left
_TRIAL_PATIENCE, _FURTHER_PATIENCE = 25, 80
# The work of the whole fit, as `step_work` counts it: ten seconds of one core. It grows with the
# values beyond so many, up to this factor. Work and not time, so that a fit can be repeated.
_WORK, _WORK_VALUES, _MOST_WORK = 1e12, 4096, 8
_SEARCH_FRACTION, _FURTHER_FRACTION = 0.7, 0.85  # of the work or time, by which each stage ends
_WORTHWHILE = 0.02  # of the error: the least gain that pays for a larger network
_EXACT = 2 * tuned.SEARCH_GRID  # an error that rounding the rows would soon hide
_MOST_OUTPUT_WEIGHT = 100  # on the residuals of the most accurate output, beside the least
_COMPONENT_VALUES, _LEAST_COMPONENT = 1 << 22, 1e-9  # that they are found on; of the largest
_NO_RIDGE = 1e-10


class Candidate(NamedTuple):
    """A network for each split, and their RMS error (outputs,) on the rows that they held out."""

    networks: list[Layers]
    errors: Array
    ridge: float | None = None  # of a plane

    @property
    def error(self) -> float:
        """One figure for all the outputs."""
        return _overall(self.errors)


class LayeredSearch:
    """Tries the mean, planes and larger and larger networks on standardized rows."""

    def __init__(
        self, validation: Validation, widths: Widths | None, seed: int, deadline: float
    ) -> None:
        self._widths, self._random = widths, np.random.default_rng(seed)
        self._start, self._deadline = time.monotonic(), deadline
        self._rows, self._splits = validation.rows, _splits(validation)
        self._n_held_out = sum(len(held_out) for held_out, _ in self._splits)
        self._scales = np.ones(self._rows.values.shape[1])
        self.budget = _WORK * float(np.clip(self._rows.values.size / _WORK_VALUES, 1, _MOST_WORK))
        self._spent, self._is_steep = 0.0, False
        if widths and (size := self._size(widths)) > _MOST_PARAMETERS:
            raise InputError(
                "These {layers} have {size:,} weights, and at most {most:,} can be trained.",
                ["use narrower ones"],
                size=size,
                most=_MOST_PARAMETERS,
            )

    def choose(self, report: Report) -> Candidate:
        """Return the smallest candidate that no larger one beats by more than chance."""
        best, misses = self._best_plane(), 0
        shapes = [self._widths] if self._widths else _SHAPES
        for i, widths in enumerate(shapes):
            is_in_vain = misses >= _MISSES and _FAIR_SHAPE in shapes[:i]
            if best.error < _EXACT or is_in_vain or (i and not self._affords(widths)):
                break
            tried = self._validate(widths, None, report)
            is_poor = min(best.error, tried.error) > _LARGE_ERROR
            if is_poor and widths in (self._widths, _FAIR_SHAPE) and self._affords(widths):
                self._is_steep = True
                steep = self._validate(widths, None, report)
                self._is_steep = self._beats(steep, tried)
                tried = steep if self._is_steep else tried
            best, misses = (tried, 0) if self._beats(tried, best) else (best, misses + 1)
            errors = np.maximum(best.errors, max(best.errors.max() / _MOST_OUTPUT_WEIGHT, _EXACT))
            self._scales = errors.min() / errors
        if widths := best.networks[0].widths:
            further = self._validate(widths, best.networks, report)
            best = min(best, further, key=lambda candidate: candidate.error)
        return best

    def finish(self, best: Candidate, rows: Observations, report: Report) -> Layers:
        """Return that candidate fitted to these rows, which are all of them."""
        if best.ridge is not None:
            return _planes(rows, np.array([best.ridge]))[0]
        layers = best.networks[0]
        left = max(self.budget - self._spent, (1 - _FURTHER_FRACTION) * self.budget)
        n_steps = int(np.clip(left / self._work(layers.widths, len(rows)), 2, _FINAL_STEPS))
        return self._train(
            layers.widths, layers, rows, None, n_steps, n_steps, self._deadline, report
        )

    def _beats(self, larger: Candidate, smaller: Candidate) -> bool:
        """An RMS of m errors is itself uncertain by 1 / √(2m); a paired difference, by less."""
        margin = max(_WORTHWHILE, 0.5 / np.sqrt(self._n_held_out))
        return bool(larger.error < (1 - margin) * smaller.error)

    def _best_plane(self) -> Candidate:
        ridges = np.r_[np.inf, _NO_RIDGE, np.logspace(*tuned.LINE_RIDGES)]
        most = max(_FEWEST_ROWS, _ROWS_A_PARAMETER * self._rows.points.shape[1])
        planes = [_planes(training.take(slice(most)), ridges) for _, training in self._splits]
        mean, *others = (
            Candidate(networks, self._errors(networks), ridge)
            for ridge, *networks in zip(ridges, *planes, strict=True)
        )
        plane = min(others, key=lambda candidate: candidate.error)
        return plane if self._beats(plane, mean) else mean

    def _errors(self, networks: list[Layers]) -> Array:
        pairs = zip(networks, self._splits, strict=True)
        squares = sum(_squares(layers, held_out) for layers, (held_out, _) in pairs)
        total = sum(held_out.dense_weights.sum() for held_out, _ in self._splits)
        return np.asarray(np.sqrt(squares / total))

    def _size(self, widths: Widths) -> int:
        rank = min(len(self._scales), widths[-1])
        return count_parameters(self._rows.points.shape[1], widths, rank)

    def _work(self, widths: Widths, n_rows: int) -> float:
        rank = min(len(self._scales), widths[-1])
        return step_work(n_rows, self._rows.points.shape[1], widths, rank)

    def _trial_rows(self, widths: Widths) -> int:
        return max(_ROWS_A_PARAMETER * self._size(widths), _FEWEST_ROWS)

    def _trial_work(self, widths: Widths) -> float:
        """Return the work of one step on every split."""
        most = self._trial_rows(widths)
        return sum(self._work(widths, min(len(training), most)) for _, training in self._splits)

    def _affords(self, widths: Widths) -> bool:
        needed = self._spent + _FEWEST_STEPS * self._trial_work(widths)
        return (
            self._size(widths) <= _PARAMETERS_A_VALUE * self._rows.values.size
            and needed <= _SEARCH_FRACTION * self.budget
            and time.monotonic() < self._time_at(_SEARCH_FRACTION)
        )

    def _time_at(self, fraction: float) -> float:
        return self._start + fraction * (self._deadline - self._start)

    def _validate(self, widths: Widths, starts: list[Layers] | None, report: Report) -> Candidate:
        """Train on each split. Only one that holds out many rows may also stop by them."""
        left = int((_FURTHER_FRACTION * self.budget - self._spent) / self._trial_work(widths))
        n_steps, patience = int(np.clip(left, _FEWEST_STEPS, _TRIAL_STEPS)), _TRIAL_PATIENCE
        if starts:
            n_steps, patience = min(left, _FURTHER_STEPS), _FURTHER_PATIENCE
        networks = []
        for i, (held_out, training) in enumerate(self._splits):
            rows = training.take(slice(self._trial_rows(widths)))
            judge = held_out if len(self._splits) == 1 else None
            now = time.monotonic()
            until = now + (self._time_at(_FURTHER_FRACTION) - now) / (len(self._splits) - i)
            start = starts[i] if starts else None
            networks.append(
                self._train(widths, start, rows, judge, n_steps, patience, until, report)
            )
        return Candidate(networks, self._errors(networks))

    def _train(
        self,
        widths: Widths,
        start: Layers | None,
        rows: Observations,
        held_out: Observations | None,
        n_steps: int,
        patience: int,
        until: float,
        report: Report,
    ) -> Layers:
        """Train on the outputs' principal components: no more fit through the last layer."""
        forth, back = _components(self._rows, self._scales, widths[-1])
        x, work = rows.points, self._work(widths, len(rows))

        def error(layers: Layers) -> float:
            assert held_out is not None
            squares = _squares(layers.mixed(back), held_out)
            return _overall(np.sqrt(squares / held_out.dense_weights.sum()))

        if start is None:
            start = start_layers(x, len(back), widths, self._random, is_steep=self._is_steep)
        else:
            start = start.mixed(forth)
        trained = train(
            start,
            x,
            rows.values @ forth,
            rows.dense_weights[:, None],
            random=self._random,
            error=error if held_out else None,
            goal=_EXACT / 4 if held_out else 0,
            max_steps=n_steps,
            patience=patience,
            deadline=until,
            report=lambda done: report(min(self._spent + done * work, self.budget)),
        )
        self._spent += trained.n_steps * work
        return trained.layers.mixed(back)


def _splits(validation: Validation) -> list[Split]:
    """Return one split, or as many folds as it takes to hold out enough rows."""
    n = len(validation.rows)
    if n == 1 or n >= _FOLDS * _FEWEST_HELD_OUT:
        return [validation.hold_out(int(np.clip(_HELD_OUT * n, _FEWEST_HELD_OUT, _MOST_HELD_OUT)))]
    return list(islice(validation.folds(_FOLDS), -(-_FOLDS * _FEWEST_HELD_OUT // n)))


def _squares(layers: Layers, rows: Observations) -> Array:
    return np.asarray(rows.dense_weights @ (layers(rows.points) - rows.values) ** 2)


def _overall(errors: Array) -> float:
    """Return the geometric mean, so that a noisy output does not hide a gain in an exact one."""
    return float(np.exp(np.mean(np.log(np.maximum(errors, _EXACT / 8)))))


def _planes(rows: Observations, ridges: Array) -> list[Layers]:
    """Return ridge regression's plane for each penalty."""
    tiled = replace(rows, values=np.tile(rows.values, len(ridges)))
    ones = np.ones((len(rows), 1))
    slopes, levels, _ = solve_by_svd(rows.points, ones, tiled, ridges.repeat(rows.values.shape[1]))
    matrices = np.split(np.vstack([slopes, -levels]).T, len(ridges))
    return [Layers(KERNELS[0], (matrix,)) for matrix in matrices]


def _components(rows: Observations, scales: Array, most: int) -> tuple[Array, Array]:
    """Return maps from the outputs to `most` principal components of y times `scales`, and back."""
    if len(scales) == 1:
        return np.ones((1, 1)), np.ones((1, 1))
    some = rows.take(slice(max(_COMPONENT_VALUES // len(scales), _FEWEST_ROWS)))
    _, lengths, axes = np.linalg.svd(some.weighted(some.values) * scales, full_matrices=False)
    axes = axes[: min(np.count_nonzero(lengths >= _LEAST_COMPONENT * lengths[0]), most)]
    spread = lengths[0] / np.sqrt(some.dense_weights.sum()) or 1
    return (axes * scales / spread).T, axes / scales * spread
