"""Random hierarchical splines on the box from -1 to 1, and networks of them."""

import numpy as np

from cgrn import Network
from cgrn.bases.cells import Hierarchy, Patch
from cgrn.bases.cells_flattening import flatten
from cgrn.model.parts import Domain, Polynomial


def random_hierarchy(d, degree, outputs=1, depth=5, seed=0):
    """Return patches that close in on a point, each halving the cells along some axes or all."""
    rng = np.random.default_rng(seed)
    cells, point = rng.integers(4, 7, d), rng.random(d)
    spline = Hierarchy(degree, Patch(cells, 0 * cells, rng.normal(size=(*cells + degree, outputs))))
    for level in range(1, depth + 1):
        finer = cells << (level - rng.integers(0, 2, d))
        first = (point * finer).astype(np.int64)
        values = rng.normal(size=(*rng.integers(1, 4, d), outputs)) / 4**level
        spline.add(Patch(finer, first, values))
    return spline


def parts_of(term):
    """Return the parts of the network that is this term on its own box."""
    lower, d, q = term.origin, len(term.W), term.coefficients.shape[1]
    domain = Domain(lower, lower + 1 / term.W, lower + 0.5 / term.W, np.empty((0, d)))
    return Polynomial(0, lower, term.W, np.zeros((1, q))), [term], domain


def flattened(spline):
    d = len(spline.patches[0].cells)
    return flatten(spline, -np.ones(d), np.full(d, 0.5))


def network_of(term):
    return Network(*parts_of(term))
