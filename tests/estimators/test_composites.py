"""Tensor, additive and summed kernels in RegularizationNetwork."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import AdditiveKernel, RegularizationNetwork, SumKernel, TensorKernel

rng = np.random.default_rng(0)
X, Q = rng.random((150, 3)), rng.random((100, 3))
NOISE = rng.normal(size=150)
A = np.array([[1.0, 2, 0], [0, 1, -1]])


def additive(points):
    return np.sin(6 * points[:, 0]) + 0.2 * points[:, 1] ** 2


def matern32(r):
    return (1 + np.sqrt(3) * r) * np.exp(-np.sqrt(3) * r)


FORMULAS = [
    (TensorKernel(), lambda z: np.exp(-abs(z).sum(-1))),
    (TensorKernel("matern32"), lambda z: matern32(abs(z)).prod(-1)),
    (AdditiveKernel("gaussian", [1, 2, 0.5]), lambda z: np.exp(-(z**2)) @ [1, 2, 0.5]),
    (AdditiveKernel("cubic", 2), lambda z: 2 * np.sum(abs(z) ** 3, -1)),
    (
        SumKernel([A, 3], ["gaussian", "linear"], [1, 0.1]),
        lambda z: np.exp(-np.sum((z @ A.T) ** 2, -1)) - 0.3 * np.linalg.norm(z, axis=-1),
    ),
]


@parametrize_with_checks(
    [RegularizationNetwork(kernel) for kernel in (TensorKernel(), AdditiveKernel("cubic"))]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("centers", ["auto", X])
@pytest.mark.parametrize(("kernel", "formula"), FORMULAS)
def test_the_fit_solves_the_system_of_its_formula(kernel, formula, centers):
    y, weights, P = additive(X) + X.prod(axis=1), np.linspace(1, 2, 150), np.insert(X, 0, 1, axis=1)
    K = formula(2 * (X[:, None] - X)) + np.diag(0.05 / weights)
    solution = np.linalg.solve(np.block([[K, P], [P.T, np.zeros((4, 4))]]), np.pad(y, (0, 4)))
    expected = np.hstack([formula(2 * (Q[:, None] - X)), np.insert(Q, 0, 1, axis=1)]) @ solution
    model = RegularizationNetwork(kernel, 0.05, 2, degree=1, centers=centers, normalize=False)
    assert_allclose(model.fit(X, y, weights).predict(Q), expected, atol=1e-6)


@pytest.mark.parametrize("component", ["gaussian", "cubic"])
def test_cross_validation_weighs_the_axes(component):
    y = additive(X) + 0.05 * NOISE
    tuned = RegularizationNetwork(AdditiveKernel(component)).fit(X, y)
    even = RegularizationNetwork(AdditiveKernel(component, 1)).fit(X, y)
    assert tuned.theta_[0] > 10 * tuned.theta_[1:].max()
    assert (tuned.predict(Q) - additive(Q)).std() < (even.predict(Q) - additive(Q)).std()


@pytest.mark.parametrize("kernel", [TensorKernel(), AdditiveKernel(), SumKernel([[3, 1, 1], 1])])
def test_units_and_a_constant_column_change_nothing(kernel):
    y, flat = additive(X) + 0.05 * NOISE, [1, 1, 0]
    expected = RegularizationNetwork(kernel).fit(X * flat, y).predict(Q * flat)
    moved = RegularizationNetwork(kernel).fit(1e3 * X * flat + 5e5, y)
    assert_allclose(moved.predict(1e3 * Q + 5e5), expected, atol=1e-4)


def test_the_pseudo_inverse_solves_a_singular_grid_and_sigmoids():
    grid = np.stack(np.meshgrid(*[np.arange(4.0)] * 2), axis=-1).reshape(-1, 2)
    y, differences = NOISE[:16], grid[:, None] - grid
    for component, K in [
        ("gaussian", np.exp(-(differences**2)).sum(-1)),
        ("sigmoid", (1 / (1 + np.exp(-differences))).sum(-1)),
    ]:
        options = {"degree": -1, "solver": "pinv", "normalize": False}
        model = RegularizationNetwork(AdditiveKernel(component, 1), 0, 1, **options).fit(grid, y)
        assert_allclose(
            model.network_.terms[0].coefficients[:, 0] @ np.ones(16),
            np.sum(np.linalg.pinv(K) @ y),
            atol=1e-8,
        )
        assert_allclose(model.predict(grid), K @ np.linalg.pinv(K) @ y, atol=1e-10)
        assert_allclose(model.effective_dof_, np.linalg.matrix_rank(K))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": TensorKernel("cubic")}, "`kernel` must"),
        ({"kernel": AdditiveKernel(theta=[1, 2])}, "`theta` must"),
        ({"kernel": AdditiveKernel("sigmoid")}, "pinv"),
        ({"kernel": SumKernel([])}, "needs some `metrics`"),
        ({"solver": "pinv"}, "needs a number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RegularizationNetwork(**options).fit(X, NOISE)
