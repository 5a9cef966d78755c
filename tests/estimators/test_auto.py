"""AutoNetwork: what it chooses, its limits, and what it passes on."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RectBivariateSpline
from sklearn.utils.estimator_checks import parametrize_with_checks

import cgrn
from cgrn import AutoNetwork
from cgrn.data.observations import Observations
from cgrn.training.auto.tables import find_exact_table
from cgrn.tuned import auto as tuned

Q = np.random.default_rng(1).random((3000, 2))


def wave(P):
    return np.sin(4 * P[:, 0]) * np.cos(3 * P[:, 1])


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def grid(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def samples(n, d=2, noise=0.0):
    random = np.random.default_rng(0)
    X = random.random((n, d))
    return X, wave(X) + noise * random.normal(size=n)


@pytest.fixture
def quick_layers(monkeypatch):
    monkeypatch.setattr("cgrn.tuned.layers.SHAPES", ((2,), (8,)))


@parametrize_with_checks([AutoNetwork()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_noisy_plane_gets_a_line_and_noise_gets_no_more():
    random = np.random.default_rng(0)
    X, noise = random.random((120, 2)), random.normal(size=120)
    model = AutoNetwork().fit(X, X @ [1, 2] + 0.1 * noise)
    assert model.chosen_ == "line"
    assert not model.network_.terms
    assert model.error_estimate_ == pytest.approx(0.1, rel=0.2)
    assert rms(AutoNetwork().fit(X, noise).predict(Q)) < 0.2


def test_it_says_what_it_tried_and_keeps_that_in_a_pickle():
    X, y = samples(80, noise=0.05)
    model = AutoNetwork().fit(X, y)
    names = [trial.name for trial in model.trials_]
    assert {"mean", "line", "additive", "linear spline", "HyperBF", "kernel sum"} <= set(names)
    assert sum(trial.weight for trial in model.trials_) == pytest.approx(1)
    lines = str(model.trials_).splitlines()
    assert all(line.startswith(name) for line, name in zip(lines[1:], names, strict=True))
    assert model.chosen_ in repr(model)

    copy = pickle.loads(pickle.dumps(model))
    assert str(copy.trials_) == str(model.trials_)
    np.testing.assert_array_equal(copy.predict(Q), model.predict(Q))
    truth = np.hypot(rms(model.predict(Q) - wave(Q)), 0.05)
    assert copy.error_estimate_ == pytest.approx(truth, rel=0.3)
    values, bars = copy.predict(Q, return_std=True)
    assert np.mean(abs(values - wave(Q)) < 2 * bars) > 0.8


def test_order_and_units_change_nothing():
    X, y = samples(60, 4, noise=0.05)
    order, scales = np.random.default_rng(2).permutation(60), np.array([1e5, 1, 1e-3, 7])
    plain = AutoNetwork(inputs="linear").fit(X, y)
    other = AutoNetwork(inputs="linear").fit(X[order] * scales + 3, 1e6 * y[order])
    assert other.chosen_ == plain.chosen_
    np.testing.assert_allclose(other.predict(X * scales + 3) / 1e6, plain.predict(X), atol=1e-4)


def test_a_smooth_law_with_local_steps_beats_any_one_kernel():
    def f(P):
        return 3 * wave(P) + np.sign(np.sin(9 * P[:, 2])) * (P[:, 3] > 0.5)

    X, T = np.random.default_rng(0).random((190, 4)), np.random.default_rng(1).random((3000, 4))
    errors = [rms(m.fit(X, f(X)).predict(T) - f(T)) for m in (AutoNetwork(), cgrn.HyperBF())]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize("power", [1, 2])
def test_an_exact_table_in_any_order_beats_a_bicubic_spline(power):
    axes = np.linspace(0, 1, 200) ** power, np.linspace(0, 1, 200)
    X = np.random.default_rng(0).permutation(grid(*axes))
    model = AutoNetwork().fit(X, wave(X))
    spline = RectBivariateSpline(*axes, wave(grid(*axes)).reshape(200, 200))
    errors = model.predict(Q) - wave(Q)
    assert model.chosen_.endswith("cells")
    assert abs(errors).max() <= abs(spline.ev(*Q.T) - wave(Q)).max()


def test_the_error_of_cells_is_that_between_the_nodes():
    X = grid(np.linspace(0, 1, 40), np.linspace(0, 1, 30), [5.0])
    model = AutoNetwork().fit(X, np.c_[wave(X), wave(2 * X)])
    errors = model.predict(np.c_[Q, np.full(len(Q), 5)]) - np.c_[wave(Q), wave(2 * Q)]
    ratios = model.error_estimate_ / np.sqrt(np.mean(errors**2, axis=0))
    assert np.all((ratios > 0.4) & (ratios < 2.5))
    assert "between the nodes" in model.error_note_


def test_uneven_spacing_is_not_taken_for_a_jump():
    axis = np.r_[0, np.sort(np.random.default_rng(0).random(80)), 1]
    X = grid(axis, axis)
    spline = RectBivariateSpline(axis, axis, wave(3 * X).reshape(82, 82))
    errors = AutoNetwork().fit(X, wave(3 * X)).predict(Q) - wave(3 * Q)
    assert abs(errors).max() < 0.5 * abs(spline.ev(*Q.T) - wave(3 * Q)).max()


def test_a_table_with_missing_and_failed_runs_loses_nothing():
    axes = np.linspace(0, 1, 60), np.linspace(0, 1, 50) ** 1.2
    X = grid(*axes)
    spline = RectBivariateSpline(*axes, wave(X).reshape(60, 50))
    X = X[np.random.default_rng(0).random(len(X)) > 0.03]
    y = np.where(np.arange(len(X)) == 777, -9999, wave(X))
    with pytest.warns(UserWarning, match="left out"):
        model = AutoNetwork().fit(X, y)
    errors = model.predict(Q) - wave(Q)
    assert model.outliers_.tolist() == [777]
    assert abs(errors).max() < abs(spline.ev(*Q.T) - wave(Q)).max()
    assert 0.3 < model.error_estimate_ / rms(errors) < 3


def test_a_wide_hole_is_not_filled_by_guesswork():
    X = grid(*[np.linspace(0, 1, 100)] * 2)
    X = X[np.hypot(*(X - 0.5).T) > 0.17]
    assert find_exact_table(Observations(X, wave(8 * X)[:, None])) is None


def test_cheaper_cells_serve_under_a_limit_on_cost():
    X = grid(*[np.linspace(0, 1, 40)] * 2)
    cubic = AutoNetwork().fit(X, wave(X)).trials_[2]
    model = AutoNetwork(max_cost=1.01 * cubic.cost).fit(X, wave(X))
    assert [trial.name for trial in model.trials_] == ["mean", "line", "cubic cells"]


@pytest.mark.parametrize("power", [1, 1.3])
def test_a_jump_in_a_table_is_felt_for_only_a_few_cells(power):
    def side(P):
        return P[:, 1] - 0.3 - 0.4 * P[:, 0]

    def f(P):
        return wave(P) + 5 * (side(P) > 0)

    X = grid(*[np.linspace(0, 1, 60) ** power] * 2)
    away = Q[abs(side(Q)) > 4 / 60]
    assert abs(AutoNetwork().fit(X, f(X)).predict(away) - f(away)).max() < 1e-3


def test_a_noisy_table_is_smoothed():
    X = grid(*[np.linspace(0, 1, 13)] * 2)
    model = AutoNetwork().fit(X, wave(X) + 0.05 * np.random.default_rng(0).normal(size=len(X)))
    assert rms(model.predict(Q) - wave(Q)) < 0.025


@pytest.mark.parametrize("kind", ["linear", "log"])
def test_the_cost_stays_within_its_limit(kind, quick_layers):
    X, y = samples(100)
    model = AutoNetwork(max_cost=30, inputs=kind).fit(X + 1, y)
    assert model.network_.cost <= 30
    assert rms(model.predict(Q + 1) - wave(Q)) < 0.05
    with pytest.raises(ValueError, match=r"`max_cost` is 0\.1, but even a constant"):
        AutoNetwork(max_cost=0.1).fit(X, y)


def test_with_no_time_it_still_returns_a_line():
    X, y = samples(300)
    assert [trial.name for trial in AutoNetwork(max_time=1e-6).fit(X, y).trials_] == [
        "mean",
        "line",
    ]


@pytest.mark.parametrize("option", ["max_cost", "max_time"])
def test_limits_must_be_positive(option):
    with pytest.raises(ValueError, match=f"`{option}` must be a positive number"):
        AutoNetwork(**{option: -1}).fit(*samples(10))


def test_an_exact_output_keeps_its_digits_beside_a_noisy_one():
    X, noisy = samples(150, noise=0.2)
    model = AutoNetwork().fit(X, np.c_[noisy, wave(X[:, ::-1]), np.full(150, 3.0)])
    errors = model.predict(Q) - np.c_[wave(Q), wave(Q[:, ::-1]), np.full(len(Q), 3)]
    assert np.all([rms(own) for own in errors.T] < np.array([0.1, 1e-4, 1e-12]))
    assert np.all(model.error_estimate_ < [0.25, 1e-4, 1e-12])


def test_rounded_values_at_scattered_points_on_a_line_are_no_exact_table():
    x = np.random.default_rng(0).random((3000, 1))
    assert find_exact_table(Observations(x, np.sin(6 * x))) is not None
    assert find_exact_table(Observations(x, np.sin(6 * x).round(6))) is None


def test_gradients_lower_the_error():
    X, y = samples(25)
    slopes = np.stack([(wave(X + h) - wave(X - h)) / 2e-6 for h in 1e-6 * np.eye(2)], axis=1)
    plain, helped = (AutoNetwork().fit(X, y, gradients=g).predict(Q) for g in (None, slopes))
    assert rms(helped - wave(Q)) < 0.3 * rms(plain - wave(Q))


def test_groups_are_held_out_whole():
    random = np.random.default_rng(0)
    groups = np.arange(150) // 10
    X = random.random((15, 4))[groups] + 0.02 * random.normal(size=(150, 4))
    model = AutoNetwork().fit(X, random.normal(size=15)[groups], groups=groups)
    assert model.error_estimate_ > 0.4  # each row's neighbours would predict it exactly


def test_kinds_of_column_hold_in_the_network():
    random = np.random.default_rng(0)
    angle, gas = random.uniform(0, 360, 90), random.choice(["argon", "neon", "air"], 90)
    y = np.exp(np.cos(np.radians(angle)) + (gas == "neon"))
    model = AutoNetwork(inputs={"angle": cgrn.Periodic(360)}, outputs="log")
    model.fit(pd.DataFrame({"angle": angle, "gas": gas}), y)
    asked = pd.DataFrame({"angle": [0, 360, 90], "gas": ["neon", "neon", "air"]})
    np.testing.assert_allclose(model.predict(asked), np.exp([2, 2, 0]), rtol=1e-6)


def test_a_large_table_holds_rows_out_and_then_fits_them_too(monkeypatch, quick_layers):
    monkeypatch.setattr(tuned, "CROSS_VALIDATED_SITES", 100)
    monkeypatch.setattr(tuned, "PILOT_SITES", 140)
    X = np.random.default_rng(0).random((300, 2))
    model = AutoNetwork().fit(X, wave(5 * X))
    assert sum(trial.name.endswith("spline") for trial in model.trials_) == 1
    assert "30 held-out rows" in model.error_note_
    assert abs(model.predict(X) - wave(5 * X)).max() < 0.5 * model.error_estimate_


def test_a_rough_survey_is_honoured_and_needs_no_long_search(monkeypatch, quick_layers):
    monkeypatch.setattr(tuned, "CROSS_VALIDATED_SITES", 1000)
    random = np.random.default_rng(0)
    X = grid(np.linspace(0, 1, 15), np.linspace(0, 1, 120))
    X += 1e-3 * random.normal(size=X.shape)
    waves = random.normal(size=(2, 300)) * np.geomspace(3, 300, 300)
    phases = random.uniform(0, 7, 300)
    y, truth = (np.cos(P @ waves + phases) @ np.geomspace(1, 0.1, 300) for P in (X, Q))
    model = AutoNetwork().fit(X, y)
    assert "HyperBF" not in [trial.name for trial in model.trials_]
    assert rms(model.predict(X) - y) < 0.3 * model.error_estimate_
    assert 0.5 < model.error_estimate_ / rms(model.predict(Q) - truth) < 2.5


def test_a_far_row_is_left_out():
    X, y = samples(80)
    X[7, 0] = 1e9
    with pytest.warns(UserWarning, match="left out"):
        model = AutoNetwork(inputs="linear").fit(X, y)
    assert model.outliers_.tolist() == [7]
    assert rms(model.predict(Q) - wave(Q)) < 0.01
