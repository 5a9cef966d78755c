"""Adding ridges to a network, by the gradient or by the memo's random steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from cgrn import tuned
from cgrn._native.perceptron import add_and_backfit
from cgrn._native.types import Array
from cgrn.bases.ridges import free_profiles, unit_profiles
from cgrn.data.observations import Observations
from cgrn.model.kernels import UNITS, get_kernel
from cgrn.solvers.normal import factor_normal
from cgrn.training.ridge.descent import RidgeModel, Ridges


@dataclass(frozen=True)
class RidgeOptions:
    """The checked options of `RidgeNetwork`. None stands for "choose"."""

    kernel: str
    n_ridges: int | None
    n_centers: int | None
    is_random_step: bool
    has_constant: bool

    @property
    def is_free(self) -> bool:
        """Whether each ridge has a profile of its own, or is one unit."""
        return self.n_centers != 1


def _some_rows(rows: Observations, n_parameters: int, loss: float = 1) -> Observations:
    """Return enough of the shuffled rows to steer this many parameters, at this mean square."""
    each = tuned.EXACT_ROWS_PER_PARAMETER if loss < tuned.NEARLY_EXACT else tuned.ROWS_PER_PARAMETER
    return rows.take(slice(max(tuned.LEAST_BATCH, each * n_parameters)))


class Growth:
    """Grows the kind of ridges that the options ask for. Each has `n_each` parameters."""

    def __init__(self, options: RidgeOptions, n_inputs: int, random: np.random.RandomState) -> None:
        self.options, self._random, self.model = options, random, RidgeModel(free_profiles, True)
        self.n_each = n_inputs + 2 + options.is_free * tuned.PROFILE_GAUSSIANS[0]
        if not options.is_free:
            self.kernel = get_kernel(options.kernel, UNITS)
            self.model = RidgeModel(partial(unit_profiles, self.kernel), options.has_constant)

    def _starts(self, rows: Observations, residuals: Array, count: int) -> Array:
        """Return starting ridges: X'r, the principal Hessian directions [1], and random ones.

        References
        ----------
        .. [1] K.-C. Li, "On principal Hessian directions for data visualization and dimension
           reduction", J. American Statistical Association 87(420), 1025-1039, 1992.
        """
        x, random = rows.points, self._random
        r = residuals[:, np.argmax(np.sum(residuals**2, axis=0))] * rows.dense_weights
        curvatures, axes = np.linalg.eigh((x.T * (r - r.mean())) @ x)
        suggested = axes.T[np.argsort(-abs(curvatures))[: tuned.HESSIAN_STARTS]]
        w = np.vstack([r @ x, suggested, random.normal(size=(count, x.shape[1]))])
        spreads = (s := x @ w.T).std(axis=0) + 1e-12
        if self.options.is_free:
            return np.asarray(np.column_stack([w, s.mean(axis=0)]) / spreads[:, None])
        through = s[random.randint(len(x), size=len(w)), np.arange(len(w))]
        steepness = np.exp(random.uniform(*tuned.LOG_STEEPNESS, len(w)))
        steepness *= random.choice([-1, 1], len(w))
        return np.asarray(np.column_stack([w, through]) * (steepness / spreads)[:, None])

    def _best_additions(self, ridges: Array, rows: Observations, count: int) -> Array:
        """Return `count` new ridges, best first: those that best explain the residuals."""
        model, known = self.model, np.ones((len(rows), 1)) * self.model.has_constant
        residuals = rows.values - np.average(rows.values, 0, rows.weights) * model.has_constant
        if len(ridges):
            known = model.design(ridges, rows)[0]
            residuals = -model.errors(model.solve(ridges, rows, tuned.FIRST_NOISE), rows)
        starts = self._starts(rows, residuals, max(tuned.RIDGE_STARTS, 4 * count))
        if self.options.is_free:  # three Hermite polynomials are a cheap stand-in for a profile
            s = (rows.points @ starts[:, :-1].T - starts[:, -1]).clip(*tuned.HERMITE_RANGE)
            features = rows.weighted(np.stack([s, s**2 - 1, s * (s**2 - 3)]))
        else:
            features, known = map(rows.weighted, (model.profiles(rows.points, starts)[0][0], known))
            gram = known.T @ known
            R, _ = factor_normal(gram, 0, tuned.PROJECTION_JITTER * gram.trace() + 1e-30)
            features = (features - known @ cho_solve((R, False), known.T @ features))[None]
        # A feature f would lower the sum of squares by (r'f)^2 / f'f.
        moments = np.square(rows.weighted(residuals).T @ features).sum(axis=1)
        gains = (moments / (np.square(features).sum(axis=1) + 1e-6 * len(rows))).sum(axis=0)
        return np.asarray(starts[np.argsort(-gains, kind="stable")[:count]])

    def by_gradient(self, rows: Observations, counts: list[int]) -> Iterator[tuple[Array, Ridges]]:
        """Yield the ridges at each count, and their state. All move whenever some are added."""
        ridges, loss = np.empty((0, rows.points.shape[1] + 1)), 1.0
        for count in counts:
            some = _some_rows(rows, count * self.n_each, loss)
            work = len(some) * (count * self.n_each) ** 2
            n_tries = int(np.clip(tuned.CHEAP_STEP // work, 1, tuned.MOST_TRIES))
            n_new, n_steps = (count - len(ridges)) * n_tries, tuned.GROWTH_STEPS[n_tries > 1]
            new = self._best_additions(ridges, _some_rows(rows, count), n_new)
            if loss < tuned.NEARLY_EXACT:  # more ridges then gain more than more steps
                n_steps = int(np.clip(tuned.EXACT_GROWTH_WORK / work, 1, n_steps))
            starts = [np.vstack([ridges, new[i::n_tries]]) for i in range(n_tries)]
            states = [self.model.improve(one, some, n_steps, tuned.GROWTH_GAIN) for one in starts]
            state = min(states, key=lambda state: state.squares)
            ridges, loss = state.parameters, state.mean_square
            yield ridges, state

    def by_random_steps(self, rows: Observations, counts: list[int]) -> Iterator[tuple[Array, Any]]:
        """Yield the units and their coefficients at each count, adding one unit at a time."""
        x, roots, has_constant = rows.points, np.sqrt(rows.dense_weights), self.model.has_constant
        mean = np.average(rows.values, 0, rows.weights) * has_constant
        residuals = np.ascontiguousarray((rows.values - mean).T * roots)
        units, c = np.zeros((counts[-1], x.shape[1] + 1)), np.zeros((counts[-1], len(mean)))
        for k in range(1, counts[-1] + 1):
            seed = self._random.randint(2**31)
            add_and_backfit(self.kernel, x, roots, residuals, units[:k], c[:k], has_constant, seed)
            if k in counts:
                yield units[:k].copy(), c[:k].copy()
