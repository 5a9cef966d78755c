"""Levenberg and Marquardt's method for nonlinear least squares, with geodesic acceleration."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.linalg import lapack

from cgrn._native.types import Array

State = TypeVar("State")

FIRST_DAMPING = 0.01
_LEAST_DAMPING = 1e-15  # any less is lost in the rounding of the matrix
_MOST_TRIALS = 16  # of one step
_MOST_ACCELERATION = 0.75  # beyond it the second-order term is no small correction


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
        From a step δ, the caller's state at θ + δ and its objective.
    curvature : callable or None
        From a velocity v, Jᵀr″, where r″ = d²r(θ + t v)/dt². None turns acceleration off.
    """

    objective: float
    gram: Array
    gradient: Array
    scales: Array
    move: Callable[[Array], tuple[State, float]]
    curvature: Callable[[Array], Array] | None = None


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

    A step is δ = v + a/2, with the velocity v [1]_ [2]_ and the acceleration a [3]_ from

        (JᵀJ + μD) v = -Jᵀr,        (JᵀJ + μD) a = -Jᵀr″.

    It is refused if the objective does not fall, or if |a| > 0.75 |v| in the norm of D. A refusal
    multiplies the damping μ by the first of `factors`, and a success divides it by the second.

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
    """
    while True:
        local = linearize(state)
        for _ in range(_MOST_TRIALS):
            if (step := _damped_step(local, damping)) is not None:
                state, objective = local.move(step)
                if objective < local.objective:
                    break
            damping *= factors[0]
        else:
            return
        damping = max(damping / factors[1], _LEAST_DAMPING)
        yield Step(state, 1 - objective / local.objective, damping)


def _damped_step(local: Linearization[State], damping: float) -> Array | None:
    """Return the step, or None if it is not worth trying."""
    matrix = np.array(local.gram, np.float64, order="F")
    np.fill_diagonal(matrix, matrix.diagonal() + damping * local.scales)
    factor, failed = lapack.dpotrf(matrix, overwrite_a=True, clean=False)
    if failed:
        return None
    velocity: Array = -lapack.dpotrs(factor, local.gradient)[0]
    if local.curvature is None:
        return velocity
    acceleration: Array = -lapack.dpotrs(factor, local.curvature(velocity))[0]
    if local.scales @ acceleration**2 <= _MOST_ACCELERATION**2 * (local.scales @ velocity**2):
        return velocity + acceleration / 2
    return None
