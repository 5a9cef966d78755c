"""Kernels on a set of centres, for a single kernel and for a weighted sum of them alike."""

from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native import matrices
from cgrn._native.perceptron import unit_responses
from cgrn._native.types import Array
from cgrn.algebra.arrays import apply_map, blocks_of, compose, product
from cgrn.algebra.threads import map_blocks
from cgrn.bases.polynomials import Polynomials, find_polynomials
from cgrn.data.sites import Sites
from cgrn.model.kernels import UNITS, Kernel
from cgrn.model.parts import TERMS, Polynomial, Term

_STRIP_ROWS = 128  # few, so that little of the lower triangle is computed
_TILE_ROWS, _TILE_NUMBERS = 256, 1 << 16  # of kernel values: these stay in the second-level cache


class KernelSum(NamedTuple):
    """The sum over k of theta[k] G_k(A_k (z - t)), which fitting treats as one kernel."""

    name: str
    summands: tuple[tuple[Kernel, Array], ...]  # each G, and its map A
    theta: Array
    is_tunable: bool  # whether theta is to be chosen

    @property
    def min_degree(self) -> int:
        """The least degree that every summand is content with."""
        return max(kernel.min_degree for kernel, _ in self.summands)

    @property
    def has_width(self) -> bool:
        """Whether a change of scale amounts to more than a change of smoothing."""
        return any(kernel.has_width for kernel, _ in self.summands)

    @property
    def kind(self) -> int | None:
        """UNITS for a sum of sigmoids, whose matrix is not symmetric; else None."""
        return UNITS if self.summands[0][0].kind == UNITS else None


AnyKernel = Kernel | KernelSum


def _as_stored(kernel: Kernel, centers: Array) -> Array:
    """A sigmoid of z - t is a perceptron's unit of direction 1."""
    return np.insert(centers, 0, 1, axis=1) if kernel.kind == UNITS else centers


def kernel_values(kernel: AnyKernel, z: Array, t: Array) -> Array:
    """Return G(z[i], t[j]), (n, m), for points z, (n, rank), and centres t, (m, rank)."""
    if isinstance(kernel, KernelSum):
        total = np.zeros((len(z), len(t)))
        for (summand, A), theta in zip(kernel.summands, kernel.theta, strict=True):
            total += theta * kernel_values(summand, apply_map(A, z), apply_map(A, t))
        return total
    if kernel.kind == UNITS:
        return unit_responses(kernel, z, _as_stored(kernel, t))[0]
    return matrices.kernel_values(kernel, z, t)


def kernel_profile(kernel: AnyKernel, r: Array) -> Array:
    """Return a radial kernel at the distances r, of any shape."""
    return kernel_values(kernel, np.zeros((1, 1)), r.reshape(-1, 1)).reshape(r.shape)


def kernel_size(kernel: AnyKernel, t: Array) -> float:
    """Return about the largest entry of the kernel matrix of these centres; 1 if that is 0."""
    return float(abs(kernel_values(kernel, t[:1], t)).max()) or 1.0


def kernel_triangle(kernel: AnyKernel, t: Array, scale: Array | None = None) -> Array:
    """Return scale[i] G(t[i], t[j]) scale[j] for j >= i. The other triangle is undefined."""
    if not isinstance(kernel, KernelSum):
        return matrices.kernel_triangle(kernel, t, scale)
    matrix, scale = np.empty((len(t), len(t))), np.ones(len(t)) if scale is None else scale
    for rows in blocks_of(len(t), _TILE_ROWS):
        rest = slice(rows.start, None)
        matrix[rows, rest] = kernel_values(kernel, t[rows], t[rest]) * scale[rows, None]
        matrix[rows, rest] *= scale[rest]
    return matrix


def kernel_sums(kernel: AnyKernel, z: Array, t: Array, c: Array) -> Array:
    """Return G(z, t) @ c, (n, outputs), with no matrix of n by m."""
    if len(z) * len(t) <= _TILE_NUMBERS:
        return product(kernel_values(kernel, z, t), c)
    tiles, c = blocks_of(len(t), _TILE_NUMBERS // _TILE_ROWS), np.ascontiguousarray(c)

    def sums(rows: slice) -> Array:
        return np.asarray(sum(kernel_values(kernel, z[rows], t[at]) @ c[at] for at in tiles))

    return np.vstack(map_blocks(sums, blocks_of(len(z), min(len(z) // 2, _TILE_ROWS))))


def kernel_product(kernel: AnyKernel, t: Array, c: Array) -> Array:
    """Return G(t, t) @ c. A small one is summed from its upper triangle, in strips."""
    if len(t) > tuned.LARGEST_SYMMETRIC_PRODUCT:
        return kernel_sums(kernel, t, t, c)
    if len(t) <= _STRIP_ROWS:
        return product(kernel_values(kernel, t, t), c)
    sums = np.zeros(c.shape)
    for rows in blocks_of(len(t), _STRIP_ROWS):
        strip = kernel_values(kernel, t[rows], t[rows.start :])
        sums[rows] += product(strip, c[rows.start :])
        sums[rows.stop :] += product(strip.T, c[rows])[len(strip) :]
    return sums


def kernel_terms(kernel: AnyKernel, origin: Array, W: Array, t: Array, c: Array) -> list[Term]:
    """Return the terms of the sum over j of c[j] G(W (x - origin), t[j])."""
    if not isinstance(kernel, KernelSum):
        return [TERMS[kernel.kind](kernel.name, origin, W, _as_stored(kernel, t), c)]
    return [
        kernel_terms(summand, origin, compose(A, W), apply_map(A, t), theta * c)[0]
        for (summand, A), theta in zip(kernel.summands, kernel.theta, strict=True)
    ]


class KernelBasis(NamedTuple):
    """f(x) = sum_j c[j] G(W (x - origin), centers[j]) + sum_k d[k] p_k(x) (eq. 14 of the memo).

    The centres, (m, rank), are already mapped by W. The penalty is the roughness c'Kc, for K the
    kernel matrix of the centres, under the constraint P'c = 0 at the centres' `points`. Without
    those points, which centres that have moved do not have, it is the ridge penalty c'c.
    """

    kernel: AnyKernel
    origin: Array
    W: Array
    centers: Array
    polynomials: Polynomials
    points: Array | None = None

    @staticmethod
    def at_points(
        kernel: AnyKernel, points: Array, W: Array, polynomials: Polynomials
    ) -> "KernelBasis":
        """Return the basis with centres at these points, (m, inputs), under the roughness."""
        centers = matrices.project(points, polynomials.shift, W)
        return KernelBasis(kernel, polynomials.shift, W, centers, polynomials, points)

    @staticmethod
    def at_sites(kernel: AnyKernel, sites: Sites, W: Array, degree: int) -> "KernelBasis":
        """Return the basis with a centre at every site, and their polynomials up to a degree."""
        polynomials = find_polynomials(sites.points, sites.span, degree)
        return KernelBasis.at_points(kernel, sites.points, W, polynomials)

    def mapped(self, points: Array) -> Array:
        """Return z = W (x - origin), (points, rank)."""
        return apply_map(self.W, points, self.origin)

    def at(self, points: Array) -> Array:
        """Return the design matrix of the kernels, (points, m)."""
        return kernel_values(self.kernel, self.mapped(points), self.centers)

    def evaluate(self, points: Array, c: Array, d: Array) -> Array:
        """Return f at the points, (points, outputs)."""
        sums = kernel_sums(self.kernel, self.mapped(points), self.centers, c)
        return sums + self.polynomials.at(points) @ d

    def parts(self, c: Array, d: Array) -> tuple[Polynomial, list[Term]]:
        """Return f as the parts of a network."""
        return self.polynomials.polynomial(d), kernel_terms(*self[:4], c)
