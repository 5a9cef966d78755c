"""What `RegularizationNetwork` chooses on data of which its criteria assume too much."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn import HyperBF, RegularizationNetwork, RidgeNetwork
from cgrn.errors import DataWarning


def random(seed=0):
    return np.random.default_rng(seed)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def tide(X):
    return np.cos(0.4 * X[:, 0] + X[:, 2] / 90) * np.sin(0.5 * X[:, 1])


SPACE_AND_TIME = {
    "stations": np.c_[
        random().uniform(0, 5, (25, 2)).repeat(40, 0), np.tile(np.arange(40) * 60, 25)
    ],
    "scattered": random().random((500, 3)) * [5, 5, 2400],
}


@pytest.mark.parametrize("options", [{}, {"n_centers": 200}], ids=str)
@pytest.mark.parametrize("name", SPACE_AND_TIME)
def test_time_gets_a_scale_of_its_own(name, options):
    X, Q = SPACE_AND_TIME[name], random(1).uniform([1, 1, 200], [4, 4, 2200], (500, 3))
    y = tide(X) + 0.02 * random(2).normal(size=len(X))
    model = RegularizationNetwork(**options).fit(X, y)
    by_hand = RegularizationNetwork(metric=[0.4, 0.5, 1 / 90], **options).fit(X, y)
    assert rms(model.predict(Q) - tide(Q)) < 1.3 * rms(by_hand.predict(Q) - tide(Q))


def test_learned_scales_can_be_given_back():
    X = SPACE_AND_TIME["scattered"]
    model = RegularizationNetwork().fit(X, tide(X))
    again = RegularizationNetwork(metric=model.metric_, smoothing=model.smoothing_).fit(X, tide(X))
    assert_allclose(again.predict(X + 0.1), model.predict(X + 0.1), atol=1e-8)


@pytest.mark.parametrize("unit", [40, 1e6])
def test_unlike_units_are_seen_through_noise_that_hides_them_from_a_subsample(unit):
    for seed in range(3):
        X = random(seed).random((30_000, 2))
        y = np.cos(6 * X[:, 0]) + np.sin(7 * X[:, 1]) + 4 * random(seed + 9).normal(size=len(X))
        model = RegularizationNetwork(n_centers=50).fit(X * [unit, 1], y)
        assert rms(model.predict(X * [unit, 1]) - np.cos(6 * X[:, 0]) - np.sin(7 * X[:, 1])) < 0.25


def test_a_daily_cycle_in_a_long_series_is_signal():
    t = np.arange(6000.0)
    signal = 10 * np.sin(t / 1400) + 3 * np.sin(2 * np.pi * t / 24)
    model = RegularizationNetwork().fit(t[:, None], signal + 0.3 * random().normal(size=len(t)))
    assert rms(model.predict(t[:, None]) - signal) < 0.2


@pytest.mark.parametrize("n", [60, 400, 2000])
@pytest.mark.parametrize(("period", "noise", "most"), [(4.7, 0, 0.05), (6.1, 0.3, 0.3)])
def test_a_lone_fast_oscillation_is_signal(n, period, noise, most):
    t, between = np.arange(n)[:, None], np.arange(2.5, n - 3)[:, None]
    y = np.sin(2 * np.pi * t / period) + noise * random().normal(size=(n, 1))
    model = RegularizationNetwork().fit(t, np.c_[y, random(1).normal(size=n)])
    wave, nothing = model.predict(between).T
    assert rms(wave - np.sin(2 * np.pi * between[:, 0] / period)) < most
    assert rms(nothing) < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_rare_ones_far_out_in_skewed_inputs_are_not_signal(seed):
    X = np.exp(1.2 * random(seed).normal(size=(5000, 4)))
    y = 1.0 * (random(seed + 9).random(5000) < 0.02 + 0.01 * np.minimum(X[:, 0], 5))
    model = RegularizationNetwork(inputs="linear").fit(X[:800], y[:800])
    assert rms(model.predict(X[800:]) - y[800:]) < 1.03 * y[800:].std()


@pytest.mark.parametrize(("n", "d"), [(60, 10), (150, 100), (50, 200)])
def test_noise_in_many_inputs_is_fitted_about_as_well_as_by_the_mean(n, d):
    ratios = []
    for seed in range(5):
        X, y = random(seed).normal(size=(n + 500, d)), random(seed + 9).normal(size=n + 500)
        model = RegularizationNetwork().fit(X[:n], y[:n])
        ratios.append(rms(model.predict(X[n:]) - y[n:]) / rms(y[:n].mean() - y[n:]))
    assert np.mean(ratios) < 1.03


def test_a_true_plane_in_many_inputs_is_kept():
    X = random().normal(size=(200, 30))
    model = RegularizationNetwork().fit(X[:40], X[:40].sum(axis=1))
    assert_allclose(model.predict(X), X.sum(axis=1), atol=1e-8)


@pytest.mark.parametrize("levels", [[10, 90], [10, 30, 80, 200]], ids=str)
def test_between_few_levels_the_fit_stays_near_their_band(levels):
    load = np.linspace(1, 4, 30)
    curves = np.exp(-np.outer(1 + np.divide(levels, 100), load))
    X = np.c_[np.repeat(levels, 30), np.tile(load, len(levels))]
    model = RegularizationNetwork(inputs="linear").fit(X, curves.ravel())
    for k in range(len(levels) - 1):
        between = model.predict(np.c_[np.full(30, np.mean(levels[k : k + 2])), load])
        assert (
            max((between - curves[k]).max(), (curves[k + 1] - between).max()) < 0.05 * curves.max()
        )


@pytest.mark.parametrize("estimator", [RegularizationNetwork, HyperBF, RidgeNetwork])
def test_one_moved_point_among_zeros_gets_a_message_whose_remedy_works(estimator):
    X, y = random().random((200, 2)), 1.0 * (np.arange(200) == 17)
    with pytest.warns(DataWarning, match="smoothing=0") as caught:
        estimator().fit(X, y)
    assert [warning.message.rows for warning in caught] == [[17]]
    assert_allclose(RegularizationNetwork(smoothing=0).fit(X, y).predict(X), y, atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"smoothing": 0}, {"n_centers": 60}], ids=str)
@pytest.mark.parametrize("kernel", ["gaussian", "multiquadric"])
@pytest.mark.parametrize("d", [1, 2])
def test_automatic_choices_leave_no_jitter(d, kernel, options):
    X = random().random((200, d))
    y = np.log(0.1 + X[:, 0] + X[:, -1] ** 2)
    network = RegularizationNetwork(kernel, inputs="linear", **options).fit(X, y).network_
    values = network(0.4 + 1e-9 * np.arange(300)[:, None] * np.ones(d))
    assert np.diff(values, 3).std() / np.sqrt(20) < 1e-10 * y.std()  # of white noise
    assert rms(network(X) - y) < 1e-3
