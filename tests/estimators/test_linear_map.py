"""Deviations, likelihoods, dual kernels, operators and refits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from cgrn import AdditiveKernel, RegularizationNetwork, kernel_matrix

rng = np.random.default_rng(0)
X, Q = rng.random((120, 3)), rng.random((50, 3))
X[110:] = X[:10]
Y = np.sin(4 * X[:, :2]) * X[:, 2:] + [0.05, 0.2] * rng.normal(size=(120, 2))
WEIGHTS = rng.choice([0, 0.5, 1, 3], 120)


@pytest.fixture(
    params=[{}, {"n_centers": 30}, {"kernel": AdditiveKernel("cubic", 1)}],
    ids=["exact", "fewer", "additive"],
)
def model(request):
    return RegularizationNetwork(smoothing=0.01, normalize=False, **request.param)


@pytest.mark.parametrize("centers", ["auto", X[:110]])
def test_deviations_and_likelihood_equal_a_gaussian_process(centers):
    x, y = X[:110], Y[:110, 0]
    model = RegularizationNetwork("gaussian", 0.02, 3, -1, centers=centers, normalize=False).fit(
        x, y
    )
    kernel = ConstantKernel(model.signal_std_**2) * RBF(1 / (3 * np.sqrt(2)))
    process = GaussianProcessRegressor(kernel, alpha=model.noise_std_**2, optimizer=None).fit(x, y)
    queries = Q if isinstance(centers, str) else x  # fewer centres span the prior only there
    assert_allclose(
        model.predict(queries, return_std=True), process.predict(queries, True), atol=1e-8
    )
    assert_allclose(model.log_marginal_likelihood_, process.log_marginal_likelihood())
    free_scale = ConstantKernel() * (
        RBF(1 / (3 * np.sqrt(2)), "fixed") + WhiteKernel(0.02, "fixed")
    )
    best = GaussianProcessRegressor(free_scale).fit(x, y).kernel_.k1.constant_value
    assert_allclose(model.signal_std_**2, best, rtol=1e-3)


@pytest.mark.parametrize("options", [{}, {"n_centers": 90}])
def test_intervals_cover_draws_from_the_prior(options):
    random = np.random.default_rng(1)
    points = random.random((400, 2))
    root = np.linalg.cholesky(kernel_matrix(points, points, "gaussian", 3) + 1e-10 * np.eye(400))
    truth = 5 * root @ random.normal(size=(400, 60))
    model = RegularizationNetwork("gaussian", "reml", 3, normalize=False, **options)
    model.fit(points[:200], truth[:200] + 0.5 * random.normal(size=(200, 60)))
    mean, std = model.predict(points[200:], return_std=True)
    assert 0.93 < np.mean(abs(mean - truth[200:]) < 1.96 * std) < 0.97
    assert_allclose(model.noise_std_.mean(), 0.5, rtol=0.03)


def test_the_noise_level_counts_replicates():
    points = np.repeat(X[:8], 50, axis=0)
    y = points[:, 0] ** 2 + 0.3 * np.random.default_rng(1).normal(size=400)
    assert_allclose(RegularizationNetwork().fit(points, y).noise_std_, 0.3, rtol=0.1)


def test_a_refit_equals_a_new_fit(model):
    refitted = model.fit(X, Y[:, 0], WEIGHTS).refit(Y + 100)
    assert_allclose(refitted(Q), clone(model).fit(X, Y + 100, WEIGHTS).predict(Q), atol=1e-8)


def test_dual_kernels_give_the_predictions_and_reproduce_the_null_space(model):
    b = model.fit(X, Y, WEIGHTS).dual_kernels(Q)
    assert_allclose(b @ Y, model.predict(Q), atol=1e-9)
    assert_allclose(b @ np.insert(X, 0, 1, axis=1), np.insert(Q, 0, 1, axis=1), atol=1e-9)
    assert b.min() < 0
    assert not b[:, WEIGHTS == 0].any()


def test_the_operator_and_its_transpose(model):
    operator, b = model.fit(X, Y, WEIGHTS).operator(Q), model.dual_kernels(Q)
    assert_allclose(operator @ Y, b @ Y, atol=1e-9)
    assert_allclose(operator.T @ Q, b.T @ Q, atol=1e-9)
    assert_allclose(Q[:, 0] @ (operator @ Y[:, 0]), (operator.T @ Q[:, 0]) @ Y[:, 0])


@pytest.mark.parametrize("options", [{"smoothing": 0}, {"smoothing": 0, "n_centers": 20}])
def test_rigid_motions_are_reproduced(options):
    def displacement(points):
        return Rotation.from_rotvec([0.3, -1, 0.5]).apply(points) + 7 - points

    model = RegularizationNetwork(**options).fit(X, np.zeros_like(X))
    assert_allclose(model.refit(displacement(X))(3 * Q), displacement(3 * Q), atol=1e-10)


def test_outputs_with_their_own_smoothing_have_their_own_maps():
    model = RegularizationNetwork().fit(X, Y)
    assert_allclose(model.refit(Y)(Q), model.predict(Q), atol=1e-9)
    assert_allclose(model.dual_kernels(Q, 1) @ Y[:, 1], model.predict(Q)[:, 1], atol=1e-9)
    with pytest.raises(ValueError, match="give `output`"):
        model.operator(Q)


def test_factors_are_made_once_and_left_out_of_pickles(monkeypatch):
    model = RegularizationNetwork(smoothing=0.01).fit(X, Y)
    size, expected = len(pickle.dumps(model)), model.refit(Y)(Q)
    assert len(pickle.dumps(model)) == size
    monkeypatch.setattr("cgrn.solvers.dense.SaddleLU", None)
    assert_allclose(model.refit(2 * Y)(Q), 2 * expected)


def test_a_refit_that_would_be_wrong_is_refused():
    with pytest.raises(ValueError, match="chosen for a constant"):
        RegularizationNetwork().fit(X, np.zeros(120)).refit(Y[:, 0])
    with pytest.raises(np.linalg.LinAlgError, match="ill-conditioned"):
        RegularizationNetwork("gaussian", 0, 0.1).fit(X, X[:, 0]).refit(Y[:, 0])
    table = pd.DataFrame(Y, columns=["u", "v"])
    with pytest.raises(ValueError, match="columns of `y`"):
        RegularizationNetwork().fit(X, table).refit(table[["v", "u"]])


def test_too_few_rows_give_no_error_bars():
    assert np.isnan(RegularizationNetwork().fit(X[:4], Y[:4]).predict(Q, return_std=True)[1]).all()
