"""Designs of a few levels, where a held-out point says little of the next reading."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cgrn

MEANS, NOISE = np.array([1, 5, 2, 9.0]), 0.3
LEVEL = np.arange(120) % 4
CATEGORY = pd.DataFrame({"a": np.array(list("abcd"))[LEVEL]})
SCATTER = NOISE * np.random.default_rng(0).normal(size=120)
ESTIMATORS = (
    cgrn.AutoNetwork,
    cgrn.LayeredNetwork,
    cgrn.HyperBF,
    cgrn.RegularizationNetwork,
    cgrn.AdditiveNetwork,
    cgrn.RidgeNetwork,
)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_replicated_category_gets_its_means_and_the_error_of_a_reading(make):
    model = make().fit(CATEGORY, MEANS[LEVEL] + SCATTER)
    mean, std = model.predict(CATEGORY[:4], return_std=True)
    assert_allclose(mean, MEANS, atol=NOISE / 2)
    assert_allclose(model.error_estimate_, NOISE, rtol=0.25)
    assert np.all((abs(mean - MEANS) < 4 * std) & (std < NOISE))


def test_an_exact_category_is_looked_up():
    assert_allclose(cgrn.AutoNetwork().fit(CATEGORY[:4], MEANS).predict(CATEGORY[:4]), MEANS, 0.02)


@pytest.mark.parametrize("make", ESTIMATORS[:2])
@pytest.mark.parametrize("n_doses", [3, 4, 6])
def test_replicated_doses_are_followed(make, n_doses):
    dose = np.linspace(-1, 1, n_doses)[np.arange(120) % n_doses, None]
    truth = 5 * dose[:, 0] ** 2
    assert_allclose(make().fit(dose, truth + SCATTER).predict(dose), truth, atol=NOISE)


def test_levels_that_are_the_groups_are_refused():
    with pytest.raises(ValueError, match="category 'a' lie in only one of the `groups`"):
        cgrn.AutoNetwork().fit(CATEGORY, MEANS[LEVEL], groups=LEVEL)


def test_a_level_may_have_no_weight():
    model = cgrn.AutoNetwork().fit(CATEGORY, MEANS[LEVEL] + SCATTER, sample_weight=LEVEL < 3)
    assert_allclose(model.predict(CATEGORY[:3]), MEANS[:3], atol=NOISE / 2)


@pytest.mark.parametrize(
    ("make", "side", "is_grouped"),
    [(cgrn.AutoNetwork, 16, False), (cgrn.LayeredNetwork, 16, False), (cgrn.AutoNetwork, 8, True)],
)
def test_bars_hold_between_the_nodes_of_an_exact_grid(make, side, is_grouped):
    def f(X):
        return np.sin(6 * X[:, 0]) * np.exp(X[:, 1])

    nodes = np.indices((side, side)).reshape(2, -1).T
    X, queries = nodes / (side - 1), np.random.default_rng(0).random((1000, 2))
    model = make().fit(X, f(X), groups=nodes[:, 0] if is_grouped else None)
    mean, std = model.predict(queries, return_std=True)
    assert np.mean(abs(mean - f(queries)) < 1.96 * std) > 0.8
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(queries, return_std=True)[1], std)


def test_a_failed_run_among_angles_is_left_out():
    X = np.random.default_rng(0).random((40, 2))
    y = (300 * X[:, 0] + 200 * X[:, 1] ** 2) % 360
    y[5] = -9999
    with pytest.warns(UserWarning, match="Row 5 was left out"):
        model = cgrn.HyperBF(outputs=cgrn.Periodic(360)).fit(X, y)
    assert model.predict(X).min() >= 0


def test_a_wrong_sign_is_refused_beside_a_category():
    x = np.random.default_rng(0).random(120)
    gradients = np.c_[0 * x, -4 * np.cos(4 * x)]
    with pytest.raises(ValueError, match="'x' contradict"):
        cgrn.HyperBF().fit(CATEGORY.assign(x=x), MEANS[LEVEL] + np.sin(4 * x), gradients=gradients)
