"""Values, Jacobians and Hessians against high-precision differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from precise import KERNELS, precise_derivatives
from random_networks import random_network, random_parts, random_points

from cgrn import Network
from cgrn.model.kernels import BY_CODE, get_kernel

# The kernels that lack a derivative at a centre, and how many they have there.
ROUGH = {"linear": 0, "exponential": 0, "thin_plate_spline": 1}


def assert_close(results, truths):
    for result, truth in zip(results, truths, strict=True):
        assert_allclose(result, truth, rtol=0, atol=1e-13 * max(abs(truth).max(), 1), strict=True)


def check(parts, x):
    results = Network(*parts).value_jacobian_and_hessian(x)
    assert_close(results, precise_derivatives(*parts[:2], x))


def test_every_family_has_a_reference_formula():
    assert {get_kernel(name).family for name in KERNELS} == {family for family, _ in BY_CODE}


@pytest.mark.parametrize("rank", [None, 3, 2], ids=["diagonal", "dense", "rectangular"])
@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_degree_and_metric(kernel, degree, rank):
    check(random_parts([kernel], degree=degree, rank=rank, centers=4), random_points(3))


@pytest.mark.parametrize(("d", "degree"), [(1, 32), (2, 9), (4, 4)])
def test_a_polynomial_alone(d, degree):
    check(random_parts([], d=d, degree=degree, outputs=2), random_points(d))


def test_several_terms_and_outputs():
    polynomial, diagonal, domain = random_parts(["cubic", "matern52"], outputs=3, degree=2)
    _, ridges, _ = random_parts(["gaussian", "linear"], outputs=3, rank=1, seed=1)
    check((polynomial, diagonal + ridges, domain), random_points(3))


@pytest.mark.parametrize("outputs", [1, 2])
def test_more_centres_than_one_chunk(outputs):
    check(random_parts(["cubic"], d=2, centers=530, outputs=outputs), random_points(2))


@pytest.mark.parametrize("rank", [None, 35])
def test_more_axes_than_one_group(rank):
    parts = random_parts(["multiquadric"], d=40, rank=rank, outputs=2)
    x, *directions = random_points(4, 40)
    V = np.array(directions)
    y, jacobian, hessian = Network(*parts).value_jacobian_and_hessian(x)
    assert_close([y, jacobian @ V.T, V @ hessian @ V.T], precise_derivatives(*parts[:2], x, V))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_centre_gives_the_limit_or_leaves_its_own_share_out(kernel):
    polynomial, (term,), domain = random_parts([kernel], degree=2)
    others = term._replace(centers=term.centers[1:], coefficients=term.coefficients[1:])
    limits = precise_derivatives(polynomial, [term], term.origin)
    without = precise_derivatives(polynomial, [others], term.origin)
    existing = 1 + ROUGH.get(kernel, 2)
    results = Network(polynomial, [term], domain).value_jacobian_and_hessian(term.origin)
    assert_close(results, limits[:existing] + without[existing:])


@pytest.mark.parametrize("rank", [None, 2])
def test_map_coordinates_and_unequal_units_lose_no_accuracy(rank):
    offset, units = np.array([5e5, 7.4e6]), np.array([1e-3, 40])
    polynomial, (term,), domain = random_parts(["thin_plate_spline"], d=2, degree=2, rank=rank)
    polynomial = polynomial._replace(shift=offset, W=polynomial.W / units)
    term = term._replace(origin=offset, W=term.W / units)
    x = offset + units * random_points(2)
    results = Network(polynomial, [term], domain).value_jacobian_and_hessian(x)
    for result, truth in zip(results, precise_derivatives(polynomial, [term], x), strict=True):
        assert_allclose(result, truth, rtol=1e-12)


@pytest.mark.parametrize("n", [3, 5000], ids=["quick", "threaded"])
def test_every_method_gives_the_bits_of_one_point(n):
    net, x = random_network(["cubic"], outputs=2, centers=100), random_points(n, 3)
    singles = zip(*map(net.value_jacobian_and_hessian, x), strict=True)
    y, jacobian, hessian = map(np.array, singles)
    results = [net(x), net.jacobian(x), net.hessian(x), *net.value_and_jacobian(x)]
    for result, expected in zip(results, [y, jacobian, hessian, y, jacobian], strict=True):
        assert_array_equal(result, expected, strict=True)
    assert_array_equal(hessian, hessian.swapaxes(-1, -2))
