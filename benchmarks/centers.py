"""Networks with a given number of centres, beside Nystroem with Ridge and a perceptron."""

from functools import partial

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cgrn
from asv_benchmarks.problems import waves
from benchmarks.measure import peak_bytes, race, read_table, rmse, splits, timed
from benchmarks.regression import perceptron


def tuned_nystroem(m, X, y, X_test, y_test):
    """Return the least test error over widths, with the ridge chosen by leave-one-out."""
    errors = []
    for gamma in (0.02, 0.04, 0.07, 0.12, 0.2):
        features = Nystroem(gamma=gamma, n_components=m, random_state=0)
        ridge = RidgeCV(np.logspace(-6, 1, 8), gcv_mode="svd")
        model = make_pipeline(StandardScaler(), features, ridge).fit(X, y)
        errors.append(rmse(model.predict(X_test), y_test))
    return min(errors)


def moving_centers():
    """Print what moving the centres gains on two robot arms."""
    for name, m in (("kin8nm", 100), ("kin40k", 100)):
        if (table := read_table(name)) is None:
            return
        X, y = table.to_numpy()[:, :-1], table.to_numpy()[:, -1]
        train, test = next(splits(len(X), 1))
        ours = rmse(cgrn.HyperBF(m).fit(X[train], y[train]).predict(X[test]), y[test])
        theirs = tuned_nystroem(10 * m, X[train], y[train], X[test], y[test])
        print(
            f"{name}: HyperBF({m}) {ours:.4f}; Nystroem({10 * m}), tuned, {theirs:.4f}", flush=True
        )
    for model in (cgrn.HyperBF(512), perceptron()):
        _, seconds = timed(model.fit, X[train], y[train])
        label = "HyperBF(512)" if isinstance(model, cgrn.HyperBF) else "MLP"
        print(f"{name}: {label} {rmse(model.predict(X[test]), y[test]):.4f} in {seconds:.1f} s")


def fixed_centers(n=200_000, m=1000):
    """Print the time and memory of one fit at a given width, smoothing and centres."""
    for d, gamma in ((3, 12), (8, 1.2), (20, 0.6)):
        X, y = waves(d).noisy(0.05).samples(n)
        theirs = make_pipeline(Nystroem(gamma=gamma, n_components=m, random_state=0), Ridge(1e-3))
        ours = cgrn.RegularizationNetwork(
            "gaussian", 1e-3, gamma**0.5, n_centers=m, centers="random", normalize=False
        )
        fits = [partial(model.fit, X, y) for model in (theirs, ours)]
        seconds, memory = race(*fits, rounds=2), [peak_bytes(fit) for fit in fits]
        errors = [rmse(model.predict(X[:20_000]), y[:20_000]) for model in (theirs, ours)]
        print(
            f"{n:,} x {d}, {m} centres: {seconds[1]:.2f} s, {seconds[0] / seconds[1]:.2f} times as "
            f"fast in 1/{memory[0] / memory[1]:.0f} of the memory; "
            f"RMSE {errors[1]:.4f} against {errors[0]:.4f}",
            flush=True,
        )


def many_rows(n=200_000, m=1000):
    """Print how a default fit on fixed centres grows with the rows."""
    default, problem = cgrn.RegularizationNetwork(n_centers=m), waves(8).noisy(0.05)
    small = timed(default.fit, *problem.samples(n))[1]
    X, y = problem.samples(10 * n)
    large, memory = timed(default.fit, X, y)[1], peak_bytes(partial(default.fit, X, y))
    print(
        f"Defaults, {n:,} x 8: {small:.1f} s; ten times the rows: {large / small:.1f} times as "
        f"long, in {memory / (X.nbytes + y.nbytes):.1f} times the memory of the data"
    )


def main():
    """Run the suite."""
    moving_centers()
    fixed_centers()
    many_rows()
