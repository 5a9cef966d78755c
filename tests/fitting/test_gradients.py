"""The analytic gradients that HyperBF follows, against central differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn import kernel_matrix
from cgrn._native.gradients import kernel_gradients
from cgrn.data.observations import Observations
from cgrn.model.kernels import get_kernel
from cgrn.training.hyperbf.blocks import leave_out
from cgrn.training.hyperbf.candidates import MovingCenters, SiteCenters
from cgrn.training.hyperbf.levels import Band, Levels
from cgrn.training.hyperbf.optimizers import gradients, solve_batch
from cgrn.training.hyperbf.tuning import Restraints, score_metric

KERNELS = ["linear", "thin_plate_spline", "multiquadric", "gaussian", "exponential", "matern32"]

rng = np.random.default_rng(0)
TABLE = Observations(rng.normal(size=(70, 3)), rng.normal(size=(70, 2)), rng.uniform(0.5, 2, 70))
W = rng.normal(size=(2, 3))


def differences(function, at, step=1e-6):
    steps = step * np.eye(at.size).reshape(-1, *at.shape)
    slopes = [(function(at + change) - function(at - change)) / (2 * step) for change in steps]
    return np.reshape(slopes, at.shape)


@pytest.mark.parametrize(("n", "m", "rank"), [(1, 1, 1), (300, 33, 2), (5, 131, 4)])
@pytest.mark.parametrize("name", KERNELS)
def test_gradients_through_the_kernel_matrix_with_a_centre_on_a_sample(name, n, m, rank):
    random = np.random.default_rng(1)
    z, t, left, right = (random.normal(size=s) for s in [(n, rank), (m, rank), (n, 2), (2, m)])
    t[0] = z[0]

    def loss(z, t):
        return np.sum(left @ right * kernel_matrix(z, t, name))

    for factors in [(left, right), (left @ right,)]:
        by_z, by_t = kernel_gradients(get_kernel(name), z, t, *factors)
        assert_allclose(
            by_z[-5:], differences(lambda e: loss(np.vstack([z[:-5], e]), t), z[-5:]), atol=1e-5
        )
        assert_allclose(by_t, differences(lambda t: loss(z, t), t), atol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_gradients_with_the_coefficients_eliminated(name):
    offsets = np.random.default_rng(2).normal(size=(6, 2))
    offsets[:2] = 0  # these centres sit on samples
    model = MovingCenters(get_kernel(name), "full", W, TABLE.points[:6].copy(), offsets)

    def loss(**changes):
        moved, roots = model._replace(**changes), np.sqrt(TABLE.weights)[:, None]
        design = roots * kernel_matrix(TABLE.points @ moved.W.T, moved.centers, name)
        return np.linalg.lstsq(design, roots * TABLE.values)[1].sum() / 2

    by_offsets, by_W = gradients(model, solve_batch(model, TABLE, 1e-15))
    assert_allclose(
        by_offsets, differences(lambda offsets: loss(offsets=offsets), offsets), atol=2e-5
    )
    assert_allclose(by_W, differences(lambda W: loss(W=W), W), atol=2e-5)


@pytest.mark.parametrize("weight", [0, 0.4])
@pytest.mark.parametrize("name", KERNELS)
def test_gradients_of_the_leave_one_out_score(name, weight):
    model = SiteCenters(get_kernel(name), "full", W, 0.3)

    def value(**changes):
        return score_metric(model._replace(**changes), weight, TABLE)[0]

    _, found, by_W, (squares, _, _) = score_metric(model, weight, TABLE)
    assert_allclose(by_W, differences(lambda W: value(W=W), W), atol=1e-5)
    by_smoothing = differences(lambda smoothing: value(smoothing=float(smoothing)), np.array(0.3))
    assert_allclose(found, by_smoothing, atol=1e-5)
    errors = leave_out(model, TABLE, [np.arange(len(TABLE))]).errors
    assert_allclose(squares, np.sum(TABLE.weights[:, None] * errors**2) / errors.shape[1])


GROUPED = replace(TABLE, groups=np.arange(len(TABLE)) ** 2 % 7 % 5)


def test_errors_of_whole_groups_equal_refits():
    model = SiteCenters(get_kernel("matern52"), "full", W, 0.3)
    errors = leave_out(model, GROUPED, [np.arange(len(TABLE))]).errors
    K = kernel_matrix(TABLE.points @ W.T, TABLE.points @ W.T, "matern52") + 1e7  # a free constant
    for group in np.unique(GROUPED.groups):
        out, kept = GROUPED.groups == group, GROUPED.groups != group
        A = K[kept][:, kept] + np.diag(0.3 / TABLE.weights[kept])
        expected = K[out][:, kept] @ np.linalg.solve(A, TABLE.values[kept]) - TABLE.values[out]
        assert_allclose(errors[out], expected, atol=1e-5)


@pytest.mark.parametrize("n_levels", [2, 3])
@pytest.mark.parametrize("has_trend", [False, True])
def test_gradients_of_the_score_with_groups_and_restraints(has_trend, n_levels):
    rows = replace(GROUPED, points=TABLE.points.copy())
    rows.points[:, 0] = np.arange(len(rows)) % n_levels
    model = SiteCenters(get_kernel("gaussian"), "full", 2 * W, 0.03, has_trend)
    restraints = Restraints(1, Band(Levels(rows.points), rows.points), 1e-3)

    def value(**changes):
        return score_metric(model._replace(**changes), 0.4, rows, restraints)[0]

    _, found, by_W, (_, _, for_band) = score_metric(model, 0.4, rows, restraints)
    assert for_band > 0
    assert_allclose(by_W, differences(lambda W: value(W=W), model.W), rtol=1e-4, atol=1e-4)
    by_smoothing = differences(lambda smoothing: value(smoothing=float(smoothing)), np.array(0.03))
    assert_allclose(found, by_smoothing, rtol=1e-4)
