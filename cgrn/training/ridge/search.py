"""The search for ridges on standardized sites, and for how many to have."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.algebra.threads import serial_blas
from cgrn.data.observations import Observations
from cgrn.memory import require_memory
from cgrn.selection.search import geometric_counts
from cgrn.selection.validation import Validation, is_clear_gain
from cgrn.solvers.svd import solve_by_svd
from cgrn.training.ridge.descent import Ridges
from cgrn.training.ridge.growth import Growth
from cgrn.tuned.hyperbf import CLEAR_SIGNAL
from cgrn.tuned.validation import ERRORS_OVER_SIMPLER


class RidgeSearch(Growth):
    """Grows as many ridges as were asked for, or as the held-out rows favour."""

    _loss = 1.0  # of the last ridges grown

    @serial_blas()
    def run(self, validation: Validation) -> tuple[Array, Array | None]:
        """Return the ridges, with their coefficients if the optimiser has its own."""
        rows, count = validation.rows.take(validation.sample()), self.options.n_ridges
        if count is not None:
            n_rows = min(len(rows), tuned.POLISHING_ROWS * (size := count * self.n_each))
            require_memory(32 * size * (size + n_rows), f"A fit of {count:,} ridges", "use fewer")
        else:
            held_out, training = validation.hold_out(len(rows) // tuned.FEW_ROWS_OVER_HELD_OUT)
            ridges, errors = self._validated(held_out, training)
            if self.options.is_free and not _beats_a_line(errors, held_out, training):
                return _single_ridge(rows), None
        if count is not None or self.options.is_random_step:  # which starts again, on all the rows
            *_, (ridges, found) = self._grow(rows, count or len(ridges))
            if self.options.is_random_step:
                return ridges, found
        size, n_steps = len(ridges) * self.n_each, tuned.POLISHING_STEPS
        some = rows.take(slice(tuned.POLISHING_ROWS * size))
        if self._loss < tuned.NEARLY_EXACT:
            n_steps = min(int(tuned.EXACT_POLISHING_WORK / (len(some) * size**2)), n_steps)
        return self.model.improve(ridges, some, n_steps, tuned.POLISHING_GAIN).parameters, None

    def _grow(self, rows: Observations, most: int) -> Iterator[tuple[Array, Any]]:
        """Yield more and more ridges, with the random step's coefficients or descent's state."""
        grow = self.by_random_steps if self.options.is_random_step else self.by_gradient
        with progress("adding ridges", most, show=len(rows) * most > 50_000) as report:
            for ridges, found in grow(rows, geometric_counts(1, most, tuned.RIDGE_GROWTH)):
                self._loss = found.mean_square if isinstance(found, Ridges) else 1
                yield ridges, found
                report(len(ridges))

    def _validated(self, held_out: Observations, training: Observations) -> tuple[Array, Array]:
        """Return the ridges of least error on the held-out rows, and their errors there."""
        # A free profile is penalised down to far fewer degrees of freedom than it has parameters.
        budget = min(len(training) // (1 if self.options.is_free else 2), tuned.MOST_PARAMETERS)
        best = its_errors = np.empty(0)
        least, misses, may_move = np.inf, 0, not self.options.is_random_step
        for ridges, state in self._grow(training, max(budget // self.n_each, 1)):
            size = len(ridges) * self.n_each
            # With no noise to stop it, the error creeps down for ever: a dear search is cut short.
            is_hurried = least < tuned.NEARLY_EXACT and len(training) * size**2 > tuned.COSTLY_STEP
            if not (may_move and is_hurried):
                some = training.take(slice(tuned.ROWS_PER_PARAMETER * size + tuned.CHECKING_ROWS))
                state = self.model.improve(
                    ridges, some, tuned.CHECKING_STEPS * may_move, tuned.POLISHING_GAIN
                )
            loss = held_out.mean_square(errors := self.model.errors(state, held_out)) + 1e-12
            misses += 1
            if not best.size or loss < tuned.REQUIRED_LOSS_RATIOS[is_hurried] * least:
                best, its_errors, least, misses = state.parameters, errors, loss, 0
            if misses == tuned.PATIENCE or (is_hurried and least < tuned.EXACT_LOSS):
                break
        return best, its_errors


def _squares(rows: Observations, errors: Array) -> Array:
    return np.asarray(np.square(rows.weighted(errors)).sum(axis=1))


def _ridge_regression(rows: Observations) -> tuple[Array, Array]:
    """Return the slopes, (inputs, outputs), and the constants, at the penalty of least error.

    That is the error at rows left out singly. The slopes are 0 unless they clearly beat the mean.
    """
    penalties = np.append(np.logspace(*tuned.LINE_PENALTIES), np.inf)
    tiled = replace(rows, values=np.tile(rows.values, len(penalties)))
    ones, q = np.ones((len(rows), 1)), rows.values.shape[1]
    c, d, leverages = solve_by_svd(rows.points, ones, tiled, penalties.repeat(q))
    errors = (rows.points @ c + d - tiled.values) / np.maximum(1 - leverages, tuned.LEAST_FREEDOM)
    squares = [_squares(rows, own) for own in np.hsplit(errors, len(penalties))]
    best = int(np.argmin(np.sum(squares, axis=1)))
    if not is_clear_gain(squares[-1] - squares[best], rows.groups, ERRORS_OVER_SIMPLER):
        best = -1
    return np.hsplit(c, len(penalties))[best], np.hsplit(d, len(penalties))[best]


def _beats_a_line(errors: Array, held_out: Observations, training: Observations) -> bool:
    """Whether these errors are less than those of ridge regression, by more than chance."""
    slopes, constants = _ridge_regression(training)
    own = _squares(held_out, errors)
    line = _squares(held_out, held_out.points @ slopes + constants - held_out.values)
    is_far_better = own.sum() < CLEAR_SIGNAL * line.sum()
    return bool(is_far_better or is_clear_gain(line - own, held_out.groups, ERRORS_OVER_SIMPLER))


def _single_ridge(rows: Observations) -> Array:
    """Return ridge regression's direction, or 0 for the mean. On a wide table none is better."""
    directions, sizes, _ = np.linalg.svd(_ridge_regression(rows)[0], full_matrices=False)
    return np.append(directions[:, 0] * (sizes[0] > 0), 0)[None]
