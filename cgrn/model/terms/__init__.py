"""The kinds of term. Each has a file here, and a header of that name in src_c/runtime/terms."""

from typing import Any

from cgrn.model.terms.cells import CellsTerm
from cgrn.model.terms.layers import LayersTerm
from cgrn.model.terms.radial import RadialTerm
from cgrn.model.terms.spline import SplineTerm
from cgrn.model.terms.tensor import TensorTerm
from cgrn.model.terms.units import UnitsTerm

# By the numbers of src_c/runtime/terms/kinds.h.
TERMS: tuple[type[Any], ...] = (
    RadialTerm,
    TensorTerm,
    UnitsTerm,
    SplineTerm,
    LayersTerm,
    CellsTerm,
)

__all__ = [
    "TERMS",
    "CellsTerm",
    "LayersTerm",
    "RadialTerm",
    "SplineTerm",
    "TensorTerm",
    "UnitsTerm",
]
