"""Ctrl-C is obeyed and leaves nothing behind, and memory stays flat. Nothing here is timed."""

import sys
import threading
import traceback

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info

import cgrn
from cgrn.solvers._projected import Cholesky


def samples(n, n_inputs):
    rng = np.random.default_rng(0)
    X = rng.random((n, n_inputs))
    return X, np.sin(4 * X[:, 0]) * X[:, 1] + 0.05 * rng.normal(size=n)


def is_running(function):
    stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
    return any(frame.f_code.co_qualname == function for frame, _ in stack)


@pytest.mark.parametrize(
    ("model", "shape", "stage"),
    [
        (cgrn.RegularizationNetwork(), (3000, 4), "_choose_and_solve"),
        (cgrn.RegularizationNetwork(smoothing=0.1), (50_000, 2), "IterativeSolver._solve"),
        (cgrn.RegularizationNetwork(n_centers=500), (100_000, 4), "sum_blocks"),
        (cgrn.HyperBF(), (20_000, 4), "search"),
        (cgrn.AdditiveNetwork(), (100_000, 60), "sum_blocks"),
        (cgrn.RidgeNetwork(30), (20_000, 10), "RidgeModel.improve"),
        (cgrn.KernelRegression(), (50_000, 3), "search_width"),
    ],
)
def test_an_interrupted_fit_leaves_no_model_and_can_be_repeated(
    interrupt_when, model, shape, stage
):
    X, y = samples(*shape)
    model, small = clone(model), (X[:40, :2], y[:40])
    expected, libraries = model.fit(*small).predict(X[:9, :2]), threadpool_info()
    interrupt_when(lambda: is_running(stage))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X[:9])
    assert threadpool_info() == libraries
    assert_array_equal(model.fit(*small).predict(X[:9, :2]), expected)


def test_a_factorisation_stops_part_of_the_way(interrupt_when):
    matrix = 4 * np.eye(5000)
    solver = Cholesky(matrix, np.empty((5000, 0)))
    interrupt_when(lambda: matrix[0, 0] == 2)
    with pytest.raises(KeyboardInterrupt):
        solver.factor(0.0)
    assert matrix[-1, -1] == 4


def test_a_batch_stops_part_of_the_way(interrupt_when):
    network = cgrn.RBFInterpolator(*samples(2000, 4), smoothing=1.0).network_
    queries, values = np.zeros((2_000_000, 4)), np.full(2_000_000, np.nan)
    interrupt_when(lambda: not np.isnan(values[0]))
    with pytest.raises(KeyboardInterrupt):
        network(queries, out=values)
    assert np.isnan(values[-1])


def test_memory_is_flat_over_a_million_calls_and_a_thousand_loads(run_python, tmp_path):
    cgrn.RBFInterpolator(*samples(300, 3), smoothing=1.0).network_.save(tmp_path / "model.cgrn")
    # In a new process, where no freed memory can hide a leak. The resident size counts C's too.
    growth = run_python("""
        from contextlib import suppress
        import numpy as np, psutil, cgrn

        network, x, batch = cgrn.load("model.cgrn"), np.ones(3), np.ones((2, 3))
        damaged = network.to_bytes()[:-1]

        def work(n_loads):
            for _ in range(n_loads):
                loaded = cgrn.load("model.cgrn")
                loaded(x), loaded.terms
                with suppress(ValueError):
                    cgrn.Network.from_bytes(damaged)
                for _ in range(200):
                    network(x), network([0, 1, 2]), network(batch)
                    network.jacobian(x), network.hessian(x)
            return psutil.Process().memory_info().rss

        before = work(50)
        print(work(1000) - before)
    """).stdout
    assert int(growth) < 1_000_000  # a byte a call, or a tenth of each file
