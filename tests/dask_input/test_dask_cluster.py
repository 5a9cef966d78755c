"""Fits on worker processes that have less memory than the data takes."""

import os
import signal
import tracemalloc
from functools import partial

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone

from cgrn import AdditiveNetwork, RegularizationNetwork

N_WORKERS, LIMIT = 2, 400_000_000  # bytes; the interpreter and its libraries take nearly half
N_CHUNKS, ROWS, INPUTS, OUTPUTS = 55, 50_000, 4, 16
rng = np.random.default_rng(0)
Q = rng.random((300, INPUTS))
RADIAL = RegularizationNetwork(centers=rng.random((20, INPUTS)))
ADDITIVE = AdditiveNetwork(centers=[np.linspace(0.1, 0.9, 8)] * INPUTS)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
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


def table(n_chunks, on_read=lambda index: None):
    """Return X and y, whose chunks are made anew on the workers whenever they are read."""

    def chunk(block_id):
        on_read(block_id[0])
        random = np.random.default_rng(block_id[0])
        rows = random.random((ROWS, INPUTS + OUTPUTS))
        rows[:, INPUTS:] += np.sin(3 * rows[:, :1]) + rows[:, 1:2] * rows[:, 2:3]
        return rows

    shape = (ROWS,) * n_chunks, (INPUTS + OUTPUTS,)
    rows = da.map_blocks(chunk, chunks=shape, meta=np.empty((0, 0)))
    return rows[:, :INPUTS], rows[:, INPUTS:]


def assert_equals_the_fit_in_memory(model, n_chunks):
    expected = clone(model).fit(*(part.compute(scheduler="sync") for part in table(n_chunks)))
    assert_allclose(model.predict(Q), expected.predict(Q), rtol=0, atol=1e-9)
    assert_allclose(model.smoothing_, expected.smoothing_, rtol=1e-5)


def test_more_data_than_the_memory_limit(client):
    X, y = table(N_CHUNKS)
    assert X.nbytes + y.nbytes > LIMIT
    processes = client.run(os.getpid)
    tracemalloc.start()
    model = clone(ADDITIVE).fit(X, y)
    on_client = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert on_client < 200e6  # a few copies of the sample, however many rows there are
    assert client.run(os.getpid) == processes  # none was killed for passing its limit
    traffic = client.run(lambda dask_worker: dask_worker.data.cumulative_metrics).values()
    assert sum(worker["disk-write", "bytes"] for worker in traffic) < y.nbytes / 4  # nor spilled it
    assert_equals_the_fit_in_memory(model, N_CHUNKS)


# The second pass draws the sample, and the sixth sums the kernels.
@pytest.mark.parametrize(("model", "fatal_pass"), [(RADIAL, 6), (ADDITIVE, 2)])
def test_a_worker_may_be_killed_in_the_middle_of_a_pass(client, tmp_path, model, fatal_pass):
    def die_once(log, index):
        if index == 7:
            with log.open("a") as stream:
                print(os.getpid(), file=stream)
            if len(log.read_text().split()) == fatal_pass:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    log = tmp_path / "reads"
    model = clone(model).fit(*table(9, partial(die_once, log)))
    client.wait_for_workers(N_WORKERS)
    assert int(log.read_text().split()[fatal_pass - 1]) not in client.run(os.getpid).values()
    assert_equals_the_fit_in_memory(model, 9)
    X = table(2)[0]
    assert_allclose(model.predict(X).compute(), model.predict(X.compute()), rtol=0, atol=1e-12)
