"""Piecewise cubics in one coordinate."""

from cgrn.model.kernels import SPLINE
from cgrn.model.terms.base import Term


class SplineTerm(Term):
    """A cubic between each two knots, in the one coordinate z.

    The kernel is "spline", and `centers` holds the knots, (knots, 1), in ascending order. There is
    a piece before the first knot and one from each knot on. Each has four rows of coefficients:
    those of 1, u, u^2 and u^3, where u is z less the piece's knot; for the first, the first knot.
    """

    __slots__ = ()
    tag = b"SPLINE  "
    kind = SPLINE
    has_dense_basis = False  # one piece is enough at each point

    @staticmethod
    def _n_coefficients(n_centers: int) -> int:
        return 4 * (n_centers + 1)
