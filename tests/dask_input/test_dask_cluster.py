"""Fits on worker processes that have less memory than the data takes."""

import os
import signal
from functools import partial
from unittest.mock import patch

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone

from cgrn import AdditiveNetwork, RegularizationNetwork

N_WORKERS, LIMIT = 2, 400_000_000  # bytes; the interpreter and its libraries take about half
N_CHUNKS, ROWS, INPUTS, OUTPUTS = 52, 50_000, 4, 16
rng = np.random.default_rng(0)
Q = rng.random((300, INPUTS))
RADIAL = RegularizationNetwork(centers=rng.random((20, INPUTS)), metric="euclidean")
ADDITIVE = AdditiveNetwork(centers=[np.linspace(0.1, 0.9, 8)] * INPUTS)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr("cgrn.tuned.LOADED_NUMBERS", 200)
    monkeypatch.setattr("cgrn.tuned.SAMPLE_ROWS", 1500)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS in the parent too
        # A paused worker may never resume. One that passes its limit is still killed.
        dask.config.set({"distributed.worker.memory.pause": False}),
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=LIMIT,
            local_directory=tmp_path_factory.mktemp("workers"),
            scheduler_kwargs={"dashboard": False},
            **on_loopback,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def table(n_chunks, n_rows=ROWS, on_read=lambda index: None):
    """Return X and y, whose chunks are made anew on the workers whenever they are read."""

    def chunk(block_id):
        on_read(block_id[0])
        random = np.random.default_rng(block_id[0])
        rows = random.random((n_rows, INPUTS + OUTPUTS))
        rows[:, INPUTS:] += np.sin(3 * rows[:, :1]) + rows[:, 1:2] * rows[:, 2:3]
        return rows

    shape = (n_rows,) * n_chunks, (INPUTS + OUTPUTS,)
    rows = da.map_blocks(chunk, chunks=shape, meta=np.empty((0, 0)))
    return rows[:, :INPUTS], rows[:, INPUTS:]


def assert_equals_the_fit_in_memory(model, *size):
    expected = clone(model).fit(*(part.compute(scheduler="sync") for part in table(*size)))
    assert_allclose(model.predict(Q), expected.predict(Q), rtol=0, atol=1e-9)
    assert_allclose(model.smoothing_, expected.smoothing_, rtol=1e-5)


def test_more_data_than_the_memory_limit(client):
    X, y = table(N_CHUNKS)
    assert X.nbytes + y.nbytes > LIMIT
    client.wait_for_workers(N_WORKERS)
    processes = client.run(os.getpid)
    model = clone(ADDITIVE).fit(X, y)
    assert client.run(os.getpid) == processes  # none was killed for passing its limit
    traffic = client.run(lambda dask_worker: dask_worker.data.cumulative_metrics).values()
    assert sum(worker["disk-write", "bytes"] for worker in traffic) < y.nbytes / 4  # nor spilled it
    assert_equals_the_fit_in_memory(model, N_CHUNKS)


def test_a_worker_may_be_killed_in_the_middle_of_a_pass(client, tmp_path):
    fatal_pass = 4  # it sums the kernels

    def die_once(log, index):
        if index == 7:
            with log.open("a") as stream:
                print(os.getpid(), file=stream)
            if len(log.read_text().split()) == fatal_pass:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    log = tmp_path / "reads"
    model = clone(RADIAL).fit(*table(9, 2000, partial(die_once, log)))
    client.wait_for_workers(N_WORKERS)
    assert int(log.read_text().split()[fatal_pass - 1]) not in client.run(os.getpid).values()
    assert_equals_the_fit_in_memory(model, 9, 2000)
    X = table(2, 2000)[0]
    assert_allclose(model.predict(X).compute(), model.predict(X.compute()), rtol=0, atol=1e-12)


def test_a_bad_row_on_a_worker_is_named_and_data_frames_are_predicted(client):
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    frame = dd.from_array(Q, 70, list("abcd"))
    model = clone(RADIAL).fit(frame, frame.a * frame.b)
    expected = clone(RADIAL).fit(Q, Q[:, 0] * Q[:, 1]).predict(Q)
    assert_allclose(model.predict(frame).compute(), expected, rtol=0, atol=1e-9)
    with pytest.raises(ValueError, match="`y` contains NaN in row 222"):
        model.fit(frame, frame.a.mask(frame.b == Q[222, 1]))
