"""What a pickle holds: options, arrays and networks' bytes, with a version, and no inner class.

A change to what is written needs a new `VERSION`, and a step in `cgrn.migration`.
"""

from typing import Any, ClassVar

import numpy as np

from cgrn import migration
from cgrn.bases.kernels import AnyKernel, KernelSum
from cgrn.model.kernels import get_kernel

VERSION = 2
State = dict[str, Any]
Codecs = dict[str, Any]  # by attribute: how it is stored, and how it is loaded


def store_kernel(kernel: AnyKernel) -> State:
    """Return a kernel, or a sum of them, as plain state."""
    if not isinstance(kernel, KernelSum):
        return {"name": kernel.name, "kind": kernel.kind}
    summands = [(store_kernel(summand), A) for summand, A in kernel.summands]
    return {"name": kernel.name, "summands": summands, "theta": kernel.theta}


def load_kernel(state: State) -> Any:
    """Undo `store_kernel`."""
    if "summands" not in state:
        return get_kernel(**state)
    summands = tuple((load_kernel(summand), A) for summand, A in state["summands"])
    return KernelSum(state["name"], summands, state["theta"], is_tunable=False)


def _aligned(value: Any) -> Any:
    """Return it with every array where C can read it. Buffers that come apart may lie anywhere."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if type(value) is dict:
        return {key: _aligned(item) for key, item in value.items()}
    return type(value)(map(_aligned, value)) if type(value) in (list, tuple) else value


class PlainPickling:
    """Pickles an object as plain state. Goes before `BaseEstimator`."""

    _CODECS: ClassVar[Codecs]  # all other attributes are plain already

    def __getstate__(self) -> State:
        codecs = self._CODECS
        stored = {k: codecs[k][0](v) if k in codecs else v for k, v in vars(self).items()}
        return stored | {"_version": VERSION}

    def __setstate__(self, state: State) -> None:
        if state.get("_version", 0) > VERSION:
            raise ValueError("This pickle is from a newer release of cgrn. Upgrade to open it.")
        state = _aligned(migration.upgraded(state))
        state.pop("_version", None)
        codecs = self._CODECS
        vars(self).update({k: codecs[k][1](v) if k in codecs else v for k, v in state.items()})
