"""Inputs on which libraries of this kind go wrong, in every class that they apply to."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from sklearn.base import clone

import cgrn
from cgrn import (
    AdditiveNetwork,
    HyperBF,
    LayeredNetwork,
    RBFInterpolator,
    RegularizationNetwork,
    RidgeNetwork,
)

rng = np.random.default_rng(0)
X = rng.random((200, 2))
Q = 0.1 + 0.8 * rng.random((500, 2))
NOISE = rng.normal(size=200)


def f(points):
    return np.sin(4 * points[:, 0]) * np.cos(3 * points[:, 1])


y = f(X)

ESTIMATORS = {
    "default": RegularizationNetwork(),
    "gaussian": RegularizationNetwork("gaussian"),
    "fixed": RegularizationNetwork("cubic", smoothing=1e-4),
    "fewer": RegularizationNetwork("matern52", n_centers=120),
    "HyperBF": HyperBF(),
}
# These cannot follow f, so they join only the tests that do not depend on accuracy.
OTHERS = {
    "additive": AdditiveNetwork(),
    "ridge": RidgeNetwork(2),
    "perceptron": RidgeNetwork(3, "ramp"),
    "layered": LayeredNetwork((4,)),
}
INTERPOLATORS = {
    "RBFInterpolator": lambda X, y, **options: RBFInterpolator(X, y, **options).network_,
    "estimator": lambda X, y, **options: (
        RegularizationNetwork(smoothing=0, **options).fit(X, y).network_
    ),
}


@pytest.fixture(params=ESTIMATORS)
def model(request):
    return clone(ESTIMATORS[request.param])


@pytest.fixture(params=INTERPOLATORS)
def interpolate(request):
    return INTERPOLATORS[request.param]


@pytest.fixture(params=["RBFInterpolator", *ESTIMATORS])
def fit(request):
    if request.param in INTERPOLATORS:
        return INTERPOLATORS[request.param]
    return lambda X, y: clone(ESTIMATORS[request.param]).fit(X, y).network_


@pytest.fixture(params=["RBFInterpolator", *ESTIMATORS, *OTHERS])
def any_fit(request):
    if request.param in INTERPOLATORS:
        return INTERPOLATORS[request.param]
    return lambda X, y: clone((ESTIMATORS | OTHERS)[request.param]).fit(X, y).network_


@pytest.mark.parametrize("gap", [0, 1e-10])
def test_repeated_sites_are_fitted_at_their_mean(interpolate, gap):
    points = np.vstack([X, X[:3] + gap])
    with pytest.warns(UserWarning, match="Rows 0, 1, 2, 200, 201, 202 repeat") as caught:
        net = interpolate(points, np.append(y, y[:3] + 0.1))
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(net(X), y + 0.05 * (np.arange(200) < 3), atol=1e-7)
    assert net.contains(points).all()


@pytest.mark.parametrize("gap", [0, 1e-10])
def test_repeats_that_agree_pass_in_silence(interpolate, gap):
    points = np.vstack([X, X[:3] + gap])
    with warnings.catch_warnings(action="error"):
        assert_allclose(interpolate(points, f(points))(Q), interpolate(X, y)(Q), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("angles", [(0, 0, 0), (0.3, 1.1, -0.4)])
def test_points_on_a_plane_invent_no_slope_across_it(fit, angles, dtype):
    axes = Rotation.from_euler("xyz", angles).as_matrix()
    net = fit((X @ axes[:2] + 0.3).astype(dtype), y)
    on_plane, step = Q @ axes[:2] + 0.3, 1e-3 * axes[2]
    assert abs(net(on_plane) - f(Q)).max() < 0.03
    assert_allclose(net(on_plane + step), net(on_plane - step), atol=1e-6)
    assert not net.contains(on_plane + step).any()
    assert dtype is np.float32 or net.contains(on_plane).all()


ROUNDINGS = {
    "computed": lambda points: points + 1e-15 * np.resize(NOISE, points.shape),
    "six decimals": lambda points: points.round(6),
    "four decimals": lambda points: points.round(4),
    "six digits": np.vectorize(lambda number: float(f"{number:.6g}")),
    "float32": np.float32,
    "one column": lambda points: np.c_[points[:, :2], points[:, 2].round(6)],
}


@pytest.mark.parametrize("source", ROUNDINGS)
@pytest.mark.parametrize("angles", [(0, 0, 0), (0.4, 0.7, 0.1), (2e-4, 3e-4, 0)])
@pytest.mark.parametrize("offset", [0.15, 40])
def test_a_plane_to_the_rounding_of_its_source_has_no_slope(interpolate, source, angles, offset):
    axes = Rotation.from_euler("xyz", angles).as_matrix()
    net = interpolate(ROUNDINGS[source](X @ axes[:2] + offset), y)
    off_plane = Q @ axes[:2] + offset + 1e-3 * axes[2]
    assert abs(net(off_plane) - f(Q)).max() < 0.03
    assert not net.contains(off_plane).any()
    assert abs(net(off_plane + 0.1 * axes[2]) - f(Q)).max() < 0.3


def test_every_estimator_finds_such_a_plane(fit):
    axes = Rotation.from_euler("xyz", (0.4, 0.7, 0.1)).as_matrix()
    net = fit((X @ axes[:2]).round(5), y)
    assert abs(net(Q @ axes[:2] + 1e-2 * axes[2]) - f(Q)).max() < 0.03


def test_an_input_as_fine_as_the_rounding_is_kept_if_it_matters():
    levels = np.arange(200) % 2
    points = np.column_stack([(100 * X).round(2), 0.01 * levels])
    model = RegularizationNetwork().fit(points, y + levels)
    assert abs(model.predict(np.insert(100 * Q, 2, 0.01, axis=1)) - f(Q) - 1).max() < 0.1
    assert_allclose(RBFInterpolator(points, y + levels)(points), y + levels, atol=1e-6)


@pytest.mark.parametrize("levels", [(0.1, 0.2), (0.01, 0.02, 0.03), (1e-13, 2e-13 / 3)])
def test_a_design_with_small_levels_keeps_them(levels):
    points = np.array([(t, level) for t in np.arange(100.0, 501, 100) for level in levels])
    values = np.sin(points[:, 0] / 70) * (1 + 0.1 * points[:, 1] / levels[0])
    net = RegularizationNetwork(smoothing=0).fit(points, values).network_
    assert_allclose(net(points), values, atol=1e-6)


@pytest.mark.parametrize(
    ("top", "dtype"), [(0.5, np.float32), (1e-8, np.float64), (None, np.float64)]
)
def test_a_small_input_with_a_weak_effect_is_kept(top, dtype):
    random = np.random.default_rng(0)
    u, noise = random.random((1000, 2)), 0.3 * random.normal(size=1000)
    points = u * [1e6, top] if top else np.c_[np.rint(500 * u[:, 0]), np.ceil(3 * u[:, 1]) / 10]
    model = RegularizationNetwork().fit(
        points.astype(dtype), np.sin(5 * u[:, 0]) + 0.3 * u[:, 1] + noise
    )
    ends = [[points[0, 0], end(points[:, 1])] for end in (np.min, np.max)]
    assert 0.15 < np.diff(model.predict(ends))[0] < 0.4


def test_few_points_on_a_plane_get_no_slope_by_chance():
    axes = Rotation.from_euler("xyz", (0.4, 0.7, 0.1)).as_matrix()
    for rows in np.arange(192).reshape(-1, 12):
        points = (X[rows] @ axes[:2]).round(6)
        interpolator = RBFInterpolator(points, y[rows] + 0.01 * NOISE[rows])
        assert abs(interpolator(points + 0.01 * axes[2]) - interpolator(points)).max() < 0.05


@pytest.mark.parametrize("jitter", [3e-9, 1e-8, 1e-6])
def test_many_near_copies_do_not_pass_for_clean_data(jitter):
    points = np.repeat(X, 8, axis=0) + jitter * np.random.default_rng(0).normal(size=(1600, 2))
    model = RegularizationNetwork().fit(points, np.repeat(y + 0.1 * NOISE, 8))
    assert (model.predict(Q) - f(Q)).std() < 0.045


def test_points_on_a_line(fit):
    direction, t = np.array([1.0, -2.0, 0.5]), np.linspace(0, 1, 40)
    net = fit(np.outer(t, direction), np.sin(4 * t))
    between = np.outer(Q[:, 0], direction)
    assert_allclose(net(between), np.sin(4 * Q[:, 0]), atol=1e-3)
    assert_allclose(net.jacobian(between) @ [2, 1, 0], 0, atol=1e-7)


def test_a_constant_column_changes_nothing(fit):
    def widened(points):
        return np.insert(points, 1, 0.7, axis=1)

    assert_allclose(fit(widened(X), y)(widened(Q)), fit(X, y)(Q), atol=1e-6)


def test_a_column_of_rounding_noise_is_a_constant(fit):
    net = fit(np.column_stack([X, X.sum(axis=1) - X[:, 0] - X[:, 1]]), y)
    assert abs(net(np.insert(Q, 2, 1e-3, axis=1)) - f(Q)).max() < 0.03


def test_a_constant_column_is_in_the_domain_to_rounding(any_fit):
    net = any_fit(np.insert(X, 2, 0.1, axis=1), y)
    assert net.contains([[0.5, 0.5, z] for z in (0.3 - 0.2, np.float32(0.1), 0.11)]).tolist() == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("constant", [3.0, 273.15])
def test_a_constant_output_is_fitted_exactly(fit, constant):
    assert_array_equal(fit(X, np.full(200, constant))(Q), constant)
    assert_allclose(
        fit(X, np.column_stack([y, np.full(200, constant)]))(Q)[:, 1], constant, rtol=1e-15
    )


@pytest.mark.parametrize("name", ["default", "HyperBF"])
@pytest.mark.parametrize("copies", [X.astype(np.float32), X.round(5)])
def test_rows_copied_through_a_file_do_not_pass_for_clean_data(name, copies):
    model = clone(ESTIMATORS[name]).fit(np.vstack([X, copies]), np.tile(y + 0.1 * NOISE, 2))
    assert (model.predict(Q) - f(Q)).std() < 0.045


@pytest.mark.parametrize(("kernel", "stray"), [("cubic", -9999), ("quintic", -999)])
def test_smoothing_that_rounding_forces_is_refused(kernel, stray):
    with pytest.raises(np.linalg.LinAlgError, match="very different scales"):
        RegularizationNetwork(kernel).fit(np.vstack([X, [stray, stray]]), np.append(y, 0))


def test_three_sites_give_a_plane_at_any_degree_in_any_order(interpolate):
    plane = np.linalg.solve(np.insert(X[:3], 0, 1, axis=1), y[:3])
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(12) % 3
        net = interpolate(X[rows], y[rows], degree=3)
        assert_allclose(net(Q), plane[0] + Q @ plane[1:], atol=1e-10)


def test_a_circle_does_not_determine_every_quadratic(interpolate):
    angles = np.linspace(0, 6, 50)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    net = interpolate(circle[::2], f(circle[::2] / 3), kernel="quintic")
    assert_allclose(net(circle[:-1]), f(circle[:-1] / 3), atol=1e-3)
    assert abs(net([0, 0])) < 1


def test_a_solve_that_misses_its_data_raises(interpolate):
    with pytest.raises(np.linalg.LinAlgError, match=r"`smoothing` or a larger `epsilon`"):
        interpolate(X, y + 0.05 * NOISE, kernel="gaussian", epsilon=1)


def test_an_ill_conditioned_solve_that_fits_succeeds(interpolate):
    net = interpolate(X, y, kernel="gaussian", epsilon=1)
    assert_allclose(net(Q), f(Q), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 0.3, 1e6, 1e150])
def test_units_of_the_inputs_change_nothing(model, scale):
    expected = model.fit(X, y + 0.05 * NOISE).predict(Q)
    assert_allclose(model.fit(X * scale, y + 0.05 * NOISE).predict(Q * scale), expected, atol=1e-8)


@pytest.mark.parametrize("scales", [[1e8, 40], [1e20, 1e-6]])
def test_axes_in_different_units_fit_as_well(model, scales):
    clean = abs(model.fit(X, y).predict(Q) - f(Q)).max()
    assert abs(model.fit(X * scales, y).predict(Q * scales) - f(Q)).max() < 1.2 * clean + 1e-6


def test_map_coordinates_change_nothing(any_fit, tmp_path):
    corner = np.array([5e5, 7.4e6])
    any_fit(10 * X + corner, y).save(tmp_path / "map.cgrn")
    assert_allclose(cgrn.load(tmp_path / "map.cgrn")(10 * Q + corner), any_fit(X, y)(Q), atol=1e-6)


def test_the_fit_shifts_and_scales_with_each_output(fit):
    noisy, shifts, scales = y + 0.05 * NOISE, [1000, 0, 0, 0], [1, 1e-12, -1e200, 1e-200]
    net = fit(X, np.outer(noisy, scales) + shifts)
    assert_allclose((net(Q) - shifts) / scales, fit(X, np.outer(noisy, np.ones(4)))(Q), atol=1e-7)


@pytest.mark.parametrize("fault", [np.nan, np.inf, np.ma.masked])
@pytest.mark.parametrize("in_values", [False, True])
def test_a_missing_sample_is_refused_by_row(any_fit, fault, in_values):
    arrays = [np.ma.array(X, copy=True), np.ma.array(y, copy=True)]
    arrays[in_values][17] = fault
    with pytest.raises(ValueError, match="row 17"):
        any_fit(*arrays)


def test_a_stray_row_that_would_blur_the_rest_is_named():
    with pytest.raises(ValueError, match="Row 200 of"):
        RegularizationNetwork().fit(np.vstack([X, [0.5, -1e20]]), np.append(y, 0))


def test_every_kind_of_array_is_solved_in_float64(any_fit, tmp_path):
    points, values = np.rint(1e4 * X), np.rint(1e4 * y)
    np.save(tmp_path / "points.npy", points)
    expected = any_fit(points, values)(1e4 * Q)
    for given_points, given_values in [
        (points.astype(np.float32), values.astype(np.float32)),
        (points.astype(np.int16), values.astype(">f8")),
        (points.tolist(), values.tolist()),
        (np.asfortranarray(points), np.repeat(values, 2)[::2]),
        (np.load(tmp_path / "points.npy", mmap_mode="r"), np.ma.array(values)),
        (pd.DataFrame(points), pd.Series(values)),
    ]:
        assert_array_equal(any_fit(given_points, given_values)(1e4 * Q), expected)


def test_column_names_are_kept_and_checked(model):
    table = pd.DataFrame(X, columns=["speed", "angle"])
    model.fit(table, pd.Series(y, name="drag"))
    assert model.network_.input_names == ("speed", "angle")
    assert model.network_.output_names == ("drag",)
    for predict in (model.predict, model.network_):
        with pytest.raises(ValueError, match=r"feature names|columns"):
            predict(table[["angle", "speed"]])


def test_the_model_owns_its_data(any_fit):
    points, values = X.copy(), y.copy()
    net = any_fit(points, values)
    before = net(Q)
    points[:], values[:] = 0, 0
    assert_array_equal(net(Q), before)


@pytest.mark.parametrize("n_centers", [None, 30])
def test_reports_that_come_later_own_their_data_and_survive_pickling(n_centers, tmp_path):
    points, values, weights = X.copy(), y + 0.05 * NOISE, np.ones(200)
    model = RegularizationNetwork(n_centers=n_centers).fit(points, values, weights)
    before = model.loo_residuals()
    points[:], values[:], weights[:100] = 0, 0, 5
    joblib.dump(model, tmp_path / "model.joblib")
    assert_array_equal(
        joblib.load(tmp_path / "model.joblib", mmap_mode="r").loo_residuals(), before
    )


@pytest.mark.parametrize("name", ESTIMATORS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_weights_equal_dropping_and_repeating_rows_in_any_order(name, seed):
    random, model = np.random.default_rng(seed), clone(ESTIMATORS[name])
    points, values, counts = X[:60] * [1, 3], (y + 0.1 * NOISE)[:60], random.integers(0, 3, 60)
    points[50:] = points[:10]
    rows = random.permutation(np.repeat(np.arange(60), counts))
    weighted = model.fit(points, values, counts).predict(Q * [1, 3])
    assert_allclose(model.fit(points[rows], values[rows]).predict(Q * [1, 3]), weighted, atol=1e-8)


def test_row_order_does_not_change_the_subsample():
    points = np.stack(np.meshgrid(np.arange(30), np.arange(30)), axis=-1).reshape(-1, 2) / 30
    values, rows = (
        f(points) + 0.1 * np.resize(NOISE, 900),
        np.random.default_rng(1).permutation(900),
    )
    model = RegularizationNetwork("matern52")
    expected = model.fit(points, values).predict(Q)
    assert_array_equal(model.fit(points[rows], values[rows]).predict(Q), expected)
    assert_allclose(model.fit(points * 7, values).predict(Q * 7), expected, atol=1e-8)


def test_a_dense_fit_too_large_for_memory_is_refused(interpolate):
    points = np.random.default_rng(0).random((1_000_000, 4))
    with pytest.raises(MemoryError, match=r"7,450.6 GiB.*n_centers"):
        interpolate(points, points[:, 0])


def test_pickling_is_exact(model, tmp_path):
    model.fit(X, y + 0.05 * NOISE)
    joblib.dump(model, tmp_path / "model.joblib")
    for copy in (
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model.joblib", mmap_mode="r"),
    ):
        assert_array_equal(copy.predict(Q), model.predict(Q))
