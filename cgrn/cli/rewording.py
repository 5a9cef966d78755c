"""An estimator's messages, in terms of the file's rows and the command's options."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cgrn._native.types import Indices
from cgrn.cli.terminal import tell

# In order. What only Python can do is no remedy here.
_PHRASES = {
    r": RegularizationNetwork\(\) chooses it": ", or leave it out to have it chosen",
    r"RegularizationNetwork\(n_centers=(\d+)\)": r"--n-centers \1",
    r"HyperBF": "--model hyperbf",
    r"(?<=must be )None or |,? or None|None, ": "",
    r" \(`tol` is [^)]*\)|; or, [^.;]* a larger `tol`|, or `solver=\"direct\"`": "",
    r"`y`": "the target",
}


def option(parameter: str) -> str:
    """Return the option that sets an estimator's parameter."""
    return "--" + parameter.replace("_", "-")


def reword(message: object, path: str, parameters: Collection[str]) -> str:
    """Return a message with options in place of the parameters that have one."""

    def respell(match: re.Match[str]) -> str:
        name, _, value = match[1].partition("=")
        if name in parameters:
            return f"{option(name)} {value}".strip().replace('"', "")
        return path if name == "X" else f"Python's {match[0]}"

    text = str(message)
    for pattern, replacement in _PHRASES.items():
        text = re.sub(pattern, replacement, text)
    return re.sub(r"`([^`]+)`", respell, text)


@contextmanager
def in_terms_of(path: str, rows: Indices, parameters: Collection[str]) -> Iterator[None]:
    """Reword the errors and warnings of a fit to these rows of a file."""

    def renumber(match: re.Match[str]) -> str:
        return ", ".join(str(rows[int(row)]) for row in match[0].split(","))

    def translate(message: object) -> str:
        text = re.sub(r"(?:(?<=[Rr]ow )|(?<=Rows ))\d+(, \d+)*", renumber, str(message))
        return reword(text, path, parameters)

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("ignore", ".*`outliers_`")  # the command lists them itself
            yield
    except ValueError as error:
        raise ValueError(translate(error)) from error
    except MemoryError as error:
        raise MemoryError(translate(error)) from error
    for warning in caught:
        tell(f"warning: {translate(warning.message)}")
