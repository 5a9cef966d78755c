"""An estimator's messages, in terms of the file's rows and the command's options."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cgrn._native.types import Indices
from cgrn.cli.terminal import tell
from cgrn.errors import Explained, Wording

MODELS = {
    "auto": "AutoNetwork",
    "regularization": "RegularizationNetwork",
    "hyperbf": "HyperBF",
    "additive": "AdditiveNetwork",
    "ridge": "RidgeNetwork",
    "layered": "LayeredNetwork",
}
_ROLES = {
    "y": "the target",
    "inputs": "--kinds",
    "outputs": "--kinds",
    "sample_weight": "--weights",
    "gradients": "--gradients",
    "groups": "--groups",
}


def option(parameter: str) -> str:
    """Return the option that sets an estimator's parameter."""
    return "--" + parameter.replace("_", "-")


@dataclass
class CommandWording(Wording):
    """The words for a fit to a file, by a command that has options for these parameters."""

    path: str
    parameters: Collection[str]

    def offers(self, name: str) -> bool:
        """What only Python can do is no remedy here."""
        return name in (*self.parameters, *MODELS.values(), *_ROLES, "X")

    def name(self, name: str, value: str) -> str:
        """Return the option, the file or the target."""
        if name in MODELS.values():
            if not value:
                return "--model " + next(word for word in MODELS if MODELS[word] == name)
            name, _, value = value.replace("'", "").partition("=")
        if name in self.parameters:
            return f"{option(name)} {value}".strip()
        if name in _ROLES:
            return _ROLES[name] + f" COLUMN={value}" * bool(value)
        return self.path if name == "X" else f"Python's {super().name(name, value)}"

    def say(self, problem: BaseException | str, rows: Indices | None = None) -> str:
        """Return an error or a warning about these rows of the file, or about unknown ones."""
        if not isinstance(problem, Explained):
            return str(problem)
        return (problem if rows is None else problem.with_rows(rows[problem.rows])).describe(self)


@contextmanager
def in_terms_of(wording: CommandWording, rows: Indices) -> Iterator[None]:
    """Reword the errors and warnings of a fit to these rows of a file."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except ValueError as error:
        raise ValueError(wording.say(error, rows)) from error
    except MemoryError as error:
        raise MemoryError(wording.say(error, rows)) from error
    for warning in caught:
        place = f"{wording.path}: " * bool(getattr(warning.message, "rows", None))
        tell(f"warning: {place}{wording.say(warning.message, rows)}")
