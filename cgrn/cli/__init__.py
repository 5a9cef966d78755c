"""The command line. Each subcommand is a module with a docstring, `add_arguments` and `run`."""

import argparse
from collections.abc import Sequence

from cgrn.cli import config

_COMMANDS = {"config": config}


def main(argv: Sequence[str] | None = None) -> None:
    """Run the subcommand that the arguments name."""
    parser = argparse.ArgumentParser(prog="python -m cgrn")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary = module.__doc__
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    _COMMANDS[arguments.command].run(arguments)
