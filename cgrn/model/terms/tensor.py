"""Tensor products of a one-dimensional kernel."""

from cgrn.model.kernels import TENSOR
from cgrn.model.terms.base import Term


class TensorTerm(Term):
    """The sum over centres t of c times the product over axes of G(|z - t|)."""

    __slots__ = ()
    tag = b"TENSOR  "
    kind = TENSOR
