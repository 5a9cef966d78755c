"""HyperBF's defaults: signal and noise, tables of few levels, rounding, and groups."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn import HyperBF, tuned
from cgrn.data.observations import Observations
from cgrn.training.hyperbf.candidates import Comparison, HyperBFOptions, SiteCenters, better
from cgrn.training.hyperbf.fit import fit_hyperbf


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def grid(*counts):
    return np.array(list(itertools.product(*(np.linspace(0, 1, k) for k in counts))))


def error(f, X, noise=0.0):
    """Return the RMSE of a default fit, over the spread of f."""
    rng = np.random.default_rng(1)
    Q = 0.02 + 0.96 * rng.random((1000, X.shape[1]))
    model = HyperBF().fit(X, f(X) + noise * rng.normal(size=len(X)))
    return rms(model.predict(Q) - f(Q)) / f(Q).std()


@pytest.mark.parametrize(("samples", "noise", "most"), [(5, 0, 0.01), (4, 0.2, 0.35)])
def test_a_few_samples_a_period_are_signal(samples, noise, most):
    assert error(lambda X: np.sin(2 * np.pi * 199 / samples * X[:, 0]), grid(200), noise) < most


@pytest.mark.parametrize("adds", [True, False])
def test_a_quick_cycle_along_one_input_is_found(adds):
    def f(X):
        cycle, slow = np.sin(70 * X[:, 1]), np.sin(2 * np.pi * X[:, 0])
        return cycle + slow if adds else cycle * slow

    assert error(f, np.random.default_rng(0).random((400, 3)), 0.02) < 0.15


def test_detail_that_greedy_centres_cannot_hold_gets_every_site(monkeypatch):
    monkeypatch.setattr(tuned, "BLOCK_SITES", 600)
    monkeypatch.setattr(tuned, "MOST_FACTORED_SITES", 600)
    monkeypatch.setattr(tuned, "MOST_GREEDY", 100)
    t = np.arange(1500.0)[:, None]
    f = 5 * np.sin(t / 400) + np.sin(t / 2)
    rows = Observations(t, f + 0.1 * np.random.default_rng(0).normal(size=t.shape))
    fit = fit_hyperbf(rows, HyperBFOptions(only_at_sites=True)).linear
    assert len(fit.basis.centers) == 1500
    assert rms(fit.at(t) - f) < 0.07


@pytest.mark.parametrize("shape", [(120, 60), (80, 150)])
def test_a_few_inputs_are_found_among_many(shape):
    X = np.random.default_rng(0).random(shape)
    assert error(lambda X: np.sin(4 * X[:, 7]) + X[:, 40] ** 2, X, 0.03) < 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_rare", [False, True])
def test_with_nothing_to_learn_it_does_as_well_as_the_mean(is_rare, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2150, 6))
    y = 1.0 * (rng.random(2150) < 0.06) if is_rare else rng.lognormal(size=2150)
    errors = HyperBF().fit(X[:150], y[:150]).predict(X[150:]) - y[150:]
    assert rms(errors) < 1.02 * rms(y[:150].mean() - y[150:])


def test_one_large_gain_does_not_hide_a_challenger_s_many_small_ones():
    random = np.random.default_rng(0)
    rows = Observations(random.random((250, 2)), random.random((250, 1)))
    comparison = Comparison(rows, HyperBFOptions(random=np.random.RandomState(0)), lambda _: None)
    model = SiteCenters(HyperBFOptions.kernels[0], "scalar", np.eye(2))
    errors = random.normal(size=(len(comparison.held_out), 1))
    errors[0] = 15
    usual, halved, level = (
        comparison.record("tuning", model, 250, one)
        for one in (errors, errors / 2, np.minimum(errors, 5))
    )
    assert better(comparison, usual, halved) is halved
    assert better(comparison, usual, level) is usual  # one lucky row is no evidence


def test_a_noisy_plane_is_not_given_up_for_the_mean():
    ratios = []
    for source in map(np.random.default_rng, range(4)):
        X = source.normal(size=(1030, 3))
        y, P = X.sum(axis=1) / 2 + source.normal(size=1030), np.c_[np.ones(1030), X]
        plane = P[30:] @ np.linalg.lstsq(P[:30], y[:30])[0]
        errors = HyperBF().fit(X[:30], y[:30]).predict(X[30:]) - y[30:]
        ratios.append(np.linalg.norm(errors) / np.linalg.norm(plane - y[30:]))
    assert np.median(ratios) < 1.02  # a weak trend in so few rows may pass for chance


def test_an_exact_plane_is_returned_from_few_rows():
    X = np.random.default_rng(0).random((25, 6))
    assert error(lambda X: X @ np.arange(6), X) < 1e-8


@pytest.mark.parametrize("counts", [(2, 12), (3, 10), (4, 20), (2, 2, 9)])
def test_between_levels_a_steep_table_stays_near_their_band(counts):
    def f(X):
        return 2 + np.exp(-1.5 * X[:, 0] - (8 - 3 * X[:, 0]) * X[:, -1]) * (1 + X[:, -2])

    X = grid(*counts)
    table = f(X).reshape(counts[0], -1)
    model, Q = HyperBF(inputs="linear", outputs="linear").fit(X, f(X)), X[: table.shape[1]].copy()
    for Q[:, 0] in np.linspace(0, 1, 13):
        beyond = np.maximum(model.predict(Q) - table.max(0), table.min(0) - model.predict(Q))
        assert beyond.max() < 0.1 * np.ptp(table)


@pytest.mark.parametrize(
    "options", [{}, {"n_centers": 60}, {"kernel": "gaussian", "metric": "full"}]
)
def test_rounding_noise_is_too_small_for_a_solver_to_feel(options):
    X = np.random.default_rng(0).random((150, 2))
    Y = np.column_stack([np.log(0.1 + X[:, 0] + X[:, 1] ** 2), 1e6 * np.sin(X.sum(axis=1))])
    net = HyperBF(**options).fit(X, Y).network_
    # Over so short a path, third differences hold only the noise, times the root of 20.
    paths = X[:30, None] + np.linspace(0, 1e-7, 40)[:, None]
    noise = np.diff(net(paths), 3, axis=1).std(axis=(0, 1)) / 20**0.5
    assert (noise < 0.5e-10 * Y.std(axis=0)).all()
    assert (rms((net(X) - Y) / Y.std(axis=0)) < 0.01).all()


@pytest.mark.parametrize("is_declared", [False, True])
def test_the_estimate_is_for_a_new_run_and_not_for_its_stencil(is_declared):
    def f(X):
        return np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1]) + abs(X[:, 2] - 0.4)

    # Fifty runs know an error with so heavy a tail only roughly, so several draws are averaged.
    ratios, groups = [], np.tile(np.arange(50), 4) if is_declared else None
    for seed in range(4):
        B, Q = np.split(np.random.default_rng(seed).random((2050, 3)), [50])
        X = np.vstack([B, *(B + 1e-3 * np.eye(3)[:, None])])
        model = HyperBF().fit(X, f(X), groups=groups)
        ratios.append(model.error_estimate_ / rms(model.predict(Q) - f(Q)))
    assert 0.5 < np.exp(np.log(ratios).mean()) < 2


def test_angles_levels_and_unlike_units_are_fitted_together():
    rng = np.random.default_rng(0)
    angle, level, x = rng.uniform(0, 2 * np.pi, 1200), rng.integers(5, size=1200), rng.random(1200)
    X = np.column_stack([np.cos(angle), np.sin(angle), np.eye(5)[level], 1e6 * x])
    y = np.sin(2 * angle) * x + rng.normal(size=5)[level]
    assert rms(HyperBF().fit(X[:200], y[:200]).predict(X[200:]) - y[200:]) < 0.01


def test_held_out_predictions_are_those_of_refits_with_wider_errors():
    rng = np.random.default_rng(0)
    X = rng.random((40, 2))
    rows = Observations(X, np.sin(3 * X[:, :1]) + 0.1 * rng.normal(size=(40, 1)))
    fit = fit_hyperbf(rows, HyperBFOptions(n_centers=40))
    held_out, ratios = fit.held_out(), []
    for i, row in enumerate(held_out.rows.numbers[:4]):
        refit = fit.refit(rows.take(np.delete(np.arange(40), row)))
        errors = np.append(held_out.predictions[i], refit.at(X[[row]])) - rows.values[row]
        ratios.append(errors[0] / errors[1])
    assert_allclose(ratios, ratios[0], rtol=0.01)
    assert 1 < ratios[0] < 1.5
