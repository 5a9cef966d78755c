"""A fixed job for every estimator and solver, through the public interface alone.

asv tracks them across commits, and `benchmarks/corpus.py` compares two installations. Add jobs, but
never change one: its earlier records would no longer compare.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np

import cgrn

from .problems import DIRECTIONS, EFFECTS, OSCILLATOR, PLUME, TERRAIN, field, peak, waves


class Job(NamedTuple):
    """A call to time, and the error of what it returns, in percent of the function's spread."""

    run: Callable
    error: Callable


def _scattered(problem, n):
    return problem.samples(n)


def _weighted(problem, n):
    """Return rows whose weights, over two decades, are the inverse variances of their noise."""
    X, y = problem.samples(n)
    weights = np.geomspace(0.1, 10, n)
    return X, problem.truth(X) + (y - problem.truth(X)) / np.sqrt(weights), weights


def _replicated(problem, n):
    X = np.tile(problem.samples(n // 5)[0], (5, 1))
    return X, problem.observe(X, np.random.default_rng(3))


def _gridded(problem, n):
    d = problem.n_inputs
    levels = np.linspace(0, 1, round(n ** (1 / d)))
    X = np.stack(np.meshgrid(*[levels] * d), axis=-1).reshape(-1, d)
    return X, problem.observe(X, np.random.default_rng(3))


def _with_far_rows(problem, n):
    X, y = problem.samples(n)
    X[:2, 0] = 50, 80
    return X, y


def _chunked(problem, n):
    import dask.array as da

    return [da.from_array(part, (n // 8, *part.shape[1:])) for part in problem.samples(n)]


def _fit(name, problem, n, design=_scattered, **options):
    data = design(problem, n)
    kind = getattr(cgrn, name)
    return Job(lambda: kind(**options).fit(*data), lambda model: problem.error(model.predict))


_regularization = partial(_fit, "RegularizationNetwork")
_hyperbf = partial(_fit, "HyperBF")
_additive = partial(_fit, "AdditiveNetwork")
_ridge = partial(_fit, "RidgeNetwork")


def _interpolate(problem, n, **options):
    """Time the queries too, since with `neighbors` that is when the fits are made."""
    data, x = problem.samples(n), problem.queries(max(n, 100))

    def run():
        interpolator = cgrn.RBFInterpolator(*data, **options)
        interpolator(x)
        return interpolator

    return Job(run, problem.error)


def _first_use(use, error, problem, n, **options):
    """Time a fitted model's first use, which includes the factoring that later ones are spared."""
    X, y = problem.samples(n)
    model = cgrn.RegularizationNetwork(**options).fit(X, y)
    return Job(lambda: use(deepcopy(model), X, y), partial(error, X))


def _error_bars(problem, n, **options):
    """Score them by the continuous ranked probability score, which is least for honest bars.

    T. Gneiting and A. E. Raftery, "Strictly proper scoring rules, prediction, and estimation",
    Journal of the American Statistical Association 102, 2007, section 4.2.
    """
    from scipy.stats import norm

    x = problem.queries()
    truth = problem.truth(x)

    def score(_, prediction):
        mean, std = prediction
        z = (truth - mean) / std
        scores = std * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
        return float(100 * scores.mean() / truth.std())

    return _first_use(lambda m, X, y: m.predict(x, return_std=True), score, problem, n, **options)


def _leave_one_out(problem, n, **options):
    def error(X, predictions):
        return problem.error(lambda _: predictions, X)

    return _first_use(lambda m, X, y: y - m.loo_residuals(), error, problem, n, **options)


def _refit(problem, n):
    """Time a later step of a simulation, when the factors are at hand."""
    X, y = problem.samples(n)
    model = cgrn.RegularizationNetwork(smoothing=0).fit(X, -y)
    model.refit(y)
    return Job(partial(model.refit, y), problem.error)


def _operator(problem, n):
    x = problem.queries()

    def error(_, values):
        return problem.error(lambda _: values, x)

    return _first_use(lambda m, X, y: m.operator(x) @ y, error, problem, n, smoothing=0)


_SURVEY = TERRAIN.noisy(0.1)
_CLOUD = waves(6).noisy(0.05)
_BEYOND_LOADING = 1_300_000  # rows; Dask's arrays of up to 64 MiB are fitted in memory

# Each makes its job when called, so that a release which lacks one can run the others.
JOBS = {
    "regularization/tiny": lambda: _regularization(PLUME, 100),
    "regularization/tiny-given": lambda: _regularization(
        PLUME, 100, smoothing=0.01, metric="euclidean"
    ),
    "regularization/direct": lambda: _regularization(PLUME, 2000, solver="direct"),
    "regularization/direct-exact": lambda: _regularization(waves(5), 3000, smoothing=0),
    "regularization/width": lambda: _regularization(_CLOUD, 1000, kernel="gaussian"),
    "regularization/reml": lambda: _regularization(PLUME, 600, kernel="matern52", smoothing="reml"),
    "regularization/gcv-grid": lambda: _regularization(_SURVEY, 900, _gridded, smoothing="gcv"),
    "regularization/iterative": lambda: _regularization(_SURVEY, 20_000, solver="iterative"),
    "regularization/iterative-exact": lambda: _regularization(
        peak(3), 10_000, kernel="cubic", smoothing=0, solver="iterative"
    ),
    "regularization/pinv": lambda: _regularization(
        _SURVEY, 500, kernel="gaussian", smoothing=0.01, epsilon=2, solver="pinv"
    ),
    "regularization/kmeans": lambda: _regularization(_CLOUD, 20_000, n_centers=400),
    "regularization/random": lambda: _regularization(
        PLUME, 20_000, kernel="gaussian", n_centers=200, centers="random"
    ),
    "regularization/support": lambda: _regularization(
        _SURVEY, 1000, n_centers=100, centers="support"
    ),
    "regularization/greedy": lambda: _regularization(TERRAIN, 3000, max_error=0.01),
    "regularization/tensor-kernel": lambda: _regularization(
        PLUME, 600, kernel=cgrn.TensorKernel("matern32")
    ),
    "regularization/additive-kernel": lambda: _regularization(
        EFFECTS, 400, kernel=cgrn.AdditiveKernel("cubic")
    ),
    "regularization/sum-kernel": lambda: _regularization(
        _SURVEY, 500, kernel=cgrn.SumKernel([[1, 0.2], [0.2, 1]])
    ),
    "regularization/weights": lambda: _regularization(PLUME, 1000, _weighted),
    "regularization/replicates": lambda: _regularization(_SURVEY, 3000, _replicated),
    "regularization/outputs": lambda: _regularization(field(3, 100).noisy(0.05), 800),
    "linear/std": lambda: _error_bars(PLUME, 1500, kernel="matern52"),
    "linear/std-centers": lambda: _error_bars(PLUME, 5000, n_centers=300),
    "linear/loo": lambda: _leave_one_out(PLUME, 1500),
    "linear/loo-centers": lambda: _leave_one_out(PLUME, 5000, n_centers=300),
    "linear/refit": lambda: _refit(field(3, 3), 2000),
    "linear/operator": lambda: _operator(field(3, 3), 1500),
    "interpolator/tiny": lambda: _interpolate(TERRAIN, 100),
    "interpolator/direct": lambda: _interpolate(waves(4), 2000, kernel="quintic"),
    "interpolator/large": lambda: _interpolate(peak(2), 50_000),
    "interpolator/neighbors": lambda: _interpolate(peak(3), 20_000, neighbors=30),
    "hyperbf/scarce": lambda: _hyperbf(OSCILLATOR, 60),
    "hyperbf/tiny": lambda: _hyperbf(OSCILLATOR, 100),
    "hyperbf/default": lambda: _hyperbf(OSCILLATOR, 500),
    "hyperbf/exact-outputs": lambda: _hyperbf(field(3, 3), 300),
    "hyperbf/grid": lambda: _hyperbf(PLUME.noisy(0), 343, _gridded),
    "hyperbf/far-rows": lambda: _hyperbf(PLUME, 200, _with_far_rows),
    "hyperbf/centers": lambda: _hyperbf(OSCILLATOR, 2000, _weighted, n_centers=32),
    "hyperbf/low-rank": lambda: _hyperbf(DIRECTIONS, 2000, n_centers=32, metric=2),
    "hyperbf/fixed-metric": lambda: _hyperbf(PLUME, 1000, n_centers=48, metric=[2, 3, 3]),
    "hyperbf/fixed-centers": lambda: _hyperbf(OSCILLATOR, 400, move_centers=False),
    "hyperbf/projection": lambda: _hyperbf(PLUME, 1000, optimizer="projection"),
    "hyperbf/random-step": lambda: _hyperbf(_SURVEY, 300, n_centers=12, optimizer="random_step"),
    "hyperbf/greedy": lambda: _hyperbf(_SURVEY, 13_500, kernel="gaussian"),
    "hyperbf/sampled": lambda: _hyperbf(OSCILLATOR, 150_000, n_centers=32, kernel="gaussian"),
    "additive/tiny": lambda: _additive(EFFECTS, 100),
    "additive/large": lambda: _additive(EFFECTS, 200_000),
    "additive/gaussian": lambda: _additive(EFFECTS, 5000, _weighted, kernel="gaussian"),
    "ridge/tiny": lambda: _ridge(DIRECTIONS, 100),
    "ridge/free": lambda: _ridge(DIRECTIONS, 20_000),
    "ridge/perceptron": lambda: _ridge(DIRECTIONS, 2000, kernel="sigmoid"),
    "ridge/random-step": lambda: _ridge(
        DIRECTIONS, 300, n_ridges=6, kernel="gaussian", n_centers=1, optimizer="random_step"
    ),
    "kernel-regression/tiny": lambda: _fit("KernelRegression", TERRAIN.noisy(0.2), 100),
    "kernel-regression/usual": lambda: _fit("KernelRegression", TERRAIN.noisy(0.2), 3000),
    "dask/additive": lambda: _additive(EFFECTS, _BEYOND_LOADING, _chunked),
    "dask/centers": lambda: _regularization(_CLOUD, _BEYOND_LOADING, _chunked, n_centers=64),
}
