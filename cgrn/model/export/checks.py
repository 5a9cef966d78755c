"""What the self-test of an exported model compares; src_c/export/self_test.h is its other half."""

from typing import NamedTuple

import numpy as np

from cgrn._native.evaluator import Evaluator
from cgrn._native.types import Array
from cgrn.model import encoding

_N_POINTS = 8
# Roundings allowed in each product: for the distance, the kernel and the longest run of additions.
_ROUNDINGS = 1024
_RELATIVE_STEP = 1e-6


class Checks(NamedTuple):
    """Points, the values there, and how far any correct build may be from those values."""

    points: Array
    values: Array
    tolerances: Array


def checksum(pool: bytes) -> int:
    """Return the sum of the 64-bit words, weighted by 1, 3, 5, ..., modulo 2**64."""
    words = np.frombuffer(pool, np.uint64)
    return int(words @ np.arange(1, 2 * len(words), 2, dtype=np.uint64))


def make_checks(network: Evaluator, coefficients: Array) -> Checks:
    """Return checks at points of the training box, for a network that extrapolates.

    Instruction sets round differently. In an ill-conditioned model large products cancel, so the
    tolerance follows the sizes of the products and not the size of their sum.
    """
    polynomial, terms, domain, _ = encoding.decode(network)
    origins = np.array([polynomial.shift, *(term.origin for term in terms)])
    fractions = np.random.default_rng(0).random((_N_POINTS, network.n_inputs))
    limits = np.finfo(np.float64)
    with np.errstate(all="ignore"):
        extent = domain.upper - domain.lower
        points = domain.lower + fractions * extent
        reaches = [extent + abs(point - origins).max(axis=0) for point in points]
        sizes = np.array([_sizes(network, *pair) for pair in zip(points, reaches, strict=True)])
        # The terms in `tiny` allow for a host that flushes subnormals to zero.
        errors = (_ROUNDINGS + network.n_inputs) * (limits.eps * sizes + limits.tiny)
        tolerances = errors @ abs(coefficients) + len(coefficients) * limits.tiny
        values = np.reshape(network(points), tolerances.shape)
        if not np.isfinite(values + tolerances).all():
            raise ValueError("This network overflows inside its own domain; it cannot be exported.")
    return Checks(points, values, tolerances)


def _sizes(network: Evaluator, point: Array, reach: Array) -> Array:
    """Return the size of each basis function, plus its slope along each axis times the `reach`.

    Rounding W (x - origin) moves the point, which matters even where a function crosses zero.
    """
    basis: Array = network._basis(point[None])[0]
    sizes = abs(basis)
    for axis, step in enumerate(np.maximum(_RELATIVE_STEP * reach, np.spacing(abs(point)))):
        moved = point.copy()
        moved[axis] += step
        sizes += abs(network._basis(moved[None])[0] - basis) * (reach[axis] / step)
    return sizes
