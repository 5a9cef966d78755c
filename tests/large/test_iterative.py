"""The iterative solver against SciPy, the direct solver, and its own equations."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate
from scipy.spatial.distance import cdist

import cgrn
from cgrn import tuned
from cgrn._native.hierarchy import Hierarchy
from cgrn.selection import refitting
from cgrn.solvers.choice import ProblemSize
from cgrn.solvers.iterative.equations import KernelOperator


@pytest.fixture
def sums(monkeypatch):
    """A list that gains an entry with each fast sum of a solve."""
    calls, original = [], KernelOperator.times
    monkeypatch.setattr(KernelOperator, "times", lambda *a: calls.append(1) or original(*a))
    return calls


def noisy(y, deviation=0.1):
    return y + deviation * np.random.default_rng(1).normal(size=y.shape)


@pytest.mark.parametrize(
    ("pattern", "rank", "options"),
    [
        ("even", 1, {"kernel": "linear"}),
        ("grid", 1, {"kernel": "cubic"}),
        ("even", 2, {}),
        ("grid", 2, {"degree": 2}),
        ("lines", 2, {"epsilon": 300.0, "smoothing": 50.0}),
        ("clusters", 2, {"smoothing": 1e-3}),
        ("even", 2, {"kernel": "quintic", "smoothing": 1e-4}),
        ("even", 2, {"kernel": "gaussian", "epsilon": 5.0, "degree": -1, "smoothing": 0.1}),
        ("even", 2, {"kernel": "multiquadric", "epsilon": 60.0}),
        ("even", 3, {"kernel": "linear"}),
        ("lines", 3, {"kernel": "cubic"}),
    ],
)
def test_it_gives_scipys_values(pattern, rank, options, layout, smooth, sums):
    X = layout(pattern, 1500, rank)
    y = np.column_stack([smooth(X), 1e6 + 1e3 * X[:, 0] ** 2])
    ours = cgrn.RBFInterpolator(X, y, solver="iterative", **options)
    assert 0 < len(sums) < 60
    Q = (X[:300] + X[1:301]) / 2 if pattern != "clusters" else X[:300] + 1e-3
    # SciPy's solve would round the constant.
    theirs = interpolate.RBFInterpolator(X, y - [0, 1e6 * (ours.degree >= 0)], **options)(Q)
    errors = abs(ours(Q) - [0, 1e6 * (ours.degree >= 0)] - theirs).max(axis=0)
    assert (errors <= 1e-8 * np.maximum(np.ptp(y, axis=0), abs(theirs).max(axis=0))).all()


def test_smoothing_may_differ_by_any_factor_between_points(layout, smooth):
    X, Q = layout("even", 1500, 2), layout("even", 100, 2, seed=1)
    y = noisy(smooth(X))
    smoothing = np.random.default_rng(2).choice([0, 1e-3, 1, 1e12], len(X))
    ours, direct = (
        cgrn.RBFInterpolator(X, y, smoothing=smoothing, solver=solver)
        for solver in ("iterative", "direct")
    )
    assert_allclose(ours(Q), direct(Q), atol=1e-7)


@pytest.mark.parametrize("pattern", ["even", "lines", "clusters"])
@pytest.mark.parametrize("tol", [1e-3, 1e-7])
def test_a_large_fit_meets_tol_in_few_sums(pattern, tol, layout, smooth, sums):
    X = layout(pattern, 20_000, 2)
    network = cgrn.RBFInterpolator(X, smooth(X), tol=tol).network_
    assert np.linalg.norm(network(X) - smooth(X)) <= tol * smooth(X).std() * len(X) ** 0.5
    assert 0 < len(sums) <= 16


@pytest.mark.parametrize("smoothing", [1e-4, 1e-2, 1, 1e4])
def test_heavy_smoothing_takes_no_more_sums(smoothing, layout, smooth, sums):
    X = layout("even", 20_000, 2)
    cgrn.RBFInterpolator(X, noisy(smooth(X)), smoothing=smoothing, tol=1e-6)
    assert 0 < len(sums) <= 16


@pytest.mark.parametrize("options", [{}, {"smoothing": 1e-4}, {"smoothing": 1.0}, {"degree": 2}])
@pytest.mark.filterwarnings("ignore:Rows .* are very close")
def test_a_thin_strip_takes_at_most_twice_as_many(options, layout, smooth, sums):
    X = layout("even", 5000, 2) @ [[1, 1], [0, 1e-3]]
    cgrn.RBFInterpolator(X, noisy(smooth(X)), tol=1e-5, **options)
    assert 0 < len(sums) <= 32


def test_degenerate_values_and_points(layout, smooth):
    X = layout("even", 2000, 2)
    y = np.column_stack([0 * X[:, 0], 7 + 0 * X[:, 0], X @ [1, 2], 1e-200 * smooth(X)])
    y = np.column_stack([y, 1e200 * smooth(X)])
    tilted = 5e6 + X @ [[1, 0, 2], [0, 1, -1]]
    for smoothing in 0, "auto":
        model = cgrn.RegularizationNetwork(smoothing=smoothing, solver="iterative").fit(tilted, y)
        assert (abs(model.predict(tilted) - y) <= 1e-5 * abs(y).max(axis=0)).all()


@pytest.mark.parametrize("criterion", ["auto", "gcv", "reml"])
def test_it_chooses_about_the_direct_solvers_smoothing(criterion, layout, smooth):
    X = np.repeat(layout("even", 1500, 2), [1] * 1400 + [2] * 100, axis=0)
    y = np.column_stack([noisy(smooth(X), 0.2), noisy(smooth(X), 0.005), smooth(X)])
    ours, direct = (
        cgrn.RegularizationNetwork(smoothing=criterion, solver=solver).fit(X, y)
        for solver in ("iterative", "direct")
    )
    assert_allclose(np.log10(ours.smoothing_[:2]), np.log10(direct.smoothing_[:2]), atol=0.25)
    assert abs(ours.predict(X) - y)[:, 2].max() < 1e-7


def test_weights_are_repeats_in_any_order_and_units(layout, smooth):
    X, random = layout("lines", 2500, 2), np.random.default_rng(3)
    y, counts = noisy(smooth(X)), random.integers(3, size=len(X))
    rows = random.permutation(np.repeat(np.arange(len(X)), counts))
    model = cgrn.RegularizationNetwork(solver="iterative")
    weighted = model.fit(X, y, counts).predict(X)
    assert_allclose(
        model.fit(1e3 * X[rows] + 5e4, y[rows]).predict(1e3 * X + 5e4), weighted, atol=1e-7
    )


def test_a_default_fit_of_many_noisy_readings(layout, smooth, sums):
    X = layout("even", 60_000, 2)
    model = cgrn.RegularizationNetwork().fit(X, noisy(smooth(X)))
    assert len(sums) < 60
    assert np.std(model.predict(X) - smooth(X)) < 0.008
    assert model.noise_std_ == pytest.approx(0.1, rel=0.02)
    assert len(pickle.dumps(model)) < 300 * len(X)


@pytest.mark.parametrize("smoothing", [0, 1e-3, 1.0])
def test_reports_with_no_matrix_are_close_to_the_exact_ones(smoothing, layout, smooth, monkeypatch):
    # As for a large fit. The limit on leaving rows out singly is the lower of the two, so both
    # solvers' error bars are always scaled on the same held-out rows.
    assert refitting.MOST_LEFT_OUT_SINGLY <= tuned.MOST_FACTORED_SITES
    monkeypatch.setattr(tuned, "MOST_FACTORED_SITES", 0)
    monkeypatch.setattr(refitting, "MOST_LEFT_OUT_SINGLY", 0)
    X, weights = layout("even", 1500, 2), np.random.default_rng(4).uniform(0.5, 2, 1500)
    y = noisy(smooth(X))
    ours, direct = (
        cgrn.RegularizationNetwork(smoothing=smoothing, solver=solver).fit(X, y, weights)
        for solver in ("iterative", "direct")
    )
    assert ours.effective_dof_ == pytest.approx(direct.effective_dof_, rel=0.1)
    assert ours.log_marginal_likelihood_ == pytest.approx(direct.log_marginal_likelihood_, abs=15)
    assert ours.signal_std_ == pytest.approx(direct.signal_std_, rel=1e-6)
    assert (
        np.std(ours.loo_residuals() - direct.loo_residuals()) < 0.05 * direct.loo_residuals().std()
    )
    assert_allclose(ours.refit(smooth(X))(X), direct.refit(smooth(X))(X), atol=1e-7)
    assert_allclose(ours.predict(X[:5] + 0.01, True), direct.predict(X[:5] + 0.01, True), atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).refit(y)(X), ours.refit(y)(X))


def test_fine_detail_under_noise_is_not_taken_for_rounding():
    x = np.linspace(0, 1, 45_000)
    y = np.sin(600 * np.pi * x)
    model = cgrn.RegularizationNetwork("cubic").fit(x[:, None], noisy(y))
    assert np.std(model.predict(x[:, None]) - y) < 0.03


def test_a_tol_below_rounding_is_refused_with_a_remedy(layout, smooth):
    X = layout("clusters", 3000, 2)
    with pytest.raises(np.linalg.LinAlgError, match=r"ill-conditioned.*`smoothing`"):
        cgrn.RBFInterpolator(X, noisy(smooth(X)), tol=1e-12, solver="iterative")


def test_a_stalled_iteration_raises_or_falls_back(layout, smooth, monkeypatch):
    monkeypatch.setattr(tuned, "MOST_STEPS", 2)
    X = layout("even", 2500, 2)
    for smoothing in 0, "auto":
        with pytest.raises(np.linalg.LinAlgError, match=r"does not converge.*direct"):
            cgrn.RegularizationNetwork(smoothing=smoothing, solver="iterative").fit(X, smooth(X))
    assert_allclose(cgrn.RBFInterpolator(X, smooth(X))(X), smooth(X), atol=1e-10)


def test_wrong_fast_sums_cannot_pass_the_check(layout, smooth, monkeypatch):
    original = KernelOperator.times
    monkeypatch.setattr(KernelOperator, "times", lambda *a: 1.001 * original(*a))
    X = layout("even", 1000, 2)
    with pytest.raises(np.linalg.LinAlgError):
        cgrn.RBFInterpolator(X, smooth(X), solver="iterative")


@pytest.mark.parametrize(
    ("rank", "options"), [(4, {}), (2, {"smoothing": -1.0}), (2, {"degree": -1})]
)
def test_what_it_cannot_solve_is_refused_or_solved_directly(rank, options, layout, smooth, sums):
    X = layout("even", 2000, rank)
    with pytest.raises(ValueError, match="needs one radial kernel"):
        cgrn.RBFInterpolator(X, smooth(X), solver="iterative", **options)
    cgrn.RBFInterpolator(X, smooth(X), **options)
    assert not sums


def test_too_many_points_in_more_dimensions_are_refused(layout, smooth):
    X = layout("even", 400_000, 4)
    with pytest.raises(MemoryError, match="n_centers"):
        cgrn.RegularizationNetwork().fit(X, smooth(X))


def test_many_outputs_favour_the_direct_solver():
    kernel = cgrn.model.kernels.get_kernel("cubic")
    assert ProblemSize(kernel, 1, 5000, 2, 1, 0.0).iterates("auto")
    assert not ProblemSize(kernel, 1, 5000, 2, 200, 0.0).iterates("auto")


def test_ctrl_c_stops_a_fit(layout, smooth, sums, interrupt_when, monkeypatch):
    monkeypatch.setattr(tuned, "ITERATION_TOL", 1e-13)
    X = layout("even", 50_000, 2)
    interrupt_when(lambda: sums)
    with pytest.raises(KeyboardInterrupt):
        cgrn.RBFInterpolator(X, smooth(X))


@pytest.mark.parametrize(("pattern", "rank"), [("clusters", 2), ("grid", 3), ("even", 1)])
def test_the_hierarchy_goes_from_far_to_near_and_finds_the_nearest(pattern, rank, layout):
    X = layout(pattern, 700, rank)
    hierarchy = Hierarchy(X, np.array([5]))
    turns, distances = hierarchy.turns, cdist(*[X[hierarchy.order]] * 2)
    assert sorted(turns) == list(range(len(X)))
    assert hierarchy.order[turns.argmin()] == 5
    distances[turns >= turns[:, None]] = np.inf
    gaps = distances.min(axis=1)[np.argsort(turns)]
    assert (gaps[1:] <= 1.06 * np.minimum.accumulate(gaps)[:-1]).all()
    table = np.empty((len(X), 10), np.int32)
    hierarchy.nearest(turns, 0, table)
    found = np.where(table < 0, np.inf, np.take_along_axis(distances, table, axis=1))
    assert_allclose(np.sort(found), np.sort(distances)[:, :10], rtol=1e-9)
