"""Levenberg and Marquardt's method for nonlinear least squares, with geodesic acceleration."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from cgrn._native.types import Array

State = TypeVar("State")

FIRST_DAMPING = 0.01
_LEAST_DAMPING = 1e-15  # any less is lost in the rounding of the matrix
_MOST_TRIALS = 16  # of one step
_MOST_CORRECTIONS = 8
_LONGEST = 0.75  # of the velocity: a first correction that is longer will not converge
_SETTLED = 0.03  # of a step's gain: a correction that adds less is the last


class Trial(NamedTuple, Generic[State]):
    """The caller's state at θ + δ, and its objective.

    `pull` is J(θ)ᵀ r(θ + δ), with the Jacobian where the step began. None turns acceleration off.
    """

    state: State
    objective: float
    pull: Array | None = None


class Linearization(NamedTuple, Generic[State]):
    """An objective |r(θ)|² near a point θ, for P parameters. Penalties are among the residuals r.

    Attributes
    ----------
    objective : float
        |r|².
    gram : ndarray of shape (P, P)
        JᵀJ for the Jacobian J of r, or an estimate of it. Only the upper triangle is read.
    gradient : ndarray of shape (P,)
        Jᵀr.
    scales : ndarray of shape (P,)
        The diagonal D that the damping multiplies.
    move : callable
        From a step δ to its `Trial`.
    """

    objective: float
    gram: Array
    gradient: Array
    scales: Array
    move: Callable[[Array], Trial[State]]


class Step(NamedTuple, Generic[State]):
    """Where a step ended, the fraction of the objective that it removed, and the next damping."""

    state: State
    gain: float
    damping: float


def levenberg_marquardt(
    state: State,
    linearize: Callable[[State], Linearization[State]],
    damping: float = FIRST_DAMPING,
    factors: tuple[float, float] = (5, 5),
) -> Iterator[Step[State]]:
    """Yield after each step that lowers the objective. End only when no step does.

    A step starts as the velocity v of [1]_ and [2]_, and with acceleration is then corrected:

        (JᵀJ + μD) v = -Jᵀr(θ),        (JᵀJ + μD) c = -Jᵀr(θ + δ) - μDδ,        δ ← δ + c.

    The first c is half the geodesic acceleration of [3]_, by a finite difference over the whole
    step. Later ones follow a curved valley to higher order, mixed by Anderson's rule [4]_. Each
    needs one pass over the residuals and no new matrix. A step that does not lower the objective
    multiplies the damping μ by the first of `factors`; one that does divides it by the second.

    The objective may change between steps, as when a penalty is re-estimated: a step is judged
    only against the `Linearization` that it came from.

    References
    ----------
    .. [1] K. Levenberg, "A method for the solution of certain non-linear problems in least
       squares", Quarterly of Applied Mathematics 2(2), 164-168, 1944.
    .. [2] D. W. Marquardt, "An algorithm for least-squares estimation of nonlinear parameters",
       Journal of the Society for Industrial and Applied Mathematics 11(2), 431-441, 1963.
    .. [3] M. K. Transtrum and J. P. Sethna, "Improvements to the Levenberg-Marquardt algorithm for
       nonlinear least-squares minimization", arXiv:1201.5885, 2012.
    .. [4] D. G. Anderson, "Iterative procedures for nonlinear integral equations", Journal of the
       ACM 12(4), 547-560, 1965.
    """
    while True:
        local = linearize(state)
        for _ in range(_MOST_TRIALS):
            trial = _try_damping(local, damping)
            if trial is not None and trial.objective < local.objective:
                break
            damping *= factors[0]
        else:
            return
        state, damping = trial.state, max(damping / factors[1], _LEAST_DAMPING)
        yield Step(state, 1 - trial.objective / local.objective, damping)


def _try_damping(local: Linearization[State], damping: float) -> Trial[State] | None:
    """Return the best point found with this damping, or None if the matrix will not factor."""
    diagonal = damping * local.scales
    matrix = np.array(local.gram, np.float64, order="F")
    np.fill_diagonal(matrix, matrix.diagonal() + diagonal)
    factor, failed = lapack.dpotrf(matrix, overwrite_a=True, clean=False)
    if failed:
        return None

    def solve(vector: Array) -> Array:  # twice as fast as dpotrs, which is made for many vectors
        return np.asarray(blas.dtrsv(factor, blas.dtrsv(factor, vector, trans=1)))

    step = -solve(local.gradient)
    best = trial = local.move(step)
    corrections: list[Array] = []
    ends: list[Array] = []  # where each correction led
    while trial.pull is not None and len(ends) < _MOST_CORRECTIONS:
        correction = -solve(trial.pull + diagonal * step)
        if not ends and not diagonal @ correction**2 < _LONGEST**2 * (diagonal @ step**2):
            break
        corrections.append(correction * np.sqrt(local.scales))
        ends.append(step + correction)
        step = _anderson_weights(np.array(corrections)) @ np.array(ends)
        trial = local.move(step)
        if trial.objective < best.objective:
            gained, best = best.objective - trial.objective, trial
            if gained < _SETTLED * (local.objective - best.objective):
                break
        elif len(ends) > 1:
            break
    return best


def _anderson_weights(corrections: Array) -> Array:
    """Return the weights, of sum 1, that make the shortest mixture of these rows."""
    gram = corrections @ corrections.T
    np.fill_diagonal(gram, (1 + 1e-12) * gram.diagonal() + 1e-300)
    weights = np.linalg.solve(gram / gram[0, 0], np.ones(len(gram)))
    return np.asarray(weights / weights.sum())
