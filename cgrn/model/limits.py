"""What the kinds of a network's columns forbid. The C reader checks the same, with no words."""

import numpy as np

from cgrn._native.evaluator import MAX_INPUTS
from cgrn._native.types import Array
from cgrn.errors import InputError
from cgrn.model.kinds import Category, Kinds, Log, Periodic, Sphere
from cgrn.model.transforms import is_cartesian, owners, width

# The numbers that C keeps on its stack for one query.
_ROOM = 2 * MAX_INPUTS


def check_box(inputs: Kinds, lower: Array, upper: Array) -> None:
    """Raise if clipping a query to the box could give it a value that its kind forbids."""
    for j, (kind, least, most) in enumerate(zip(inputs, lower, upper, strict=False)):
        if kind == "log" and not least >= np.finfo(np.float64).tiny:
            raise ValueError(
                f"Input {j} is logarithmic, so its domain must be positive; it starts at {least}."
            )
        if isinstance(kind, Sphere) and j == kind.latitude and max(-least, most) > 90:
            raise ValueError(
                f"Input {j} is a latitude, so its domain must be within -90 to 90; "
                f"it is from {least} to {most}."
            )
        if isinstance(kind, Category) and (least > kind.codes[0] or most < kind.codes[-1]):
            raise ValueError(
                f"Input {j} is a category, so its domain must hold all its codes, "
                f"{kind.codes[0]:g} to {kind.codes[-1]:g}; it is from {least} to {most}."
            )


def _n_partials(inputs: Kinds) -> int:
    """Return the number of derivatives of a feature by an input that C keeps."""
    if all(isinstance(kind, str | Log) for kind in inputs):
        return 0
    return sum(
        width(kind, j) * (1 + is_cartesian(kind))
        for j, kind in enumerate(inputs)
        if not isinstance(kind, Category)
    )


def rooms(inputs: Kinds, outputs: Kinds) -> tuple[int, int]:
    """Return the scratch that C's transforms need for a value, and for derivatives."""
    d, n_features, n_sums = len(inputs), len(owners(inputs)), len(owners(outputs))
    apart = n_sums * (n_sums > len(outputs))
    return n_features + apart, n_features + _n_partials(inputs) + apart * (1 + d + d * d)


def check_room(inputs: Kinds, outputs: Kinds) -> None:
    """Raise unless C has room on its stack for the transforms of a query."""
    d, n_features = len(inputs), len(owners(inputs))
    needed = n_features + rooms(inputs, ())[1]
    if needed > _ROOM:
        widest = max(range(d), key=lambda j: width(inputs[j], j))
        raise InputError(
            f"The inputs make {n_features} features, which is more than a network takes; "
            f"input {{columns}} alone makes {width(inputs[widest], widest)}.",
            ["merge the rare levels of a category", "leave inputs out"],
            columns=[widest],
        )
    if any(isinstance(kind, Periodic) for kind in outputs):
        most = (_ROOM - needed) // (1 + d + d * d)
        if len(owners(outputs)) > most:
            raise InputError(
                f"With {d} inputs and a periodic output, a network has at most {most} outputs, "
                f"of which a periodic one counts twice; these count {len(owners(outputs))}.",
                ["fit fewer outputs at a time", "fit the cosine and the sine as two outputs"],
            )
