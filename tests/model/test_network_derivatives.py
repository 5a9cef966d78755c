"""Values, Jacobians and Hessians against high-precision differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from precise import ACTIVATIONS, FACTORS, KERNELS, LAYER_UNITS, precise_derivatives
from random_networks import EVERY_KIND, random_network, random_parts, random_points

from cgrn import Network
from cgrn.model.kernels import BY_CODE, get_kernel
from cgrn.model.parts import TERMS, LayersTerm, RadialTerm, SplineTerm, TensorTerm, UnitsTerm

# The kernels that lack a derivative at a centre, and how many they have there.
ROUGH = {"linear": 0, "exponential": 0, "thin_plate_spline": 1}
NOT_RADIAL = [
    *((TensorTerm, name) for name in FACTORS),
    *((UnitsTerm, name) for name in ACTIVATIONS),
    (SplineTerm, "spline"),
    *((LayersTerm, name) for name in LAYER_UNITS),
]


def assert_close(results, truths):
    for result, truth in zip(results, truths, strict=True):
        assert_allclose(result, truth, rtol=0, atol=1e-13 * max(abs(truth).max(), 1), strict=True)


def check(parts, x):
    results = Network(*parts).value_jacobian_and_hessian(x)
    assert_close(results, precise_derivatives(*parts[:2], x))


def test_every_family_has_a_reference_formula():
    known = [(RadialTerm, name) for name in KERNELS] + NOT_RADIAL
    kernels = [get_kernel(name, TERMS.index(kind)) for kind, name in known]
    assert {(kernel.kind, kernel.family) for kernel in kernels} == {code[:2] for code in BY_CODE}


@pytest.mark.parametrize("rank", [None, 3, 2], ids=["diagonal", "dense", "rectangular"])
@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_degree_and_metric(kernel, degree, rank):
    check(random_parts([kernel], degree=degree, rank=rank, centers=4), random_points(3))


@pytest.mark.parametrize("rank", [None, 3, 2], ids=["diagonal", "dense", "rectangular"])
@pytest.mark.parametrize(("kind", "name"), NOT_RADIAL)
def test_every_factor_activation_and_the_spline(kind, name, rank):
    parts = random_parts([(kind, name)], rank=rank, outputs=2)
    for x in random_points(2, 3):
        check(parts, x)


def test_every_kind_in_one_network():
    check(random_parts(EVERY_KIND, outputs=2, rank=2), random_points(3))


@pytest.mark.parametrize("row", [[2, 0, 0, 0], [0, 2, 0, -1], [0, 0, 2, 0], [0, 0, 0, 0]])
def test_a_map_that_ignores_some_inputs(row):
    polynomial, terms, domain = random_parts(EVERY_KIND, d=4, rank=1)
    terms = [term._replace(W=np.array([row], float)) for term in terms]
    check((polynomial, terms, domain), random_points(4))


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


def lone_term(kind, name, centers, coefficients=(1,), d=1):
    """Return a network that is this term of z = x, and nothing else."""
    polynomial, _, domain = random_parts([], d=d, degree=0)
    term = kind(name, np.zeros(d), np.ones(d), np.array(centers), np.array(coefficients)[:, None])
    nothing = polynomial._replace(coefficients=np.zeros((1, 1)))
    return Network(nothing, [term], domain, is_scalar=True)


def along_a_line(net, points):
    return [part.ravel() for part in net.value_jacobian_and_hessian(np.c_[points])]


@pytest.mark.parametrize(
    ("name", "values", "slopes"),
    [
        ("abs", [1, 0, 1], [-1, 0, 1]),
        ("ramp", [0, 0, 1], [0, 0.5, 1]),
        ("linear_sigmoid", [-1, 0, 1], [0.5, 1, 0.5]),
        ("bump", [0, 1, 0], [0.5, 0, -0.5]),
    ],
)
def test_a_unit_at_a_kink_has_the_mean_of_its_two_slopes(name, values, slopes):
    net = lone_term(UnitsTerm, name, [[1, 0]])
    assert_array_equal(along_a_line(net, [-1, 0, 1]), [values, slopes, [0, 0, 0]])


@pytest.mark.parametrize("gap", [0, 1e-200, 1e-17, -1e-17, 1e-9])
def test_an_exponential_factor_at_and_beside_its_kink(gap):
    net = lone_term(TensorTerm, "exponential", [[0, 0]], d=2)
    value, side = np.exp(-abs(gap) - 0.5), np.sign(gap)
    truths = [1.0, [-side, -1], [[1, side], [side, 1]]]
    assert_close(net.value_jacobian_and_hessian([gap, 0.5]), [value * np.array(t) for t in truths])


def test_a_knot_belongs_to_the_last_piece_that_starts_there():
    net = lone_term(SplineTerm, "spline", [[0], [1], [1]], np.arange(16))
    assert_array_equal(along_a_line(net, [0, 1]), [[4, 12], [5, 13], [12, 28]])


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
    net, x = random_network(EVERY_KIND, outputs=2, centers=100), random_points(n, 3)
    singles = zip(*map(net.value_jacobian_and_hessian, x), strict=True)
    y, jacobian, hessian = map(np.array, singles)
    results = [net(x), net.jacobian(x), net.hessian(x), *net.value_and_jacobian(x)]
    for result, expected in zip(results, [y, jacobian, hessian, y, jacobian], strict=True):
        assert_array_equal(result, expected, strict=True)
    assert_array_equal(hessian, hessian.swapaxes(-1, -2))
