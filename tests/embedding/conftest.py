import shlex
import subprocess
import sys

import numpy as np
import pytest

import cgrn
from cgrn._native.evaluator import instruction_set
from cgrn.bases.cells_tables import interpolate_table
from cgrn.model.kernels import BY_CODE, RADIAL
from cgrn.model.parts import (
    Domain,
    LayersTerm,
    Polynomial,
    RadialTerm,
    SplineTerm,
    TensorTerm,
    UnitsTerm,
)


@pytest.fixture(scope="session")
def run():
    """Run a program, and return the finished process. Unless `check` is false it must succeed."""

    def run(*command, check=True, text=True, **options):
        process = subprocess.run(command, capture_output=True, text=text, **options)
        assert not check or process.returncode == 0, process.stderr
        return process

    return run


@pytest.fixture(scope="session")
def config(run):
    """Return what `python -m cgrn config` prints."""
    return lambda *options: run(sys.executable, "-m", "cgrn", "config", *options).stdout.strip()


@pytest.fixture(scope="session")
def link_flags(config, cc):
    return shlex.split(config("--cflags", "--libs"))


@pytest.fixture(scope="session")
def instruction_sets():
    """The names that CGRN_ISA can take here, slowest first."""
    names = ["scalar", "neon"] if instruction_set() == "neon" else ["scalar", "avx2", "avx512"]
    return names[: names.index(instruction_set()) + 1]


@pytest.fixture(scope="session")
def make_network():
    """Return a random network on the unit cube in 3-D, with a term for each kernel."""

    def make(kernels=("gaussian",), n_outputs=2, n_centers=45, seed=0, **options):
        rng = np.random.default_rng(seed)
        zeros, ones = np.zeros(3), np.ones(3)
        terms = []
        for index, kernel in enumerate(kernels):
            W = 1 + rng.random(3) if index % 2 else rng.normal(size=(2, 3))
            centers = rng.normal(size=(n_centers, len(W)))
            coefficients = rng.normal(size=(n_centers, n_outputs))
            terms.append(RadialTerm(kernel, rng.random(3), W, centers, coefficients))
        polynomial = Polynomial(2, ones / 2, 2 * ones, rng.normal(size=(10, n_outputs)))
        domain = Domain(zeros, ones, zeros, np.empty((0, 3)))
        return cgrn.Network(polynomial, terms, domain, is_scalar=n_outputs == 1, **options)

    return make


@pytest.fixture(scope="session")
def every_family():
    """A radial kernel of each family."""
    return list(
        {k.family: k.name for k in BY_CODE.values() if k.kind == RADIAL and k.order < 2}.values()
    )


def lone(term, **options):
    d, q = len(term.origin), term.coefficients.shape[1]
    constant = Polynomial(0, np.zeros(d), np.ones(d), np.full((1, q), 0.25))
    return cgrn.Network(constant, [term], Domain.from_bounds(d * [(0.125, 1)], d), **options)


@pytest.fixture(scope="session")
def make_layers():
    """Return a network of random layers alone, on the cube from 1/8 to 1."""

    def make(d, widths, n_outputs=1, unit="algebraic_sigmoid", **options):
        rng = np.random.default_rng(2)
        shapes = zip(widths, (d, *widths), strict=False)
        layers = tuple(rng.normal(size=(n, m + 1)) / np.sqrt(m) for n, m in shapes)
        coefficients = rng.normal(size=(widths[-1], n_outputs)) / widths[-1]
        return lone(
            LayersTerm(unit, rng.random(d), 1 + rng.random(d), layers, coefficients), **options
        )

    return make


@pytest.fixture(scope="session")
def make_cells():
    """Return the spline through a random table on the unit cube, as a network like those."""

    def make(d, n_outputs=1, degree=3, **options):
        values = np.random.default_rng(3).random((*d * [9], n_outputs))
        return lone(interpolate_table(d * [np.linspace(0, 1, 9)], values, degree), **options)

    return make


@pytest.fixture(scope="session")
def transformed_network(make_layers):
    """Layers of two outputs, with logarithms on both sides."""
    return make_layers(
        3, (16, 7), 2, "multiquadric", inputs=("log", "linear", "log"), outputs=("linear", "log")
    )


@pytest.fixture(scope="session")
def mixed_network(make_network, make_layers, make_cells):
    """A network of two outputs with a term of each kind. Its spline reads only the middle input."""
    rng = np.random.default_rng(1)
    network = make_network(["cubic", "matern32", "gaussian"])
    radial, product, layer = network.terms
    units = layer._replace(kernel="sigmoid", centers=rng.normal(size=(45, 3)))
    knots, pieces = np.sort(rng.random((6, 1)), axis=0), rng.normal(size=(28, 2))
    spline = SplineTerm("spline", np.zeros(3), np.eye(3)[1:2], knots, pieces)
    newer = *make_layers(3, (9, 20), 2).terms, *make_cells(3, 2).terms
    return network.replace(terms=[radial, TensorTerm(*product), UnitsTerm(*units), spline, *newer])
