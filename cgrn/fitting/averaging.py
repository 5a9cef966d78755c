"""Nadaraya and Watson's kernel regression: a weighted mean of the values."""

from collections.abc import Callable

import numpy as np

from cgrn._native.matrices import distances, kernel_values, project
from cgrn._native.types import Array, Indices
from cgrn.fitting.data.metrics import spreads
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.sites import temper
from cgrn.fitting.search import Search
from cgrn.model.kernels import Kernel
from cgrn.model.network import Network
from cgrn.model.parts import Polynomial, RadialTerm

KERNELS = ("gaussian", "exponential", "inverse_quadratic", "inverse_multiquadric")

_FAINT = 1e-200  # a sum of kernels that has begun to lose terms to underflow
_FARTHEST = 1e50  # in widths; further out, no squared distance would be finite
_BLOCK_NUMBERS, _TRIAL_NUMBERS = 1 << 20, 1 << 24
_OCTAVE = 8
_NARROWEST = 32  # widths in a small gap


class Averager:
    """The mean of the sites' values, each weighted by its weight and its kernel."""

    def __init__(self, kernel: Kernel, samples: Samples, W: Array) -> None:
        sites, self._origin = samples.sites, samples.domain.anchor
        self.kernel, self.W, self._first = kernel, W, sites.values[0]
        self._centers = project(sites.points, self._origin, W)
        weights = np.ones(len(sites.points)) if sites.weights is None else sites.weights
        votes = temper(weights, 0, 3)  # one heavy row must not choose the width
        self._votes = (votes / votes.max())[:, None]
        self._units = np.maximum(spreads(sites.values), np.finfo(float).tiny)
        columns = np.insert((sites.values - self._first) / self._units, 0, 1, axis=1)
        self._coefficients = columns * (weights / weights.max())[:, None]
        # Its outputs are the denominator and the numerators.
        self._sums = Network(
            Polynomial(0, self._origin, W, np.zeros((1, columns.shape[1]))),
            [RadialTerm(kernel.name, self._origin, W, self._centers, self._coefficients)],
            samples.domain,
        )

    def __call__(self, points: Array) -> Array:
        """Return the means, (points, outputs)."""
        sums = self._sums(points)
        far = np.flatnonzero(~(sums[:, 0] > _FAINT))
        for rows in self._blocks(far):
            z = project(points[rows], self._origin, self.W).clip(-_FARTHEST, _FARTHEST)
            sums[rows] = self._relative_kernels(distances(z, self._centers)) @ self._coefficients
        return np.asarray(sums[:, 1:] / sums[:, :1] * self._units + self._first)

    def _blocks(self, rows: Indices) -> list[Indices]:
        step = max(_BLOCK_NUMBERS // len(self._centers), 1)
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def _relative_kernels(self, r: Array) -> Array:
        """Return the kernels over the nearest site's, which leaves the mean alone and is finite."""
        nearest = r.min(axis=1, keepdims=True)
        if self.kernel.name in ("gaussian", "exponential"):
            r = r - nearest if self.kernel.name == "exponential" else np.sqrt(r**2 - nearest**2)
        return kernel_values(self.kernel, np.zeros((1, 1)), r.reshape(-1, 1)).reshape(r.shape)

    def small_gap(self, trial: Indices) -> float:
        """Return a distance to the nearest other site that few of these sites are within."""
        gaps = [
            np.partition(distances(self._centers[rows], self._centers), 1)[:, 1].copy()
            for rows in self._blocks(trial)
        ]
        return max(float(np.quantile(np.concatenate(gaps), 0.1)), 1e-12)

    def leave_one_out(self, trial: Indices, factor: float) -> float:
        """Return the weighted squared error at some sites, without each, if W were `factor` W."""
        centers, total = factor * self._centers, 0.0
        for rows in self._blocks(trial):
            kernels = kernel_values(self.kernel, centers[rows], centers)
            kernels[np.arange(len(rows)), rows] = 0
            sums = kernels @ self._coefficients
            if len(lonely := np.flatnonzero(sums[:, 0] <= _FAINT)):
                r = distances(centers[rows[lonely]], centers)
                r[np.arange(len(lonely)), rows[lonely]] = _FARTHEST
                sums[lonely] = self._relative_kernels(r) @ self._coefficients
            own = self._coefficients[rows]
            total += np.sum(
                self._votes[rows] * (sums[:, 1:] / sums[:, :1] - own[:, 1:] / own[:, :1]) ** 2
            )
        return total


def choose_width(
    kernel: Kernel, samples: Samples, metrics: dict[str, Array], epsilon: float | None
) -> tuple[str, float]:
    """Return the metric and, if `epsilon` is None, the width of least leave-one-out error."""
    n = len(samples.sites.points)
    if n < 3 or (epsilon is not None and len(metrics) == 1):
        return next(iter(metrics)), epsilon or 1.0
    # The sites are in a canonical order that sweeps across the data.
    trial = np.unique(np.linspace(0, n - 1, min(n, max(_TRIAL_NUMBERS // n, 500))).astype(np.intp))
    ranked = []
    for name, W in metrics.items():
        averager = Averager(kernel, samples, W)
        error = averager.leave_one_out
        if epsilon is not None:
            ranked.append((error(trial, epsilon), name, epsilon))
            continue

        # A kernel far narrower than the gaps between sites gives the same means as any narrower.
        narrowest = max(
            int(np.log2(_NARROWEST / averager.small_gap(trial[:: len(trial) // 200 + 1]))), 0
        )
        places = range(-4 * _OCTAVE, narrowest * _OCTAVE + 1)

        def score(
            place: int, _: Indices, error: Callable[[Indices, float], float] = error
        ) -> Array:
            # Of equal errors, the widest kernel wins.
            return np.array([np.log(error(trial, 2 ** (place / _OCTAVE)) + 1e-30) + 1e-9 * place])

        search = Search(score, 1, places).scan(_OCTAVE).refine(_OCTAVE)
        ranked.append((search.lowest[0], name, float(2 ** (search.best[0] / _OCTAVE))))
    return min(ranked)[1:]
