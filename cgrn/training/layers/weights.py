"""A layered network on standardized inputs, and ways to start it and change its size."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra.arrays import compose
from cgrn.bases.polynomials import constant
from cgrn.model.parts import LayersTerm, Polynomial
from cgrn.model.terms.base import AnyTerm
from cgrn.training.layers._sums import LayerSums
from cgrn.tuned import layers as tuned

KERNELS = ("algebraic_sigmoid", "multiquadric")


class Layers(NamedTuple):
    """h₀ = x, hₗ = G(Wₗ hₗ₋₁ - tₗ), and the outputs W h - t of the last h.

    `matrices` has an array (units, inputs + 1) of rows (w, t) for each hidden layer, and one for
    the outputs. G(z) is z / √(1 + z²) or, for the multiquadric, √(1 + z²). With no hidden layer it
    is a plane, which cannot be trained.
    """

    kernel: str
    matrices: tuple[Array, ...]

    @property
    def widths(self) -> tuple[int, ...]:
        """The units of each hidden layer."""
        return tuple(len(matrix) for matrix in self.matrices[:-1])

    @property
    def parameters(self) -> Array:
        """All the entries of the matrices, in order."""
        return np.concatenate([matrix.ravel() for matrix in self.matrices])

    def with_parameters(self, parameters: Array) -> "Layers":
        """Return a network of this shape, whose matrices are views of `parameters`."""
        ends = pairwise(accumulate((matrix.size for matrix in self.matrices), initial=0))
        pairs = zip(ends, self.matrices, strict=True)
        return Layers(self.kernel, tuple(parameters[a:b].reshape(m.shape) for (a, b), m in pairs))

    def sums(self) -> LayerSums:
        """Return the compiled loops for this shape."""
        widths = (self.matrices[0].shape[1] - 1, *map(len, self.matrices))
        return LayerSums(widths, self.kernel == "multiquadric")

    def __call__(self, x: Array) -> Array:
        """Return the outputs (rows, outputs) at x (rows, inputs)."""
        if not self.widths:
            return _arguments(self.matrices[0], x)
        return self.sums().values(self.parameters, np.ascontiguousarray(x, np.float64))

    def mixed(self, mixing: Array) -> "Layers":
        """Return the network whose outputs are these times `mixing` (outputs, new outputs)."""
        return Layers(self.kernel, (*self.matrices[:-1], mixing.T @ self.matrices[-1]))

    def parts(
        self, origin: Array, W: Array, mean: Array, spread: Array
    ) -> tuple[Polynomial, list[AnyTerm]]:
        """Return the parts of a `Network` for mean + spread f(W (x - origin))."""
        outputs = self.matrices[-1].T * spread
        slopes, level = outputs[:-1], mean - outputs[-1]
        if self.widths:
            term = LayersTerm(self.kernel, origin, W, self.matrices[:-1], slopes)
            return constant(len(origin), level), [term]
        if slopes.any():
            axes, slopes = np.linalg.qr(slopes)  # no more axes than outputs, for a quick call
            return Polynomial(1, origin, compose(axes.T, W), np.vstack([level, slopes])), []
        return constant(len(origin), level), []


def count_parameters(n_inputs: int, widths: Sequence[int], n_outputs: int) -> int:
    """Return the number of weights and thresholds."""
    return sum((a + 1) * b for a, b in pairwise((n_inputs, *widths, n_outputs)))


def start_layers(
    x: Array,
    n_outputs: int,
    widths: Sequence[int],
    random: np.random.Generator,
    kernel: str = KERNELS[0],
    is_steep: bool = False,
) -> Layers:
    """Return random units, scaled to the rows x, and outputs near 0.

    With `is_steep`, the first layer's units each turn at one of the rows, within about their
    spacing, as in [1]_. That suits functions with many peaks.

    References
    ----------
    .. [1] D. Nguyen and B. Widrow, "Improving the learning speed of 2-layer neural networks by
       choosing initial values of the adaptive weights", International Joint Conference on Neural
       Networks, volume 3, 21-26, 1990.
    """
    h = _sample(x, random)
    matrices: list[Array] = []
    for width in widths:
        units = _new_units(h, width, random)
        if is_steep and not matrices:
            units *= (1 + width ** (1 / x.shape[1]) / 2) / tuned.UNIT_SPREAD
            units[:, -1] = np.sum(units[:, :-1] * h[random.integers(len(h), size=width)], axis=1)
        matrices.append(units)
        h = _activate(kernel, _arguments(matrices[-1], h))
    return Layers(kernel, (*matrices, 0.1 * _new_units(h, n_outputs, random)))


def resize(layers: Layers, widths: Sequence[int], x: Array, random: np.random.Generator) -> Layers:
    """Return nearly the same function on the rows x, with as many layers of these widths.

    New units start unused, so a wider network is exactly the same function. A narrower layer loses
    the units that the others best stand in for.
    """
    if len(widths) != len(layers.widths):
        raise ValueError("The number of layers cannot change: start a new network.")
    kernel, inputs, matrices = layers.kernel, [_sample(x, random)], list(layers.matrices)
    for matrix in matrices[:-2]:
        inputs.append(_activate(kernel, _arguments(matrix, inputs[-1])))
    for i in reversed(range(len(widths))):  # a unit that only fed removed ones then costs nothing
        while len(matrices[i]) > widths[i]:
            own, following = matrices[i : i + 2]
            matrices[i : i + 2] = _without_a_unit(kernel, own, following, inputs[i], random)
    h = inputs[0]
    for i, width in enumerate(widths):
        n_old = len(matrices[i])
        matrices[i] = np.vstack([matrices[i], _new_units(h, width - n_old, random)])
        matrices[i + 1] = np.insert(matrices[i + 1], [n_old] * (width - n_old), 0, axis=1)
        h = _activate(kernel, _arguments(matrices[i], h))
    return Layers(kernel, tuple(matrices))


def renew_units(layers: Layers, x: Array, random: np.random.Generator) -> Layers:
    """Return the network with one unit of little use in each layer drawn afresh.

    Descent leaves units saturated, straight or doubled, and cannot then put them to other work.
    """
    fewer = resize(layers, [max(width - 1, 1) for width in layers.widths], x, random)
    return resize(fewer, layers.widths, x, random)


def _sample(x: Array, random: np.random.Generator) -> Array:
    return x if len(x) <= tuned.SAMPLE_ROWS else x[random.integers(len(x), size=tuned.SAMPLE_ROWS)]


def _arguments(matrix: Array, h: Array) -> Array:
    return np.asarray(h @ matrix[:, :-1].T - matrix[:, -1])


def _activate(kernel: str, z: Array) -> Array:
    root = np.sqrt(1 + z**2)
    return root if kernel == "multiquadric" else z / root


def _new_units(h: Array, count: int, random: np.random.Generator) -> Array:
    w = random.normal(size=(count, h.shape[1]))
    w *= tuned.UNIT_SPREAD / np.maximum((h @ w.T).std(axis=0), tuned.FLAT_SPREAD)[:, None]
    return np.column_stack([w, w @ h.mean(axis=0) + random.normal(size=count)])


def _regress(h: Array, targets: Array) -> Array:
    """Return the rows (w, t) for which w . h - t is nearest to each column of `targets`."""
    design = np.column_stack([h, -np.ones(len(h))])
    return np.asarray(np.linalg.lstsq(design, targets, tuned.DEPENDENT_UNITS)[0].T)


def _without_a_unit(
    kernel: str, own: Array, following: Array, inputs: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return a layer and the next, less a unit whose part the others can nearly take over.

    Regressing unit j on the others leaves the sum of squares 1 / (HᵀH)⁻¹ⱼⱼ. The choice is a little
    random, so that repeated tries do not all remove the same unit.
    """
    h = _activate(kernel, _arguments(own, inputs))
    gram = np.atleast_2d(np.cov(h.T, bias=True))
    inverse = np.linalg.inv(
        gram + (tuned.DEPENDENT_UNITS**2 * gram.trace() + 1e-30) * np.eye(len(own))
    )
    losses = np.sum(following[:, :-1] ** 2, axis=0) / inverse.diagonal()
    j = int(np.argmin(losses * np.exp(random.normal(size=len(own)))))
    stand_in = _regress(np.delete(h, j, axis=1), h[:, [j]])
    return np.delete(own, j, axis=0), np.delete(following, j, axis=1) + following[:, [j]] * stand_in
