import shlex
import subprocess
import sys

import numpy as np
import pytest

import cgrn
from cgrn._native.evaluator import instruction_set
from cgrn.model.parts import Domain, Polynomial, RadialTerm, SplineTerm, TensorTerm, UnitsTerm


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
def mixed_network(make_network):
    """A network of two outputs with a term of each kind. Its spline reads only the middle input."""
    rng = np.random.default_rng(1)
    network = make_network(["cubic", "matern32", "gaussian"])
    radial, product, layer = network.terms
    units = layer._replace(kernel="sigmoid", centers=rng.normal(size=(45, 3)))
    knots, pieces = np.sort(rng.random((6, 1)), axis=0), rng.normal(size=(28, 2))
    spline = SplineTerm("spline", np.zeros(3), np.eye(3)[1:2], knots, pieces)
    return network.replace(terms=[radial, TensorTerm(*product), UnitsTerm(*units), spline])
