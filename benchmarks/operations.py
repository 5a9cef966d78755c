"""Every model and operation at three sizes, beside the nearest peer, as Markdown tables."""

import pickle
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asv_benchmarks import cases
from asv_benchmarks.cases import CASES, PREDICTED_ROWS, SIZES, python
from benchmarks import operations_peers
from benchmarks.measure import race, timed
from benchmarks.operations_peers import PEERS

_LONG = 1.0  # seconds, beyond which one call is measure enough
_SCRIPT = "-P", operations_peers.__file__  # -P: its folder's modules must not hide others


def rounded(number):
    """Return a number to two significant digits."""
    return f"{float(f'{number:.2g}'):,.10g}"


def compare(ours, theirs):
    """Return a cell with our time and how many times as fast that is, and what each returned."""
    results, seconds = zip(timed(ours), timed(theirs), strict=True)
    seconds = np.array(seconds)
    is_short = seconds < _LONG
    seconds[is_short] = race(*compress((ours, theirs), is_short), rounds=2, budget=0.03)
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, scale = next((unit, scale) for unit, scale in units if seconds[0] >= scale)
    ratio = seconds[1] / seconds[0]
    mark = "**" if ratio < 1 else ""
    return f"{rounded(seconds[0] / scale)} {unit} {mark}({rounded(ratio)}){mark}", results


def show(*cells):
    """Print a row of a table."""
    print("|", " | ".join(cells), "|", flush=True)


def start_table(*heads):
    """Print the head of a table."""
    print()
    show(*heads)
    print("|---" * len(heads) + "|")


def in_process(folder):
    """Print the errors, and the times of fitting and of using each model."""
    start_table("Model, and its peer", "Rows", "Error, % (peer's)", "Fit", *cases.USES)
    for name, case in CASES.items():
        labels = f"`{name}`, {case.problem.n_inputs}-D", PEERS[name].label, ""
        for size, label in zip(SIZES, labels, strict=True):
            X, y = case.samples(size)
            fit, models = compare(partial(cases.fit, name, X, y), partial(PEERS[name].fit, X, y))
            errors = [rounded(case.problem.error(getattr(m, "predict", m))) for m in models]
            ours, theirs = (
                cases.uses(model, case, folder / str(side)) for side, model in enumerate(models)
            )
            cells = [compare(ours[use], theirs[use])[0] for use in ours]
            show(label, f"{len(X):,}", "{} ({})".format(*errors), fit, *cells)


def in_fresh_processes(folder):
    """Print the times of importing and of the command line, the interpreter's start included."""

    def importing(statement, module):
        return compare(python(folder, "-c", statement), python(folder, "-c", f"import {module}"))[0]

    start_table("In a new process", "Import", *(f"Command, {size}" for size in SIZES))
    for name, case in CASES.items():
        script = python(folder, *_SCRIPT, "fit", name, "samples.csv", "model.pickle")
        cells = [
            compare(cases.fit_command(case, size, folder), script)[0] if case.option else ""
            for size in SIZES
        ]
        label = f"`{name}`" + (", `cgrn fit`" if case.option else "")
        show(label, importing(f"from cgrn import {name}", PEERS[name].module), *cells)

    spline = operations_peers.interpolator(*CASES["RegularizationNetwork"].samples("usual"))
    (folder / "model.pickle").write_bytes(pickle.dumps(spline))
    script = python(folder, *_SCRIPT, "predict", "model.pickle", "queries.csv", "theirs.csv")
    cells = [compare(cases.predict_command(n, folder), script)[0] for n in PREDICTED_ROWS]
    label = "`load`, `cgrn predict` on {:,}, {:,} and {:,} rows".format(*PREDICTED_ROWS)
    show(label, importing("from cgrn import load", "scipy.interpolate"), *cells)


def main():
    """Run the suite."""
    print("cgrn's time, and in brackets how many times as fast as the peer; bold where slower")
    for name, case in CASES.items():  # so that no timed fit includes an import
        cases.fit(name, *case.samples("tiny"))
        PEERS[name].fit(*case.samples("tiny"))
    with TemporaryDirectory() as folder:
        in_process(Path(folder))
        in_fresh_processes(Path(folder))
