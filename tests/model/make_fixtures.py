"""Write what tests/fixtures lacks: a model, and beside it what the model must give.

Usage: .venv/bin/python tests/model/make_fixtures.py

A fixture stands for the files that users have saved, so one that exists is never written again.
The expected numbers come from 60-digit arithmetic, not from cgrn.
"""

import json
from pathlib import Path

import numpy as np
from precise import ACTIVATIONS, FACTORS, LAYER_UNITS, precise_derivatives
from random_cells import flattened, parts_of, random_hierarchy
from random_kinds import INPUTS, OUTPUTS, network_of_kinds, queries
from random_networks import positive_parts, random_parts, random_points
from random_regions import by_definition, network_with_region
from random_regions import queries as around_region

from cgrn import Network
from cgrn.bases.cells_tables import interpolate_table
from cgrn.model.kinds import Category, Sphere
from cgrn.model.parts import Accuracy, LayersTerm, SplineTerm, TensorTerm, UnitsTerm


def write(name, polynomial, terms, domain, x=None, **options):
    path = Path(__file__).parents[1] / "fixtures" / f"{name}.cgrn"
    if path.exists():
        return
    if x is None:
        x = random_points(3, len(domain.lower))
        x = np.exp(x) if "inputs" in options else x
        x[0] = domain.anchor
    is_inside = (abs((x - domain.anchor) @ domain.normals.T) <= 1).all(axis=1)
    if region := options.get("region"):
        is_inside = np.array([by_definition(region, point) for point in x])
    kinds = {side: options.get(side, "linear") for side in ("inputs", "outputs")}
    points = [precise_derivatives(polynomial, terms, point, **kinds) for point in x]
    output = 0 if options.get("is_scalar") else slice(None)
    y, jacobian, hessian = (
        np.array(rows)[:, output].tolist() for rows in zip(*points, strict=True)
    )
    expected = {
        "x": x.tolist(),
        "y": y,
        "jacobian": jacobian,
        "hessian": hessian,
        "contains": is_inside.tolist(),
        "input_names": options.get("input_names", []),
        "output_names": options.get("output_names", []),
        "outside": options.get("outside", "extrapolate"),
        "accuracy": np.array(options.get("accuracy", ())[:-1]).tolist(),
    }
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(v)}" for key, v in expected.items())
    path.with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")
    Network(polynomial, terms, domain, **options).save(path)


if __name__ == "__main__":
    splines = ["linear", "thin_plate_spline", "cubic", "duchon_4", "quintic"]
    write("v1_splines", *random_parts(splines, d=2, centers=3, degree=3), is_scalar=True)

    quadrics = ["multiquadric", "inverse_multiquadric", "inverse_quadratic"]
    write("v1_quadrics", *random_parts(quadrics, d=2, centers=3, rank=2, degree=0), outside="nan")

    decaying = ["gaussian", "exponential", "matern32", "matern52"]
    polynomial, terms, box = random_parts(decaying, outputs=2, centers=3, rank=2, degree=2)
    write(
        "v1_decaying",
        polynomial,
        terms,
        box._replace(anchor=np.array([0.1, 0.2, 0.3]), normals=np.array([[1e3, -2e3, 5e2]])),
        outside="clamp",
        input_names=["x", "angle (°)", ""],
        output_names=["lift", "drag"],
    )

    products = [(TensorTerm, name) for name in FACTORS]
    write("v1_tensor", *random_parts(products, d=2, centers=3), is_scalar=True)

    units = [(UnitsTerm, name) for name in ACTIVATIONS]
    write("v1_units", *random_parts(units, outputs=2, centers=3, rank=2))

    polynomial, (ridge, additive), box = random_parts(
        2 * [(SplineTerm, "spline")], outputs=2, centers=4
    )
    write("v1_piecewise", polynomial, [ridge, additive._replace(W=np.array([[0, 1.5, 0]]))], box)

    layers = [(LayersTerm, name) for name in LAYER_UNITS]
    write("v2_layers", *random_parts(layers, outputs=2, rank=2, widths=(4, 3, 2)))

    write(
        "v2_transforms",
        *positive_parts(layers[:1], outputs=4, degree=0, widths=(3,)),
        inputs=("log", "linear", "log"),
        outputs=("linear", "log", "log", "linear"),
        accuracy=Accuracy(*np.arange(24).reshape(6, 4) / 1000, 5000),
    )

    more = "time", Category((False, True), form="both"), *2 * [Sphere(11, 12, -180)]
    kinds = {"inputs": INPUTS + more, "outputs": OUTPUTS[:3]}
    net = network_of_kinds(**kinds, kernels=["gaussian"], rank=2)
    write("v2_kinds", net.polynomial, net.terms, net.domain, queries(net.inputs, 2), **kinds)

    write("v2_cells", *parts_of(flattened(random_hierarchy(2, 3, depth=4))), is_scalar=True)

    # The points are outside this table along one axis or both.
    axes = [np.array([-0.5, -0.2, 0.4, 0.5]), np.array([-0.25, 0.5, 0.75])]
    table = interpolate_table(axes, random_points(4, 3, 2), degree=5)
    polynomial, _, box = random_parts([], d=2, outputs=2)
    write("v2_uneven_cells", polynomial, [table], box)

    masked = network_with_region()
    write(
        "v2_region",
        masked.polynomial,
        [],
        masked.domain,
        around_region(40),
        is_scalar=True,
        region=masked.region,
    )
