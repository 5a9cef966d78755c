"""`weighted_distances`, `kernel_matrix`, and the table of kernels."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from precise import FORMULAS, KERNELS, mp, widen
from random_networks import random_points
from scipy.interpolate import RBFInterpolator
from scipy.linalg import null_space
from scipy.spatial.distance import cdist

from cgrn import duchon, kernel_matrix, weighted_distances
from cgrn.model.kernels import get_kernel

X, T = np.split(random_points(50, 3), [13])
SCIPY_KERNELS = [name for name in KERNELS if not name.startswith(("duchon", "exp", "matern"))]


@given(n=st.integers(0, 70), m=st.integers(0, 70), d=st.integers(1, 40), rows=st.integers(1, 45))
def test_distances_match_scipy_at_any_size(n, m, d, rows):
    x, t, W = np.split(random_points(n + m + rows, d), [n, n + m])
    assert_allclose(weighted_distances(x, t), cdist(x, t), rtol=1e-14, strict=True)
    assert_allclose(weighted_distances(x, t, W), cdist(x @ W.T, t @ W.T), atol=1e-13, strict=True)


@pytest.mark.parametrize("W", [2.5, [1, 0, -3]], ids=["scalar", "diagonal"])
def test_a_scalar_or_a_diagonal_scales_the_axes(W):
    assert_allclose(weighted_distances(X, T, W), cdist(X * W, T * W), atol=1e-14)


def test_a_matrix_filled_by_several_threads_matches_scipy():
    x = random_points(1500, 3)
    assert_allclose(weighted_distances(x, x[:700]), cdist(x, x[:700]), rtol=1e-14)


@pytest.mark.parametrize("W", [None, 0.1, random_points(2, 3)], ids=["none", "scalar", "matrix"])
def test_map_coordinates_lose_no_accuracy(W):
    offset = np.array([5e5, 7.4e6, 1e9])
    far = T + offset
    distances = weighted_distances(far, far, W)
    assert_allclose(distances, weighted_distances(far - offset, far - offset, W), atol=1e-14)
    assert_array_equal(distances, distances.T)
    assert not distances.diagonal().any()


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_matrices_match_their_formulas(kernel):
    x = np.vstack([X, T[:1]])
    expected = np.vectorize(FORMULAS[kernel], otypes=[float])(widen(1.7 * cdist(x, T)))
    assert_allclose(kernel_matrix(x, T, kernel, 1.7), expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("kernel", SCIPY_KERNELS)
def test_signs_and_widths_mean_what_they_do_in_scipy(kernel):
    values = np.sin(T.sum(axis=1))
    theirs = RBFInterpolator(T, values, kernel=kernel, epsilon=1.7, smoothing=0.3, degree=-1)
    coefficients = np.linalg.solve(kernel_matrix(T, T, kernel, 1.7) + 0.3 * np.eye(len(T)), values)
    assert_allclose(kernel_matrix(X, T, kernel, 1.7) @ coefficients, theirs(X), atol=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_least_degree_is_just_enough_for_positive_definiteness(kernel):
    def lowest_eigenvalue(degree):
        powers = [p for p in product(range(degree + 1), repeat=3) if sum(p) <= degree]
        free = null_space([(T**p).prod(axis=1) for p in powers]) if powers else np.eye(len(T))
        return np.linalg.eigvalsh(free.T @ kernel_matrix(T, T, kernel, 2) @ free)[0]

    degree = get_kernel(kernel).min_degree
    assert lowest_eigenvalue(degree) > 1e-6
    assert degree == -1 or lowest_eigenvalue(degree - 1) < -1e-6


@pytest.mark.parametrize("function", [weighted_distances, kernel_matrix])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:, :2]}, "shapes"),
        ({"X": X[0]}, "shapes"),
        ({"X": X[:, :0], "T": T[:, :0]}, "shapes"),
        ({"X": X * 1j}, "Complex"),
        ({"X": [[0, 0, 0], [0, np.nan, 0]]}, "`X` contains NaN in row 1"),
        ({"T": [[0, 0, 0], [0, 0, np.inf]]}, "`T` contains infinity in row 1"),
        ({"T": np.ma.masked_equal(T, T[5, 1])}, "masked entry in row 5"),
        ({"W": [1, 2]}, "`W` must be"),
        ({"W": np.ones((3, 2))}, "`W` must be"),
        ({"W": np.nan}, "`W` contains NaN"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(**{"X": X, "T": T} | arguments)


@pytest.mark.parametrize("kernel", ["sinc", "duchon_0", "duchon_66", None])
def test_an_unknown_kernel_lists_the_known_ones(kernel):
    with pytest.raises(ValueError, match=r"thin_plate_spline.*matern52"):
        kernel_matrix(X, T, kernel)


def test_duchon_names_the_kernel_of_an_order_and_dimension():
    names = {(1, 1): "linear", (2, 1): "cubic", (2, 2): "thin_plate_spline", (2, 3): "linear"}
    names |= {(3, 1): "quintic", (3, 2): "duchon_4", (4, 1): "duchon_7"}
    assert {arguments: duchon(*arguments) for arguments in names} == names


@pytest.mark.parametrize(("order", "dimension"), [(1, 2), (2, 4), (2, 5), (1, 0)])
def test_duchon_refuses_a_spline_that_does_not_exist(order, dimension):
    with pytest.raises(ValueError, match=r"2 \* order > dimension"):
        duchon(order, dimension)


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_is_as_smooth_as_it_declares(name):
    def jump(order):
        """Across the centre; or how the derivative grows towards it, if it diverges."""
        h = mp.mpf("1e-12")
        left, right, nearer = (
            mp.diff(lambda s: FORMULAS[name](abs(s)), s, order) for s in (-h, h, h / 10)
        )
        return abs(right - left) + abs(right - nearer)

    smoothness = get_kernel(name).smoothness
    assert jump(min(smoothness, 6)) < 1e-5
    assert smoothness == np.inf or jump(smoothness + 1) > 0.1


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_has_the_sign_and_the_scaling_law_that_it_declares(name):
    kernel, G = get_kernel(name), FORMULAS[name]
    assert kernel.sign == mp.sign(G(mp.mpf(2)))
    # For a spline, G(3 r) - 3^p G(r) is a multiple of r^p.
    near, far = ((G(3 * r) - 3**kernel.power * G(r)) / r**kernel.power for r in widen([0.5, 2]))
    assert kernel.has_width == (abs(near - far) > 1e-30)
