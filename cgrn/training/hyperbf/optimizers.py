"""Steps for the centres and the metric: by variable projection [1], or by random steps.

The coefficients are solved for on each mini-batch. At that optimum the loss does not change with
them, so its gradient by the centres and the metric needs no derivative of the solve.

References
----------
.. [1] G. H. Golub and V. Pereyra, "The differentiation of pseudo-inverses and nonlinear least
   squares problems whose variables separate", SIAM J. Numerical Analysis 10(2), 413-432, 1973.
.. [2] D. P. Kingma and J. Ba, "Adam: a method for stochastic optimization", ICLR, 2015.
"""

from typing import Any

import numpy as np

from cgrn import tuned
from cgrn._native.gradients import kernel_gradients
from cgrn._native.matrices import kernel_values
from cgrn._native.sweep import sweep
from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map, completed, product
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.solvers.normal import PenalizedSolution, solve_penalized
from cgrn.training.hyperbf.candidates import MovingCenters


def solve_batch(model: MovingCenters, rows: Observations, ridge: float) -> PenalizedSolution:
    """Return the coefficients under a ridge relative to the mean diagonal of the normal matrix."""
    centers = model.centers

    def design(some: Observations) -> tuple[Array, Array]:
        return kernel_values(model.kernel, z := apply_map(model.W, some.points), centers), z

    # Splines grow without bound, and could overflow float32.
    is_coarse = ridge >= tuned.SINGLE_PRECISION_PENALTY and model.kernel.has_width
    precision = np.float32 if is_coarse else np.float64
    return solve_penalized(design, rows, len(centers), lambda a: ridge * float(a.mean()), precision)


def gradients(model: MovingCenters, batch: PenalizedSolution) -> tuple[Array, Array]:
    """Return the gradients of half the penalised sum of squares, by the offsets and by W."""
    left, right = map(np.ascontiguousarray, (batch.rows.weighted(batch.residuals), batch.c.T))
    z = np.concatenate([z for _, _, z in batch.parts])
    by_z, by_centers = kernel_gradients(model.kernel, z, model.centers, left, right)
    return by_centers, product(by_z.T, batch.rows.points) + product(by_centers.T, model.anchors)


class _Adam:
    """The direction of [2], with a short memory since runs are short."""

    _count, _mean, _square = 0, np.zeros(()), np.zeros(())

    def direction(self, gradient: Array) -> Array:
        self._count += 1
        # These rates fold Adam's bias correction into its running means.
        a, b = (rate / (1 - (1 - rate) ** self._count) for rate in tuned.ADAM_RATES)
        self._mean = self._mean + (gradient - self._mean) * a
        self._square = self._square + (gradient**2 - self._square) * b
        return np.asarray(-self._mean / (np.sqrt(self._square) + 1e-7))


class GradientSteps:
    """Moves the centres and the metric down the gradient.

    The update is multiplicative, W <- (I + E) W, and so for the centres. It suits any scale, and
    directions that do not matter die away geometrically.
    """

    n_steps = tuned.GRADIENT_STEPS

    def __init__(self, move_centers: bool) -> None:
        self._move_centers = move_centers
        self._offsets, self._factor, self._turn = _Adam(), _Adam(), _Adam()

    def step(self, model: MovingCenters, batch: PenalizedSolution, length: float) -> MovingCenters:
        """Return the model after one step, of a length from 0 to 1."""
        size, (rank, n_inputs) = np.square(batch.residuals).sum() + 1e-30, model.W.shape
        by_offsets, by_W = (gradient / size for gradient in gradients(model, batch))
        by_factor = product(by_W, model.W.T) + product(by_offsets.T, model.offsets)
        rate, offsets = length * tuned.METRIC_RATE, model.offsets
        if model.metric == "full":  # in many dimensions, a step in every entry adds up
            rate *= min(1, tuned.FULL_METRIC_ROOT_RANK / np.sqrt(rank))
        else:
            diagonal = by_factor.diagonal() * (model.metric != "fixed")
            by_factor = np.eye(rank) * (diagonal if model.metric == "diagonal" else diagonal.mean())
        W = product(factor := np.eye(rank) + rate * self._factor.direction(by_factor), model.W)
        # (I + E) W keeps the row space of a wide W, so an additive step turns that.
        if rank < n_inputs and model.metric == "full":
            W += rate * np.sqrt(np.mean(W**2)) * self._turn.direction(by_W)
        if self._move_centers:
            offsets = offsets + length * tuned.CENTER_RATE * self._offsets.direction(by_offsets)
        return model._replace(W=W, offsets=product(offsets, factor.T))


def backfit(
    kernel: Kernel, rows: Observations, W: Array, centers: Array, c: Array, *how: Any
) -> tuple[Array, Array, Array, float]:
    """Return W, the centres, the coefficients c and the loss, after one sweep of random steps.

    The model is ``sum_a c[a] G(|W x - centers[a]|)``, and the loss is its weighted sum of squared
    residuals, which never increases. Each centre in turn takes some steps, with the best
    coefficients for it alone. Then W does, with c held and the centres carried along.
    `how` holds the last arguments of `_native.sweep.sweep`: what moves, the steps and the seed.

    `how` is whether the centres move, the kind of metric, the steps at each visit, and a seed.
    """
    frame = completed(W) if how[1] == "full" else W
    u, y = apply_map(frame, rows.points), np.ascontiguousarray(rows.values)
    centers, c = np.array(centers, order="C"), np.array(c, order="C")
    M, loss = sweep(kernel, u, y, rows.weights, centers, c, *how)
    return apply_map(frame.T, M), apply_map(M[:, : len(W)], centers), c, loss


class RandomSteps:
    """Moves the centres and the metric by the memo's own method."""

    n_steps = tuned.RANDOM_SWEEPS

    def __init__(self, move_centers: bool, random: np.random.RandomState) -> None:
        self._move_centers, self._random = move_centers, random

    def step(self, model: MovingCenters, batch: PenalizedSolution, length: float) -> MovingCenters:
        """Return the model after one sweep. The random step sets its own length."""
        how = self._move_centers, model.metric, tuned.STEPS_PER_VISIT, self._random.randint(2**31)
        W, centers, _, _ = backfit(model.kernel, batch.rows, model.W, model.centers, batch.c, *how)
        offsets = centers - apply_map(W, model.anchors) if self._move_centers else model.offsets
        return model._replace(W=W, offsets=offsets)
