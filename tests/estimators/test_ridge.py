"""RidgeNetwork: projection pursuit and perceptrons."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import RidgeNetwork

UNITS = {
    "gaussian": lambda s: np.exp(-(s**2)),
    "sigmoid": lambda s: 1 / (1 + np.exp(-s)),
    "abs": abs,
    "ramp": lambda s: np.maximum(s, 0),
    "linear_sigmoid": lambda s: (abs(s + 1) - abs(s - 1)) / 2,
    "bump": lambda s: (abs(s + 1) - 2 * abs(s) + abs(s - 1)) / 2,
}
rng = np.random.default_rng(0)
X, Q = rng.uniform(-1, 1, (800, 6)), rng.uniform(-0.8, 0.8, (300, 6))
NOISE = rng.normal(size=800)
DIRECTIONS = np.array([[1, 2, 0, 0, -1, 0], [0, 1, -1, 1, 0, 0]])


def two_ridges(points):
    u, v = (points @ DIRECTIONS.T).T
    return np.sin(1.5 * u) + 0.3 * v**2


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@parametrize_with_checks([RidgeNetwork(), RidgeNetwork(3, "sigmoid", optimizer="random_step")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["cubic", "linear", "gaussian"])
def test_the_count_and_directions_of_ridges_are_found(kernel):
    model = RidgeNetwork(kernel=kernel).fit(X * 50, two_ridges(X) + 0.1 * NOISE)
    assert model.n_ridges_ == 2
    lengths = np.outer(*(np.linalg.norm(rows, axis=1) for rows in (model.directions_, DIRECTIONS)))
    assert (abs(model.directions_ @ DIRECTIONS.T) / lengths).max(axis=0).min() > 0.999
    assert rmse(model.predict(Q * 50), two_ridges(Q)) < 0.04


@pytest.mark.parametrize(("optimizer", "tolerance"), [("auto", 1e-4), ("random_step", 0.05)])
@pytest.mark.parametrize("unit", UNITS)
def test_a_perceptron_recovers_its_own_units(unit, optimizer, tolerance):
    def truth(points):
        return 5 + UNITS[unit](points[:, :2] @ [[1.5, 0.5], [1, -2]] - [0.3, -0.5]) @ [
            [1, 2],
            [-1, 1],
        ]

    model = RidgeNetwork(2, unit, 1, optimizer).fit(X[:300, :2], truth(X[:300]))
    assert rmse(model.predict(Q[:, :2]), truth(Q)) < tolerance
    term = model.network_.terms[0]
    s = (term.W * (Q[:, :2] - term.origin)) @ term.centers[:, :-1].T - term.centers[:, -1]
    constant = model.network_.polynomial.coefficients
    assert_allclose(model.predict(Q[:, :2]), UNITS[unit](s) @ term.coefficients + constant)


@pytest.mark.parametrize("optimizer", ["auto", "random_step"])
def test_validation_sizes_a_perceptron(optimizer):
    model = RidgeNetwork(kernel="sigmoid", optimizer=optimizer).fit(X, two_ridges(X) + 0.1 * NOISE)
    assert 3 < model.n_ridges_ < 30
    assert rmse(model.predict(Q), two_ridges(Q)) < 0.15


@pytest.mark.parametrize("kernel", ["cubic", "ramp"])
def test_noise_is_not_chased(kernel):
    assert RidgeNetwork(kernel=kernel).fit(X, NOISE).predict(Q).std() < 0.25


@pytest.mark.parametrize("kernel", ["cubic", "sigmoid"])
def test_units_shifts_weights_and_order_change_nothing(kernel):
    y, counts = (two_ridges(X) + 0.1 * NOISE)[:300], np.random.default_rng(1).integers(0, 3, 300)
    expected = RidgeNetwork(3, kernel).fit(X[:300], y, counts).predict(Q)
    rows, units = np.repeat(np.arange(300), counts)[::-1], np.array([1e8, 40, 1e-3, 1, 1, 1])
    model = RidgeNetwork(3, kernel).fit((X[rows] + 100) * units, 1e-12 * (y[rows] + 1000))
    assert_allclose(1e12 * model.predict((Q + 100) * units) - 1000, expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["cubic", "bump"])
def test_a_plane_a_constant_column_and_a_constant_output(kernel):
    def lifted(points):
        return np.column_stack([points, points[:, 0] - points[:, 1], np.full(len(points), 0.3)])

    net = RidgeNetwork(2, kernel).fit(lifted(X), two_ridges(X)).network_
    across = np.array([[1, -1, 0, 0, 0, 0, -1, 0], [0] * 7 + [1]])
    assert_allclose(net.jacobian(lifted(Q)) @ across.T, 0, atol=1e-9)
    for n in (1, 2, 50):
        assert_array_equal(RidgeNetwork(kernel=kernel).fit(X[:n], np.full(n, 3.0)).predict(Q), 3)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "tanh"},
        {"kernel": "cubic", "n_centers": 1},
        {"kernel": "ramp", "n_centers": 5},
        {"optimizer": "random_step"},
        {"n_ridges": 0},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}"):
        RidgeNetwork(**options).fit(X, NOISE)


def test_a_wide_table_does_better_than_its_mean():
    points = np.random.default_rng(0).normal(size=(550, 40))
    truth = points[:, 0] + 0.5 * points[:, 1]
    model = RidgeNetwork().fit(points[:50], truth[:50] + 0.3 * NOISE[:50])
    assert rmse(model.predict(points[50:]), truth[50:]) < 0.75 * truth.std()
