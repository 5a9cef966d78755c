"""One layer of a perceptron's units."""

from cgrn.model.kernels import UNITS
from cgrn.model.terms.base import Term


class UnitsTerm(Term):
    """A perceptron's layer: the sum over units of c G(w . z - t).

    Each row of `centers`, (units, rank + 1), is a unit's w and then its t.
    """

    __slots__ = ()
    tag = b"UNITS   "
    kind = UNITS

    @staticmethod
    def _center_width(rank: int) -> int:
        return rank + 1
