"""Networks in 60-digit arithmetic from their definition, and derivatives by differences."""

from functools import cache
from itertools import combinations_with_replacement
from math import prod

import numpy as np
from mpmath import MPContext
from precise_cells import cells_value

from cgrn.model.kinds import Bounded, Category, Log, Periodic, Sphere
from cgrn.model.parts import CellsTerm, LayersTerm, SplineTerm, TensorTerm, UnitsTerm

mp = MPContext()
mp.dps = 60

FORMULAS = {
    "linear": lambda r: -r,
    "thin_plate_spline": lambda r: r**2 * mp.log(r) if r else r,
    "cubic": lambda r: r**3,
    "duchon_4": lambda r: -(r**4) * mp.log(r) if r else r,
    "quintic": lambda r: -(r**5),
    "duchon_6": lambda r: r**6 * mp.log(r) if r else r,
    "duchon_7": lambda r: r**7,
    "multiquadric": lambda r: -mp.sqrt(1 + r**2),
    "inverse_multiquadric": lambda r: 1 / mp.sqrt(1 + r**2),
    "inverse_quadratic": lambda r: 1 / (1 + r**2),
    "gaussian": lambda r: mp.exp(-(r**2)),
    "exponential": lambda r: mp.exp(-r),
    "matern32": lambda r: (1 + mp.sqrt(3) * r) * mp.exp(-mp.sqrt(3) * r),
    "matern52": lambda r: (1 + mp.sqrt(5) * r + 5 * r**2 / 3) * mp.exp(-mp.sqrt(5) * r),
}
KERNELS = list(FORMULAS)
FACTORS = KERNELS[KERNELS.index("inverse_multiquadric") :]
ACTIVATIONS = {
    "gaussian": lambda s: mp.exp(-(s**2)),
    "sigmoid": lambda s: 1 / (1 + mp.exp(-s)),
    "abs": abs,
    "ramp": lambda s: (s + abs(s)) / 2,
    "linear_sigmoid": lambda s: (abs(s + 1) - abs(s - 1)) / 2,
    "bump": lambda s: (abs(s + 1) - 2 * abs(s) + abs(s - 1)) / 2,
}
LAYER_UNITS = {
    "algebraic_sigmoid": lambda s: s / mp.sqrt(1 + s**2),
    "multiquadric": lambda s: mp.sqrt(1 + s**2),
}

widen = np.frompyfunc(mp.mpf, 1, 1)


def basis(term, z):
    """Return what a widened term's coefficients multiply at z."""
    if isinstance(term, LayersTerm):
        for layer in term.layers:
            z = [LAYER_UNITS[term.kernel](mp.fdot(w, z) - t) for *w, t in layer]
        return z
    if isinstance(term, SplineTerm):
        piece = sum(knot <= z[0] for (knot,) in term.centers)
        (u,) = z - term.centers[max(piece - 1, 0)]
        return [u ** (row % 4) * (row // 4 == piece) for row in range(len(term.coefficients))]
    if isinstance(term, UnitsTerm):
        return [ACTIVATIONS[term.kernel](mp.fdot(w, z) - t) for *w, t in term.centers]
    formula, gaps = FORMULAS[term.kernel], z - term.centers
    if isinstance(term, TensorTerm):
        return [prod(map(formula, abs(gap))) for gap in gaps]
    return [formula(mp.sqrt(mp.fdot(gap, gap))) for gap in gaps]


def widen_field(field):
    return tuple(map(widen, field)) if isinstance(field, tuple) else widen(field)


def where_log(function, values, kinds):
    kinds = [kinds] * len(values) if isinstance(kinds, str) else kinds
    return np.array([function(v) if k == "log" else v for v, k in zip(values, kinds, strict=True)])


def features(x, kinds):
    """Return the features of the inputs x, as docs/file-format.md defines them."""
    u, more = list(where_log(mp.log, x, kinds)), []
    for j, kind in enumerate(() if isinstance(kinds, str) else kinds):
        if isinstance(kind, Log):
            w = x[j] + kind.shift
            u[j] = mp.log(max(w, kind.knee)) + min(w - kind.knee, 0) / kind.knee
        elif isinstance(kind, Sphere) and kind.seam is not None:
            u[j] = kind.seam + (x[j] - kind.seam) % 360 if j == kind.longitude else x[j]
        elif isinstance(kind, Sphere) and j == kind.latitude:
            place = mp.cospi(x[j] / 180) * mp.expjpi(x[kind.longitude] / 180)
            u[kind.longitude], u[j] = place.real, place.imag
            more.append(mp.sinpi(x[j] / 180))
        elif isinstance(kind, Periodic | Category):
            if isinstance(kind, Periodic):
                scalar = kind.start + (x[j] - kind.start) % kind.period
                vector = [mp.cospi(2 * x[j] / kind.period), mp.sinpi(2 * x[j] / kind.period)]
            else:
                scalar = int(abs(kind.codes - float(x[j])).argmin())
                vector = [int(i == scalar) for i in range(len(kind.levels))]
            u[j], *rest = [scalar] * (kind.form != "vector") + vector * (kind.form != "scalar")
            more += rest
    return np.array(u + more, object)


def responses(sums, kinds):
    """Return the outputs of these sums, likewise."""
    if isinstance(kinds, str):
        return where_log(mp.exp, sums, kinds)
    y, sines = where_log(mp.exp, sums[: len(kinds)], kinds), iter(sums[len(kinds) :])
    for k, kind in enumerate(kinds):
        if isinstance(kind, Periodic):
            angle = mp.atan2(next(sines), y[k]) * kind.period / (2 * mp.pi)
            y[k] = kind.start + (angle - kind.start) % kind.period
        elif isinstance(kind, Bounded):
            for bound, sign in (kind.lower, 1), (kind.upper, -1):
                if (v := max(sign * (sums[k] - bound) / kind.margin, 0)) < 1:
                    y[k] = bound + sign * kind.margin * (6 * v**3 - 8 * v**4 + 3 * v**5)
    return y


def precise_function(polynomial, terms, inputs="linear", outputs="linear"):
    """Return the function that these parts define, from and to arrays of mpf."""
    degree, *trend = polynomial
    shift, scale, slopes = map(widen, trend)
    cells = [term for term in terms if isinstance(term, CellsTerm)]
    terms = [type(t)(t.kernel, *map(widen_field, t[1:])) for t in terms if type(t) is not CellsTerm]

    def project(W, offset):
        return W * offset if W.ndim == 1 else W @ offset

    def function(x):
        x = features(x, inputs)
        u = project(scale, x - shift)
        powers = (combinations_with_replacement(u, k) for k in range(degree + 1))
        y = np.array([prod(factors) for power in powers for factors in power], object) @ slopes
        for term in terms:
            y = y + np.array(basis(term, project(term.W, x - term.origin))) @ term.coefficients
        for term in cells:
            y = y + cells_value(term, (x - term.origin) * term.W)
        return responses(y, outputs)

    return function


def precise_derivatives(polynomial, terms, x, directions=None, **kinds):
    """Return the value, and its first and second derivatives along the axes or `directions`."""
    function, x, h = precise_function(polynomial, terms, **kinds), widen(x), mp.mpf("1e-20")
    steps = widen(np.eye(len(x)) if directions is None else directions) * h

    @cache
    def at(*point):
        return function(np.array(point))

    def across(a, b):
        return at(*x + (a + b)) - at(*x + (a - b)) - at(*x - (a - b)) + at(*x - (a + b))

    first = [(at(*x + 2 * a) - at(*x - 2 * a)) / (4 * h) for a in steps]
    second = [[across(a, b) / (4 * h * h) for a in steps] for b in steps]
    return np.array(at(*x), float), np.array(first, float).T, np.array(second, float).T
