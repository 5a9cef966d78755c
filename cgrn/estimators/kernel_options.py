"""From the `kernel` option to what fitting works with."""

from typing import Any

import numpy as np

from cgrn._native.types import Array
from cgrn.bases.kernels import AnyKernel, KernelSum
from cgrn.estimators import arguments
from cgrn.model.composites import AdditiveKernel, SumKernel, TensorKernel
from cgrn.model.inputs import as_metric, finite_array
from cgrn.model.kernels import RADIAL, TENSOR, UNITS, Kernel, get_kernel


def read_kernel(option: Any, n_axes: int) -> AnyKernel:
    """Return the kernel that a name or a composite stands for, on this many axes."""
    if isinstance(option, TensorKernel):
        return get_kernel(option.factor, TENSOR)
    if isinstance(option, AdditiveKernel):
        kernel = get_kernel(option.component, UNITS if option.component == "sigmoid" else RADIAL)
        summands = [(kernel, row[None]) for row in np.eye(n_axes)]
        return _sum(f"additive {kernel.name}", summands, option.theta)
    if isinstance(option, SumKernel):
        names = (
            [option.kernel] * len(option.metrics)
            if isinstance(option.kernel, str)
            else option.kernel
        )
        if len(names) != len(option.metrics) or not len(names):
            raise ValueError("A SumKernel needs some `metrics`, and one `kernel` or one for each.")
        pairs = zip(names, option.metrics, strict=True)
        summands = [(get_kernel(name), as_metric(A, n_axes, "metrics").copy()) for name, A in pairs]
        return _sum("summed", summands, option.theta)
    return get_kernel(option)


def _sum(name: str, summands: list[tuple[Kernel, Array]], theta: Any) -> KernelSum:
    count = len(summands)
    if isinstance(theta, str):
        arguments.choice("theta", theta, ["auto"], "numbers")
        return KernelSum(name, tuple(summands), np.ones(count), is_tunable=count > 1)
    weights = finite_array(theta, "theta")
    if weights.shape not in ((1,), (count,)) or weights.min() < 0 or not weights.any():
        raise ValueError(f"`theta` must be one positive number, or {count}; got {theta!r}.")
    return KernelSum(name, tuple(summands), np.full(count, weights), is_tunable=False)
