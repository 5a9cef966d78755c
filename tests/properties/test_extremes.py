"""Extreme and degenerate data gets a right answer or a clear error. Any stray warning fails."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator as SciPyInterpolator

import cgrn

rng = np.random.default_rng(0)
X, Q = rng.random((50, 2)), 0.1 + 0.8 * rng.random((200, 2))
ONES = np.ones(50)


def f(points):
    return np.sin(3 * points[:, 0]) + points[:, 1]


y = f(X) + 0.02 * rng.normal(size=50)


def with_row_3(table, value):
    changed = table.copy()
    changed[3] = value
    return changed


def test_every_model_follows_a_small_table(fit):
    assert (fit(X, y).predict(Q) - f(Q)).std() < 0.25 * y.std()


def test_magnitudes_near_the_limits_change_nothing(fit_estimator):
    expected = fit_estimator(X, y).predict(Q)
    for x_unit, y_unit, weight in (1e299, 1e299, 1e-79), (1e-280, 1e-280, 1e-40), (1, 1, 1e79):
        model = fit_estimator(X * x_unit, y * y_unit, None if x_unit != 1 else ONES)
        assert_allclose(model.predict(Q * x_unit) / y_unit, expected, atol=1e-6)
        if getattr(model, "smoothing", "auto") == "auto":  # a number is relative to the weights
            assert_allclose(fit_estimator(X, y, weight * ONES).predict(Q), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((with_row_3(X, -1.7e308), y), r"`X` holds -1.7e\+308 in row 3"),
        ((X, with_row_3(y, 1.7e308), np.arange(50)), r"`y` holds 1.7e\+308 in row 3"),
        ((X, y, 1e308 * ONES), "`sample_weight` holds"),
        ((1e-315 * X, y), "`X` is at most"),
        ((X, y, 1e-300 * ONES), "`sample_weight` runs from"),
        ((X, y, 1e200 * ONES), "`sample_weight` runs from"),
    ],
)
def test_magnitudes_beyond_them_are_named(fit_estimator, data, message):
    with pytest.raises(ValueError, match=message):
        fit_estimator(*data)


def test_an_offset_that_leaves_y_three_digits_costs_no_more(fit):
    assert (fit(X, y + 1e13).predict(Q) - 1e13 - f(Q)).std() < 0.25 * y.std()


@pytest.mark.parametrize("weight", [1e-300, 1e15, 1e300])
def test_one_extreme_weight_spoils_no_network(fit_estimator, weight):
    model = fit_estimator(X, y, with_row_3(ONES, weight))
    if weight > 1:
        assert_allclose(model.predict(X[3:4]), y[3], atol=0.01)
    if weight < 1 or hasattr(model, "network_"):  # a weighted mean rightly follows a heavy row
        assert (model.predict(Q) - f(Q)).std() < 0.25 * y.std()


@pytest.mark.parametrize("n", [1, 50])
def test_one_point_gives_its_value_everywhere(fit, n):
    assert_allclose(fit(np.full((n, 2), 0.3), np.full(n, 7.0)).predict(Q), 7, rtol=1e-14)


def test_readings_at_one_point_give_their_mean(fit_estimator):
    assert_allclose(fit_estimator(np.zeros((50, 2)), y).predict(Q), y.mean(), rtol=1e-12)


@pytest.mark.parametrize("model", [cgrn.RegularizationNetwork(), cgrn.AdditiveNetwork()])
def test_readings_at_one_point_give_their_noise(model):
    assert_allclose(model.fit(np.zeros((50, 2)), y).noise_std_, y.std(ddof=1))


def test_a_constant_y_is_returned(fit):
    assert_allclose(fit(X, 273.15 * ONES).predict(Q), 273.15, rtol=1e-14)


@pytest.mark.parametrize("shape", [(2, 1), (2, 3), (3, 2), (3, 3)])
def test_a_few_rows_are_fitted_no_worse_than_by_their_mean(fit, shape):
    points, values = np.random.default_rng(1).random(shape), y[: shape[0]]
    errors = fit(points, values).predict(points) - values
    assert np.sqrt(np.mean(errors**2)) <= 1.001 * values.std()


def test_far_more_columns_than_rows_give_bounded_values(fit):
    points = np.random.default_rng(2).random((25, 40))
    try:
        model = fit(points[:5], y[:5])
    except ValueError as error:
        assert "at most 3 dimensions" in str(error)  # noqa: PT017  (only the iterative solver may)
    else:
        assert abs(model.predict(points) - y[:5].mean()).max() < 2 * np.ptp(y[:5])


def with_close_pair(n, gap, jump):
    points = np.random.default_rng(n).random((n, 2))
    points[-1] = points[7] + gap
    return points, f(points) + jump * (np.arange(n) == 7)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "cubic"])
def test_a_wild_interpolant_is_scipys_and_its_cause_is_named(kernel):
    points, values = with_close_pair(100, 1e-4, 0.3)
    with pytest.warns(UserWarning, match="Rows 7, 99 are very close") as caught:
        interpolator = cgrn.RBFInterpolator(points, values, kernel=kernel)
    assert [warning.filename for warning in caught] == [__file__]
    expected = SciPyInterpolator(points, values, kernel=kernel)(Q)
    assert abs(expected - f(Q)).max() > np.ptp(values)
    assert_allclose(interpolator(Q), expected, atol=1e-4)


@pytest.mark.parametrize(("n", "solver"), [(100, "direct"), (1200, "iterative")])
def test_the_estimator_names_the_users_rows_for_any_output(n, solver):
    points, values = with_close_pair(n, 1e-5, 0.3)
    model = cgrn.RegularizationNetwork(smoothing=0, solver=solver)
    with pytest.warns(UserWarning, match=f"Rows 7, {n - 1} are very close"):
        model.fit(points, np.column_stack([1e9 * f(points), values]), np.arange(n))


@pytest.mark.parametrize(
    ("jump", "options"),
    [
        (0, {"smoothing": 0}),
        (1e-4, {"smoothing": 0}),
        (0.3, {"smoothing": 0, "kernel": "linear"}),
        (0.3, {"smoothing": 1e-3}),
        (0.3, {}),
    ],
)
def test_close_points_that_do_no_harm_pass_in_silence(jump, options):
    with warnings.catch_warnings(action="error"):
        model = cgrn.RegularizationNetwork(**options).fit(*with_close_pair(100, 1e-5, jump))
    assert abs(model.predict(Q) - f(Q)).max() < 0.3
