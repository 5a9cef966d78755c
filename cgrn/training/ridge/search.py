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
from cgrn.selection.validation import Validation
from cgrn.solvers.svd import solve_by_svd
from cgrn.training.ridge.descent import Ridges
from cgrn.training.ridge.growth import Growth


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
            ridges, loss = self._validated(held_out, training)
            if self.options.is_free and (line := _ridge_regression(held_out, training))[1] < loss:
                return line[0], None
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

    def _validated(self, held_out: Observations, training: Observations) -> tuple[Array, float]:
        """Return the ridges of least error on the held-out rows, and that error."""
        # A free profile is penalised down to far fewer degrees of freedom than it has parameters.
        budget = min(len(training) // (1 if self.options.is_free else 2), tuned.MOST_PARAMETERS)
        best, least, misses, may_move = np.empty(0), np.inf, 0, not self.options.is_random_step
        for ridges, state in self._grow(training, max(budget // self.n_each, 1)):
            size = len(ridges) * self.n_each
            # With no noise to stop it, the error creeps down for ever: a dear search is cut short.
            is_hurried = least < tuned.NEARLY_EXACT and len(training) * size**2 > tuned.COSTLY_STEP
            if not (may_move and is_hurried):
                some = training.take(slice(tuned.ROWS_PER_PARAMETER * size + tuned.CHECKING_ROWS))
                state = self.model.improve(
                    ridges, some, tuned.CHECKING_STEPS * may_move, tuned.POLISHING_GAIN
                )
            loss = held_out.mean_square(self.model.errors(state, held_out)) + 1e-12
            misses += 1
            if not best.size or loss < tuned.REQUIRED_LOSS_RATIOS[is_hurried] * least:
                best, least, misses = state.parameters, loss, 0
            if misses == tuned.PATIENCE or (is_hurried and least < tuned.EXACT_LOSS):
                break
        return best, least


def _ridge_regression(held_out: Observations, training: Observations) -> tuple[Array, float]:
    """Return ridge regression's direction and error. On a wide table no free one does as well."""
    ridges, q = np.logspace(*tuned.LINE_PENALTIES), training.values.shape[1]
    tiled = replace(training, values=np.tile(training.values, len(ridges)))
    c, _, _ = solve_by_svd(tiled.points, tiled.points[:, :0], tiled, ridges.repeat(q))
    lines = np.hsplit(c, len(ridges))
    losses = [held_out.mean_square(held_out.points @ line - held_out.values) for line in lines]
    direction = np.linalg.svd(lines[np.argmin(losses)], full_matrices=False)[0][:, 0]
    return np.append(direction, 0)[None], min(losses)
