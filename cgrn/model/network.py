"""`Network`: the one kind of model that every estimator produces."""

import operator
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import DTypeLike

from cgrn._native.evaluator import HEADER_SIZE, check_header
from cgrn._native.integrand import as_capsule
from cgrn.model import encoding, transforms
from cgrn.model.core import NetworkCore
from cgrn.model.export.writer import write_c
from cgrn.model.files import StrPath, write_atomically

if TYPE_CHECKING:
    from scipy import LowLevelCallable


class Network(NetworkCore):
    """A polynomial plus a sum of terms: immutable, and safe to share between threads.

    Each term is a function of its own z = W (x - origin): radial, a tensor product, perceptron
    units, a spline, layers or cells. The kinds of the inputs say what features the terms see,
    and those of the outputs what becomes of the sums.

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
    inputs : kind, or one for each
        "linear", "log", "time", "duration", or a `Periodic`, `Sphere`, `Category` or `Log` from
        `cgrn.model.kinds`. `cgrn.model.transforms` lists the features of each.
    outputs : kind, or one for each
        "linear", "log", `Bounded` or `Periodic`. A periodic output is the angle of two sums.
    accuracy : Accuracy, optional
        The result of a test, to be kept with the network.
    region : Region, optional
        What the training inputs cover. Without it, `contains` tests the domain's box.
    """

    @classmethod
    def from_bytes(cls, file: bytes) -> Self:
        """Read the contents of a ``.cgrn`` file. Raises ValueError if they are damaged."""
        network = cls.__new__(cls)
        network._open(file if type(file) is bytes else bytes(memoryview(file)), True)
        _ = network.input_names, network.output_names  # C does not check that they are UTF-8
        if b"LEVELS  " in network._file:
            _ = network.inputs  # nor that levels are, and differ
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
        sums = transforms.owners(self.outputs) == output
        polynomial, *terms = (
            part._replace(coefficients=part.coefficients[..., sums]) for part in self._summands
        )
        single = self.replace(
            polynomial=polynomial, terms=terms, output_names=None, outputs=self.outputs[output]
        )
        return LowLevelCallable(as_capsule(single), None)

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

    @property
    def _numba_type_(self) -> object:
        """Answer `numba.typeof`, which does not wait for Numba to load its extensions."""
        if "numba" not in sys.modules:
            raise AttributeError("_numba_type_")
        return import_module("cgrn.numba_api").type_of(self)

    def __repr__(self) -> str:
        return f"<cgrn.Network: {self.summary}, outside={self.outside!r}>"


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
