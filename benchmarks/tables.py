"""`cgrn predict` on long tables, beside the script that a user of polars would write.

Each run is a new process, so its time includes the imports, and its memory is its own.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import cgrn

ROWS = (500_000, 2_000_000, 8_000_000)
SCRIPT = """
import sys, cgrn, polars as pl
model, source, target = sys.argv[1:]
net = cgrn.load(model)
is_csv = source.endswith(".csv")
table = (pl.read_csv if is_csv else pl.read_parquet)(source)
table = table.with_columns(f_predicted=net(table.select(net.input_names).to_numpy()))
(table.write_csv if is_csv else table.write_parquet)(target)
"""
# A child starts with its parent's peak memory, so a small process stands between.
MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:]), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)
"""


def run(*words):
    """Return the seconds and the peak MiB of a Python process."""
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, *map(str, words)]
    return tuple(
        map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
    )


def compare(folder, n_rows, ending, repeats):
    """Print the best of some alternating runs, after checking that both give the same numbers."""
    model, source, ours, theirs = (folder / name for name in ("m.cgrn", "q", "ours", "theirs"))
    source, ours, theirs = (path.with_suffix(ending) for path in (source, ours, theirs))
    queries = pl.DataFrame(np.random.default_rng(1).random((n_rows, 3)), ["x", "y", "z"])
    (queries.write_csv if ending == ".csv" else queries.write_parquet)(source)
    runs = []
    for _ in range(repeats):
        for path in ours, theirs:
            path.unlink(missing_ok=True)
        command = run("-m", "cgrn", "predict", model, source, "-o", ours)
        runs.append([command, run("-c", SCRIPT, model, source, theirs)])
    scan = pl.scan_csv if ending == ".csv" else pl.scan_parquet
    answers = [scan(path).select("f_predicted").collect() for path in (ours, theirs)]
    np.testing.assert_allclose(*answers, atol=1e-12)
    (seconds, memory), (peer_seconds, peer_memory) = np.min(runs, axis=0)
    print(
        f"| {n_rows:,} | {ending} | {seconds:.2f} s | {peer_seconds:.2f} s | "
        f"{seconds / peer_seconds:.2f} | {memory:.0f} MiB | {peer_memory:.0f} MiB |",
        flush=True,
    )


def main(sizes=ROWS, endings=(".csv", ".parquet"), repeats=3):
    """The model is small, so that the tables take most of the time."""
    X = np.random.default_rng(0).random((100, 3))
    network = cgrn.RegularizationNetwork().fit(X, np.sin(3 * X).prod(axis=1)).network_
    print("| Rows | Format | cgrn predict | polars | Ratio | cgrn's peak | polars's peak |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as name:
        network.replace(input_names=list("xyz"), output_names=["f"]).save(Path(name, "m.cgrn"))
        for ending in endings:
            for n_rows in sizes:
                compare(Path(name), n_rows, ending, repeats)
