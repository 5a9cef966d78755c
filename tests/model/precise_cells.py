"""A term of cells as docs/file-format.md defines it, in whatever arithmetic its point has."""

from itertools import product
from math import prod

import numpy as np


def bspline(t, x, slope=False):
    """Return the polynomial piece at x = (cell, position) of the B-spline on the knots t."""
    (cell, position), k = x, len(t) - 2
    if k == 0:
        return int(cell == 0)
    left = bspline(t[:-1], x) / (t[-2] - t[0])
    right = bspline(t[1:], (cell - 1, position)) / (t[-1] - t[1])
    return k * (left - right) if slope else (position - t[0]) * left + (t[-1] - position) * right


def locate(term, z):
    """Return the number of the patch that holds z, and the cell of it along each axis."""
    if term.knots:
        return 0, [sum(edge <= c for edge in t[1:-1]) for t, c in zip(term.knots, z, strict=True)]
    grid, starts = 0, np.cumsum([0, *term.grids[:, 2].prod(axis=1)])
    while True:
        axes = zip(z, term.grids[grid].T.tolist(), strict=True)
        cell = [min(max(int(c * across - first), 0), n - 1) for c, (across, first, n) in axes]
        if starts[grid] >= len(term.pointers):
            return grid, cell
        grid = int(term.pointers[starts[grid] + np.ravel_multi_index(cell, term.grids[grid, 2])])


def knot(term, grid, axis, number, one):
    if not term.knots:
        across, first, _ = term.grids[grid, :, axis].tolist()
        return one * (first + number) / across
    t = [one * edge for edge in term.knots[axis].tolist()]
    cell = min(max(number, 0), len(t) - 2)
    return t[cell] + (number - cell) * (t[cell + 1] - t[cell])


def cells_value(term, z):
    """Return the outputs at z, an array of mpf."""
    p, d, one = term.degree, len(z), z[0] ** 0
    inside = [one * min(max(c, 0), 1) for c in z]
    grid, cell = locate(term, inside)
    bounded, growing = [], []
    for a in range(d):
        t = [knot(term, grid, a, cell[a] + j, one) for j in range(-p, p + 2)]
        value, slope = (
            np.array([bspline(t[j : j + p + 2], (p - j, inside[a]), k) for j in range(p + 1)])
            for k in (False, True)
        )
        beyond = z[a] - inside[a]
        level = beyond / (1 + 32 * abs(beyond))
        bounded.append(value + level * slope)
        growing.append((beyond - level) * slope)
    products = [bounded] + [[*bounded[:a], growing[a], *bounded[a + 1 :]] for a in range(d)]
    shapes = term.grids[term.n_branches : grid + 1, 2, :-1] + p
    lines = term.lines[shapes[:-1].prod(axis=1).sum() :][: shapes[-1].prod()].reshape(shapes[-1])
    total = 0
    for j in product(range(p + 1), repeat=d):
        *line, column = np.add(cell, j)
        weight = sum(prod(w[i] for w, i in zip(weights, j, strict=True)) for weights in products)
        total = total + term.coefficients[lines[tuple(line)] + column].astype(object) * weight
    return total
