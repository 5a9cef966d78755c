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
from cgrn.data.span import find_box, find_span
from cgrn.errors import IllConditioned, InputError
from cgrn.model.parts import Domain
from cgrn.selection.validation import HeldOut
from cgrn.tuned import gradients as tuned

Fit = TypeVar("Fit")


def better_without_gradients(
    rows: Observations,
    domain: Domain,
    error: Array,
    fit: Callable[[Observations], Fit],
    held_out: Callable[[Fit], HeldOut],
) -> Fit | None:
    """Return the fit to the rows' values, if it beats this held-out error, (outputs,).

    `domain` is that of the fit with gradients. If they reach across the span of the points, they
    tell of directions in which no held-out run lies, and are kept.
    """
    n, d = (points := np.unique(rows.points, axis=0)).shape
    if n <= d + tuned.SPARE_VALUES:
        return None
    if len(domain.normals) < len(find_span(points, find_box(points)).domain.normals):
        return None
    with suppress(IllConditioned, InputError, MemoryError):  # the fit with gradients stands
        alone = fit(replace(rows, gradients=None, directions=None))
        gains = np.log(error + TINY) - np.log(held_out(alone).error() + TINY)
        if gains.mean() > d / n:  # Akaike's allowance, for a scale of each input tuned on n values
            return alone
    return None
