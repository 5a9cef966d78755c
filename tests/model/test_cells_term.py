"""Terms of cells, against SciPy's splines and the file format's formulas."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from precise import precise_derivatives
from random_cells import flattened, network_of, parts_of, random_hierarchy
from scipy.interpolate import NdBSpline, RectBivariateSpline, make_interp_spline

from cgrn import Network
from cgrn.bases.cells import Hierarchy, Patch
from cgrn.bases.cells_tables import interpolate_table
from cgrn.model.export.precision import evaluate_float32
from cgrn.model.parts import CellsTerm


def scipy_sum(spline, x, nu=None):
    """Return a hierarchy at x, as the sum of one NdBSpline for each patch."""
    p, total = spline.degree, 0
    for cells, first, coefficients in spline.patches:
        padded = np.pad(coefficients, [(p + 1, p + 1)] * len(cells) + [(0, 0)])
        knots = tuple(
            2 * (i - 2 * p - 1 + np.arange(size + p + 1)) / n - 1
            for i, n, size in zip(first, cells, padded.shape, strict=False)
        )
        total = total + NdBSpline(knots, padded, p)(x, nu=nu)
    return total


def points_near_patches(spline, n=40):
    """Return points all over the box, on its faces, and around each patch."""
    rng, d = np.random.default_rng(1), len(spline.patches[0].cells)
    near = [(p.first + rng.uniform(-9, 5, (n, d))) / p.cells for p in spline.patches]
    return 2 * np.vstack([rng.uniform(-0.1, 1.1, (n, d)), *near]).clip(0, 1) - 1


@pytest.mark.parametrize("degree", [3, 5, 7])
@pytest.mark.parametrize(("d", "depth"), [(1, 12), (2, 9), (3, 4), (4, 1)])
def test_flattening_keeps_the_function_and_its_derivatives(d, depth, degree):
    spline = random_hierarchy(d, degree, outputs=1 + degree % 3, depth=depth, seed=d)
    net, x, axes = (
        network_of(flattened(spline)),
        points_near_patches(spline, 20),
        np.eye(d, dtype=int),
    )
    assert d > 2 or net.terms[0].n_branches
    # Each derivative magnifies rounding by the number of cells.
    finest = max(patch.cells.max() for patch in spline.patches)
    assert_allclose(net(x), scipy_sum(spline, x), atol=1e-13)
    jacobian = np.stack([scipy_sum(spline, x, a) for a in axes], axis=-1)
    assert_allclose(net.jacobian(x), jacobian, atol=1e-13 * finest)
    hessian = np.array([[scipy_sum(spline, x, a + b) for a in axes] for b in axes])
    assert_allclose(net.hessian(x), hessian.transpose(2, 3, 0, 1), atol=1e-13 * finest**2)


@pytest.mark.parametrize("outputs", [1, 2, 3, 4, 5, 8, 9, 50])
def test_any_number_of_outputs(outputs):
    spline = random_hierarchy(2, 5, outputs)
    net, x = network_of(flattened(spline)), points_near_patches(spline)
    assert_allclose(net(x), scipy_sum(spline, x), atol=1e-13)
    assert_allclose(net.jacobian(x)[..., 1], scipy_sum(spline, x, (0, 1)), atol=1e-11)
    assert_array_equal([net(point) for point in x], net(x))


@pytest.mark.parametrize("degree", [3, 5, 7])
def test_value_slope_and_curvature_are_continuous_across_every_face(degree):
    term = flattened(random_hierarchy(2, degree, depth=6))
    net, rng = network_of(term), np.random.default_rng(0)
    for across, first, counts in term.grids:
        for axis in range(2):
            faces = first[axis] + np.arange(counts[axis] + 1)
            faces = faces[(faces > 0) & (faces < across[axis])]
            z = (first + counts * rng.random((len(faces), 2))) / across
            z[:, axis] = faces / across[axis]
            step = 1e-13 * np.eye(2)[axis]
            for method in net, net.jacobian, net.hessian:
                assert_allclose(method(2 * z - 1 - step), method(2 * z - 1 + step), atol=1e-8)


def test_a_slanting_band_stores_little_more_than_itself():
    cells, rng = np.array([8, 8]), np.random.default_rng(0)
    spline = Hierarchy(3, Patch(cells, 0 * cells, rng.normal(size=(11, 11, 1))))
    spline.add(Patch(64 * cells, 0 * cells, np.diag(rng.normal(size=515))[..., None]))
    term = flattened(spline)
    assert len(term.coefficients) < 515**2 / 15
    x = (rng.uniform(-1, 1, (3000, 1)) + rng.normal(0, 0.02, (3000, 2))).clip(-1, 1)
    assert_allclose(network_of(term)(x), scipy_sum(spline, x), atol=1e-12)


@pytest.mark.parametrize("x", [(1.01, 0.3), (-4, 0.2), (1.02, -1.05), (-3, 7)])
@pytest.mark.parametrize("is_even", [True, False])
def test_outside_is_as_the_format_says(x, is_even):
    axes, values = [[-1, -0.2, 0, 0.7, 1], [-1, 0.5, 1]], np.random.default_rng(0).random((5, 3, 2))
    term = (
        flattened(random_hierarchy(2, 5, 2))
        if is_even
        else interpolate_table(list(map(np.array, axes)), values)
    )
    polynomial, terms, _ = parts_of(term)
    net = network_of(term)
    expected = precise_derivatives(polynomial, terms, np.array(x, float))
    for method, wanted in zip((net, net.jacobian, net.hessian), expected, strict=True):
        assert_allclose(method(x), wanted, rtol=1e-10, atol=1e-10)


def test_outside_it_leaves_with_its_slope_and_grows_only_linearly():
    net = network_of(flattened(random_hierarchy(3, 7, depth=2)))
    face, outward = np.array([1, 0.2, -0.4]), np.array([1, 0, 0])
    assert_allclose(net(face + 5 * outward), net(face) + 5 * net.jacobian(face) @ outward)
    corner = np.array([1, -1, 1])
    assert_allclose(net.jacobian(corner * (1 + 1e-10)), net.jacobian(corner), rtol=1e-6)
    assert_allclose(net(1e9 * corner), 1e3 * net(1e6 * corner), rtol=1e-4)


def test_a_face_keeps_its_curvature_despite_rounding():
    net = network_of(flattened(random_hierarchy(1, 3, depth=0)))
    assert_allclose(net.hessian([1 + 1e-15]), net.hessian([1 - 1e-15]))


def test_derivatives_pass_through_logarithms():
    polynomial, terms, box = parts_of(flattened(random_hierarchy(3, 3, outputs=2, depth=2)))
    kinds = {"inputs": ("log", "linear", "log"), "outputs": ("linear", "log")}
    net = Network(polynomial, terms, box._replace(lower=box.upper / 2), **kinds)
    x = np.array([0.6, 0.7, 0.9])
    expected = precise_derivatives(polynomial, terms, x, **kinds)
    for ours, wanted in zip(net.value_jacobian_and_hessian(x), expected, strict=True):
        assert_allclose(ours, wanted, rtol=1e-11)


@pytest.mark.parametrize(("degree", "outputs"), [(3, 1), (7, 3), (5, 6)])
def test_single_precision_finds_the_same_patches(degree, outputs):
    spline = random_hierarchy(2, degree, outputs, depth=8)
    net, x = network_of(flattened(spline)), points_near_patches(spline).astype(np.float32)
    assert_allclose(evaluate_float32(net, x), net(x), atol=1e-5)


def test_the_networks_policy_applies_outside():
    net = network_of(flattened(random_hierarchy(2, 3)))
    assert_array_equal(net.replace(outside="clamp")([3, 0.5]), net([1, 0.5]))
    assert np.isnan(net.replace(outside="nan")([3, 0.5])).all()
    assert np.isnan(net([[np.nan, 0], [0, np.inf]])).all()


@pytest.mark.parametrize("degree", [3, 5])
@pytest.mark.parametrize("is_even", [True, False])
def test_a_table_gives_fitpacks_spline(is_even, degree):
    rng = np.random.default_rng(0)
    axes = [
        5e5 + np.cumsum(np.full(n, 0.1) if is_even else rng.uniform(0.1, 1, n)) for n in (14, 9)
    ]
    values = rng.normal(size=(14, 9))
    term = interpolate_table(axes, values[..., None], degree)
    assert bool(term.knots) != is_even
    net, theirs = network_of(term), RectBivariateSpline(*axes, values, kx=degree, ky=degree)
    x = np.stack([rng.uniform(axis[0], axis[-1], 500) for axis in axes], axis=1)
    # At these coordinates, an even axis is even only to 1e-9 of a cell.
    assert_allclose(net(x)[:, 0], theirs.ev(*x.T), atol=1e-7)
    assert_allclose(net.hessian(x)[:, 0, 0, 1], theirs.ev(*x.T, dx=1, dy=1), atol=1e-4)


@pytest.mark.parametrize("n", [2, 3, 4, 8, 30])
@pytest.mark.parametrize("degree", [3, 7])
def test_a_table_may_have_few_levels(n, degree):
    x, fine = np.geomspace(1, 9, n), np.linspace(1, 9, 50)
    net = network_of(interpolate_table([x], np.sin(x)[:, None], degree))
    expected = make_interp_spline(x, np.sin(x), min(degree, n - 1))(fine)
    assert_allclose(net(fine[:, None])[:, 0], expected, atol=1e-11)


def test_a_table_must_ascend():
    with pytest.raises(ValueError, match="ascending"):
        interpolate_table([np.array([0.0, 2, 1])], np.zeros((3, 1)))


def test_a_term_comes_back_from_its_file():
    uneven = interpolate_table([np.array([0.0, 1, 3])], np.eye(3))
    for term in flattened(random_hierarchy(2, 5, 3, depth=9)), uneven:
        (again,) = pickle.loads(pickle.dumps(network_of(term))).terms
        assert type(again) is CellsTerm
        for ours, theirs in zip(term, again, strict=True):
            assert_array_equal(ours, theirs)


def test_parts_that_do_not_fit_are_refused():
    term = flattened(random_hierarchy(2, 3, depth=9))
    with pytest.raises(ValueError, match="degree 3, 5 or 7"):
        network_of(term._replace(degree=4))
    with pytest.raises(ValueError, match="needs lines of shape"):
        network_of(term._replace(lines=term.lines[1:]))
    with pytest.raises(ValueError, match="needs pointers of shape"):
        network_of(term._replace(pointers=term.pointers[1:]))
    for broken in {"pointers": 0 * term.pointers}, {"coefficients": term.coefficients[:-1]}:
        with pytest.raises(ValueError, match="valid"):
            network_of(term._replace(**broken))
