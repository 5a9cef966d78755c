"""The one loop of nonlinear least squares, on Rosenbrock's curved valley."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn.training.levenberg_marquardt import Linearization, Trial, levenberg_marquardt

NARROWNESS = 1000


def residuals(point):
    return np.array([NARROWNESS * (point[1] - point[0] ** 2), 1 - point[0]])


def descend(is_accelerated):
    def linearize(point):
        r, J = residuals(point), np.array([[-2 * NARROWNESS * point[0], NARROWNESS], [-1, 0]])

        def move(step):
            moved = residuals(point + step)
            return Trial(point + step, moved @ moved, J.T @ moved if is_accelerated else None)

        return Linearization(r @ r, np.triu(J.T @ J), J.T @ r, np.ones(2), move)

    return list(levenberg_marquardt(np.array([-1.2, 1.0]), linearize))


@pytest.mark.parametrize("is_accelerated", [False, True])
def test_every_step_gains_what_it_says_and_the_last_is_the_minimum(is_accelerated):
    steps = descend(is_accelerated)
    objectives = np.array([np.sum(residuals(step.state) ** 2) for step in steps])
    assert_allclose([step.gain for step in steps[1:]], 1 - objectives[1:] / objectives[:-1])
    assert min(step.gain for step in steps) > 0
    assert_allclose(steps[-1].state, 1, atol=1e-12)


def test_acceleration_follows_the_valley_in_fewer_steps():
    assert len(descend(True)) < 0.7 * len(descend(False))
