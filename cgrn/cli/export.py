"""Write a model as a C header and source, which need only libm."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cgrn.cli.options import add_model, check_output
from cgrn.cli.terminal import show
from cgrn.model.export.writer import c_paths
from cgrn.model.network import load


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="NAME", help="write NAME.h and NAME.c (default: as the model)"
    )
    parser.add_argument("--prefix", help="of the C functions (default: the files' name)")


def run(arguments: Namespace) -> None:
    """Write the two files, over an earlier export but never over other source."""
    network = load(arguments.model)
    name = arguments.output or str(Path(arguments.model).with_suffix(""))
    for path in filter(Path.exists, c_paths(name)):
        check_output(path, arguments.model)
    header, source = network.export_c(name, prefix=arguments.prefix)
    show([f"Wrote {header} and {source}."])
