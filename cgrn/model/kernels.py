"""The table of kernels. Their formulas are in kernels.h and terms/ of src_c/runtime.

Signs make each kernel matrix positive definite on coefficients that annihilate the polynomials
of `min_degree`. The wrong sign would put poles at positive values of the smoothing.
"""

from math import inf
from typing import NamedTuple

from cgrn._native.evaluator import MAX_DEGREE
from cgrn.errors import InputError

# The numbers of src_c/runtime/terms/kinds.h.
RADIAL, TENSOR, UNITS, SPLINE, LAYERS = 0, 1, 2, 3, 4


class Family(NamedTuple):
    """What is declared of a family of kernels, for order 0.

    Each further order multiplies the kernel by -r^2.
    """

    name: str
    smoothness: float  # how many of its derivatives are continuous everywhere
    sign: int = 1  # the factor on its textbook formula
    min_degree: int = -1
    support: float = inf  # it is exactly 0 from this distance on
    power: int | None = None  # p, if G(s r) = s^p G(r) up to a polynomial; else it has a width
    is_positive: bool = False


# By their numbers in the file format.
_RADIAL_FAMILIES = {
    0: Family("odd_power", 0, sign=-1, min_degree=0, power=1),
    1: Family("log_power", -1, sign=-1, min_degree=0, power=0),
    2: Family("multiquadric", inf, sign=-1, min_degree=0),
    3: Family("inverse_multiquadric", inf, is_positive=True),
    4: Family("inverse_quadratic", inf, is_positive=True),
    5: Family("gaussian", inf, is_positive=True),
    6: Family("exponential", 0, is_positive=True),
    7: Family("matern32", 2, is_positive=True),
    8: Family("matern52", 4, is_positive=True),
}
_FAMILIES = {
    RADIAL: _RADIAL_FAMILIES,
    TENSOR: {number: family for number, family in _RADIAL_FAMILIES.items() if family.is_positive},
    UNITS: {
        0: Family("gaussian", inf, is_positive=True),
        1: Family("sigmoid", inf, is_positive=True),
        2: Family("abs", 0),
        3: Family("ramp", 0),
        4: Family("linear_sigmoid", 0),
        5: Family("bump", 0, support=1),
    },
    SPLINE: {0: Family("spline", -1)},  # its pieces need not join
    LAYERS: {0: Family("algebraic_sigmoid", inf), 1: Family("multiquadric", inf, is_positive=True)},
}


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
    def smoothness(self) -> float:
        """How many of its derivatives are continuous everywhere; inf if all are."""
        return self._declared.smoothness + 2 * self.order

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, on its textbook formula."""
        return -self._declared.sign if self.order % 2 else self._declared.sign

    @property
    def support(self) -> float:
        """The distance from which it is exactly 0; inf if there is none."""
        return self._declared.support

    @property
    def has_width(self) -> bool:
        """False for splines, where a change of scale only amounts to a change of smoothing."""
        return self._declared.power is None

    @property
    def power(self) -> int:
        """For a spline, p in its scaling law G(s r) = s^p G(r) + a polynomial; else 0."""
        return (self._declared.power or 0) + 2 * self.order

    @property
    def is_analytic(self) -> bool:
        """Whether it is smooth to every order."""
        return self.smoothness == inf

    @property
    def _declared(self) -> Family:
        return _FAMILIES[self.kind][self.family]


def _with_width(kind: int) -> dict[str, Kernel]:
    return {
        family.name: Kernel(family.name, number, 0, family.min_degree, kind)
        for number, family in _FAMILIES[kind].items()
        if family.power is None
    }


def _spline(power: int) -> Kernel:
    order = power // 2
    number, family = next(item for item in _RADIAL_FAMILIES.items() if item[1].power == power % 2)
    name = _SPLINE_NAMES.get(power, f"duchon_{power}")
    return Kernel(name, number, order, family.min_degree + order)


_SPLINE_NAMES = {1: "linear", 2: "thin_plate_spline", 3: "cubic", 5: "quintic"}
_MAX_POWER = 2 * MAX_DEGREE + 1
_SPLINES = {f"duchon_{power}": _spline(power) for power in range(1, _MAX_POWER + 1)}
_BY_KIND = {kind: _with_width(kind) for kind in _FAMILIES}
_BY_KIND[RADIAL] = (
    {name: _spline(power) for power, name in _SPLINE_NAMES.items()} | _BY_KIND[RADIAL] | _SPLINES
)
UNIT_NAMES = tuple(_BY_KIND[UNITS])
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
        raise InputError(f"{{kernel}} must be one of {names}{others}; got {{got!r}}.", got=name)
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


# What a search for the kernel tries: from analytic functions to those with kinks.
USUAL_KERNELS = tuple(map(get_kernel, ("matern52", "gaussian", "matern32", "exponential")))
