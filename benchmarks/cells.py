"""Cells beside Baobzi, treeweave and a uniform cubic table, at the errors that Baobzi reaches.

Times are of independent calls at random points. Baobzi gets its fastest order, and is timed both
singly and in batches; treeweave is timed in batches, which is all that it offers outside C++.
"""

import ctypes
import math
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import treeweave

import cgrn
from benchmarks.embedding import build, config, run
from benchmarks.measure import race
from cgrn.approximation.cells import Refinement
from cgrn.bases.cells_tables import interpolate_table
from cgrn.model.parts import Domain, Polynomial

# Each reads alike in C and in Python. x[D - 1] is the last input.
FORMULAS = {
    "waves": "sin(4 * x[0] + x[D - 1] * x[D - 1]) * exp(cos(3 * (x[0] + x[1])) / 2)",
    "bump": "1 / (1 + 25 * (pow(x[0] - 0.4, 2) + pow(x[1] - 0.3, 2) + pow(x[D - 1] - 0.6, 2)))",
    "front": "tanh(12 * (x[0] - 0.3 - 0.3 * x[1] * x[1] - 0.15 * sin(3 * x[D - 1])))",
}
ERRORS = (1e-4, 1e-6, 1e-9)
ORDERS = (6, 8, 10, 12)
MAX_SAMPLES = 20_000_000
N_TESTED, N_TIMED = 200_000, 50_000
LOOPS = Path(__file__).with_name("cells_loops")


class Entry(NamedTuple):
    """An approximation, and the ways to evaluate it at the timed points."""

    name: str
    error: float
    samples: int
    size: float  # in bytes
    loops: dict[str, Callable[[], object]]


class Problem:
    """A formula on the unit cube."""

    def __init__(self, formula, d, folder):
        self.formula, self.d, self.folder = formula.replace("D", str(d)), d, folder
        self.x = np.random.default_rng(0).random((N_TESTED, d))
        self.truth, self.y = self(self.x), np.empty(N_TESTED)

    def __call__(self, points):
        """Return the values at points, (n, d)."""
        return eval(self.formula, vars(np) | {"x": points.T})

    def loop(self, function, *arguments, n=N_TIMED):
        """Return a call of a C loop over the points."""
        return partial(function, *arguments, n, self.x.ctypes, self.y.ctypes)

    def error(self, function, *arguments):
        """Return the worst error of a C loop."""
        self.y.fill(np.nan)
        self.loop(function, *arguments, n=N_TESTED)()
        return np.abs(self.y - self.truth).max()


def printed_by(function):
    """Return what a C function prints."""
    with tempfile.TemporaryFile("w+") as file:
        sys.stdout.flush()
        saved = os.dup(1)
        os.dup2(file.fileno(), 1)
        function()
        os.dup2(saved, 1)
        os.close(saved)
        file.seek(0)
        return file.read()


def baobzi_entry(problem, target):
    """Return Baobzi's fastest tree within an error, at the loosest tolerance of each order."""
    home = next(Path(sys.prefix).glob("lib*/libbaobzi.so")).parent
    flags = f"-I{sys.prefix}/include", f"-L{home}", f"-Wl,-rpath,{home}", "-lbaobzi", "-lm"
    c = build(
        problem.folder, "cc", "-O2", f"-DFORMULA={problem.formula}", LOOPS / "baobzi.c", *flags
    )
    c.fit.restype, entries = ctypes.c_void_p, []
    for order in ORDERS:
        for tolerance in target * 10 ** np.arange(3, -3, -0.5):
            arguments = ctypes.c_double(tolerance), ctypes.c_long(MAX_SAMPLES)
            tree = ctypes.c_void_p(c.fit(problem.d, order, *arguments))
            samples = ctypes.c_long.in_dll(c, "n_samples").value
            if samples <= MAX_SAMPLES and (error := problem.error(c.singly, tree)) <= target:
                report = printed_by(partial(c.baobzi_stats, tree))
                size = float(re.search(r"(\S+) MiB", report)[1]) * 2**20
                loops = {name: problem.loop(c[name], tree) for name in ("singly", "together")}
                entries.append(Entry(f"Baobzi, order {order}", error, samples, size, loops))
                break
            c.baobzi_free(tree)
            if samples > MAX_SAMPLES:
                break
    return min(
        entries, key=lambda e: race(*e.loops.values(), rounds=1, budget=0.02).min(), default=None
    )


def treeweave_entry(problem, target):
    """Return treeweave's approximation at the loosest tolerance that is within an error."""
    function, samples = eval(f"lambda x: {problem.formula}", vars(math) | {}), 0

    def counted(x):
        nonlocal samples
        samples += 1
        return function(x)

    for tolerance in target * 2.0 ** np.arange(1, -5, -1):
        samples, box = 0, ([0.0] * problem.d, [1.0] * problem.d)
        fit = treeweave.fit(counted, *box, tolerance, tol_kind="absolute_max", max_memory_mib=1024)
        if (error := np.abs(fit(problem.x) - problem.truth).max()) <= target:
            break
    loop = partial(fit, problem.x[:N_TIMED], out=problem.y[:N_TIMED])
    return Entry("treeweave", error, samples, fit.memory_usage, {"batch": loop})


def table_entry(problem, target):
    """Return about the smallest cubic table within an error, or None if it is too large."""
    n, d = 16, problem.d
    while n**d <= MAX_SAMPLES:
        axes = [np.linspace(0, 1, n + 1)] * d
        values = problem(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, d))
        table = interpolate_table(axes, values.reshape(*[n + 1] * d, 1)).coefficients
        flags = "-O3", "-march=native", "-ffast-math", "-fPIC", f"-DN={n}", f"-DD={d}"
        # Linked apart: linking with -ffast-math would flush subnormals in this whole process.
        run(problem.folder, "cc", *flags, "-c", LOOPS / "table.c")
        c = build(problem.folder, "cc", "table.o")
        if (error := problem.error(c.table, table.ctypes)) <= target:
            loops = {"inlined": problem.loop(c.table, table.ctypes)}
            return Entry("cubic table", error, len(values), table.nbytes, loops)
        n = math.ceil(n * min(max((error / target) ** 0.25, 1.05), 3))
    return None


def compile_calls(folder, network):
    """Return the library of calls.c for a network, built at a bare -O2, and the loaded network."""
    network.save(folder / "model.cgrn")
    network.export_c(folder / "model")
    flags = shlex.split(config(folder, "--cflags", "--libs"))
    c, handle = (
        build(folder, "cc", "-O2", "-I.", LOOPS / "calls.c", "model.c", *flags),
        ctypes.c_void_p(),
    )
    if c.load(bytes(folder / "model.cgrn"), ctypes.byref(handle)):
        raise RuntimeError("The linked runtime could not load the model.")
    return c, handle


def cells_entry(problem, target):
    """Return cells within an error. Their size is that of the whole model's file."""
    asked, zeros, ones = [], np.zeros(problem.d), np.ones(problem.d)

    def sample(points):
        asked.append(points)
        return problem(points)[:, None], np.full((len(points), 1), target)

    cells = Refinement(sample, zeros, ones)
    while cells.needed:
        cells.step()
    box = Domain(zeros, ones, zeros, np.empty((0, problem.d)))
    network = cgrn.Network(Polynomial(0, zeros, ones, np.zeros((1, 1))), [cells.term()], box)
    c, handle = compile_calls(problem.folder, network)
    loops = {name: problem.loop(c[name]) for name in ("exported", "waiting", "jacobian")}
    loops |= {name: problem.loop(c[name], handle) for name in ("linked", "linked_jacobian")}
    samples = len(np.unique(np.vstack(asked), axis=0))
    name = f"cells, degree {cells.term().degree}"
    return Entry(name, problem.error(c.exported), samples, len(network.to_bytes()), loops)


def compare(problem, target):
    """Print each method's figures, and the peers' as multiples of those of cells."""
    baobzi = baobzi_entry(problem, target)
    if not baobzi:
        print(f"  Baobzi does not get there in {MAX_SAMPLES:,} samples")
    reached = baobzi.error if baobzi else target
    ours, *peers = (make(problem, reached) for make in (cells_entry, treeweave_entry, table_entry))
    entries = [ours, *filter(None, [baobzi, *peers])]
    seconds = iter(
        race(*(loop for e in entries for loop in e.loops.values()), budget=0.02, rounds=2)
    )
    times = [{name: next(seconds) * 1e9 / N_TIMED for name in e.loops} for e in entries]
    own = times[0]["exported"]
    for entry, loops in zip(entries, times, strict=True):
        note = ", ".join(f"{name} {ns:.1f} ns ({ns / own:.1f}x)" for name, ns in loops.items())
        print(
            f"  {entry.name:17}{entry.error:8.1e}"
            f"{entry.samples:11,} samples ({entry.samples / ours.samples:5.1f}x)"
            f"{entry.size / 1e3:8,.0f} kB ({entry.size / ours.size:5.1f}x)  {note}",
            flush=True,
        )


def main():
    """Compare on each formula, in 2 and 3 inputs, at each error."""
    with tempfile.TemporaryDirectory() as folder:
        for d in (2, 3):
            for name, formula in FORMULAS.items():
                for target in ERRORS:
                    print(f"{name}, {d} inputs, within {target:.0e}")
                    compare(Problem(formula, d, Path(folder)), target)
