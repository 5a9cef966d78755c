"""The part of the error that no held-out row of a design shows."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY
from cgrn.data.designs import Crossing
from cgrn.tuned.validation import PLACES_BETWEEN_LEVELS, SPLINE_DEGREES


def error_between_levels(function: Callable[[Array], Array], crossings: list[Crossing]) -> Array:
    """Return the RMS by which a function leaves the cubic splines through its values at the levels.

    A model that is built from functions of single inputs learns each level from the rest of a
    design, and so predicts a held-out row exactly, whatever it does in between. The data supports
    neither it nor the spline there, so their difference counts as error. So does the spline's own
    error: the change from the degree before, times the ratio of the last two such changes. All add
    in quadrature.
    """
    lengths = []
    for column, levels, points in crossings:
        known, between, values = _along(function, column, levels, points)
        degree = min(len(levels) - 1, 3)
        splines = [make_interp_spline(levels, known, k)(between) for k in range(1, degree + 1)]
        coarse, middle, fine = [known.mean(axis=0), *splines][-3:]
        before, last = _rms(middle - coarse), _rms(fine - middle)
        lengths += [
            _rms(values - fine),
            last * (last / (np.maximum(before, last) + TINY)),
        ]
    return np.asarray(np.hypot.reduce(lengths))


def wiggle_between_levels(function: Callable[[Array], Array], crossings: list[Crossing]) -> Array:
    """Return the RMS by which a function leaves even the spline that follows it best."""
    lengths = []
    for column, levels, points in crossings:
        known, between, values = _along(function, column, levels, points)
        degrees = {min(len(levels) - 1, degree) for degree in SPLINE_DEGREES}
        gaps = [_rms(values - make_interp_spline(levels, known, k)(between)) for k in degrees]
        lengths.append(np.min(gaps, axis=0))
    return np.asarray(np.hypot.reduce(lengths, initial=0))


def _along(
    function: Callable[[Array], Array], column: int, levels: Array, points: Array
) -> tuple[Array, Array, Array]:
    """Return its values at an input's levels, places between them, and its values there."""
    fractions = (np.arange(PLACES_BETWEEN_LEVELS) + 0.5) / PLACES_BETWEEN_LEVELS
    between = (levels[:-1, None] + np.diff(levels)[:, None] * fractions).ravel()
    lines = np.repeat(points[None], len(levels) + len(between), axis=0)
    lines[:, :, column] = np.append(levels, between)[:, None]
    values = function(lines.reshape(-1, points.shape[1])).reshape(*lines.shape[:2], -1)
    return values[: len(levels)], between, values[len(levels) :]


def _rms(table: Array) -> Array:
    rows = abs(table).reshape(-1, table.shape[-1])
    return np.asarray(np.hypot.reduce(rows) / np.sqrt(len(rows)))
