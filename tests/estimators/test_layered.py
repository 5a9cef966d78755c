"""LayeredNetwork: what it finds, what it refuses to find, and the inputs that trouble its kind."""

import itertools
import pickle
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from cgrn import LayeredNetwork, load
from cgrn.errors import DataWarning
from cgrn.training.layers import budget, descent, fit, search

rng = np.random.default_rng(0)
X, Q = rng.random((1600, 3)), 0.05 + 0.9 * rng.random((500, 3))
NOISE = rng.normal(size=1600)
SMALL = (5,)


def f(points):
    return np.sin(4 * points[:, 0]) * np.cos(3 * points[:, 1]) + points[:, 0] * points[:, 2] ** 2


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2, axis=0))


@parametrize_with_checks([LayeredNetwork((2,))])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def exact():
    return LayeredNetwork((10, 10)).fit(X, f(X))


def test_a_smooth_function_is_fitted_to_many_digits(exact):
    assert exact.layers_ == exact.network_.terms[0].widths == (10, 10)
    assert rmse(exact.predict(Q), f(Q)) < 3e-5
    assert rmse(exact.predict(Q), f(Q)) / 2 < exact.error_estimate_ < 1e-4
    slopes = 4 * np.cos(4 * Q[:, 0]) * np.cos(3 * Q[:, 1]) + Q[:, 2] ** 2
    assert rmse(exact.network_.jacobian(Q)[:, 0], slopes) < 1e-3


def test_a_model_survives_pickling_and_saving(exact, tmp_path):
    copy = pickle.loads(pickle.dumps(exact))
    exact.network_.save(tmp_path / "model.cgrn")
    assert copy.layers_ == exact.layers_
    assert_array_equal(copy.predict(Q), exact.predict(Q))
    assert_array_equal(load(tmp_path / "model.cgrn")(Q), exact.predict(Q))


def test_far_from_the_data_the_answer_is_at_most_linear(exact):
    assert not exact.network_.contains(1e6 * Q).any()
    assert np.all(abs(exact.predict(1e12 * Q)) < 1001 * abs(exact.predict(1e9 * Q)))


def test_an_easy_function_gets_a_small_network_and_all_its_digits():
    def easy(points):
        s = points @ [1, -2, 0.5]
        return s / np.sqrt(1 + s**2)

    model = LayeredNetwork().fit(X[:300], easy(X[:300]))
    assert model.layers_ == (2,)
    assert rmse(model.predict(Q), easy(Q)) < 1e-9


def test_noise_is_averaged_and_its_size_reported():
    model = LayeredNetwork().fit(X, f(X) + 0.2 * NOISE)
    assert rmse(model.predict(Q), f(Q)) < 0.05
    assert model.error_estimate_ == pytest.approx(0.2, rel=0.15)


@pytest.mark.parametrize(("layers", "n"), [("auto", 30), ("auto", 1600), ((12, 12), 150)])
def test_pure_noise_gives_the_mean(layers, n):
    model = LayeredNetwork(layers).fit(X[:n], NOISE[:n])
    assert model.layers_ == ()
    assert_allclose(model.predict(Q), NOISE[:n].mean(), atol=1e-6)


def test_a_plane_is_fitted_as_a_plane():
    slopes = np.array([[1, 2, -3], [0, 1, 1]]).T
    model = LayeredNetwork().fit(X[:50], X[:50] @ slopes + 7)
    assert model.layers_ == ()
    assert_allclose(model.predict(100 * Q), 100 * Q @ slopes + 7, atol=1e-7)


def test_a_wide_noisy_table_does_as_well_as_least_squares():
    points = np.random.default_rng(1).normal(size=(600, 25))
    truth = points[:, :3].sum(axis=1)
    y = truth[:80] + NOISE[:80]
    least_squares = points[80:] @ np.linalg.lstsq(points[:80], y)[0]
    predicted = LayeredNetwork((4,)).fit(points[:80], y).predict(points[80:])
    assert rmse(predicted, truth[80:]) < 1.1 * rmse(least_squares, truth[80:])


def test_a_wave_is_not_taken_for_noise():
    def wave(points):
        return np.sin(12 * points[:, 0]) * np.sin(12 * points[:, 1])

    model = LayeredNetwork((16, 8)).fit(X[:, :2], wave(X))
    assert rmse(model.predict(Q[:, :2]), wave(Q)) < 0.01


def test_between_two_levels_the_fit_is_tame():
    def bilinear(points):
        return points.sum(axis=1) + 2 * points[:, 0] * points[:, 1]

    corners = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
    inside = np.random.default_rng(1).random((300, 6))
    model = LayeredNetwork().fit(corners, bilinear(corners))
    assert rmse(model.predict(inside), bilinear(inside)) < 0.01


def test_a_noisy_output_does_not_spoil_an_exact_one():
    Y = np.column_stack([f(X), X[:, 0] + NOISE, np.full(len(X), 273.15)])
    model = LayeredNetwork((10, 10)).fit(X, Y)
    assert rmse(model.predict(Q)[:, 0], f(Q)) < 3e-3
    assert model.error_estimate_[1] == pytest.approx(1, rel=0.15)
    assert_array_equal(model.predict(Q)[:, 2], 273.15)


def test_many_outputs_share_the_units():
    def field(points):
        return np.exp(np.outer(points[:, 0], np.linspace(0, 2, 300))) * (1 + points[:, [1]])

    model = LayeredNetwork((8, 8)).fit(X[:200, :2], field(X[:200]))
    assert model.error_estimate_.shape == (300,)
    assert rmse(model.predict(Q[:, :2]), field(Q)).max() < 1e-3


def test_weights_decide_between_rows_that_disagree():
    is_trusted = np.arange(400) % 2 == 0
    y, weights = X[:400, 0] ** 2 + ~is_trusted, np.where(is_trusted, 1, 1e-6)
    model = LayeredNetwork(SMALL).fit(X[:400], y, weights)
    assert rmse(model.predict(Q), Q[:, 0] ** 2) < 1e-3


def test_one_pinned_row_does_not_spoil_the_choice():
    weights = np.r_[1e15, np.ones(149)]
    model = LayeredNetwork((8,)).fit(X[:150], (f(X) + 0.03 * NOISE)[:150], weights)
    assert rmse(model.predict(Q), f(Q)) < 0.1 * f(Q).std()
    assert model.predict(X[:1]) == pytest.approx(f(X[:1]) + 0.03 * NOISE[0], abs=1e-3)


def test_units_shifts_weights_and_order_change_nothing():
    y, counts = (f(X) + 0.1 * NOISE)[:200], np.random.default_rng(1).integers(0, 3, 200)
    expected = LayeredNetwork(SMALL).fit(X[:200], y, counts).predict(Q)
    rows, units = np.repeat(np.arange(200), counts)[::-1], np.array([1e8, 40, 1e-3])
    model = LayeredNetwork(SMALL).fit((X[rows] + 100) * units, 1e-12 * (y[rows] + 1000))
    assert_allclose(1e12 * model.predict((Q + 100) * units) - 1000, expected, atol=1e-6)


def test_no_slope_is_invented_across_a_plane_or_a_constant_column():
    def lifted(points):
        return np.column_stack([points, points[:, 0] - points[:, 1], np.full(len(points), 0.3)])

    net = LayeredNetwork(SMALL).fit(lifted(X[:200]), f(X[:200])).network_
    across = np.array([[1, -1, 0, -1, 0], [0, 0, 0, 0, 1]])
    assert net.terms
    assert_allclose(net.jacobian(lifted(Q)) @ across.T, 0, atol=1e-9)


@pytest.mark.parametrize("n", [1, 2, 3, 50])
def test_a_constant_is_exact_from_any_number_of_rows(n):
    model = LayeredNetwork().fit(X[:n], np.full(n, 3.0))
    assert_array_equal(model.predict(Q), 3)
    if n > 1:
        assert model.error_estimate_ == 0
    else:
        with pytest.warns(DataWarning, match="too few distinct points"):
            assert np.isnan(model.error_estimate_)


def test_names_are_kept_and_bad_rows_named():
    table = pd.DataFrame(X[:60].astype(np.float32), columns=["a", "b", "c"])
    model = LayeredNetwork(SMALL).fit(table, f(X[:60]))
    assert list(model.network_.input_names) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="order"):
        model.predict(table[["b", "a", "c"]])
    for fault, message in (np.nan, "row 7"), (-9999, "Row 7"):
        table.loc[7, "b"] = fault
        with pytest.raises(ValueError, match=message):
            model.fit(table, f(X[:60]))


@pytest.mark.parametrize(
    "options",
    [
        *({"layers": bad} for bad in (16, (), (0,), (4.0,), "deep", (2,) * 9, (600,), (200, 200))),
        {"max_time": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}"):
        LayeredNetwork(**options).fit(X, NOISE)


def test_training_ends_when_the_time_is_up_and_reports_its_progress(monkeypatch):
    """On a clock that ticks a second for each step."""
    reports = []
    clock = SimpleNamespace(monotonic=lambda: float(len(reports)))
    for module in budget, descent, search:
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr("cgrn.estimators.layered.time", clock)
    monkeypatch.setattr(fit, "progress", lambda *_, show: nullcontext(reports.append))
    model = LayeredNetwork(max_time=100).fit(X, f(X))
    assert 85 <= len(reports) <= 101
    assert reports == sorted(reports)
    assert 0.8 < reports[-1] <= 1
    assert rmse(model.predict(Q), f(Q)) < 0.6 * f(Q).std()


def test_an_interrupted_fit_leaves_no_model(monkeypatch):
    def interrupt(done):
        raise KeyboardInterrupt

    model = LayeredNetwork(SMALL).fit(X[:20], X[:20, 0])
    monkeypatch.setattr(fit, "progress", lambda *_, show: nullcontext(interrupt))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, f(X))
    assert not hasattr(model, "network_")
