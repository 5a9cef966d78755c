"""The table of kernels. Their formulas are in kernels.h and units.h of src_c/runtime.

Signs make each kernel matrix positive definite on coefficients that annihilate the polynomials
of `min_degree`. The wrong sign would put poles at positive values of the smoothing.
"""

from typing import NamedTuple

from cgrn._native.evaluator import MAX_DEGREE

# The values of cgrn_family.
_ODD_POWER, _LOG_POWER, _ANALYTIC = 0, 1, range(2, 6)
# The values of cgrn_kind.
RADIAL, TENSOR, UNITS, SPLINE = range(4)


class Kernel(NamedTuple):
    """What fitting needs to know about a kernel."""

    name: str
    family: int
    order: int = 0
    min_degree: int = -1
    kind: int = RADIAL

    @property
    def default_degree(self) -> int:
        """The least degree that the kernel needs, and at least a constant."""
        return max(self.min_degree, 0)

    @property
    def has_width(self) -> bool:
        """False for splines, where a change of scale only amounts to a change of smoothing."""
        return self.kind != RADIAL or self.family > _LOG_POWER

    @property
    def is_analytic(self) -> bool:
        """Whether a radial kernel is smooth to every order at its centre."""
        return self.family in _ANALYTIC

    @property
    def power(self) -> int:
        """For a spline, the power of r."""
        return 2 * self.order + (self.family == _ODD_POWER)


def _spline(power: int, name: str) -> Kernel:
    return Kernel(name, _ODD_POWER if power % 2 else _LOG_POWER, power // 2, power // 2)


_SPLINE_NAMES = {1: "linear", 2: "thin_plate_spline", 3: "cubic", 5: "quintic"}
_MAX_POWER = 2 * MAX_DEGREE + 1
_SPLINES = {
    f"duchon_{power}": _spline(power, _SPLINE_NAMES.get(power, f"duchon_{power}"))
    for power in range(1, _MAX_POWER + 1)
}
_NAMED = [
    *(_SPLINES[f"duchon_{power}"] for power in _SPLINE_NAMES),
    Kernel("multiquadric", 2, min_degree=0),
    Kernel("inverse_multiquadric", 3),
    Kernel("inverse_quadratic", 4),
    Kernel("gaussian", 5),
    Kernel("exponential", 6),
    Kernel("matern32", 7),
    Kernel("matern52", 8),
]
_BY_NAME = {kernel.name: kernel for kernel in _NAMED} | _SPLINES
UNIT_NAMES = ("gaussian", "sigmoid", "abs", "ramp", "linear_sigmoid", "bump")
_BY_KIND = {
    RADIAL: _BY_NAME,
    TENSOR: {
        kernel.name: kernel._replace(kind=TENSOR) for kernel in _NAMED if kernel.min_degree < 0
    },
    UNITS: {name: Kernel(name, family, kind=UNITS) for family, name in enumerate(UNIT_NAMES)},
    SPLINE: {"spline": Kernel("spline", 0, kind=SPLINE)},
}
BY_CODE = {
    (kernel.kind, kernel.family, kernel.order): kernel
    for table in _BY_KIND.values()
    for kernel in table.values()
}


def get_kernel(name: str, kind: int = RADIAL) -> Kernel:
    """Look a kernel up by its name, in any letter case, among those for one kind of term."""
    table = _BY_KIND[kind]
    kernel = table.get(name.lower()) if isinstance(name, str) else None
    if kernel is None:
        names = ", ".join(repr(known) for known in table if known not in _SPLINES)
        others = f", or 'duchon_1' to 'duchon_{_MAX_POWER}'" if kind == RADIAL else ""
        raise ValueError(f"`kernel` must be one of {names}{others}; got {name!r}.")
    return kernel


def duchon(order: int, dimension: int) -> str:
    """Return the name of the kernel of Duchon's spline of a given order.

    That spline minimises the integral of the squared derivatives of `order` over `dimension`
    inputs. Its kernel is r^p for odd p = 2 order - dimension, and r^p ln r for even p, up to sign.
    Its null space has degree ``order - 1``: pass that as `degree`, since the default is the least
    degree that the kernel needs, which in three dimensions and more is lower.

    >>> duchon(2, 2), duchon(3, 2)
    ('thin_plate_spline', 'duchon_4')
    """
    if dimension < 1 or 2 * order <= dimension:
        raise ValueError(
            f"A Duchon spline needs 2 * order > dimension > 0; got order {order} "
            f"in dimension {dimension}."
        )
    return get_kernel(f"duchon_{2 * order - dimension}").name
