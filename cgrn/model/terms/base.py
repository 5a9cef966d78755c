"""What a network asks of any term, and what the terms with centres share."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

from numpy.typing import NDArray

from cgrn._native.types import Array
from cgrn.model.fields import Cursor, Field, counts, map_fields
from cgrn.model.kernels import BY_CODE, get_kernel


class AnyTerm(Protocol):
    """A named tuple that describes a function of z = W (x - origin)."""

    tag: ClassVar[bytes]  # of its record
    version: ClassVar[int]  # of the file format that brought it
    # Whether its values are a product of the coefficients with a basis that has few zeros.
    has_dense_basis: ClassVar[bool]

    @property
    def kernel(self) -> str:
        """The name of the function that it is built from."""

    @property
    def origin(self) -> Array:
        """Shape (inputs,)."""

    @property
    def coefficients(self) -> Array:
        """The term is linear in these. The last axis is the outputs."""

    @property
    def n_centers(self) -> int:
        """The number of its centres, units, knots or cells."""

    def to_fields(self, n_inputs: int, n_outputs: int) -> list[Field]:
        """Return the fields of its record. Raises ValueError if the shapes do not fit."""

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""


def check_shape(term: object, name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    """Raise unless a term's array has this shape: the file holds only its numbers."""
    if array.shape != shape:
        raise ValueError(
            f"This {type(term).__name__} needs {name} of shape {shape}; got {array.shape}."
        )


class _Fields(NamedTuple):
    kernel: str
    origin: Array
    W: Array
    centers: Array
    coefficients: Array


class Term(_Fields):
    """The fields of the terms with centres, each of which is a function of z = W (x - origin).

    The centres are (centres, rank), already mapped by W; the coefficients are (centres, outputs).
    """

    __slots__ = ()
    tag: ClassVar[bytes]
    version: ClassVar[int] = 1
    kind: ClassVar[int]  # which table of cgrn.model.kernels holds its kernels
    has_dense_basis: ClassVar[bool] = True

    @staticmethod
    def _center_width(rank: int) -> int:
        return rank

    @staticmethod
    def _n_coefficients(n_centers: int) -> int:
        return n_centers

    @property
    def n_centers(self) -> int:
        """The number of rows of `centers`."""
        return len(self.centers)

    def to_fields(self, n_inputs: int, n_outputs: int) -> list[Field]:
        """Return the fields of its record."""
        name, origin, W, centers, coefficients = self
        shape = self._n_coefficients(len(centers)), n_outputs
        check_shape(self, "coefficients", coefficients, shape)
        kernel = get_kernel(name, self.kind)
        sizes = counts(kernel.family, kernel.order, len(centers))
        return [sizes, *map_fields(origin, W), centers, coefficients]

    @classmethod
    def from_fields(cls, cursor: Cursor) -> Self:
        """Read those fields."""
        family, order, n_centers = cursor.counts(3)
        origin, W = cursor.map()
        centers = cursor.array(n_centers, cls._center_width(len(W)))
        coefficients = cursor.array(cls._n_coefficients(n_centers), cursor.n_outputs)
        return cls(BY_CODE[cls.kind, family, order].name, origin, W, centers, coefficients)
