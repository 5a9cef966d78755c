"""Queries outside the training data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_networks import random_network, random_points

NET = random_network(["cubic"], outputs=2, degree=2)
# The data lay within 1e-6 of the plane x + y = 0.5.
FLAT = NET.replace(
    domain=NET.domain._replace(anchor=np.array([0.5, 0, 0]), normals=np.array([[1e6, 1e6, 0]]))
)
X = 1.5 * random_points(30_000, 3)
INSIDE = (abs(X) <= 1).all(axis=1)


def test_contains_is_the_closed_box():
    assert_array_equal(NET.contains(X), INSIDE, strict=True)
    assert NET.contains([[-1, -1, -1], [1, 1, 1]]).all()
    assert not NET.contains(np.nextafter(1, 2) * np.vstack([np.eye(3), -np.eye(3)])).any()


def test_contains_needs_the_span_too():
    x = [[0.2, 0.3, 0.9], [0.2, 0.3 + 5e-7, 0], [0.2, 0.3 + 2e-6, 0], [0.2, 0.2, 0], [2, -1.5, 0]]
    assert FLAT.contains(x).tolist() == [True, True, False, False, False]
    assert_array_equal(np.isnan(FLAT.replace(outside="nan")(x)[:, 0]), ~FLAT.contains(x))


def test_the_default_extrapolates():
    assert NET.outside == "extrapolate"
    assert (abs(NET([1e3, 0, 0])) > 1e4).all()


def test_nan_outside_changes_nothing_inside():
    results = NET.replace(outside="nan").value_jacobian_and_hessian(X)
    for result, expected in zip(results, NET.value_jacobian_and_hessian(X), strict=True):
        expected[~INSIDE] = np.nan
        assert_array_equal(result, expected)


def test_clamping_is_composition_with_clip_derivatives_included():
    y, jacobian, hessian = NET.value_jacobian_and_hessian(X.clip(-1, 1))
    free = (abs(X) <= 1)[:, None]
    clamped = NET.replace(outside="clamp")
    assert_array_equal(clamped(X), y)
    assert_array_equal(clamped.jacobian(X), jacobian * free)
    assert_array_equal(clamped.hessian(X), hessian * free[..., None] * free[..., None, :])
    assert_array_equal(clamped.contains(X), INSIDE)


def test_an_unknown_policy_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"extrapolate.*clamp.*nan"):
        NET.replace(outside="clip")
