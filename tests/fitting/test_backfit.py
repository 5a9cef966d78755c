import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

import cgrn
from cgrn._native.sweep import METRICS, sweep
from cgrn.data.observations import Observations
from cgrn.model.kernels import BY_CODE, RADIAL, get_kernel
from cgrn.training.hyperbf.optimizers import backfit

GAUSSIAN = get_kernel("gaussian")
KERNELS = [
    kernel
    for kernel in (kernel for kernel in BY_CODE.values() if kernel.kind == RADIAL)
    if kernel.order < 3
]


def predict(kernel, x, W, centers, coefficients):
    return cgrn.kernel_matrix(x @ W.T, centers, kernel.name) @ coefficients


def problem(n=45, d=3, rank=3, m=4, q=2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, d))
    y = np.sin(x @ rng.normal(size=(d, q)))
    W = rng.normal(size=(rank, d)) / 2
    return x, y, (W, x[:m] @ W.T, rng.normal(size=(m, q)) / 10)


def run(x, y, model, weights=None, kernel=GAUSSIAN, sweeps=1, **options):
    options = {"move_centers": True, "metric": "fixed", "n_steps": 40} | options
    for seed in range(sweeps):
        how = (options | {"seed": options.get("seed", seed)}).values()
        *model, loss = backfit(kernel, Observations(x, y, weights), *model, *how)
    return model, loss


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("rank", [2, 3])
def test_the_loss_is_that_of_the_model_and_falls(kernel, metric, rank):
    x, y, model = problem(rank=rank)
    weights = np.linspace(0, 3, len(x))
    losses = [weights @ ((y - predict(kernel, x, *model)) ** 2).sum(axis=1)]
    for seed in range(3):
        model, loss = run(x, y, model, weights, kernel, metric=metric, seed=seed)
        assert_allclose(loss, weights @ ((y - predict(kernel, x, *model)) ** 2).sum(axis=1))
        losses.append(loss)
    assert (np.diff(losses) < 0).all()


@pytest.mark.parametrize("n", [7, 32, 33, 200])
def test_one_unit_is_recovered(n):
    x, _, _ = problem(n, d=2)
    truth = np.eye(2), np.array([[0.5, -0.3]]), np.array([[2.0, -1.0]])
    start = np.eye(2), np.zeros((1, 2)), np.zeros((1, 2))
    model, _ = run(x, predict(GAUSSIAN, x, *truth), start, n_steps=2000)
    for found, expected in zip(model, truth, strict=True):
        assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("metric", "A"),
    [("scalar", 0.6 * np.eye(2)), ("diagonal", np.diag([0.5, 2])), ("full", [[1, 0.6], [0, 0.7]])],
)
def test_the_metric_is_recovered_and_carries_the_centres(metric, A):
    x, _, (W, centers, coefficients) = problem(200, d=2, rank=2)
    y = predict(GAUSSIAN, x, A @ W, centers @ np.transpose(A), coefficients)
    start = W, centers, coefficients
    (found, moved, held), _ = run(x, y, start, move_centers=False, metric=metric, n_steps=3000)
    assert_allclose(found.T @ found, (A @ W).T @ (A @ W), atol=1e-3)
    assert_allclose(moved, x[:4] @ found.T)
    assert_array_equal(held, coefficients)


@pytest.mark.parametrize("metric", ["fixed", "scalar", "diagonal"])
def test_only_the_permitted_factors_change(metric):
    x, y, model = problem(rank=2)
    factors = run(x, y, model, metric=metric)[0][0] / model[0]
    assert_allclose(factors, factors[:, :1].repeat(3, axis=1))
    assert np.isclose(*factors[:, 0]) == (metric != "diagonal")
    assert (factors == 1).all() == (metric == "fixed")


def test_a_wide_metric_turns_to_the_hidden_direction():
    x, _, _ = problem(200, d=4)
    hidden = np.array([[0.5, 0.5, -0.5, 0.5]])
    y = np.exp(-((x @ hidden.T - 0.4) ** 2))
    start = np.eye(1, 4), np.zeros((1, 1)), np.ones((1, 1))
    (W, _, _), _ = run(x, y, start, metric="full", n_steps=200, sweeps=15)
    assert subspace_angles(W.T, hidden.T)[0] < 1e-3


def test_weights_act_as_repeats():
    x, y, model = problem()
    counts = 1 + np.arange(len(x)) % 3
    weighted, _ = run(x, y, model, 1.0 * counts, metric="full")
    repeated, _ = run(x.repeat(counts, axis=0), y.repeat(counts, axis=0), model, metric="full")
    for a, b in zip(weighted, repeated, strict=True):
        assert_allclose(a, b)


def test_a_seed_gives_one_result_and_the_arguments_stay():
    x, y, model = problem()
    losses = [run(x, y, model, metric="full", seed=seed)[1] for seed in (0, 0, 1)]
    assert losses[0] == losses[1] != losses[2]
    for given, original in zip(model, problem()[2], strict=True):
        assert_array_equal(given, original)


def test_no_unit_fits_an_outlier_with_its_tail():
    x = np.linspace(-10, 10, 41)[:, None]
    start = np.eye(1), np.array([[10.0]]), np.zeros((1, 1))
    (_, centers, coefficients), _ = run(x, 1.0 * (x == 10), start, n_steps=500)
    # The loss falls all the way to infinity. The unit stops where its square is 1e-6.
    assert_allclose(centers, 10 + np.sqrt(np.log(1e6) / 2), atol=0.01)
    assert coefficients.item() <= 1e3


def test_a_growing_unit_stays_near_the_samples():
    x = np.linspace(-1, 1, 20)[:, None]
    start = np.eye(1), np.zeros((1, 1)), np.zeros((1, 1))
    (_, centers, _), _ = run(x, np.ones_like(x), start, kernel=get_kernel("cubic"), n_steps=500)
    assert abs(centers.item()) <= 2


def test_another_thread_runs_and_can_interrupt_between_units(interrupt_when):
    x, y, (_, centers, coefficients) = problem(n=2000, m=2000)
    before = coefficients.copy()
    interrupt_when(lambda: coefficients[0, 0] != before[0, 0])
    with pytest.raises(KeyboardInterrupt):
        sweep(GAUSSIAN, x, y, None, centers, coefficients, True, "fixed", 5000, 0)
    assert_array_equal(coefficients[-100:], before[-100:])


def test_no_samples_are_refused():
    x, y, (W, centers, coefficients) = problem()
    with pytest.raises(ValueError, match="0 samples"):
        run(x[:0], y[:0], (W, centers, coefficients))
