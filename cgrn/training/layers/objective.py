"""Penalised least squares for a layered network, with the penalties chosen by the evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from cgrn._native.types import Array, Indices
from cgrn.memory import require_memory
from cgrn.training.layers._sums import LayerSums
from cgrn.training.layers.weights import Layers
from cgrn.training.levenberg_marquardt import Linearization, Trial
from cgrn.tuned import layers as tuned


class Objective:
    """Σᵢₖ Wᵢₖ (fₖ(xᵢ) - yᵢₖ)² + σ² Σₚ βₚ θₚ², for x (n, inputs), and y and W (n, outputs).

    The precision β is shared by a group of parameters: the weights from one input, so that an
    input that does not matter is shrunk away; a later layer's weights; or a layer's thresholds.
    As the steps go by, β and the noise σ² follow the fixed point of the evidence [1]_:

        gₚ = 1 - σ² βₚ (A⁻¹)ₚₚ,        β = 2 Σ gₚ / Σ θₚ²,        σ² = rᵀWr / (N - Σ gₚ),

    where A = JᵀWJ + σ² diag(β), gₚ says how far the data determine θₚ, and N counts the values.

    Attributes
    ----------
    weights : ndarray
        W. It may be replaced between steps.

    References
    ----------
    .. [1] D. J. C. MacKay, "A practical Bayesian framework for backpropagation networks", Neural
       Computation 4(3), 448-472, 1992.
    """

    def __init__(self, layers: Layers, x: Array, y: Array, weights: Array) -> None:
        self.weights, self._total = weights, float(np.sum(weights * y**2))
        self._x, self._y, self._sums = x, y, layers.sums()
        size = self._sums.n_parameters
        needed = 8 * (3 * size**2 + 9 * self._sums.n_sums)  # matrices, and each thread's sums
        require_memory(needed, f"Training {size:,} weights", "use narrower {layers}")
        self._gram, self._groups = np.zeros((size, size)), _groups(layers)
        self._stride = gram_stride(len(x), size)
        self._n_values, self._n_determined, self._n_steps = int(np.count_nonzero(weights)), 0.0, 0
        variances = self._by_group(layers.parameters**2) / np.bincount(self._groups)
        self._precisions = 1 / np.maximum(variances, 1)

    def squares(self, parameters: Array) -> float:
        """Return rᵀWr."""
        return self._sum(parameters, None)[0]

    def residuals(self, parameters: Array) -> Array:
        """Return r = f - y, of shape (n, outputs)."""
        return self._sums.values(parameters, self._x) - self._y

    def linearize(self, parameters: Array) -> Linearization[Array]:
        """Return the objective near these parameters. Its matrix is overwritten by the next."""
        self._begin_step()
        gram, (squares, gradient) = self._gram, self._sum(parameters, parameters)
        noise = squares / max(self._n_values - self._n_determined, 1)
        self._sum_gram(parameters, is_single := squares > tuned.SINGLE_RESIDUAL**2 * self._total)
        rounding = tuned.SINGLE_ROUNDING if is_single else tuned.DOUBLE_ROUNDING
        np.fill_diagonal(gram, (1 + rounding) * gram.diagonal())
        self._n_steps += 1
        if self._n_steps % (2 if self._n_steps < tuned.EARLY_STEPS else 4) == 0:
            self._estimate_precisions(parameters, noise)
        penalties = noise * self._precisions[self._groups]
        np.fill_diagonal(gram, gram.diagonal() + penalties)

        def move(step: Array) -> Trial[Array]:
            moved = parameters + step
            squares, pull = self._sum(moved, parameters)
            return Trial(moved, squares + float(penalties @ moved**2), pull + penalties * moved)

        objective = squares + float(penalties @ parameters**2)
        gradient += penalties * parameters
        return Linearization(objective, gram.T, gradient, np.ones(len(gram)), move)

    def _sum(self, parameters: Array, base: Array | None) -> tuple[float, Array]:
        """Return rᵀWr and, unless `base` is None, JᵀWr with the Jacobian there."""
        return self._sums.gradient(parameters, base, self._x, self._y, self.weights)

    def _begin_step(self) -> None:
        """Let a subclass change the objective, which must then hold for the whole step."""

    def _learn(self, parameters: Array, root: Array) -> None:
        """Give a subclass the upper triangle R, with A⁻¹ = R Rᵀ, whenever that is found."""

    def _sum_gram(self, parameters: Array, is_single: bool) -> None:
        some = slice(self._n_steps % self._stride, None, self._stride)
        x = np.ascontiguousarray(self._x[some])
        weights = self.weights[some] * (len(self._x) / len(x))
        self._sums.gram(parameters, x, weights, is_single, self._gram)

    def _estimate_precisions(self, parameters: Array, noise: float) -> None:
        matrix = self._gram.T.copy(order="F")
        penalties = noise * self._precisions[self._groups]
        np.fill_diagonal(matrix, matrix.diagonal() + penalties)
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
        if failed:
            return
        root = lapack.dtrtri(factor, overwrite_c=True)[0]
        self._learn(parameters, root)
        determined = np.maximum(1 - penalties * np.einsum("ij,ij->i", root, root), 0)
        self._n_determined = determined.sum()
        counts = tuned.PRIOR_STRENGTH * (self._by_group(determined) + tuned.HYPERPRIOR_COUNT)
        wanted = counts / (
            self._by_group(parameters**2) + tuned.HYPERPRIOR_COUNT * tuned.HYPERPRIOR_SIZE**2
        )
        self._precisions *= np.clip(
            wanted / self._precisions, 1 / tuned.MOST_PRIOR_CHANGE, tuned.MOST_PRIOR_CHANGE
        )

    def _by_group(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._groups, values), np.float64)


def step_work(n_rows: int, n_inputs: int, widths: Sequence[int], n_outputs: int) -> float:
    """Return about how long a step takes, in operations of a large matrix product."""
    sums = LayerSums((n_inputs, *widths, n_outputs), False)
    size = sums.n_parameters
    gram = (2 * sums.n_sums + tuned.PAIR_WORK * n_inputs**2) * n_rows / gram_stride(n_rows, size)
    return (
        gram + tuned.FACTORING_WORK * size**3 + tuned.PASS_WORK * size * n_rows + tuned.FIXED_WORK
    )


def gram_stride(n_rows: int, n_parameters: int) -> int:
    """Return one in how many rows the matrix is summed from."""
    return max(
        round(n_rows / max(tuned.GRAM_ROWS_PER_PARAMETER * n_parameters, tuned.LEAST_GRAM_ROWS)), 1
    )


def _groups(layers: Layers) -> Indices:
    """Return the number of each parameter's group."""
    groups, first = [], 0
    for matrix in layers.matrices:
        columns = np.arange(matrix.shape[1])
        groups.append(np.tile(first + (columns == columns[-1] if first else columns), len(matrix)))
        first = groups[-1].max() + 1
    return np.concatenate(groups)
