"""What `contains` accepts and refuses beside the box, and what it costs."""

import numpy as np

import cgrn
from benchmarks.measure import race, read_table
from cgrn.data.observations import Observations
from cgrn.data.region import find_domain
from cgrn.data.span import find_box, find_span
from cgrn.model.region import nothing_but

RANDOM = np.random.default_rng(0)
N_NEW = 5000


def ring(n):
    """Return points at radii from 0.8 to 1."""
    angle, radius = RANDOM.uniform([0, 0.8], [2 * np.pi, 1], (n, 2)).T
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]


DRAWN = [
    ("uniform, 8-D", 60, lambda n: RANDOM.random((n, 8))),
    ("Gaussian, 8-D", 60, lambda n: RANDOM.normal(size=(n, 8))),
    ("log-normal, 8-D", 60, lambda n: RANDOM.lognormal(size=(n, 8))),
    ("correlated, 8-D", 1000, lambda n: RANDOM.normal(RANDOM.normal(size=(n, 1)), 0.3, (n, 8))),
    ("ring", 1500, ring),
    ("Gaussian, 1,000-D", 3000, lambda n: RANDOM.normal(size=(n, 1000))),
]


def compare(name, pairs):
    """Print means over pairs of samples and new points, and the costs for the last."""
    shares = []
    for X, new in pairs:
        arguments = Observations(X, X), ("linear",) * X.shape[1], find_span(X, find_box(X)).domain
        domain, region = find_domain(*arguments)
        network = cgrn.Network(*nothing_but(domain), region=region)
        box = network.replace(region=None)
        anywhere = RANDOM.uniform(domain.lower, domain.upper, (N_NEW, X.shape[1]))
        tests = box.contains(new), network.contains(new), network.contains(anywhere)
        shares.append([1 - test.mean() for test in tests])
    inside = np.ascontiguousarray(new[tests[1]])
    finding, testing = race(lambda: find_domain(*arguments), lambda: network._contains_all(inside))
    size = len(network.to_bytes()) - len(box.to_bytes())
    print(
        f"{name:22}{len(X):9,}" + "".join(f"{share:13.1%}" for share in np.mean(shares, axis=0)),
        f"{1e3 * finding:10.1f}{1e9 * testing / len(inside):9.0f}{size:9,}",
    )


def shapes():
    """Run the made-up clouds, and the real tables with a fifth of their rows held out."""
    print("Refused: new points by the box; new points by the region; the box by the region.")
    print(f"{'':22}{'rows':>9}{'':39} {'ms to find':>10}{'ns a test':>10}{'bytes':>8}")
    for name, n, draw in DRAWN:
        compare(name, [(draw(n), draw(N_NEW)) for _ in range(max(2000 // n, 1))])
    for name in "concrete", "protein", "south-africa-gravity", "britain-magnetic":
        if (table := read_table(name)) is not None:
            inputs = table[["longitude", "latitude"]] if "latitude" in table else table.iloc[:, :-1]
            X = RANDOM.permutation(inputs.to_numpy(float))
            compare(name, [np.split(np.ascontiguousarray(X), [len(X) * 4 // 5])])


def carbon_dioxide():
    """Fit pressure over density and energy, from states drawn in temperature and pressure."""
    from CoolProp.CoolProp import PropsSI

    T, p = RANDOM.uniform([310, 1e6], [600, 3e7], (4000, 2)).T
    X = np.column_stack([PropsSI(name, "T", T, "P", p, "CO2") for name in "DU"])
    network = cgrn.RegularizationNetwork().fit(X[:2000], p[:2000]).network_
    box = RANDOM.uniform(network.domain.lower, network.domain.upper, (2000, 2))
    truth = PropsSI("P", "D", box[:, 0], "U", box[:, 1], "CO2")
    is_wrong = ~(abs(network(box) / truth - 1) < 0.01)
    print(
        f"CO2, 2,000 states: {is_wrong.mean():.1%} of the box is wrong by over 1%, and "
        f"{np.mean(is_wrong & network.contains(box)):.1%} is so and is accepted. "
        f"{1 - network.contains(X[2000:]).mean():.1%} of new states are refused."
    )


def main():
    """Run the suite."""
    shapes()
    carbon_dioxide()
