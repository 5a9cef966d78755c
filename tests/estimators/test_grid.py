"""`grid` holds the model's own numbers, at the nodes that were asked for."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cgrn

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def wedge():
    X = pd.DataFrame(np.sort(RANDOM.random((400, 2))) * [10, 2], columns=["east", "north"])
    y = pd.DataFrame({"a": np.sin(X.east / 3) * X.north, "b": X.east - X.north})
    return cgrn.RegularizationNetwork().fit(X, y + 0.01 * RANDOM.normal(size=y.shape))


@pytest.fixture(scope="module")
def mixed():
    days = RANDOM.uniform(0, 10, 200)
    X = pd.DataFrame(
        {
            "p": 10 ** RANDOM.uniform(0, 4, 200),
            "gas": RANDOM.choice(["air", "argon"], 200),
            "when": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(days, "D"),
            "fixed": 3.0,
        }
    )
    return cgrn.AdditiveNetwork(inputs={"p": "log"}).fit(X, np.log(X.p) + days + (X.gas == "air"))


def test_values_slopes_and_bars_are_the_models_and_blank_outside(wedge):
    grid = cgrn.grid(wedge, [0.5, 0.25], [(0, 10), (0, 2)], slopes=True, std=True)
    assert grid.a.dims == ("north", "east")
    assert_allclose(grid.east, np.arange(21) / 2)
    rows = grid.to_dataframe().reset_index()
    is_inside = wedge.network_.contains(rows[["east", "north"]])
    assert 0.4 < is_inside.mean() < 0.8
    assert rows[~is_inside].drop(columns=["east", "north"]).isna().all(axis=None)
    rows = rows[is_inside]
    values, deviations = wedge.predict(rows[["east", "north"]], return_std=True)
    assert_allclose(rows[["a", "b"]], values)
    assert_allclose(rows[["a_std", "b_std"]], deviations)
    jacobian = wedge.network_.jacobian(rows[["east", "north"]]).reshape(-1, 4)
    assert_allclose(rows[["da_deast", "da_dnorth", "db_deast", "db_dnorth"]], jacobian)


def test_default_nodes_are_multiples_of_the_spacing(wedge):
    grid = cgrn.grid(wedge.network_, 0.1, blank=False)
    assert_allclose(grid.north / 0.1, np.round(grid.north / 0.1))
    assert_allclose(np.diff(grid.north), 0.1)
    assert abs(grid.north[-1] - wedge.network_.domain.upper[1]) < 0.1
    assert grid.a.notnull().all()


def test_held_inputs_become_scalar_coordinates(wedge):
    line = cgrn.grid(wedge, shape=5, bounds=(1, 5), at={"north": 1.5})
    assert_allclose(line.b, np.arange(1, 6) - 1.5, atol=0.02)
    assert line.north == 1.5
    assert_allclose(cgrn.grid(wedge, at={0: 2, 1: 1.5}).b, line.b[1])


def test_times_levels_and_logarithms_are_coordinates(mixed):
    bounds = {"p": (10, 1000), "when": ("2024-01-02T01:00+01:00", datetime.date(2024, 1, 4))}
    grid = cgrn.grid(mixed, {"when": datetime.timedelta(hours=12)}, bounds, shape={"p": 3})
    assert dict(grid.sizes) == {"when": 5, "gas": 2, "p": 3}
    assert grid.fixed == 3
    assert_allclose(grid.p, [10, 100, 1000])
    at_noon = grid.y.sel(when="2024-01-02T12:00", gas="air")
    assert_allclose(at_noon, np.log(grid.p) + 2.5, atol=1e-3)
    assert cgrn.grid(mixed, {"when": "12h"}, bounds, shape={"p": 3}).identical(grid)


def test_latitude_comes_before_longitude_whatever_the_inputs_order():
    X = pd.DataFrame(RANDOM.random((50, 2)), columns=["lat", "lon"])
    grid = cgrn.grid(cgrn.RegularizationNetwork().fit(X, X.lat), shape=4)
    assert grid.lat_.dims == ("lat", "lon")  # the output had an input's name
    assert grid.lon.units == "degrees_east"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spacing": 0}, "must be positive"),
        ({"spacing": np.nan}, "must be a finite number"),
        ({"spacing": 100}, "too wide"),
        ({"spacing": 1e-300}, "finer than float64"),
        ({"spacing": [1, 1, 1]}, "one for each"),
        ({"spacing": {"up": 1}}, "must be one of"),
        ({"spacing": 1, "shape": 4}, "not both"),
        ({"shape": 2.5}, "whole number"),
        ({"bounds": [(1, 0), (0, 1)]}, "lower <= upper"),
        ({"bounds": 3}, "must be a pair"),
        ({"bounds": []}, "one for each"),
        ({"bounds": (50, 60), "shape": 3}, "Every node lies outside"),
        ({"at": {"east": 1}, "spacing": {"east": 1}}, "is held"),
        ({"at": [1, 2]}, "must be a dict"),
    ],
)
def test_a_wrong_request_names_its_cause(wedge, options, message):
    with pytest.raises(ValueError, match=message):
        cgrn.grid(wedge, **options)


def test_what_cannot_be_given_is_refused(wedge, mixed):
    with pytest.raises(MemoryError, match=r"A grid of .* nodes needs"):
        cgrn.grid(wedge, 1e-9)
    with pytest.raises(ValueError, match="needs an estimator"):
        cgrn.grid(wedge.network_, std=True)
    with pytest.raises(ValueError, match=r"one of \['air', 'argon'\]; got 'neon'"):
        cgrn.grid(mixed, at={"gas": "neon"})
