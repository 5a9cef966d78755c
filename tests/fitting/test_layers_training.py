"""Training layered networks on plain arrays."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn.training.layers.descent import train
from cgrn.training.layers.weights import KERNELS, resize, start_layers

X = np.random.default_rng(0).uniform(-1.7, 1.7, (400, 2))
Y = np.column_stack([np.sin(X[:, 0]) * X[:, 1], np.cos(X[:, 0] + X[:, 1])])


def trained(widths, y=Y, weights=None, kernel=KERNELS[0], **options):
    random = np.random.default_rng(0)
    start = start_layers(X, y.shape[1], widths, random, kernel)
    return train(start, X, y, weights, random=random, **{"max_steps": 40} | options)


def jacobian(layers, x):
    """By complex steps through the formulas, (rows x outputs, parameters)."""
    columns = []
    for step in 1e-30j * np.eye(len(layers.parameters)):
        h, (*hidden, last) = x, layers.with_parameters(layers.parameters + step).matrices
        for matrix in hidden:
            z = h @ matrix[:, :-1].T - matrix[:, -1]
            h = np.sqrt(1 + z**2) if layers.kernel == "multiquadric" else z / np.sqrt(1 + z**2)
        columns.append((h @ last[:, :-1].T - last[:, -1]).imag.ravel() / 1e-30)
    return np.transpose(columns)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [1, 100, 3300])
def test_sums_over_lanes_match_the_jacobian(kernel, n):
    random = np.random.default_rng(1)
    x, y, weights = random.normal(size=(n, 2)), random.normal(size=(n, 3)), random.random((n, 3))
    layers = start_layers(X, 3, (4, 3), random, kernel)
    J, r, sums = jacobian(layers, x), (layers(x) - y).ravel(), layers.sums()
    squares, gradient = sums.gradient(layers.parameters, layers.parameters, x, y, weights)
    assert squares == pytest.approx(weights.ravel() @ r**2, rel=1e-13)
    assert_allclose(gradient, (weights.ravel() * r) @ J, atol=1e-13 * n)
    for is_single, tolerance in (False, 1e-13), (True, 1e-5):
        sums.gram(layers.parameters, x, weights, is_single, gram := np.empty((len(J.T),) * 2))
        assert_allclose(np.tril(gram), np.tril((J.T * weights.ravel()) @ J), atol=tolerance * n)


@pytest.mark.parametrize("kernel", KERNELS)
def test_resizing_keeps_the_function(kernel):
    layers, random = trained((6, 6), kernel=kernel).layers, np.random.default_rng(1)
    wider = resize(layers, (9, 7), X, random)
    assert wider.widths == (9, 7)
    assert_allclose(wider(X), layers(X), atol=1e-12)
    assert_allclose(resize(wider, (6, 6), X, random)(X), layers(X), atol=1e-9)
    with pytest.raises(ValueError, match="number of layers"):
        resize(layers, (6,), X, random)


def test_entries_of_no_weight_are_ignored():
    is_known = np.random.default_rng(1).random(Y.shape) < 0.7
    layers = trained((8, 8), np.where(is_known, Y, 50), 1.0 * is_known).layers
    assert np.std(layers(X) - Y) < 2e-3


def test_aiming_at_the_worst_error_lowers_it():
    by_mean = trained((6,)).layers
    by_worst = train(by_mean, X, Y, random=np.random.default_rng(0), worst=True, max_steps=40)
    assert by_worst.error == pytest.approx(abs(by_worst.layers(X) - Y).max())
    assert by_worst.error < 0.7 * abs(by_mean(X) - Y).max()


def test_each_limit_ends_training():
    assert trained((6,), max_steps=3).n_steps == 3
    assert trained((6,), deadline=0).n_steps == 0
    assert trained((6,), error=lambda layers: 1.0, patience=5).n_steps == 5
    reached = trained((8, 8), goal=0.05)
    assert 0.01 < reached.error <= 0.05


def test_memory_does_not_grow_with_rows_times_weights():
    random = np.random.default_rng(0)
    x = random.normal(size=(100_000, 2))
    start, y = start_layers(x, 1, (12, 12), random), np.sin(x[:, :1])
    tracemalloc.start()
    train(start, x, y, random=random, max_steps=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(x) * len(start.parameters) / 10


def test_the_number_of_threads_changes_no_bit():
    program = """
import numpy as np
from cgrn.training.layers.descent import train
from cgrn.training.layers.weights import start_layers
random = np.random.default_rng(0)
x = random.normal(size=(7000, 2))
done = train(start_layers(x, 2, (12, 12), random), x, np.sin(x), random=random, max_steps=8)
print(done.layers.parameters.tobytes().hex())
"""
    one, three = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"CGRN_NUM_THREADS": count}
        )
        for count in "13"
    )
    assert len(one) > 1000
    assert one == three
