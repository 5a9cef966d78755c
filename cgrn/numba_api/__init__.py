"""A `Network` inside ``numba.njit`` functions. Numba loads this itself, through an entry point."""

from importlib import import_module


def register() -> None:
    """Teach Numba the type of a network, and its methods."""
    import_module("cgrn.numba_api.methods")
