"""`contains` follows the data: it takes new points drawn alike, and refuses holes."""

import itertools
import pickle
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import cgrn
from cgrn.data.observations import Observations
from cgrn.data.region import find_domain
from cgrn.data.span import find_box, find_span
from cgrn.model.kinds import Sphere
from cgrn.model.region import nothing_but


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def covering(X, kinds=None):
    """Return a network that has the region of X, all of which it must contain."""
    X = np.ascontiguousarray(X, float)
    kinds = kinds or ("linear",) * X.shape[1]
    domain, region = find_domain(Observations(X, X), kinds, find_span(X, find_box(X)).domain)
    network = cgrn.Network(*nothing_but(domain), region=region)
    assert network.contains(X).all()
    return network


def shell(rng, n, inner=0.8, outer=1.0, d=2):
    directions = rng.normal(size=(n, d))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions * rng.uniform(inner, outer, (n, 1))


def product(*levels):
    return np.array(list(itertools.product(*levels)), float)


def in_the_box(rng, X):
    return rng.uniform(X.min(axis=0), X.max(axis=0), (2000, X.shape[1]))


@pytest.mark.parametrize("law", ["uniform", "normal", "exponential"])
@pytest.mark.parametrize(("n", "d"), [(30, 1), (60, 8), (200, 2), (1000, 3), (500, 30), (100, 400)])
def test_new_points_drawn_alike_are_accepted(rng, law, n, d):
    draw = getattr(rng, law)
    shares = [covering(draw(size=(n, d))).contains(draw(size=(500, d))).mean() for _ in range(8)]
    assert np.mean(shares) > 0.96


def test_the_margin_shrinks_with_the_spacing(rng):
    network = covering(rng.random((1000, 2)))
    assert network.contains([[0.5, 1], [1, 1], [0.5, 1.03]]).tolist() == [True, True, False]
    assert network.domain.upper.max() < 1


@pytest.mark.parametrize(
    "levels",
    [
        [[0, 1]] * 6,
        [[0, 1, 10]] * 4,
        [np.geomspace(1, 1e4, 40), np.geomspace(1, 100, 30)],
        [[0, 1, 5], np.geomspace(1, 1e3, 500)],
        [np.geomspace(1, 99, 50), range(20), [0, 1, 9]],
    ],
)
def test_a_table_is_whole_between_its_levels(rng, levels):
    X = product(*levels)
    assert covering(X).contains(in_the_box(rng, X)).all()


def test_a_table_ends_at_its_last_level_and_at_a_missing_corner():
    X = product(range(20), range(20))
    network = covering(X[X.min(axis=1) < 10])
    assert network.contains([[19, 5], [19.01, 5], [14, 14]]).tolist() == [True, False, False]


@pytest.mark.parametrize("n_lines", [4, 10, 40])
@pytest.mark.parametrize("waver", [0, 0.002])
def test_the_space_between_survey_lines_is_inside(rng, n_lines, waver):
    across = np.repeat(np.linspace(0, 1, n_lines), 300)
    X = np.c_[across + waver * rng.normal(size=len(across)), rng.random(len(across))]
    assert covering(X).contains(rng.random((2000, 2))).mean() > 0.99


def test_a_slanting_survey_has_a_shore(rng):
    X = np.c_[np.repeat(np.linspace(0, 1, 30), 300), rng.random(9000)]
    turn = np.array([[0.8, 0.6], [-0.6, 0.8]])
    network = covering(X[np.hypot(*(X - [1, 0.5]).T) > 0.3] @ turn)
    points = rng.uniform(-0.3, 1.3, (5000, 2))
    inland = np.minimum(0.5 - abs(points - 0.5).max(axis=1), np.hypot(*(points - [1, 0.5]).T) - 0.3)
    is_inside = network.contains(points @ turn)
    assert is_inside[inland > 0.02].all()
    assert not is_inside[inland < -0.08].any()


@pytest.mark.parametrize(
    ("d", "inner", "others"), [(2, 0.8, 0), (2, 1, 0), (3, 0.8, 0), (2, 0.8, 6)]
)
def test_a_hollow_is_refused(rng, d, inner, others):
    def draw(n, *radii):
        return np.c_[rng.normal(size=(n, others)), shell(rng, n, *radii, d)]

    network = covering(draw(2000, inner, 1))
    assert not network.contains(draw(500, 0, 0.5)).any()
    assert network.contains(draw(2000, inner, 1)).mean() > 0.98


def test_a_gap_in_one_input_is_refused(rng):
    network = covering(np.r_[rng.random(100), 3 + rng.random(100)][:, None])
    assert network.contains([[0.5], [2], [3.5]]).tolist() == [True, False, True]


@pytest.mark.parametrize("d", [8, 24])
def test_inputs_that_constrain_each_other_leave_the_corners_out(rng, d):
    def draw(n):
        X = rng.random((n, d))
        return np.c_[X[:, 1:], X[:, 1:].mean(axis=1) + 0.002 * X[:, 0]]

    network = covering(X := draw(400))
    assert network.contains(draw(2000)).mean() > 0.97
    assert network.contains(in_the_box(rng, X)).mean() < 0.15


def test_a_relation_among_logarithms_is_kept(rng):
    def draw(n):
        X = 10 ** rng.uniform(0, 4, (n, 3))
        return np.c_[X, X.prod(axis=1)]

    network = covering(draw(300), ("log",) * 4)
    assert network.contains(draw(1000)).mean() > 0.97
    assert not network.contains(draw(1000) * [1, 1, 1, 1.5]).any()


def test_a_global_survey_holds_the_poles_at_any_longitude(rng):
    X = np.c_[rng.uniform(-180, 180, 5000), np.degrees(np.arcsin(rng.uniform(-1, 1, 5000)))]
    assert covering(X, (Sphere(0, 1),) * 2).contains(product(range(0, 720, 7), [-90, 0, 90])).all()


def test_each_level_keeps_its_own_range_and_an_arc_may_cross_its_seam(rng):
    gas = rng.integers(3, size=900)
    X = pd.DataFrame({"gas": np.array(list("abc"))[gas], "T": gas + rng.random(900)})
    X["angle"] = rng.uniform(-30, 30, 900) % 360
    model = cgrn.AdditiveNetwork(inputs={"angle": cgrn.Periodic(360)}).fit(X, X["T"])
    assert model.network_.contains(X).all()
    queries = [[1, 1.5, -10], [1, 1.5, 710], [1, 1.5, 180], [1, 0.5, 0], [0, 2.5, 0]]
    assert model.network_.contains(queries).tolist() == [True, True, False, False, False]


def test_order_copies_and_units_change_nothing(rng):
    X, queries = shell(rng, 600), rng.uniform(-1.2, 1.2, (2000, 2))
    expected = covering(X).contains(queries)
    assert np.array_equal(covering(rng.permutation(np.r_[X, X[:99]])).contains(queries), expected)
    scale, shift = [1e-3, 1e4], [0, 7e6]
    assert np.array_equal(covering(X * scale + shift).contains(queries * scale + shift), expected)


def test_rows_beyond_the_sample_are_all_inside(rng, monkeypatch):
    X = rng.standard_t(3, (20_000, 4)) @ rng.random((4, 4))
    assert covering(X).region.masks
    monkeypatch.setattr("cgrn.tuned.LOADED_NUMBERS", 100)
    monkeypatch.setattr("cgrn.tuned.SAMPLE_ROWS", 1500)
    chunks = da.from_array(X, (5000, 4))
    network = cgrn.AdditiveNetwork(n_centers=5, smoothing=1.0).fit(chunks, chunks[:, 0]).network_
    assert network.region.masks
    assert network.contains(X).all()


@pytest.fixture(scope="module")
def ring():
    X = shell(np.random.default_rng(1), 400)
    return cgrn.RegularizationNetwork().fit(X, X[:, 0] * X[:, 1])


def test_the_region_is_saved_and_bounds_replace_it(ring):
    queries = [[0, 0], [0, 0.9]]
    for network in ring.network_, pickle.loads(pickle.dumps(ring)).network_:
        assert np.isnan(network.replace(outside="nan")(queries)).tolist() == [True, False]
    declared = ring.network_.replace(bounds=[(-1, 1), (-1, 0.5)])
    assert declared.region is None
    assert declared.contains(queries).tolist() == [True, False]


@pytest.mark.parametrize("far", [[0, 0], [2, 0], [0, -1e300]])
def test_predict_warns_once_of_far_queries_and_not_of_near_ones(ring, far):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        ring.predict([[0.9, 0], [1.15, 0], [0, 0.65]])
        assert not caught
        for _ in range(3):
            ring.predict(np.array([[0.9, 0], far, far]))
    assert [(w.category, w.filename) for w in caught] == [(cgrn.ExtrapolationWarning, __file__)]


@pytest.mark.parametrize(("n", "d"), [(60, 2), (1000, 1), (10_000, 6)])
@pytest.mark.parametrize("far", [10, -100, 1e30])
def test_a_lone_far_row_does_not_vouch_for_the_gap(rng, n, d, far):
    X = rng.random((n, d))
    X[7] = far
    network = covering(X)
    assert not network.contains(np.linspace(0.3, 0.7, 20)[:, None] * X[7]).any()
    assert network.contains(rng.random((1000, d))).mean() > 0.95
