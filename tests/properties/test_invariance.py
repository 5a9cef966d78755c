"""Changes to the data, and journeys of the model, that must change no prediction."""

import ctypes
import pickle
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cgrn


def problem(seed, n_inputs, on_grid=False):
    """Return noisy samples, queries, and a generator. A grid is full of tied distances."""
    rng = np.random.default_rng(seed)
    X = rng.random((60, n_inputs))
    if on_grid:
        X = np.column_stack(np.divmod(rng.permutation(100)[:80], 10)) / 9
    y = np.sin(3 * X[:, 0]) * (1 + X[:, -1]) + 0.03 * rng.normal(size=len(X))
    return X, y, rng.random((40, n_inputs)), rng


@pytest.mark.parametrize("case", [(0, 1), (1, 2, True), (2, 3)], ids=["line", "grid", "space"])
def test_shifts_units_and_row_order_change_nothing(fit, case):
    X, y, Q, rng = problem(*case)
    shift, unit = 1e3 * rng.normal(size=X.shape[1]), 10 ** rng.uniform(-9, 9)
    level, y_unit = 1e3 * rng.normal(), 10 ** rng.uniform(-30, 30)
    rows = rng.permutation(len(X))
    moved = fit(unit * (X[rows] + shift), y_unit * (y[rows] + level))
    assert_allclose(
        moved.predict(unit * (Q + shift)) / y_unit - level, fit(X, y).predict(Q), atol=1e-6
    )


def test_repeated_rows_are_weights(fit_estimator):
    X, y, Q, rng = problem(3, 2)
    counts = rng.integers(0, 4, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), counts))
    expected = fit_estimator(X, y, counts).predict(Q)
    assert_allclose(fit_estimator(X[rows], y[rows]).predict(Q), expected, atol=1e-7)


@pytest.mark.parametrize("neighbors", [None, 15])
def test_repeated_rows_do_not_change_an_interpolant(neighbors):
    X, y, Q, rng = problem(4, 2)
    rows = rng.permutation(np.repeat(np.arange(len(X)), rng.integers(1, 4, len(X))))
    expected = cgrn.RBFInterpolator(X, y, neighbors)(Q)
    assert_allclose(cgrn.RBFInterpolator(X[rows], y[rows], neighbors)(Q), expected, atol=1e-9)


def test_every_model_survives_pickling_saving_and_export(fit_all, tmp_path, request):
    X, y, Q, _ = problem(5, 2)
    X, Q, y = 50 * X + 4e5, 50 * Q + 4e5, np.column_stack([y, 1e6 * X[:, 1]])
    terms = []
    for model in fit_all(X, y):
        expected = model.predict(Q)
        assert_array_equal(pickle.loads(pickle.dumps(model.predict))(Q), expected)
        if hasattr(model, "network_"):
            model.network_.save(tmp_path / "model.cgrn")
            network = cgrn.load(tmp_path / "model.cgrn")
            assert_array_equal(network(Q), expected)
            terms += network.terms

    # Compiling takes seconds, so one network carries the terms of them all.
    cc = request.getfixturevalue("cc")  # only now, so that the above runs without a compiler
    network, values = network.replace(terms=terms), np.empty((len(Q), 2))
    source, binary = network.export_c(tmp_path / "all")[1], tmp_path / "all.so"
    subprocess.run([cc, "-O1", "-shared", "-fPIC", source, "-o", binary, "-lm"], check=True)
    library = ctypes.CDLL(str(binary))
    library.all_eval_batch(ctypes.c_size_t(len(Q)), Q.ctypes, values.ctypes)
    assert_allclose(values, network(Q), rtol=1e-9)
    assert library.all_self_test() == 0
