"""Each model's problem and sizes, and the operations that are timed on it.

asv tracks them across commits, and `benchmarks/operations.py` sets them beside their peers.
"""

import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cgrn

from .problems import DIRECTIONS, EFFECTS, OSCILLATOR, PLUME, TERRAIN, Problem

SIZES = ("tiny", "usual", "ten times")
_BATCH, _JACOBIANS = 10_000, 1000
USES = ("One point", f"{_BATCH:,} points", f"{_JACOBIANS:,} Jacobians", "Load")
PREDICTED_ROWS = (100, 50_000, 500_000)  # by the command line


class Case(NamedTuple):
    """A model with its defaults, and samples of a function of the kind that it is for."""

    problem: Problem
    rows: tuple[int, int, int]
    option: str | None = None  # of `cgrn fit --model`

    def samples(self, size):
        """Return points in the unit cube, and their noisy values."""
        return self.problem.samples(self.rows[SIZES.index(size)])


CASES = {
    "RBFInterpolator": Case(TERRAIN, (100, 1000, 10_000)),
    "RegularizationNetwork": Case(PLUME, (100, 500, 5000), "regularization"),
    "HyperBF": Case(OSCILLATOR, (100, 500, 5000), "hyperbf"),
    "AdditiveNetwork": Case(EFFECTS, (100, 20_000, 200_000), "additive"),
    "RidgeNetwork": Case(DIRECTIONS, (100, 2000, 20_000), "ridge"),
    "KernelRegression": Case(TERRAIN.noisy(0.2), (100, 1000, 10_000)),
}


def fit(name, X, y):
    """Return the model of this name, fitted with its defaults."""
    kind = getattr(cgrn, name)
    return kind().fit(X, y) if hasattr(kind, "fit") else kind(X, y)


def uses(model, case, path):
    """Return what a fitted model is used for, as calls by name. It is saved at `path`.

    A model with no network is pickled, and has Jacobians by forward differences.
    """
    predict, x = getattr(model, "predict", model), case.problem.queries(_BATCH)
    if network := getattr(model, "network_", None):
        network.save(path)
        jacobian, load = network.jacobian, partial(cgrn.load, path)
    else:
        Path(path).write_bytes(pickle.dumps(model, protocol=5))
        jacobian, load = partial(_differences, predict), partial(_unpickle, path)
    calls = partial(predict, x[:1]), partial(predict, x), partial(jacobian, x[:_JACOBIANS]), load
    return dict(zip(USES, calls, strict=True))


def _differences(predict, x, step=1e-7):
    shifts = step * np.eye(x.shape[1] + 1, x.shape[1], -1)
    values = predict(np.vstack([x + shift for shift in shifts])).reshape(len(shifts), -1)
    return (values[1:] - values[0]).T / step


def _unpickle(path):
    with open(path, "rb") as stream:
        return pickle.load(stream)


def python(folder, *arguments):
    """Return a call that runs a fresh interpreter in this folder."""
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)


def fit_command(case, size, folder):
    """Write samples.csv, and return the command that fits model.cgrn to it."""
    X, y = case.samples(size)
    _write_table(Path(folder, "samples.csv"), np.column_stack([X, y]), [*_names(case), "y"])
    line = f"-m cgrn fit samples.csv --target y --model {case.option} -o model.cgrn"
    return python(folder, *line.split())


def predict_command(n, folder):
    """Write queries.csv and a default model of the usual size, and return the command."""
    case = CASES["RegularizationNetwork"]
    network = fit("RegularizationNetwork", *case.samples("usual")).network_
    network.replace(input_names=_names(case)).save(Path(folder, "model.cgrn"))
    _write_table(Path(folder, "queries.csv"), case.problem.queries(n), _names(case))
    return python(folder, "-m", "cgrn", "predict", "model.cgrn", "queries.csv", "-o", "ours.csv")


def _names(case):
    return [f"x{j}" for j in range(case.problem.n_inputs)]


def _write_table(path, numbers, names):
    np.savetxt(path, numbers, "%.9g", ",", header=",".join(names), comments="")
