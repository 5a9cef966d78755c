"""RegularizationNetwork: its automatic choices, what it reports, and scikit-learn's contract."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import RegularizationNetwork

KERNELS = [
    "linear",
    "thin_plate_spline",
    "cubic",
    "quintic",
    "duchon_4",
    "multiquadric",
    "inverse_multiquadric",
    "inverse_quadratic",
    "gaussian",
    "exponential",
    "matern32",
    "matern52",
]


def f(points):
    return np.sin(4 * points[:, 0]) * np.cos(3 * points[:, 1])


def problem(n=200, noise=0.0, d=2):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return X, f(X) + noise * rng.normal(size=n), 0.1 + 0.8 * rng.random((300, d))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@parametrize_with_checks([RegularizationNetwork()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    X, y, _ = problem(noise=0.1)
    pipeline = make_pipeline(StandardScaler(), RegularizationNetwork())
    search = GridSearchCV(pipeline, {"regularizationnetwork__smoothing": [0, "auto", 1e4]}, cv=3)
    assert search.fit(X, y).best_params_ == {"regularizationnetwork__smoothing": "auto"}


@pytest.mark.parametrize("kernel", KERNELS)
def test_clean_samples_are_as_good_as_interpolated(kernel):
    X, y, Q = problem()
    model = RegularizationNetwork(kernel).fit(X, y)
    interpolant = RegularizationNetwork(kernel, smoothing=0).fit(X, y)
    assert rmse(model.predict(Q), f(Q)) < 1.1 * rmse(interpolant.predict(Q), f(Q)) + 1e-6
    assert rmse(interpolant.predict(Q), f(Q)) < 0.01
    assert_allclose(interpolant.predict(X), y, atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_noisy_samples_are_smoothed_about_as_well_as_can_be(kernel):
    X, clean, Q = problem()
    Y = clean[:, None] + 0.2 * np.random.default_rng(1).normal(size=(200, 8))
    model = RegularizationNetwork(kernel).fit(X, Y)
    fixed = RegularizationNetwork(kernel, epsilon=model.epsilon_)
    errors = [
        rmse(fixed.set_params(smoothing=smoothing).fit(X, Y).predict(Q).T, f(Q))
        for smoothing in np.median(model.smoothing_) * np.logspace(-2, 2, 9)
    ]
    assert rmse(model.predict(Q).T, f(Q)) < min(1.25 * min(errors), 0.1)


def test_the_width_finds_detail_finer_than_the_subsample():
    X = np.random.default_rng(0).random((1500, 2))
    Q = 0.1 + 0.8 * X[:300, ::-1]
    model = RegularizationNetwork("gaussian").fit(X, f(12 * X))
    assert rmse(model.predict(Q), f(12 * Q)) < 0.01


def test_axes_are_rescaled_only_when_that_helps():
    X, y, _ = problem(400)
    strip = X * [6, 1]
    assert RegularizationNetwork().fit(strip, f(strip)).metric_ == "euclidean"
    assert RegularizationNetwork().fit(strip, y).metric_ == "standardized"


def test_each_output_gets_its_own_smoothing():
    X, clean, Q = problem()
    Y = np.column_stack([clean, problem(noise=0.3)[1], problem(noise=0.03)[1]])
    model = RegularizationNetwork().fit(X, Y)
    assert model.effective_dof_[0] > model.effective_dof_[2] > model.effective_dof_[1]
    for k in range(3):
        alone = RegularizationNetwork().fit(X, Y[:, k])
        assert_allclose(model.predict(Q)[:, k], alone.predict(Q), atol=1e-9)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "matern52"])
def test_the_reported_choices_give_the_same_model(kernel):
    X, y, Q = problem(noise=0.1)
    X, Q, Y = X * [1, 30], Q * [1, 30], np.column_stack([y, X[:, 0] + 0.1 * y[::-1]])
    model = RegularizationNetwork(kernel).fit(X, Y)
    again = RegularizationNetwork(kernel, model.smoothing_, model.epsilon_, metric=model.metric_)
    assert_allclose(again.fit(X, Y).predict(Q), model.predict(Q), atol=1e-8)
    assert_allclose(again.effective_dof_, model.effective_dof_, rtol=1e-6)


@pytest.mark.parametrize("smoothing", ["auto", 0.01])
def test_degrees_of_freedom_are_the_trace_of_the_hat_matrix(smoothing):
    X, y, _ = problem(50, noise=0.2)
    weights = np.linspace(0.5, 3, 50)
    model = RegularizationNetwork(smoothing=smoothing, normalize=False).fit(X, y, weights)
    hat = RBFInterpolator(X, np.eye(50), smoothing=model.smoothing_ / weights)(X)
    assert_allclose(model.effective_dof_, np.trace(hat), rtol=1e-9)
    assert_allclose(model.predict(X), hat @ y, atol=1e-10)


@pytest.mark.filterwarnings("ignore:Rows")
@pytest.mark.parametrize("smoothing", [0, 0.02, [0.001, 0.5]])
def test_leave_one_out_residuals_equal_refits(smoothing):
    X, y, _ = problem(25, noise=0.2)
    X[20:] = X[[0, 0, 1, 2, 3]]
    Y, weights = np.column_stack([y, y**2]), np.linspace(0, 2, 25)[::-1]
    model = RegularizationNetwork(smoothing=smoothing, normalize=False)
    residuals = model.fit(X, Y, weights).loo_residuals()
    assert np.isnan(residuals[-1]).all()
    for row in range(24):
        without = model.fit(X, Y, weights * (np.arange(25) != row))
        assert_allclose(residuals[row], Y[row] - without.predict(X[[row]])[0], atol=1e-8)


@pytest.mark.parametrize("shape", [(4,), (2, 4), (4, 4), (6, 4)])
def test_a_given_metric_is_a_fit_in_its_coordinates(shape):
    X, _, Q = problem(80, d=4)
    W = np.random.default_rng(1).normal(size=shape)
    matrix = np.diag(W) if W.ndim == 1 else W
    y = f(X @ matrix.T / 3)
    model = RegularizationNetwork("gaussian", 0.01, 1.5, metric=W, normalize=False).fit(X, y)
    reference = RBFInterpolator(X @ matrix.T, y, kernel="gaussian", epsilon=1.5, smoothing=0.01)
    assert_allclose(model.predict(Q), reference(Q @ matrix.T), atol=1e-10)

    viewed = RegularizationNetwork(metric="euclidean").fit(X @ matrix.T, y).predict(Q @ matrix.T)
    assert_allclose(RegularizationNetwork(metric=W).fit(X, y).predict(Q), viewed, atol=1e-7)


def test_rows_that_a_metric_cannot_tell_apart_are_one_site():
    X = np.stack(np.meshgrid(np.arange(6.0), np.arange(5.0)), axis=-1).reshape(-1, 2)
    model = RegularizationNetwork("cubic", 0, metric=[[1, 1]]).fit(X, np.sin(X.sum(axis=1)))
    assert model.network_.n_centers == 10
    assert model.network_.contains(X).all()
    assert_allclose(model.predict([[10, -7]]), np.sin(3))


@pytest.mark.parametrize(
    ("kernel", "nu"), [("exponential", 0.5), ("matern32", 1.5), ("matern52", 2.5)]
)
def test_matern_fits_are_gaussian_process_means(kernel, nu):
    X, y, Q = problem(noise=0.1)
    model = RegularizationNetwork(kernel, 0.01, epsilon=2, degree=-1, normalize=False).fit(X, y)
    process = GaussianProcessRegressor(Matern(0.5, nu=nu), alpha=0.01, optimizer=None).fit(X, y)
    assert_allclose(model.predict(Q), process.predict(Q), atol=1e-10)


def test_copies_of_rows_are_no_evidence_against_noise():
    X, y, Q = problem(noise=0.2)
    doubled = RegularizationNetwork().fit(np.vstack([X, X]), np.append(y, y))
    assert_allclose(doubled.predict(Q), RegularizationNetwork().fit(X, y).predict(Q), atol=1e-9)


def test_a_huge_weight_pins_its_row_and_spoils_no_other():
    X, y, Q = problem(noise=0.1)
    weights = np.ones(200)
    weights[:3] = 1e16, 1e-30, 1e9
    model = RegularizationNetwork("gaussian").fit(X, y, weights)
    assert_allclose(model.predict(X[[0, 2]]), y[[0, 2]], atol=1e-6)
    assert rmse(model.predict(Q), f(Q)) < 0.06


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "quintic", "gaussian"])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7])
def test_very_few_rows_of_a_constant_or_a_plane(kernel, n):
    X = problem(n)[0]
    assert_allclose(RegularizationNetwork(kernel).fit(X, np.full(n, 0.3)).predict(X + 1), 0.3)
    assert_allclose(
        RegularizationNetwork(kernel, degree=2).fit(X, X @ [1, 2]).predict(X), X @ [1, 2]
    )


def test_a_default_fit_holds_one_matrix():
    X, y, _ = problem(1500, noise=0.1)
    tracemalloc.start()
    RegularizationNetwork().fit(X * [1, 5], y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (8 * 1500**2) < 1.2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kernel", "rbf"),
        ("smoothing", -1),
        ("smoothing", "best"),
        ("smoothing", [1, 2]),
        ("smoothing", np.nan),
        ("epsilon", 0),
        ("epsilon", None),
        ("degree", 0),
        ("degree", 1.5),
        ("degree", 500),
        ("metric", "cosine"),
        ("metric", np.ones((2, 3))),
        ("tol", -1),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"`{name}`"):
        RegularizationNetwork(**{name: value}).fit(*problem()[:2])


def test_an_easy_output_does_not_cost_a_hard_one_its_width():
    X, y, Q = problem(500)
    model = RegularizationNetwork("gaussian").fit(X, np.column_stack([f(6 * X), y, X[:, 0]]))
    assert_allclose(model.predict(Q), np.column_stack([f(6 * Q), f(Q), Q[:, 0]]), atol=1e-3)


def test_the_width_chosen_for_interpolation_can_interpolate_noise():
    X, y, _ = problem(noise=0.05)
    model = RegularizationNetwork("gaussian", smoothing=0).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-5)


def test_leave_one_out_residuals_of_a_barely_definite_system():
    X, y, _ = problem()
    model = RegularizationNetwork("gaussian", smoothing=0, epsilon=0.7).fit(X, y)
    assert 0 < model.loo_residuals().std() < 1e-3


def test_what_float64_forced_on_a_fit_is_recorded(monkeypatch):
    points = np.random.default_rng(0).random((2000, 2))
    assert RegularizationNetwork().fit(points[:100], points[:100, 0] ** 2).retries_ == ()
    monkeypatch.setattr("cgrn.tuned.MOST_STEPS", 2)
    model = RegularizationNetwork(smoothing=1e-3).fit(points, np.sin(9 * points[:, 0]))
    assert model.retries_ == ("direct solver",)
