"""Error bars cover the true function, grow where the data says nothing, and keep noise apart."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cgrn
from cgrn import AdditiveNetwork, HyperBF, LayeredNetwork, RegularizationNetwork, RidgeNetwork
from cgrn.tuned import error_bars as tuned

pytestmark = pytest.mark.filterwarnings("ignore:Some queries lie far")


def wave(P):
    return np.sin(4 * P[:, 0]) * np.cos(3 * P[:, 1])


def samples(n, noise=0.0, d=2, f=wave):
    random = np.random.default_rng(n)
    X = random.random((n, d))
    return X, f(X) + noise * random.normal(size=n), random.random((1500, d))


def coverage(model, Q, truth):
    mean, std = model.predict(Q, return_std=True)
    return np.mean(abs(mean - truth) < 1.96 * std)


def bars(model, Q):
    return model.predict(np.asarray(Q, float), return_std=True)[1]


MODELS = {
    "spline": RegularizationNetwork,
    "fewer": lambda: RegularizationNetwork(n_centers=15),
    "hyperbf": HyperBF,
    "moving": lambda: HyperBF(6),
    "additive": AdditiveNetwork,
    "ridge": lambda: RidgeNetwork(1),
    "layered": lambda: LayeredNetwork((3,)),
}


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("name", MODELS)
def test_bars_hold_what_a_model_misses_and_noise_stays_apart(name, noise):
    X, y, Q = samples(220, noise, 3, lambda P: wave(P) + np.sin(5 * P[:, 1] * P[:, 2]))
    truth = wave(Q) + np.sin(5 * Q[:, 1] * Q[:, 2])
    model = MODELS[name]().fit(X, y)
    assert coverage(model, Q, truth) > 0.85
    error = np.sqrt(np.mean((model.predict(Q) - truth) ** 2))
    assert bars(model, Q).mean() < 2 * error
    assert model.noise_std_ == pytest.approx(noise, abs=0.04)
    assert bars(model, [[4, 4, 4]]) > 0.3 * y.std()


def test_few_samples_do_not_flatter_a_tuned_metric():
    def f(P):
        return np.exp(P @ np.geomspace(1.5, 0.02, 7)) / (1 + P[:, 1] * P[:, 2])

    problems = [samples(n, 0, 7, f) for n in range(48, 52)]
    coverages = [coverage(HyperBF().fit(X, y), Q, f(Q)) for X, y, Q in problems]
    assert 0.9 < np.mean(coverages) < 0.99


def test_bars_are_narrow_where_the_function_is_flat():
    def front(P):
        return np.tanh(40 * (P[:, 0] - 0.5 - 0.1 * np.sin(5 * P[:, 1])))

    X, y, Q = samples(600, f=front)
    model, is_steep = RegularizationNetwork().fit(X, y), abs(front(Q)) < 0.9
    assert coverage(model, Q, front(Q)) > 0.9
    assert np.median(bars(model, Q[is_steep])) > 5 * np.median(bars(model, Q[~is_steep]))


def test_an_additive_truth_keeps_the_bars_of_the_additive_fit():
    X, y, Q = samples(400, 0.2, 6, lambda P: np.sin(5 * P).sum(axis=1))
    model = AdditiveNetwork().fit(X, y)
    error = np.sqrt(np.mean((model.predict(Q) - np.sin(5 * Q).sum(axis=1)) ** 2))
    assert bars(model, Q).mean() == pytest.approx(error, rel=0.35)


@pytest.mark.parametrize("options", [{}, {"smoothing": 1e-3, "epsilon": 0.5}])
def test_fewer_centres_are_as_unsure_far_away(options):
    X, y, _ = samples(300, 0.05)
    few, every = (RegularizationNetwork("matern32", n_centers=m, **options) for m in (50, None))
    assert_allclose(bars(few.fit(X, y), [[6, 6]]), bars(every.fit(X, y), [[6, 6]]), rtol=0.4)


@pytest.mark.parametrize("tilt", [0, 1])
def test_bars_grow_off_the_plane_of_the_data(tilt):
    X, y, _ = samples(100)
    model = RegularizationNetwork().fit(np.column_stack([X, 2 + tilt * X[:, 0]]), y)
    on, near, far = bars(model, [[0.5, 0.5, 2 + tilt / 2 + gap] for gap in (0, 0.1, 1)])
    assert on < 0.02
    assert near > 5 * on
    assert far == pytest.approx(10 * near, rel=0.2)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_local_solves_agree_with_a_dense_one_between_survey_lines(noise, monkeypatch):
    along, across = np.meshgrid(np.linspace(0, 1, 150), np.linspace(0, 1, 8))
    X, (_, _, Q) = np.column_stack([along.ravel(), across.ravel()]), samples(1)
    y = wave(X) + noise * np.random.default_rng(0).normal(size=len(X))
    local = bars(RegularizationNetwork().fit(X, y), Q[:300])
    monkeypatch.setattr(tuned, "DENSE_IN_SPACE", len(X))
    ratios = local / bars(RegularizationNetwork().fit(X, y), Q[:300])
    assert 0.75 < np.quantile(ratios, 0.05) < np.quantile(ratios, 0.95) < 1.5


@pytest.mark.parametrize("make", [RegularizationNetwork, HyperBF])
def test_replicates_have_their_own_noise(make):
    x = np.repeat(np.linspace(0, 9, 10), 40)
    noise = np.where(x % 2, 0.5, 0.01)
    y = 3 * np.sin(x) + noise * np.random.default_rng(0).normal(size=400)
    model = make().fit(x[:, None], y)
    ratios = bars(model, x[::40, None]) / (noise[::40] / np.sqrt(40))
    assert np.all((ratios > 0.4) & (ratios < 2))
    assert_allclose(model.predict(x[::80, None]), 3 * np.sin(x[::80]), atol=0.006)


def test_replicates_of_one_scatter_are_not_reweighted():
    X = np.repeat(samples(12)[0], 10, axis=0)
    y = wave(X) + 0.1 * np.random.default_rng(0).normal(size=120)
    model = RegularizationNetwork().fit(X, y)
    given = RegularizationNetwork(smoothing=model.smoothing_, metric=model.metric_).fit(X, y)
    assert_allclose(model.predict(X), given.predict(X), atol=1e-8)


@pytest.mark.parametrize("name", ["spline", "fewer", "additive"])
def test_bars_follow_units_and_ignore_the_order_of_rows(name):
    X, y, Q = samples(80, 0.1)
    expected, order = bars(MODELS[name]().fit(X, y), Q), np.random.default_rng(0).permutation(80)
    other = MODELS[name]().fit(1e3 * X[order] - 5e4, 1e-100 * (y[order] - 7))
    assert_allclose(1e100 * bars(other, 1e3 * Q - 5e4), expected, rtol=1e-3)


def test_bars_cost_nothing_until_asked_for_and_own_their_data(monkeypatch):
    X, y, Q = samples(60, 0.1)
    expected = bars(AdditiveNetwork().fit(X, y), Q)
    with monkeypatch.context() as patch:
        patch.setattr("cgrn.estimators.error_bars.ErrorBars", None)
        stored = pickle.dumps(model := AdditiveNetwork().fit(X, y))
    X[:], y[:] = 0, 0
    assert_allclose(bars(model, Q), expected)
    assert_allclose(bars(pickle.loads(stored), Q), expected)


def test_each_output_has_its_own_bars_and_a_constant_has_none():
    X, y, Q = samples(250, 0.2)
    model = cgrn.RegularizationNetwork().fit(X, np.column_stack([wave(X), y, np.full(250, 3.0)]))
    exact, noisy, constant = bars(model, Q).mean(axis=0)
    assert constant == 0 < 5 * exact < noisy
    assert_allclose(model.noise_std_, [0, 0.2, 0], atol=0.025)


def test_the_noise_of_a_logarithmic_output_is_in_the_users_units():
    X, logs, Q = samples(300, 0.1, f=lambda P: 5 + 4 * wave(P))
    model = HyperBF(outputs="log").fit(X, y := np.exp(logs))
    mean, std = model.predict(Q, return_std=True)
    assert_allclose(model.noise_at(Q), 0.1 * mean, rtol=0.25)
    assert model.noise_std_ == pytest.approx(0.1 * np.sqrt(np.mean(y**2)), rel=0.25)
    readings = np.exp(5 + 4 * wave(Q) + 0.1 * np.random.default_rng(1).normal(size=len(Q)))
    assert 0.92 < np.mean(abs(readings - mean) < 1.96 * np.hypot(std, model.noise_at(Q))) < 0.99
    assert pickle.loads(pickle.dumps(model)).noise_std_ == model.noise_std_


def test_the_noise_of_an_angle_and_of_a_bounded_output_is_in_the_users_units():
    X, y, Q = samples(300, 0.02)
    kinds = [cgrn.Periodic(360), cgrn.Bounded(-2, 2)]
    model = HyperBF(outputs=kinds).fit(X, np.column_stack([200 * y % 360, y]))
    assert_allclose(model.noise_std_, [4, 0.02], rtol=0.25)
    assert_allclose(np.median(model.noise_at(Q), axis=0), [4, 0.02], rtol=0.25)
