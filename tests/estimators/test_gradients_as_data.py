"""Fits that are given gradients. The true ones come from complex steps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cgrn
from cgrn import HyperBF, LayeredNetwork, RegularizationNetwork
from cgrn.data.observations import Observations
from cgrn.errors import DataWarning, InputError
from cgrn.selection.gradients.consistency import check_gradients, refuse_contradictions


def smooth(X):
    return np.exp(X[:, 0]) * np.sin(2 * X[:, 1]) + X[:, 2] ** 2 * (1 + X[:, 0])


def slopes(f, X):
    return np.stack([f(X + 1e-30j * axis).imag * 1e30 for axis in np.eye(X.shape[1])], axis=-1)


def error(model, f=smooth, queries=None):
    queries = Q if queries is None else queries
    return np.sqrt(np.mean((model.predict(queries) - f(queries)) ** 2, axis=0)) / f(queries).std(0)


X, Q = (np.random.default_rng(seed).random((n, 3)) for seed, n in enumerate((24, 400)))
Y, G = smooth(X), slopes(smooth, X)
NOISE = np.random.default_rng(2).normal(size=(24, 4))
QUICK = [HyperBF(), RegularizationNetwork(), LayeredNetwork(layers=(6,))]


@pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)
def test_exact_gradients_help_and_the_errors_are_honest(model):
    plain = error(model.fit(X, Y))
    model = pickle.loads(pickle.dumps(model.fit(X, Y, gradients=G)))
    assert error(model) < plain / 2
    assert 1 / 4 < model.error_estimate_ / (error(model) * smooth(Q).std()) < 4
    values, deviations = model.predict(Q, return_std=True)
    assert np.mean(abs(values - smooth(Q)) < 1.96 * deviations) > 0.8
    line = model.network_(Q[0] + 1e-9 * np.arange(200)[:, None])
    assert np.diff(line, 4).std() / np.sqrt(70) < 1e-10 * Y.std()


def test_the_weight_follows_the_noise():
    plain, exact = error(HyperBF().fit(X, Y)), error(HyperBF().fit(X, Y, gradients=G))
    assert error(HyperBF().fit(X, Y, gradients=G + 30 * NOISE[:, 1:])) < 1.5 * plain
    one_noisy = G + [0, 3, 0] * NOISE[:, 1:]
    assert error(HyperBF().fit(X, Y, gradients=one_noisy)) < np.sqrt(plain * exact)
    # Exact slopes leave only the constant to noisy values.
    noise = 0.1 * (NOISE[:, 0] - NOISE[:, 0].mean())
    assert error(HyperBF().fit(X, Y + noise, gradients=G)) < 0.01


@pytest.mark.parametrize(
    "kernel",
    [
        "cubic",
        "quintic",
        "gaussian",
        "multiquadric",
        "inverse_quadratic",
        "matern32",
        cgrn.TensorKernel("matern52"),
        cgrn.SumKernel([1, 2], theta="auto"),
    ],
)
def test_every_smooth_kernel(kernel):
    model = RegularizationNetwork(kernel)
    assert error(model.fit(X, Y)) > 2 * error(model.fit(X, Y, gradients=G))


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "euclidean"},
        {"metric": [1, 2, 1]},
        {"epsilon": 0.5, "normalize": False},
        {"n_centers": 20},
        {"n_centers": 50},
        {"centers": Q[:40]},
        {"degree": -1},
        {"degree": 3},
    ],
)
def test_options_of_the_linear_fit(options):
    model = RegularizationNetwork("gaussian", **options).fit(X, Y, gradients=G)
    [term] = model.network_.terms
    assert error(model) < 0.03
    assert term.n_centers == options.get("n_centers", len(options.get("centers", term.centers)))
    if "epsilon" in options:
        assert_allclose(term.W, 0.5)


def test_the_linear_fit_chooses_its_kernel_only_from_gradients():
    chosen = RegularizationNetwork().fit(X, Y, gradients=G)
    given = RegularizationNetwork("thin_plate_spline").fit(X, Y, gradients=G)
    assert (chosen.kernel_, given.kernel_) == ("gaussian", "thin_plate_spline")
    assert error(chosen) < error(given) / 10
    assert RegularizationNetwork(smoothing=1e-6).fit(X, Y, gradients=G).kernel_ == given.kernel_
    assert RegularizationNetwork().fit(X, Y).kernel_ == given.kernel_


def test_no_smoothing_matches_values_and_slopes():
    net = RegularizationNetwork("cubic", smoothing=0).fit(X, Y, gradients=G).network_
    assert_allclose(net(X), Y, atol=1e-5)
    assert_allclose(net.jacobian(X), G, atol=1e-4)


@pytest.mark.parametrize("metric", ["scalar", "full", 2, np.array([0.5, 0.8, 0.3])])
def test_metrics_of_hyperbf(metric):
    def f(X):
        return smooth(X @ [[1, 0, 0], [0, 0.5, 1], [0, 0.5, 1]] / 2)

    model = HyperBF(kernel="gaussian", metric=metric).fit(X, f(X), gradients=slopes(f, X))
    assert error(model, f) < 2e-3
    if isinstance(metric, np.ndarray):
        assert_allclose(model.W_, np.diag(metric))
    assert len(model.W_) == (2 if isinstance(metric, int) else 3)


def test_few_moving_centres_gain_too():
    model = HyperBF(n_centers=12, kernel="gaussian", metric="diagonal")
    assert error(model.fit(X, Y)) > 2 * error(model.fit(X, Y, gradients=G))
    assert model.n_centers_ == 12


def test_outputs_have_their_own_gaps_and_noise():
    def f(X):
        return np.column_stack([smooth(X), 1e6 * smooth(X[:, ::-1]), X[:, 0] * X[:, 1] ** 2])

    gradients = slopes(f, X)
    gradients[::2, 0, 1], gradients[:, 2] = np.nan, np.nan
    gradients[:, 1] += 1e7 * NOISE[:, 1:]
    plain = error(HyperBF().fit(X, f(X)), f)
    assert np.all(error(HyperBF().fit(X, f(X), gradients=gradients), f) < plain * [0.2, 2, 2])


def test_units_order_and_weights_change_nothing():
    weights, units = np.arange(24) % 3, np.array([1e-6, 1, 1e9])
    weighted = HyperBF().fit(X, Y, weights, G)
    rows = np.arange(24).repeat(weights)[::-1]
    repeated = HyperBF().fit(X[rows] * units, 1e-9 * Y[rows], None, 1e-9 * G[rows] / units)
    assert_allclose(1e9 * repeated.predict(Q * units), weighted.predict(Q), atol=1e-6)


@pytest.mark.parametrize("n_runs", [1, 2, 5])
def test_fewer_runs_than_inputs(n_runs):
    points, slope = np.random.default_rng(5).random((n_runs + 50, 8)), np.arange(8.0) - 3
    runs, gradients = points[:n_runs], np.tile(slope, (n_runs, 1))
    model = RegularizationNetwork().fit(runs, runs @ slope, gradients=gradients)
    assert_allclose(model.network_(points), points @ slope, atol=1e-6)


@pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)
def test_kinds_of_input(model):
    def f(X):
        lon, lat, angle = np.radians(1) * X[:, :3].T
        return np.cos(lat) * np.sin(lon) * (2 + np.cos(angle)) + np.log(X[:, 3]) / 5

    u = np.random.default_rng(6).random((240, 4))
    points = np.column_stack([u[:, :3] * [360, 180, 360] - [180, 90, 0], 10 ** (3 * u[:, 3])])
    kinds = {(0, 1): "sphere", 2: cgrn.Periodic(360), 3: "log"}
    model, runs = type(model)(**model.get_params() | {"inputs": kinds}), points[:30]
    plain = error(model.fit(runs, f(runs)), f, points)
    assert error(model.fit(runs, f(runs), gradients=slopes(f, runs)), f, points) < plain / 2


@pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)
def test_gradients_that_miss_the_jumps_do_no_harm(model):
    def stairs(X):
        return np.floor(6 * X[:, 0].real) - 2 * X[:, 0] + X[:, 1] ** 2

    plain = error(model.fit(X, stairs(X)), stairs)
    assert error(model.fit(X, stairs(X), gradients=slopes(stairs, X)), stairs) < 1.25 * plain


def test_gradients_count_between_tracks():
    ends = np.repeat([[0.1, 0.1], [0.8, 0.2], [0.3, 0.9], [0.9, 0.7]], 12, axis=0)
    points = np.column_stack([np.tile(np.linspace(0, 1, 12), 4), ends])
    model, groups = HyperBF(kernel="gaussian", metric="diagonal"), np.arange(48) // 12
    model.fit(points, smooth(points), gradients=slopes(smooth, points), groups=groups)
    assert error(model) < 0.05


def test_a_wild_slope_is_left_out():
    gradients = G.copy()
    gradients[7, 1] = -9999
    with pytest.warns(DataWarning, match="Rows 7 have"):
        assert error(HyperBF().fit(X, Y, gradients=gradients)) < 2e-3


@pytest.mark.parametrize(
    "model",
    [
        RegularizationNetwork("linear"),
        RegularizationNetwork(max_error=0.1),
        RegularizationNetwork(solver="iterative"),
        HyperBF(optimizer="random_step"),
    ],
)
def test_options_that_cannot_take_gradients_say_so(model):
    with pytest.raises(InputError, match="`gradients`"):
        model.fit(X, Y, gradients=G)


def test_reports_that_need_linearity_say_so():
    model = RegularizationNetwork().fit(X, Y).fit(X, Y, gradients=G)
    for report in lambda: model.operator(Q), lambda: model.refit(Y), model.loo_residuals:
        with pytest.raises(ValueError, match="`gradients`"):
            report()
    assert_allclose(model.fit(X, Y).refit(Y)(Q), model.predict(Q), atol=1e-9)


@pytest.mark.parametrize(
    ("gradients", "columns"),
    [
        (G * [1, -1, 1], "b"),
        (G * [1, 1, 1000], "c"),
        (G * [np.pi / 180, 1, 1], "a"),
        (G[:, [2, 1, 0]], "ac"),
        (-G, "abc"),
    ],
)
def test_contradictions_are_refused_by_name(gradients, columns):
    with pytest.raises(InputError, match="contradict") as caught:
        HyperBF().fit(pd.DataFrame(X, columns=list("abc")), Y, gradients=gradients)
    assert sorted(caught.value.columns) == list(columns)


@pytest.mark.parametrize(
    ("kinds", "points", "f"),
    [
        ((("log",) * 3, ("linear",)), 1e4**X, lambda X: smooth(np.log10(X) / 4)),
        ((("linear",) * 3, ("log",)), X, lambda X: np.exp(8 * smooth(X))),
    ],
)
def test_contradictions_under_logarithms(kinds, points, f):
    rows = Observations(points, f(points)[:, None], gradients=slopes(f, points)[:, None])
    check_gradients(rows, *kinds)
    rows.gradients *= [1, -1, 1]
    with pytest.raises(InputError, match="multiplied by about -") as caught:
        check_gradients(rows, *kinds)
    assert list(caught.value.columns) == [1]


@pytest.mark.parametrize("model", [cgrn.AdditiveNetwork(), cgrn.RidgeNetwork()])
def test_estimators_that_cannot_use_gradients_say_so(model):
    with pytest.raises(ValueError, match="cannot use `gradients`"):
        model.fit(X, Y, gradients=G)


@pytest.mark.parametrize(
    "f",
    [
        lambda X: np.sin(20 * X).sum(axis=1),
        lambda X: ((2 * X - 1) ** 3).sum(axis=1),
        lambda X: X.sum(axis=1) + 5 * (X[:, 0].real > 0.5),
        lambda X: X.sum(axis=1) + 0.02 * np.sin(500 * X[:, 0]),
        lambda X: np.log(X + 1e-4).sum(axis=1),
    ],
)
def test_rough_noisy_or_sparse_data_is_no_contradiction(f):
    random = np.random.default_rng(7)
    for n, d, levels in (8, 1, 1e9), (12, 6, 1e9), (32, 10, 1e9), (100, 2, 1e9), (40, 4, 3):
        points = np.floor(random.random((n, d)) * levels) / (levels - 1)
        for noise in 0, 0.3, 5:
            gradients = slopes(f, points)
            gradients += noise * abs(gradients).mean() * random.normal(size=(n, d))
            rows = Observations(points, f(points)[:, None], gradients=gradients[:, None])
            assert refuse_contradictions(rows) is None
