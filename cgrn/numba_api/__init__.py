"""A `Network` inside ``numba.njit`` functions. Numba loads this itself, through an entry point."""

from importlib import import_module

from cgrn.extras import needs_extra


def register() -> None:
    """Teach Numba the type of a network, and its methods."""
    with needs_extra("numba"):
        import_module("cgrn.numba_api.methods")
