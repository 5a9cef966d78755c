"""Radial basis functions."""

from cgrn.model.kernels import RADIAL
from cgrn.model.terms.base import Term


class RadialTerm(Term):
    """The sum over centres t of c G(|z - t|)."""

    __slots__ = ()
    tag = b"RADIAL  "
    kind = RADIAL
