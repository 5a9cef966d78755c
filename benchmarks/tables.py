"""`cgrn predict` beside the script that a user of polars would write; and a survey to a map.

Each run is a new process, so its time includes the imports, and its memory is its own.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import cgrn

# Rows, the model's inputs, and the table's columns.
NARROW = (1000, 3, 3), (2_000_000, 3, 3), (8_000_000, 3, 3)
WIDE = (500_000, 20, 20), (2_000_000, 20, 20), (500_000, 3, 20), (2_000_000, 3, 20)
SCRIPT = """
import sys, cgrn, polars as pl
model, source, target = sys.argv[1:]
net = cgrn.load(model)
is_csv = source.endswith(".csv")
table = (pl.read_csv if is_csv else pl.read_parquet)(source, columns=list(net.input_names))
table = table.with_columns(f_predicted=net(table.to_numpy()))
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
    """Return the seconds and the peak MiB of a Python process, after echoing what it printed."""
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, *map(str, words)]
    *printed, figures = subprocess.check_output(
        command, text=True, stderr=subprocess.DEVNULL
    ).splitlines(True)
    print(*printed, sep="", end="")
    return tuple(map(float, figures.split()))


def compare(folder, ending, n_rows, n_inputs, n_columns, repeats):
    """Print the best of some alternating runs, after checking that both give the same numbers.

    The model is small, so that the tables take most of the time.
    """
    model = folder / "model.cgrn"
    source, ours, theirs = (folder / (name + ending) for name in ("queries", "ours", "theirs"))
    random, names = np.random.default_rng(0), [f"x{j}" for j in range(n_columns)]
    X = pl.DataFrame(random.random((100, n_inputs)), names[:n_inputs])
    y = pl.Series("f", np.sin(3 * X.to_numpy()).sum(axis=1))
    cgrn.RegularizationNetwork().fit(X, y).network_.save(model)
    queries = pl.DataFrame({name: random.random(n_rows) for name in names})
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
        f"| {ending} | {n_rows:,} | {n_inputs} of {n_columns} | {seconds:.2f} s | "
        f"{peer_seconds:.2f} s | {seconds / peer_seconds:.2f} | {memory:.0f} MiB | "
        f"{peer_memory:.0f} MiB |",
        flush=True,
    )


def narrow(shapes=NARROW, endings=(".csv", ".parquet"), repeats=3):
    """Predict tables of three columns. The shortest shows the time to start."""
    print("| Format | Rows | Columns used | cgrn | polars | Ratio | cgrn's peak | polars's peak |")
    print("|---" * 8 + "|")
    for ending in endings:
        for shape in shapes:
            with TemporaryDirectory() as name:
                compare(Path(name), ending, *shape, repeats)


def wide():
    """Predict tables of twenty columns, of which the model takes all or three."""
    narrow(WIDE)


def survey():
    """Take rio-magnetic from its file to a grid and a picture, with the default options."""
    source = Path(os.environ.get("CGRN_DATA", ""), "rio-magnetic.csv.xz")
    if not source.exists():
        print("rio-magnetic: skipped, as it is not in the folder CGRN_DATA")
        return
    roles = "--inputs", "longitude", "latitude", "--target", "total_field_anomaly_nt"
    with TemporaryDirectory() as name:
        model = Path(name, "rio.cgrn")
        for words in (
            ("fit", source, *roles, "-o", model),
            ("grid", model, "-o", model.with_suffix(".nc")),
            ("plot", model, "-o", model.with_suffix(".png")),
        ):
            seconds, memory = run("-m", "cgrn", *words)
            print(f"cgrn {words[0]}: {seconds:.1f} s, {memory:.0f} MiB", flush=True)


def main():
    """Run the suite."""
    narrow()
    wide()
    survey()
