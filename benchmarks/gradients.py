"""Fits with gradients as data: beside SMT, on many runs, under noise, and with wrong gradients."""

import warnings
from functools import partial
from itertools import product

import numpy as np
from scipy.stats import qmc

import cgrn
from asv_benchmarks.problems import Problem
from benchmarks import layers
from benchmarks.measure import rmse, timed
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.selection.gradients.consistency import check_gradients

ESTIMATORS = cgrn.HyperBF, cgrn.RegularizationNetwork, cgrn.LayeredNetwork, cgrn.AutoNetwork


def _in_ranges(u, *ranges):
    return (low + one * (high - low) for one, (low, high) in zip(u, ranges, strict=True))


def _borehole(*u):
    """The borehole of Surjanovic and Bingham's Virtual Library of Simulation Experiments."""
    aquifers = (63_070, 115_600), (990, 1110), (63.1, 116), (700, 820)
    radius, reach, t_upper, h_upper, t_lower, h_lower, length, conductivity = _in_ranges(
        u, (0.05, 0.15), (100, 50_000), *aquifers, (1120, 1680), (9855, 12_045)
    )
    in_aquifers = np.log(reach / radius) * (1 / t_upper + 1 / t_lower)
    return 2 * np.pi * (h_upper - h_lower) / (in_aquifers + 2 * length / (conductivity * radius**2))


def _wing(*u):
    """The weight of that library's wing."""
    shape = (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18)
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = _in_ranges(
        u, *shape, (2.5, 6), (1700, 2500), (0.025, 0.08)
    )
    powers = (area, 0.758), (fuel, 0.0035), (aspect, 0.6), (pressure, 0.006), (taper, 0.04)
    powers += (100 * thickness, -0.3), (load * gross, 0.49), (np.cos(sweep * np.pi / 180), -0.9)
    return 0.036 * np.prod([base**power for base, power in powers], axis=0) + area * paint


def _chain(*u):
    """Each input acts through its neighbours, and later ones count for less."""
    links = zip(u, u[1:], u[2:] + u[:1], strict=False)
    return sum(np.sin(2 * a + b * c) * np.exp(b - i / 10) for i, (a, b, c) in enumerate(links))


ENGINEERING = {"borehole": Problem(_borehole, 8), "wing": Problem(_wing, 10)}
SMOOTH = ENGINEERING | layers.PROBLEMS
# Their gradients are right, yet say little of the change from one run to the next.
ROUGH = {
    "waves": Problem(lambda *u: sum(np.sin(20 * one) for one in u), 3),
    "step": Problem(lambda a, b, c: a + b * c + 2 * (a.real + b.real > 1), 3),
    "stairs": Problem(lambda a, b: np.floor(6 * a.real) - 2 * a + b**2, 2),
    "chatter": Problem(lambda a, b: a * (1 + b) + 0.01 * np.sin(500 * a), 2),
    "kink": Problem(lambda a, b, c: np.sqrt((a - b) ** 2) + np.sqrt((c - 0.3) ** 2), 3),
    "pole": Problem(lambda a, b: 1 / (0.01 + a) + np.log(1e-4 + b), 2),
    "peak": Problem(lambda *u: np.exp(-40 * sum((one - 0.5) ** 2 for one in u)), 4),
    "line": Problem(lambda a: np.sin(25 * a) + 3 * a, 1),
}


def runs(problem, count, seed=0):
    """Return a Sobol design, its values, and their gradients."""
    X = qmc.Sobol(problem.n_inputs, seed=seed).random_base2(int(np.ceil(np.log2(count))))[:count]
    return _simulate(problem, X)


def _simulate(problem, X):
    """Return the points, their values, and their gradients by complex steps."""
    slopes = [problem.truth(X + 1e-30j * axis).imag * 1e30 for axis in np.eye(problem.n_inputs)]
    return X, problem.truth(X), np.stack(slopes, axis=-1)


def _ours(make, X, y, gradients):
    return make().fit(X, y, gradients=gradients).predict


def _values_alone(X, y, _gradients):
    return cgrn.HyperBF().fit(X, y).predict


def _extra_points(X, y, gradients, step=1e-3):
    """Fit the values, and a short step along each slope, as one would by hand."""
    d = X.shape[1]
    beside = (X[:, None] + step * np.eye(d)).reshape(-1, d), (y[:, None] + step * gradients).ravel()
    return _values_alone(np.vstack([X, beside[0]]), np.r_[y, beside[1]], None)


def _gekpls(n_components, X, y, gradients):
    """Fit SMT's gradient-enhanced kriging, with an extra point for each component."""
    from smt.design_space import DesignSpace
    from smt.surrogate_models import GEKPLS

    d = X.shape[1]
    count, box = min(n_components, d), DesignSpace(np.tile([0.0, 1.0], (d, 1)))
    options = {"n_comp": count, "extra_points": count, "theta0": [0.01] * count}
    model = GEKPLS(design_space=box, print_global=False, **options)
    model.set_training_values(X, y)
    for j in range(d):
        model.set_training_derivatives(X, gradients[:, j], j)
    model.train()
    return lambda queries: model.predict_values(queries)[:, 0]


def _score(problem, fit, *tables):
    """Return the RMSE over the spread at new points, and the seconds that the fit took."""
    with warnings.catch_warnings(action="ignore"):
        predict, seconds = timed(fit, *tables)
        return problem.error(predict) / 100, seconds


def _compare(fits):
    print("RMSE over the spread, the median of three Sobol designs; and the longest fit")
    cases = list(product(ENGINEERING, (32, 64)))
    print(" " * 24 + "".join(f"{f'{name}, {count}':>20}" for name, count in cases))
    for label, fit in fits.items():
        print(f"{label:24}", end="")
        for name, count in cases:
            designs = (runs(ENGINEERING[name], count, seed) for seed in range(3))
            errors, seconds = np.transpose([_score(ENGINEERING[name], fit, *d) for d in designs])
            print(f"{np.median(errors):12.2g} {seconds.max():5.1f} s", end="", flush=True)
        print()


def few_runs(estimators=ESTIMATORS):
    """Each estimator, on 32 and 64 runs."""
    _compare({make.__name__: partial(_ours, make) for make in estimators})


def peers():
    """The same runs without their gradients, with gradients as extra points, and in SMT."""
    fits = {f"GEKPLS, {count} components": partial(_gekpls, count) for count in (2, 4, 10)}
    ours = {"HyperBF, values alone": _values_alone, "HyperBF, extra points": _extra_points}
    _compare(ours | fits)


def many_runs(estimators=ESTIMATORS):
    """2,000 runs in 20 inputs."""
    problem = Problem(_chain, 20)
    X, y, gradients = runs(problem, 2000)
    for make in estimators:
        for label, slopes in ("values alone", None), ("with gradients", gradients):
            error, seconds = _score(problem, partial(_ours, make), X, y, slopes)
            print(f"{make.__name__:22} {label:15} {error:8.2g} {seconds:6.1f} s", flush=True)


def _spoiled(y, gradients, random):
    """Return the values and gradients of several kinds of simulator, by name."""
    noise = gradients.std(axis=0) * random.normal(size=gradients.shape)
    noisy_y = y + 0.1 * y.std() * random.normal(size=y.shape)
    return {
        "exact": (y, gradients),
        "half unknown": (y, np.where(random.random(gradients.shape) < 0.5, np.nan, gradients)),
        "slopes 10% off": (y, gradients + 0.1 * noise),
        "slopes 1,000% off": (y, gradients + 10 * noise),
        "values 10% off": (noisy_y, gradients),
        "both 10% off": (noisy_y, gradients + 0.1 * noise),
    }


def noise(estimators=ESTIMATORS[:2], count=40):
    """The error with gradients over that without."""
    problems = layers.PROBLEMS | ROUGH
    for make in estimators:
        results = {}
        for seed, problem in enumerate(problems.values()):
            X, *exact = runs(problem, count, seed)
            truth = problem.truth(queries := problem.queries())
            for label, (y, gradients) in _spoiled(*exact, np.random.default_rng(seed)).items():
                with warnings.catch_warnings(action="ignore"):
                    models = make().fit(X, y), make().fit(X, y, gradients=gradients)
                    plain, error = (rmse(model.predict(queries), truth) for model in models)
                results.setdefault(label, []).append(error / plain)
        print(f"{make.__name__}, {count} runs: the error with gradients over that without")
        print(" " * 18 + "".join(f"{name:>8}" for name in problems))
        for label, ratios in results.items():
            print(f"{label:18}" + "".join(f"{ratio:8.2f}" for ratio in ratios), flush=True)


def _blamed(X, y, gradients):
    """Return the columns that are refused, with y as it is and, if positive, as a logarithm."""
    rows = Observations(X, y[:, None], gradients=gradients[:, None])
    try:
        check_gradients(rows, ("linear",) * X.shape[1], ("log" if y.min() > 0 else "linear",))
    except InputError as error:
        return list(error.columns)
    return []


def _designs(count, n_inputs, random):
    X, levels = random.random((count, n_inputs)), random.integers(2, 12)
    middles = random.random((4, n_inputs))[random.integers(4, size=count)]
    lattice = (np.floor(X * levels) + random.random(n_inputs)) / levels
    return {"random": X, "lattice": lattice, "clumps": 0.95 * middles + 0.05 * X}


def false_alarms():
    """How often right gradients are refused, of rough and smooth functions, noisy or not."""
    random, refused, total = np.random.default_rng(0), [], 0
    for (name, problem), count in product((SMOOTH | ROUGH).items(), (6, 9, 12, 16, 32, 64, 256)):
        for design, X in _designs(count, problem.n_inputs, random).items():
            for label, tables in _spoiled(*_simulate(problem, X)[1:], random).items():
                total += 1
                refused += [f"{name}, {count} runs, {design}, {label}"] * bool(_blamed(X, *tables))
    print(f"{len(refused)} of {total:,} sets of right gradients were refused", *refused, sep="\n  ")


def contradictions(factors=(-1, 1000, 57.3, 2, 1e-3)):
    """How often a wrong column is named, of those that hold over a tenth of the gradient."""
    print(f"{'One column times':24}" + "".join(f"{factor:>8g}" for factor in factors))
    for (name, problem), count in product(SMOOTH.items(), (32, 256)):
        named = []
        for X, y, gradients in (runs(problem, count, seed) for seed in range(3)):
            sizes = np.linalg.norm(gradients, axis=0)
            for j in np.flatnonzero(sizes > 0.1 * np.linalg.norm(sizes)):
                is_wrong = np.arange(len(sizes)) == j
                wrong = (gradients * np.where(is_wrong, factor, 1) for factor in factors)
                named.append([_blamed(X, y, slopes)[:1] == [j] for slopes in wrong])
        rates = "".join(f"{rate:8.0%}" for rate in np.mean(named, axis=0))
        print(f"{f'{name}, {count} runs':24}{rates}", flush=True)


def main():
    """Run the suite."""
    for part in few_runs, peers, many_runs, noise, false_alarms, contradictions:
        part()
