"""Data frames of every library: their names are checked, and times are not read as ticks."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cgrn
from cgrn.errors import InputError

X = np.random.default_rng(0).random((40, 2))
y = X[:, 0] - X[:, 1] ** 2
LIBRARIES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
DAYS = np.datetime64("2021-03-01", "ms") + np.arange(40) * np.timedelta64(1, "D")
TIMES = {"dates": DAYS, "durations": DAYS - DAYS[0]}
ESTIMATORS = [
    cgrn.RegularizationNetwork,
    cgrn.HyperBF,
    cgrn.AdditiveNetwork,
    cgrn.RidgeNetwork,
    cgrn.KernelRegression,
]


@pytest.fixture(params=LIBRARIES)
def frame(request):
    return LIBRARIES[request.param]


@pytest.mark.parametrize("fitted_on", LIBRARIES)
def test_swapped_columns_are_refused_in_every_library(frame, fitted_on):
    right, swapped = {"a": X[:, 0], "b": X[:, 1]}, {"b": X[:, 1], "a": X[:, 0]}
    table = LIBRARIES[fitted_on](right)
    model = cgrn.RegularizationNetwork().fit(table, y)
    net = model.network_
    assert net.input_names == ("a", "b")
    calls = model.predict, model.dual_kernels, net, net.jacobian, net.contains
    for call in *calls, cgrn.FastNetwork(net), cgrn.RBFInterpolator(table, y):
        assert len(call(frame(right))) == 40
        with pytest.raises(ValueError, match=r"feature names|columns"):
            call(frame(swapped))


def test_outputs_and_centres_have_their_names_checked(frame):
    right, swapped = frame({"a": X[:, 0], "b": X[:, 1]}), frame({"b": X[:, 1], "a": X[:, 0]})
    model = cgrn.RegularizationNetwork(smoothing=0).fit(X, right)
    assert model.network_.output_names == ("a", "b")
    for call in model.refit, lambda values: model.score(X, values):
        with pytest.raises(ValueError, match="columns of `y`"):
            call(swapped)
    with pytest.raises(ValueError, match="columns of `centers`"):
        cgrn.RegularizationNetwork(centers=swapped).fit(right, y)


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_time_is_the_same_in_any_unit(frame, estimator, kind):
    model = estimator().fit(frame({"day": TIMES[kind]}), y := np.sin(np.arange(40) / 5))
    finer = TIMES[kind].astype(TIMES[kind].dtype.str.replace("ms", "ns"))
    assert_allclose(model.predict(frame({"day": finer})), y, atol=0.1)


def test_times_are_refused_wherever_numbers_are_read(frame):
    model = cgrn.RegularizationNetwork().fit(frame({"a": X[:, 0], "day": X[:, 1]}), y)
    dated = frame({"a": X[:, 0], "day": DAYS})
    for call in (
        model.predict,
        model.network_,
        cgrn.RBFInterpolator(X, y),
        cgrn.RBFInterpolator(X, y, neighbors=5),
        lambda table: cgrn.RBFInterpolator(table, y),
        lambda table: cgrn.RBFInterpolator(X, table),
        lambda table: cgrn.AdditiveNetwork().fit(X, table),
    ):
        with pytest.raises(ValueError, match="Column 'day'"):
            call(dated)


@pytest.mark.parametrize(
    "times",
    [
        DAYS[:, None],
        [[day] for day in DAYS.astype("M8[ns]")],
        np.array([[0.5, day] for day in DAYS.astype("M8[ns]")], object),
        pd.DataFrame({"day": pd.DatetimeIndex(DAYS, tz="UTC")}),
        pd.DataFrame({"day": pd.Categorical(DAYS)}),
        dd.from_pandas(pd.DataFrame({"day": DAYS}), 2),
    ],
    ids=["array", "lists", "objects", "zoned", "categories", "dask"],
)
def test_times_are_read_from_any_container(times):
    network = cgrn.AdditiveNetwork().fit(times, y).network_
    assert network.inputs[-1] == "time"
    assert network.domain.lower[-1] == 1614556800


def test_an_error_carries_its_rows_columns_and_options():
    points = X.copy()
    points[17, 1] = np.nan
    with pytest.raises(InputError) as caught:
        cgrn.HyperBF().fit(points, y)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.rows, error.columns, error.options) == ([17], [1], ["X"])
        assert str(error) == "`X` contains NaN in row 17. Drop or fill that row."


def test_braces_in_the_user_s_text_stay_text():
    with pytest.raises(InputError, match=r"got '\{rows\} \{'") as caught:
        cgrn.RegularizationNetwork(metric="{rows} {").fit(X, y)
    assert caught.value.options == ["metric"]


def test_an_interpolator_takes_other_names_as_scipy_s_does(frame):
    interpolator = cgrn.RBFInterpolator(frame({"a": X[:, 0], "b": X[:, 1]}), y)
    assert_array_equal(interpolator(frame({"u": X[:, 0], "v": X[:, 1]})), interpolator(X))


def test_pandas_may_repeat_a_label():
    points = np.random.default_rng(0).random((30, 2))
    frame = pd.DataFrame(points, columns=["a", "a"])
    interpolator = cgrn.RBFInterpolator(frame, frame)
    assert_allclose(interpolator(frame), points, atol=1e-9)
    assert_allclose(interpolator.network_(frame), points, atol=1e-9)


def test_periods_and_lazy_dates_are_refused():
    months = pd.DataFrame({"month": pd.period_range("2020-01", periods=9, freq="M")})
    days = da.from_array(np.arange(9).astype("datetime64[D]")[:, None])
    for times, column in (months, "month"), (days, "0"):
        with pytest.raises(ValueError, match=f"Column '?{column}'? of `y` holds dates"):
            cgrn.RBFInterpolator(times, np.arange(9.0))
