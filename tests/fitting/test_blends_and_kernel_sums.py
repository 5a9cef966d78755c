"""The parts of AutoNetwork, each against an independent reference."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from cgrn.bases.cells_tables import soften_jumps
from cgrn.data.observations import Observations
from cgrn.data.sites import merge_sites
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial, RadialTerm
from cgrn.selection.blending import Losses, add_parts, choose_blend
from cgrn.solvers.vecchia import VecchiaSolver
from cgrn.training.auto.kernel_sums import first_kernel, score_sum, solve_sum, tune_sum, with_logs
from cgrn.tuned import auto as tuned


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def small_groups(monkeypatch):
    for name, value in ("FIRST_SITES", 100), ("GROUP_SITES", 32), ("GROUP_NEIGHBORS", 80):
        monkeypatch.setattr(tuned, name, value)


@pytest.mark.parametrize("n_outputs", [1, 4])
def test_a_sum_of_parts_is_the_sum_of_their_networks(random, n_outputs):
    def parts(degree, W):
        shapes = 3, (1 + degree * len(W), n_outputs), (5, 3), (5, n_outputs)
        shift, d, centers, c = map(random.standard_normal, shapes)
        term = RadialTerm("gaussian", shift, np.ones(3), centers, c)
        return Polynomial(degree, shift, W, d), [term]

    summands = parts(0, np.empty((0, 3))), parts(1, random.random(3)), parts(1, np.eye(2, 3))
    box, x, weights = Domain.from_bounds([(0, 1)] * 3, 3), random.random((9, 3)), [0.2, 0.3, 0.5]
    expected = sum(w * Network(*one, box)(x) for one, w in zip(summands, weights, strict=True))
    np.testing.assert_allclose(Network(*add_parts(summands, weights), box)(x), expected)


def choose(errors, costs, max_cost=np.inf, units=None):
    n = len(errors[0])
    losses = Losses(np.ones(n), np.arange(n) if units is None else units)
    return choose_blend(errors, np.array(costs, float), [True] * len(costs), losses, max_cost)


def test_independent_errors_are_weighted_by_their_precision(random):
    errors = [scale * random.normal(size=(20_000, 1)) for scale in (1, 2, 50)]
    blend = choose(errors, [10, 10, 10])
    assert blend.members == [0, 1]
    np.testing.assert_allclose(blend.weights, [0.8, 0.2], atol=0.02)
    assert choose(errors, [10, 10, 10], max_cost=15).members == [0]


@pytest.mark.parametrize(("n_rows", "winner"), [(40, 0), (40_000, 1)])
def test_a_small_gain_pays_for_a_costly_model_only_if_it_is_sure(random, n_rows, winner):
    first, second = (one / np.linalg.norm(one) for one in random.normal(size=(2, n_rows, 1)))
    assert choose([1.02 * first, second], [10, 1000], max_cost=1005).members == [winner]


@pytest.mark.parametrize("is_grouped", [False, True])
def test_the_gradient_of_a_sums_score(random, is_grouped):
    x, groups = random.normal(size=(30, 3)), np.arange(30) // 3 if is_grouped else None
    rows = Observations(x, np.sin(x[:, :2]), random.uniform(1, 2, 30), groups=groups)
    start, logs = first_kernel(x, None), 0.3 * random.normal(size=8)
    expected = approx_fprime(logs, lambda p: score_sum(with_logs(start, p), 0.05, rows)[0], 1e-7)
    found = score_sum(with_logs(start, logs), 0.05, rows)[2]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_conjugate_gradients_agree_with_a_dense_solve(random, small_groups, monkeypatch):
    monkeypatch.setattr(tuned, "MOST_STEPS", 40)
    x, weights = random.normal(size=(600, 5)), random.uniform(1, 3, 600)
    kernel, y = first_kernel(x, None), np.c_[np.sin(x[:, 0] * x[:, 1]), 0 * weights]
    z = x @ kernel.summands[0][1].T
    K = np.exp(-cdist(z, z, "sqeuclidean")) + 0.2 * np.exp(-cdist(z, z, "cityblock"))
    solver = VecchiaSolver(kernel, Observations(x, y, weights), 0.01)
    c = solver.solve(np.full(2, 1e-8), None, lambda: True)
    np.testing.assert_allclose(c, np.linalg.solve(K + np.diag(0.01 / weights), y), atol=1e-6)


def test_an_iterated_sum_and_its_refit_predict_as_the_dense_one(random, small_groups, monkeypatch):
    x, queries = np.split(random.random((700, 4)) * [1, 10, 100, 1000], [400])
    y = 50 + np.sin(4 * x[:, :1]) * x[:, 1:2] + 0.3 * random.normal(size=(400, 1))
    rows = Observations(x, y)
    found = tune_sum(merge_sites(rows.take(slice(360)), False), None, False, np.inf)
    dense = solve_sum(found, rows, 400, np.inf)
    monkeypatch.setattr(tuned, "MOST_DENSE_SITES", 0)
    iterated = solve_sum(found, rows.take(slice(360)), 400, np.inf).refit(rows)
    assert iterated.parts[1][0].n_centers == 400
    values = [Network(*one.parts, one.domain)(queries) for one in (dense, iterated)]
    assert np.std(values[0] - values[1]) < 0.03


def test_only_the_nodes_beside_a_jump_are_changed():
    x = np.linspace(0, 1, 41)
    smooth = (np.sin(25 * x) + np.exp(-(((x - 0.3) / 0.06) ** 2)))[:, None]
    np.testing.assert_array_equal(soften_jumps([x], smooth), smooth)
    table = (x**2 + (x > 0.51))[:, None]
    assert np.flatnonzero(soften_jumps([x], table) != table).tolist() == [20, 21]
