"""Describe a model: its size, its inputs with their ranges, its outputs and its tested errors."""

from argparse import ArgumentParser, Namespace

from cgrn.cli.options import add_model
from cgrn.cli.terminal import show
from cgrn.model.kinds import Category, describe, list_codes
from cgrn.model.network import load


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_model(parser)


def run(arguments: Namespace) -> None:
    """List the inputs and outputs in the order in which C takes them."""
    network = load(arguments.model)
    lower, upper, _, normals = network.domain
    show(["network:", network.summary], ["outside:", network.outside])
    inputs = network.input_names or ["(no name)"] * network.n_inputs
    outputs = network.output_names or ["(no name)"] * network.n_outputs
    rows = [[f"x[{j}]", name, f"{lower[j]} to {upper[j]}"] for j, name in enumerate(inputs)]
    rows += [[f"y[{k}]", name, ""] for k, name in enumerate(outputs)]
    if network.has_transforms:
        sides = network.inputs, network.outputs
        kinds = [describe(side, column) for side in sides for column in range(len(side))]
        rows = [[*row, kind] for row, kind in zip(rows, kinds, strict=True)]
    show(*rows)
    for j, kind in enumerate(network.inputs):
        if isinstance(kind, Category):
            show([f"The codes of x[{j}] are {', '.join(list_codes(kind, repr))}."])
    if len(normals):
        spanned = network.n_inputs - len(normals)
        show([f"The samples span only {spanned} of the {network.n_inputs} dimensions."])
    show([f"A call from C takes about {network.cost:,.0f} ns."])
    if network.accuracy:
        places = [f"y[{k}]" for k in range(network.n_outputs)]
        show(*([line] for line in network.accuracy.describe(places)))
