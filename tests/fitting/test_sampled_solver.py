"""The solver for many centres finds what the one that sums every row does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cgrn import RegularizationNetwork
from cgrn.solvers.row_sums import single_normal_sums
from cgrn.solvers.sampled import SampledSolver
from cgrn.tuned import fixed_centers as limits

rng = np.random.default_rng(0)
X, Q = rng.normal(size=(4000, 4)), rng.normal(size=(300, 4))
Y = np.sin(X[:, :2] + X[:, 2:] ** 2 / 3) + [0.05, 0.5] * rng.normal(size=(4000, 2))
WEIGHTS = rng.choice([0.5, 1, 30], 4000, p=[0.5, 0.49, 0.01])


@pytest.fixture
def both(monkeypatch):
    def fit(n_rows, weights=None, **options):
        def once():
            model = RegularizationNetwork(centers=X[:120], metric="euclidean", **options)
            return model.fit(X[:n_rows], Y[:n_rows], weights)

        summed, calls, solve = once(), [], SampledSolver.choose_and_solve
        monkeypatch.setattr(limits, "LEAST_CENTERS", 100)
        monkeypatch.setattr(limits, "SAMPLE_PASSES", 0)
        monkeypatch.setattr(
            SampledSolver, "choose_and_solve", lambda *given: calls.append(1) or solve(*given)
        )
        sampled = once()
        assert calls
        return summed, sampled

    return fit


@pytest.mark.parametrize("options", [{}, {"kernel": "matern52", "epsilon": 1, "degree": -1}])
def test_a_given_tolerance_is_met(both, options):
    summed, sampled = both(4000, WEIGHTS, smoothing=[0.01, 1], tol=1e-3, **options)
    assert not sampled.retries_
    assert_allclose(sampled.predict(X), summed.predict(X), atol=0.02)
    assert np.std(sampled.predict(X) - summed.predict(X)) < 2e-3 * Y.std()


@pytest.mark.parametrize("criterion", ["auto", "reml"])
def test_a_sample_finds_the_smoothing_of_all_the_rows(both, criterion):
    summed, sampled = both(4000, smoothing=criterion)
    assert not sampled.retries_
    assert_allclose(np.log(sampled.smoothing_), np.log(summed.smoothing_), atol=0.8)
    assert_allclose(sampled.effective_dof_, summed.effective_dof_, rtol=0.15)
    assert np.all(np.std(sampled.predict(Q) - summed.predict(Q), axis=0) < 0.02)


def test_few_rows_are_all_summed(both):
    summed, sampled = both(600)
    assert_allclose(sampled.smoothing_, summed.smoothing_)
    assert_allclose(sampled.predict(Q), summed.predict(Q), atol=1e-8)


def test_another_solver_takes_over_from_one_that_stalls(both, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_PASSES", 0)
    summed, sampled = both(4000)
    assert sampled.retries_ == ("least_squares solver",)
    assert_allclose(sampled.predict(Q), summed.predict(Q), atol=1e-8)


@pytest.fixture
def single_sums(monkeypatch):
    """A list that gains an entry whenever normal equations are summed in float32."""
    calls = []
    monkeypatch.setattr(
        "cgrn.solvers.sampled.single_normal_sums",
        lambda *given: calls.append(1) or single_normal_sums(*given),
    )
    return calls


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_sums_in_float32_change_nothing_at_any_scale(both, single_sums, scale):
    summed, sampled = both(4000, np.full(4000, scale), smoothing=0.1 * scale, tol=1e-3)
    assert single_sums
    assert not sampled.retries_
    assert np.std(sampled.predict(X) - summed.predict(X)) < 2e-3 * Y.std()


def test_float32_gives_way_where_its_rounding_would_smooth_exact_data(single_sums, monkeypatch):
    def predictions():
        model = RegularizationNetwork("gaussian", epsilon=0.3, centers=X[:120, :2])
        return model.fit(X[:, :2], np.sin(X[:, 0])).predict(Q[:, :2])

    monkeypatch.setattr(limits, "LEAST_CENTERS", 100)
    monkeypatch.setattr(limits, "SAMPLE_PASSES", 0)
    expected = predictions()
    assert not single_sums
    monkeypatch.setattr(limits, "LIKELY_SMOOTHING", np.inf)
    assert_allclose(predictions(), expected, atol=1e-9)
    assert single_sums
