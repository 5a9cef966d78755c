"""RBFInterpolator against SciPy's."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator as Reference
from scipy.interpolate import make_smoothing_spline
from scipy.stats import qmc

from cgrn import RBFInterpolator, duchon, kernel_matrix

LEAST_DEGREES = {
    "linear": 0,
    "thin_plate_spline": 1,
    "cubic": 1,
    "quintic": 2,
    "multiquadric": 0,
    "inverse_multiquadric": -1,
    "inverse_quadratic": -1,
    "gaussian": -1,
}


def problem(n=60, d=2):
    points = qmc.Halton(d, seed=d).random(n + 40)
    return points[:n], np.sin(3 * points[:n]).sum(axis=1), points[n:]


def assert_matches_scipy(y, d, x, atol=1e-9, **options):
    ours, theirs = RBFInterpolator(y, d, **options)(x), Reference(y, d, **options)(x)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert_allclose(ours, theirs, rtol=0, atol=atol)


@pytest.mark.parametrize("smoothing", [0.0, 0.01])
@pytest.mark.parametrize("d", [1, 2, 3, 5])
@pytest.mark.parametrize("kernel", LEAST_DEGREES)
def test_every_kernel_degree_and_dimension(kernel, d, smoothing):
    n = 12 if d == 1 else 70
    y, values, x = problem(n, d)
    epsilon = n ** (1 / d)
    matrix = kernel_matrix(y, y, kernel, epsilon) + smoothing * np.eye(n)
    for degree in [None, -1, *range(max(LEAST_DEGREES[kernel], 0), 4)]:
        options = {"kernel": kernel, "epsilon": epsilon, "degree": degree, "smoothing": smoothing}
        assert_matches_scipy(y, values, x, 2e-15 * np.linalg.cond(matrix) + 1e-12, **options)


@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 3), (40,)])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.complex64, np.complex128])
def test_shapes_and_types_of_values(shape, dtype):
    y, _, x = problem()
    real, imaginary = 5 * np.random.default_rng(0).normal(size=(2, len(y), *shape))
    values = real + 1j * imaginary if np.dtype(dtype).kind == "c" else real
    assert_matches_scipy(y, values.astype(dtype), x)
    assert RBFInterpolator(y, values.astype(dtype))(x[:0]).shape == (0, *shape)


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "gaussian"])
def test_smoothing_for_each_point(kernel):
    y, values, x = problem()
    smoothing = np.random.default_rng(0).choice([0, 1e-3, 1, 1e14], len(y))
    assert_matches_scipy(y, values, x, smoothing=smoothing, kernel=kernel, epsilon=6)


def test_repeated_points_with_smoothing_are_what_scipy_fits():
    y, values, x = problem()
    y, values = np.vstack([y, y[:5]]), np.append(values, values[:5] + 0.3)
    assert_matches_scipy(y, values, x, smoothing=0.1)
    assert_matches_scipy(y, values, x, smoothing=np.linspace(0, 1, len(y)))


@pytest.mark.parametrize("options", [{"smoothing": -1e-4}, {"epsilon": -2}, {"kernel": "CUBIC"}])
def test_odd_arguments_that_scipy_accepts(options):
    assert_matches_scipy(*problem(), **options)


def test_one_distant_point_does_not_merge_the_others():
    y, values, x = problem()
    y[0] = 1e9
    assert_matches_scipy(y, values, x, 1e-5, kernel="gaussian", epsilon=8)


@pytest.mark.parametrize(("kernel", "degree"), [("thin_plate_spline", 0), ("quintic", 1)])
def test_degree_below_the_minimum_warns_and_fits(kernel, degree):
    y, values, x = problem()
    with pytest.warns(UserWarning, match="should not be below") as caught:
        assert_matches_scipy(y, values, x, 1e-8, kernel=kernel, degree=degree)
    assert [warning.filename for warning in caught] == [__file__] * 2


@pytest.mark.parametrize(
    "change",
    [
        {"y": np.zeros(60)},
        {"d": np.zeros(59)},
        {"smoothing": np.ones(3)},
        {"kernel": "spline"},
        {"kernel": "gaussian"},
        {"degree": -2},
        {"degree": 10},
        {"y": np.zeros((0, 2)), "d": np.zeros(0)},
    ],
)
@pytest.mark.parametrize("kind", [RBFInterpolator, Reference])
def test_bad_arguments_raise_as_in_scipy(kind, change):
    y, values, _ = problem()
    with pytest.raises(ValueError, match=r"`|size"):
        kind(**{"y": y, "d": values} | change)


@pytest.mark.parametrize("x", [np.zeros(2), np.zeros((4, 3)), np.zeros((2, 2, 2))])
def test_bad_queries_raise(x):
    with pytest.raises(ValueError, match="`x`"):
        RBFInterpolator(*problem()[:2])(x)


def test_it_does_not_wait_for_scikit_learn_to_load(run_python):
    run_python("""
        import pickle, sys, cgrn
        pickle.loads(pickle.dumps(cgrn.RBFInterpolator([[0], [1], [3]], [1, 2, 0])))([[2]])
        assert not {"sklearn", "scipy.stats", "scipy.interpolate"} & set(sys.modules)
    """)


def test_attributes_and_pickling():
    y, values, x = problem()
    ours, theirs = RBFInterpolator(y, values, smoothing=2), Reference(y, values, smoothing=2)
    for name in ["y", "d", "d_shape", "neighbors", "smoothing", "kernel", "epsilon"]:
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_array_equal(pickle.loads(pickle.dumps(ours))(x), ours(x))
    assert_array_equal(ours.network_(x), ours(x))


def test_a_pickle_from_the_first_release_still_interpolates():
    ours = pickle.loads(
        (Path(__file__).parents[1] / "fixtures/v1_interpolator.pickle").read_bytes()
    )
    x = np.random.default_rng(0).random((20, 2))
    assert_allclose(ours(x), Reference(ours.y, np.sin(ours.y @ [1, 2]))(x), atol=1e-12)


def test_cubic_in_one_dimension_is_the_smoothing_spline():
    x = np.sort(np.random.default_rng(0).random(40))
    values, grid = np.cos(9 * x), np.linspace(x[0], x[-1], 50)
    # The Green's function of the squared second derivative is |x|^3 / 12.
    ours = RBFInterpolator(x[:, None], values, kernel="cubic", smoothing=12 * 1e-4)
    assert_allclose(
        ours(grid[:, None]), make_smoothing_spline(x, values, lam=1e-4)(grid), atol=1e-9
    )


@pytest.mark.parametrize(("order", "d"), [(1, 1), (2, 3), (3, 2), (4, 1), (4, 2), (3, 4)])
def test_duchon_splines_leave_their_null_space_alone(order, d):
    y, _, x = problem(d=d)

    def polynomial(points):
        return (1 + points @ np.arange(1, d + 1)) ** (order - 1)

    fit = RBFInterpolator(y, polynomial(y), kernel=duchon(order, d), degree=order - 1, smoothing=1)
    assert_allclose(fit(x), polynomial(x), rtol=1e-9)


def test_a_fit_holds_one_matrix():
    y, values, _ = problem(1200)
    tracemalloc.start()
    RBFInterpolator(y, values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (8 * 1200**2) < 1.1


def test_ill_conditioned_fits_that_scipy_manages():
    y, values, x = problem(200)
    assert_matches_scipy(y, values, x, 1e-3, kernel="multiquadric", epsilon=0.5)
    assert_matches_scipy(np.vstack([y, y + 1e4]), np.append(values, -values), x, 1e-3)


@pytest.mark.parametrize("degree", [-1, 0, 3])
def test_powers_are_scipy_s(degree):
    points = np.random.default_rng(0).random((30, 3))
    options = {"kernel": "gaussian", "epsilon": 3, "degree": degree}
    theirs = Reference(points, points[:, 0], **options).powers
    ours = RBFInterpolator(points, points[:, 0], **options).powers
    assert ours.shape == theirs.shape
    assert (ours == theirs).all()


@pytest.mark.parametrize("name", ["y", "d", "neighbors", "smoothing", "kernel", "epsilon"])
@pytest.mark.parametrize("neighbors", [None, 5])
def test_a_change_that_would_be_ignored_is_refused(name, neighbors):
    points = np.random.default_rng(0).random((30, 2))
    interpolator = RBFInterpolator(points, points[:, 0], neighbors)
    value = getattr(interpolator, name)
    with pytest.raises(AttributeError, match=name):
        setattr(interpolator, name, value)
    if isinstance(value, np.ndarray):
        with pytest.raises(ValueError, match="read-only"):
            value[0] = 0
