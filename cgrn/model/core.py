"""A network's parts and values. `Network` adds the ways to save, export and hand it on."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.evaluator import Evaluator
from cgrn._native.types import Array
from cgrn.model import encoding, queries
from cgrn.model.kinds import Kind, Kinds
from cgrn.model.parts import Accuracy, AnyTerm, Domain, Polynomial, Term
from cgrn.model.region import Region

# From here on, one matrix product beats a pass over the kernel values for each output.
_MANY_OUTPUTS, _MANY_POINTS = 32, 8


class NetworkCore(Evaluator):
    """What `Network` is made of, and all that an export needs of it."""

    def __init__(
        self,
        polynomial: Polynomial,
        terms: Sequence[AnyTerm],
        domain: Domain,
        *,
        is_scalar: bool = False,
        outside: str = "extrapolate",
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
        inputs: Kind | Sequence[Kind] = "linear",
        outputs: Kind | Sequence[Kind] = "linear",
        accuracy: Accuracy | None = None,
        region: Region | None = None,
    ) -> None:
        file = encoding.encode(
            polynomial,
            terms,
            domain,
            is_scalar,
            outside,
            input_names,
            output_names,
            inputs,
            outputs,
            accuracy,
            region,
        )
        self._open(file, False)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Network cannot be changed; `replace` returns an altered copy.")

    @cached_property
    def _parts(self) -> encoding.Parts:
        return encoding.decode(self)

    @property
    def polynomial(self) -> Polynomial:
        """The polynomial part."""
        return self._parts.polynomial

    @property
    def terms(self) -> tuple[Any, ...]:
        """The terms, each with its kernel, metric, centres and coefficients."""
        return self._parts.terms

    @property
    def domain(self) -> Domain:
        """The box and the span of the training inputs."""
        return self._parts.domain

    @property
    def region(self) -> Region | None:
        """What the training inputs cover, which `contains` tests in place of the box; or None."""
        return self._parts.region

    @property
    def outside(self) -> str:
        """What becomes of a query outside the domain: "extrapolate", "clamp" or "nan"."""
        return self._parts.outside

    @property
    def inputs(self) -> Kinds:
        """The kind of each input."""
        return self._parts.inputs

    @property
    def outputs(self) -> Kinds:
        """The kind of each output."""
        return self._parts.outputs

    @cached_property
    def has_transforms(self) -> bool:
        """False if the network is just the sum of its polynomial and terms, at x as given."""
        return {*self.inputs, *self.outputs} != {"linear"}

    @property
    def accuracy(self) -> Accuracy | None:
        """The worst and RMS errors that a test found, and its tolerance; None if there was none."""
        return self._parts.accuracy

    @property
    def n_centers(self) -> int:
        """The number of centres, units, knots and cells, over all terms."""
        return sum(term.n_centers for term in self.terms)

    @property
    def summary(self) -> str:
        """The numbers of inputs and outputs, the terms' sizes and the degree, in a line."""
        centered = [term for term in self.terms if isinstance(term, Term)]
        sizes = [term.summary for term in self.terms if not isinstance(term, Term)]
        if centered:
            kernels = "+".join(dict.fromkeys(term.kernel for term in centered))
            sizes.insert(0, f"{sum(term.n_centers for term in centered)} {kernels} centres")
        terms, degree = " + ".join(sizes) or "no centres", self.polynomial.degree
        return f"{self.n_inputs} -> {self.n_outputs}, {terms}, degree {degree}"

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some of the constructor's arguments changed.

        For example ``net.replace(outside="clamp")`` or ``net.replace(output_names=["drag"])``.
        ``bounds=[(0, 1), (2, 5)]`` declares that box as the whole domain. `accuracy` is dropped if
        the function changes, or the domain grows beyond what was tested.
        """
        if "bounds" in changes:
            if "domain" in changes:
                raise ValueError("Give `bounds` or `domain`, not both.")
            changes["domain"] = Domain.from_bounds(changes.pop("bounds"), self.n_inputs)
        if "domain" in changes:
            changes.setdefault("region", None)
        current: dict[str, Any] = self._parts._asdict() | {
            "is_scalar": not self.output_shape,
            "input_names": self.input_names,
            "output_names": self.output_names,
        }
        for side in "inputs", "outputs":  # one kind for all also fits a new number of columns
            if len(set(current[side])) == 1 and isinstance(current[side][0], str):
                current[side] = current[side][0]
        if self.accuracy and (
            changes.keys() & {"polynomial", "terms", "inputs", "outputs"}
            or not self.domain.covers(changes.get("domain", self.domain))
        ):
            current["accuracy"] = None
        return type(self)(**(current | changes))

    def contains(self, x: ArrayLike) -> NDArray[np.bool_]:
        """Return whether each point is in the region of the data, or in the declared bounds."""
        return queries.locate(self, queries.Query(self, x))[()]

    @property
    def _bare(self) -> Self:
        """The sums as a function of the features, with no transforms and no domain."""
        anywhere = Domain.from_bounds([(0, 1)] * self._sum_shape[0], self._sum_shape[0])
        return type(self)(self.polynomial, self.terms, anywhere)

    @property
    def _summands(self) -> list[Any]:
        return [self.polynomial, *self.terms]

    @cached_property
    def _coefficients(self) -> Array:
        return np.vstack([part.coefficients for part in self._summands])

    @property
    def _is_product(self) -> bool:
        """Whether the values are a dense basis times the coefficients."""
        return set(self.outputs) == {"linear"} and all(term.has_dense_basis for term in self.terms)

    def _evaluate(self, x: ArrayLike, derivatives: int, out: Array | None) -> tuple[Array, ...]:
        """Return the value and `derivatives` of its derivatives, at any query."""
        query = queries.Query(self, x)
        n, d, q = len(query.rows), self.n_inputs, self.n_outputs
        shape = query.shape + self.output_shape
        if out is not None and not _can_hold(out, shape):
            raise ValueError(f"`out` must be a writeable float64 array of shape {shape}.")
        is_direct = (
            out is not None and out.flags.carray and not np.may_share_memory(out, query.rows)
        )
        results = [np.asarray(out).reshape(n, q) if is_direct else np.empty((n, q))]
        results += [np.empty((n, q) + (d,) * order) for order in range(1, derivatives + 1)]

        is_many = q >= _MANY_OUTPUTS and n >= _MANY_POINTS
        if is_many and not derivatives and self._is_product:
            queries.evaluate_by_product(self, query, self._coefficients, results[0])
        else:
            queries.evaluate(self, query, results)

        if out is None:
            return tuple(result.reshape(shape + result.shape[2:])[()] for result in results)
        if not is_direct:
            out[...] = results[0].reshape(shape)
        return (out,)


def _can_hold(out: object, shape: tuple[int, ...]) -> bool:
    return (
        isinstance(out, np.ndarray)
        and out.shape == shape
        and out.dtype == np.float64
        and out.flags.writeable
    )
