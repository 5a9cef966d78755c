"""Backfitting by random steps: one unit at a time, and then the metric."""

from dataclasses import replace

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.sweep import METRICS, sweep
from cgrn._native.types import Array
from cgrn.fitting.algebra import completed
from cgrn.fitting.hyper.contest import Batch, Units
from cgrn.model.kernels import Kernel

_STEPS_A_VISIT = 30


def _mapped(points: Array, W: Array) -> Array:
    """Return ``points @ W.T`` without waking NumPy's BLAS."""
    return project(_dense(points), np.zeros(points.shape[1]), _dense(W))


def _dense(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float64)


def backfit(
    kernel: Kernel,
    x: Array,
    y: Array,
    weights: Array | None,
    W: Array,
    centers: Array,
    coefficients: Array,
    *,
    move_centers: bool,
    metric: str,
    n_steps: int,
    seed: int,
) -> tuple[Array, Array, Array, float]:
    """Return W, the centres, the coefficients and the loss after one sweep.

    The model is ``sum_a coefficients[a] G(|W x - centers[a]|)``, and the loss is its weighted sum
    of squared residuals against y, which never increases. Each centre in turn takes `n_steps`
    random steps, with the best coefficients for that unit alone. Then W takes `n_steps`, with the
    coefficients held and the centres carried along. `metric` says what multiplies W: nothing
    ("fixed"), a "scalar", a "diagonal", or a "full" matrix, which can also turn a wide W.

    Shapes: x (n, d), y (n, q), weights (n,), W (rank, d), centers (m, rank), coefficients (m, q).
    """
    if metric not in METRICS:
        raise ValueError(f"`metric` must be one of {', '.join(METRICS)}; got {metric!r}.")
    rank = len(W)
    if centers.shape[1:] != (rank,):
        raise ValueError(f"`centers` must have shape (m, {rank}); got {centers.shape}.")
    basis = completed(W) if metric == "full" else W
    centers, coefficients = _dense(centers).copy(), _dense(coefficients).copy()
    weights = None if weights is None else _dense(weights)
    u = _mapped(x, basis)
    M, loss = sweep(
        kernel, u, _dense(y), weights, centers, coefficients, move_centers, metric, n_steps, seed
    )
    return _mapped(M, basis.T), _mapped(centers, M[:, :rank]), coefficients, loss


class Sweeps:
    """Moves the centres and the metric by sweeps of random steps."""

    n_steps = 100

    def __init__(self, move_centers: bool, random: np.random.RandomState) -> None:
        self._move_centers, self._random = move_centers, random

    def step(self, units: Units, batch: Batch, pace: float) -> Units:
        """Return the units after one sweep. The random step sets its own pace."""
        W, centers, _, _ = backfit(
            units.kernel,
            *batch.table,
            units.W,
            batch.centers,
            batch.coefficients,
            move_centers=self._move_centers,
            metric=units.metric,
            n_steps=_STEPS_A_VISIT,
            seed=self._random.randint(2**31),
        )
        offsets = centers - _mapped(units.anchors, W) if self._move_centers else units.offsets
        return replace(units, W=W, offsets=offsets)
