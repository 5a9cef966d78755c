"""RidgeNetwork: projection pursuit and perceptrons."""

import itertools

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


@pytest.mark.parametrize(("n", "d"), [(60, 20), (150, 8)])
def test_skewed_noise_is_fitted_about_as_well_as_by_the_mean(n, d):
    ratios = []
    for source in map(np.random.default_rng, range(8)):
        points, y = source.normal(size=(n + 500, d)), source.exponential(size=n + 500) - 1
        errors = RidgeNetwork().fit(points[:n], y[:n]).predict(points[n:]) - y[n:]
        ratios.append(np.linalg.norm(errors) / np.linalg.norm(y[:n].mean() - y[n:]))
    assert np.mean(ratios) < 1.04


def test_a_wide_table_does_better_than_its_mean():
    points = np.random.default_rng(0).normal(size=(550, 40))
    truth = points[:, 0] + 0.5 * points[:, 1]
    model = RidgeNetwork().fit(points[:50], truth[:50] + 0.3 * NOISE[:50])
    assert rmse(model.predict(points[50:]), truth[50:]) < 0.75 * truth.std()


def factorial(*levels):
    return np.array(list(itertools.product(*(np.linspace(0, 1, count) for count in levels))))


def bent(points):
    a, b, c = points[:, 0], points[:, 1], points[:, -1]
    return np.exp(a * b) / (1 + c) + np.sin(2 * a)


def error_between_rows(model, design, truth, noise=0.0):
    queries = np.random.default_rng(2).random((500, design.shape[1]))
    model.fit(design, truth(design) + noise * np.resize(NOISE, len(design)))
    return rmse(model.predict(queries), truth(queries)) / truth(queries).std()


DESIGNS = {
    "three levels": factorial(3, 3, 3, 3),
    "four levels": factorial(4, 4, 4),
    "blurred levels": factorial(3, 3, 3, 3) + 1e-3 * NOISE[:324].reshape(81, 4),
    "tracks": np.column_stack([np.repeat(np.linspace(0, 1, 4), 40), (X[:160, 0] + 1) / 2]),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "options",
    [("cubic",), ("gaussian",), ("linear",), ("sigmoid",), ("bump", 1, "random_step")],
    ids=lambda options: options[0],
)
def test_gaps_in_a_design_are_crossed_tamely(design, options):
    """A plane errs by 0.3 on each of these."""
    model = RidgeNetwork("auto", *options)
    assert error_between_rows(model, DESIGNS[design], bent, noise=0.01) < 0.15


def test_an_exact_quadratic_is_found_from_three_levels():
    def quadratic(points):
        return points.sum(axis=1) + points[:, 0] * points[:, 1] + 0.7 * points[:, -1] ** 2

    assert error_between_rows(RidgeNetwork(), factorial(3, 3, 3, 3, 3), quadratic) < 0.01


def test_two_levels_give_the_bilinear_surface():
    def bilinear(points):
        return points.sum(axis=1) + 2 * points[:, 0] * points[:, 1]

    assert error_between_rows(RidgeNetwork(), factorial(*[2] * 6), bilinear) < 0.01


@pytest.mark.parametrize("design", [factorial(6, 6, 6), (X + 1) / 2], ids=["grid", "scattered"])
def test_a_wave_that_the_samples_show_is_not_flattened(design):
    def wave(points):
        return np.sin(points[:, :3] @ [3, 4, 1.3])

    assert error_between_rows(RidgeNetwork(), design, wave) < 0.02  # mostly past the last sample


def test_ridges_are_not_added_to_an_exact_fit():
    points = np.random.default_rng(0).random((4000, 2))
    model = RidgeNetwork()
    assert error_between_rows(model, points, lambda p: np.sin(4 * p[:, 0]) * p[:, 1]) < 1e-4
    assert model.n_ridges_ < 25
