"""Adding ridges to a network, by the gradient or by the memo's random steps."""

from collections.abc import Iterator

import numpy as np

from cgrn._native.perceptron import add_and_backfit
from cgrn._native.types import Array
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.ridge.descent import Family, State
from cgrn.model.kernels import Kernel

_CANDIDATES, _SCREENING_ROWS = 48, 1024
# Rows for each parameter. Most of them only average the noise, so a nearly exact fit needs few.
_NOISY_ROWS, _EXACT_ROWS = 20, 4
NEARLY_EXACT = 0.02**2  # a mean square error, where y has spread 1
_EXACT_WORK = 4e9  # steps times rows times parameters squared: about a tenth of a second
_CHEAP = 400_000  # operations in a step, below which several starts are each followed up


def _some_rows(table: ScaledSites, n_parameters: int, loss: float = 1) -> ScaledSites:
    """Return enough of a shuffled table to steer this many parameters, at this mean square."""
    each = _EXACT_ROWS if loss < NEARLY_EXACT else _NOISY_ROWS
    return table.part(0, max(_SCREENING_ROWS, each * n_parameters))


def _candidates(
    table: ScaledSites, residuals: Array, is_free: bool, count: int, random: np.random.RandomState
) -> Array:
    """Return ridges to start from: along the residuals' slope and curvature, and at random."""
    x, r = table.x, residuals[:, np.argmax(np.sum(residuals**2, axis=0))] * table.weights
    strengths, axes = np.linalg.eigh((x.T * (r - r.mean())) @ x)
    suggested = np.vstack([r @ x, axes.T[np.argsort(-abs(strengths))[:4]]])
    directions = np.vstack([suggested, random.normal(size=(count, x.shape[1]))])
    projections = x @ directions.T
    spreads: Array = projections.std(axis=0) + 1e-12
    if is_free:
        return np.asarray(
            np.column_stack([directions, projections.mean(axis=0)]) / spreads[:, None]
        )
    through = projections[random.randint(len(x), size=len(directions)), np.arange(len(directions))]
    steepness = np.exp(random.uniform(-0.7, 1.4, len(directions))) * random.choice(
        [-1, 1], len(directions)
    )
    return np.asarray(np.column_stack([directions, through]) * (steepness / spreads)[:, None])


def _best_additions(
    family: Family,
    ridges: Array,
    table: ScaledSites,
    count: int,
    is_free: bool,
    random: np.random.RandomState,
) -> Array:
    """Return `count` new ridges, best first: those whose functions best explain the residuals."""
    roots = np.sqrt(table.weights)[:, None]
    known = np.ones((len(roots), 1)) * family.has_constant
    residuals = table.y - np.average(table.y, axis=0, weights=table.weights) * family.has_constant
    if len(ridges):
        state = family.solve(ridges, table, 1e-3)
        known = family.design(family.respond(table.x, ridges))
        residuals = -family.errors(state, table)
    candidates = _candidates(table, residuals, is_free, max(_CANDIDATES, 4 * count), random)
    if is_free:  # a cubic in s is a cheap stand-in for a whole profile
        s = (table.x @ candidates[:, :-1].T - candidates[:, -1]).clip(-3, 3)
        features = np.stack([s, s**2 - 1, s * (s**2 - 3)]) * roots
    else:
        features, known = family.respond(table.x, candidates).blocks[0] * roots, known * roots
        gram = known.T @ known
        gram += (1e-9 * gram.trace() + 1e-30) * np.eye(len(gram))
        features = (features - known @ np.linalg.solve(gram, known.T @ features))[None]
    moments = np.square((residuals * roots).T @ features).sum(axis=1)
    gains = (moments / (np.square(features).sum(axis=1) + 1e-6 * len(roots))).sum(axis=0)
    return np.asarray(candidates[np.argsort(-gains, kind="stable")[:count]])


def by_gradient(
    family: Family,
    table: ScaledSites,
    counts: list[int],
    is_free: bool,
    random: np.random.RandomState,
) -> Iterator[State]:
    """Yield the ridges at each count. All of them move again whenever some are added."""
    ridges, n_inputs = np.empty((0, table.x.shape[1] + 1)), table.x.shape[1]
    loss = 1.0
    for count in counts:
        n_new, width = count - len(ridges), count * (n_inputs + (12 if is_free else 2))
        rows = _some_rows(table, width, loss)
        n_tries = int(np.clip(_CHEAP // (len(rows.x) * width**2), 1, 6))
        new = _best_additions(
            family, ridges, _some_rows(table, count), n_new * n_tries, is_free, random
        )
        n_steps = 30 if n_tries > 1 else 6
        if loss < NEARLY_EXACT:  # more ridges then gain more than more steps
            n_steps = int(np.clip(_EXACT_WORK / (len(rows.x) * width**2), 1, n_steps))
        states: list[State] = [
            family.improve(np.vstack([ridges, new[i::n_tries]]), rows, n_steps, 3e-3)
            for i in range(n_tries)
        ]
        state = min(states, key=lambda state: state.squares)
        ridges, loss = state.ridges, state.mean_square
        yield state


def by_random_steps(
    kernel: Kernel,
    table: ScaledSites,
    counts: list[int],
    has_constant: bool,
    random: np.random.RandomState,
) -> Iterator[tuple[Array, Array]]:
    """Yield the units and their coefficients at each count, adding one unit at a time."""
    roots, mean = np.sqrt(table.weights), np.average(table.y, axis=0, weights=table.weights)
    residuals = np.ascontiguousarray((table.y - mean * has_constant).T * roots)
    units, c = np.zeros((counts[-1], table.x.shape[1] + 1)), np.zeros((counts[-1], len(mean)))
    for count in range(1, counts[-1] + 1):
        add_and_backfit(
            kernel,
            table.x,
            roots,
            residuals,
            units[:count],
            c[:count],
            has_constant,
            random.randint(2**31),
        )
        if count in counts:
            yield units[:count].copy(), c[:count].copy()
