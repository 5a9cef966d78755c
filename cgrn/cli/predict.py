"""Evaluate a model at each row of a table, and write the inputs and the predictions as CSV."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cgrn.cli import options
from cgrn.cli.terminal import tell
from cgrn.cli.writing import to_csv
from cgrn.model.files import write_atomically
from cgrn.model.inputs import names_or_default
from cgrn.multipole.network import predictor

_SUFFIX = "_predicted"  # tells predictions from measurements, which must not be replaced
_CSV_ENDINGS = (".csv", ".txt", ".dat", ".out", "")
_FATES = {
    "extrapolate": "The model extrapolates there.",
    "clamp": "The model clips them to its range.",
    "nan": "The model gives nan there.",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s model table [-o FILE] [options]"
    options.add_model(parser)
    options.add_table(parser, "a text file with a column for each of the model's inputs")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    options.add_columns(parser, "--inputs", "in the model's order (default: the model's names)")
    options.add_columns(parser, "--keep", "other columns to copy to the output, as they are")
    options.add_dialect(parser)


def run(arguments: Namespace) -> None:
    """Write nothing until every row has been read and evaluated."""
    from cgrn.cli.tables import read_table

    options.require_table(arguments)
    network, names = options.load_named(arguments)
    if arguments.output:
        options.check_output(arguments.output, arguments.model, arguments.table)
        if Path(arguments.output).suffix.lower() not in _CSV_ENDINGS:
            raise ValueError(f"Cannot write {arguments.output}: the output is CSV. End it in .csv.")
        options.refuse_to_replace(arguments.output, _SUFFIX.encode(), "a table of predictions")
    table = read_table(arguments, names)
    columns = table.find(names + arguments.keep)
    points = table.numbers(columns[: len(names)])
    values = predictor(network)(points).reshape(len(points), -1)

    outside = table.rows[~network.contains(points)]
    if len(outside):
        tell(
            f"warning: Rows outside the training data: {len(outside):,} of {len(points):,}, "
            f"the first being row {outside[0]}. {_FATES[network.outside]}"
        )
    kept = columns[len(names) :]
    outputs = names_or_default(network.output_names, "y", network.n_outputs)
    header = [table.names[column] for column in kept] + names + [y + _SUFFIX for y in outputs]
    contents = to_csv(header, [table.cells[column] for column in kept], [*points.T, *values.T])
    if arguments.output:
        write_atomically({arguments.output: contents})
    else:
        sys.stdout.buffer.writelines(contents.splitlines(keepends=True))
