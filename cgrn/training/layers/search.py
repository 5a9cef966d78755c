"""Choosing a layered network's shape, and whether to have one, by the error on held-out rows."""

import time
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array, Indices
from cgrn.data.gradients import equations_per_row
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.selection.validation import Split, Validation
from cgrn.solvers.svd import solve_by_svd
from cgrn.training.layers.budget import WorkBudget
from cgrn.training.layers.descent import train
from cgrn.training.layers.objective import step_work
from cgrn.training.layers.outputs import noise_scales, overall, principal_components
from cgrn.training.layers.slopes import slopes_for
from cgrn.training.layers.weights import KERNELS, Layers, count_parameters, start_layers
from cgrn.tuned import layers as tuned
from cgrn.tuned.validation import ROWS_PER_GROUP

Widths = tuple[int, ...]
_Start = tuple[str, bool]  # the kernel, and whether the first layer is steep
_GENTLE, _STEEP, _MULTIQUADRIC = (KERNELS[0], False), (KERNELS[0], True), (KERNELS[1], False)


class Candidate(NamedTuple):
    """A network for each split, and their RMS error (outputs,) on the rows that they held out."""

    networks: list[Layers]
    errors: Array
    ridge: float | None = None  # of a plane; infinite for the mean

    @property
    def error(self) -> float:
        """One figure for all the outputs."""
        return overall(self.errors)


class LayeredSearch:
    """Tries the mean, planes, and larger and larger networks on standardized rows."""

    def __init__(
        self, validation: Validation, budget: WorkBudget, random: np.random.Generator
    ) -> None:
        self._rows = validation.rows.take(validation.sample())
        self._splits = [
            (held_out.clip_weights(tuned.JUDGED_WEIGHTS), rest.clip_weights(tuned.TRIED_WEIGHTS))
            for held_out, rest in _splits(validation)
        ]
        self._budget, self._random = budget, random
        self._per_row = equations_per_row(self._rows)
        self._scales = np.ones(self._rows.values.shape[1])
        # The RMS of m errors is uncertain by 1 / √(2m), and a difference on the same rows by less.
        n_held_out = sum(len(held_out) for held_out, _ in self._splits)
        self._margin = max(tuned.WORTHWHILE, 0.5 / np.sqrt(n_held_out))

    def choose(self, given: Widths | None) -> Candidate:
        """Return the smallest candidate that no larger one beats by more than chance."""
        if given and (size := self._size(given)) > tuned.MOST_PARAMETERS:
            message = "These {layers} have {size:,} weights, and at most {most:,} can be trained."
            raise InputError(message, ["use narrower ones"], size=size, most=tuned.MOST_PARAMETERS)
        best, misses, start = self._best_plane(), 0, _GENTLE
        shapes = (given,) if given else tuned.SHAPES
        for i, widths in enumerate(shapes):
            is_in_vain = misses >= tuned.MISSES and tuned.FAIR_SHAPE in shapes[:i]
            if best.error < tuned.EXACT or is_in_vain or (i and not self._affords(widths)):
                break
            if widths in (given, tuned.FAIR_SHAPE):
                tried, start = self._try_starts(widths, best)
            else:
                tried = self._try_shape(widths, start, *tuned.TRIAL)
            misses += 1
            if self._beats(tried, best):
                best, misses, self._scales = tried, 0, noise_scales(tried.errors, best.errors)
        if best.ridge is not None or best.error < tuned.EXACT:
            return best
        n_steps = self._steps_left(best.networks[0].widths, tuned.FURTHER_FRACTION)
        most, patience = tuned.FURTHER
        patience = most if best.error < tuned.SMALL_ERROR else patience
        further = self._validate(best.networks, min(n_steps, most), patience)
        return further if further.error < best.error else best

    def finish(self, best: Candidate, rows: Observations) -> Layers:
        """Return that candidate fitted to these rows, which include those held out."""
        if best.ridge is not None:
            return _planes(rows, np.array([best.ridge]))[0]
        layers = best.networks[0]
        n_steps = self._budget.steps_left(1, self._work(layers.widths, len(rows)))
        n_steps = int(np.clip(n_steps, *tuned.FINAL_STEPS))
        return self._train(layers, rows, None, max_steps=n_steps, deadline=self._budget.time_at(1))

    def held_out(self, best: Candidate) -> tuple[Indices, Array]:
        """Return the numbers of the rows held out, and that candidate's predictions for them."""
        held = [rows for rows, _ in self._splits]
        predictions = [net(rows.points) for net, rows in zip(best.networks, held, strict=True)]
        return np.concatenate([np.asarray(rows.numbers) for rows in held]), np.vstack(predictions)

    def _beats(self, larger: Candidate, smaller: Candidate) -> bool:
        return bool(larger.error < (1 - self._margin) * smaller.error)

    def _best_plane(self) -> Candidate:
        ridges = np.r_[np.inf, tuned.NO_RIDGE, np.logspace(*tuned.LINE_PENALTIES)]
        planes = [_planes(self._trial_rows(training, ()), ridges) for _, training in self._splits]
        mean, *others = (
            Candidate(networks, _errors(networks, self._splits), ridge)
            for ridge, *networks in zip(ridges, *planes, strict=True)
        )
        plane = min(others, key=lambda candidate: candidate.error)
        return plane if self._beats(plane, mean) else mean

    def _try_starts(self, widths: Widths, best: Candidate) -> tuple[Candidate, _Start]:
        """Return the better of gentle sigmoids and one other start, and which that was."""
        gentle = self._try_shape(widths, _GENTLE, *tuned.LONG_TRIAL)
        if gentle.error < tuned.EXACT or not self._affords(widths):
            return gentle, _GENTLE
        start = _STEEP if min(best.error, gentle.error) > tuned.LARGE_ERROR else _MULTIQUADRIC
        other = self._try_shape(widths, start, *tuned.LONG_TRIAL)
        return (other, start) if self._beats(other, gentle) else (gentle, _GENTLE)

    def _try_shape(self, widths: Widths, start: _Start, most: int, patience: int) -> Candidate:
        starts = [
            start_layers(rows.points, len(self._scales), widths, self._random, *start)
            for _, rows in self._splits
        ]
        n_steps = max(self._steps_left(widths, tuned.FURTHER_FRACTION), tuned.FEWEST_STEPS)
        return self._validate(starts, min(n_steps, most), patience)

    def _validate(self, starts: list[Layers], n_steps: int, patience: int) -> Candidate:
        """Train on each split. Only one that holds out many rows may also stop by them."""
        networks: list[Layers] = []
        for start, split in zip(starts, self._splits, strict=True):
            now, end = time.monotonic(), self._budget.time_at(tuned.FURTHER_FRACTION)
            deadline = now + (end - now) / (len(starts) - len(networks))
            rows = self._trial_rows(split[1], start.widths)
            limits = {"max_steps": n_steps, "patience": patience, "deadline": deadline}
            networks.append(self._train(start, rows, split if len(starts) == 1 else None, **limits))
        return Candidate(networks, _errors(networks, self._splits))

    def _train(
        self, start: Layers, rows: Observations, judge: Split | None, **limits: Any
    ) -> Layers:
        forth, back = principal_components(self._rows, self._scales, start.widths[-1])
        if judge is not None:
            limits["goal"] = tuned.EXACT / 2
            limits["error"] = lambda layers: overall(_errors([layers.mixed(back)], [judge]))
        work = self._work(start.widths, len(rows))
        trained = train(
            start.mixed(forth),
            rows.points,
            rows.values @ forth,
            rows.dense_weights[:, None],
            random=self._random,
            slopes=slopes_for(rows, forth),
            report=lambda _: self._budget.spend(work),
            **limits,
        )
        return trained.layers.mixed(back)

    def _sizes(self, widths: Widths) -> tuple[int, Widths, int]:
        """Return the inputs, the widths, and the outputs that are trained; 1 for a plane."""
        return self._rows.points.shape[1], widths, min(len(self._scales), (1, *widths)[-1])

    def _size(self, widths: Widths) -> int:
        return count_parameters(*self._sizes(widths))

    def _work(self, widths: Widths, n_rows: int) -> float:
        return step_work(round(n_rows * self._per_row), *self._sizes(widths))

    def _trial_rows(self, rows: Observations, widths: Widths) -> Observations:
        most = max(tuned.TRIAL_ROWS_PER_PARAMETER * self._size(widths), tuned.LEAST_TRIAL_ROWS)
        return rows.take(slice(most))

    def _steps_left(self, widths: Widths, fraction: float) -> int:
        """Return how many steps on every split fit in that fraction of the budget."""
        counts = (len(self._trial_rows(training, widths)) for _, training in self._splits)
        return self._budget.steps_left(fraction, sum(self._work(widths, n) for n in counts))

    def _affords(self, widths: Widths) -> bool:
        n_values = self._rows.values.size * self._per_row
        is_small = self._size(widths) <= tuned.PARAMETERS_PER_VALUE * n_values
        return is_small and self._steps_left(widths, tuned.SEARCH_FRACTION) >= tuned.FEWEST_STEPS


def _splits(validation: Validation) -> list[Split]:
    """Return one split, or as many folds as it takes to hold out enough rows."""
    n = len(validation.rows)
    worth = min(n, ROWS_PER_GROUP * validation.n_groups)
    n_folds = -(-tuned.FOLDS * tuned.HELD_OUT_ROWS[0] // worth)
    if n > 1 and n_folds > 1:
        return list(islice(validation.folds(tuned.FOLDS), n_folds))
    return [validation.hold_out(int(np.clip(tuned.HELD_OUT_FRACTION * n, *tuned.HELD_OUT_ROWS)))]


def _errors(networks: list[Layers], splits: list[Split]) -> Array:
    """Return the RMS error by output, of each network on the rows that its split holds out."""
    squares, total = np.zeros(()), 0.0
    for layers, (rows, _) in zip(networks, splits, strict=True):
        squares = squares + rows.dense_weights @ (layers(rows.points) - rows.values) ** 2
        total += rows.dense_weights.sum()
    return np.asarray(np.sqrt(squares / total))


def _planes(rows: Observations, ridges: Array) -> list[Layers]:
    """Return ridge regression's plane for each penalty."""
    tiled = replace(rows, values=np.tile(rows.values, len(ridges)))
    ones = np.ones((len(rows), 1))
    slopes, levels, _ = solve_by_svd(rows.points, ones, tiled, ridges.repeat(rows.values.shape[1]))
    matrices = np.split(np.vstack([slopes, -levels]).T, len(ridges))
    return [Layers(KERNELS[0], (matrix,)) for matrix in matrices]
