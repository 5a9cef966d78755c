"""`LayeredNetwork` beside `HyperBF` and scikit-learn's perceptron: error, fit time and a C call."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cgrn
from asv_benchmarks.problems import Problem
from benchmarks.embedding_calls import Program, race
from benchmarks.measure import read_table, rmse, splits, timed
from cgrn.algebra.threads import serial_blas
from cgrn.training.layers.descent import train
from cgrn.training.layers.objective import step_work
from cgrn.training.layers.weights import start_layers

N_SAMPLES, N_TESTED = 4096, 20_000


def _between(u, low, high):
    return low + u * (high - low)


def _circuit(*u):
    """The OTL circuit of Surjanovic and Bingham's Virtual Library of Simulation Experiments."""
    ranges = (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    r_b1, r_b2, r_f, r_c1, r_c2, beta = map(_between, u, *zip(*ranges, strict=True))
    base, load = 12 * r_b2 / (r_b1 + r_b2), beta * (r_c2 + 9)
    return (load * (base + 0.74 + 0.74 * r_f / r_c1) + 11.35 * r_f) / (load + r_f)


def _piston(*u):
    """The cycle time of that library's piston."""
    ranges = (30, 60), (5e-3, 0.02), (2e-3, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296), (340, 360)
    mass, area, v0, spring, p0, ambient, t0 = map(_between, u, *zip(*ranges, strict=True))
    force, energy = p0 * area + 19.62 * mass - spring * v0 / area, p0 * v0 * ambient / t0
    volume = area * (np.sqrt(force**2 + 4 * spring * energy) - force) / (2 * spring)
    return 2 * np.pi * np.sqrt(mass / (spring + energy * (area / volume) ** 2))


def _front(a, b, c, d):
    position = 0.3 * (1 + b**2) + 0.15 * np.sin(3 * c)
    return (1 + d) * np.tanh(12 * (a - position))


def _ripples(a, b, c, d, e):
    bump = np.sin(6 * a * b) * np.exp(-3 * (c - 0.4) ** 2)
    return bump + np.sqrt(d + 0.05 + e**2) * np.cos(5 * c * e)


PROBLEMS = {
    "circuit": Problem(_circuit, 6),
    "piston": Problem(_piston, 7),
    "front": Problem(_front, 4),
    "ripples": Problem(_ripples, 5),
}


def perceptron():
    """Return scikit-learn's two layers of 16 at their most accurate: tanh units, by L-BFGS."""
    limits = {"max_iter": 3000, "max_fun": 10**5, "tol": 0}
    network = MLPRegressor(
        hidden_layer_sizes=(16, 16),
        activation="tanh",
        solver="lbfgs",
        alpha=0,
        random_state=0,
        **limits,
    )
    # Its stopping test is absolute once the loss is under 1, so y is scaled up.
    scale = {"func": lambda y: 10 * y, "inverse_func": lambda y: y / 10}
    inner = TransformedTargetRegressor(make_pipeline(StandardScaler(), network), **scale)
    return TransformedTargetRegressor(inner, transformer=StandardScaler())


def _nanoseconds(network):
    # Signs do not change the time, and sums that cancel would fail the program's check of values.
    terms = [term._replace(coefficients=abs(term.coefficients)) for term in network.terms]
    network = network.replace(terms=terms)
    with tempfile.TemporaryDirectory() as folder:
        return race([Program(Path(folder, "model"), network).exported()])[0]["independent"]


def _report(name, model, X, y, queries, truth, unit):
    is_peer = isinstance(model, TransformedTargetRegressor)  # its small products want one thread
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        serial_blas(is_peer),
    ):
        _, seconds = timed(model.fit, X, y)
    line = f"{name:28} {rmse(model.predict(queries), truth) / unit:9.3g} {seconds:6.1f} s"
    if hasattr(model, "network_"):
        line += f" {_nanoseconds(model.network_):7.1f} ns, estimate"
        line += f" {model.error_estimate_ / unit:.3g}, {model.network_.summary}"
    print(line, flush=True)


def _on_functions(models):
    print(f"RMSE over the spread from {N_SAMPLES:,} Sobol samples, fit time, an exported call")
    for name, problem in PROBLEMS.items():
        X, queries = (
            qmc.Sobol(problem.n_inputs, seed=0).random(N_SAMPLES),
            problem.queries(N_TESTED),
        )
        y, truth = problem.truth(X), problem.truth(queries)
        for label, model in models.items():
            _report(f"{name}, {label}", model, X, y, queries, truth, truth.std())


def fixed():
    """Two layers of 16, trained by each library."""
    _on_functions({"(16, 16)": cgrn.LayeredNetwork((16, 16)), "MLPRegressor": perceptron()})


def defaults():
    """With no options, beside `HyperBF`."""
    _on_functions({"LayeredNetwork": cgrn.LayeredNetwork(), "HyperBF": cgrn.HyperBF()})


def tables():
    """The same on public tables, for the first split."""
    print("Test RMSE, fit time, an exported call")
    for name in "concrete", "airfoil", "kin8nm", "power", "pol", "kin40k", "protein":
        if (table := read_table(name)) is not None:
            X, y = table.to_numpy(float)[:, :-1], table.to_numpy(float)[:, -1]
            known, test = next(splits(len(X), 1))
            for make in cgrn.LayeredNetwork, cgrn.HyperBF:
                _report(f"{name}, {make.__name__}", make(), X[known], y[known], X[test], y[test], 1)


def steps():
    """How well `step_work` predicts a step's time: the last column should be about constant."""
    random = np.random.default_rng(0)
    for n_rows, n_inputs, widths, n_outputs in [
        (300, 4, (8, 8), 1),
        (4096, 6, (16, 16), 1),
        (4096, 6, (24, 24, 24), 1),
        (4096, 3, (16, 16, 16), 50),
        (1000, 200, (4,), 1),
        (200_000, 6, (16, 16), 1),
    ]:
        x = random.normal(size=(n_rows, n_inputs))
        y = np.sin(x @ random.normal(size=(n_inputs, n_outputs)) / n_inputs**0.5) * x[:, :1]
        start = start_layers(x, n_outputs, widths, random)
        done, seconds = timed(lambda s=start, x=x, y=y: train(s, x, y, random=random, max_steps=30))
        seconds /= done.n_steps
        rate = step_work(n_rows, n_inputs, widths, n_outputs) / seconds
        print(f"{n_rows:7,} x {n_inputs:3} -> {widths!s:12} -> {n_outputs:2}:", end=" ")
        print(f"{1e3 * seconds:6.1f} ms a step, {rate:.1e} of work a second")


def main():
    """Run the suite."""
    for part in fixed, defaults, tables, steps:
        part()
