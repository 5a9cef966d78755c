"""Building and running embedding_loops/calls.c, which times a model's calls from C."""

import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

import cgrn
from cgrn._native.types import Array
from cgrn.model.export.sampling import box_points
from cgrn.model.parts import Domain, LayersTerm, Polynomial

LOOPS = Path(__file__).with_name("embedding_loops")
C_TYPES = {"float64": "double", "float32": "float"}
N_POINTS = 1024  # as in calls.c

Times = dict[str, float]


@cache
def link_flags() -> list[str]:
    """Return the flags for the linked runtime."""
    command = sys.executable, "-m", "cgrn", "config", "--cflags", "--libs"
    return shlex.split(subprocess.check_output(command, text=True))


def on_unit_cube(term: object, n_inputs: int, n_outputs: int) -> cgrn.Network:
    """Return the network of one term."""
    zeros, ones = np.zeros(n_inputs), np.ones(n_inputs)
    nothing = Polynomial(0, zeros, ones, np.zeros((1, n_outputs)))
    return cgrn.Network(nothing, [term], Domain.from_bounds(n_inputs * [(0, 1)], n_inputs))


def random_layers(n_inputs: int, widths: tuple[int, ...], n_outputs: int = 1) -> cgrn.Network:
    """Return layers of algebraic sigmoids, with a map that is not the identity."""
    rng = np.random.default_rng(0)
    shapes = zip(widths, (n_inputs, *widths), strict=False)
    layers = tuple(rng.normal(size=(n, m + 1)) / np.sqrt(m) for n, m in shapes)
    origin, W = rng.uniform(0.4, 0.6, n_inputs), rng.uniform(2, 4, n_inputs)
    coefficients = rng.normal(size=(widths[-1], n_outputs))
    term = LayersTerm("algebraic_sigmoid", origin, W, layers, coefficients)
    return on_unit_cube(term, n_inputs, n_outputs)


class Program:
    """calls.c for one network, in a folder of its own."""

    def __init__(self, folder: Path, network: cgrn.Network, dtype: str = "float64") -> None:
        folder.mkdir(parents=True)
        self.folder, self.network, self.dtype = folder, network, dtype
        self.points: Array = box_points(network._parts, N_POINTS, overhang=0).astype(dtype)
        self.points.tofile(folder / "points.bin")

    def compile(self, *arguments: str | Path) -> None:
        """Run the C compiler in the folder."""
        subprocess.run([os.environ.get("CC", "cc"), *arguments], cwd=self.folder, check=True)

    def link(self, *arguments: str | Path) -> "Program":
        """Build the program with these objects and flags."""
        sizes = f"-DD={self.network.n_inputs}", f"-DQ={self.network.n_outputs}"
        real = f"-DREAL={C_TYPES[self.dtype]}"
        self.compile("-O2", real, *sizes, LOOPS / "calls.c", *arguments, "-lm", "-o", "calls")
        return self

    def exported(self) -> "Program":
        """Build it on the network's export, at a bare -O2."""
        return self.link(self.network.export_c(self.folder / "model", dtype=self.dtype)[1])

    def linked(self) -> "Program":
        """Build it on the linked runtime."""
        self.network.save(self.folder / "model.cgrn")
        return self.link("-DLINKED", *link_flags())

    def run(self, isa: str = "") -> Times:
        """Return nanoseconds a point for each way of calling, after checking every value."""
        environment = os.environ | {"CGRN_ISA": isa}
        text = subprocess.check_output("./calls", cwd=self.folder, env=environment, text=True)
        expected = self.network(self.points).ravel()
        values = np.fromfile(self.folder / "values.bin", self.dtype).reshape(-1, len(expected))
        if not abs(values - expected).max() <= 1e3 * np.finfo(self.dtype).eps * abs(expected).max():
            raise AssertionError(f"{self.folder.name} gave wrong values.")
        return {name: float(ns) for name, ns in map(str.split, text.splitlines())}


def race(programs: list[Program], isa: str = "", rounds: int = 3) -> list[Times]:
    """Return each program's least times. They take turns, so a busy spell falls on all."""
    runs = [[program.run(isa) for program in programs] for _ in range(rounds)]
    return [
        {name: min(times[name] for times in own) for name in own[0]}
        for own in zip(*runs, strict=True)
    ]
