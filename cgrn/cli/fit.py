"""Fit a model to a table, save it, and print its cross-validated error."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

import numpy as np

import cgrn
from cgrn._native.types import Array, Indices
from cgrn.cli import options
from cgrn.cli.terminal import show, tell
from cgrn.cli.wording import MODELS, CommandWording, in_terms_of, option
from cgrn.model.encoding import OUTSIDE

# The estimators' own parameters.
_PARAMETERS = {
    "kernel": "such as cubic, gaussian or matern52",
    "smoothing": "0 interpolates",
    "epsilon": "the inverse of the kernel's width",
    "degree": "of the polynomial",
    "metric": "such as euclidean, for points in space",
    "n_centers": "fewer make a smaller, faster model",
    "n_ridges": "the number of directions",
    "layers": "the units of each, such as 16,16",
    "max_error": "add centres until no row is missed by more",
    "max_time": "seconds for each search of hyperbf or layered",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s table --target COLUMN [COLUMN ...] -o FILE [options]"
    options.add_table(parser, "a text file with a row of names above its numbers")
    options.add_columns(parser, "--target", "what to predict", required=True)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .cgrn file")
    options.add_columns(parser, "--inputs", "default: all other columns")
    options.add_columns(parser, "--ignore", "columns to leave out of that default")
    group = parser.add_argument_group("the model", "What is left out is chosen from the data.")
    group.add_argument("--model", choices=MODELS, default="regularization")
    for name, summary in _PARAMETERS.items():
        kind = _widths if name == "layers" else _number_or_word
        group.add_argument(option(name), type=kind, metavar="VALUE", help=summary)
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

    options.require_table(arguments)
    options.check_output(arguments.output, arguments.table)
    options.refuse_to_replace(arguments.output, b"CGRN", "a model")
    table = read_table(arguments, arguments.target + arguments.inputs)
    X, Y, input_names, output_names = read_samples(table, arguments)

    estimator, y = _estimator(arguments), Y[:, 0] if Y.shape[1] == 1 else Y
    with in_terms_of(CommandWording(table.path, _PARAMETERS), table.rows):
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
    kept = np.delete(np.arange(len(X)), getattr(estimator, "outliers_", []))
    _show_errors(estimator, X[kept], y[kept], output_names, table.path, table.rows[kept])


def _number_or_word(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _widths(text: str) -> tuple[float | str, ...] | str:
    return text if text == "auto" else tuple(map(_number_or_word, text.split(",")))


def _estimator(arguments: Namespace) -> Any:
    estimator = getattr(cgrn, MODELS[arguments.model])()
    for name in _PARAMETERS:
        if (value := getattr(arguments, name)) is not None:
            if name not in estimator.get_params():
                arguments.misuse(f"{option(name)} does not apply to --model {arguments.model}")
            estimator.set_params(**{name: value})
    return estimator


def _show_errors(
    estimator: Any, X: Array, y: Array, names: list[str], path: str, rows: Indices
) -> None:
    from cgrn.cli.validation import cross_validate

    try:
        method, tested, residuals = cross_validate(estimator, X, y)
    except (ValueError, MemoryError) as error:
        cause = CommandWording(f"a part of {path}", _PARAMETERS).say(error)
        tell(f"warning: The model is saved, but its error could not be estimated. {cause}")
        return
    residuals, Y = residuals.reshape(len(residuals), -1), y.reshape(len(y), -1)
    errors, spreads = (np.hypot.reduce(a) / np.sqrt(len(a)) for a in (residuals, Y - Y.mean(0)))
    lines = [["target", "RMS error", "largest error", "in row", "RMS error / standard deviation"]]
    for k, name in enumerate(names):
        worst = abs(residuals[:, k]).argmax()
        largest, row = abs(residuals[worst, k]), rows[tested[worst]]
        share = f"{100 * errors[k] / spreads[k]:.3g}%" if np.ptp(Y[:, k]) else "(constant)"
        lines.append([name, f"{errors[k]:.4g}", f"{largest:.4g}", str(row), share])
    show([""], [f"Error on rows left out of the fit ({method}):"])
    show(*lines)
