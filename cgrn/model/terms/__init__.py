"""The kinds of term. Each has a file here, and a header of that name in src_c/runtime/terms."""

from cgrn.model.terms.radial import RadialTerm
from cgrn.model.terms.spline import SplineTerm
from cgrn.model.terms.tensor import TensorTerm
from cgrn.model.terms.units import UnitsTerm

# By the numbers of src_c/runtime/terms/kinds.h.
TERMS = (RadialTerm, TensorTerm, UnitsTerm, SplineTerm)

__all__ = ["TERMS", "RadialTerm", "SplineTerm", "TensorTerm", "UnitsTerm"]
