"""Training a layered network on slopes as well as values, as in [1]_.

A value or a slope is L = e . (a f(x) + J(x) v), for the Jacobian J. With the derivative along v
marked by a dot, each layer has z = W h - t and ż = W ḣ, and δ is the derivative of e . f by z. Then

    dL/dW = (a δ + δ̇) hᵀ + δ ḣᵀ.

References
----------
.. [1] W. M. Czarnecki, S. Osindero, M. Jaderberg, G. Swirszcz and R. Pascanu, "Sobolev training
   for neural networks", Advances in Neural Information Processing Systems 30, 2017.
"""

from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra._blas import add_gram, times_triangle
from cgrn.data.observations import Observations
from cgrn.selection.gradients.noise import as_factors, pooled_variances
from cgrn.training.layers.objective import Objective, gram_stride
from cgrn.training.layers.weights import Layers
from cgrn.tuned import gradients as tuned
from cgrn.tuned.layers import MOST_PRIOR_CHANGE


class Slopes(NamedTuple):
    """Derivatives of y by some columns, NaN where unknown; and those of x, if it is not they."""

    gradients: Array  # (rows, outputs, columns)
    directions: Array | None = None  # (rows, columns, inputs)


class _Pass:
    """A network at the rows x: each layer's inputs with a last -1, and G' and G'' of its units."""

    def __init__(self, layers: Layers, x: Array) -> None:
        self._matrices, self._inputs, self._jets = layers.matrices, [], []
        for matrix in layers.matrices:
            self._inputs.append(h := np.empty((len(x), matrix.shape[1])))
            h[:, :-1], h[:, -1] = x, -1
            self.values = z = h @ matrix.T
            if matrix is layers.matrices[-1]:
                break
            square = 1 / (1 + z * z)
            cube = square * (root := np.sqrt(square))
            if layers.kernel == "multiquadric":
                x, jet = 1 / root, (z * root, cube)
            else:
                x, jet = z * root, (cube, -3 * z * square * cube)
            self._jets.append(jet)

    def jacobian(self) -> Array:
        """Return the derivatives of the outputs by x, (rows, outputs, inputs)."""
        by_h, n = self._matrices[-1][:, :-1], len(self.values)
        for matrix, (slope, _) in zip(self._matrices[-2::-1], self._jets[::-1], strict=True):
            by_z = (by_h * slope[:, None]).reshape(-1, len(matrix))
            by_h = (by_z @ matrix[:, :-1]).reshape(n, self.values.shape[1], -1)
        return by_h

    def factors(self, e: Array, a: Array, v: Array) -> list[tuple[Array, Array, Array, Array]]:
        """Return a δ + δ̇, h, δ and ḣ of each layer, for e, a (rows, 1) and v in each row."""
        h_dots, z_dots = [v], []
        for matrix, (slope, _) in zip(self._matrices[:-1], self._jets, strict=True):
            z_dots.append(h_dots[-1] @ matrix[:, :-1].T)
            h_dots.append(slope * z_dots[-1])
        factors = [(both := a * e, self._inputs[-1], delta := e, h_dots[-1])]
        for i in reversed(range(len(z_dots))):
            W, (slope, curvature) = self._matrices[i + 1][:, :-1], self._jets[i]
            by_h = delta @ W
            both, delta = (both @ W) * slope + by_h * curvature * z_dots[i], by_h * slope
            factors.insert(0, (both, self._inputs[i], delta, h_dots[i]))
        return factors


class SlopeObjective(Objective):
    """`Objective`, with Σ Wᵢₖ φₖⱼ (∂fₖ(xᵢ)/∂j - gᵢₖⱼ)² for the slopes g that are known.

    Each φ is the noise variance of the values over that of those slopes, and follows the evidence.
    """

    def __init__(self, layers: Layers, x: Array, y: Array, weights: Array, slopes: Slopes) -> None:
        super().__init__(layers, x, y, weights)
        table = np.concatenate([y[:, :, None], slopes.gradients], axis=2)
        self._is_known = np.isfinite(table) & (weights > 0)[:, :, None]
        self._table, self._layers = np.nan_to_num(table), layers
        axes = np.broadcast_to(np.eye(x.shape[1]), (len(x), x.shape[1], x.shape[1]))
        self._directions = axes if slopes.directions is None else slopes.directions
        self._counts = self._is_known.sum(axis=0)
        # Shuffled, lest a stride always meet the same column.
        self._equations = np.random.default_rng(0).permutation(np.flatnonzero(self._is_known))
        self._base = _Pass(layers, x)
        self._n_values = len(self._equations)
        self._stride = gram_stride(self._n_values, len(self._gram))
        self._factors = self._next_factors = self._evident(layers.parameters, self._counts)

    def _misses(self, parameters: Array) -> tuple[_Pass, Array]:
        """Return the network, and the residuals of values and slopes, (rows, outputs, 1 + k)."""
        at = _Pass(self._layers.with_parameters(parameters), self._x)
        slopes = at.jacobian() @ self._directions.swapaxes(1, 2)
        table = np.concatenate([at.values[:, :, None], slopes], axis=2)
        return at, (table - self._table) * self._is_known

    def _squares_by_column(self, parameters: Array) -> Array:
        return np.asarray(np.einsum("ik,ikj->kj", self.weights, self._misses(parameters)[1] ** 2))

    def error(self, parameters: Array) -> float:
        """Return the geometric mean of the errors of values and of slopes: noise hides neither."""
        squares = self._squares_by_column(parameters) / self.weights.size
        return float((squares[:, 0].sum() * (squares[:, 1:].sum() or 1)) ** 0.25)

    def _evident(self, parameters: Array, dof: Array) -> Array:
        sums = zip(self._squares_by_column(parameters), dof, self._counts, strict=True)
        return np.array([as_factors(pooled_variances(*one), tuned.LAYERS_WEIGHTS) for one in sums])

    def _sum(self, parameters: Array, base: Array | None) -> tuple[float, Array]:
        at, misses = self._misses(parameters)
        pulls = misses * self.weights[:, :, None] * self._factors
        gradient = np.zeros_like(parameters)
        if base is not None:
            self._base = at if base is parameters else self._base  # a step begins with that
            along = pulls[:, :, 1:] @ self._directions
            parts = self._layers.with_parameters(gradient)
            for k, e in enumerate(np.eye(pulls.shape[1])):
                factors = self._base.factors(
                    e[None].repeat(len(along), 0), pulls[:, k, :1], along[:, k]
                )
                for part, (both, h, delta, h_dot) in zip(parts.matrices, factors, strict=True):
                    part += both.T @ h
                    part[:, :-1] += delta.T @ h_dot
        return float(np.vdot(pulls, misses)), gradient

    def _begin_step(self) -> None:
        self._factors = self._next_factors

    def _sum_gram(self, parameters: Array, is_single: bool) -> None:
        some = self._equations[self._n_steps % self._stride :: self._stride]
        row, output, column = np.unravel_index(some, self._table.shape)
        weights = self.weights[row, output] * self._factors[output, column]
        e = np.eye(self._table.shape[1])[output] * np.sqrt(weights * self._stride)[:, None]
        is_value = column[:, None] == 0
        at = _Pass(self._layers.with_parameters(parameters), self._x[row])
        kind = np.float32 if is_single else np.float64
        jacobian, start = np.empty((len(some), len(parameters)), kind), 0
        for both, h, delta, h_dot in at.factors(
            e, is_value, self._directions[row, column - 1] * ~is_value
        ):
            left = np.stack([both, delta], axis=2).astype(kind)
            right = np.stack([h, np.pad(h_dot, [(0, 0), (0, 1)])], axis=1).astype(kind)
            end = start + both.shape[1] * h.shape[1]
            jacobian[:, start:end], start = np.matmul(left, right).reshape(len(some), -1), end
        add_gram(jacobian, gram := np.zeros(self._gram.shape, kind))
        self._gram[:], self._sampled = gram.T, (jacobian, output * self._table.shape[2] + column)

    def _learn(self, parameters: Array, root: Array) -> None:
        jacobian, places = self._sampled
        times_triangle(rows := jacobian.astype(np.float64), np.ascontiguousarray(root))
        taken = np.bincount(places, np.einsum("ij,ij->i", rows, rows), self._counts.size)
        dof = np.maximum(self._counts - taken.reshape(self._counts.shape), tuned.LEAST_DOF)
        limits = self._factors / MOST_PRIOR_CHANGE, self._factors * MOST_PRIOR_CHANGE
        self._next_factors = np.clip(self._evident(parameters, dof), *limits)


def slopes_for(rows: Observations, mixing: Array) -> Slopes | None:
    """Return the slopes, if any, of the values times `mixing`, (outputs, new outputs)."""
    if rows.gradients is None:
        return None
    mixed, is_unknown = mixing.T @ np.nan_to_num(rows.gradients), np.isnan(rows.gradients)
    return Slopes(np.where((mixing.T != 0) @ is_unknown, np.nan, mixed), rows.directions)
