"""`ToleranceError`, and the causes that a search gives for one."""

from collections.abc import Sequence
from typing import Any

from cgrn._native.types import Array
from cgrn.approximation.samples import Samples
from cgrn.errors import Explained, InputError
from cgrn.model.network import Network


class ToleranceError(Explained, RuntimeError):
    """`approximate` found no network that passes its test. The work is kept.

    Attributes
    ----------
    network : Network or None
        The best that was found, with its `accuracy` if there was budget to test it. None if the
        function gave no finite value.
    samples : Samples
        Every call of the function. Give them as `samples` to go on.
    place : ndarray of shape (inputs,), or None
        Where the trouble is.
    """

    network: Network | None = None
    samples: Samples
    place: Array | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), self.__dict__


class Blocked(Exception):
    """No network can pass. `cause` is a template, which may name the {place} and the {output}."""

    def __init__(
        self, cause: str, remedies: Sequence[str], place: Array | None, output: int | None = None
    ) -> None:
        self.cause, self.remedies, self.place, self.output = cause, remedies, place, output


class NotPositive(Exception):
    """An output whose logarithm was being fitted has none at some place."""

    def __init__(self, output: int, place: Array) -> None:
        self.output, self.place = output, place


class Contradicted(Exception):
    """Gradients contradict the values. The error has the columns by index."""

    def __init__(self, error: InputError) -> None:
        self.error = error


AVOID = ["choose {bounds} that leave that place out"]
LOOSEN = ["loosen {rtol} or {atol}"]


def undefined(place: Array, value: float, output: int) -> Blocked:
    """Return the cause for a value that is NaN or infinite."""
    return Blocked(f"{{output}} is {value} at {{place}}.", AVOID, place, output)


def abrupt(place: Array, output: int | None = None) -> Blocked:
    """Return the cause for a change that no smooth function follows."""
    cause = "{output} jumps or is singular at {place}, and no smooth network can follow it."
    return Blocked(cause, [*AVOID, "approximate each side by itself"], place, output)
