"""HyperBF: what it learns, what it reports, and its options."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.utils.estimator_checks import parametrize_with_checks

import cgrn
from cgrn import HyperBF, RegularizationNetwork, tuned


def friedman(X):
    smooth = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return smooth + 10 * X[:, 3] + 5 * X[:, 4]


def problem(n, noise=0.0, d=5, f=friedman):
    rng = np.random.default_rng(0)
    X, Q = rng.random((n, d)), rng.random((1000, d))
    return X, f(X) + noise * rng.normal(size=n), Q, f(Q)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@parametrize_with_checks([HyperBF()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_smooth_simulator_is_learned_to_many_digits():
    X, y, Q, truth = problem(500, d=8)
    model = HyperBF().fit(X, y)
    assert rmse(model.predict(Q), truth) < 1e-3 * truth.std()
    assert model.kernel_ == "gaussian"
    assert model.relevance_[5:].max() < 1e-3 < 0.05 < model.relevance_[:5].min()
    assert_allclose(model.relevance_.sum(), 1)


def test_rough_data_gets_a_rough_kernel_and_every_sample():
    steps = np.random.default_rng(0).normal(size=400)
    model = HyperBF().fit(np.arange(400)[:, None], steps.cumsum())
    assert (model.kernel_, model.n_centers_) == ("exponential", 400)


def test_plentiful_noisy_data_gets_few_centres_and_a_true_estimate():
    X, y, Q, truth = problem(1200, 0.5)
    model = HyperBF().fit(X, y)
    assert model.n_centers_ <= 300
    assert rmse(model.predict(Q), truth) < 0.25
    assert_allclose(model.error_estimate_, np.hypot(0.5, rmse(model.predict(Q), truth)), rtol=0.15)
    assert {step.stage for step in model.history_} >= {"screening", "growing", "tuning"}


def test_the_estimate_is_for_one_reading_when_sites_have_many():
    X = np.repeat(problem(40, d=1, f=lambda X: X[:, 0])[0], 20, axis=0)
    y = np.sin(3 * X[:, 0]) + 0.2 * np.random.default_rng(1).normal(size=800)
    assert_allclose(HyperBF().fit(X, y).error_estimate_, 0.2, rtol=0.1)


@pytest.mark.parametrize("options", [{}, {"n_centers": 50}])
def test_small_tables_of_noise_are_not_overfitted(options):
    X, _, Q, _ = problem(100)
    draws = np.random.default_rng(2).normal(size=(5, 100))
    excess = [np.mean(HyperBF(**options).fit(X, y).predict(Q) ** 2) for y in draws]
    assert np.mean(excess) < 0.15


@pytest.mark.parametrize("options", [{}, {"metric": 2, "n_centers": 40}])
def test_two_hidden_directions_in_twenty_are_recovered(options):
    directions = np.linalg.qr(np.random.default_rng(1).normal(size=(20, 2)))[0]

    def hidden(X):
        u, v = (3.5 * (X - 0.5) @ directions).T
        return np.sin(2 * u) * np.cos(v) + 0.3 * v**2

    model = HyperBF(**options).fit(*problem(700, 0.02, 20, hidden)[:2])
    leading = np.linalg.svd(model.W_)[2][:2].T
    assert np.degrees(subspace_angles(leading, directions).max()) < 3


@pytest.mark.parametrize("optimizer", ["projection", "random_step"])
def test_each_of_the_four_problems_gains_from_its_freedom(optimizer):
    X, y, Q, truth = problem(600, 0.05)
    W = np.full(5, 1.5)

    def error(metric, move_centers):
        model = HyperBF(12, "gaussian", metric, move_centers, optimizer).fit(X, y)
        term = model.network_.terms[0]
        centers = np.linalg.solve(model.W_, term.centers.T).T + term.origin
        assert move_centers != (cgrn.weighted_distances(centers, X).min(axis=1).max() < 1e-5)
        assert (metric is W) == np.array_equal(model.W_, np.diag(W))
        assert model.n_centers_ == 12
        return rmse(model.predict(Q), truth)

    c, c_t, c_W, c_t_W = error(W, False), error(W, True), error("full", False), error("full", True)
    assert c_t_W < min(c_t, c_W) <= max(c_t, c_W) < c


@pytest.mark.parametrize("optimizer", ["auto", "projection", "random_step"])
@pytest.mark.parametrize("metric", ["euclidean", "scalar", "diagonal", "full", 3])
def test_the_metric_has_the_form_asked_for(metric, optimizer):
    X, y, _, _ = problem(150, 0.1)
    X *= np.arange(1, 6)
    W = HyperBF(20, "matern52", metric, optimizer=optimizer).fit(X, y).W_
    assert W.shape == (3 if metric == 3 else 5, 5)
    assert (np.count_nonzero(W) == 5) == (metric in ("euclidean", "scalar", "diagonal"))
    assert np.allclose(W.diagonal(), W[0, 0]) == (metric == "euclidean")
    assert np.allclose(W[0, 0] * X[:, 0].std(), W[2, 2] * X[:, 2].std()) == (metric == "scalar")


@pytest.mark.parametrize("kernel", ["linear", "thin_plate_spline", "quintic", "multiquadric"])
@pytest.mark.parametrize("n_centers", ["auto", 40])
def test_any_radial_kernel(kernel, n_centers):
    X, y, Q, truth = problem(300, 0.1)
    model = HyperBF(n_centers, kernel).fit(X, y)
    assert model.kernel_ == kernel
    assert rmse(model.predict(Q), truth) < 0.15 * truth.std()


def test_moving_beats_four_times_as_many_fixed_centres():
    X, y, Q, truth = problem(5000, 0.1, d=8)
    fixed = RegularizationNetwork("gaussian", n_centers=160).fit(X, y)
    assert rmse(HyperBF(40).fit(X, y).predict(Q), truth) < 0.5 * rmse(fixed.predict(Q), truth)


@pytest.mark.parametrize("n_centers", ["auto", 40])
def test_vector_outputs_and_weights(n_centers):
    X, y, Q, truth = problem(400, 0.05)
    Y, weights = np.column_stack([y, 1e-6 * np.cos(3 * X[:, 0])]), np.ones(400)
    Y[:40], weights[:40] = 3 * Y[40:80], 1e-6
    model = HyperBF(n_centers).fit(X, Y, weights)
    assert rmse(model.predict(Q)[:, 0], truth) < 0.3
    assert rmse(1e6 * model.predict(Q)[:, 1], np.cos(3 * Q[:, 0])) < 0.03
    assert model.error_estimate_.shape == model.smoothing_.shape == (2,)


@pytest.mark.filterwarnings("ignore:.*were left out")
@pytest.mark.parametrize("n_centers", ["auto", 30])
@pytest.mark.parametrize("factor", [30, 1e12])
@pytest.mark.parametrize("moves_y", [False, True])
def test_a_few_far_inputs_do_not_spoil_the_rest(n_centers, factor, moves_y):
    X, y, Q, truth = problem(300, 0.1)
    clean = rmse(HyperBF(n_centers).fit(X[4:], y[4:]).predict(Q), truth)
    X[:4, 2] = factor * np.array([1, -1, 2, 3])
    model = HyperBF(n_centers).fit(X, np.where(moves_y & (np.arange(300) < 4), friedman(X), y))
    assert rmse(model.predict(Q), truth) < 1.1 * clean
    assert_array_equal(model.network_.contains(X), ~np.isin(np.arange(300), model.outliers_))


def test_rows_that_are_left_out_are_named():
    X, y, _, _ = problem(200)
    X[7, 0], y[7] = 1e9, 1e12
    with pytest.warns(UserWarning, match=r"Rows? 7 .*left out"):
        assert_array_equal(HyperBF().fit(X, y).outliers_, [7])


def test_a_seed_gives_one_model_in_every_process_and_on_any_number_of_threads(tmp_path):
    X, y, _, _ = problem(900, 0.1)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    code = "import cgrn, numpy; cgrn.HyperBF(150).fit(**numpy.load('data.npz')).network_.save('m')"
    threads = {"CGRN_NUM_THREADS": "3"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | threads, check=True)
    assert HyperBF(150).fit(X, y).network_.to_bytes() == (tmp_path / "m").read_bytes()
    assert (
        HyperBF(150, random_state=1).fit(X, y).network_.to_bytes() != (tmp_path / "m").read_bytes()
    )


@pytest.mark.parametrize("n_centers", ["auto", 100])
def test_a_spent_budget_still_gives_a_model(n_centers):
    X, y, Q, truth = problem(3000, 0.1)
    model = HyperBF(n_centers, max_time=1e-9).fit(X, y)
    assert len(model.history_) <= 2
    assert n_centers in ("auto", model.n_centers_)
    assert rmse(model.predict(Q), truth) < 0.5 * truth.std()


@pytest.mark.parametrize("options", [{}, {"n_centers": 2}, {"n_centers": 99}, {"metric": 1}])
@pytest.mark.parametrize("n", [1, 2, 3, 8])
def test_very_few_rows(n, options):
    X, y, Q, _ = problem(n)
    assert_allclose(HyperBF(**options).fit(X, np.full(n, 0.3)).predict(Q), 0.3)
    model = HyperBF(**options).fit(X, y)
    assert abs(model.predict(Q) - y.mean()).max() <= 10 * np.ptp(y) + 1e-12
    assert model.n_centers_ == min(options.get("n_centers", model.n_centers_), n)


def test_a_learned_network_saves_and_differentiates(tmp_path):
    X, y, Q, _ = problem(300, 0.1)
    HyperBF(25, metric=4).fit(X * 100, y).network_.save(tmp_path / "m.cgrn")
    net, steps = cgrn.load(tmp_path / "m.cgrn"), 1e-3 * np.eye(5)
    differences = (net(100 * Q[:, None] + steps) - net(100 * Q[:, None] - steps)) / 2e-3
    assert_allclose(net.jacobian(100 * Q), differences, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_centers", 0),
        ("n_centers", None),
        ("kernel", "rbf"),
        ("metric", "learned"),
        ("metric", 6),
        ("metric", np.ones(4)),
        ("optimizer", "adam"),
        ("max_time", 0),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"`{name}`"):
        HyperBF(**{name: value}).fit(*problem(30)[:2])


@pytest.mark.parametrize("levels", [(12, 12), (20, 20), (8, 40), (6, 6, 6), (5, 5, 20)])
def test_a_grid_is_fitted_between_its_lines(levels):
    def f(X):
        return np.sin(2 * X[:, 0]) * np.exp(X[:, 1]) * np.cos(X[:, -1])

    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, k) for k in levels]), -1).reshape(
        -1, len(levels)
    )
    _, _, Q, truth = problem(1, d=len(levels), f=f)
    assert rmse(HyperBF().fit(grid, f(grid)).predict(Q), truth) < 0.01


def test_a_few_sites_with_many_readings_get_their_means():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 2))
    truth = X @ [1, 2] + 3 * X.prod(axis=1)
    model = HyperBF().fit(X, truth + 0.1 * rng.normal(size=300))
    assert_allclose(model.predict(X), truth, atol=0.04)
    assert_allclose(model.error_estimate_, 0.1, rtol=0.15)


def test_a_common_code_for_missing_does_not_flatten_its_column():
    X, y, Q, truth = problem(300)
    y[:30] += 10 * (0.5 - X[:30, 3])  # so that these rows add no noise
    X[:30, 3] = -9999
    assert rmse(HyperBF().fit(X, y).predict(Q), truth) < 0.05 * truth.std()


def test_a_trend_carries_into_the_tail_of_skewed_inputs():
    rng = np.random.default_rng(0)
    X = rng.lognormal(sigma=2, size=(2000, 3))
    truth = X @ [1, 2, 3]
    model = HyperBF().fit(X[:300], truth[:300] + 0.1 * rng.normal(size=300))
    assert rmse(model.predict(X), truth) < 0.1


def test_the_estimate_is_not_flattered_on_a_small_wide_table():
    # Fifty rows know their error only to a fifth or so, so the mean over draws is what must hold.
    ratios = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        X = rng.random((1050, 100))
        y = X[:, 0] + X[:, 1] + 0.15 * rng.normal(size=1050)
        model = HyperBF().fit(X[:50], y[:50])
        ratios.append(model.error_estimate_ / rmse(model.predict(X[50:]), y[50:]))
    assert_allclose(np.exp(np.log(ratios).mean()), 1, rtol=0.15)
    assert min(ratios) > 0.5


def test_a_number_of_centres_too_large_for_memory_is_named_as_given():
    X = np.random.default_rng(0).random((900_000, 1))
    with pytest.raises(MemoryError, match="A fit with 900,000 centres"):
        HyperBF(900_000).fit(X, X[:, 0])


def test_relevance_is_the_same_from_updated_distances(monkeypatch):
    X, y, _, _ = problem(60)
    direct = HyperBF().fit(X, y).relevance_
    monkeypatch.setattr(tuned, "UPDATED_RANK", 0)
    assert_allclose(HyperBF().fit(X, y).relevance_, direct, atol=1e-7)
