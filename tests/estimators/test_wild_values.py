import numpy as np
import pytest
from numpy.testing import assert_allclose

import cgrn
from cgrn.data.observations import Observations
from cgrn.data.wild_values import find_wild_rows
from cgrn.errors import DataWarning

RANDOM = np.random.default_rng(0)
X = RANDOM.random((400, 2))
Y = np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1]) + 0.02 * RANDOM.normal(size=400)
IN_CORNER = X.sum(axis=1) > 1.6


def wild(y, points=X):
    return find_wild_rows(Observations(points, np.array(y, float)[:, None])).tolist()


@pytest.mark.parametrize(
    "kind", [cgrn.RegularizationNetwork, cgrn.AdditiveNetwork, cgrn.HyperBF, cgrn.KernelRegression]
)
def test_a_fit_is_that_without_the_wild_rows(kind):
    with pytest.warns(DataWarning, match="Rows 0, 1 were left out, for a value of `y`") as warnings:
        model = kind().fit(X[:100], np.r_[30, -1e100, Y[2:100]])
    assert len(warnings) == 1
    assert model.outliers_.tolist() == [0, 1]
    assert_allclose(model.predict(X[2:100]), kind().fit(X[2:100], Y[2:100]).predict(X[2:100]))


def test_with_the_smoothing_given_every_row_is_fitted():
    model = cgrn.RegularizationNetwork("linear", smoothing=0).fit(X, np.r_[-9999, Y[1:]])
    assert not len(model.outliers_)
    assert_allclose(model.predict(X[:1]), -9999)


@pytest.mark.parametrize(
    "values", [[6], [-9999] * 50, [30, -9999, 1e30, 50], RANDOM.uniform(50, 500, 20)]
)
def test_scattered_faults_are_found(values):
    assert wild(np.r_[values, Y[len(values) :]]) == list(range(len(values)))


@pytest.mark.parametrize("others", [10 ** (3 * Y + 3), Y > 0.5])
def test_a_code_is_found_among_decades_and_flags(others):
    assert wild(np.r_[-9999, others[1:]]) == [0]


def test_a_code_is_found_in_a_whole_region():
    assert wild(np.where(IN_CORNER, -9999, Y)) == np.flatnonzero(IN_CORNER).tolist()


@pytest.mark.parametrize(
    "y",
    [
        Y + 100 * IN_CORNER,
        np.where(IN_CORNER, 20, Y),
        Y + 30 * np.exp(-((X - 0.6) ** 2).sum(axis=1) / 0.002),
        1 / ((X[:, 0] - 0.5) ** 2 + 1e-8),
        Y > 0.95,
    ],
)
def test_jumps_peaks_poles_and_rare_ones_stay(y):
    assert wild(y) == []


def test_long_tails_are_hardly_ever_trimmed():
    random = np.random.default_rng(1)
    draws = [
        draw(n)
        for draw in (
            random.standard_normal,
            lambda n: random.lognormal(0, 2, n),
            lambda n: random.pareto(1.5, n),
            lambda n: random.negative_binomial(0.2, 0.05, n),
        )
        for n in (10, 30, 400) * 25
    ]
    assert sum(bool(wild(y, X[: len(y)])) for y in draws) <= 3


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("period", [3, 4, 5, 7])
def test_a_series_of_few_levels_is_kept(period, noise):
    t = np.arange(400.0)[:, None]
    jitter = noise * RANDOM.normal(size=400)
    assert wild(np.sin(2 * np.pi * t[:, 0] / period + 1) + jitter, t) == []
    assert wild((t[:, 0] % period == 0) + jitter, t) == []
