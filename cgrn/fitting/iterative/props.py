"""Extra sites beside thin data, which hold the polynomials up across it.

Across a thin slab, each small fit would find a slope of its own from noise, and the preconditioner
would take real roughness for trend. A site far off the slab, of value 0, pins that slope in every
fit. It changes the inverse by a matrix of rank one, which costs a step or two.
"""

from itertools import product
from math import comb

import numpy as np

from cgrn._native.matrices import monomials
from cgrn._native.types import Array

_THIN, _FLAT = 0.1, 1e-12  # of the widest direction


def find_props(points: Array, P: Array, degree: int) -> tuple[Array, Array]:
    """Return the extra sites, often none, and their rows of P, which is of this degree."""
    middle = points.mean(axis=0)
    _, widths, axes = np.linalg.svd(np.linalg.qr(points - middle, mode="r"))
    axes, widths = axes[widths > _FLAT * widths[0]], widths[widths > _FLAT * widths[0]]
    is_thin = widths < _THIN * widths[0]
    # The nodes of a simplex, which determine the polynomials, less those that the data stands for.
    nodes = np.array(list(product(range(max(degree, 0) + 1), repeat=len(axes))), float)
    nodes = nodes[(nodes.sum(axis=1) <= degree) & nodes[:, is_thin].any(axis=1)]
    if not len(nodes):
        return points[:0], P[:0]
    widths /= len(points) ** 0.5
    nodes *= 2 * widths[0] / degree
    count = comb(len(axes) + degree, degree)
    mixing = np.linalg.lstsq(monomials((points - middle) @ axes.T / widths, count), P)[0]
    return middle + nodes @ axes, monomials(nodes / widths, count) @ mixing
