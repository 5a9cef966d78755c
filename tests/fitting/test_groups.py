"""Finding groups from the points, and holding them out whole."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree
from scipy.stats import qmc

from cgrn.data.clusters import find_groups
from cgrn.data.observations import Observations
from cgrn.selection.validation import Validation, cross_validate


def random(seed=0):
    return np.random.default_rng(seed)


def grid(*counts):
    return np.indices(counts).reshape(len(counts), -1).T.copy() + 2.0


def ring():
    angle, radius = random().uniform([0, 0.8], [2 * np.pi, 1], (1000, 2)).T
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]


UNCLUSTERED = {
    **{f"random {n} x {d}": random(n).random((n, d)) for n in (20, 300) for d in (1, 2, 3, 12)},
    "normal": random().normal(size=(2000, 2)),
    "skewed": np.exp(2 * random().normal(size=(2000, 3))),
    "decades": np.logspace(0, 6, 300)[:, None],
    "sobol": qmc.Sobol(3, seed=0).random(256),
    "grid": grid(20, 30),
    "factorial": grid(3, 3, 3, 3),
    "ring": ring(),
    "patches": random().random((900, 2)) + np.repeat([[0, 0], [4, 1], [2, 5]], 300, axis=0),
    "flags": np.c_[random().random(2000), np.eye(3)[random(1).integers(3, size=2000)]],
}


@pytest.mark.parametrize("name", UNCLUSTERED)
def test_ordinary_samples_have_no_groups(name):
    assert find_groups(UNCLUSTERED[name]) is None


def stencils(d):
    steps = 1e-4 * np.vstack([np.zeros(d), np.eye(d)])
    return (random().random((40, 1, d)) + steps).reshape(-1, d), np.arange(40).repeat(d + 1)


def stations(readings):
    places = random().random((30, 2)).repeat(readings, axis=0)
    return np.c_[places, np.tile(np.arange(readings), 30)], np.arange(30).repeat(readings)


def slanted_holes():
    collars = np.c_[grid(5, 5), np.zeros(25)]
    slants = np.c_[0.1 * random().normal(size=(25, 2)), np.ones(25)]
    points = collars[:, None] + np.linspace(0, 1, 80)[:, None] * slants[:, None]
    return points.reshape(-1, 3), np.arange(25).repeat(80)


CLUSTERED = {
    "stencils": stencils(3),
    "wide stencils": stencils(12),
    "stations": stations(60),
    "stations read seldom": stations(4),
    "holes": slanted_holes(),
    "levels": (grid(4, 60), np.arange(4).repeat(60)),
}


@pytest.mark.parametrize("name", CLUSTERED)
def test_groups_are_found_whole_in_any_units(name):
    points, truth = CLUSTERED[name]
    groups = find_groups(points)
    assert len(set(zip(groups, truth, strict=True))) == truth.max() + 1
    assert groups.max() >= 0.85 * truth.max()
    scaled = find_groups(points * 10.0 ** np.arange(points.shape[1]) + 7)
    assert len(set(zip(groups, scaled, strict=True))) == groups.max() + 1


def test_stretches_of_survey_lines_are_about_as_far_off_as_the_middle_between_two():
    points = grid(30, 300) * [10, 1]
    rows = Observations(points, points[:, :1], groups=find_groups(points))
    held_out, training = Validation(rows, random()).hold_out(900)
    assert 3 < np.median(KDTree(training.points).query(held_out.points)[0]) < 8


def test_splits_keep_groups_whole_and_shuffle_the_rest():
    groups = random().integers(20, size=400)
    rows = Observations(
        random(1).random((400, 2)), np.zeros((400, 1)), None, np.arange(400), groups
    )
    validation = Validation(rows, random(), most=300)
    folds = list(validation.folds(5))
    assert_array_equal(
        np.sort(np.hstack([held.numbers for held, _ in folds])), np.sort(validation.order)
    )
    for held_out, training in [*folds, validation.hold_out(50)]:
        assert not set(held_out.groups) & set(training.groups)
        assert len(held_out) + len(training) == 300
        assert len(set(training.groups[:30])) > 8
    assert 50 <= len(validation.hold_out(50)[0]) < 80


def test_the_outermost_levels_are_never_held_out():
    points, groups = CLUSTERED["levels"]
    validation = Validation(Observations(points, points, groups=groups), random())
    assert sorted(held.groups[0] for held, _ in validation.folds(10)) == [1, 2]
    assert set(validation.hold_out(1000)[0].groups) == {1, 2}


def test_cross_validation_of_many_rows_takes_one_fit_and_replicates_leave_together():
    points, seen = random().random((3000, 2)).repeat(2, axis=0), []

    def refit(training):
        seen.append(training.points)
        return lambda queries: queries[:, :1]

    held = cross_validate(Observations(points, random(1).random((6000, 1))), refit, enough=300)
    assert (len(seen), len(held.rows)) == (1, 600)
    assert KDTree(seen[0]).query(held.rows.points)[0].min() > 0
    assert_array_equal(held.predictions, points[held.rows.numbers, :1])
