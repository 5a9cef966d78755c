"""Evaluate a model at each row of a table, and write the inputs and the predictions."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from cgrn.cli import options
from cgrn.multipole.network import predictor


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s model table [-o FILE] [options]"
    options.add_model(parser)
    options.add_table(parser, "with a column for each of the model's inputs; - is standard input")
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help=".csv, .tsv, .xyz, .tec, .csv.gz, .parquet or .xlsx (default: standard output)",
    )
    options.add_columns(parser, "--inputs", "in the model's order (default: the model's names)")
    options.add_columns(parser, "--keep", "other columns to copy to the output, as they are")
    options.add_dialect(parser)


def run(arguments: Namespace) -> None:
    """Read, evaluate and write a batch at a time, so that memory does not grow with the rows."""
    from cgrn.cli.queries import write_predictions
    from cgrn.cli.reading import read_queries
    from cgrn.cli.writing import check_table_output
    from cgrn.model.labels import takes_labels

    options.require_table(arguments)
    network, names = options.load_named(arguments)
    output = arguments.output or "-"
    check_table_output(output, arguments.model, arguments.table)
    plain = [n for n, kind in zip(names, network.inputs, strict=True) if not takes_labels((kind,))]
    evaluate = predictor(network)
    with closing(read_queries(arguments, names, plain)) as tables:
        write_predictions(output, tables, network, arguments.keep, lambda x: [evaluate(x)])
