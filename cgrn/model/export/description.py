"""The comment that describes an exported model, for any language."""

from collections.abc import Callable, Sequence

from cgrn.model.core import NetworkCore
from cgrn.model.export.literals import in_comment
from cgrn.model.export.precision import Rounding
from cgrn.model.kinds import Category, list_codes
from cgrn.model.kinds import describe as describe_kind


def describe(
    network: NetworkCore, rounding: Rounding | None, element: Callable[[str, int], str]
) -> list[str]:
    """Return lines that list the variables and the tests. `element` writes such as x[0]."""

    def entries(array: str, count: int, names: Sequence[str] | None) -> list[str]:
        return [
            f"  {element(array, k)}" + (f"  {in_comment(names[k])}" if names else "")
            for k in range(count)
        ]

    inputs = entries("x", network.n_inputs, network.input_names)
    width = max(map(len, inputs))
    ranges = zip(inputs, network.domain.lower.tolist(), network.domain.upper.tolist(), strict=True)
    variables = [f"{entry:{width}}  from {lower!r} to {upper!r}" for entry, lower, upper in ranges]
    variables += entries("y", network.n_outputs, network.output_names)
    sides = [(network.inputs, j) for j in range(network.n_inputs)]
    sides += [(network.outputs, k) for k in range(network.n_outputs)]
    lines = []
    for line, (kinds, column) in zip(variables, sides, strict=True):
        kind = kinds[column]
        lines.append(line if kind == "linear" else f"{line}  ({describe_kind(kinds, column)})")
        if isinstance(kind, Category):
            lines += [f"      {entry}" for entry in list_codes(kind, in_comment)]
    if network.has_transforms:
        lines.append("The model makes any transforms itself: x and y are in your units.")
    if any(isinstance(kind, Category) for kind in network.inputs):
        lines.append("A category takes the codes listed; any other number gives NaN.")
    outputs = [element("y", k) for k in range(network.n_outputs)]
    if network.accuracy:
        lines += ["", *network.accuracy.describe(outputs)]
    if rounding:
        lines += ["", f"At {rounding.n_points:,} points, float32 differed from float64 by at most:"]
        lines += [f"  {y}  {worst:.2e}" for y, worst in zip(outputs, rounding.worst, strict=True)]
    return lines
