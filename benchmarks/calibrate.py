"""Measures the constants of `cgrn.tuned` that timing decides. Each part is named there.

A part prints the constant as it stands, and then the time of one way over that of the other, around
it. The constant is right if that ratio crosses 1 near it, or is least at it.
"""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np

import cgrn
from benchmarks.measure import race
from cgrn import tuned


def samples(n, d, noise=0.05, n_outputs=1):
    """Return a smooth function at random points."""
    rng = np.random.default_rng(n)
    X = rng.random((n, d))
    return X, np.sin(4 * X @ rng.random((d, n_outputs))) + noise * rng.normal(size=(n, n_outputs))


def under(job, **constants):
    """Return the job, run with other values of some constants."""

    def run():
        with ExitStack() as stack:
            for name, value in constants.items():
                stack.enter_context(patch.object(tuned, name, value))
            job()

    return run


def crossing(name, job_at, sizes):
    """Print, at each size, the time with the constant at 0 over that with it out of reach."""
    print(f"{name} = {getattr(tuned, name):g}. The way above it, over the way below:")
    for size in sizes:
        job = job_at(size)
        above, below = race(under(job, **{name: 0}), under(job, **{name: 10**15}), rounds=2)
        print(f"  {size:g}: {above / below:.2f}", flush=True)


def iterative():
    """Iteration against a dense solve, at the sites where `ProblemSize` expects them to tie."""
    from cgrn.model.kernels import get_kernel
    from cgrn.solvers.choice import ProblemSize

    cases = [("thin_plate_spline", d, given, 1) for d in (1, 2, 3) for given in (0, None)]
    cases += [(name, 3, 0, 1) for name in ("linear", "cubic")]
    cases += [("matern52", 2, 0, 1), ("gaussian", 2, 0.01, 1), ("thin_plate_spline", 2, 0, 3)]
    print("BREAK_EVEN_*. Iteration's time over a dense solve's, at the switch:")
    for kernel, d, given, q in cases:
        n = round(1000 / ProblemSize(get_kernel(kernel), 1, 1000, d, q, given).advantage ** 0.5)
        options = {"smoothing": "auto" if given is None else given, "metric": "euclidean"}
        options["epsilon"] = 3 if get_kernel(kernel).has_width else 1
        data = samples(n, d, 0 if given == 0 else 0.05, q)
        models = (
            cgrn.RegularizationNetwork(kernel, solver=s, **options) for s in ("iterative", "direct")
        )
        ratio = np.divide(*race(*(partial(model.fit, *data) for model in models), rounds=2))
        print(f"  {kernel}, {d}-D, smoothing {given}, {q} outputs: {n} sites, {ratio:.2f}")


def whitening():
    """Whitening the sums against whitening each block, by sites x centres^2."""
    model = cgrn.RegularizationNetwork(n_centers=200, centers="random", metric="euclidean")
    sizes = 2.5e8, 1e9, 4e9
    crossing("WHITENED_SUMS_WORK", lambda w: partial(model.fit, *samples(int(w / 4e4), 8)), sizes)


def neighbors():
    """Local fits one at a time against side by side, by their size."""
    X, y = samples(20_000, 3)
    sizes = 128, 256, 384, 512
    crossing(
        "MOST_BATCHED_NEIGHBORS", lambda k: partial(cgrn.RBFInterpolator(X, y, k), X[:200]), sizes
    )


def relevance():
    """Updating distances against computing them again, by the rank of the metric."""
    from cgrn.training.hyperbf import relevance as module

    def job_at(d):
        X, y = samples(300, d)
        fit = cgrn.RegularizationNetwork("matern52", 0.01, 1).fit(X, y)._linear_fit
        return partial(module.relevance, fit, X, np.ones(1), np.random.RandomState(0))

    crossing("UPDATED_RANK", job_at, (16, 32, 64, 128))


def threads():
    """BLAS's threads against one, by the order of a matrix that is reduced to a band."""
    model = cgrn.RegularizationNetwork(metric="euclidean")
    crossing("SERIAL_BLAS_SIZE", lambda n: partial(model.fit, *samples(n, 5)), (500, 1000, 2000))


def parts():
    """Threads sharing a search's least squares, by the least work in a part."""
    jobs = {
        "HyperBF": partial(cgrn.HyperBF(128, "gaussian", optimizer="projection").fit),
        "RidgeNetwork": partial(cgrn.RidgeNetwork(12).fit),
    }
    factors = 0.25, 0.5, 1, 2, 4
    print(f"PART_WORK = {tuned.PART_WORK:g}. Times at {factors} of it, over that at it:")
    for name, fit in jobs.items():
        job = partial(fit, *samples(6000, 8))
        trials = (under(job, PART_WORK=int(k * tuned.PART_WORK)) for k in factors)
        seconds = race(*trials, rounds=2)
        print(f"  {name}: {np.round(seconds / seconds[factors.index(1)], 2)}", flush=True)


def preconditioner():
    """An iterative fit, by the neighbours that predict each site."""
    factors = 0.75, 1, 1.5  # the least must leave more neighbours than anchors
    print(f"NEIGHBORS = {tuned.NEIGHBORS}. Times at {factors} of them, over that at them:")
    for d, (base, by_order) in tuned.NEIGHBORS.items():
        job = partial(cgrn.RBFInterpolator, *samples(30_000, d, 0))
        trials = (under(job, NEIGHBORS={d: (int(k * base), int(k * by_order))}) for k in factors)
        seconds = race(*trials, rounds=2)
        print(f"  {d}-D: {np.round(seconds / seconds[factors.index(1)], 2)}", flush=True)


def main():
    """Run every part."""
    for part in iterative, whitening, neighbors, relevance, threads, parts, preconditioner:
        part()
