"""Levenberg and Marquardt's method on the ridges, with their coefficients eliminated.

The Jacobian is Kaufman's (1975): the slopes, less the part that new coefficients could absorb.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.fitting.data.scaled import ScaledSites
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
    objective: float
    parts: list[_Part]
    factor: Array


@dataclass(frozen=True)
class Family:
    """A kind of ridge network."""

    respond: Callable[[Array, Array], Responses]
    has_constant: bool

    def design(self, responses: Responses) -> Array:
        """Return the functions, and the constant or zeros."""
        return np.hstack(
            [responses.values, np.full((len(responses.values), 1), 1.0 * self.has_constant)]
        )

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
        gram = np.sum(grams, axis=0)
        ridge = _ON_COEFFICIENTS * noise + _LEAST_RIDGE * gram.diagonal().max() + 1e-30
        factor = lapack.dpotrf(gram + ridge * np.eye(len(gram)))[0]
        c = lapack.dpotrs(factor, sum(moments))[0]
        squares = sum(float(np.sum((part.design @ c - part.y) ** 2)) for part in parts)
        objective = squares + ridge * np.sum(c**2) + _ON_DIRECTIONS * noise * np.sum(ridges**2)
        return State(ridges, c, squares, objective, list(parts), factor)

    def improve(
        self, ridges: Array, table: ScaledSites, most_steps: int, least_gain: float = 1e-3
    ) -> State:
        """Return the state after steps that each gain at least this share of the objective."""
        state = self.solve(ridges, table, 1e-3)
        damping, width = 0.01, ridges.size + len(state.coefficients)
        freedom = max(table.y.size - width, table.y.size / 4)
        noise, priced = state.squares / freedom, np.inf
        for _ in range(most_steps):
            # The objective changes, but not at every step.
            if not 0.5 * priced < noise < 2 * priced:
                state, priced = self.solve(state.ridges, table, noise, width), noise
            curvature, gradient = _normal_equations(state, _ON_DIRECTIONS * priced)
            scale = np.diag(0.5 * (curvature.diagonal() + curvature.diagonal().mean()) + 1e-30)
            for _ in range(8):
                step = lapack.dposv(curvature + damping * scale, -gradient)[1]
                trial = self.solve(state.ridges + step.reshape(ridges.shape), table, priced, width)
                if trial.objective < state.objective:
                    break
                damping *= 5
            else:
                break
            gain = 1 - trial.objective / state.objective
            state = trial
            damping = max(damping / 5, 1e-10)
            noise = state.squares / freedom
            if gain < least_gain:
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
