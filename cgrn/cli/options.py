"""The options that several subcommands share, and their checks."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cgrn.cli.layout import matches
from cgrn.cli.numbers import MARKS
from cgrn.model.files import StrPath
from cgrn.model.network import Network, load


def add_model(parser: ArgumentParser) -> None:
    """Declare the model to read."""
    parser.add_argument("model", help="a .cgrn file")


def add_table(parser: ArgumentParser, summary: str) -> None:
    """Declare the table to read. `require_table` can say better than argparse why it is missing."""
    parser.add_argument("table", help=summary).required = False


def require_table(arguments: Namespace) -> None:
    """Stop if there is no table, as when a list of columns has swallowed its name."""
    if arguments.table is None:
        arguments.misuse(
            "the table is missing. Put it before the options: a word after a list of columns is "
            "taken for another column"
        )


def add_columns(
    parser: _ActionsContainer, option: str, summary: str, required: bool = False
) -> None:
    """Declare an option that takes columns' names, and may be repeated."""
    parser.add_argument(
        option,
        action="extend",
        nargs="+",
        default=[],
        required=required,
        metavar="COLUMN",
        help=summary,
    )


def add_dialect(parser: ArgumentParser) -> None:
    """Declare what a table cannot always say of itself."""
    group = parser.add_argument_group("reading the table")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 or utf-16; not guessed")
    group.add_argument("--decimal", choices=MARKS, help="the decimal mark, if it is in doubt")
    group.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add_columns(group, "--columns", "names for all the columns, if no row gives them")
    group.add_argument("--skip", type=_count, default=0, metavar="N", help="lines to pass over")
    group.add_argument("--last-line", type=_count, metavar="N", help="read no further")
    group.add_argument("--comment", metavar="MARK", help="what starts a comment, such as '#'")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


def load_named(arguments: Namespace) -> tuple[Network, list[str]]:
    """Return the model, with its inputs named by `--inputs` if given, and those names."""
    network = load(arguments.model)
    names = arguments.inputs or list(network.input_names or ())
    if len(names) != network.n_inputs and (names or arguments.table):
        fault = "" if names else ", and no names for them"
        raise ValueError(
            f"{arguments.model} has {network.n_inputs} inputs{fault}. "
            "Name a column for each, in order, with --inputs."
        )
    own = network.input_names or ()
    for position, name in enumerate(arguments.inputs):
        if (found := matches(name, own)) and position not in found:
            raise ValueError(
                f"--inputs gives {name!r} for the model's input {own[position]!r}, but the model "
                f"has an input of that name. List the columns in its order: {', '.join(own)}."
            )
    return network.replace(input_names=arguments.inputs) if arguments.inputs else network, names


def check_output(path: StrPath, *inputs: str | None) -> None:
    """Raise, before any long work, if an output cannot be written or is one of the inputs."""
    target = Path(path).resolve()
    if target.is_dir() or not os.path.basename(path):
        raise ValueError(f"Cannot write {path}: it names a folder.")
    if not target.exists() or target.is_file():  # a pipe or a device loses nothing
        if not target.parent.is_dir():
            raise ValueError(f"Cannot write {path}: its folder does not exist.")
        if not all(os.access(p, os.W_OK) for p in (target, target.parent) if p.exists()):
            raise ValueError(f"Cannot write {path}: permission denied.")
    sources = [source for source in inputs if source and source != "-"]
    if target.is_file() and (any(map(target.samefile, sources)) or _is_piped_in(target, inputs)):
        raise ValueError(f"Cannot write {path}: it is an input of this command.")


def _is_piped_in(target: Path, inputs: Sequence[str | None]) -> bool:
    with suppress(OSError):  # standard input need be no file
        return "-" in inputs and os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
    return False


def refuse_to_replace(path: StrPath, mark: bytes, kind: str) -> None:
    """Raise if there is a file at `path` whose first line lacks the mark of this kind."""
    if os.path.isfile(path) and os.path.getsize(path):
        with open(path, "rb") as stream:
            if mark not in stream.readline(2**20):
                raise not_replaced(path, kind)


def not_replaced(path: StrPath, kind: str) -> ValueError:
    """Return the error for an output that would replace a file of another kind."""
    return ValueError(f"{path} exists and is not {kind}. Remove it, or choose another name.")
