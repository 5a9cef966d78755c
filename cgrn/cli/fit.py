"""Fit a model to a table, save it, and print its cross-validated error."""

import re
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

import cgrn
from cgrn._native.types import Array
from cgrn.cli import options
from cgrn.cli.terminal import show, tell
from cgrn.model.encoding import OUTSIDE

if TYPE_CHECKING:
    from cgrn.cli.tables import Table

_MODELS = {
    "regularization": "RegularizationNetwork",
    "hyperbf": "HyperBF",
    "additive": "AdditiveNetwork",
    "ridge": "RidgeNetwork",
}
# The estimators' own parameters.
_PARAMETERS = {
    "kernel": "such as cubic, gaussian or matern52",
    "smoothing": "0 interpolates",
    "epsilon": "the inverse of the kernel's width",
    "degree": "of the polynomial",
    "metric": "such as euclidean, for points in space",
    "n_centers": "fewer make a smaller, faster model",
    "n_ridges": "the number of directions",
    "max_error": "add centres until no row is missed by more",
    "max_time": "seconds for each of hyperbf's searches",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s table --target COLUMN [COLUMN ...] -o FILE [options]"
    parser.add_argument("table", help="a text file with a row of names above its numbers")
    options.add_columns(parser, "--target", "what to predict", required=True)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .cgrn file")
    options.add_columns(parser, "--inputs", "default: all other columns")
    options.add_columns(parser, "--ignore", "columns to leave out of that default")
    group = parser.add_argument_group("the model", "What is left out is chosen from the data.")
    group.add_argument("--model", choices=_MODELS, default="regularization")
    for name, summary in _PARAMETERS.items():
        group.add_argument(_option(name), type=_number_or_word, metavar="VALUE", help=summary)
    group.add_argument(
        "--outside",
        choices=OUTSIDE,
        default="extrapolate",
        help="what becomes of a query outside the training data",
    )
    options.add_dialect(parser)


def run(arguments: Namespace) -> None:
    """Save before validating, which may take as long again."""
    from cgrn.cli.samples import read_samples
    from cgrn.cli.tables import read_table

    options.check_output(arguments.output, arguments.table)
    options.refuse_to_replace(arguments.output, b"CGRN", "a model")
    table = read_table(arguments, arguments.target + arguments.inputs)
    X, Y, input_names, output_names = read_samples(table, arguments)

    estimator, y = _estimator(arguments), Y[:, 0] if Y.shape[1] == 1 else Y
    with _in_terms_of(table):
        estimator.fit(X, y)
    network = estimator.network_.replace(
        input_names=input_names, output_names=output_names, outside=arguments.outside
    )
    network.save(arguments.output)
    show(
        ["rows:", f"{len(X):,}"],
        ["inputs:", ", ".join(input_names)],
        ["network:", network.summary],
        ["saved:", arguments.output],
    )
    _show_errors(estimator, X, y, output_names)


def _option(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _number_or_word(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _estimator(arguments: Namespace) -> Any:
    estimator = getattr(cgrn, _MODELS[arguments.model])()
    for name in _PARAMETERS:
        if (value := getattr(arguments, name)) is not None:
            if name not in estimator.get_params():
                arguments.misuse(f"{_option(name)} does not apply to --model {arguments.model}")
            estimator.set_params(**{name: value})
    return estimator


@contextmanager
def _in_terms_of(table: "Table") -> Iterator[None]:
    """Reword an estimator's errors and warnings with the file's rows and our options."""
    words = {f"`{name}`": _option(name) for name in _PARAMETERS}
    words |= {"`X`": table.path, "HyperBF": "--model hyperbf", " `outliers_` lists them.": ""}

    def renumber(match: re.Match[str]) -> str:
        return ", ".join(str(table.rows[int(row)]) for row in match[0].split(","))

    def reword(message: object) -> str:
        text = re.sub(r"(?:(?<=[Rr]ow )|(?<=Rows ))\d+(, \d+)*", renumber, str(message))
        text = re.sub(r"RegularizationNetwork\(n_centers=(\d+)\)", r"--n-centers \1", text)
        return re.sub("|".join(map(re.escape, words)), lambda match: words[match[0]], text)

    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except ValueError as error:
        raise ValueError(reword(error)) from error
    except MemoryError as error:
        raise MemoryError(reword(error)) from error
    for warning in caught:
        tell(f"warning: {reword(warning.message)}")


def _show_errors(estimator: Any, X: Array, y: Array, names: list[str]) -> None:
    from cgrn.cli.validation import cross_validate

    try:
        method, residuals = cross_validate(estimator, X, y)
    except (ValueError, MemoryError) as error:
        tell(f"warning: The model is saved, but its error could not be estimated. {error}")
        return
    residuals, Y = residuals.reshape(len(residuals), -1), y.reshape(len(y), -1)
    errors, spreads = (np.hypot.reduce(a) / np.sqrt(len(a)) for a in (residuals, Y - Y.mean(0)))
    rows = [["target", "RMS error", "largest error", "RMS error / standard deviation"]]
    for name, rms, largest, spread, extent in zip(
        names, errors, abs(residuals).max(axis=0), spreads, np.ptp(Y, axis=0), strict=True
    ):
        share = f"{100 * rms / spread:.3g}%" if extent else "(constant)"
        rows.append([name, f"{rms:.4g}", f"{largest:.4g}", share])
    show([""], [f"Error on rows left out of the fit ({method}):"])
    show(*rows)
