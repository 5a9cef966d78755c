"""The direct solvers and the scores, against their definitions in dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize
from scipy.interpolate import RBFInterpolator

from cgrn import RegularizationNetwork, kernel_matrix
from cgrn.solvers._banded import Banded
from cgrn.solvers._projected import Cholesky


@pytest.mark.parametrize("kind", [Cholesky, Banded])
@pytest.mark.parametrize(("n", "k"), [(1, 0), (3, 3), (9, 1), (10, 0), (17, 6), (50, 3), (401, 7)])
def test_solvers_match_the_saddle_point_system(kind, n, k):
    rng = np.random.default_rng(n)
    root, P, values = rng.normal(size=(n, n)), rng.normal(size=(n, k)), rng.normal(size=(2, n))
    A = root @ root.T / n - P @ P.T  # positive definite only where P'c = 0
    inverse = np.linalg.inv(np.block([[A + 0.3 * np.eye(n), P], [P.T, np.zeros((k, k))]]))
    contrasts = linalg.null_space(P.T) if k else np.eye(n)

    solver = kind(np.triu(A) + np.tril(np.full((n, n), np.nan), -1), P)
    assert solver.factor(0.3)
    c = solver.solve(solver.reduce(values))
    d = solver.expand(c, values)
    assert_allclose(np.hstack([c, d]), values @ inverse[:n], atol=1e-10)
    expected = np.linalg.slogdet(contrasts.T @ (A + 0.3 * np.eye(n)) @ contrasts)[1]
    assert_allclose(solver.log_determinant(), expected, atol=1e-9)
    if kind is Banded:
        assert_allclose(solver.inverse_trace(), np.trace(inverse[:n, :n]), atol=1e-9)
    if kind is Cholesky:
        assert_allclose(solver.inverse_diagonal(), np.diag(inverse)[:n], atol=1e-10)


@pytest.mark.parametrize("kind", [Cholesky, Banded])
def test_an_indefinite_matrix_is_reported(kind):
    assert not kind(np.diag([1.0, -1.0, 2.0]), np.empty((3, 0))).factor(0.5)


@pytest.mark.parametrize("criterion", ["gcv", "reml"])
def test_the_chosen_smoothing_minimises_the_score_of_the_unmerged_rows(criterion):
    rng = np.random.default_rng(3)
    X = rng.random((60, 2))[rng.integers(0, 60, 90)]
    y = np.sin(5 * X[:, 0]) + 0.2 * rng.normal(size=90)
    contrasts = linalg.null_space(np.insert(X, 0, 1, axis=1).T)
    K, b = contrasts.T @ kernel_matrix(X, X, "thin_plate_spline") @ contrasts, contrasts.T @ y

    def score(exponent):
        if criterion == "gcv":
            hat = RBFInterpolator(X, np.eye(90), smoothing=10**exponent)(X)
            return np.sum((y - hat @ y) ** 2) / (90 - np.trace(hat)) ** 2
        covariance = K + 10**exponent * np.eye(87)
        return 87 * np.log(b @ np.linalg.solve(covariance, b)) + np.linalg.slogdet(covariance)[1]

    best = 10 ** optimize.minimize_scalar(score, bounds=(-4, 1)).x
    model = RegularizationNetwork(smoothing=criterion, normalize=False).fit(X, y)
    assert_allclose(model.smoothing_, best, rtol=0.02)  # half a step of the grid
