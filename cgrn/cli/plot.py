"""Draw a model, or its fit to a table, as PNG, SVG or PDF."""

import io
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from cgrn._native.types import Array
from cgrn.cli import grid, options
from cgrn.cli.layout import matches
from cgrn.extras import needs_extra
from cgrn.model.axes import input_names
from cgrn.model.files import write_atomically
from cgrn.model.inputs import names_or_default
from cgrn.model.network import Network

_KINDS = ("curve", "surface", "slices", "components", "predicted")
_ONLY_FOR = {name: ["surface"] for name in ("cmap", "levels", "no_blank", "no_centers")} | {
    "at": ["surface", "slices"],
    "residuals": ["components"],
}
_FORMATS = ("png", "svg", "pdf")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s model [table] -o FILE [options]"
    options.add_model(parser)
    parser.add_argument("table", nargs="?", help="samples, for a curve, components or predicted")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the picture")
    parser.add_argument(
        "--kind",
        choices=_KINDS,
        help="default: a curve for one input; else predicted with a table; else a surface for two "
        "inputs, and slices for more",
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="the output to draw, if there are several"
    )
    options.add_columns(parser, "--along", "the two inputs of a surface, or those to slice along")
    options.add_columns(parser, "--inputs", "in the model's order (default: the model's names)")
    grid.add_held(parser)
    parser.add_argument(
        "--residuals", action="store_true", help="add partial residuals to components"
    )
    group = parser.add_argument_group("a surface")
    group.add_argument("--cmap", help="one of Matplotlib's colour maps, such as RdBu_r")
    group.add_argument(
        "--levels", nargs="+", type=float, metavar="N", help="how many contours, or their values"
    )
    group.add_argument("--no-blank", action="store_true", help="draw outside the data too")
    group.add_argument("--no-centers", action="store_true", help="do not mark the centres")
    options.add_dialect(parser)


def run(arguments: Namespace) -> None:
    """Draw in memory, with no window, and then write the file."""
    file_format = Path(arguments.output).suffix[1:].lower()
    if file_format not in _FORMATS:
        arguments.misuse("the picture's name must end in .png, .svg or .pdf")
    has_table = arguments.table is not None
    if arguments.kind in ("components", "predicted") and not has_table:
        arguments.misuse(f"--kind {arguments.kind} needs a table")
    if arguments.kind in ("surface", "slices") and has_table:
        arguments.misuse(f"--kind {arguments.kind} takes no table")
    if arguments.along and (has_table or arguments.kind == "curve"):
        arguments.misuse("--along is for a surface or slices, which take no table")
    network, names = options.load_named(arguments)
    options.check_output(arguments.output, arguments.model, arguments.table)
    along = _choose_inputs(network, arguments.along)
    n_drawn = len(along) or network.n_inputs
    default = "predicted" if has_table else "surface" if n_drawn == 2 else "slices"
    kind = arguments.kind or ("curve" if network.n_inputs == 1 else default)
    output, target = _choose_output(network, arguments.target)

    settings = _settings(arguments, kind, input_names(network))

    samples: list[Array] = []
    if has_table:
        from cgrn.cli.queries import read_measured

        if kind == "components" and not arguments.residuals:
            target = None
        elif target is None:
            raise ValueError("The model's output has no name. Give its column with --target.")
        samples = [
            part for part in read_measured(arguments, network, names, target) if part is not None
        ]

    with needs_extra("plot"):
        from matplotlib import pyplot
    from cgrn import plot

    pyplot.switch_backend("agg")
    draw = getattr(plot, "predicted_against_actual" if kind == "predicted" else kind)
    chosen = {"inputs": along} if along and kind != "curve" else {}
    draw(network, *samples, output=output, **chosen, **settings)
    picture = io.BytesIO()
    pyplot.savefig(picture, format=file_format, dpi=150, bbox_inches="tight")
    pyplot.close()
    write_atomically({arguments.output: picture.getvalue()})


def _settings(arguments: Namespace, kind: str, names: list[str]) -> dict[str, Any]:
    """Return the arguments that only some kinds of plot take."""
    for name, kinds in _ONLY_FOR.items():
        if getattr(arguments, name) and kind not in kinds:
            arguments.misuse(f"--{name.replace('_', '-')} is for --kind {' or '.join(kinds)}")
    settings: dict[str, Any] = {}
    if arguments.at:
        settings["at"] = grid.by_input(arguments.at, names, "--at")
    if kind == "surface":
        settings |= {"blank": not arguments.no_blank, "centers": not arguments.no_centers}
        settings["cmap"] = arguments.cmap
    if levels := arguments.levels:
        settings["levels"] = int(levels[0]) if len(levels) == 1 and levels[0] % 1 == 0 else levels
    return settings


def _choose_inputs(network: Network, along: list[str]) -> list[int]:
    names = input_names(network)
    found = [matches(name, names) for name in along]
    if any(len(positions) != 1 for positions in found):
        raise ValueError(f"Choose among the model's inputs with --along: {', '.join(names)}.")
    return [positions[0] for positions in found]


def _choose_output(network: Network, target: str | None) -> tuple[int, str | None]:
    """Return the number of the output to draw, and the name of its column."""
    if network.n_outputs == 1 and not network.output_names:
        return 0, target
    names = names_or_default(network.output_names, "y", network.n_outputs)
    if network.n_outputs == 1 and not target:
        return 0, names[0]
    if target and len(found := matches(target, names)) == 1:
        return found[0], target
    fault = f"No one output is named {target!r}. " if target else ""
    raise ValueError(f"{fault}Choose one of the model's outputs with --target: {', '.join(names)}.")
