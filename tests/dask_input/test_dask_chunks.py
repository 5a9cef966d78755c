"""Dask input, with the limits lowered so that small tables are fitted chunk by chunk."""

import pickle
from contextlib import nullcontext

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from cgrn import AdditiveNetwork, HyperBF, KernelRegression, RegularizationNetwork, RidgeNetwork

N = 6000
rng = np.random.default_rng(0)
X, Q, T = rng.random((N, 3)), rng.random((200, 3)), rng.random((40, 3))
KNOTS = [np.linspace(0.1, 0.9, 9)] * 3


def f(points):
    return np.sin(4 * points[:, 0]) + np.cos(3 * points[:, 1]) + points[:, 2]


y = f(X) + 0.1 * rng.normal(size=N)
Y = np.column_stack([y, 1e3 + X[:, 0] * X[:, 1] + 0.01 * rng.normal(size=N)])
WEIGHTS = np.where(np.arange(N) // 1000 == 2, 0, rng.integers(0, 4, N))

GIVEN = [
    RegularizationNetwork(centers=T, metric="euclidean"),
    RegularizationNetwork("quintic", "gcv", centers=T, metric="standardized"),
    RegularizationNetwork("matern32", "reml", 0.7, degree=-1, centers=T, metric="euclidean"),
    RegularizationNetwork(smoothing=0.3, centers=T, metric=[[1, 2, 0], [0, 1, 1]]),
    AdditiveNetwork(centers=KNOTS),
    AdditiveNetwork("gaussian", centers=KNOTS, fit_intercept=False),
]
AUTOMATIC = [
    RegularizationNetwork(n_centers=60),
    RegularizationNetwork("gaussian", n_centers=60, centers="random"),
    AdditiveNetwork(),
    HyperBF(12, "gaussian", "diagonal"),
]


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr("cgrn.tuned.LOADED_NUMBERS", 2000)
    monkeypatch.setattr("cgrn.tuned.SAMPLE_ROWS", 1500)
    with dask.config.set(scheduler="synchronous"):
        yield


def cut(array, rows=2000):
    return da.from_array(array, (rows, *array.shape[1:]))


def assert_same(model, expected, atol=1e-8):
    assert_allclose(model.predict(Q), expected.predict(Q), rtol=0, atol=atol)
    assert_allclose(model.smoothing_, expected.smoothing_, rtol=1e-6)


@pytest.mark.parametrize("model", GIVEN, ids=range(len(GIVEN)))
def test_with_given_centres_it_is_the_fit_in_memory(model):
    expected = clone(model).fit(X, Y, WEIGHTS)
    uneven = cut(X, (1, 0, 1999, 1000, 2, 2998))  # one chunk is empty, and one has no weight
    model = clone(model).fit(uneven, da.from_array(Y, (2500, 1)), cut(WEIGHTS, 3500))
    assert_same(model, expected)
    assert_allclose(model.effective_dof_, expected.effective_dof_, rtol=1e-6)
    assert_array_equal(model.network_.domain.lower, expected.network_.domain.lower)
    assert_array_equal(model.network_.domain.upper, expected.network_.domain.upper)


@pytest.mark.parametrize(
    "inputs",
    [
        lambda: (cut(X), y, 2),
        lambda: (X.tolist(), cut(y), 2),
        lambda: (X, y, cut(np.full(N, 2))),
        lambda: (da.from_array(X, (N, 2)), cut(y), np.full(N, 2)),
        lambda: (cut(np.vstack([X, -X]))[cut(np.arange(2 * N)) < N], cut(y)[cut(y) < 9], 2),
    ],
    ids=["numpy y", "list X", "only weights", "cut columns", "unknown sizes"],
)
def test_any_mixture_of_inputs_is_aligned(inputs):
    model = clone(GIVEN[0]).fit(*inputs())
    assert_same(model, clone(GIVEN[0]).fit(X, y, 2))
    assert model.network_.output_names is None


@pytest.mark.parametrize("n", [300, N])
def test_data_frames_keep_their_names(n):
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    table = pd.DataFrame(X[:n], columns=list("abc")).assign(drag=y[:n]).astype({"b": "Float64"})
    frame = dd.from_pandas(table, npartitions=3)
    model = clone(GIVEN[0]).fit(frame[list("abc")], frame.drag.repartition(npartitions=2))
    assert model.network_.input_names == ("a", "b", "c")
    assert model.network_.output_names == ("drag",)
    expected = clone(GIVEN[0]).fit(X[:n], y[:n])
    assert_allclose(model.predict(frame[list("abc")]).compute(), expected.predict(X[:n]), atol=1e-8)
    assert_allclose(model.score(frame[list("abc")], frame.drag), expected.score(X[:n], y[:n]))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("bac")])


@pytest.mark.parametrize("n", [300, N])
@pytest.mark.parametrize("step", ["merge", "set_index", "parquet"])
def test_rows_stay_paired_though_dask_reorders_or_regroups_them(step, n, tmp_path):
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    table = pd.DataFrame(X, columns=list("abc")).assign(y=y, w=WEIGHTS, key=np.arange(N) % 50)[:n]
    frame = dd.from_pandas(table, npartitions=4)
    if step == "merge":
        keys = dd.from_pandas(pd.DataFrame({"key": range(50)}), npartitions=3)
        frame = frame.merge(keys, on="key", broadcast=False)
    elif step == "set_index":
        frame = frame.set_index("key")
    else:
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    with dask.config.set(scheduler="threads"):
        model = clone(GIVEN[4]).fit(frame[list("abc")], frame.y, frame.w)
        both = frame.assign(fitted=model.predict(frame[list("abc")])).compute()
    expected = clone(GIVEN[4]).fit(X[:n], y[:n], WEIGHTS[:n])
    assert_allclose(both.fitted, expected.predict(both[list("abc")].to_numpy()), atol=1e-8)


def test_frames_of_other_origins_and_bad_frames():
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    table = pd.DataFrame(X, columns=list("abc"), copy=True)
    frame, outputs = dd.from_pandas(table, npartitions=3), pd.DataFrame(Y, index=np.arange(N) + 9)
    model = clone(GIVEN[0]).fit(frame, dd.from_pandas(outputs, chunksize=2500))
    expected = clone(GIVEN[0]).fit(X, Y).predict(X)
    assert_allclose(model.predict(frame).compute(), expected, rtol=0, atol=1e-8)
    with pytest.raises(ValueError, match="Filter the table first"):
        clone(GIVEN[0]).fit(frame[frame.a > 0.5], frame.b)
    table.loc[4321, "b"] = np.nan
    frame = dd.from_pandas(table, npartitions=3)
    with pytest.raises(ValueError, match="NaN in row 321 of partition 2"):
        model.predict(frame).compute()
    with pytest.raises(ValueError, match="NaN in row 4321"):
        model.fit(frame, y)


def test_each_pass_reports_every_chunk(monkeypatch):
    reports = []
    monkeypatch.setattr(
        "cgrn.estimators.dask_input.progress", lambda *_, show: nullcontext(reports.append)
    )
    clone(GIVEN[4]).fit(X, y).score(cut(X), y)
    assert reports == [1, 2, 3]


@pytest.mark.parametrize("model", AUTOMATIC, ids=range(len(AUTOMATIC)))
def test_automatic_choices_depend_on_neither_chunks_nor_order(model):
    first = clone(model).fit(cut(X), cut(y))
    assert_same(clone(model).fit(cut(X[::-1], 3500), cut(y[::-1])), first)
    assert np.std(first.predict(Q) - f(Q)) < 0.1  # the noise in one row


@pytest.mark.parametrize("model", AUTOMATIC[:3], ids=range(3))
def test_centres_placed_by_the_sample_are_about_as_good(model):
    fits = clone(model).fit(cut(X), cut(y)), clone(model).fit(X, y)
    chunked, in_memory = (np.std(fit.predict(Q) - f(Q)) for fit in fits)
    assert chunked < 1.5 * in_memory


def test_hyperbf_solves_on_the_rows_outside_its_sample_too():
    model = clone(AUTOMATIC[-1]).fit(cut(X), cut(y), cut(WEIGHTS))
    # Least squares leaves residuals that are orthogonal to the polynomial.
    moments = (WEIGHTS * (y - model.predict(X))) @ np.insert(X, 0, 1, axis=1)
    assert_allclose(moments, 0, atol=1e-7)


def test_hyperbf_names_the_far_rows_and_others_refuse_them():
    points, values = X[np.argsort(X[:, 0])], y[np.argsort(X[:, 0])]
    points[[2500, 4321]], values[[2500, 4321]] = [[1e30], [2e30]], 3
    with pytest.warns(UserWarning, match="Rows 2500, 4321 were left out, for a point so far"):
        model = HyperBF(20, "cubic", "diagonal").fit(cut(points), cut(values))
    assert model.outliers_.tolist() == [2500, 4321]
    assert np.std(model.predict(Q) - f(Q)) < 0.05
    with pytest.raises(ValueError, match=r"Row (2500|4321) of `X`"):
        AdditiveNetwork().fit(cut(points), cut(values))


@pytest.mark.parametrize("model", [GIVEN[0], GIVEN[4]], ids=["radial", "additive"])
def test_copies_of_rows_are_no_evidence(model):
    copies = np.tile(np.arange(N), 8)
    chunked = clone(model).fit(cut(X[copies], 12_000), cut(y[copies]))
    expected = clone(model).fit(X[copies], y[copies])
    assert_allclose(chunked.effective_dof_, expected.effective_dof_, rtol=0.02)


@pytest.mark.parametrize("model", AUTOMATIC[::2], ids=["radial", "additive"])
def test_a_sample_that_holds_every_distinct_row_gives_the_fit_in_memory(model):
    rows = np.arange(N) % 700
    assert_same(clone(model).fit(cut(X[rows]), cut(y[rows])), clone(model).fit(X[rows], y[rows]))


def test_many_readings_at_a_few_sites():
    sites = X[np.random.default_rng(1).integers(0, 30, N)]
    values = f(sites) + y - f(X)
    model = RegularizationNetwork(centers=X[:30], metric="standardized")
    assert_same(clone(model).fit(cut(sites), cut(values)), model.fit(sites, values))
    assert RegularizationNetwork(n_centers=50).fit(cut(sites), values).network_.n_centers == 30
    learned = HyperBF().fit(cut(sites), cut(values))
    assert_allclose(learned.predict(X[:30]), f(X[:30]), atol=0.03)


def test_one_row_off_a_plane_is_noticed():
    points = np.column_stack([X[:, :2], X[:, 0] + X[:, 1]])
    flat = clone(GIVEN[0]).fit(cut(points), cut(y))
    points[777] = 0.5, 0.5, 1.01
    assert not flat.network_.contains(points[777])
    assert clone(GIVEN[0]).fit(cut(points), cut(y)).network_.contains(points[777])


@pytest.mark.parametrize("model", [GIVEN[0], GIVEN[4]], ids=["radial", "additive"])
def test_constant_columns_huge_weights_and_map_coordinates(model):
    points, weights = X * [1, 1, 0] + [0, 0, 5e6], np.where(np.arange(N) == 4000, 1e30, 1)
    chunked = clone(model).fit(cut(points), cut(y), cut(weights))
    expected = clone(model).fit(points, y, weights)
    assert_allclose(chunked.predict(points), expected.predict(points), atol=1e-6)


NEED_ALL_ROWS = [
    (RegularizationNetwork(), "Give `n_centers`"),
    (RegularizationNetwork(n_centers=20, centers="greedy"), "kmeans"),
    (RegularizationNetwork(max_error=0.5), "kmeans"),
    (RegularizationNetwork(smoothing=0, n_centers=20, solver="pinv"), 'solver="auto"'),
    (AdditiveNetwork("gaussian", smoothing=0, solver="pinv"), 'solver="auto"'),
    (RidgeNetwork(1), "AdditiveNetwork, HyperBF"),
    (KernelRegression(), "AdditiveNetwork, HyperBF"),
]


@pytest.mark.parametrize(("model", "remedy"), NEED_ALL_ROWS, ids=range(len(NEED_ALL_ROWS)))
def test_a_fit_that_needs_all_rows_loads_few_and_refuses_many(model, remedy):
    small = clone(model).fit(cut(X[:150], 40), cut(y[:150], 70))
    assert_array_equal(small.predict(cut(Q, 70)), clone(model).fit(X[:150], y[:150]).predict(Q))
    with pytest.raises(ValueError, match=f"{remedy}.*compute"):
        clone(model).fit(cut(X).map_blocks(lambda block: 1 / 0, meta=X[:0]), y)


@pytest.mark.parametrize(
    ("which", "value", "message"),
    [
        (0, np.nan, "`X` contains NaN in row 4321"),
        (1, np.inf, "`y` contains infinity in row 4321"),
        (2, -1, "`sample_weight` is negative in row 4321"),
        (0, np.ma.masked, "`X` has a masked entry in row 4321"),
        (0, -1e305, "`X` holds -1e.305 in row 4321,"),
        (1, 1.7e308, "`y` holds 1.7e.308 in row 4321,"),
        (2, 1e305, "`sample_weight` holds 1e.305 in row 4321,"),
    ],
)
def test_a_bad_entry_is_named_by_its_row_in_the_whole(which, value, message):
    arrays = [np.ma.array(array, copy=True) for array in (X, y, np.ones(N))]
    arrays[which][4321] = value
    with pytest.raises(ValueError, match=message):
        AdditiveNetwork().fit(*map(cut, arrays))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((cut(X), cut(y[1:])), "`X` has 6000 rows, but `y` has 5999"),
        ((cut(X), None), "y is None"),
        ((cut(y), cut(y)), "`X` must have shape"),
        ((cut(X), cut(y), cut(X)), "`sample_weight` cannot have shape"),
        ((cut(X), cut(y), cut(0 * y)), "zero in every row"),
        ((cut(X + 1j), cut(y)), "Complex"),
    ],
)
def test_bad_tables_are_refused(inputs, message):
    with pytest.raises(ValueError, match=message):
        AdditiveNetwork().fit(*inputs)


@pytest.mark.parametrize("values", [y, Y], ids=["one output", "two"])
@pytest.mark.parametrize(
    "model", [GIVEN[0], GIVEN[4], KernelRegression()], ids=["radial", "additive", "local"]
)
def test_prediction_is_lazy_and_outlives_a_refit(model, values):
    reads = []
    queries = cut(Q, (90, 0, 110)).map_blocks(lambda rows: reads.append(1) or rows, meta=Q[:0])
    model = clone(model).fit(X[:300], values[:300])
    lazy, expected = model.predict(queries), model.predict(Q)
    assert not reads
    assert lazy.chunks[0] == (90, 0, 110)
    model.fit(X[:300], -values[:300])
    assert_array_equal(lazy[:90].compute(), expected[:90])
    assert len(reads) == 1
    assert_array_equal(lazy.compute(), expected)
    assert_allclose(model.score(cut(X), values, WEIGHTS), model.score(X, values, WEIGHTS))


def test_the_scale_is_judged_on_all_the_rows_that_have_weight():
    with pytest.raises(ValueError, match="too small to compute with"):
        AdditiveNetwork().fit(cut(X * 1e-300), cut(y))
    with pytest.raises(ValueError, match="too far from 1"):
        AdditiveNetwork().fit(cut(X), cut(y), cut(np.full(N, 1e-100)))
    weights = np.where(np.arange(N) < 2000, 1e-100, WEIGHTS)  # all of the first chunk
    model = clone(GIVEN[0]).fit(cut(X), cut(np.where(weights, y, 1.7e308)), cut(weights))
    assert_array_equal(model.predict(Q), clone(model).fit(cut(X), cut(y), cut(weights)).predict(Q))


def test_bad_queries_are_named():
    model, queries = clone(GIVEN[4]).fit(X, y), Q.copy()
    queries[150] = np.nan
    with pytest.raises(ValueError, match="NaN in row 150"):
        model.predict(cut(queries, 70)).compute()
    with pytest.raises(ValueError, match="NaN in row 10 of chunk 2"):
        model.predict(cut(queries, 70)[cut(Q[:, 0], 70) < 9]).compute()
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(cut(Q[:, :2]))
    with pytest.raises(ValueError, match="`y` must have 1 outputs"):
        model.score(cut(X), cut(Y))


def test_a_constant_y_is_scored_as_in_memory():
    model = clone(GIVEN[4]).fit(cut(X), cut(np.full(N, 0.1)))
    assert [model.score(cut(X), np.full(N, level)) for level in (0.1, 0.3)] == [1, 0]


def test_error_bars_are_lazy_too():
    chunked, radial = clone(GIVEN[4]).fit(cut(X), cut(y)), clone(GIVEN[0]).fit(X, y)
    posterior = clone(GIVEN[4]).fit(X, y)._posterior().deviations(Q)[:, 0]
    for model, expected in (chunked, posterior), (radial, radial.predict(Q, return_std=True)[1]):
        assert_allclose(model.predict(cut(Q, 70), return_std=True)[1].compute(), expected, 1e-6)


def test_a_fitted_estimator_keeps_no_graph_and_says_what_needs_the_rows():
    pickled = pickle.dumps(clone(GIVEN[0]).fit(cut(X), cut(y)))
    assert b"dask" not in pickled
    model = pickle.loads(pickled)
    for use in (
        model.loo_residuals,
        lambda: model.refit(y),
        lambda: model.predict(Q, return_std=True),
        lambda: model.dual_kernels(Q),
        lambda: model.operator(Q),
        lambda: model.noise_std_,
    ):
        with pytest.raises(ValueError, match="needs the training rows"):
            use()
    assert model.fit(X, y).noise_std_ == clone(model).fit(X, y).noise_std_


def test_dask_is_not_imported_for_other_input(run_python):
    run_python("""
        import sys, numpy as np, cgrn
        X = np.random.default_rng(0).random((50, 2))
        for model in cgrn.AdditiveNetwork(), cgrn.RegularizationNetwork(n_centers=9):
            model.fit(X, X[:, 0]).score(X.tolist(), X[:, 0])
        assert "dask" not in sys.modules
    """)


def test_the_user_s_callbacks_see_each_pass():
    points, tasks = da.random.default_rng(0).random((4000, 2), chunks=(1000, 2)), []
    with Callback(posttask=lambda key, *_: tasks.append(str(key))):
        AdditiveNetwork().fit(points, points[:, 0])
    assert sum("visit" in key for key in tasks) >= 4 * 4


def test_kinds_and_wild_values_reach_every_chunk():
    dd = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    table = pd.DataFrame({"p": 10 ** (4 * X[:, 0]), "gas": np.where(X[:, 1] < 0.3, "air", "neon")})
    table["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(X[:, 2], "D")
    truth = np.sin(4 * X[:, 0]) + (table.gas == "air") + X[:, 2]
    table["y"] = np.where(np.arange(N) % 1000 == 7, -9999, truth + y - f(X))
    frame = dd.from_pandas(table, npartitions=3)
    with pytest.warns(UserWarning, match="were left out"):
        model = AdditiveNetwork().fit(frame[["p", "gas", "day"]], frame.y)
    assert model.outliers_.tolist() == list(range(7, N, 1000))
    assert np.std(model.predict(frame[["p", "gas", "day"]]).compute() - truth) < 0.01
    with pytest.raises(ValueError, match=r"must be positive, .* in row (\d00)?7\b"):
        AdditiveNetwork(outputs="log").fit(frame[["p"]], frame.y + 100)
