"""`Network`: the one kind of model that every estimator produces."""

import operator
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cgrn._native.evaluator import HEADER_SIZE, Evaluator, check_header
from cgrn._native.integrand import as_capsule
from cgrn._native.types import Array
from cgrn.model import encoding, queries
from cgrn.model.export.writer import write_c
from cgrn.model.files import StrPath, write_atomically
from cgrn.model.parts import Accuracy, AnyTerm, Domain, Polynomial, Term

if TYPE_CHECKING:
    from scipy import LowLevelCallable

# From here on, one matrix product beats a pass over the kernel values for each output.
_MANY_OUTPUTS, _MANY_POINTS = 32, 8


class Network(Evaluator):
    """A polynomial plus a sum of terms: immutable, and safe to share between threads.

    Each term is a function of its own z = W (x - origin): radial, a tensor product, perceptron
    units, a spline, layers or cells. The sum may take the logarithm of an input, and may be the
    logarithm of an output.

    Get one from an estimator's ``network_`` or from `load`. Call it on one point, shape
    (inputs,), or on many, shape (..., inputs), optionally with ``out=``. Inputs, values and
    derivatives are in the user's units. A query that holds a NaN or an infinity gives NaN in its
    own row.

    Parameters
    ----------
    polynomial, terms, domain
        The parts, from `cgrn.model.parts`. They are copied.
    is_scalar : bool
        Leave the axis of outputs out of every result. There must be one output.
    outside : {"extrapolate", "clamp", "nan"}
        What becomes of a query for which `contains` is false: nothing; each coordinate is clipped
        to the training box; or the result is NaN.
    input_names, output_names : sequence of str, optional
    inputs, outputs : {"linear", "log"}, or one for each
        The polynomial and the terms see ln x for a "log" input, which gives NaN unless it is
        positive. A "log" output is the exponential of their sum.
    accuracy : Accuracy, optional
        The result of a test, to be kept with the network.
    """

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
        inputs: str | Sequence[str] = "linear",
        outputs: str | Sequence[str] = "linear",
        accuracy: Accuracy | None = None,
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
        )
        self._open(file, False)

    @classmethod
    def from_bytes(cls, file: bytes) -> Self:
        """Read the contents of a ``.cgrn`` file. Raises ValueError if they are damaged."""
        network = cls.__new__(cls)
        network._open(file if type(file) is bytes else bytes(memoryview(file)), True)
        _ = network.input_names, network.output_names  # C does not check that they are UTF-8
        return network

    def to_bytes(self) -> bytes:
        """Return the contents of this network's ``.cgrn`` file."""
        return encoding.seal(self._file)

    def save(self, path: StrPath) -> None:
        """Write a ``.cgrn`` file. If that fails, any file already at `path` is left as it was."""
        write_atomically({path: self.to_bytes()})

    def export_c(
        self,
        path: StrPath,
        *,
        prefix: str | None = None,
        dtype: DTypeLike = "float64",
        tol: float | None = None,
    ) -> tuple[Path, Path]:
        """Write this network as C that needs only libm, and return the paths of the two C files.

        ``net.export_c("out/drag")`` writes out/drag.h and out/drag.c, which define `drag_eval`
        and the other functions listed in docs/embedding.md, and out/drag_interface.f90 for Fortran.
        An earlier export is replaced. If one of those files holds anything else, this raises
        FileExistsError and writes nothing.

        Parameters
        ----------
        path : str or path
        prefix : str, optional
            Of the functions. The default is the name of the files, made into a C identifier.
        dtype : {"float64", "float32"}
            The type of the arguments and of all arithmetic. float32 is compared with float64
            across the domain, and ValueError gives the reason if it would spoil the network.
        tol : float, optional
            The most that float32 may change an output, as a share of its range. The default is half
            the tolerance in `accuracy` or, if there is none, 1e-4.
        """
        return write_c(self, path, prefix, dtype, tol)

    def low_level_callable(self, output: int = 0) -> "LowLevelCallable[Any, None]":
        """Return one output as an integrand that SciPy's `quad` and `nquad` call without Python.

        The variables of integration, and then ``args``, are the inputs. The result owns a copy of
        what it needs. Given the wrong number of inputs, it warns and returns NaN.
        """
        from scipy import LowLevelCallable

        if not 0 <= operator.index(output) < self.n_outputs:
            raise ValueError(f"`output` must be from 0 to {self.n_outputs - 1}; got {output}.")
        polynomial, *terms = (
            part._replace(coefficients=part.coefficients[..., output, None])
            for part in self._summands
        )
        single = self.replace(
            polynomial=polynomial, terms=terms, output_names=None, outputs=self.outputs[output]
        )
        return LowLevelCallable(as_capsule(single), None)

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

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
    def outside(self) -> str:
        """What becomes of a query outside the domain: "extrapolate", "clamp" or "nan"."""
        return self._parts.outside

    @property
    def inputs(self) -> tuple[str, ...]:
        """The kind of each input: "linear" or "log"."""
        return self._parts.inputs

    @property
    def outputs(self) -> tuple[str, ...]:
        """The kind of each output: "linear" or "log"."""
        return self._parts.outputs

    @property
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
        current: dict[str, Any] = self._parts._asdict() | {
            "is_scalar": not self.output_shape,
            "input_names": self.input_names,
            "output_names": self.output_names,
        }
        for side in "inputs", "outputs":  # one kind for all also fits a new number of columns
            if len(set(current[side])) == 1:
                current[side] = current[side][0]
        if self.accuracy and (
            changes.keys() & {"polynomial", "terms", "inputs", "outputs"}
            or not self.domain.covers(changes.get("domain", self.domain))
        ):
            current["accuracy"] = None
        return type(self)(**(current | changes))

    def contains(self, x: ArrayLike) -> NDArray[np.bool_]:
        """Return whether each point is inside the domain's box and on the span of the data."""
        return queries.locate(self, queries.Query(self, x))[()]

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

    @property
    def _numba_type_(self) -> object:
        """Answer `numba.typeof`, which does not wait for Numba to load its extensions."""
        if "numba" not in sys.modules:
            raise AttributeError("_numba_type_")
        return import_module("cgrn.numba_api").type_of(self)

    def __repr__(self) -> str:
        return f"<cgrn.Network: {self.summary}, outside={self.outside!r}>"


def _can_hold(out: object, shape: tuple[int, ...]) -> bool:
    return (
        isinstance(out, np.ndarray)
        and out.shape == shape
        and out.dtype == np.float64
        and out.flags.writeable
    )


def load(path: StrPath) -> Network:
    """Read a network from a ``.cgrn`` file.

    Raises ValueError, naming the cause, if the file is truncated, altered, from a newer release or
    not a model at all.
    """
    with open(path, "rb") as stream:
        try:
            header = stream.read(HEADER_SIZE)
            check_header(header)  # before reading what may be a huge file of another kind
            return Network.from_bytes(header + stream.read())
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}.") from None
