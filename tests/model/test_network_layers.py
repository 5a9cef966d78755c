"""Layers of every shape, against NumPy and complex-step derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_networks import random_network, random_points

from cgrn.model.parts import LayersTerm

UNITS = {
    "algebraic_sigmoid": lambda s: s / np.sqrt(1 + s * s),
    "multiquadric": lambda s: np.sqrt(1 + s * s),
}
# On either side of a register and of a block; then the limits.
WIDTHS = [(1,), (8, 9), (16, 16), (17, 3, 25), (33, 49), 8 * (5,), (512,), (256, 256)]


def plain(net, x):
    (term,) = net.terms
    h = (x - term.origin) @ (np.diag(term.W) if term.W.ndim == 1 else term.W).T
    for layer in term.layers:
        h = UNITS[term.kernel](h @ layer[:, :-1].T - layer[:, -1])
    return net.polynomial.coefficients[0] + h @ term.coefficients


@pytest.mark.parametrize(
    ("d", "outputs", "rank"), [(1, 1, None), (6, 3, 5), (2, 37, None), (35, 4, None)]
)
@pytest.mark.parametrize("widths", WIDTHS, ids=str)
@pytest.mark.parametrize("unit", UNITS)
def test_values_and_derivatives(unit, widths, d, outputs, rank):
    net = random_network(
        [(LayersTerm, unit)], d, outputs=outputs, degree=0, rank=rank, widths=widths
    )
    x, h = random_points(7, d), 1e-5
    y, jacobian, hessian = net.value_jacobian_and_hessian(x)
    assert_allclose(y, plain(net, x), rtol=1e-13, atol=1e-13)
    steps = np.eye(d)[:, None]
    assert_allclose(
        jacobian.T, plain(net, x + 1e-30j * steps).imag.swapaxes(1, 2) * 1e30, atol=1e-12
    )
    differences = (net.jacobian(x + h * steps) - net.jacobian(x - h * steps)) / (2 * h)
    assert_allclose(np.moveaxis(hessian, -1, 0), differences, atol=1e-7)
    assert_array_equal(y, net(x))
    assert_array_equal(y, [net(point) for point in x])


@pytest.mark.parametrize("distance", [1e8, 1e100, 1e300])
def test_the_sigmoid_saturates_however_far_the_query(distance):
    net = random_network([(LayersTerm, "algebraic_sigmoid")], degree=0)
    x = random_points(5, 3)
    assert_allclose(net(distance * x), plain(net, 1e20 * x)[:, 0], rtol=1e-12)
    assert abs(net.jacobian(distance * x)).max() < 1e-15


def test_the_summary_gives_the_widths():
    net = random_network(["cubic", (LayersTerm, "multiquadric")], widths=(16, 8))
    assert net.summary == "3 -> 1, 7 cubic centres + 16x8 multiquadric units, degree 1"
