"""RegularizationNetwork with fewer centres than samples."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import RegularizationNetwork, kernel_matrix

RULES = ["random", "kmeans", "support", "greedy"]


def f(points):
    return np.sin(4 * points[:, 0]) * np.cos(3 * points[:, 1])


def problem(n, noise=0.0, d=2):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return X, f(X) + noise * rng.normal(size=n), 0.1 + 0.8 * rng.random((300, d))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def hat_map(kernel, X, T, Q, weights, smoothing):
    """The map from y to predictions at Q, by least squares on the stacked problem."""

    def polynomials(points):
        return np.insert(points, 0, 1, axis=1)

    Z = linalg.null_space(polynomials(T).T)
    root = linalg.cholesky(Z.T @ kernel_matrix(T, T, kernel) @ Z)

    def design(points):
        return np.hstack([kernel_matrix(points, T, kernel) @ Z, polynomials(points)])

    penalty = np.sqrt(smoothing) * np.pad(root, [(0, 0), (0, X.shape[1] + 1)])
    q, r = linalg.qr(np.vstack([np.sqrt(weights)[:, None] * design(X), penalty]), mode="economic")
    return design(Q) @ linalg.solve_triangular(r, q[: len(X)].T * np.sqrt(weights))


@parametrize_with_checks([RegularizationNetwork("matern32", n_centers=60)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n", "m", "d"), [(150, 20, 2), (12_000, 300, 6)])
@pytest.mark.parametrize("smoothing", [0, 0.03])
@pytest.mark.parametrize("kernel", ["thin_plate_spline", "cubic", "exponential"])
def test_the_fit_minimises_the_constrained_functional(kernel, smoothing, n, m, d):
    X, y, Q = problem(n, 0.1, d)
    T, weights = np.random.default_rng(1).random((m, d)), np.linspace(0.2, 3, n)
    model = RegularizationNetwork(kernel, smoothing, 1, degree=1, centers=T, normalize=False)
    expected = hat_map(kernel, X, T, Q, weights, smoothing) @ y
    assert_allclose(model.fit(X, y, weights).predict(Q), expected, atol=1e-6)
    c = model.network_.terms[0].coefficients
    assert_allclose(np.insert(T, 0, 1, axis=1).T @ c, 0, atol=1e-9 * abs(c).max())


@pytest.mark.parametrize("smoothing", [0.01, "gcv", "reml"])
@pytest.mark.parametrize("kernel", ["thin_plate_spline", "quintic", "multiquadric", "gaussian"])
def test_with_every_sample_a_centre_it_is_the_exact_fit(kernel, smoothing):
    X, y, Q = problem(120, 0.1)
    exact = RegularizationNetwork(kernel, smoothing, 1).fit(X, y)
    reduced = RegularizationNetwork(kernel, exact.smoothing_, 1, centers=X).fit(X, y)
    assert_allclose(reduced.predict(Q), exact.predict(Q), atol=1e-7)
    assert_allclose(reduced.effective_dof_, exact.effective_dof_, rtol=1e-6)
    assert_allclose(reduced.loo_residuals(), exact.loo_residuals(), atol=1e-6)
    chosen = reduced.set_params(smoothing=smoothing).fit(X, y).smoothing_
    assert_allclose(chosen, exact.smoothing_, rtol=0.04)  # one step of the grid


def test_leave_one_out_residuals_equal_refits():
    X, y, Q = problem(30, 0.2)
    X[25:], weights = X[:5], np.linspace(1, 2, 30)
    model = RegularizationNetwork(smoothing=0.01, centers=Q[:9], normalize=False)
    residuals = model.fit(X, y, weights).loo_residuals()
    for row in range(30):
        model.fit(X, y, weights * (np.arange(30) != row))
        assert_allclose(residuals[row], y[row] - model.predict(X[[row]])[0], atol=1e-9)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "gaussian"])
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_smooths_noise_with_the_count_asked_for(rule, kernel):
    X, y, Q = problem(3000, 0.2)
    model = RegularizationNetwork(kernel, n_centers=60, centers=rule).fit(X, y)
    assert model.network_.n_centers == 60
    assert rmse(model.predict(Q), f(Q)) < 0.03


def test_clean_samples_and_flat_gaussians_keep_many_digits():
    X, y, Q = problem(20_000)
    model = RegularizationNetwork("gaussian", n_centers=250).fit(X, y)
    assert rmse(model.predict(Q), f(Q)) < 1e-6


def test_outputs_are_smoothed_each_by_its_own_noise():
    X, y, Q = problem(2000, 0.3)
    model = RegularizationNetwork(n_centers=150).fit(X, np.column_stack([y, 1e6 + f(X), 0 * y]))
    predictions = model.predict(Q)
    assert rmse(predictions[:, 0], f(Q)) < 0.05
    assert rmse(predictions[:, 1] - 1e6, f(Q)) < 1e-3
    assert_allclose(predictions[:, 2], 0)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "matern32"])
def test_greedy_meets_a_stated_error_with_few_centres(kernel):
    X = problem(3000, d=3)[0]
    X /= np.linalg.norm(X, axis=1)[:, None]  # a patch of a surface, as in mesh morphing
    Y = np.column_stack([np.exp(-200 * np.sum((X - 0.577) ** 2, axis=1)), f(X / 2)])
    greedy = RegularizationNetwork(kernel, max_error=2e-3).fit(X, Y)
    assert abs(greedy.predict(X) - Y).max() <= 2e-3
    even = RegularizationNetwork(kernel, n_centers=2 * greedy.network_.n_centers).fit(X, Y)
    assert abs(even.predict(X) - Y).max() > 2e-3


def test_greedy_ends_by_interpolating_or_says_that_it_cannot():
    X, y, _ = problem(60, 0.1)
    assert RegularizationNetwork(max_error=1e-9).fit(X, y).network_.n_centers == 60
    with pytest.raises(ValueError, match="with 20 centres the largest error is still"):
        RegularizationNetwork(n_centers=20, max_error=1e-9).fit(X, y)


def test_memory_does_not_grow_with_rows_times_centres():
    def peak(n):
        X, y, _ = problem(n, 0.1)
        tracemalloc.start()
        RegularizationNetwork(n_centers=200).fit(X, y)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert (peak(130_000) - peak(30_000)) / 100_000 < 8 * 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_centers": 0}, "`n_centers` must"),
        ({"n_centers": 3}, "must be more than 3"),
        ({"centers": "grid"}, "`centers` must"),
        ({"centers": "random"}, "needs `n_centers`"),
        ({"centers": np.ones((9, 3))}, "must have shape"),
        ({"centers": np.ones((9, 2)), "n_centers": 8}, "must have shape"),
        ({"centers": "kmeans", "max_error": 1}, "greedy"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RegularizationNetwork(**options).fit(*problem(50)[:2])


def test_rows_that_max_error_cannot_meet_are_named():
    X, y, _ = problem(100)
    with pytest.warns(UserWarning, match="Rows 0, 100 repeat"):
        RegularizationNetwork(n_centers=90, max_error=0.01).fit(X[[*range(100), 0]], [*y, 5])


def test_huge_weights_pin_their_rows_and_spoil_no_other():
    X, y, Q = problem(200, 0.05)
    model = RegularizationNetwork(n_centers=30).fit(X, y, np.where(np.arange(200) < 3, 1e18, 1))
    assert_allclose(model.predict(X[:3]), y[:3], atol=1e-6)
    assert rmse(model.predict(Q), f(Q)) < 0.04
