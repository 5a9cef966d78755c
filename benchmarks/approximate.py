"""`approximate` beside Baobzi, on a million fresh points, on real simulators, and in a solver.

Times are of independent calls of the export, built at a bare -O2. Samples include the test's.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import cgrn
from benchmarks import cells
from benchmarks.embedding_calls import Program, race
from benchmarks.layers import PROBLEMS
from benchmarks.measure import timed

N_FRESH = 1_000_000
# Besides those of the suite `layers`: the number of inputs, and the function of points.
ROUGH = {
    "ring": (2, lambda x: np.tanh(60 * (np.linalg.norm(x - 0.1, axis=1) - 0.6))),
    "crease": (2, lambda x: abs(x[:, 0] - 0.3 - 0.3 * x[:, 1] ** 2) + np.sin(4 * x[:, 1])),
    "cone": (3, lambda x: np.linalg.norm(x - 0.37, axis=1)),
    "peak": (4, lambda x: 1 / (1 + 40 * np.sum((x - 0.43) ** 2, axis=1))),
    "chirp": (12, lambda x: np.cos(x @ np.linspace(0.2, 1.5, 12)) * np.exp(-x[:, 0] * x[:, 1])),
}


def call_times(network):
    """Return nanoseconds a point from the export, for each way of calling it."""
    with tempfile.TemporaryDirectory() as folder:
        return race([Program(Path(folder, "model"), network).exported()])[0]


def run(name, f, bounds, **options):
    """Approximate a function, print what that took, and return the network."""
    samples = cgrn.Samples()
    network, seconds = timed(partial(cgrn.approximate, f, bounds, samples=samples, **options))
    times = call_times(network)
    print(
        f"{name}: {network.summary}\n  {seconds:.1f} s, {len(samples.points):,} samples, "
        f"{len(network.to_bytes()) / 1e3:,.0f} kB, {times['independent']:.1f} ns "
        f"({times['dependent']:.1f} waiting), tested at {np.max(network.accuracy.worst_ratio):.2f}"
    )
    return network


def check(ratios):
    """Print what fresh points found, in tolerances, and return whether it breaks the promise."""
    worst, missed = ratios.max(), np.mean(ratios > 1)
    print(f"  {len(ratios):,} fresh points: worst {worst:.2f}, {missed:.1e} over 1", flush=True)
    return bool(worst > 1.5 or missed >= 1e-4)


def uniform(bounds, n):
    """Return fresh points in a box."""
    return np.random.default_rng(1).uniform(*np.transpose(bounds), (n, len(bounds)))


def approximate_entry(problem, target):
    """Return `approximate`'s result, as the suite `cells` describes its peers."""
    samples, bounds = cgrn.Samples(), [(0, 1)] * problem.d
    network = cgrn.approximate(problem, bounds, atol=target, vectorized=True, samples=samples)
    c, _ = cells.compile_calls(problem.folder, network)
    loops, size = {"exported": problem.loop(c.exported)}, len(network.to_bytes())
    return cells.Entry(network.summary, problem.error(c.exported), len(samples.points), size, loops)


def baobzi(inputs=(2, 3), formulas=cells.FORMULAS):
    """At the worst errors that Baobzi reaches: its time, samples and memory over ours."""
    with tempfile.TemporaryDirectory() as folder:
        for d in inputs:
            for name in formulas:
                problem = cells.Problem(cells.FORMULAS[name], d, Path(folder))
                for peer in filter(None, map(partial(cells.baobzi_entry, problem), cells.ERRORS)):
                    ours = approximate_entry(problem, peer.error)
                    own, *theirs = cells.race(*ours.loops.values(), *peer.loops.values(), rounds=2)
                    ratios = " and ".join(f"{seconds / own:.1f}x" for seconds in theirs)
                    print(
                        f"{name:6}{d} inputs, {peer.error:.1e}: {ours.error:.1e} in "
                        f"{own * 1e9 / cells.N_TIMED:4.1f} ns from {ours.samples:9,}; time singly "
                        f"and in batches {ratios}, samples {peer.samples / ours.samples:.1f}x, "
                        f"memory {peer.size / ours.size:.1f}x; {ours.name}",
                        flush=True,
                    )


def fresh():
    """A million fresh points, at tolerances that are fractions of each function's spread."""
    smooth = {name: (problem.n_inputs, problem.truth) for name, problem in PROBLEMS.items()}
    has_failed = False
    for name, (d, f) in (smooth | ROUGH).items():
        truth = f(x := uniform([(0, 1)] * d, N_FRESH))
        for fraction in 3e-2, 3e-3:
            atol = fraction * truth.std()
            network = run(f"{name}, {fraction:g}", f, [(0, 1)] * d, atol=atol, vectorized=True)
            has_failed |= check(abs(network(x) - truth) / atol)
            compare_stiff(lambda point, f=f: f(point[None]), network)
    return has_failed


def stiff_calls(f, lower, upper, rtol):
    """Return BDF's calls of f, for a state that relaxes quickly to f along a box's diagonal."""
    scales = np.max([abs(np.ravel(f(x))) for x in np.linspace(lower, upper, 20)], axis=0)
    count = 0

    def slope(t, state):
        nonlocal count
        count += 1
        return 1e4 * (np.ravel(f(lower + t * (upper - lower))) - state)

    atol = rtol * scales / 100 + 1e-14
    if not solve_ivp(slope, (0, 1), np.ravel(f(lower)), "BDF", rtol=rtol, atol=atol).success:
        raise RuntimeError("BDF failed.")
    return count


def compare_stiff(f, network):
    """Print BDF's calls of a network over those of its function."""
    for rtol in 1e-6, 1e-9:
        true, ours = (stiff_calls(g, *network.domain[:2], rtol) for g in (f, network))
        print(
            f"  BDF at {rtol:g}: {true:,} calls of the function, {ours / true:.2f}x of the network"
        )


def carbon_dioxide():
    """Density, enthalpy and viscosity from CoolProp. A fifth of the checks are near-critical."""
    import CoolProp

    state, bounds = CoolProp.AbstractState("HEOS", "CO2"), [(310, 600), (1e4, 3e7)]

    def f(x):
        state.update(CoolProp.PT_INPUTS, x[1], x[0])
        return state.rhomass(), state.hmass(), state.viscosity()

    x = np.vstack([uniform(bounds, 80_000), uniform([(310, 330), (7e6, 1.1e7)], 20_000)])
    truth, has_failed = np.array([f(point) for point in x]), False
    for options in {"rtol": 1e-6}, {"rtol": 1e-3, "max_samples": 10_000}:
        network = run(f"CO2, {options}", f, bounds, **options)
        has_failed |= check(abs(network(x) / truth - 1).max(axis=1) / options["rtol"])
        compare_stiff(f, network)
    return has_failed


def methane():
    """The 53 mass fractions of methane and air at equilibrium, from Cantera's GRI-Mech 3.0."""
    import cantera

    gas, bounds = cantera.Solution("gri30.yaml"), [(0.5, 1.5), (300, 900), (1e5, 5e6)]

    def f(x):
        gas.set_equivalence_ratio(x[0], "CH4", "O2:1, N2:3.76")
        gas.TP = x[1:]
        gas.equilibrate("HP")
        return gas.Y

    # Together these are 1% at 1e-10, and less above it.
    network = run("Methane and air", f, bounds, rtol=0.009, atol=1e-13)
    x = uniform(bounds, 10_000)
    truth = np.array([f(point) for point in x])
    errors = np.where(truth > 1e-10, abs(network(x) - truth) / np.maximum(truth, 1e-10), 0)
    compare_stiff(f, network)
    return check(errors.max(axis=1) / 0.01)


def survey():
    """A smoothed thin plate on 100,000 noisy points, to a tenth of the noise."""
    random, noise = np.random.default_rng(0), 0.05
    x = random.random((100_000, 2))
    hills = random.random((60, 2)), random.uniform(0.02, 0.15, 60), random.normal(size=60)
    y = sum(h * np.exp(-np.sum((x - c) ** 2, 1) / w**2) for c, w, h in zip(*hills, strict=True))
    plate = cgrn.RegularizationNetwork("thin_plate_spline")
    large = plate.fit(x, y + noise * random.normal(size=len(x))).network_
    network = run("Thin plate", large, None, atol=noise / 10)
    print(f"  the plate itself: {large.summary}, nominally {large.cost / 1e3:.0f} microseconds")
    x = uniform(np.transpose(large.domain[:2]), N_FRESH)
    compare_stiff(large, network)
    return check(abs(network(x) - cgrn.FastNetwork(large)(x)) / (noise / 10))


def main():
    """Run every part, and return whether any broke the promise."""
    return any([part() for part in (baobzi, fresh, carbon_dioxide, methane, survey)])  # noqa: C419
