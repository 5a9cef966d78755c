"""Kernels made of others, for `RegularizationNetwork`.

They act on z = epsilon W (x - origin), as a radial kernel does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class TensorKernel:
    """The product over axes of a one-dimensional kernel (eq. 6 of the memo).

    The factor must be positive definite. "exponential" gives exp(-|z|_1).
    """

    factor: str = "exponential"


@dataclass(frozen=True)
class AdditiveKernel:
    """The sum over axes of theta times a one-dimensional kernel (eq. 8, 13 and 17 of the memo).

    `theta` is a number, one number for each axis, or "auto" to choose them by cross-validation.
    The component may also be "sigmoid", which defines no roughness and needs ``solver="pinv"``.
    """

    component: str = "gaussian"
    theta: str | ArrayLike = "auto"


@dataclass(frozen=True)
class SumKernel:
    """The sum of theta G(|A z|) over several metrics A (eq. 12 of the memo).

    Each metric is a number, a diagonal or a matrix. `kernel` is one name, or one for each metric;
    `theta` is as in `AdditiveKernel`.
    """

    metrics: Sequence[ArrayLike]
    kernel: str | Sequence[str] = "gaussian"
    theta: str | ArrayLike = 1.0
