"""`Network.cost` beside measured calls, for every kind of term; it sets the costs in C."""

import tempfile
from pathlib import Path

import numpy as np

import cgrn
from benchmarks.embedding_calls import Program, on_unit_cube, race, random_layers
from cgrn.bases.cells_tables import interpolate_table
from cgrn.model.parts import RadialTerm, SplineTerm, TensorTerm, UnitsTerm


def centers(kind: type, kernel: str, count: int, d: int, q: int = 1) -> cgrn.Network:
    """Return a sum over random centres or units."""
    rng, width = np.random.default_rng(0), d + (kind is UnitsTerm)
    term = kind(kernel, np.zeros(d), np.ones(d), rng.random((count, width)), rng.random((count, q)))
    return on_unit_cube(term, d, q)


def splines(d: int, n_knots: int) -> cgrn.Network:
    """Return a sum of a random spline of each input."""
    knots, pieces = (
        np.linspace(0, 1, n_knots),
        np.random.default_rng(0).random((4 * n_knots + 4, 1)),
    )
    terms = [
        SplineTerm("spline", np.zeros(d), row[None], knots[:, None], pieces) for row in np.eye(d)
    ]
    return on_unit_cube(terms[0], d, 1).replace(terms=terms)


def cells(d: int, degree: int, q: int = 1) -> cgrn.Network:
    """Return the spline through a random table of about 4,096 points."""
    side = round(4096 ** (1 / d))
    values = np.random.default_rng(0).random((*d * [side], q))
    axes = d * [np.linspace(-0.1, 1.1, side)]  # so that no compiler drops the map
    return on_unit_cube(interpolate_table(axes, values, degree), d, q)


def with_logs(network: cgrn.Network) -> cgrn.Network:
    """Return the network with every input and output logarithmic."""
    return network.replace(inputs="log", outputs="log", bounds=network.n_inputs * [(1, np.e)])


def networks() -> dict[str, cgrn.Network]:
    """Return the networks to time, by name."""
    return {
        "a constant, 2 inputs": centers(RadialTerm, "cubic", 1, 2).replace(terms=[]),
        "16 Gaussians, 2 inputs": centers(RadialTerm, "gaussian", 16, 2),
        "256 Gaussians, 8 inputs": centers(RadialTerm, "gaussian", 256, 8),
        "1024 thin plates, 2 inputs": centers(RadialTerm, "thin_plate_spline", 1024, 2),
        "1024 cubics, 3 -> 3": centers(RadialTerm, "cubic", 1024, 3, 3),
        "128 products, 3 inputs": centers(TensorTerm, "matern32", 128, 3),
        "128 sigmoids, 8 inputs": centers(UnitsTerm, "sigmoid", 128, 8),
        "8 splines of 20 knots": splines(8, 20),
        "layers 2-8-8-1": random_layers(2, (8, 8)),
        "layers 6-16-16-1": random_layers(6, (16, 16)),
        "layers 6-16-16-3": random_layers(6, (16, 16), 3),
        "layers 8-24-24-24-1": random_layers(8, (24, 24, 24)),
        "layers 8-32-32-1": random_layers(8, (32, 32)),
        "layers 20-64-64-1": random_layers(20, (64, 64)),
        "layers 3-32-32-50, logs": with_logs(random_layers(3, (32, 32), 50)),
        "cubic cells, 2 inputs": cells(2, 3),
        "septic cells, 2 inputs": cells(2, 7),
        "quintic cells, 3 inputs": cells(3, 5),
        "quintic cells, 2 -> 3": cells(2, 5, 3),
        "quintic cells, 2 -> 3, logs": with_logs(cells(2, 5, 3)),
    }


def main() -> None:
    """Print the nominal and the measured nanoseconds a call."""
    print(f"{'':28}{'nominal':>9}{'exported':>9}{'linked':>9}   linked: Jacobian, batch")
    with tempfile.TemporaryDirectory() as folder:
        for k, (name, network) in enumerate(networks().items()):
            exported, linked = race(
                [
                    Program(Path(folder, f"exported{k}"), network).exported(),
                    Program(Path(folder, f"linked{k}"), network).linked(),
                ]
            )
            times = (
                exported["independent"],
                linked["independent"],
                linked["Jacobian"],
                linked["batch"],
            )
            print(
                f"{name:28}{network.cost:9.1f}{''.join(f'{ns:9.1f}' for ns in times)}", flush=True
            )
