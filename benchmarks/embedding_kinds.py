"""What each kind of column adds to a call, beside the same transform written by hand with libm."""

import tempfile
from pathlib import Path

import cgrn
from benchmarks.embedding_calls import LOOPS, Program, race, random_layers
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Category, Kinds, Log, Periodic, Sphere
from cgrn.model.parts import Domain

LINEAR = ("linear",)
# The first inputs' kinds and bounds, and the output's kind; in the order of by_hand.c.
CASES = {
    "periodic input": ((Periodic(360),), [(0, 360)], "linear"),
    "sphere": ((Sphere(0, 1),) * 2, [(-180, 180), (-90, 90)], "linear"),
    "category of 5": ((Category(tuple("abcde")),), [(0, 4)], "linear"),
    "shifted log": ((Log(1, 0.5),), [(0, 9)], "linear"),
    "bounded output": ((), [], Bounded(-1, 1)),
    "periodic output": ((), [], Periodic(360, -180)),
}


def layers_of(first: Kinds, bounds: list, output: object) -> cgrn.Network:
    """Return two layers of 16 units on four inputs."""
    inputs, outputs = first + LINEAR * (4 - len(first)), (output,)
    bare = random_layers(len(transforms.owners(inputs)), (16, 16), len(transforms.owners(outputs)))
    domain = Domain.from_bounds(bounds + [(0, 1)] * (4 - len(first)), 4)
    return cgrn.Network(bare.polynomial, bare.terms, domain, inputs=inputs, outputs=outputs)


def by_hand(folder: Path, network: cgrn.Network, kind: int) -> Program:
    """Return the program that wraps the export of the network's bare sums."""
    program = Program(folder, network)
    source = network._bare.export_c(folder / "bare")[1]
    return program.link("-DPLAIN", f"-DKIND={kind}", "-I.", LOOPS / "by_hand.c", source)


def main() -> None:
    """Print nanoseconds for an independent call."""
    print(f"{'':16}{'bare':>8}{'export':>8}{'by hand':>8}{'linked':>8}{'Jacobian':>9}{'cost':>8}")
    for number, (name, case) in enumerate(CASES.items()):
        network = layers_of(*case)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            programs = [
                Program(folder / "bare", network._bare).exported(),
                Program(folder / "export", network).exported(),
                by_hand(folder / "hand", network, number),
                Program(folder / "linked", network).linked(),
            ]
            times = race(programs)
        calls = "".join(f"{own['independent']:8.1f}" for own in times)
        print(f"{name:16}{calls}{times[1]['Jacobian']:9.1f}{network.cost:8.1f}", flush=True)
