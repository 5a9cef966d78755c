"""Print what a compiler needs to use the C runtime; with no option, describe this installation."""

import shlex
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from cgrn._native import installed
from cgrn.config import show_config

_IS_WINDOWS = sys.platform == "win32"

# Each option's help, and what it prints.
_FLAGS = {
    "--cflags": ("compiler flags", [f"-I{installed.INCLUDE}"]),
    "--libs": ("linker flags", [str(installed.LIBRARY), *([] if _IS_WINDOWS else ["-lm"])]),
}
_PATHS = {
    "--cmake-dir": ("the value for cgrn_DIR", installed.CMAKE_DIR),
    "--fortran-module": ("the source of the Fortran module", installed.FORTRAN_MODULE),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.set_defaults(flags=[], paths=[])
    for dest, options in (("flags", _FLAGS), ("paths", _PATHS)):
        for option, (summary, value) in options.items():
            parser.add_argument(option, action="append_const", dest=dest, const=value, help=summary)


def run(arguments: Namespace) -> None:
    """Print the flags on one line, quoted for a shell, and then each path as it is."""
    words = [word for flags in arguments.flags for word in flags]
    if words:
        print(subprocess.list2cmdline(words) if _IS_WINDOWS else shlex.join(words))
    for path in arguments.paths:
        print(path)
    if not words and not arguments.paths:
        show_config()
