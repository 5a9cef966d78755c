"""The manual's plot of worst error against nanoseconds a call, saved as error-against-time.png.

Each peer is timed in its faster way, which for Baobzi and treeweave may be a batch. cgrn is timed
one call at a time.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from scipy.stats import qmc

import cgrn
from benchmarks import cells
from benchmarks.approximate import approximate_entry, call_times, uniform
from benchmarks.embedding_calls import race
from benchmarks.embedding_layers import N_INPUTS, VARIANTS, WIDTH, plain
from benchmarks.layers import N_SAMPLES, PROBLEMS
from cgrn._native.evaluator import instruction_set

ERRORS = {
    2: (1e-3, 1e-5, 1e-7, 1e-9, 1e-11),
    3: (1e-3, 1e-5, 1e-7, 1e-9),
    6: (1e-2, 1e-3, 1e-4, 2e-5),
}
CENTERS = 16, 64, 256, "auto"
OURS, HYPERBF, LOOP = "cgrn.approximate", "cgrn.HyperBF", "plain perceptron loop"
MAKERS = {
    OURS: approximate_entry,
    "Baobzi": cells.baobzi_entry,
    "treeweave": cells.treeweave_entry,
    "uniform cubic table": cells.table_entry,
}
STYLES = {
    OURS: "ko-",
    "Baobzi": "C0^-",
    "treeweave": "C2v-",
    "uniform cubic table": "C1s-",
    LOOP: "C3D",
    HYPERBF: "C4*-",
}


def measured(networks, f):
    """Return the time and the worst error of each network of f on the unit cube."""
    x = uniform([(0, 1)] * networks[0].n_inputs, cells.N_TESTED)
    return [(call_times(net)["independent"], abs(net(x) - f(x)).max()) for net in networks]


def fit_centers(f, d):
    """Return `HyperBF`'s network at each size."""
    samples = qmc.Sobol(d, seed=0).random(N_SAMPLES)
    return [cgrn.HyperBF(n).fit(samples, f(samples)).network_ for n in CENTERS]


def few_inputs(d, folder):
    """Return each method's times and errors on the waves of the suite `cells`."""
    problem, series = cells.Problem(cells.FORMULAS["waves"], d, folder), defaultdict(list)
    for target in ERRORS[d]:
        for name, make in MAKERS.items():
            if entry := make(problem, target):
                seconds = cells.race(*entry.loops.values(), rounds=1, budget=0.05).min()
                series[name].append((seconds * 1e9 / cells.N_TIMED, entry.error))
    return series | {HYPERBF: measured(fit_centers(problem, d), problem)}


def many_inputs(folder):
    """Return those on the circuit. The plain loop runs weights that `LayeredNetwork` trained."""
    f, bounds = PROBLEMS["circuit"].truth, [(0, 1)] * N_INPUTS
    x, samples = uniform(bounds, cells.N_TESTED), qmc.Sobol(N_INPUTS, seed=0).random(N_SAMPLES)
    networks = [cgrn.approximate(f, bounds, atol=a, vectorized=True) for a in ERRORS[N_INPUTS]]
    trained = cgrn.LayeredNetwork((WIDTH, WIDTH)).fit(samples, f(samples)).network_
    error, bare = (
        abs(trained(x) - f(x)).max(),
        trained.polynomial._replace(coefficients=np.zeros((1, 1))),
    )
    loops = [
        plain(folder / f"{order}{k}", trained.replace(polynomial=bare), "float64", order, flags)
        for order in (False, True)
        for k, flags in enumerate(VARIANTS.get(instruction_set(), [[]]))
    ]
    loop = min(times["independent"] for times in race(loops)), error
    return {
        OURS: measured(networks, f),
        LOOP: [loop],
        HYPERBF: measured(fit_centers(f, N_INPUTS), f),
    }


def draw(panels, path):
    """Save a panel for each number of inputs."""
    figure = Figure(figsize=(11, 4.3), layout="constrained")
    axes, lines = figure.subplots(1, len(panels), sharey=True, sharex=True), {}
    for ax, (title, series) in zip(axes, panels.items(), strict=True):
        for name, pairs in series.items():
            width = 2.2 if name == OURS else 1.1
            (lines[name],) = ax.loglog(*np.transpose(pairs), STYLES[name], lw=width)
        ax.set(title=title, xlabel="nanoseconds a call")
        ax.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("worst error")
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False
    )
    figure.savefig(path, dpi=90)


def main():
    """Measure, print and draw."""
    with tempfile.TemporaryDirectory() as name:
        panels = {f"Waves, {d} inputs": few_inputs(d, Path(name)) for d in (2, 3)}
        panels[f"Circuit, {N_INPUTS} inputs"] = many_inputs(Path(name))
    for title, series in panels.items():
        for name, pairs in series.items():
            print(f"{title}, {name}:", ", ".join(f"{e:.1e} in {ns:.1f} ns" for ns, e in pairs))
    draw(panels, "error-against-time.png")
