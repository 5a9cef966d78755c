"""One point at a time from compiled code: against a plain libm loop, and through each binding."""

import ctypes
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numba
import numpy as np

import cgrn
from benchmarks.measure import race
from cgrn._native.types import Array
from cgrn.model.parts import Domain, Polynomial, RadialTerm, UnitsTerm

N_CENTERS, N_INPUTS, N_POINTS = 256, 8, 2000
N_UNITS = 128
UNITS = {"sigmoid": "1 / (1 + exp(-s))", "gaussian": "exp(-s * s)", "ramp": "(s > 0 ? s : 0)"}
LOOPS = Path(__file__).with_name("embedding_loops")
PLAIN = {"libm loop": [], "libm loop, -ffast-math": ["-ffast-math"]}

Loops = dict[str, Callable[[], object]]


def make_network() -> cgrn.Network:
    """Return a sum of Gaussians of unit width in the unit cube."""
    rng = np.random.default_rng(0)
    zeros, ones = np.zeros(N_INPUTS), np.ones(N_INPUTS)
    centers, coefficients = rng.random((N_CENTERS, N_INPUTS)), rng.random((N_CENTERS, 1))
    return cgrn.Network(
        Polynomial(0, zeros, ones, np.zeros((1, 1))),
        [RadialTerm("gaussian", zeros, ones, centers, coefficients)],
        Domain(zeros, ones, zeros, np.empty((0, N_INPUTS))),
        is_scalar=True,
    )


def run(folder: Path, *command: str | Path) -> str:
    """Run a program in the folder, and return what it prints."""
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def config(folder: Path, *options: str) -> str:
    """Return what ``python -m cgrn config`` prints."""
    return run(folder, sys.executable, "-m", "cgrn", "config", *options)


def build(folder: Path, *command: str | Path) -> ctypes.CDLL:
    """Build a shared library, and load it."""
    library = Path(tempfile.mkdtemp(dir=folder), "loops.so")
    # A program calls the runtime directly; without this an ELF library would go through a table.
    direct = ["-Wl,-Bsymbolic"] if sys.platform == "linux" else []
    run(folder, *command, *direct, "-shared", "-fPIC", "-o", library)
    return ctypes.CDLL(str(library))


def plain_loops(folder: Path, network: cgrn.Network, x: Array, y: Array) -> Loops:
    """Return the loops that call libm."""
    (term,) = network.terms
    arguments = term.centers.ctypes, term.coefficients.ctypes, len(x), x.ctypes, y.ctypes
    common = ["-O3", "-march=native", f"-DN_CENTERS={N_CENTERS}", f"-DN_INPUTS={N_INPUTS}"]
    loops: Loops = {}
    for name, flags in PLAIN.items():
        # Linked apart: linking with -ffast-math would flush subnormals in this whole process.
        run(folder, "cc", *common, *flags, "-fPIC", "-c", LOOPS / "plain_loop.c")
        loops[name] = partial(build(folder, "cc", "plain_loop.o", "-lm").plain, *arguments)
    return loops


def c_and_fortran_loops(folder: Path, network: cgrn.Network, x: Array, y: Array) -> Loops:
    """Return the loops that need no Python."""
    network.save(folder / "model.cgrn")
    network.export_c(folder / "model")
    path, points = bytes(folder / "model.cgrn"), (len(x), x.ctypes, y.ctypes)
    flags = shlex.split(config(folder, "--cflags", "--libs"))
    c = build(folder, "cc", "-O2", "-I.", LOOPS / "c_loops.c", "model.c", *flags)
    handle = ctypes.c_void_p()
    if c.load(path, ctypes.byref(handle)):
        raise RuntimeError("The linked runtime could not load the model.")
    loops: Loops = {
        "linked": partial(c.linked, handle, *points),
        "linked, with Jacobian": partial(c.linked_jacobian, handle, *points),
        "exported": partial(c.exported, *points),
        "exported, with Jacobian": partial(c.exported_jacobian, *points),
    }
    if shutil.which("gfortran"):
        sources = config(folder, "--fortran-module"), LOOPS / "fortran_loop.f90"
        fortran = build(folder, "gfortran", "-O2", *sources, *flags)
        fortran.load(len(path), path)
        loops["Fortran"] = partial(fortran.loop, *points)
    return loops


def cython_loop(folder: Path) -> Callable[[cgrn.Network, Array, Array], None]:
    """Build the Cython loop, and return it."""
    source = shutil.copy(LOOPS / "cython_loop.pyx", folder)
    run(folder, sys.executable, "-m", "Cython.Build.Cythonize", "-iq", source)
    sys.path.append(str(folder))
    return import_module("cython_loop").loop


@numba.njit
def numba_loop(network: cgrn.Network, x: Array, y: Array) -> None:
    """Evaluate the rows of x one at a time."""
    for i in range(len(x)):
        y[i] = network(x[i])


def report(times: dict[str, float]) -> None:
    """Print each time, and how it compares."""
    print(f"One point, {N_CENTERS} Gaussian centres in {N_INPUTS}-D")
    for name, ns in times.items():
        if name in PLAIN:
            comparison = ""
        elif name in ("linked", "exported"):
            comparison = "; ".join(f"{times[plain] / ns:.1f}x the {plain}" for plain in PLAIN)
        elif name.endswith("Jacobian"):
            comparison = f"{ns / times[name.split(',')[0]]:.2f}x the cost of the value"
        else:
            comparison = f"{ns - times['linked']:+.0f} ns over linked C"
        print(f"  {name:24}{ns:6.0f} ns  {comparison}".rstrip())


def perceptron(folder: Path, x: Array, y: Array) -> None:
    """Print the time of a layer of units from linked C, beside a plain loop."""
    zeros, ones, rng = np.zeros(N_INPUTS), np.ones(N_INPUTS), np.random.default_rng(2)
    units, coefficients = rng.normal(size=(N_UNITS, N_INPUTS + 1)), rng.random((N_UNITS, 1))
    for name, formula in UNITS.items():
        network = make_network().replace(terms=[UnitsTerm(name, zeros, ones, units, coefficients)])
        sizes = f"-DN_UNITS={N_UNITS}", f"-DN_INPUTS={N_INPUTS}", f"-DUNIT(s)={formula}"
        plain = build(folder, "cc", "-O3", "-march=native", *sizes, LOOPS / "plain_units.c", "-lm")
        loops = [
            partial(plain.plain, units.ctypes, coefficients.ctypes, len(x), x.ctypes, y.ctypes),
            c_and_fortran_loops(folder, network, x, y)["linked"],
        ]
        for loop in loops:
            y.fill(np.nan)
            loop()
            np.testing.assert_allclose(y, network(x), rtol=1e-12)
        theirs, ours = race(*loops) * 1e9 / len(x)
        print(f"{N_UNITS} {name} units: {ours:.0f} ns, {theirs / ours:.1f}x the plain loop")


def main() -> None:
    """Build every loop, check its answers, and time them side by side."""
    network = make_network()
    x, y = np.random.default_rng(1).random((N_POINTS, N_INPUTS)), np.empty(N_POINTS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loops = plain_loops(folder, network, x, y) | c_and_fortran_loops(folder, network, x, y)
        loops["Cython"] = partial(cython_loop(folder), network, x, y)
        loops["Numba"] = partial(numba_loop, network, x, y)
    for name, loop in loops.items():
        y.fill(np.nan)
        loop()
        np.testing.assert_allclose(y, network(x), rtol=1e-12, err_msg=name)
    nanoseconds = race(*loops.values()) * 1e9 / N_POINTS
    report(dict(zip(loops, nanoseconds, strict=True)))
    with tempfile.TemporaryDirectory() as name:
        perceptron(Path(name), x, y)
