"""From sites and options to a layered network."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.types import Array
from cgrn.algebra.threads import serial_blas
from cgrn.data.scaling import standardize
from cgrn.data.sites import Sites
from cgrn.model.parts import Domain, Polynomial, Term
from cgrn.selection.validation import Validation
from cgrn.training.layers.search import LayeredSearch, Widths

_ROUNDING_SHOWS = 30 * tuned.SEARCH_GRID  # an error below which the last steps see exact rows


class LayeredFit(NamedTuple):
    """A network's parts, the widths of its layers, and its held-out RMS error by output."""

    parts: tuple[Polynomial, list[Term], Domain]
    widths: Widths
    error: Array


def fit_layers(
    sites: Sites, widths: Widths | None, random: np.random.RandomState, deadline: float
) -> LayeredFit:
    """Choose a network on held-out sites, and then train it a little more on all of them."""
    scaled, scaling = standardize(sites, same_units=False)
    validation = Validation(scaled, random)
    search = LayeredSearch(validation, widths, random.randint(2**31), deadline)
    with serial_blas(), progress("training", search.budget, show=True) as report:
        best, rows = search.choose(report), validation.rows
        varies = np.ptp(sites.values, axis=0) > 0
        if np.any(best.errors[varies] < _ROUNDING_SHOWS):
            x = project(sites.points[validation.order], scaling.origin, scaling.W)
            y = (sites.values[validation.order] - scaling.mean) / scaling.spread
            rows = replace(rows, points=x, values=y)
        layers = search.finish(best, rows, report)
    spread = scaling.spread * varies
    parts = layers.parts(scaling.origin, scaling.W, scaling.mean, spread)
    error = best.errors * spread if len(sites) > 1 else np.full(len(spread), np.nan)
    return LayeredFit((*parts, sites.span.domain), layers.widths, error)
