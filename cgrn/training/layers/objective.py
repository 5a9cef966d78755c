"""Penalised least squares for a layered network, with the penalties chosen by the evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from cgrn._native.types import Array, Indices
from cgrn.memory import require_memory
from cgrn.training.layers._sums import LayerSums
from cgrn.training.layers.weights import Layers
from cgrn.training.levenberg_marquardt import Linearization, Trial

# The matrix only steers, so it may come from some of the rows. With 4 a parameter it steers badly.
_GRAM_ROWS_A_PARAMETER, _LEAST_GRAM_ROWS = 16, 8192
# While the residuals are this fraction of y, float32 steers as well in half the time.
_SINGLE_RESIDUAL = 5e-3
_SINGLE_ROUNDING, _DOUBLE_ROUNDING = 3e-7, 1e-15  # of the diagonal: added, it hides the rounding
# Moving units fit more noise than Gauss and Newton's matrix shows. Priors this much stronger than
# the evidence asks lowered the test error on small tables by 8%.
_STRENGTH = 2
_EARLY_STEPS = 12  # the priors are estimated at every second of these, and every fourth after
_MOST_CHANGE = 4  # in a prior's precision at one estimate, which is made far from any minimum
# A prior on each precision, worth this many parameters of this size, lets a group that has been
# shrunk to nothing grow again.
_PRIOR_COUNT, _PRIOR_SIZE = 0.1, 0.01
# A step's work besides matrix products: by inputs squared times rows, by parameters cubed, by
# parameters times rows, and in Python.
_PAIR_WORK, _FACTORING_WORK, _PASS_WORK, _FIXED_WORK = 30, 1, 150, 2e7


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
        self._stride = _stride(len(x), size)
        self._n_values, self._n_determined, self._n_steps = np.count_nonzero(weights), 0.0, 0
        variances = self._by_group(layers.parameters**2) / np.bincount(self._groups)
        self._precisions = 1 / np.maximum(variances, 1)

    def squares(self, parameters: Array) -> float:
        """Return rᵀWr."""
        return self._sums.gradient(parameters, None, self._x, self._y, self.weights)[0]

    def residuals(self, parameters: Array) -> Array:
        """Return r = f - y, of shape (n, outputs)."""
        return self._sums.values(parameters, self._x) - self._y

    def linearize(self, parameters: Array) -> Linearization[Array]:
        """Return the objective near these parameters. Its matrix is overwritten by the next."""
        rows, gram = (self._x, self._y, self.weights), self._gram
        squares, gradient = self._sums.gradient(parameters, parameters, *rows)
        noise = squares / max(self._n_values - self._n_determined, 1)
        self._fill_gram(parameters, squares > _SINGLE_RESIDUAL**2 * self._total)
        self._n_steps += 1
        if self._n_steps % (2 if self._n_steps < _EARLY_STEPS else 4) == 0:
            self._estimate_precisions(parameters, noise)
        penalties = noise * self._precisions[self._groups]
        np.fill_diagonal(gram, gram.diagonal() + penalties)

        def move(step: Array) -> Trial[Array]:
            moved = parameters + step
            squares, pull = self._sums.gradient(moved, parameters, *rows)
            return Trial(moved, squares + float(penalties @ moved**2), pull + penalties * moved)

        objective = squares + float(penalties @ parameters**2)
        gradient += penalties * parameters
        return Linearization(objective, gram.T, gradient, np.ones(len(gram)), move)

    def _fill_gram(self, parameters: Array, is_single: bool) -> None:
        some = slice(self._n_steps % self._stride, None, self._stride)
        x = np.ascontiguousarray(self._x[some])
        weights = self.weights[some] * (len(self._x) / len(x))
        self._sums.gram(parameters, x, weights, is_single, self._gram)
        rounding = _SINGLE_ROUNDING if is_single else _DOUBLE_ROUNDING
        np.fill_diagonal(self._gram, (1 + rounding) * self._gram.diagonal())

    def _estimate_precisions(self, parameters: Array, noise: float) -> None:
        matrix = self._gram.T.copy(order="F")
        penalties = noise * self._precisions[self._groups]
        np.fill_diagonal(matrix, matrix.diagonal() + penalties)
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
        if failed:
            return
        root = lapack.dtrtri(factor, overwrite_c=True)[0]
        determined = np.maximum(1 - penalties * np.einsum("ij,ij->i", root, root), 0)
        self._n_determined = determined.sum()
        counts = _STRENGTH * (self._by_group(determined) + _PRIOR_COUNT)
        wanted = counts / (self._by_group(parameters**2) + _PRIOR_COUNT * _PRIOR_SIZE**2)
        self._precisions *= np.clip(wanted / self._precisions, 1 / _MOST_CHANGE, _MOST_CHANGE)

    def _by_group(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._groups, values), np.float64)


def step_work(n_rows: int, n_inputs: int, widths: Sequence[int], n_outputs: int) -> float:
    """Return about how long a step takes, in operations of a large matrix product."""
    sums = LayerSums((n_inputs, *widths, n_outputs), False)
    size = sums.n_parameters
    gram = (2 * sums.n_sums + _PAIR_WORK * n_inputs**2) * n_rows / _stride(n_rows, size)
    return gram + _FACTORING_WORK * size**3 + _PASS_WORK * size * n_rows + _FIXED_WORK


def _stride(n_rows: int, n_parameters: int) -> int:
    return max(round(n_rows / max(_GRAM_ROWS_A_PARAMETER * n_parameters, _LEAST_GRAM_ROWS)), 1)


def _groups(layers: Layers) -> Indices:
    """Return the number of each parameter's group."""
    groups, first = [], 0
    for matrix in layers.matrices:
        columns = np.arange(matrix.shape[1])
        groups.append(np.tile(first + (columns == columns[-1] if first else columns), len(matrix)))
        first = groups[-1].max() + 1
    return np.concatenate(groups)
