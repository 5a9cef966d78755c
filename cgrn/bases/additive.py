"""Sums of one-dimensional components, f(x) = sum_j f_j(x_j) (eq. 18 of the memo).

Each component is a function of z = scale (x[column] - origin). Its `mixing`, (raw functions,
size), turns B-splines or kernels into a basis whose roughness is the plain sum of squares of all
but its first `n_free` coefficients: the mixed-model form of [1], chapter 5.

References
----------
.. [1] S. N. Wood, Generalized Additive Models: An Introduction with R, 2nd edition, CRC, 2017.
"""

from collections.abc import Sequence
from math import factorial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline, make_interp_spline

from cgrn import tuned
from cgrn._native.splines import add_spline_sums
from cgrn._native.types import Array
from cgrn.algebra._blas import add_gram
from cgrn.algebra.arrays import blocks_of
from cgrn.algebra.threads import sum_blocks
from cgrn.bases.kernels import kernel_terms, kernel_values
from cgrn.model.kernels import RADIAL, UNITS, Kernel, get_kernel
from cgrn.model.parts import SplineTerm, Term

SPLINE_DEGREES = {"linear": 1, "cubic": 3}
Axis = tuple[int, float, float]  # an input's column, origin and scale
_BLOCK_ROWS, _BLOCK_WORK = 8192, 1 << 35  # rows times size^2: Ctrl-C waits for a block to end
# In multiplications of a dense product: a row for a pair of components, and an entry of the sums.
_PAIR_WORK, _ENTRY_WORK = 64, 200


class Component(NamedTuple):
    """Natural splines less the constant, Gaussians or sigmoids, on `nodes` in z.

    A spline's roughness is the integral of its squared first derivative if it is linear, and of
    its second if cubic. Gaussians have their kernel's roughness, and sigmoids a ridge penalty.
    """

    kernel: str
    column: int
    origin: float
    scale: float
    nodes: Array  # the knots, or the centres
    mixing: Array
    taylor: Array | None = None  # (knots, 4, B-splines): Taylor coefficients at each knot
    is_shrunk: bool = False  # whether every function in it is penalised

    @property
    def n_free(self) -> int:
        """The number of functions that have no roughness: a cubic spline's straight line."""
        return 0 if self.is_shrunk else SPLINE_DEGREES.get(self.kernel, 0) // 2

    def at(self, x: Array) -> Array:
        """Return the basis, (rows, size), at the rows of x, (rows, inputs), within the knots."""
        z = self.scale * (x[:, [self.column]] - self.origin)
        if self.taylor is None:
            return kernel_values(_kernel(self.kernel), z, self.nodes[:, None]) @ self.mixing
        piece = np.searchsorted(self.nodes[1:], z[:, 0], "right")
        powers = np.vander(z[:, 0] - self.nodes[piece], 4, increasing=True)
        places = 4 * piece[:, None] + range(4), 4 * np.arange(len(z) + 1)
        shape = len(z), 4 * len(self.nodes)
        design = sparse.csr_array((powers.ravel(), places[0].ravel(), places[1]), shape)
        return np.asarray(design @ self.taylor.reshape(shape[1], -1) @ self.mixing)

    def term(self, raw: Array, origin: Array, W: Array) -> Term:
        """Return the sum in z = W (x - origin). Beyond its ends a spline is straight, or level."""
        if self.taylor is None:
            return kernel_terms(_kernel(self.kernel), origin, W, self.nodes[:, None], raw)[0]
        pieces = self.taylor[[0, *range(len(self.nodes))]] @ raw
        pieces[[0, -1], SPLINE_DEGREES[self.kernel] // 2 + 1 :] = 0
        return SplineTerm("spline", origin, W, self.nodes[:, None], pieces.reshape(-1, len(raw.T)))


def _kernel(name: str) -> Kernel:
    return get_kernel(name, UNITS if name == "sigmoid" else RADIAL)


def spline_component(name: str, axis: Axis, knots: Array, is_cyclic: bool = False) -> Component:
    """Return the splines on these knots. Cyclic ones are alike at the first knot and the last."""
    degree, count, gaps = SPLINE_DEGREES[name], len(knots), np.diff(knots)
    ends: Any = "periodic" if is_cyclic else "natural"
    values = np.eye(count - is_cyclic)[np.arange(count) % (count - is_cyclic)]
    cardinal = make_interp_spline(knots, values, degree, bc_type=ends if degree == 3 else None)
    # The roughness of the spline through the values v at the knots is |root v|^2.
    if degree == 1:
        root = np.diff(values, axis=0) / np.sqrt(gaps)[:, None]
    else:  # f'' is linear on each piece, so two Gauss points integrate its square
        nodes = knots[:-1, None] + gaps[:, None] * (0.5 + np.array([-0.5, 0.5]) / np.sqrt(3))
        root = cardinal(nodes.ravel(), 2) * np.sqrt(np.repeat(gaps, 2) / 2)[:, None]
    # Split the values at the knots into the penalty's null space and its complement, and scale
    # the latter by the SVD of `root`, so that the penalty is the identity.
    n_flat = 1 if is_cyclic else degree // 2 + 1
    trend = np.vander(knots[: values.shape[1]] - knots.mean(), n_flat, increasing=True)
    curved = np.linalg.qr(trend, "complete")[0][:, trend.shape[1] :]
    _, lengths, directions = np.linalg.svd(root @ curved, full_matrices=False)
    lengths = np.maximum(lengths, tuned.FLATTEST_SPLINE * lengths.max(initial=0))
    mixing = cardinal.c @ np.hstack([trend[:, 1:], curved @ directions.T / lengths])
    bsplines = BSpline(cardinal.t, np.eye(len(mixing)), degree)
    taylor = np.zeros((count, 4, len(mixing)))
    for power in range(degree + 1):  # higher derivatives corrupt memory in older SciPy
        taylor[:, power] = bsplines(knots, power) / factorial(power)
    return Component(name, *axis, knots, mixing, taylor, is_cyclic)


def levels_component(column: int, n_levels: int) -> Component:
    """Return an effect for each level of a category, under a ridge: a random effect, as in [1].

    It is looked up by a linear spline, with a knot at each level's code.
    """
    taylor = np.zeros((n_levels, 4, n_levels))
    taylor[:, 0] = mixing = np.eye(n_levels)
    taylor[:-1, 1] = np.diff(mixing, axis=0)
    return Component("linear", column, 0.0, 1.0, np.arange(float(n_levels)), mixing, taylor, True)


def kernel_component(name: str, axis: Axis, centers: Array, epsilon: float | None) -> Component:
    """Return Gaussians or sigmoids at these centres. By default their width suits the spacing."""
    spacing = np.ptp(centers) / max(len(centers) - 1, 1) or 1
    epsilon = epsilon or tuned.WIDTHS_PER_SPACING[name] / spacing
    centers, mixing = epsilon * centers[:, None], np.eye(len(centers))
    if name == "gaussian":
        eigenvalues, vectors = linalg.eigh(kernel_values(_kernel(name), centers, centers))
        kept = eigenvalues > tuned.FLATTEST_GAUSSIANS * eigenvalues[-1]
        mixing = vectors[:, kept] / np.sqrt(eigenvalues[kept])
    return Component(name, *axis[:2], axis[2] * epsilon, centers[:, 0], mixing)


def normal_sums(components: Sequence[Component], x: Array, roots: Array, y: Array) -> Array:
    """Return vstack([F'F, y'F]), (size + outputs, size), in one pass.

    F is the components' bases at x, with its rows scaled by `roots`, sqrt(w). y is already scaled.
    """
    if not (mixings := [component.mixing for component in components]):
        return np.empty((y.shape[1], 0))
    size = sum(mixing.shape[1] for mixing in mixings)
    if is_spline := _suits_spline_sums(components, len(x), size):
        tables = _spline_tables(components)
        size = len(mixings) * (padded := tables[1].shape[1] + 3)

    def add(rows: slice, sums: Array) -> None:
        if is_spline:
            add_spline_sums(*tables, x[rows], roots[rows], y[rows], sums)
        else:
            kernels = np.hstack([one.at(x[rows]) for one in components]) * roots[rows, None]
            add_gram(kernels, sums[:size])
            sums[size:] += y[rows].T @ kernels

    blocks = blocks_of(len(x), int(np.clip(_BLOCK_WORK // size**2, 128, _BLOCK_ROWS)))
    sums = sum_blocks(add, blocks, (size + y.shape[1], size), show=len(x) * size > 1e8)
    gram = np.triu(sums[:size]) + np.triu(sums[:size], 1).T
    if not is_spline:
        return np.vstack([gram, sums[size:]])

    def mixed(table: Array) -> Array:
        starts = range(0, size, padded)
        return np.hstack(
            [table[:, j : j + len(m)] @ m for j, m in zip(starts, mixings, strict=True)]
        )

    half = mixed(np.vstack([gram, sums[size:]]))
    return np.vstack([mixed(half[:size].T), half[size:]])


def _suits_spline_sums(components: Sequence[Component], n_rows: int, size: int) -> bool:
    """Whether the C loop, which pads each component to the largest, beats a dense product."""
    if any(one.taylor is None for one in components):
        return False
    padded = len(components) * (max(len(one.nodes) for one in components) + 2)
    work = _PAIR_WORK * n_rows * len(components) ** 2 + _ENTRY_WORK * padded**2
    return padded < tuned.KNOTS_IN_ALL or work < n_rows * size**2


def _spline_tables(components: Sequence[Any]) -> tuple[Any, Array, Array, Array]:
    """Return, for the C loop, the columns, and each piece's start, inverse length and B-splines.

    The loop reads the user's own numbers, so the starts are in those units. The B-splines are
    (components, pieces, 4 powers, 4 B-splines), in each piece's own coordinate from 0 to 1.
    """
    shape = len(components), max(len(one.nodes) for one in components) - 1
    starts, scales, powers = np.full(shape, np.inf), np.ones(shape), np.zeros((*shape, 4, 4))
    for j, one in enumerate(components):
        used = np.arange(len(gaps := np.diff(one.nodes)))
        starts[j, used], scales[j, used] = one.nodes[:-1] / one.scale + one.origin, one.scale / gaps
        order = SPLINE_DEGREES[one.kernel] + 1  # so many B-splines are not 0 on a piece
        local = one.taylor[used[:, None], :, used[:, None] + range(order)].swapaxes(1, 2)
        powers[j, used, :, :order] = local * gaps[:, None, None] ** np.arange(4)[:, None]
    return np.array([one.column for one in components], np.uintp), starts, scales, powers
