"""What this installation runs on, and where compilers find it."""

from cgrn._native import installed, threads
from cgrn._native.evaluator import instruction_set


def get_include() -> str:
    """Return the folder that holds ``cgrn.h``."""
    return str(installed.INCLUDE)


def show_config() -> None:
    """Print the version, the instruction set in use and the number of threads.

    The environment variables ``CGRN_ISA`` (scalar, avx2, avx512 or neon) and ``CGRN_NUM_THREADS``
    override the last two. Both are read when cgrn is imported.
    """
    from cgrn import __version__

    print(f"cgrn {__version__}")
    print(f"instruction set: {instruction_set()}")
    print(f"threads: {threads.n_threads()}")
