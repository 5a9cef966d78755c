"""Design matrices whose rows are values or slopes, for `cgrn.data.gradients.Equations`."""

from itertools import combinations_with_replacement

import numpy as np

from cgrn._native.matrices import distances, kernel_jets, monomials, project
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, apply_map, product
from cgrn.bases.kernels import AnyKernel, KernelBasis, KernelSum, kernel_values
from cgrn.bases.polynomials import Polynomials, independent, n_monomials
from cgrn.model.kernels import TENSOR


def smoothness(kernel: AnyKernel) -> float:
    """Return how many derivatives of the kernel are continuous everywhere."""
    if isinstance(kernel, KernelSum):
        return min(summand.smoothness for summand, _ in kernel.summands)
    return kernel.smoothness


def kernel_slopes(kernel: AnyKernel, z: Array, u: Array, t: Array) -> Array:
    """Return u[i] . grad G(z[i], t[j]), (n, m), for z and u, (n, rank), and t, (m, rank)."""
    if isinstance(kernel, KernelSum):
        total = np.zeros((len(z), len(t)))
        for (summand, A), theta in zip(kernel.summands, kernel.theta, strict=True):
            total += theta * kernel_slopes(summand, *(apply_map(A, a) for a in (z, u, t)))
        return total
    if kernel.kind == TENSOR:  # the product, times the slope of its logarithm
        total = np.zeros((len(z), len(t)))
        for axis in range(z.shape[1]):
            value, slope, _ = kernel_jets(kernel, offsets := z[:, axis, None] - t[:, axis])
            total += u[:, axis, None] * offsets * slope / np.maximum(value, TINY)
        return total * kernel_values(kernel, z, t)
    # The rows of a site follow one another, and share their distances.
    is_new = np.append(True, np.diff(z, axis=0).any(axis=1))
    along = product(-u, t.T)
    along += np.sum(u * z, axis=1, keepdims=True)
    along *= kernel_jets(kernel, distances(z[is_new], t))[1][is_new.cumsum() - 1]
    return along


def monomial_slopes(u: Array, v: Array, degree: int) -> Array:
    """Return the slopes of the monomials at u along v, both (n, rank), as (n, monomials)."""
    rank = u.shape[1]
    values = monomials(u, n_monomials(max(degree, 0), rank))
    slopes = np.zeros_like(values)
    places: dict[tuple[int, ...], int] = {(): 0}
    for power in range(1, degree + 1):
        for axes in combinations_with_replacement(range(rank), power):
            parent, place = places[axes[:-1]], places.setdefault(axes, len(places))
            slopes[:, place] = (
                slopes[:, parent] * u[:, axes[-1]] + values[:, parent] * v[:, axes[-1]]
            )
    return slopes


def _split(points: Array) -> tuple[Array, Array, Indices]:
    """Return x, v, and the rows that are values."""
    x, v = (np.ascontiguousarray(half) for half in np.hsplit(points, 2))
    return x, v, np.flatnonzero(~v.any(axis=1))


class SlopePolynomials(Polynomials):
    """Polynomials at the points (x, v) of equations."""

    __slots__ = ()

    def at(self, points: Array) -> Array:
        """Return the design matrix, (equations, size)."""
        x, v, at_values = _split(points)
        rows = monomial_slopes(project(x, self.shift, self.W), apply_map(self.W, v), self.degree)
        rows = rows if self.mixing is None else rows @ self.mixing
        rows[at_values] = super().at(x[at_values])
        return rows


def polynomials_for(points: Array, degree: int) -> Polynomials:
    """Return a basis up to this degree that has full rank at the standardized points (x, v)."""
    d, mixing = points.shape[1] // 2, np.empty((1, 0)) if degree < 0 else None
    basis = Polynomials(degree, np.zeros(d), np.ones(d), mixing)
    return independent(basis, SlopePolynomials(*basis).at(points))


class SlopeBasis(KernelBasis):
    """Kernels at the points (x, v) of equations, so that any least-squares solver can fit those."""

    __slots__ = ()

    @staticmethod
    def of(basis: KernelBasis) -> "SlopeBasis":
        """Return that basis, to be read at equations."""
        return SlopeBasis(*basis._replace(polynomials=SlopePolynomials(*basis.polynomials)))

    def at(self, points: Array) -> Array:
        """Return the design matrix of the kernels, (equations, centres)."""
        x, v, at_values = _split(points)
        rows = kernel_slopes(self.kernel, self.mapped(x), apply_map(self.W, v), self.centers)
        rows[at_values] = super().at(x[at_values])
        return rows
