"""`RBFInterpolator(neighbors=k)` against SciPy's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate

from cgrn import RBFInterpolator


@pytest.mark.parametrize(
    ("rank", "options"),
    [
        (1, {"neighbors": 1, "kernel": "linear"}),
        (1, {"neighbors": 7, "kernel": "cubic"}),
        (2, {"neighbors": 3}),
        (2, {"neighbors": 30}),
        (2, {"neighbors": 30.7, "degree": 3, "epsilon": 4.0, "smoothing": 0.1}),
        (2, {"neighbors": 21, "kernel": "quintic"}),
        (2, {"neighbors": 20, "degree": -1}),
        (2, {"neighbors": 20, "smoothing": -1e-7}),
        (2, {"neighbors": 20, "smoothing": np.arange(400) % 3 * 1e-2}),
        (2, {"neighbors": 300}),
        (2, {"neighbors": np.inf}),
        (3, {"neighbors": 25, "kernel": "gaussian", "epsilon": 3.0, "degree": -1}),
        (6, {"neighbors": 40, "kernel": "multiquadric", "epsilon": 2.0}),
    ],
)
def test_it_gives_scipys_values(rank, options, layout, smooth):
    X, Q = layout("even", 400, rank), layout("even", 60, rank, seed=1)
    ours, theirs = (
        kind(X, smooth(X), **options) for kind in (RBFInterpolator, interpolate.RBFInterpolator)
    )
    assert_allclose(ours(Q), theirs(Q), rtol=0, atol=1e-8)
    assert ours.neighbors == theirs.neighbors


@pytest.mark.parametrize("neighbors", [12, np.inf])
@pytest.mark.parametrize("shape", [(), (1,), (2, 3)])
@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_values_of_any_shape_and_type(neighbors, shape, unit, layout):
    X, Q = layout("even", 100, 2), layout("even", 20_000, 2, seed=1)
    d = unit * np.random.default_rng(2).random((100, *shape))
    ours = pickle.loads(pickle.dumps(RBFInterpolator(X, d, neighbors)))
    theirs = interpolate.RBFInterpolator(X, d, neighbors)
    assert_allclose(ours(Q)[::500], theirs(Q[::500]), atol=1e-9, strict=True)
    assert ours(Q[:0]).shape == (0, *shape)
    assert hasattr(ours, "network_") == (neighbors > 100)


@pytest.mark.parametrize("rank", [2, 3])
def test_points_on_lines_fit_along_them(rank, layout, smooth):
    X = layout("lines", 500, rank)
    ours, along = RBFInterpolator(X, smooth(X), 8), (X[:90] + X[1:91]) / 2
    with pytest.raises(np.linalg.LinAlgError):
        interpolate.RBFInterpolator(X, smooth(X), 8)(along)
    assert_allclose(ours(along), smooth(along), atol=1e-3)
    assert abs(ours(layout("even", 300, rank, seed=1))).max() < 3


def test_repeated_points(layout, smooth):
    X, Q = layout("even", 200, 2), layout("even", 50, 2, seed=1)
    twice, y = np.vstack([X, X]), np.append(smooth(X), smooth(X) + 0.2)
    with pytest.warns(UserWarning, match="repeat a point"):
        merged = RBFInterpolator(twice, y, 20)
    assert_allclose(merged(Q), RBFInterpolator(X, smooth(X) + 0.1, 20)(Q), atol=1e-10)
    theirs = interpolate.RBFInterpolator(twice, y, 20, 0.01)
    assert_allclose(RBFInterpolator(twice, y, 20, 0.01)(Q), theirs(Q), atol=1e-10)


def test_a_bad_query_spoils_its_own_row_alone(layout, smooth):
    X = layout("even", 200, 2)
    ours = RBFInterpolator(X, smooth(X), 20)
    values = ours([[0.5, 0.5], [np.nan, 0], [0, np.inf], [1e9, 1e9]])
    assert_array_equal(np.isfinite(values), [True, False, False, True])
    assert values[0] == ours([[0.5, 0.5]])[0]


def test_map_coordinates_and_a_large_constant_cost_no_digits(layout, smooth):
    X, Q = layout("even", 400, 2), layout("even", 50, 2, seed=1)
    moved = RBFInterpolator(1e3 * X + 5e6, smooth(X) + 1e4, 30)(1e3 * Q + 5e6) - 1e4
    assert_allclose(moved, RBFInterpolator(X, smooth(X), 30)(Q), atol=1e-9)


@pytest.mark.parametrize(
    ("neighbors", "message"), [(0, "`neighbors`"), (np.nan, "`neighbors`"), (2, "At least 3")]
)
def test_too_few_neighbors_are_refused(neighbors, message, layout, smooth):
    X = layout("even", 50, 2)
    with pytest.raises(ValueError, match=message):
        RBFInterpolator(X, smooth(X), neighbors)


def test_fits_that_miss_their_own_points_are_refused(layout):
    X, y = layout("even", 400, 2), np.random.default_rng(3).random(400)
    with pytest.raises(np.linalg.LinAlgError, match="epsilon"):
        RBFInterpolator(X, y, 30, kernel="gaussian", epsilon=0.01)


@pytest.mark.parametrize("case", ["stray row", "far clusters", "ties", "far queries", "objects"])
def test_awkward_cases_give_scipys_values(case, layout, smooth):
    X, Q = layout("grid" if case == "ties" else "even", 900, 2), layout("even", 80, 2, seed=1)
    y, kernel = smooth(X), "quintic" if case == "far queries" else "thin_plate_spline"
    X[: {"stray row": 1, "far clusters": 450}.get(case, 0)] += 1e7
    Q = {"ties": X[::9], "far queries": 10 * Q, "objects": Q.astype(object)}.get(case, Q)
    if case == "ties":
        X, Q = np.rint(29 * X), np.rint(29 * Q) + 0.5
    theirs = interpolate.RBFInterpolator(X, y, 30, kernel=kernel)(Q)
    assert_allclose(RBFInterpolator(X, y, 30, kernel=kernel)(Q), theirs, rtol=1e-6, atol=1e-7)


def test_points_on_a_tilted_plane_fit_as_in_the_plane(layout, smooth):
    X, Q = layout("even", 400, 2), layout("even", 50, 2, seed=1)
    tilt = np.array([[0.6, 0, 0.8], [0, 1, 0]])
    ours = RBFInterpolator((X @ tilt).astype(np.float32), smooth(X), 20)
    assert_allclose(ours(Q @ tilt), interpolate.RBFInterpolator(X, smooth(X), 20)(Q), atol=1e-5)
