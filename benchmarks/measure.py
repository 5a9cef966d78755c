"""Timing, and the real data sets."""

import os
import platform
import time
import timeit
import tracemalloc
from importlib import import_module, metadata
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info


def describe_machine():
    """Return the versions in use, and the kernels and threads of each BLAS."""
    import_module("scipy.linalg")  # which has a BLAS of its own
    versions = [f"{name} {metadata.version(name)}" for name in ("cgrn", "numpy", "scipy")]
    libraries = {
        "{internal_api} {version} with {architecture} kernels on {num_threads} threads".format_map(
            {"architecture": "its own"} | library
        )
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    return ", ".join([platform.machine(), *versions, *sorted(libraries)])


def race(*functions, rounds=3, budget=0.1):
    """Return the best seconds a call of each function.

    They take turns, so that a busy spell on the machine falls on all of them. Before each turn the
    idle threads of BLAS and OpenMP get time to stop spinning.
    """
    best = np.full(len(functions), np.inf)
    for _ in range(rounds):
        for i, function in enumerate(functions):
            time.sleep(0.12)
            once = timeit.timeit(function, number=1)
            number = max(int(0.002 / once), 1)
            repeats = timeit.repeat(function, number=number, repeat=int(budget / once / number))
            best[i] = min([best[i], once, *(seconds / number for seconds in repeats)])
    return best


def timed(function, *arguments):
    """Return what the function returns, and the seconds that it took."""
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def peak_bytes(function):
    """Return the most memory that Python and NumPy held for the call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def rmse(a, b):
    """Return the root mean square difference."""
    return float(np.sqrt(np.mean((a - b) ** 2)))


def read_table(name):
    """Return a data set from the folder named by CGRN_DATA, or say why not and return None."""
    path = Path(os.environ.get("CGRN_DATA", "")) / f"{name}.csv.xz"
    if not path.exists():
        print(f"skipped: set CGRN_DATA to the folder that holds {path.name}")
        return None
    return pd.read_csv(path)


def splits(n_rows, count):
    """Yield the training and test rows of the 90/10 splits that the literature uses."""
    random = np.random.RandomState(1)
    for _ in range(count):
        yield np.split(random.permutation(n_rows), [round(0.9 * n_rows)])
