"""Write a model as a C header and source, which need only libm, and a Fortran interface."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cgrn.cli.options import add_model, check_output
from cgrn.cli.terminal import show
from cgrn.model.export.writer import export_paths
from cgrn.model.network import load


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="NAME", help="write NAME.h and NAME.c (default: as the model)"
    )
    parser.add_argument("--prefix", help="of the C functions (default: the files' name)")
    parser.add_argument(
        "--dtype",
        choices=("float64", "float32"),
        default="float64",
        help="of the arithmetic; float32 is refused if it would spoil the model (default: float64)",
    )
    parser.add_argument(
        "--tol",
        type=float,
        help="the most that float32 may change an output, as a share of its range",
    )


def run(arguments: Namespace) -> None:
    """Write the files, over an earlier export but never over other source."""
    network = load(arguments.model)
    name = arguments.output or str(Path(arguments.model).with_suffix(""))
    for path in filter(Path.exists, export_paths(name)):
        check_output(path, arguments.model)
    network.export_c(name, prefix=arguments.prefix, dtype=arguments.dtype, tol=arguments.tol)
    header, source, fortran = export_paths(name)
    show([f"Wrote {header} and {source}, and {fortran} for Fortran."])
