"""The command line. Each subcommand is a module with a docstring, `add_arguments` and `run`.

A subcommand imports polars, scikit-learn or Matplotlib only when it runs, so that the others start
quickly and need no extra. A table passes through these modules:

    sources, workbooks   a file or standard input, as text or as Parquet's columns
    layout, lines        where the names and the rows are, and what separates cells
    blocks, text_reader  cells, block by block, and the checks of their rows
    reading              either format, whole or in batches
    tables, cells        a column as numbers or times, spelled as `numbers` says
    samples, queries     what an estimator is fitted to, and what a model is evaluated at
    writing              predictions, in the format of a file's ending
"""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from cgrn import __version__
from cgrn.cli import config, export, fit, grid, info, plot, predict
from cgrn.cli.terminal import tell
from cgrn.extras import needs_extra

_COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (fit, predict, grid, info, export, plot, config)
}
# A shell reports a process that a signal ended as 128 plus the signal's number.
_FAILED, _INTERRUPTED, _BROKEN_PIPE = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand that the arguments name, and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), needs_extra("cli"):
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            _COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        tell("interrupted")
        return _INTERRUPTED
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        tell(f"error: {_explain(error)}")
        return _FAILED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cgrn", description="Fit a smooth model to a table, and use it."
    )
    parser.add_argument("--version", action="version", version=f"cgrn {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(misuse=command.error)
        module.add_arguments(command)
    return parser


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Not enough memory. {error}".strip()
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"Unexpected {error!r}. For its traceback, run the command as `python -X dev -m cgrn`."


def _drop_unwritable_output() -> None:
    """Python would try once more as it exits, and print the failure."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
