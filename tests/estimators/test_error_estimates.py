"""`error_estimate_` against the error at new points."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

import cgrn
from cgrn.errors import DataWarning

MODELS = {
    "radial": cgrn.RegularizationNetwork(),
    "fewer": cgrn.RegularizationNetwork(n_centers=40),
    "additive": cgrn.AdditiveNetwork(),
    "average": cgrn.KernelRegression(),
    "ridge": cgrn.RidgeNetwork(2),
    "layered": cgrn.LayeredNetwork((4,)),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def random(seed=0):
    return np.random.default_rng(seed)


def f(X):
    return np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1]) + X[:, 0] ** 2


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_on_a_plain_table_it_is_the_error_of_a_new_reading(model):
    X = random().random((2400, 2))
    y = f(X) + 0.2 * random(1).normal(size=2400)
    truth = rms(model.fit(X[:400], y[:400]).predict(X[400:]) - y[400:])
    assert model.error_estimate_ == pytest.approx(truth, rel=0.15)
    assert "groups" not in model.error_note_


def test_an_error_that_a_stations_readings_share_is_neither_hidden_nor_fitted(model):
    X = random().random((80, 2)).repeat(5, axis=0) + 1e-3 * random(1).normal(size=(400, 2))
    y = f(X) + 0.3 * random(2).normal(size=80).repeat(5) + 0.01 * random(3).normal(size=400)
    Q = 0.05 + 0.9 * random(4).random((2000, 2))
    truth = np.hypot(rms(model.fit(X, y).predict(Q) - f(Q)), 0.3)
    assert truth < 0.9 * np.hypot(f(Q).std(), 0.3)
    assert truth / 1.4 < model.error_estimate_ < 1.4 * truth
    assert "whole groups" in model.error_note_


def test_given_groups_are_held_out_where_the_points_show_none():
    X, batches = np.linspace(0, 1, 400)[:, None], np.arange(400) // 20
    y, model = random(1).normal(size=20)[batches], cgrn.RegularizationNetwork(smoothing=0)
    alone = model.fit(X, y).error_estimate_
    copy = pickle.loads(pickle.dumps(model.fit(X, y, groups=batches)))
    assert copy.error_estimate_ == model.error_estimate_ > 2 * alone
    assert "20 whole groups" in copy.error_note_


@pytest.mark.parametrize("model", [cgrn.RidgeNetwork(4), cgrn.LayeredNetwork((8,))], ids=repr)
def test_a_design_that_is_matched_exactly_still_has_an_error_between_its_levels(model):
    def g(X):
        return np.sin(3 * X[:, 0]) + np.exp(X[:, 1]) + X[:, 2] * X[:, 3]

    X, Q = np.indices((3,) * 4).reshape(4, -1).T / 2, random().random((2000, 4))
    truth = rms(model.fit(X, g(X)).predict(Q) - g(Q))
    assert truth / 3 < model.error_estimate_ < 5 * truth


def test_between_two_levels_there_is_no_number_but_between_flags_there_is():
    X = np.c_[np.repeat([300.0, 400], 12), np.tile(np.linspace(0, 1, 12), 2)]
    y, model = np.sin(3 * X[:, 1]) + X[:, 0] / 100, cgrn.RegularizationNetwork()
    with pytest.warns(DataWarning, match="Input 0 has only two values"):
        assert np.isnan(model.fit(X, y).error_estimate_)
    assert model.fit(np.c_[X[:, 0] > 350, X[:, 1]], y).error_estimate_ < 0.1
    model.set_params(inputs={0: "category"})
    assert model.fit(X, y).error_estimate_ < 0.1


def test_a_categorys_levels_are_not_held_out_of_an_additive_network():
    x, level = random().random(1000), random(1).integers(5, size=1000)
    y = np.sin(4 * x) + np.array([0, 9, -4, 7, 2])[level] + 0.1 * random(2).normal(size=1000)
    model = cgrn.AdditiveNetwork(inputs={1: "category"}).fit(np.c_[x, level], y)
    assert model.error_estimate_ == pytest.approx(0.1, rel=0.1)


def test_it_survives_pickling_and_is_forgotten_by_a_new_fit(model):
    X = random().random((60, 2))
    Y = np.c_[f(X), 100 * X[:, 0]] + 0.1 * random(1).normal(size=(60, 2))
    copy = pickle.loads(pickle.dumps(model.fit(X, Y)))
    assert copy.error_estimate_ == pytest.approx(first := model.error_estimate_)
    assert first.shape == (2,)
    assert model.fit(X, 4 * Y).error_estimate_ == pytest.approx(4 * first, rel=1e-3)


def test_one_point_has_none(model):
    with pytest.warns(DataWarning, match="too few"):
        assert np.isnan(model.fit([[1.0, 2]], [3.0]).error_estimate_)


@pytest.mark.parametrize("levels", [(0, 1), (-1, 1)])
@pytest.mark.parametrize("is_half", [False, True])
def test_a_factorial_design_of_two_levels_has_none_however_it_is_coded(levels, is_half):
    runs = np.indices((2,) * 5).reshape(5, -1).T
    X = np.take(levels, runs[runs.sum(axis=1) % 2 == 0] if is_half else runs).astype(float)
    with pytest.warns(DataWarning, match="only two values"):
        assert np.isnan(cgrn.RegularizationNetwork().fit(X, f(X)).error_estimate_)


def test_a_table_of_random_flags_has_one():
    X = random().integers(2, size=(400, 10)).astype(float)
    model = cgrn.RegularizationNetwork().fit(X, X.sum(axis=1) + 0.1 * random(1).normal(size=400))
    assert model.error_estimate_ == pytest.approx(0.1, rel=0.2)
