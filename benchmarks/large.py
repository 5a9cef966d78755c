"""Large exact fits beside ferreus_rbf and SciPy, and the choice between cgrn's two solvers."""

import multiprocessing
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import numpy as np
from scipy import interpolate

import cgrn
from asv_benchmarks.problems import peak
from benchmarks.measure import race, read_table, rmse, timed

TOL, N_QUERIES = 1e-6, 100_000
PEER_KERNELS = {"thin_plate_spline": "ThinPlateSpline", "linear": "Linear", "cubic": "Cubic"}


def uniform(n, d, noise=0.0):
    """Return other random points for each n, and their values."""
    return peak(d).noisy(noise).samples(n, seed=n)


def britain():
    """Return the survey's points in kilometres and its readings, shuffled; or None."""
    if (table := read_table("britain-magnetic")) is None:
        return None
    table = table.sample(frac=1, random_state=0)
    X = table[["longitude", "latitude"]].to_numpy() * [63.8, 111.2]
    return X, table["total_field_anomaly_nt"].to_numpy(float)


def apart(function, *arguments):
    """Return a function's results from a new process, and then that process's peak gigabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    warnings.filterwarnings("ignore", "Rows .* repeat a point")
    return *function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _queries(X):
    return X.min(axis=0) + np.ptp(X, axis=0) * uniform(N_QUERIES, X.shape[1])[0]


def _ours(X, y, kernel):
    fit = partial(cgrn.RBFInterpolator, kernel=kernel, tol=TOL)
    model, fitting = timed(fit, X, y)
    evaluating = timed(model, _queries(X))[1]
    return fitting, evaluating, rmse(model.network_(X[:2000]), y[:2000]) / y.std()


def _peers(X, y, kernel):
    from ferreus_rbf import RBFInterpolator
    from ferreus_rbf.interpolant_config import InterpolantSettings, RBFKernelType

    settings = InterpolantSettings(getattr(RBFKernelType, PEER_KERNELS[kernel]))
    model, fitting = timed(RBFInterpolator, X, y[:, None], settings)
    evaluating = timed(model.evaluate, _queries(X))[1]
    return fitting, evaluating, rmse(model.evaluate(X[:2000]).ravel(), y[:2000]) / y.std()


def against_ferreus(survey):
    """Fit to the peer's default residual, and evaluate. Ours is checked by exact sums."""
    cases = [
        ("100,000 in 2-D", uniform(100_000, 2), "thin_plate_spline"),
        ("1,000,000 in 2-D", uniform(1_000_000, 2), "thin_plate_spline"),
        ("100,000 in 3-D", uniform(100_000, 3), "linear"),
        ("100,000 in 3-D", uniform(100_000, 3), "cubic"),
    ]
    if survey:
        # The peer cannot fit two values at one point.
        distinct = np.sort(np.unique(survey[0], axis=0, return_index=True)[1])[:100_000]
        cases.append(("100,000 of Britain", [part[distinct] for part in survey], cases[0][2]))
    for name, data, kernel in cases:
        ours, peers = (np.array(apart(side, *data, kernel)) for side in (_ours, _peers))
        print(f"{name}, {kernel}:")
        for label, unit, a, b in zip(
            ("fit", "evaluation", "residual", "memory"),
            ("s", "s", "", "GB"),
            ours,
            peers,
            strict=True,
        ):
            print(f"  {label:10} {a:.3g} {unit} against {b:.3g}; ratio {b / a:.1f}", flush=True)


def _grid_survey(X, y, options):
    model, fitting = timed(cgrn.RegularizationNetwork(**options).fit, X, y)
    axes = np.linspace(X.min(axis=0), X.max(axis=0), 1000).T
    return fitting, timed(model.predict, np.dstack(np.meshgrid(*axes)).reshape(-1, 2))[1]


def _held_out(X, y, options):
    # A reading leaves with all the others at its point.
    is_out = np.isin(X @ [1, 1j], X[:10_000] @ [1, 1j])
    errors = cgrn.RegularizationNetwork(**options).fit(X[~is_out], y[~is_out]).predict(X[is_out])
    errors -= y[is_out]
    return rmse(errors, 0), np.median(abs(errors))


def whole_survey(X, y):
    """Fit and grid all of Britain; then fit again without some points, to predict them."""
    for options in {}, {"smoothing": 0, "tol": 1e-3}:
        fitting, gridding, memory = apart(_grid_survey, X, y, options)
        error, median, _ = apart(_held_out, X, y, options)
        print(
            f"Britain, {options}: fit {fitting:.0f} s, grid {gridding:.1f} s, {memory:.1f} GB; "
            f"held-out RMSE {error:.1f} nT, median {median:.2f}, of a spread of {y.std():.0f}",
            flush=True,
        )


def against_scipy():
    """A global fit of 10,000 points, and local fits."""
    X, y = uniform(10_000, 2)
    queries, kinds = _queries(X), (cgrn.RBFInterpolator, interpolate.RBFInterpolator)
    (ours, _), (peer, slow) = (timed(kind, X, y) for kind in kinds)
    (fast,), slow = race(partial(kinds[0], X, y)), min(slow, timed(kinds[1], X, y)[1])
    gap = abs(ours(queries)[:5000] - peer(queries[:5000])).max() / np.ptp(y)
    print(f"10,000 points: {fast:.3f} s, {slow / fast:.0f} times SciPy; they differ by {gap:.0e}")
    for n, d in (100, 2), (10_000, 2), (100_000, 3):
        X, y = uniform(n, d)
        queries = _queries(X)[:20_000]
        fast, slow = race(*(lambda k=k, X=X, y=y, Q=queries: k(X, y, 30)(Q) for k in kinds))
        print(f"neighbors=30, {n:,} points in {d}-D: {slow / fast:.1f} times SciPy", flush=True)


def _dense(kind, X, y):
    model, seconds = timed(kind, X, y)
    return seconds, peak(X.shape[1]).error(model)


def dense(n=16_500, d=5):
    """A fit with too many inputs for the iterative solver, at a size where BLAS has crashed."""
    for name, module in ("cgrn", cgrn), ("SciPy", interpolate):
        try:
            seconds, error, memory = apart(_dense, module.RBFInterpolator, *uniform(n, d))
        except BrokenProcessPool:
            if module is cgrn:
                raise
            print(f"{n:,} points in {d}-D, {name}: crashed")
        else:
            print(f"{n:,} points in {d}-D, {name}: {seconds:.1f} s, {memory:.1f} GB, {error:.4f}%")


def solver_choice():
    """The time of "auto" over that of the faster solver, on either side of each switch."""
    for d, sizes in (
        (1, (800, 1200, 1400, 2000)),
        (2, (1100, 1400, 1700, 2100)),
        (3, (1800, 2200, 2800, 3300, 4200)),
    ):
        for smoothing in 0, "auto":
            ratios = []
            for n in sizes:
                data = uniform(n, d, noise=0.07 * bool(smoothing))
                fits = (
                    partial(cgrn.RegularizationNetwork(smoothing=smoothing, solver=name).fit, *data)
                    for name in ("auto", "direct", "iterative")
                )
                chosen, *others = race(*fits, rounds=2)
                ratios.append(f"{n}: {chosen / min(others):.2f}")
            print(f"{d}-D, smoothing={smoothing}:", ", ".join(ratios), flush=True)


def main():
    """Run the suite."""
    survey = britain()
    against_scipy()
    dense()
    solver_choice()
    against_ferreus(survey)
    if survey:
        whole_survey(*survey)
