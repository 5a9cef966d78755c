"""Falling back on the values alone, where they predict better than with their gradients.

Right gradients can mislead: they know nothing of a jump, or describe ripples too fine for the runs.
And many runs in few inputs are better served by a centre at each than by least squares on fewer.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cgrn._native.types import Array
from cgrn.algebra.arrays import TINY
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites
from cgrn.data.span import find_box, find_span
from cgrn.errors import IllConditioned, InputError
from cgrn.tuned import gradients as tuned

Fit = TypeVar("Fit")


def better_without_gradients(
    rows: Observations,
    sites: Sites,
    error: Array,
    fit: Callable[[Observations], Fit],
    error_of: Callable[[Fit], Array],
) -> Fit | None:
    """Return the fit to the rows' values, if it beats this held-out error, (outputs,).

    `sites` are those `with_gradients`. If their slopes reach across the span of the points, they
    tell of directions in which no held-out run lies, and are kept.
    """
    n, d = sites.points.shape
    if n <= d + tuned.SPARE_VALUES:
        return None
    own_span = find_span(sites.points, find_box(sites.points))
    if len(sites.span.domain.normals) < len(own_span.domain.normals):
        return None
    with suppress(
        IllConditioned, InputError, MemoryError
    ):  # the fit with gradients stands
        alone = fit(replace(rows, gradients=None, directions=None))
        gains = np.log(error + TINY) - np.log(error_of(alone) + TINY)
        if gains.mean() > d / n:  # Akaike's allowance, for a scale of each input tuned on n values
            return alone
    return None
