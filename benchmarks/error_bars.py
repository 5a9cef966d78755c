"""The coverage and width of error bars beside a Gaussian process's, and their time on a survey."""

import warnings

import numpy as np
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import cgrn
from benchmarks.layers import PROBLEMS
from benchmarks.measure import read_table, timed

TABLES = (
    *("servo", "yacht", "autompg", "forest", "energy", "concrete", "airfoil"),
    *("skillcraft", "kin8nm", "power", "pol", "kin40k", "protein"),
)
MOST_FITTED, MOST_TESTED = 600, 2000  # rows of a table: the peer takes minutes on many more
ESTIMATORS = (
    cgrn.HyperBF,
    cgrn.RegularizationNetwork,
    cgrn.AdditiveNetwork,
    cgrn.RidgeNetwork,
    cgrn.LayeredNetwork,
    cgrn.AutoNetwork,
)


def gaussian_process(X, y, Q):
    """Return the means and the deviations of new readings, with a scale for each input.

    It is tuned from a start with little noise and from one with much, and the likelier is kept.
    """
    middle, scales = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    kernel = ConstantKernel(1, (1e-3, 1e7)) * Matern(np.full(X.shape[1], 3.0), (1e-2, 1e4), 2.5)
    processes = [
        GaussianProcessRegressor(kernel + WhiteKernel(noise, (1e-10, 2)), normalize_y=True)
        for noise in (1e-3, 0.2)
    ]
    with warnings.catch_warnings(action="ignore"):
        fits = [process.fit((X - middle) / scales, y) for process in processes]
        best = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
        return best.predict((Q - middle) / scales, True)


def compare(cases, adds_noise, estimators):
    """Print the coverage of 95% intervals, and their width over the peer's at that coverage."""
    peers = [gaussian_process(X, y, Q) for X, y, Q, _ in cases]
    for make in estimators:
        coverages, widths = [], []
        for (X, y, Q, truth), (its_mean, its_std) in zip(cases, peers, strict=True):
            with warnings.catch_warnings(action="ignore"):
                mean, std = (model := make().fit(X, y)).predict(Q, return_std=True)
            std = np.hypot(std, model.noise_at(Q)) if adds_noise else std
            coverages.append(np.mean(abs(mean - truth) < 1.96 * std))
            needed = np.quantile(abs(its_mean - truth) / its_std, coverages[-1])
            widths.append(1.96 * std.mean() / (needed * its_std.mean()))
        print(
            f"{make.__name__:22} covers {np.mean(coverages):.1%}, at least {min(coverages):.0%}; "
            f"width {np.exp(np.mean(np.log(widths))):.2f}, at most {max(widths):.2f}",
            flush=True,
        )


def functions(estimators=ESTIMATORS, sizes=(64, 128, 256, 512)):
    """Compare with the true function, from exact samples."""
    designs = [
        (one, qmc.Sobol(one.n_inputs, seed=n).random(n)) for one in PROBLEMS.values() for n in sizes
    ]
    cases = [(X, one.truth(X), one.queries(), one.truth(one.queries())) for one, X in designs]
    compare(cases, False, estimators)


def tables(estimators=ESTIMATORS, names=TABLES):
    """Compare with new readings, so with the noise added."""
    cases = []
    for table in (table for table in map(read_table, names) if table is not None):
        rows = table.to_numpy(float)[np.random.RandomState(1).permutation(len(table))]
        n = min(int(0.7 * len(rows)), MOST_FITTED)
        fitted, tested = rows[:n], rows[n : n + MOST_TESTED]
        cases.append((fitted[:, :-1], fitted[:, -1], tested[:, :-1], tested[:, -1]))
    if cases:
        compare(cases, True, estimators)


def survey():
    """Time the bars of a 1,000 x 1,000 grid from the whole survey of Britain, on first use."""
    if (table := read_table("britain-magnetic")) is None:
        return
    X = np.column_stack([63.8 * table.longitude, 111.2 * table.latitude])
    model, fit = timed(cgrn.RegularizationNetwork().fit, X, table.total_field_anomaly_nt)
    grid = np.stack(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 1000).T), -1)
    with warnings.catch_warnings(action="ignore"):
        seconds = timed(model.predict, grid.reshape(-1, 2), True)[1]
    print(f"Britain: fit {fit:.0f} s; values and bars at 1,000,000 points {seconds:.0f} s")


def main():
    """Run the suite."""
    functions()
    tables()
    survey()
