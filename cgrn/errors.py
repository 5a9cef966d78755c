"""Errors and warnings that carry their rows, columns and options as fields.

A message is a template for `str.format`. Each interface words it in its own terms:

    {rows}, {row}, {columns}        those at fault, and the first row; in a file, by its own count
    {smoothing}, {solver:direct}    an argument or option, and one with a value
    {HyperBF}, {HyperBF:metric=2}   an estimator, and one with an option
    {value!r}                       anything passed by keyword, such as the user's own text
"""

import sys
import warnings
from collections.abc import Iterable, Sequence
from string import Formatter
from typing import Any, Self

import numpy as np

_MOST_LISTED = 20


class Wording:
    """How Python names things. The command line has a subclass."""

    def offers(self, name: str) -> bool:
        """Whether the user can set this option. Remedies that need another are left out."""
        return True

    def name(self, name: str, value: str) -> str:
        """Return an option or an estimator, with the value after the colon if there was one."""
        if name[0].isupper() and len(name) > 1:
            return f"{name}({value})" if value else name
        value = f'"{value}"' if value.isalpha() and value.islower() else value
        return f"`{name}={value}`" if value else f"`{name}`"


class Explained(Exception):
    """A message and its remedies, each of which is a template.

    Attributes
    ----------
    rows : list
        The rows at fault, counted from 0 in the user's table.
    columns : list
        The columns at fault, by name or else by number.
    options : list of str
        The arguments and options that the message and its remedies name.
    """

    def __init__(
        self,
        template: str,
        remedies: Sequence[str] = (),
        rows: Iterable[Any] = (),
        columns: Iterable[Any] = (),
        **values: Any,
    ) -> None:
        self._template, self._remedies, self._values = template, remedies, values
        self.rows = [int(row) if isinstance(row, np.integer) else row for row in rows]
        self.columns = list(columns)
        self.options = list(dict.fromkeys(self._names(" ".join([template, *remedies]))))
        super().__init__(self.describe(Wording()))

    def _names(self, template: str) -> list[str]:
        keys = [key for _, key, _, _ in Formatter().parse(template) if key]
        return [key for key in keys if key not in ("rows", "row", "columns", *self._values)]

    def _fill(self, template: str, wording: Wording) -> str:
        rows, more = ", ".join(map(str, self.rows[:_MOST_LISTED])), len(self.rows) - _MOST_LISTED
        fields = {"rows": rows + f" and {more} more" * (more > 0)} | self._values
        fields |= {"row": rows.partition(",")[0], "columns": ", ".join(map(repr, self.columns))}
        text = ""
        for literal, key, spec, conversion in Formatter().parse(template):
            text += literal
            if key in fields:
                text += format(Formatter().convert_field(fields[key], conversion), spec or "")
            elif key:
                text += wording.name(key, spec or "")
        return text

    def describe(self, wording: Wording) -> str:
        """Return the message, and the remedies that this interface offers."""
        offered = [one for one in self._remedies if all(map(wording.offers, self._names(one)))]
        advice = "; or ".join(self._fill(remedy, wording) for remedy in offered)
        message = self._fill(self._template, wording)
        return f"{message} {advice[0].upper()}{advice[1:]}." if advice else message

    def with_rows(self, rows: Iterable[Any]) -> Self:
        """Return the same problem, with the rows as a larger table counts them."""
        return type(self)(self._template, self._remedies, rows, self.columns, **self._values)

    def with_columns(self, names: Sequence[str] | None) -> Self:
        """Return the same problem, with its columns by name if they have names."""
        columns = [str(names[j]) for j in self.columns] if names else self.columns
        return type(self)(self._template, self._remedies, self.rows, columns, **self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self._template, self._remedies, self.rows, self.columns
        return _rebuild, (type(self), fields, self._values)


def _rebuild(kind: type[Explained], fields: tuple[Any, ...], values: dict[str, Any]) -> Explained:
    return kind(*fields, **values)


class InputError(Explained, ValueError):
    """The data or an option cannot be used."""


class MemoryLimitError(Explained, MemoryError):
    """The work would need more memory than there is."""


class IllConditioned(Explained, np.linalg.LinAlgError):
    """The equations could not be solved to the tolerance in float64."""


class NotConverged(Explained, np.linalg.LinAlgError):
    """Iteration stalled short of what float64 allows, so a direct solve may yet succeed."""


class DataWarning(Explained, UserWarning):
    """Some rows could not be fitted as they were given."""


def warn(warning: Warning) -> None:
    """Issue a warning from the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "cgrn":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
