"""Kernels on a set of centres, for a single kernel and for a weighted sum of them alike."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cgrn._native import matrices
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.fitting.algebra import compose
from cgrn.model.kernels import UNITS, Kernel
from cgrn.model.parts import TERMS, Term

_ROWS = 256  # of a sum's matrix, filled at a time


class Summand(NamedTuple):
    """G(A (z - t)), for a matrix or a diagonal A."""

    kernel: Kernel
    A: Array

    def mapped(self, z: Array) -> Array:
        """Return A z."""
        return matrices.project(z, np.zeros(z.shape[1]), self.A)


@dataclass(frozen=True)
class KernelSum:
    """A sum of kernels, which fitting treats as it does one."""

    name: str
    summands: tuple[Summand, ...]
    theta: Array
    is_tunable: bool  # whether theta is to be chosen

    @property
    def min_degree(self) -> int:
        """The least degree that every summand is content with."""
        return max(summand.kernel.min_degree for summand in self.summands)

    @property
    def default_degree(self) -> int:
        """That degree, and at least a constant."""
        return max(self.min_degree, 0)

    @property
    def has_width(self) -> bool:
        """Whether a change of scale amounts to more than a change of smoothing."""
        return any(summand.kernel.has_width for summand in self.summands)

    @property
    def kind(self) -> int:
        """UNITS for a sum of sigmoids, whose matrix is not symmetric."""
        return self.summands[0].kernel.kind

    def weighted(self, theta: Array) -> "KernelSum":
        """Return the sum with other weights."""
        return replace(self, theta=theta)


AnyKernel = Kernel | KernelSum


def _as_stored(kernel: Kernel, centers: Array) -> Array:
    """A sigmoid of z - t is a unit of direction 1."""
    return np.insert(centers, 0, 1, axis=1) if kernel.kind == UNITS else centers


def kernel_values(kernel: AnyKernel, z: Array, t: Array) -> Array:
    """Return the kernel between each row of z and each row of t."""
    if isinstance(kernel, KernelSum):
        total = np.zeros((len(z), len(t)))
        for summand, theta in zip(kernel.summands, kernel.theta, strict=True):
            total += theta * kernel_values(summand.kernel, summand.mapped(z), summand.mapped(t))
        return total
    if kernel.kind == UNITS:
        return unit_responses(kernel, z, _as_stored(kernel, t))[0]
    return matrices.kernel_values(kernel, z, t)


def kernel_triangle(kernel: AnyKernel, t: Array, scale: Array | None = None) -> Array:
    """Return scale[i] G(t[i], t[j]) scale[j] for j >= i. The other triangle is undefined."""
    if not isinstance(kernel, KernelSum):
        return matrices.kernel_triangle(kernel, t, scale)
    matrix = np.empty((len(t), len(t)))
    for start in range(0, len(t), _ROWS):
        rows = slice(start, start + _ROWS)
        block = kernel_values(kernel, t[rows], t[start:])
        matrix[rows, start:] = block if scale is None else block * scale[rows, None] * scale[start:]
    return matrix


class Expansion:
    """A kernel at centres, which are already mapped by z = W (x - origin)."""

    def __init__(self, kernel: AnyKernel, origin: Array, W: Array, centers: Array) -> None:
        self.kernel, self.origin, self.W, self.centers = kernel, origin, W, centers

    def at(self, points: Array) -> Array:
        """Return the kernels at these points."""
        return kernel_values(
            self.kernel, matrices.project(points, self.origin, self.W), self.centers
        )

    def terms(self, c: Array) -> list[Term]:
        """Return the terms with these coefficients, (centres, outputs)."""
        kernel = self.kernel
        if not isinstance(kernel, KernelSum):
            return [
                TERMS[kernel.kind](
                    kernel.name, self.origin, self.W, _as_stored(kernel, self.centers), c
                )
            ]
        return [
            term
            for summand, theta in zip(kernel.summands, kernel.theta, strict=True)
            for term in Expansion(
                summand.kernel,
                self.origin,
                compose(summand.A, self.W),
                summand.mapped(self.centers),
            ).terms(theta * c)
        ]
