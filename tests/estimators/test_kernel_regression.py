"""KernelRegression, against its formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import KernelRegression

LOG_KERNELS = {
    "gaussian": lambda r: -(r**2),
    "exponential": lambda r: -r,
    "inverse_quadratic": lambda r: -np.log1p(r**2),
    "inverse_multiquadric": lambda r: -np.log1p(r**2) / 2,
}
rng = np.random.default_rng(0)
X, WEIGHTS = rng.random((150, 2)), rng.uniform(0.5, 2, 150)
Y = np.sin(4 * X) + 0.2 * rng.normal(size=(150, 2))
RADIUS = np.sqrt(X.var(axis=0).sum())


@parametrize_with_checks([KernelRegression()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", LOG_KERNELS)
def test_the_weighted_mean_near_and_far(kernel):
    Q = 0.5 + np.logspace(-1, 3, 200)[:, None] * np.random.default_rng(1).normal(size=(200, 2))
    model = KernelRegression(kernel, 5, "euclidean").fit(X, Y, WEIGHTS)
    shares = softmax(LOG_KERNELS[kernel](5 * cdist(Q, X) / RADIUS) + np.log(WEIGHTS), axis=1)
    assert_allclose(model.predict(Q), shares @ Y, atol=1e-6)
    farthest = model.predict([[1e300, -1e300], [1e30, 0]])
    assert np.all((Y.min(axis=0) <= farthest) & (farthest <= Y.max(axis=0)))


def test_the_width_minimises_the_leave_one_out_error():
    def error(epsilon):
        logs = np.log(WEIGHTS) - (epsilon * cdist(X, X) / RADIUS) ** 2
        np.fill_diagonal(logs, -np.inf)
        return WEIGHTS @ (softmax(logs, axis=1) @ Y[:, 0] - Y[:, 0]) ** 2

    best = optimize.minimize_scalar(error, bounds=(1, 20)).x
    assert_allclose(KernelRegression().fit(X, Y[:, 0], WEIGHTS).epsilon_, best, rtol=0.05)


def test_units_and_shifts_change_nothing():
    expected = KernelRegression(metric="standardized").fit(X, Y).predict(X)
    moved = X * [1e8, 40] + 5e5
    model = KernelRegression().fit(moved, 1e-12 * (Y + 1000))
    assert_allclose(1e12 * model.predict(moved) - 1000, expected, atol=1e-8)


def test_a_stray_row_or_a_heavy_one_does_not_choose_the_width():
    clean = KernelRegression().fit(X[1:], Y[1:])
    stray = KernelRegression().fit(np.vstack([[9999, 0], X[1:]]), Y)
    assert_allclose(stray.predict(X[1:]), clean.predict(X[1:]), atol=0.05)
    heavy = KernelRegression().fit(X, Y, np.where(np.arange(150) == 0, 1e4, 1))
    assert heavy.epsilon_ > 0.9 * clean.epsilon_
