"""How compiled code holds a network, and how one gets there and back."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import (
    NativeValue,
    box,
    make_attribute_wrapper,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from cgrn.model.network import Network

# The attributes of a Network that compiled code can read too, by their fields in its struct.
_INTEGERS = {"address": "_address", "n_inputs": "n_inputs", "n_outputs": "n_outputs"}

# Machine code holds the addresses of the globals it was compiled with, and is never unloaded.
_FROZEN: dict[int, Network] = {}


class NetworkType(types.Type):
    """The Numba type of a network. Sizes are not part of it, so a new network compiles nothing."""

    def __init__(self, is_scalar: bool) -> None:
        self.is_scalar = is_scalar
        super().__init__(f"cgrn.Network({'scalar' if is_scalar else 'vector'})")


@typeof_impl.register(Network)
def _typeof(network: Network, context: Any) -> NetworkType:
    return NetworkType(is_scalar=not network.output_shape)


@register_model(NetworkType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, network_type: NetworkType) -> None:
        # Numba counts references to `meminfo`, which holds one to `owner`, the Python object.
        members = [("meminfo", types.MemInfoPointer(types.voidptr)), ("owner", types.pyobject)]
        super().__init__(manager, network_type, members + [(n, types.intp) for n in _INTEGERS])


for _field, _name in _INTEGERS.items():
    make_attribute_wrapper(NetworkType, _field, _name)


@unbox(NetworkType)
def _unbox(network_type: NetworkType, owner: Any, c: Any) -> NativeValue:
    native = cgutils.create_struct_proxy(network_type)(c.context, c.builder)
    for field, name in _INTEGERS.items():
        attribute = c.pyapi.object_getattr_string(owner, name)
        with c.builder.if_then(cgutils.is_not_null(c.builder, attribute)):
            setattr(native, field, c.unbox(types.intp, attribute).value)
            c.pyapi.decref(attribute)
    native.owner = owner
    native.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(cgutils.voidptr_t(None), owner)
    return NativeValue(native._getvalue(), is_error=c.pyapi.c_api_error())


@box(NetworkType)
def _box(network_type: NetworkType, value: Any, c: Any) -> Any:
    owner = cgutils.create_struct_proxy(network_type)(c.context, c.builder, value).owner
    c.pyapi.incref(owner)
    c.context.nrt.decref(c.builder, network_type, value)
    return owner


@lower_constant(NetworkType)
def _freeze(context: Any, builder: Any, network_type: NetworkType, network: Network) -> Any:
    _FROZEN[id(network)] = network
    native = cgutils.create_struct_proxy(network_type)(context, builder)
    # Declaring an address also keeps Numba from caching this code on disk.
    native.owner = context.add_dynamic_addr(builder, id(network), info="cgrn.Network")
    native.address = builder.ptrtoint(
        context.add_dynamic_addr(builder, network._address, info="cgrn_network"), cgutils.intp_t
    )
    native.n_inputs = cgutils.intp_t(network.n_inputs)
    native.n_outputs = cgutils.intp_t(network.n_outputs)
    return native._getvalue()
