"""Every read-only call is safe from several threads, and fits keep the process's limits."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import cgrn
from cgrn import memory, tuned
from cgrn.algebra._blas import add_gram, cholesky
from cgrn.algebra.threads import serial_blas
from cgrn.solvers._projected import Cholesky

rng = np.random.default_rng(0)
X, Q = rng.random((300, 2)), rng.random((600, 2))
Y = np.sin(4 * X) + 0.1 * rng.normal(size=X.shape)
y = Y[:, 0]

MODELS = {
    "dense": lambda: cgrn.RegularizationNetwork().fit(X, y),
    "fewer": lambda: cgrn.RegularizationNetwork(n_centers=40).fit(X, y),
    "iterative": lambda: cgrn.RegularizationNetwork(smoothing=0.01, solver="iterative").fit(X, y),
    "additive": lambda: cgrn.AdditiveNetwork().fit(X, y),
    "hyperbf": lambda: cgrn.HyperBF().fit(X[:60], y[:60]),
    "layered": lambda: cgrn.LayeredNetwork((4,)).fit(X, y),
    "ridge": lambda: cgrn.RidgeNetwork(2).fit(X, y),
    "averaging": lambda: cgrn.KernelRegression().fit(X, y),
    "interpolator": lambda: cgrn.RBFInterpolator(X, y, smoothing=0.1),
    "neighbors": lambda: cgrn.RBFInterpolator(X, y, 20, smoothing=0.1),
}
CALLS = {
    "predict": lambda model: model.predict(Q),
    "__call__": lambda model: model(Q),
    "network_": lambda model: cgrn.FastNetwork(model.network_).jacobian(Q),
    "noise_std_": lambda model: np.append(model.predict(Q, return_std=True)[1], model.noise_std_),
    "component_std": lambda model: model.component_std(0, Q[:, 0]),
    "refit": lambda model: model.refit(Y)(Q),
    "operator": lambda model: model.operator(Q).T @ (model.operator(Q) @ Y),
    "dual_kernels": lambda model: model.dual_kernels(Q),
    "loo_residuals": lambda model: model.loo_residuals(),
    "effective_dof_": lambda model: model.effective_dof_,
    "log_marginal_likelihood_": lambda model: model.log_marginal_likelihood_,
}


@pytest.fixture
def _eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("_eager_switching")
@pytest.mark.parametrize("name", MODELS)
def test_threads_get_the_answers_of_one_even_on_first_use(name, monkeypatch):
    monkeypatch.setattr(tuned, "MOST_FACTORED_SITES", 0)  # so that reports iterate too
    alone, shared = MODELS[name](), MODELS[name]()
    calls = [call for attribute, call in CALLS.items() if attribute in dir(alone)]
    expected = [call(alone) for call in calls]
    with ThreadPoolExecutor(4) as pool:
        jobs = [(k, pool.submit(call, shared)) for k, call in enumerate(calls) for _ in range(6)]
    for k, job in jobs:
        assert_allclose(job.result(), expected[k], rtol=1e-7, atol=1e-7)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("first_to_leave", [0, 1])
def test_blas_gets_its_threads_back_whichever_fit_ends_last(first_to_leave):
    entered, may_leave = ([threading.Event(), threading.Event()] for _ in range(2))

    def fit(k):
        with serial_blas():
            inside = blas_threads()
            entered[k].set()
            may_leave[k].wait()
        return inside

    # Set by a thread that then ends, so that the limit is no longer that thread's to lift.
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(threadpool_limits, 2, "blas").result()
    try:
        before = blas_threads()
        with ThreadPoolExecutor(2) as pool:
            jobs = []
            for k in 0, 1:
                jobs.append(pool.submit(fit, k))
                entered[k].wait()
            for k in first_to_leave, 1 - first_to_leave:
                may_leave[k].set()
                assert set(jobs[k].result()) <= {1}
            assert blas_threads() == before
    finally:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(limit.restore_original_limits).result()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OMP_NUM_THREADS": "64", "LOKY_MAX_CPU_COUNT": "1"}, 1),  # as under a CPU quota
        ({"OMP_NUM_THREADS": "1", "CGRN_NUM_THREADS": "3"}, 3),
    ],
)
def test_the_thread_count_follows_the_process_s_share(run_python, variables, expected):
    result = run_python("import cgrn; cgrn.show_config()", **{"CGRN_NUM_THREADS": ""} | variables)
    assert f"threads: {expected}\n" in result.stdout


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/slurm/job/step", "", ("memory.max", "memory.current", "")),
        (
            "4:memory:/slurm/job/step\n3:cpu:/",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ),
    ],
)
def test_a_job_s_memory_limit_refuses_a_fit(tmp_path, monkeypatch, membership, folder, names):
    for group, limit in ("slurm/job", 300 << 20), ("slurm/job/step", "max"):
        (path := Path(tmp_path, folder, group)).mkdir(parents=True)
        (path / names[0]).write_text(f"{limit}\n")
        (path / names[1]).write_text(f"{250 << 20}\n")
        cached = "".join(f"{names[2]}{kind}_file {25 << 20}\n" for kind in ("active", "inactive"))
        (path / "memory.stat").write_text(cached)
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_memory() == 100 << 20
    with pytest.raises(MemoryError, match=r"0.2 GiB of memory, and 0.1 GiB is available"):
        cgrn.RBFInterpolator(points := rng.random((5000, 5)), points[:, 0])


def test_squares_wider_than_one_call_to_blas_are_whole():
    n = 4096 + 384 + 37  # the trailing matrix of the first panel takes two strips too
    a, total = rng.normal(size=(3, n)), np.eye(n)
    add_gram(a, total)
    v = rng.normal(size=n)
    times = np.triu(total) @ v + v @ np.triu(total, 1)
    assert_allclose(times, v + a.T @ (a @ v), atol=1e-10)

    add_gram(a.astype(np.float32), single := np.eye(n, dtype=np.float32))
    assert_allclose(single[::61], total[::61], atol=1e-5)

    factors = Cholesky(total, np.ones((n, 1)))
    assert factors.factor(0)
    c = factors.solve(factors.reduce(v[None]))[0]
    assert np.ptp(c + a.T @ (a @ c) - v) < 1e-9  # a constant is the polynomial's


def test_a_factor_that_does_not_exist_is_reported():
    assert not cholesky(np.array([[1.0, 2.0], [2.0, 1.0]]))
