"""Levenberg and Marquardt's method on the ridges, with their coefficients eliminated.

The objective is |S (F c - y)|^2 + noise (a |c|^2 + b |ridges|^2), for S the roots of the weights
and two priors a and b. The Jacobian is Kaufman's [1]: the slopes, less what new c could absorb.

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
from cgrn.solvers.normal import RidgeSolution, solve_ridge
from cgrn.training.levenberg_marquardt import Linearization, Trial, levenberg_marquardt


class Ridges(NamedTuple):
    """Rows (w, t), and the best coefficients for them on some rows. The constant's is last."""

    rows: Array
    solution: RidgeSolution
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
        return np.asarray(self.design(ridges.rows, rows)[0] @ ridges.solution.c - rows.values)

    def solve(self, ridges: Array, rows: Observations, noise: float, width: int = 1) -> Ridges:
        """Solve for the coefficients. `width` guesses the columns of the work to come."""
        prior, design = tuned.COEFFICIENT_PRIOR * noise, partial(self.design, ridges)
        found = solve_ridge(design, rows, width, lambda a: prior + tuned.RIDGE_RANGE[0] * a.max())
        squares = float(np.sum(found.residuals**2))
        objective = squares + found.ridge * np.sum(found.c**2)
        objective += tuned.DIRECTION_PRIOR * noise * np.sum(ridges**2)
        return Ridges(ridges, found, squares, noise, objective)

    def improve(self, ridges: Array, rows: Observations, n_steps: int, gain: float) -> Ridges:
        """Return them after up to `n_steps`, each removing the fraction `gain` of the objective."""
        state = self.solve(ridges, rows, tuned.FIRST_NOISE)
        width = ridges.size + len(state.solution.c)
        dof = max(rows.values.size - width, rows.values.size / 4)

        def linearize(state: Ridges) -> Linearization[Ridges]:
            # The priors follow the noise, but not at every step.
            if not 0.5 * state.noise < state.squares / dof < 2 * state.noise:
                state = self.solve(state.rows, rows, state.squares / dof, width)

            def move(step: Array) -> Trial[Ridges]:
                moved = state.rows + step.reshape(ridges.shape)
                trial = self.solve(moved, rows, state.noise, width)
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
    size, prior, solution = state.rows.size, tuned.DIRECTION_PRIOR * state.noise, state.solution
    # The matrix only steers. With noise in the data, float32 steers as well in half the time.
    precision: Any = np.float32 if state.noise > tuned.SINGLE_PRECISION_NOISE else np.float64

    def sums(k: int, part: Any) -> tuple[Array, Array, Array]:
        (rows, F, slopes_for), c = part, solution.c[:, k]
        slopes, x = rows.weighted(slopes_for(c[:-1])), np.c_[rows.points, -np.ones(len(F))]
        gradient = (slopes.T * (F @ c - rows.weighted(rows.values[:, [k]])[:, 0])) @ x
        J = np.einsum("ij,ik->ijk", slopes.astype(precision), x.astype(precision)).reshape(-1, size)
        return J.T @ J, F.T.astype(precision) @ J, gradient.ravel()

    gram, gradient = prior * np.eye(size), prior * state.rows.ravel()
    for k in range(solution.c.shape[1]):
        square, cross, more = reduce(add_each, for_each(partial(sums, k), solution.parts))
        absorbed = lapack.dtrtrs(solution.factor.T, np.asarray(cross, np.float64), lower=True)[0]
        gram, gradient = gram + (square - absorbed.T @ absorbed), gradient + more
    return gram, gradient
