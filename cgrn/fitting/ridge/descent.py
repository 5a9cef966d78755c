"""Levenberg and Marquardt's method on the ridges, with their coefficients eliminated.

The Jacobian is Kaufman's: the slopes, less the part that new coefficients could absorb. See
L. Kaufman, "A variable projection method for solving separable nonlinear least squares problems",
BIT 15, 49-57, 1975.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.levenberg_marquardt import Linearization, Trial, levenberg_marquardt
from cgrn.fitting.ridge.profiles import Responses

# Priors of this precision, times the noise variance, keep scarce data from sharp or huge ridges.
_ON_COEFFICIENTS, _ON_DIRECTIONS = 0.1, 0.1
_LEAST_RIDGE, _NOISY = 1e-11, 0.01
_PART_WORK, _MOST_PARTS = 4_000_000, 4


class _Part(NamedTuple):
    table: ScaledSites
    responses: Responses
    design: Array  # with a last column for the constant, times the roots of the weights
    y: Array


class State(NamedTuple):
    """Ridges, and the best coefficients for them on a table."""

    ridges: Array
    coefficients: Array  # (functions + 1, outputs): the constant is last
    squares: float
    noise: float  # the variance that scales the priors
    objective: float
    parts: list[_Part]
    factor: Array

    @property
    def mean_square(self) -> float:
        """The weighted mean square of the residuals."""
        return self.squares / sum(part.y.size for part in self.parts)


@dataclass(frozen=True)
class Family:
    """A kind of ridge network."""

    respond: Callable[[Array, Array], Responses]
    has_constant: bool

    def design(self, responses: Responses) -> Array:
        """Return the functions, and the constant or zeros."""
        constant = np.full((len(responses.blocks[0]), 1), 1.0 * self.has_constant)
        return np.hstack([*responses.blocks, constant])

    def errors(self, state: State, table: ScaledSites) -> Array:
        """Return the fit less y, at any rows."""
        return np.asarray(
            self.design(self.respond(table.x, state.ridges)) @ state.coefficients - table.y
        )

    def solve(self, ridges: Array, table: ScaledSites, noise: float, width: int = 1) -> State:
        """Return the state for these ridges. `width` guesses the columns of the work to come."""
        n = len(table.x)
        n_parts = int(np.clip(n * width**2 // _PART_WORK, 1, _MOST_PARTS))

        def prepare(i: int) -> tuple[_Part, Array, Array]:
            some = table.part(n * i // n_parts, n * (i + 1) // n_parts)
            responses, roots = self.respond(some.x, ridges), np.sqrt(some.weights)[:, None]
            design, y = self.design(responses), some.y * roots
            if np.any(roots != 1):
                design *= roots
            return _Part(some, responses, design, y), design.T @ design, design.T @ y

        parts, grams, moments = zip(*for_each(prepare, range(n_parts)), strict=True)
        gram = sum(grams[1:], grams[0])
        ridge = _ON_COEFFICIENTS * noise + _LEAST_RIDGE * gram.diagonal().max() + 1e-30
        factor = lapack.dpotrf(gram + ridge * np.eye(len(gram)))[0]
        c = lapack.dpotrs(factor, sum(moments))[0]
        squares = sum(float(np.sum((part.design @ c - part.y) ** 2)) for part in parts)
        objective = squares + ridge * np.sum(c**2) + _ON_DIRECTIONS * noise * np.sum(ridges**2)
        return State(ridges, c, squares, noise, objective, list(parts), factor)

    def improve(
        self, ridges: Array, table: ScaledSites, most_steps: int, least_gain: float = 1e-3
    ) -> State:
        """Return the state after steps that each remove at least this fraction of the objective."""
        state = self.solve(ridges, table, 1e-3)
        width = ridges.size + len(state.coefficients)
        freedom = max(table.y.size - width, table.y.size / 4)

        def linearize(state: State) -> Linearization[State]:
            # The priors follow the noise, but not at every step.
            if not 0.5 * state.noise < state.squares / freedom < 2 * state.noise:
                state = self.solve(state.ridges, table, state.squares / freedom, width)

            def move(step: Array) -> Trial[State]:
                moved = state.ridges + step.reshape(ridges.shape)
                trial = self.solve(moved, table, state.noise, width)
                return Trial(trial, trial.objective)

            gram, gradient = _normal_equations(state, _ON_DIRECTIONS * state.noise)
            scales = 0.5 * (gram.diagonal() + gram.diagonal().mean()) + 1e-30
            return Linearization(state.objective, gram, gradient, scales, move)

        for step in islice(levenberg_marquardt(state, linearize), most_steps):
            state = step.state
            if step.gain < least_gain:
                break
        return state


def _normal_equations(state: State, prior: float) -> tuple[Array, Array]:
    """Return Gauss and Newton's matrix and the gradient, by the entries of the ridges."""
    size = state.ridges.size
    # The matrix only steers. With noise in the data, float32 steers as well in half the time.
    precision: Any = np.float32 if prior > _ON_DIRECTIONS * _NOISY else np.float64
    curvature, gradient = prior * np.eye(size), prior * state.ridges.ravel()
    for k, c in enumerate(state.coefficients.T):

        def sums(part: _Part, k: int = k, c: Array = c) -> tuple[Array, Array, Array]:
            slopes = part.responses.slopes(c[:-1]) * np.sqrt(part.table.weights)[:, None]
            x = np.hstack([part.table.x, np.full((len(slopes), 1), -1.0)])
            pull = (slopes.T * (part.design @ c - part.y[:, k])) @ x
            jacobian = np.einsum(
                "ij,ik->ijk", slopes.astype(precision), x.astype(precision)
            ).reshape(len(x), size)
            return jacobian.T @ jacobian, part.design.T.astype(precision) @ jacobian, pull.ravel()

        square, cross, pull = map(sum, zip(*for_each(sums, state.parts), strict=True))
        absorbed = lapack.dtrtrs(state.factor, np.asarray(cross, np.float64), trans=True)[0]
        curvature += square - absorbed.T @ absorbed
        gradient = gradient + pull
    return curvature, gradient
