"""Networks of any shape, built from random parts."""

from math import comb

import numpy as np

from cgrn import Network
from cgrn.model.parts import (
    Domain,
    LayersTerm,
    Polynomial,
    RadialTerm,
    SplineTerm,
    TensorTerm,
    UnitsTerm,
)

EVERY_KIND = [
    "cubic",
    (TensorTerm, "matern32"),
    (UnitsTerm, "sigmoid"),
    (SplineTerm, "spline"),
    (LayersTerm, "algebraic_sigmoid"),
]


def random_parts(
    kernels=("gaussian",), d=3, outputs=1, centers=7, degree=1, rank=None, seed=0, widths=(5, 4)
):
    """Return a polynomial, a term for each kernel, and the box from -1 to 1.

    A kernel is the name of a radial one, or a class of term and a name. Each W has `rank` rows, or
    is diagonal; a spline's has one. Each term's first centre lies at its origin.
    """
    rng = np.random.default_rng(seed)
    r = rank or d

    def affine():
        W = rng.uniform(0.5, 2, d) if rank is None else rng.normal(size=(r, d)) / np.sqrt(r)
        return rng.uniform(-0.5, 0.5, d), W / np.sqrt(d)

    def term(kernel):
        kind, name = (RadialTerm, kernel) if isinstance(kernel, str) else kernel
        points = rng.uniform(-1, 1, (centers, r)) / np.sqrt(r)
        points[0] = 0
        origin, W = affine()
        if kind is LayersTerm:
            shapes = zip(widths, (r, *widths), strict=False)
            layers = tuple(rng.normal(size=(n, m + 1)) / np.sqrt(m) for n, m in shapes)
            return kind(name, origin, W, layers, rng.uniform(-1, 1, (widths[-1], outputs)))
        if kind is UnitsTerm:  # steep enough to pass the kinks at -1 and 1
            points = rng.uniform(-2, 2, (centers, r + 1))
        if kind is SplineTerm:
            W, points = np.atleast_2d(W)[:1], np.sort(points[:, :1], axis=0)
        rows = 4 * (centers + 1) if kind is SplineTerm else centers
        return kind(name, origin, W, points, rng.uniform(-1, 1, (rows, outputs)))

    coefficients = rng.uniform(-1, 1, (comb(r + degree, degree), outputs))
    domain = Domain(-np.ones(d), np.ones(d), np.zeros(d), np.zeros((0, d)))
    return Polynomial(degree, *affine(), coefficients), [term(k) for k in kernels], domain


def positive_parts(*args, **shape):
    """Return the same on the box from 1/e to e, whose logarithms are from -1 to 1."""
    polynomial, terms, (*points, normals) = random_parts(*args, **shape)
    return polynomial, terms, Domain(*np.exp(points), normals)


def random_network(*args, **shape):
    """Return the network of `random_parts`, scalar unless `outputs` is given."""
    return Network(*random_parts(*args, **shape), is_scalar="outputs" not in shape)


def random_points(*shape):
    return np.random.default_rng(1).uniform(-1, 1, shape)
