"""A network whose region has every part: a period, a logarithm, and masks of each rank."""

import numpy as np

import cgrn
from cgrn.model.parts import Domain, Polynomial
from cgrn.model.region import Ellipsoid, Mask, Region


def network_with_region():
    rng = np.random.default_rng(0)
    masks = []
    for inputs, shape in ((2,), [33]), ((1, 0), [7, 19]), ((0, 1, 2), [3, 4, 6]):
        edges = tuple(np.sort(rng.random(n - 1)) for n in shape)
        masks.append(Mask(inputs, edges, rng.random(shape) < 0.85))
        masks[-1].is_inside[masks[-1].cells(np.full((1, 3), 0.5))] = True
    W = np.array([[1.5, 1, 0], [-1, 0.5, 0]])
    ellipsoid = Ellipsoid(np.array([False, True, False]), np.full(3, 0.5), np.array([0.5, 0, 0]), W)
    box = np.full(3, -0.0625), np.full(3, 1.0625)
    region = Region(np.full(3, 0.5), *box, np.array([0, 0, 1.25]), ellipsoid, tuple(masks))
    plane = Polynomial(1, np.zeros(3), np.ones(3), np.array([[1.0], [2], [3], [0]]))
    domain = Domain.from_bounds([(0, 1)] * 3, 3)
    return cgrn.Network(plane, [], domain, is_scalar=True, outside="nan", region=region)


def queries(n):
    """Return points in and round that region, which float32 holds exactly."""
    points = np.random.default_rng(1).uniform([-0.2, -0.2, -3], [1.2, 1.2, 3], (n, 3))
    return points.astype(np.float32).astype(np.float64)
