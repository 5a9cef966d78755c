"""`Fitted`: what every search hands back, in the coordinates of the rows that it was given."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cgrn._native.types import Indices
from cgrn.data.observations import Observations
from cgrn.model.parts import AnyTerm, Domain, Polynomial
from cgrn.selection.linear_fit import LinearFit
from cgrn.selection.validation import HeldOut


class Fitted(NamedTuple):
    """A function, before any transform is wrapped round it.

    Attributes
    ----------
    parts : the polynomial and the terms
    domain : Domain
        The box and the span of the rows.
    held_out : callable, optional
        Returns predictions by fits that had not seen the rows. It may cost as much as a fit.
    linear : LinearFit, optional
        The last solve, if the function is a sum of kernels.
    refit : callable, optional
        Fits other rows with the same choices, and no search.
    left_out : ndarray of int, optional
        The numbers of the rows that lay too far from the others to be fitted.
    """

    parts: tuple[Polynomial, Sequence[AnyTerm]]
    domain: Domain
    held_out: Callable[[], HeldOut] | None = None
    linear: LinearFit | None = None
    refit: Callable[[Observations], "Fitted"] | None = None
    left_out: Indices | None = None
