"""The plots show the model's own numbers."""

import io
from itertools import pairwise

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cgrn import (
    AdditiveNetwork,
    HyperBF,
    KernelRegression,
    RegularizationNetwork,
    RidgeNetwork,
    plot,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.random((200, 3)) * [10, 1, 1] + [100, 0, 0]
NOISE = 0.02 * RANDOM.normal(size=200)
Y = np.sin(X[:, 0] / 2) + X[:, 1] ** 2 + NOISE
NAMES = [r"$\nope$", "cost $a_$", "_c"]
FRAME, TARGET = pd.DataFrame(X, columns=NAMES), pd.Series(Y, name="$^$")


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def learned():
    return HyperBF(12, "gaussian").fit(FRAME, TARGET)


def test_a_curve_has_its_samples_and_a_band_of_two_deviations():
    model, given = RegularizationNetwork().fit(X[:, :1], Y), pyplot.subplots()[1]
    assert plot.curve(model, X[:, 0], Y, ax=given) is given
    samples, line = given.lines
    assert_allclose(samples.get_xydata(), np.column_stack([X[:, 0], Y]))
    assert_allclose(line.get_ydata(), model.predict(line.get_xdata()[:, None]))
    x, edge = given.collections[0].get_paths()[0].vertices.T
    mean, deviation = model.predict(x[:, None], return_std=True)
    assert_allclose(abs(edge - mean), 2 * deviation, rtol=1e-6)
    assert not plot.curve(model.network_).collections


def test_a_surface_lies_the_right_way_with_its_centres_in_the_users_units():
    ax = plot.surface(RegularizationNetwork().fit(X[:, :2], X[:, 0]), (1, 0))
    assert_allclose(np.sort(ax.lines[0].get_xydata(), axis=0), np.sort(X[:, [1, 0]], axis=0))
    contours = ax.collections[0]
    heights = contours.get_paths()[5].vertices[:, 1]
    assert_allclose([heights.min(), heights.max()], contours.levels[5:7])


def test_map_coordinates_are_written_in_full_and_apart():
    sites = X[:, 1:] * [4000, 2000] + [450_000, 5_400_000]
    model = RegularizationNetwork().fit(sites, Y)
    for ax in [plot.surface(model, (1, 0)), plot.slices(model)[1]]:
        ax.figure.draw_without_rendering()
        labels = ax.get_xticklabels()
        assert "5401000" in [text.get_text() for text in labels]
        boxes = [text.get_window_extent() for text in labels]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("draw", [lambda model, _: plot.slices(model), plot.components])
def test_tick_labels_are_apart_at_any_scale(draw):
    lower = np.array([1e5, 0, 0, 1e-5, 0, -3e6, 5.4e6, 1e7])
    upper = np.array([1e7, 8e5, 9e4, 9e-4, 0.01, 3e6, 5.41e6, 1.1e7])
    unit = np.random.default_rng(2).random((200, 8))
    points = lower + unit * (upper - lower)
    axes = draw(AdditiveNetwork().fit(points, np.sin(3 * unit).sum(axis=1)), points)
    axes[0].figure.draw_without_rendering()
    for ax in axes:
        low, high = ax.get_xlim()
        shown = [text for text in ax.get_xticklabels() if low <= text.get_position()[0] <= high]
        boxes = [text.get_window_extent() for text in shown]
        assert len(boxes) > 1
        assert all(left.x1 + 4 < right.x0 for left, right in pairwise(boxes))
    assert axes[0].xaxis.get_offset_text().get_text() in ("1e6", "1e7")


def test_a_large_model_is_drawn_without_its_centres_or_its_band():
    model = RegularizationNetwork().fit(X[:, :2], Y)
    (term,) = model.network_.terms
    repeated = term._replace(
        centers=np.tile(term.centers, (26, 1)),
        coefficients=np.tile(term.coefficients / 26, (26, 1)),
    )
    assert plot.slices(model)[0].collections
    model.network_ = model.network_.replace(terms=[repeated])
    assert not plot.slices(model)[0].collections
    ax = plot.surface(model)
    assert (ax.get_title(), len(ax.lines)) == ("", 0)


def test_a_surface_of_more_inputs_says_where_it_cuts(learned):
    ax = plot.surface(learned, NAMES[:2], at=[105, 0.5, 0.25])
    assert (ax.get_title(), len(ax.lines)) == ("at _c = 0.25", 0)


def test_slices_pass_through_the_point_for_the_chosen_output():
    model = RegularizationNetwork().fit(X, np.column_stack([Y, X @ [1, 2, 3]]))
    at = np.array([104, 0.3, 0.6])
    for j, ax in enumerate(plot.slices(model, at=at, output=1)):
        x, y = ax.lines[0].get_data()
        assert_allclose(y, at @ [1, 2, 3] + (j + 1) * (x - at[j]))
        assert_allclose([x[0], x[-1]], [X[:, j].min(), X[:, j].max()])
        assert ax.lines[0].get_linestyle() == "-"


def test_slices_off_the_data_are_dashed():
    model = RegularizationNetwork().fit(X[:, [0, 0, 1]], Y)
    assert [ax.lines[0].get_linestyle() for ax in plot.slices(model)] == ["--", "--", "-"]


def test_of_many_inputs_those_with_the_largest_effects_are_sliced():
    wide = np.random.default_rng(1).random((60, 18))
    axes = plot.slices(RegularizationNetwork().fit(wide, wide @ np.arange(18)).network_)
    assert [ax.get_xlabel() for ax in axes] == [f"x{j}" for j in range(2, 18)]
    assert "16 of 18" in axes[0].figure.get_suptitle()


@pytest.mark.parametrize("kernel", ["cubic", "gaussian", "sigmoid"])
def test_additive_components_are_the_estimator_s(kernel):
    model = AdditiveNetwork(kernel).fit(X, Y)
    for j, ax in enumerate(plot.components(model, X)):
        x, y = ax.lines[0].get_data()
        assert_allclose(y, model.components_[j](x[:, None]), atol=1e-7)
        x, edge = ax.collections[0].get_paths()[0].vertices.T
        gaps = abs(edge - model.components_[j](x[:, None]))
        assert_allclose(gaps, 2 * model.component_std(j, x), atol=1e-7)


@pytest.mark.parametrize("kernel", ["cubic", "sigmoid"])
def test_a_ridge_is_drawn_against_its_direction(kernel):
    along = X @ [0, 0.8, -0.6]
    y = np.tanh(3 * along)
    (ax,) = plot.components(RidgeNetwork(1, kernel).fit(X, y), X)
    assert ax.get_xlabel() == "0.8 x1\n-0.6 x2"
    x, drawn = ax.lines[0].get_data()
    x = x - x[0] + along.min()  # a trace of the first input, which is far from 0, shifts it
    assert_allclose(drawn, np.tanh(3 * x) - y.mean(), atol=0.01)


def test_predicted_is_drawn_up_and_actual_across(learned):
    ax, predicted = plot.predicted_against_actual(learned, FRAME, Y), learned.predict(FRAME)
    assert_allclose(ax.lines[1].get_xydata(), np.column_stack([Y, predicted]))
    assert f"{np.sqrt(np.mean((Y - predicted) ** 2)):.3g}" in ax.get_title()
    assert ax.get_xlim() == ax.get_ylim()


@pytest.mark.parametrize(
    "model",
    [
        RegularizationNetwork(),
        KernelRegression(),
        make_pipeline(StandardScaler(), AdditiveNetwork()),
    ],
)
def test_a_series_is_drawn_against_the_output_of_its_name(model):
    forces = pd.DataFrame({"drag": Y, "lift": 5 + X[:, 1]})
    model.fit(FRAME, forces)
    ax = plot.predicted_against_actual(model, FRAME, forces.lift)
    assert ax.get_xlabel() == "actual lift"
    assert_allclose(ax.lines[1].get_data(), [forces.lift, model.predict(FRAME)[:, 1]])
    with pytest.raises(ValueError, match="`y` holds 'lift', but `output` is 'drag'"):
        plot.predicted_against_actual(model, FRAME, forces.lift, output=0)
    with pytest.raises(ValueError, match="Give `output`"):
        plot.predicted_against_actual(model, FRAME, forces.lift.rename("Lift"))


def test_a_curve_follows_the_name_of_its_samples():
    forces = pd.DataFrame({"drag": Y, "lift": X[:, 0]})
    model = RegularizationNetwork().fit(X[:, :1], forces)
    assert plot.curve(model, X[:, 0], forces.lift).get_ylabel() == "lift"


@pytest.mark.parametrize("choice", [NAMES[1], 1, np.int64(1), np.array([1])])
def test_one_input_is_sliced_alone(learned, choice):
    assert [ax.get_xlabel() for ax in plot.slices(learned, choice)] == [NAMES[1]]


def test_a_fit_that_offers_no_deviations_has_no_band(monkeypatch):
    additive = AdditiveNetwork("gaussian", smoothing=0.1, solver="pinv").fit(X, Y)
    assert not plot.components(additive, X)[0].collections
    monkeypatch.setattr("cgrn.tuned.LOADED_NUMBERS", 100)
    for model in (
        additive,
        RegularizationNetwork(smoothing=0.1, solver="pinv").fit(X, Y),
        RegularizationNetwork(n_centers=20).fit(da.from_array(X), Y),
    ):
        assert not plot.slices(model)[0].collections


def test_a_fault_in_a_band_is_not_hidden(monkeypatch):
    def fail(*_):
        raise ValueError("a fault")

    model = AdditiveNetwork().fit(X, Y)
    monkeypatch.setattr(type(model._additive_fit), "deviations", fail)
    for draw in lambda: plot.slices(model), lambda: plot.components(model, X):
        with pytest.raises(ValueError, match="a fault"):
            draw()


def test_relevance_names_each_bar(learned):
    ax = plot.relevance(learned)
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert names == NAMES
    assert_allclose([bar.get_width() for bar in ax.patches], learned.relevance_)


def test_error_against_centres_shows_every_model_tried(learned):
    best, tried, kept = plot.error_against_centers(learned).lines
    history = sorted([step.n_centers, step.error] for step in learned.history_)
    assert tried.get_xydata().tolist() == history
    assert best.get_ydata()[-1] == min(step.error for step in learned.history_)
    assert kept.get_xdata()[0] == 12


def test_names_are_not_read_as_mathematics(learned):
    drawings = [
        plot.curve(RegularizationNetwork().fit(FRAME[NAMES[:1]], TARGET)),
        plot.surface(learned, (1, 2)),
        plot.slices(learned)[0],
        plot.components(RidgeNetwork(1).fit(FRAME, TARGET), FRAME)[0],
        plot.relevance(learned),
        plot.predicted_against_actual(learned, FRAME, Y),
    ]
    for ax in drawings:
        picture = io.StringIO()
        with pyplot.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture, format="svg")
        assert NAMES[0] in picture.getvalue() or "$^$" in picture.getvalue()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model: plot.curve(model), "one input"),
        (lambda model: plot.slices(HyperBF()), "fitted estimator"),
        (lambda model: plot.slices(model, ["lost"]), "`inputs` must be one of"),
        (lambda model: plot.slices(model, []), "`inputs` is empty"),
        (lambda model: plot.surface(model, "_c"), "two inputs"),
        (lambda model: plot.slices(model, output=1), "`output` must be one of"),
        (lambda model: plot.slices(model, at=[1, 2]), "`at` must have shape"),
        (lambda model: plot.slices(model, axes=[]), "must hold 3 axes"),
        (lambda model: plot.surface(model, (1, 1)), "two inputs"),
        (lambda model: plot.components(model, FRAME), "Only additive and ridge"),
        (lambda model: plot.relevance(model.network_), "fitted HyperBF"),
        (lambda model: plot.predicted_against_actual(model, FRAME[NAMES[::-1]], Y), "columns"),
        (lambda model: plot.predicted_against_actual(model, FRAME, Y[1:]), "`y` must have shape"),
    ],
)
def test_a_wrong_request_is_refused_before_a_figure_is_made(learned, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(learned)
    assert not pyplot.get_fignums()


def test_logarithmic_inputs_get_logarithmic_axes():
    X = np.random.default_rng(0).uniform(0, 5, (60, 2))
    kinds = {"inputs": ("log", "linear"), "outputs": "log", "bounds": [(1, np.exp(5)), (0, 5)]}
    radial, additive = (
        model.fit(X, np.sin(X).sum(axis=1)).network_.replace(**kinds)
        for model in (RegularizationNetwork(), AdditiveNetwork())
    )
    ax, points = plot.surface(radial), np.c_[np.exp(X[:, 0]), X[:, 1]]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")
    assert np.allclose(np.sort(ax.lines[0].get_xdata()), np.sort(points[:, 0]))
    assert [ax.get_xscale() for ax in plot.slices(radial)] == ["log", "linear"]
    first, _ = plot.components(additive, points)
    along, effect = first.lines[0].get_data()
    assert (first.get_xlabel(), first.get_ylabel()) == ("x0", "effect on ln y")
    assert first.get_xscale() == "log"
    assert np.ptp(effect - np.sin(np.log(along))) < 0.05
