"""The search for ridges on a standardized table, and for how many to have."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.reduced.greedy import ladder
from cgrn.fitting.ridge.descent import Family, State
from cgrn.fitting.ridge.growth import NEARLY_EXACT, by_gradient, by_random_steps
from cgrn.fitting.ridge.profiles import FreeResponses, UnitResponses
from cgrn.model.kernels import UNITS, get_kernel

_SEARCH_CENTERS, _MOST_PARAMETERS = 9, 1500
_PATIENCE, _WORTHWHILE = 3, 0.99  # counts in a row that do not lower the held-out error this far
_COSTLY = 2e8  # rows times parameters squared, from which a nearly exact search is cut short
_WORTHWHILE_IF_EXACT = 0.7  # with no noise to stop it, the error creeps down for ever
_EXACT = 1e-10  # a mean square error: the profiles that are fitted in the end resolve no less
POLISHING_ROWS = 60  # for each parameter
_POLISHING_WORK = 1e10  # steps times rows times parameters squared, on nearly exact data


@dataclass(frozen=True)
class Options:
    """The checked options of `RidgeNetwork`. None stands for "choose"."""

    kernel: str
    n_ridges: int | None
    n_centers: int | None
    is_random_step: bool
    has_constant: bool

    @property
    def is_free(self) -> bool:
        """Whether each ridge has a profile of its own, or is one unit."""
        return self.n_centers != 1


class RidgeSearch:
    """Grows ridges on a table, by either optimiser."""

    def __init__(self, options: Options, random: np.random.RandomState) -> None:
        self._options, self._random = options, random
        self._loss = 1.0  # of the last ridges grown
        self.family = Family(partial(FreeResponses, _SEARCH_CENTERS), True)
        if not options.is_free:
            self.kernel = get_kernel(options.kernel, UNITS)
            self.family = Family(partial(UnitResponses, self.kernel), options.has_constant)

    def width(self, count: int, n_inputs: int) -> int:
        """Return the number of parameters of this many ridges."""
        return count * (n_inputs + 2 + self._options.is_free * (_SEARCH_CENTERS + 1))

    def grow(self, table: ScaledSites, most: int) -> Iterator[tuple[Array, Array | State]]:
        """Yield more and more ridges, with the random step's coefficients or descent's state."""
        counts, options = ladder(1, most, 1.3), self._options
        with progress("adding ridges", most, show=len(table.x) * most > 50_000) as report:
            grown: Iterator[tuple[Array, Array | State]]
            if options.is_random_step:
                grown = by_random_steps(
                    self.kernel, table, counts, options.has_constant, self._random
                )
            else:
                grown = (
                    (state.ridges, state)
                    for state in by_gradient(
                        self.family, table, counts, options.is_free, self._random
                    )
                )
            for ridges, found in grown:
                if isinstance(found, State):
                    self._loss = found.mean_square
                yield ridges, found
                report(len(ridges))

    def polish(self, ridges: Array, table: ScaledSites) -> Array:
        """Return the ridges after more steps, on more rows."""
        width = self.width(len(ridges), table.x.shape[1])
        rows = table.part(0, POLISHING_ROWS * width)
        n_steps = 100
        if self._loss < NEARLY_EXACT:
            n_steps = min(int(_POLISHING_WORK / (len(rows.x) * width**2)), n_steps)
        return self.family.improve(ridges, rows, n_steps).ridges if n_steps else ridges

    def validated(self, table: ScaledSites) -> tuple[Array, Array | None, bool]:
        """Return the ridges of least error on a fifth of the rows, which they have not seen.

        Last comes whether they are final, and must not be moved further.
        """
        n, n_inputs = table.x.shape
        held_out, training = table.split(max(n // 5, 1))
        # A free profile is penalised down to far fewer degrees of freedom than it has parameters.
        budget = len(training.x) if self._options.is_free else len(training.x) // 2
        most = max(min(budget, _MOST_PARAMETERS) // self.width(1, n_inputs), 1)
        best, least, misses = None, np.inf, 0
        for ridges, found in self.grow(training, most):
            c = None if isinstance(found, State) else found
            width = self.width(len(ridges), n_inputs)
            is_hurried = least < NEARLY_EXACT and len(training.x) * width**2 > _COSTLY
            if isinstance(found, State) and is_hurried:
                state = found
            else:
                rows = training.part(0, 20 * width + 1000)
                state = self.family.improve(ridges, rows, 2 if c is None else 0)
            loss = held_out.loss(self.family.errors(state, held_out)) + 1e-12
            worthwhile = _WORTHWHILE_IF_EXACT if is_hurried else _WORTHWHILE
            if best is None or loss < worthwhile * least:
                best, least, misses = (state.ridges, c), loss, 0
            else:
                misses += 1
            if misses == _PATIENCE or (is_hurried and least < _EXACT):
                break
        assert best is not None
        if self._options.is_free:
            line, loss = _shrunken_line(training, held_out)
            if loss < least:
                return line, None, True
        return *best, False


def _shrunken_line(training: ScaledSites, held_out: ScaledSites) -> tuple[Array, float]:
    """Return ridge regression's direction and error. On a wide table no free one does as well."""
    roots = np.sqrt(training.weights)[:, None]
    left, strengths, right = np.linalg.svd(roots * training.x, full_matrices=False)
    moments = strengths[:, None] * (left.T @ (roots * training.y))
    lines = [
        right.T @ (moments / (strengths[:, None] ** 2 + ridge)) for ridge in np.logspace(-2, 3, 11)
    ]
    losses = [held_out.loss(held_out.x @ line - held_out.y) for line in lines]
    direction = np.linalg.svd(lines[np.argmin(losses)], full_matrices=False)[0][:, 0]
    return np.append(direction, 0)[None], min(losses)
