"""The algebra of slopes, against differences and against fits that are simply repeated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn.bases.kernels import KernelBasis
from cgrn.bases.polynomials import Polynomials
from cgrn.bases.slopes import SlopeBasis
from cgrn.data.gradients import Equations
from cgrn.data.observations import Observations
from cgrn.estimators.kernel_options import read_kernel
from cgrn.model.composites import AdditiveKernel, SumKernel, TensorKernel
from cgrn.model.kernels import get_kernel
from cgrn.selection.gradients.likelihood import Process, covariance, score_equations
from cgrn.selection.gradients.trials import solve_outputs
from cgrn.training.layers.slopes import SlopeObjective, Slopes
from cgrn.training.layers.weights import KERNELS, start_layers

H = 1e-5


def random_sites(n=9, outputs=1, columns=2):
    """Slopes in three inputs, along random directions, and a few unknown."""
    random = np.random.default_rng(0)
    gradients = random.normal(size=(n, outputs, columns))
    gradients[[1, 4], :, [0, 1]] = np.nan
    x, y = random.normal(size=(n, 3)), random.normal(size=(n, outputs))
    weights, directions = random.uniform(0.5, 2, n), random.normal(size=(n, columns, 3))
    return Observations(x, y, weights, gradients=gradients, directions=directions)


def by_differences(function, points):
    x, v = (np.ascontiguousarray(half) for half in np.hsplit(points, 2))
    slopes = (function(x + H * v) - function(x - H * v)) / (2 * H)
    return np.where(v.any(axis=1)[:, None], slopes, function(x))


@pytest.mark.parametrize(
    "kernel",
    [
        "thin_plate_spline",
        "quintic",
        "matern32",
        "multiquadric",
        TensorKernel("matern52"),
        AdditiveKernel("cubic"),
        SumKernel([1, [[1, 2, 3]]]),
    ],
)
def test_design_rows_are_the_slopes_of_the_basis(kernel):
    points = Equations.of(random_sites(), [0]).rows.points
    W, centers = np.random.default_rng(1).normal(size=(2, 3, 3))
    plain = KernelBasis.at_points(read_kernel(kernel, 3), centers, W, Polynomials(3, W[0], W))
    basis = SlopeBasis.of(plain)
    assert_allclose(basis.at(points), by_differences(plain.at, points), 1e-6, 1e-6)
    expected = by_differences(plain.polynomials.at, points)
    assert_allclose(basis.polynomials.at(points), expected, 1e-6, 1e-6)


def test_covariances_are_the_kernels_derivatives():
    block, W = Equations.of(random_sites(), [0]), np.array([[0.5, 0.2, 0], [0.1, -0.3, 0.6]])
    points = block.rows.points

    def gaussian(a, b):
        return np.exp(-np.square((a[:, None] - b) @ W.T).sum(axis=2))

    expected = by_differences(lambda a: by_differences(lambda b: gaussian(b, a), points).T, points)
    assert_allclose(covariance(get_kernel("gaussian"), W, block)[0], expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "matern32", "cubic"])
def test_the_likelihoods_gradient(kernel):
    block, random = Equations.of(random_sites(outputs=2), [0, 1]), np.random.default_rng(2)
    W, step = random.normal(size=(2, 2, 3))
    process = Process(get_kernel(kernel), 1, "full", W, noise := np.array([0.1, 0.2, 0.3]))
    _, by_W, squares, dof = score_equations(process, noise, block)
    up, down = (
        score_equations(process._replace(W=W + h * step), noise + h * step[0], block, False)
        for h in (H, -H)
    )
    change = np.vdot(by_W, step) + (dof - squares) @ step[0]
    assert_allclose(change, (up.value - down.value) / (2 * H), 1e-5)
    assert_allclose(up.dof, dof, 1e-3)


@pytest.mark.parametrize(
    ("groups", "factors"),
    [
        (None, [1, 4, 0.5]),
        (None, [1] + [1e-12] * 12),  # nearly all equations are as good as absent
        (np.arange(12) // 3, [1, 4, 0.5]),
        (np.arange(12) // 6, [1, 4, 0.5]),
    ],
)
def test_held_out_values_come_from_fits_without_the_whole_run(groups, factors):
    sites, factors, smoothing = (
        random_sites(12, 1, len(factors) - 1),
        np.array(factors),
        np.array([0.01]),
    )
    sites.groups, ones = groups, np.ones(3)
    centers = np.random.default_rng(3).normal(size=(10, 3))
    basis = KernelBasis.at_points(
        get_kernel("cubic"), centers, ones, Polynomials(1, 0 * ones, ones)
    )
    misses = solve_outputs(basis, sites, [0], factors, smoothing, 12).misses
    for label in np.unique(labels := np.arange(12) if groups is None else groups):
        rest, held = (sites.take(np.flatnonzero(m)) for m in (labels != label, labels == label))
        c, d = solve_outputs(basis, rest, [0], factors, smoothing, 1).solution[:2]
        assert_allclose(
            misses[labels == label], held.values - basis.evaluate(held.points, c, d), 1e-7
        )


@pytest.mark.parametrize("kernel", KERNELS)
def test_layers_have_the_jacobian_of_their_slopes(kernel):
    sites = random_sites(outputs=2)
    layers = start_layers(sites.points, 2, (4, 3), np.random.default_rng(4), kernel)
    slopes, weights = Slopes(sites.gradients, sites.directions), np.ones((9, 2))
    objective = SlopeObjective(layers, sites.points, sites.values, weights, slopes)
    equations, theta = Equations.of(sites, [0, 1]), layers.parameters
    roots = np.sqrt(objective._factors.T[equations.column])

    def residuals(parameters):
        fitted = by_differences(layers.with_parameters(parameters), equations.rows.points)
        return (roots * (fitted - equations.rows.values)).ravel()

    r, steps = residuals(theta), 1e-4 * np.eye(len(theta))
    J = np.column_stack([residuals(theta + h) - residuals(theta - h) for h in steps]) / 2e-4
    squares, gradient = objective._sum(theta, theta)
    objective._sum_gram(theta, is_single=False)
    assert_allclose(squares, r @ r, 1e-8)
    assert_allclose(gradient, J.T @ r, 1e-4, 1e-4)
    assert_allclose(np.tril(objective._gram), np.tril(J.T @ J), 1e-4, 1e-4)
