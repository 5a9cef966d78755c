"""Python values as C initialisers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Value = Mapping[str, "Value"] | Sequence["Value"] | NDArray[Any] | str | float

_NUMBERS_PER_LINE = 4
# Every other byte is escaped, so text cannot close a string, form a trigraph or mark a comment.
_UNSAFE = re.compile(rb"[^A-Za-z0-9 _.,:;()\[\]<>=+\-^]")
# A comment is for reading, so a unit such as m/s stays as it is.
_UNSAFE_IN_COMMENT = re.compile(rb'[^ -~]|["\\?]|\*(?=/)|(?<=/)\*')


def _quoted(text: str, unsafe: re.Pattern[bytes]) -> str:
    # Three octal digits end an escape; a hexadecimal one would swallow the letters after it.
    escaped = unsafe.sub(lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{escaped.decode()}"'


def in_comment(text: str) -> str:
    """Write a string that cannot open or close a comment, or end or join its lines."""
    return _quoted(text, _UNSAFE_IN_COMMENT)


def initialiser(value: Value, indent: str = "") -> str:
    """Write a dictionary as a struct, a sequence as an array, and a string or number exactly."""
    if isinstance(value, str):
        return _quoted(value, _UNSAFE)
    if isinstance(value, int | float):
        return repr(value)
    inner = indent + "    "
    if isinstance(value, Mapping):
        lines = [f".{field} = {initialiser(item, inner)}" for field, item in value.items()]
    else:
        items = _items(value, inner)
        step = 1 if isinstance(value[0], str | Mapping) else _NUMBERS_PER_LINE
        lines = [", ".join(items[i : i + step]) for i in range(0, len(items), step)]
    return "{\n" + "".join(f"{inner}{line},\n" for line in lines) + indent + "}"


def _items(array: Sequence[Value] | NDArray[Any], indent: str) -> list[str]:
    if not isinstance(array, np.ndarray):
        return [initialiser(item, indent) for item in array]
    if array.dtype == np.float32:  # nine digits tell any two floats apart
        return [f"{number:#.9g}f" if number else f"{number}f" for number in array.tolist()]
    return list(map(repr, array.tolist()))


def pointer(element_type: str, items: Sequence[Value] | NDArray[Any] | None, indent: str) -> str:
    """Write a pointer to a constant array, or NULL if there is nothing in it."""
    if items is None or not len(items):
        return "NULL"
    return f"({element_type} const[]){initialiser(items, indent)}"
