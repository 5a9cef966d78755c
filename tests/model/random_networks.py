"""Networks of any shape, built from random parts."""

from math import comb

import numpy as np

from cgrn import Network
from cgrn.model.parts import Domain, Polynomial, RadialTerm


def random_parts(kernels=("gaussian",), d=3, outputs=1, centers=7, degree=1, rank=None, seed=0):
    """Return a polynomial, a term for each kernel, and the box from -1 to 1.

    Each W has `rank` rows, or is diagonal. Each term's first centre lies at its origin.
    """
    rng = np.random.default_rng(seed)
    r = rank or d

    def affine():
        W = rng.uniform(0.5, 2, d) if rank is None else rng.normal(size=(r, d)) / np.sqrt(r)
        return rng.uniform(-0.5, 0.5, d), W / np.sqrt(d)

    def term(kernel):
        points = rng.uniform(-1, 1, (centers, r)) / np.sqrt(r)
        points[0] = 0
        return RadialTerm(kernel, *affine(), points, rng.uniform(-1, 1, (centers, outputs)))

    coefficients = rng.uniform(-1, 1, (comb(r + degree, degree), outputs))
    domain = Domain(-np.ones(d), np.ones(d), np.zeros(d), np.zeros((0, d)))
    return Polynomial(degree, *affine(), coefficients), [term(k) for k in kernels], domain


def random_network(*args, **shape):
    """Return the network of `random_parts`, scalar unless `outputs` is given."""
    return Network(*random_parts(*args, **shape), is_scalar="outputs" not in shape)


def random_points(*shape):
    return np.random.default_rng(1).uniform(-1, 1, shape)
