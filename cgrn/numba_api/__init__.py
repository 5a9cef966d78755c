"""A `Network` inside ``numba.njit`` functions. Numba loads this itself, through an entry point."""

from importlib import import_module

from cgrn.extras import needs_extra
from cgrn.model.network import Network


def register() -> None:
    """Teach Numba the type of a network, and its methods."""
    with needs_extra("numba"):
        import_module("cgrn.numba_api.methods")


def type_of(network: Network) -> object:
    """Return the Numba type of a network, even before Numba's first compilation."""
    register()
    representation = import_module("cgrn.numba_api.representation")
    return representation.NetworkType(is_scalar=not network.output_shape)
