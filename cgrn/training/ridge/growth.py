"""Adding ridges to a network, by the gradient or by the memo's random steps."""

from collections.abc import Iterator

import numpy as np

from cgrn import tuned
from cgrn._native.perceptron import add_and_backfit
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.training.ridge.descent import RidgeModel, Ridges


def _some_rows(rows: Observations, n_parameters: int, loss: float = 1) -> Observations:
    """Return enough of the shuffled rows to steer this many parameters, at this mean square."""
    each = tuned.EXACT_ROWS_A_PARAMETER if loss < tuned.NEARLY_EXACT else tuned.ROWS_A_PARAMETER
    return rows.take(slice(max(tuned.LEAST_BATCH, each * n_parameters)))


def _starts(
    rows: Observations, residuals: Array, is_free: bool, count: int, random: np.random.RandomState
) -> Array:
    """Return ridges to start from: along the residuals' slope and curvature, and at random."""
    x, r = rows.points, residuals[:, np.argmax(np.sum(residuals**2, axis=0))] * rows.dense_weights
    curvatures, axes = np.linalg.eigh((x.T * (r - r.mean())) @ x)
    suggested = axes.T[np.argsort(-abs(curvatures))[:4]]
    w = np.vstack([r @ x, suggested, random.normal(size=(count, x.shape[1]))])
    spreads = (s := x @ w.T).std(axis=0) + 1e-12
    if is_free:
        return np.asarray(np.column_stack([w, s.mean(axis=0)]) / spreads[:, None])
    through = s[random.randint(len(x), size=len(w)), np.arange(len(w))]
    steepness = np.exp(random.uniform(*tuned.LOG_STEEPNESS, len(w))) * random.choice(
        [-1, 1], len(w)
    )
    return np.asarray(np.column_stack([w, through]) * (steepness / spreads)[:, None])


def _best_additions(
    model: RidgeModel,
    ridges: Array,
    rows: Observations,
    count: int,
    is_free: bool,
    random: np.random.RandomState,
) -> Array:
    """Return `count` new ridges, best first: those whose functions best explain the residuals."""
    known = np.ones((len(rows), 1)) * model.has_constant
    residuals = rows.values - np.average(rows.values, 0, rows.weights) * model.has_constant
    if len(ridges):
        known, residuals = (
            model.design(ridges, rows)[0],
            -model.errors(model.solve(ridges, rows), rows),
        )
    starts = _starts(rows, residuals, is_free, max(tuned.RIDGE_STARTS, 4 * count), random)
    if is_free:  # Hermite's first three polynomials in s are a cheap stand-in for a whole profile
        s = (rows.points @ starts[:, :-1].T - starts[:, -1]).clip(-3, 3)
        features = rows.weighted(np.stack([s, s**2 - 1, s * (s**2 - 3)]))
    else:
        features, known = map(rows.weighted, (model.profiles(rows.points, starts)[0][0], known))
        gram = known.T @ known
        gram += (1e-9 * gram.trace() + 1e-30) * np.eye(len(gram))
        features = (features - known @ np.linalg.solve(gram, known.T @ features))[None]
    moments = np.square(rows.weighted(residuals).T @ features).sum(axis=1)
    gains = (moments / (np.square(features).sum(axis=1) + 1e-6 * len(rows))).sum(axis=0)
    return np.asarray(starts[np.argsort(-gains, kind="stable")[:count]])


def by_gradient(
    model: RidgeModel,
    rows: Observations,
    counts: list[int],
    is_free: bool,
    random: np.random.RandomState,
) -> Iterator[tuple[Array, Ridges]]:
    """Yield the ridges at each count, and their state. All move again whenever some are added."""
    d, loss = rows.points.shape[1], 1.0
    ridges = np.empty((0, d + 1))
    for count in counts:
        some = _some_rows(rows, width := count * n_parameters(d, is_free), loss)
        work = len(some) * width**2
        n_tries = int(np.clip(tuned.CHEAP_STEP // work, 1, tuned.MOST_TRIES))
        n_new, n_steps = (count - len(ridges)) * n_tries, tuned.GROWTH_STEPS[n_tries > 1]
        new = _best_additions(model, ridges, _some_rows(rows, count), n_new, is_free, random)
        if loss < tuned.NEARLY_EXACT:  # more ridges then gain more than more steps
            n_steps = int(np.clip(tuned.EXACT_GROWTH_WORK / work, 1, n_steps))
        starts = [np.vstack([ridges, new[i::n_tries]]) for i in range(n_tries)]
        states = [model.improve(start, some, n_steps, tuned.GROWTH_GAIN) for start in starts]
        state = min(states, key=lambda state: state.squares)
        ridges, loss = state.rows, state.squares / some.values.size
        yield ridges, state


def n_parameters(n_inputs: int, is_free: bool) -> int:
    """Return the number of parameters of one ridge."""
    return n_inputs + 2 + is_free * tuned.PROFILE_GAUSSIANS[0]


def by_random_steps(
    kernel: Kernel,
    rows: Observations,
    counts: list[int],
    has_constant: bool,
    random: np.random.RandomState,
) -> Iterator[tuple[Array, Array]]:
    """Yield the units and their coefficients at each count, adding one unit at a time."""
    x, roots, mean = (
        rows.points,
        np.sqrt(rows.dense_weights),
        np.average(rows.values, 0, rows.weights),
    )
    residuals = np.ascontiguousarray((rows.values - mean * has_constant).T * roots)
    units, c = np.zeros((counts[-1], x.shape[1] + 1)), np.zeros((counts[-1], len(mean)))
    for k in range(1, counts[-1] + 1):
        add_and_backfit(
            kernel, x, roots, residuals, units[:k], c[:k], has_constant, random.randint(2**31)
        )
        if k in counts:
            yield units[:k].copy(), c[:k].copy()
