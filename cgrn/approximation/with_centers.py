"""Centres, the most accurate model of a few samples, with each new one where it errs most."""

import time

import numpy as np
from scipy.spatial import KDTree

from cgrn._native.matrices import project
from cgrn._native.types import Array
from cgrn.approximation.declarations import require_true_gradients
from cgrn.approximation.obstacles import require_room
from cgrn.approximation.problem import Problem, over
from cgrn.approximation.verdict import Verdict, examine, margin, size_of_test
from cgrn.data.observations import Observations
from cgrn.model import transforms
from cgrn.model.kernels import get_kernel
from cgrn.model.network import Network
from cgrn.selection.gradients.fit import GradientFit
from cgrn.selection.linear_fit import LinearFit
from cgrn.training.gradients import HyperBFGradientFit, fit_hyperbf_gradients
from cgrn.training.hyperbf.candidates import HyperBFOptions
from cgrn.training.hyperbf.fit import HyperBFFit, fit_hyperbf
from cgrn.tuned import approximation as tuned

NAME = "centres"
# Metrics, and kernels that have the two derivatives that solvers need.
_SEARCHES = (
    ("auto", ["matern52", "gaussian", "matern32"]),
    ("diagonal", ["gaussian"]),
    ("diagonal", ["matern52"]),
)
_Fit = LinearFit | GradientFit
_AMPLE_SECONDS = 10  # for all of those
_NEIGHBOURS = 4
_FEWEST_ADDED = 4
_FEWEST_CANDIDATES = 2000


def run(problem: Problem) -> Verdict | None:
    """Fit and add samples until the budget ends, or else return the test that passed."""
    sampler = problem.sampler
    while sampler.may_fit:
        start = time.monotonic()
        network, points, ratios, fit = _fit_known(problem)
        seconds = time.monotonic() - start
        # Leaving a sample out opens a gap twice as wide as any that is really there.
        is_promising = np.quantile(ratios, 0.98) * margin(size_of_test(problem, False)) <= 1
        if is_promising and (verdict := examine(problem, NAME, network)).has_passed:
            return verdict
        room = min(sampler.spare_before(2 * seconds), tuned.MOST_CENTERS - len(problem.known()[0]))
        count = max(tuned.CENTERS_GROWTH * len(points), _FEWEST_ADDED)
        if room < 1:
            break
        added = _worst_places(
            problem, fit, points, ratios, int(room if room < 1.5 * count else count)
        )
        before = sampler.n_calls
        require_room(problem, added, problem.values(added))
        if sampler.n_calls == before:
            break
    return None


def _fit_known(problem: Problem) -> tuple[Network, Array, Array, _Fit]:
    """Return a network of the samples, those, their leave-one-out ratios, and the fit."""
    points, values = problem.known(tuned.MOST_CENTERS)
    require_true_gradients(problem, points, values)
    rows, allowed = problem.rows(points, values)
    usual = np.median(allowed, axis=0)
    # Samples cost more than fits, and one search on few held-out rows may settle on a poor model.
    seconds = problem.sampler.fitting_deadline - time.monotonic()
    is_cheap = len(rows) <= tuned.MOST_SEARCHED_AGAIN and seconds > _AMPLE_SECONDS
    # With gradients, one search tries every kind of metric.
    searches = _SEARCHES if is_cheap and rows.gradients is None else _SEARCHES[:1]
    fits = (_fit(problem, rows, *search, seconds / 2 / len(searches)) for search in searches)
    fit = min(fits, key=lambda fit: over(np.nan_to_num(fit.error), usual).max()).linear
    network = problem.network(*fit.parts())
    ratios = problem.ratios(network, points, values)
    if len(residuals := _left_out(fit, rows)) == len(points):  # unless far rows were left out
        ratios = np.maximum(ratios, over(np.nan_to_num(residuals), allowed).max(axis=1))
    problem.offer_network(NAME, network, points, ratios)
    return network, points, ratios, fit


def _fit(
    problem: Problem, rows: Observations, metric: str, kernels: list[str], seconds: float
) -> HyperBFFit | HyperBFGradientFit:
    options = HyperBFOptions(
        kernels=[get_kernel(name) for name in kernels],
        metric=metric,
        same_units=False,
        rank=None,
        given_metric=None,
        n_centers=None,
        move_centers=False,
        optimizer="auto",
        max_time=max(seconds, 1e-3) if np.isfinite(seconds) else None,
        random=np.random.RandomState(problem.random.integers(2**32)),
    )
    return (fit_hyperbf if rows.gradients is None else fit_hyperbf_gradients)(rows, options)


def _left_out(fit: _Fit, rows: Observations) -> Array:
    """Return the rows' residuals when each is left out, with its gradient."""
    if isinstance(fit, LinearFit):
        return fit.loo_residuals()
    held, predictions = fit.held_out[:2]
    if not len(held):
        return predictions
    z, sites = fit.basis.mapped(rows.points), fit.basis.mapped(held.points)
    return np.asarray((held.values - predictions)[KDTree(sites).query(z)[1]])


def _worst_places(problem: Problem, fit: _Fit, points: Array, ratios: Array, count: int) -> Array:
    """Return new points, each where the error is estimated worst given those before it.

    The estimate is e (r / s)², for the distance r to the nearest sample in the fit's own metric,
    and the leave-one-out error e and the spacing s of the samples around. Half of e is the mean of
    all, so that no region is trusted for ever.
    """
    random, n = problem.random, max(tuned.CANDIDATES * count, _FEWEST_CANDIDATES)
    candidates = np.vstack([problem.box.scatter(n, random), problem.box.corners(n // 8, random)])
    z, sites = (
        project(transforms.forward(problem.inputs, x), fit.basis.origin, fit.basis.W)
        for x in (candidates, points)
    )
    tree, k = KDTree(sites), np.arange(1, min(_NEIGHBOURS, len(sites)) + 1)
    distances, nearest = tree.query(z, k)
    spacings = np.nan_to_num(tree.query(sites, k + 1)[0], posinf=1).mean(axis=1)
    errors = ratios[nearest].mean(axis=1) + ratios.mean() + 1e-9
    gaps = np.asarray(distances)[:, 0]
    scales, squares = errors / (spacings[nearest].mean(axis=1) ** 2 + 1e-30), gaps**2
    chosen = []
    for _ in range(count):
        chosen.append(best := np.argmax(scales * squares))
        squares = np.minimum(squares, np.sum((z - z[best]) ** 2, axis=1))
    return np.asarray(candidates[chosen])
