"""AdditiveNetwork, against smoothing splines and on awkward columns."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import AdditiveNetwork, RegularizationNetwork

KERNELS = ["cubic", "linear", "gaussian", "sigmoid"]


def parts(X):
    return np.column_stack([np.sin(9 * X[:, 0]), X[:, 1] ** 2, 2 * X[:, 2], 0 * X[:, 3]])


def problem(n, noise=0.2):
    rng = np.random.default_rng(0)
    X, Q = rng.random((n, 4)), rng.uniform(0.02, 0.98, (300, 4))
    return X, parts(X).sum(axis=1) + noise * rng.normal(size=n), Q


@parametrize_with_checks([AdditiveNetwork(), AdditiveNetwork("gaussian")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_with_a_knot_at_every_sample_a_component_is_the_smoothing_spline():
    X, y, Q = problem(40)
    order, weights = np.argsort(X[:, 0]), np.linspace(1, 3, 40)
    x, y, grid = 5 * X[order, :1], y[order], 4 * Q[:, :1] + 0.5
    cubic = AdditiveNetwork("cubic", 40, 0.01, normalize=False).fit(x, y, weights)
    assert_allclose(
        cubic.predict(grid), make_smoothing_spline(x[:, 0], y, weights, 0.01)(grid[:, 0]), atol=1e-8
    )
    # The Green's functions are |x|^3 / 12 and -|x| / 2; beyond the data too.
    for kernel, constant in [("cubic", 12), ("linear", 2)]:
        model = AdditiveNetwork(kernel, 40, 0.01, normalize=False).fit(x, y)
        reference = RBFInterpolator(x, y, kernel=kernel, smoothing=constant * 0.01)
        assert_allclose(model.predict(3 * grid - 5), reference(3 * grid - 5), atol=1e-7)


def test_one_component_has_the_likelihood_and_errors_of_the_radial_network():
    X, y, _ = problem(60)
    x = X[:, :1].copy()
    model = AdditiveNetwork(n_centers=60, normalize=False).fit(x, y)
    radial = RegularizationNetwork("cubic", "reml", normalize=False).fit(x, y)
    assert_allclose(12 * model.smoothing_, radial.smoothing_, rtol=0.04)
    assert_allclose(model.predict(x), radial.predict(x), atol=3e-3)
    assert_allclose(model._posterior().deviations(x), radial._posterior().deviations(x), atol=3e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_components_are_recovered_centred_and_sum_to_the_fit(kernel):
    X, y, Q = problem(5000)
    weights = np.linspace(0.5, 1.5, 5000)
    model = AdditiveNetwork(kernel).fit(X, y, weights)

    def components(points):
        return np.column_stack([net(points[:, [j]]) for j, net in enumerate(model.components_)])

    assert_allclose(weights @ components(X), 0, atol=1e-8)
    assert_allclose(model.intercept_ + components(Q).sum(axis=1), model.predict(Q), atol=1e-10)
    assert_allclose(components(Q), parts(Q) - np.average(parts(X), 0, weights), atol=0.06)
    assert_allclose(model.noise_std_, 0.2, rtol=0.03)


def test_each_component_and_output_gets_its_own_smoothing():
    X, y, Q = problem(3000)
    model = AdditiveNetwork().fit(X, np.column_stack([y, 1e-9 * y[::-1] + 1]))
    assert (
        model.effective_dof_[0, 0]
        > 10
        > model.effective_dof_[1, 0]
        > 3
        > model.effective_dof_[2, 0]
    )
    assert model.effective_dof_[:, 1].max() < 4
    again = AdditiveNetwork(smoothing=model.smoothing_[:, 0]).fit(X, y)
    assert_allclose(again.predict(Q), model.predict(Q)[:, 0], atol=1e-9)


def test_standard_errors_of_components_cover_the_truth():
    X, _, Q = problem(500)
    Y = parts(X).sum(axis=1)[:, None] + 0.2 * np.random.default_rng(1).normal(size=(500, 100))
    model, truth = AdditiveNetwork().fit(X, Y), parts(Q) - parts(X).mean(axis=0)
    for j in range(2):
        errors = model.components_[j](Q[:, [j]]) - truth[:, [j]]
        assert 0.9 < np.mean(abs(errors) < 1.96 * model.component_std(j, Q[:, j])) < 0.99


def test_knots_reach_into_a_tail_and_multiply_for_fine_detail():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=20_000), rng.random(20_000)])
    truth = np.sin(X[:, 0]) + np.sin(90 * X[:, 1])
    model = AdditiveNetwork().fit(X, truth + 0.1 * rng.normal(size=20_000))
    assert (model.predict(X) - truth).std() < 0.02


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [1, 2, 5, 200])
def test_the_basis_shrinks_to_binary_and_constant_columns_and_few_rows(kernel, n):
    X = np.column_stack([np.arange(n) % 2, np.full(n, 0.3), np.sqrt(np.arange(n) / n)])
    y = 3 * X[:, 0] + X[:, 2]
    model = AdditiveNetwork(kernel).fit(X, y)
    assert_allclose(model.predict(X), y, atol=0.02 if n > 2 or kernel == "cubic" else 2)
    assert not model.network_.jacobian(X)[:, 1].any()


@pytest.mark.parametrize("kernel", ["cubic", "gaussian"])
def test_units_shifts_weights_and_order_change_nothing(kernel):
    X, y, Q = problem(300)
    counts = np.random.default_rng(1).integers(0, 3, 300)
    expected = AdditiveNetwork(kernel).fit(X, y, counts).predict(Q)
    rows, units = np.repeat(np.arange(300), counts)[::-1], np.array([1e8, 40, 1e-6, 10])
    model = AdditiveNetwork(kernel).fit(X[rows] * units + [0, 0, 0, 7e6], 1e-12 * (y[rows] + 1000))
    assert_allclose(1e12 * model.predict(Q * units + [0, 0, 0, 7e6]) - 1000, expected, atol=1e-6)


def test_given_sigmoids_by_the_pseudo_inverse():
    X, y, Q = problem(50)
    options = {"centers": X[:3].T, "normalize": False, "fit_intercept": False, "solver": "pinv"}
    model = AdditiveNetwork("sigmoid", smoothing=0, epsilon=4, **options).fit(X, y)

    def design(points):
        return 1 / (1 + np.exp(-4 * (points[:, None] - X[:3]))).reshape(len(points), -1)

    assert_allclose(model.predict(Q), design(Q) @ linalg.pinv(design(X)) @ y, atol=1e-8)


def test_a_fit_copies_none_of_its_inputs():
    X = np.random.default_rng(0).random((200_000, 30))
    y, model = X.sum(axis=1), AdditiveNetwork(n_centers=8)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kernel", "bump"),
        ("n_centers", 1),
        ("smoothing", [1, 2]),
        ("centers", [[0]]),
        ("solver", "pinv"),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"`{name}"):
        AdditiveNetwork(**{name: value}).fit(*problem(30)[:2])


@pytest.mark.parametrize("model", [AdditiveNetwork(), RegularizationNetwork()])
def test_equal_rows_of_a_discrete_table_are_separate_readings(model):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (3000, 1))
    chance = 0.5 + 0.3 * np.sin(X[:, 0])
    model.fit(X, rng.random(3000) < chance)
    assert (model.predict(X) - chance).std() < 0.04
    assert_allclose(model.noise_std_, 0.45, rtol=0.05)


@pytest.mark.parametrize("kernel", ["cubic", "linear", "gaussian"])
def test_a_signal_too_fine_for_the_first_knots_is_found(kernel):
    X, _, _ = problem(2000)
    truth = np.sin(40 * np.pi * X[:, 0])
    model = AdditiveNetwork(kernel).fit(X, truth + 0.1 * np.random.default_rng(1).normal(size=2000))
    assert (model.predict(X) - truth).std() < 0.06


def test_many_components_do_not_interpolate_a_few_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 40))
    model = AdditiveNetwork().fit(X, X[:, :1] + 0.3 * rng.normal(size=(100, 5)))
    assert_allclose(model.noise_std_, 0.3, rtol=0.35)


def test_one_input_in_two_units_gets_no_opposite_slopes():
    X, y, _ = problem(200)
    model = AdditiveNetwork().fit(np.column_stack([X, (1.8 * X[:, 0] + 32).astype("f4")]), y)
    assert abs(model.components_[0](X[:, :1])).max() < 3


def test_a_huge_weight_spoils_no_other_row():
    X, y, Q = problem(500, 0.05)
    model = AdditiveNetwork().fit(X, y, np.where(np.arange(500) == 0, 1e12, 1))
    assert_allclose(model.predict(X[:1]), y[0], atol=1e-5)
    assert (model.predict(Q) - parts(Q).sum(axis=1)).std() < 0.03


def test_a_cycle_of_hundreds_of_periods_is_signal():
    random = np.random.default_rng(0)
    t = np.delete(np.arange(6000.0), range(3000, 3200))
    X = np.c_[t, random.random(len(t))]
    f = np.sin(t / 900) + np.sin(2 * np.pi * t / 24) + X[:, 1] ** 2
    model = AdditiveNetwork().fit(X, f + 0.2 * random.normal(size=len(t)))
    values, bars = pickle.loads(pickle.dumps(model)).predict(X, return_std=True)
    assert np.std(values - f) < 0.11
    assert np.mean(abs(values - f) < 2 * bars) > 0.88
    assert model.noise_std_ == pytest.approx(0.2, rel=0.1)
    parts = [part(X[:, [j]]) for j, part in enumerate(model.components_)]
    assert_allclose(sum(parts) + model.intercept_, values, atol=1e-9)
    assert_allclose(np.mean(parts, axis=1), 0, atol=1e-9)
    assert abs(model.predict(np.c_[3000:3200, np.zeros(200)])).max() < 2  # across the outage


def test_six_samples_a_period_are_signal():
    x, q = np.arange(90.0)[:, None], np.linspace(2, 87, 500)[:, None]
    assert np.std(AdditiveNetwork().fit(x, np.sin(x)).predict(q) - np.sin(q)) < 0.015


def test_a_wide_table_bends_only_the_inputs_that_matter():
    random = np.random.default_rng(0)
    X, Q = random.random((2, 150, 150))
    f, truth = (np.sin(5 * P[:, 0]) + P[:, 1] for P in (X, Q))
    model = AdditiveNetwork().fit(X, f + 0.05 * random.normal(size=150))
    assert np.std(model.network_(Q) - truth) < 0.06
