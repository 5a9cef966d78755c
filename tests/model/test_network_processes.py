"""Threads, fork, and the settings that are read at import."""

import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_networks import random_network, random_points

import cgrn
from cgrn._native.threads import WORTH_SHARING, for_ranges, n_threads

NET, X = random_network(["thin_plate_spline"], centers=600), random_points(5000, 3)
SETUP = "import numpy as np, cgrn; net, x = cgrn.load('net.cgrn'), np.load('x.npy')"


@pytest.fixture
def run_with_network(run_python, tmp_path):
    """Run lines of code with `net` and `x` in a new interpreter, and return what they print."""
    NET.save(tmp_path / "net.cgrn")
    np.save(tmp_path / "x.npy", X)
    return lambda *lines, **settings: run_python("\n".join([SETUP, *lines]), **settings).stdout


@given(n_rows=st.integers(0, 3000), cost=st.integers(1, 10**5), longest=st.integers(1, 5000))
def test_ranges_cover_each_row_once(n_rows, cost, longest):
    ranges = []
    for_ranges(lambda *bounds: ranges.append(range(*bounds)), n_rows, cost, longest)
    assert sorted(row for rows in ranges for row in rows) == list(range(n_rows))
    assert max(map(len, ranges)) <= longest


@pytest.mark.skipif(n_threads() < 2, reason="needs a second thread")
def test_an_error_on_another_thread_reaches_the_caller():
    caller, has_failed = threading.current_thread(), threading.Event()

    def task(start, stop):
        if threading.current_thread() is not caller:
            has_failed.set()
            raise ZeroDivisionError
        assert has_failed.wait(60)

    with pytest.raises(ZeroDivisionError):
        for_ranges(task, 100, WORTH_SHARING)


def test_eight_threads_on_one_network_give_the_bits_of_one():
    def work(first):
        return np.hstack([NET(X[first:]), NET.hessian(X[first::8]).ravel(), NET(X[first])])

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(32)))
    for first, result in enumerate(results):
        assert_array_equal(result, work(first))


@pytest.mark.parametrize("threads", ["1", "3", "8"])
def test_the_number_of_threads_changes_no_bit(run_with_network, tmp_path, threads):
    printed = run_with_network(
        "np.savez('results', net(x), net.hessian(x), cgrn.kernel_matrix(x, x[:300]))",
        "cgrn.show_config()",
        CGRN_NUM_THREADS=threads,
    )
    assert f"threads: {threads}\n" in printed
    expected = NET(X), NET.hessian(X), cgrn.kernel_matrix(X, X[:300])
    with np.load(tmp_path / "results.npz") as results:
        for result, truth in zip(results.values(), expected, strict=True):
            assert_array_equal(result, truth)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_evaluates_the_same_on_threads_of_its_own(run_with_network):
    printed = run_with_network(
        "import os, threading",
        "before = net(x)",
        "if not os.fork():",
        "    print((net(x) == before).all(), threading.active_count())",
        "else:",
        "    print(os.wait()[1], (net(x) == before).all())",
        CGRN_NUM_THREADS="2",
    )
    assert printed.split() == ["True", "2", "0", "True"]


def test_a_network_still_works_while_the_interpreter_exits(run_with_network):
    printed = run_with_network(
        "import atexit; atexit.register(lambda: print(net(x).sum()))", CGRN_NUM_THREADS="2"
    )
    assert float(printed) == NET(X).sum()


def test_the_scalar_instruction_set_can_be_chosen_and_agrees(run_with_network, tmp_path):
    printed = run_with_network("cgrn.show_config(); np.save('y', net(x))", CGRN_ISA="scalar")
    assert f"cgrn {cgrn.__version__}\n" in printed
    assert "instruction set: scalar\n" in printed
    assert_allclose(np.load(tmp_path / "y.npy"), NET(X), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CGRN_ISA", "avx2" if platform.machine().lower() in ("aarch64", "arm64") else "neon"),
        ("CGRN_NUM_THREADS", "0"),
        ("CGRN_NUM_THREADS", "many"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_an_error(run_python, name, value):
    result = run_python("import cgrn", check=False, **{name: value})
    assert f"ValueError: {name}" in result.stderr


def test_loading_and_evaluating_import_neither_scipy_nor_scikit_learn(run_with_network):
    printed = run_with_network("net(x); net.hessian(x); import sys; print(*sys.modules)")
    assert not {"scipy", "sklearn", "cgrn.multipole"} & set(printed.split())
