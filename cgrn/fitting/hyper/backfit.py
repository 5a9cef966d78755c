"""Backfitting by random steps: one unit at a time, and then the metric."""

import numpy as np
from scipy import linalg

from cgrn._native.matrices import project
from cgrn._native.sweep import METRICS, sweep
from cgrn._native.types import Array
from cgrn.model.kernels import Kernel


def _mapped(points: Array, W: Array) -> Array:
    """Return ``points @ W.T`` without waking NumPy's BLAS."""
    return project(_dense(points), np.zeros(points.shape[1]), _dense(W))


def _dense(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float64)


def _completed(W: Array) -> Array:
    """Add rows that span what a wide W ignores, as long as its own are on average."""
    rank, d = W.shape
    if rank >= d:
        return W
    _, lengths, directions = linalg.svd(W)
    return np.vstack([W, lengths.mean() * directions[rank:]])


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
    basis = _completed(W) if metric == "full" else W
    centers, coefficients = _dense(centers).copy(), _dense(coefficients).copy()
    weights = None if weights is None else _dense(weights)
    u = _mapped(x, basis)
    M, loss = sweep(
        kernel, u, _dense(y), weights, centers, coefficients, move_centers, metric, n_steps, seed
    )
    return _mapped(M, basis.T), _mapped(centers, M[:, :rank]), coefficients, loss
