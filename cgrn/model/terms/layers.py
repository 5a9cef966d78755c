"""Ridge networks, composed: each layer's units are the inputs of the next."""

from typing import ClassVar, NamedTuple, Self

import numpy as np

from cgrn._native.evaluator import MAX_LAYERS, MAX_UNITS
from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts, map_fields
from cgrn.model.kernels import BY_CODE, LAYERS, get_kernel
from cgrn.model.terms.base import check_shape


class _Fields(NamedTuple):
    kernel: str
    origin: Array
    W: Array
    layers: tuple[Array, ...]
    coefficients: Array


class LayersTerm(_Fields):
    """Layers of units G(w . h - t), where h is z for the first and the layer before for the rest.

    The kernel names G: "algebraic_sigmoid" is s / sqrt(1 + s^2), and "multiquadric" is
    sqrt(1 + s^2). Each of `layers` is (units, inputs + 1), a row of which is a unit's w and then
    its t. The term is the last layer times the coefficients, (last units, outputs). There may be
    8 layers, and 512 units in all.
    """

    __slots__ = ()
    tag: ClassVar[bytes] = b"LAYERS  "
    version: ClassVar[int] = 2
    has_dense_basis: ClassVar[bool] = False

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each layer."""
        return tuple(map(len, self.layers))

    @property
    def n_centers(self) -> int:
        """The number of units in all."""
        return sum(self.widths)

    @property
    def summary(self) -> str:
        """Its size, in a few words."""
        return f"{'x'.join(map(str, self.widths))} {self.kernel} units"

    def to_fields(self, n_inputs: int, n_outputs: int) -> list[Field]:
        """Return the fields of its record."""
        widths = self.widths
        if not (0 < len(widths) <= MAX_LAYERS and all(widths) and sum(widths) <= MAX_UNITS):
            raise ValueError(
                f"A LayersTerm takes 1 to {MAX_LAYERS} layers, none empty, and {MAX_UNITS} units "
                f"in all; got layers of {widths}."
            )
        layers = [np.asarray(layer) for layer in self.layers]
        for index, (layer, before) in enumerate(zip(layers, (len(self.W), *widths), strict=False)):
            check_shape(self, f"layers[{index}]", layer, (len(layer), before + 1))
        check_shape(self, "coefficients", self.coefficients, (widths[-1], n_outputs))
        sizes = counts(get_kernel(self.kernel, LAYERS).family, len(widths), *widths)
        return [sizes, *map_fields(self.origin, self.W), *layers, self.coefficients]

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""
        family, depth = cursor.counts(2)
        widths = cursor.counts(depth)
        origin, W = cursor.map()
        shapes = zip(widths, (len(W), *widths), strict=False)
        layers = tuple(cursor.array(width, before + 1) for width, before in shapes)
        coefficients = cursor.array(widths[-1], cursor.n_outputs)
        return cls(BY_CODE[LAYERS, family, 0].name, origin, W, layers, coefficients)
