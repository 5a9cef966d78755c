"""Random networks with every kind of input and output, and queries for them."""

import numpy as np
from random_cells import flattened, random_hierarchy
from random_networks import EVERY_KIND, random_parts

from cgrn import Network
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Category, Log, Periodic, Sphere
from cgrn.model.parts import Domain

GASES = Category(("argon", "x */ y\\", "néon"))
INPUTS = (
    Sphere(3, 0),
    "log",
    Periodic(24, -6, form="both"),
    Sphere(3, 0),
    GASES,
    "duration",
    Log(2, 1.5),
    Periodic(2 * np.pi),
    Category((4, 6, 12), form="scalar"),
)
OUTPUTS = (Periodic(360, -180), "log", Bounded(-1, 1, margin=0.75), Periodic(1), "linear")


def box_of(inputs):
    def ends(j, kind):
        if isinstance(kind, Sphere):
            return (150, 230) if j == kind.longitude else (-80, 90)
        if isinstance(kind, Periodic):
            return kind.start, kind.start + kind.period
        if isinstance(kind, Category):
            return kind.codes[[0, -1]]
        return (0.5, 2) if kind == "log" else (-1, 1)

    return [ends(j, kind) for j, kind in enumerate(inputs)]


def network_of_kinds(inputs=INPUTS, outputs=OUTPUTS, kernels=EVERY_KIND, rank=None, **options):
    """A kernel may also be "cells". Terms are scaled to stay moderate on wrapped angles."""
    d, q = len(transforms.owners(inputs)), len(transforms.owners(outputs))
    others = [kernel for kernel in kernels if kernel != "cells"]
    polynomial, terms, _ = random_parts(others, d, q, degree=2 * (len(kernels) > 1), rank=rank)
    if "cells" in kernels:
        terms.append(flattened(random_hierarchy(d, 5, q, depth=1)))
    domain = Domain.from_bounds(box_of(inputs), len(inputs))
    domain = domain._replace(anchor=domain.lower)
    reach = abs(transforms.forward(inputs, queries(inputs, 100))).max(axis=0).clip(1)
    polynomial, *terms = (part._replace(W=part.W / reach) for part in [polynomial, *terms])
    return Network(polynomial, terms, domain, inputs=inputs, outputs=outputs, **options)


def queries(inputs=INPUTS, n=40):
    """Return points of the box."""
    rng = np.random.default_rng(4)
    points = rng.uniform(*np.transpose(box_of(inputs)), (n, len(inputs)))
    for j, kind in enumerate(inputs):
        if isinstance(kind, Category):
            points[:, j] = rng.choice(kind.codes, n)
    return points
