"""The basis of one component, in coordinates where its roughness is a plain sum of squares."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg
from scipy.interpolate import BSpline, make_interp_spline

from cgrn._native.types import Array, Indices
from cgrn.fitting.expansion import Expansion, kernel_values
from cgrn.model.kernels import UNITS, get_kernel
from cgrn.model.parts import SplineTerm, Term

SPLINE_DEGREES = {"linear": 1, "cubic": 3}
_FACTORIALS = (1, 1, 2, 6)
_SPACINGS_A_WIDTH = 1.5
_FLATTEST = 1e-13  # of the largest singular value of a penalty's root


class Axis(NamedTuple):
    """The coordinate z = scale (x[column] - origin)."""

    column: int
    origin: float
    scale: float


class SplineBasis:
    """Natural splines on knots in z, less the constant: linear, or cubic.

    The roughness is the integral of the squared first or second derivative. Raw coefficients are
    those of B-splines.
    """

    def __init__(self, axis: Axis, knots: Array, degree: int) -> None:
        self.axis, self.knots, self.n_free = axis, knots, degree // 2
        count, gaps = len(knots), np.diff(knots)
        ends: Literal["natural"] | None = "natural" if degree == 3 else None
        cardinal = make_interp_spline(knots, np.eye(count), degree, bc_type=ends)
        if degree == 1:
            root = np.diff(np.eye(count), axis=0) / np.sqrt(gaps)[:, None]
        else:  # f'' is linear on each piece, so two Gauss points integrate its square
            nodes = knots[:-1, None] + gaps[:, None] * (0.5 + np.array([-0.5, 0.5]) / np.sqrt(3))
            root = cardinal(nodes.ravel(), 2) * np.sqrt(np.repeat(gaps, 2) / 2)[:, None]
        trend = np.vander(knots - knots.mean(), self.n_free + 1, increasing=True)
        curved = np.linalg.qr(trend, "complete")[0][:, self.n_free + 1 :]
        _, lengths, directions = np.linalg.svd(root @ curved, full_matrices=False)
        lengths = np.maximum(lengths, _FLATTEST * lengths.max(initial=0))
        self.mixing = cardinal.c @ np.hstack([trend[:, 1:], curved @ directions.T / lengths])
        # (knots, 4, B-splines): each one's Taylor coefficients to the right of each knot
        bsplines = BSpline(cardinal.t, np.eye(len(cardinal.c)), degree)
        self._taylor = np.zeros((count, 4, len(cardinal.c)))
        for power in range(degree + 1):  # higher derivatives corrupt memory in older SciPy
            self._taylor[:, power] = bsplines(knots, power) / _FACTORIALS[power]

    def pieces(self) -> Array:
        """Return (pieces, 4 powers, 4 B-splines), in each piece's own coordinate from 0 to 1."""
        pieces: Indices = np.arange(len(self.knots) - 1)
        padded = np.pad(self._taylor, [(0, 0), (0, 0), (0, 2)])
        local = np.stack([padded[pieces, :, pieces + a] for a in range(4)], axis=2)
        return np.asarray(local * np.diff(self.knots)[:, None, None] ** np.arange(4)[:, None])

    def term(self, raw: Array, origin: Array, W: Array) -> Term:
        """Return the spline in z = W (x - origin). Beyond its ends it is straight, or level."""
        pieces = self._taylor[[0, *range(len(self.knots))]] @ raw
        pieces[[0, -1], self.n_free + 1 :] = 0
        return SplineTerm(
            "spline", origin, W, self.knots[:, None], pieces.reshape(-1, raw.shape[1])
        )


class KernelBasis:
    """Gaussians under their own roughness, or sigmoids under a ridge, at centres in z."""

    n_free = 0

    def __init__(self, axis: Axis, centers: Array, name: str, epsilon: float | None) -> None:
        self.axis = axis
        self._kernel = get_kernel(name, UNITS) if name == "sigmoid" else get_kernel(name)
        spacing = np.ptp(centers) / max(len(centers) - 1, 1) or 1
        self._epsilon = epsilon or (2 if name == "sigmoid" else 1 / _SPACINGS_A_WIDTH) / spacing
        self._centers = self._epsilon * centers[:, None]
        self.mixing = np.eye(len(centers))
        if name == "gaussian":
            strengths, vectors = linalg.eigh(
                kernel_values(self._kernel, self._centers, self._centers)
            )
            kept = strengths > 1e-9 * strengths[-1]
            self.mixing = vectors[:, kept] / np.sqrt(strengths[kept])

    def term(self, raw: Array, origin: Array, W: Array) -> Term:
        """Return the sum in z = W (x - origin)."""
        return Expansion(self._kernel, origin, self._epsilon * W, self._centers).terms(raw)[0]


ComponentBasis = SplineBasis | KernelBasis
