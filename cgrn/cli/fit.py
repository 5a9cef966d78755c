"""Fit a model to a table, save it, and print the error to expect at a new point."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

import cgrn
from cgrn.cli import declarations, grid, options
from cgrn.cli.wording import MODELS, CommandWording, in_terms_of, option
from cgrn.model.encoding import OUTSIDE

# The estimators' own parameters.
_PARAMETERS = {
    "max_cost": "nanoseconds for a call from C",
    "max_time": "seconds for the search",
    "kernel": "such as cubic, gaussian or matern52",
    "smoothing": "0 interpolates",
    "epsilon": "the inverse of the kernel's width",
    "degree": "of the polynomial",
    "metric": "such as euclidean, for points in space",
    "n_centers": "fewer make a smaller, faster model",
    "n_ridges": "the number of directions",
    "layers": "the units of each, such as 16,16",
    "max_error": "add centres until no row is missed by more",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s table --target COLUMN [COLUMN ...] -o FILE [options]"
    options.add_table(parser, "text, perhaps compressed, Parquet or .xlsx; - is standard input")
    options.add_columns(parser, "--target", "what to predict", required=True)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .cgrn file")
    _add_roles(parser)
    group = parser.add_argument_group("the model", "What is left out is chosen from the data.")
    group.add_argument(
        "--model", choices=MODELS, help="default: the first that has all the options given"
    )
    for name, summary in _PARAMETERS.items():
        kind = _widths if name == "layers" else _number_or_word
        group.add_argument(option(name), type=kind, metavar="VALUE", help=summary)
    group.add_argument(
        "--outside",
        choices=OUTSIDE,
        default="extrapolate",
        help="what becomes of a query outside the training data",
    )
    group = parser.add_argument_group("error bars", "A saved model holds none.")
    group.add_argument("--queries", metavar="TABLE", help="queries, for --predictions")
    group.add_argument("--predictions", metavar="FILE", help="write them here, with error bars")
    options.add_columns(group, "--keep", "other columns of the queries to copy, as they are")
    group.add_argument("--grid", metavar="FILE", help="write a .nc grid, with error bars")
    grid.add_grid_options(group)
    options.add_dialect(parser)


def _add_roles(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the other columns")
    options.add_columns(group, "--inputs", "default: all that have no other role")
    options.add_columns(group, "--ignore", "columns to leave out of that default")
    group.add_argument(
        "--kinds",
        action="extend",
        nargs="+",
        default=[],
        type=declarations.declaration,
        metavar="COLUMN=KIND",
        help=f"such as {declarations.HELP}",
    )
    options.add_columns(group, "--gradients", "each target's slope along each input, in order")
    group.add_argument("--groups", metavar="COLUMN", help="rows that are held out together")
    group.add_argument("--weights", metavar="COLUMN", help="a weight of 2 counts a row twice")


def run(arguments: Namespace) -> None:
    """Save before measuring the error, which may take as long again."""
    from cgrn.cli import error_bars, report
    from cgrn.cli.reading import read_table
    from cgrn.cli.samples import read_samples

    _check_files(arguments)
    table = read_table(arguments, arguments.target + arguments.inputs)
    samples = read_samples(table, arguments)
    estimator = _estimator(arguments).set_params(**samples.kinds)
    queries = arguments.queries and error_bars.open_queries(arguments, samples.X.columns)

    y = samples.Y.to_series() if samples.Y.width == 1 else samples.Y
    with in_terms_of(CommandWording(table.path, _PARAMETERS), samples.rows):
        estimator.fit(samples.X, y, **samples.extras)
    network = estimator.network_.replace(outside=arguments.outside)
    network.save(arguments.output)
    report.show_fit(estimator, samples, arguments.output)
    report.show_errors(estimator, samples, CommandWording(f"a part of {table.path}", _PARAMETERS))
    estimator.network_ = network  # so that a grid follows --outside
    if queries:
        error_bars.write_with_bars(estimator, network, queries, arguments)
    if arguments.grid:
        grid.write_grid(estimator, arguments.grid, arguments, std=True)


def _check_files(arguments: Namespace) -> None:
    """Refuse now what would otherwise fail after a long fit."""
    from cgrn.cli.writing import check_table_output

    options.require_table(arguments)
    if bool(arguments.queries) != bool(arguments.predictions) or (
        arguments.keep and not arguments.queries
    ):
        arguments.misuse("--queries and --predictions go together, and --keep needs both")
    if arguments.predictions == "-" or arguments.table == arguments.queries == "-":
        arguments.misuse("- stands for one table to read; --predictions needs a file")
    layout = "spacing", "shape", "bounds", "at", "slopes", "no_blank"
    if not arguments.grid and (given := [name for name in layout if getattr(arguments, name)]):
        arguments.misuse(f"{option(given[0])} is for --grid")
    paths = arguments.output, arguments.predictions, arguments.grid
    outputs = [os.path.realpath(path) for path in paths if path]
    if len(set(outputs)) < len(outputs):
        arguments.misuse("each output needs a file of its own")
    options.check_output(arguments.output, arguments.table, arguments.queries)
    options.refuse_to_replace(arguments.output, b"CGRN", "a model")
    if arguments.predictions:
        check_table_output(arguments.predictions, arguments.table, arguments.queries)
    if arguments.grid:
        grid.check_grid(arguments.grid, arguments, arguments.table, arguments.queries)


def _number_or_word(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _widths(text: str) -> tuple[float | str, ...] | str:
    return text if text == "auto" else tuple(map(_number_or_word, text.split(",")))


def _estimator(arguments: Namespace) -> Any:
    """Return the model that is named, or else the first that has all the options given."""
    given = {name: value for name in _PARAMETERS if (value := getattr(arguments, name)) is not None}
    for word in [arguments.model] if arguments.model else MODELS:
        estimator = getattr(cgrn, MODELS[word])()
        if not (others := [option(name) for name in given if name not in estimator.get_params()]):
            return estimator.set_params(**given)
    if arguments.model:
        arguments.misuse(f"{others[0]} does not apply to --model {arguments.model}")
    arguments.misuse(f"no one model has {' and '.join(map(option, given))}")
