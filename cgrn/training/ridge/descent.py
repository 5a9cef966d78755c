"""Levenberg and Marquardt's method on the ridges, with their coefficients eliminated.

The objective is |S (F c - y)|^2 + noise (a |c|^2 + b |ridges|^2), for S the roots of the weights
and prior precisions a and b. By variable projection, c is optimal for the given ridges. With
H = d(S F c)/d(ridges) at fixed c, (rows, ridges x (inputs + 1)), and R'R = F'SSF + noise a I,
Kaufman's approximation [1] to the Gauss-Newton matrix is, summed over the outputs,

    H'H - Z'Z + noise b I,    Z = R'^-1 F'S H.

References
----------
.. [1] L. Kaufman, "A variable projection method for solving separable nonlinear least squares
   problems", BIT 15, 49-57, 1975.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cgrn import tuned
from cgrn._native.threads import for_each
from cgrn._native.types import Array
from cgrn.bases.ridges import Profiles
from cgrn.data.observations import Observations, add_each
from cgrn.solvers.normal import PenalizedSolution, solve_penalized
from cgrn.training.levenberg_marquardt import Linearization, Trial, levenberg_marquardt


def residual_dof(rows: Observations, n_parameters: int) -> float:
    """Return the values less the parameters; but the priors leave a quarter of them free."""
    return max(rows.values.size - n_parameters, rows.values.size / 4)


class Ridges(NamedTuple):
    """A row (w, t) for each ridge, and their best coefficients, with the constant's last."""

    parameters: Array
    solution: PenalizedSolution
    squares: float
    noise: float  # the variance that scales the priors
    objective: float

    @property
    def mean_square(self) -> float:
        """That of the weighted residuals."""
        return self.squares / self.solution.residuals.size


class RidgeModel(NamedTuple):
    """A kind of ridge network."""

    profiles: Callable[[Array, Array], Profiles]
    has_constant: bool

    def design(self, ridges: Array, rows: Observations) -> tuple[Array, Any]:
        """Return F, whose last column is the constant or zeros, and the map to the slopes."""
        blocks, slopes = self.profiles(rows.points, ridges)
        return np.hstack([*blocks, np.full((len(rows), 1), 1.0 * self.has_constant)]), slopes

    def errors(self, ridges: Ridges, rows: Observations) -> Array:
        """Return the fit less y, at any rows."""
        return np.asarray(self.design(ridges.parameters, rows)[0] @ ridges.solution.c - rows.values)

    def solve(self, ridges: Array, rows: Observations, noise: float, size: int = 1) -> Ridges:
        """Solve for the coefficients. `size`, the Jacobian's columns, sets the threads."""
        prior, design = tuned.COEFFICIENT_PRIOR * noise, partial(self.design, ridges)
        found = solve_penalized(design, rows, size, lambda a: prior + tuned.LEAST_PENALTY * a.max())
        squares = float(np.sum(found.residuals**2))
        objective = squares + found.penalty * np.sum(found.c**2)
        objective += tuned.DIRECTION_PRIOR * noise * np.sum(ridges**2)
        return Ridges(ridges, found, squares, noise, objective)

    def improve(self, ridges: Array, rows: Observations, n_steps: int, gain: float) -> Ridges:
        """Return them after up to `n_steps`, each removing the fraction `gain` of the objective."""
        # The first noise is only a guess, so the first step estimates it in any case.
        state = self.solve(ridges, rows, tuned.FIRST_NOISE)._replace(noise=np.inf)
        size = ridges.size + len(state.solution.c)
        dof = residual_dof(rows, size)

        def linearize(state: Ridges) -> Linearization[Ridges]:
            # The priors follow the noise, but not at every step.
            if not 1 / tuned.NOISE_DRIFT < state.squares / dof / state.noise < tuned.NOISE_DRIFT:
                state = self.solve(state.parameters, rows, state.squares / dof, size)

            def move(step: Array) -> Trial[Ridges]:
                moved = state.parameters + step.reshape(ridges.shape)
                trial = self.solve(moved, rows, state.noise, size)
                return Trial(trial, trial.objective)

            gram, gradient = _gauss_newton(state)
            scales = 0.5 * (gram.diagonal() + gram.diagonal().mean()) + 1e-30
            return Linearization(state.objective, gram, gradient, scales, move)

        for step in islice(levenberg_marquardt(state, linearize), n_steps):
            state = step.state
            if step.gain < gain:
                break
        return state


def _gauss_newton(state: Ridges) -> tuple[Array, Array]:
    """Return J'J and the gradient J'r, by the entries of the ridges."""
    size, solution = state.parameters.size, state.solution
    prior = tuned.DIRECTION_PRIOR * state.noise
    # The matrix only steers. With noise in the data, float32 steers as well in half the time.
    precision: Any = np.float32 if state.noise > tuned.SINGLE_PRECISION_NOISE else np.float64

    def sums(k: int, part: Any) -> tuple[Array, Array, Array]:
        (rows, F, slopes_for), c = part, solution.c[:, k]
        slopes, x = rows.weighted(slopes_for(c[:-1])), np.c_[rows.points, -np.ones(len(F))]
        gradient = (slopes.T * (F @ c - rows.weighted(rows.values[:, [k]])[:, 0])) @ x
        J = np.einsum("ij,ik->ijk", slopes.astype(precision), x.astype(precision)).reshape(-1, size)
        return J.T @ J, F.T.astype(precision) @ J, gradient.ravel()

    gram, gradient = prior * np.eye(size), prior * state.parameters.ravel()
    for k in range(solution.c.shape[1]):
        square, cross, more = reduce(add_each, for_each(partial(sums, k), solution.parts))
        absorbed = lapack.dtrtrs(solution.factor.T, np.asarray(cross, np.float64), lower=True)[0]
        gram, gradient = gram + (square - absorbed.T @ absorbed), gradient + more
    return gram, gradient
