"""Merging rows into sites."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cgrn import RBFInterpolator
from cgrn.data.observations import Observations
from cgrn.data.sites import merge_sites


def merged(points, values, weights=None, same_units=True, **options):
    return merge_sites(Observations(points, values, weights), same_units, **options)


@given(seed=st.integers(0, 10_000), d=st.integers(1, 5), jitter=st.sampled_from([0, 1e-11]))
def test_rows_on_a_lattice_merge_to_their_weighted_means(seed, d, jitter):
    rng = np.random.default_rng(seed)
    cells = np.vstack([np.zeros(d), np.full(d, 3), rng.integers(0, 4, (80, d))])
    values, weights = rng.normal(size=(82, 2)), rng.random(82) + 0.1
    sites = merged(cells + jitter * rng.random((82, d)), values, weights, same_units=False)

    assert_array_equal(np.unique(np.rint(sites.points), axis=0), np.unique(cells, axis=0))
    assert len(sites.points) == len(np.unique(cells, axis=0))
    for point, value, weight in zip(sites.points, sites.values, sites.weights, strict=True):
        rows = (cells == np.rint(point)).all(axis=1)
        assert_allclose(value, np.average(values[rows], 0, weights[rows]))
        assert_allclose(weight, weights[rows].sum())


def test_sites_part_at_a_hundred_millionth_of_the_extent():
    points = 50 * np.array([[0], [0.5], [0.5 + 0.7e-8], [0.8], [0.8 + 1.3e-8], [1]])
    assert len(merged(points, points, None, same_units=True).points) == 5


def test_many_copies_of_few_sites():
    points = np.resize(np.eye(3), (300_000, 3))
    assert_array_equal(merged(points, points, None, same_units=False).weights, [1e5] * 3)


@pytest.mark.parametrize(("n", "decades"), [(5000, 8), (60, 12), (11, 10)])
@pytest.mark.parametrize("f", [np.log, np.sqrt, lambda x: np.sin(np.log(x))])
def test_points_over_many_decades_stay_distinct(n, decades, f):
    x = np.logspace(-1, decades - 1, n)[:, None]
    assert len(merged(x, f(x), is_noisy=True)) == n


def test_an_interpolant_over_eight_decades_passes_through_every_point():
    x = np.logspace(-1, 7, 5000)[:, None]
    interpolator = RBFInterpolator(x, np.log(x), kernel="linear")
    assert interpolator.network_.n_centers == 5000
    assert_allclose(interpolator.network_(x), np.log(x), atol=1e-5)


@given(seed=st.integers(0, 10_000), d=st.integers(1, 3))
def test_no_site_is_wider_than_the_merging_distance(seed, d):
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(200, d)) * 10 ** rng.uniform(-12, -7.5, (200, 1))
    points = np.vstack([0.5 + steps.cumsum(axis=0), np.zeros(d), np.ones(d)])
    site = merged(points, points).grouping.site_of_row()
    assert max(np.linalg.norm(np.ptp(points[site == k], axis=0)) for k in site) <= 1e-8
