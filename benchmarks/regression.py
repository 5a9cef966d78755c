"""HyperBF with no options, beside boosting and a perceptron, on the public tables."""

import warnings
from functools import partial

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cgrn
from benchmarks.measure import race, read_table, rmse, splits, timed

TABLES = ("yacht", "energy", "concrete", "airfoil", "kin8nm", "power", "pol", "kin40k", "protein")


def boosting():
    """Return scikit-learn's boosting, with rounds enough to stop by itself on large tables."""
    return HistGradientBoostingRegressor(max_iter=500, random_state=0)


def perceptron():
    """Return two layers of 128 with early stopping, on standardized inputs and output."""
    network = MLPRegressor(
        hidden_layer_sizes=(128, 128), early_stopping=True, max_iter=500, random_state=0
    )
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )


def trials(make, table):
    """Return the fitted models, their test errors and their fit times, over the splits."""
    X, y = table.to_numpy(float)[:, :-1], table.to_numpy(float)[:, -1]
    results = []
    for train, test in splits(len(X), 20 if len(X) < 2000 else 3):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model, seconds = timed(make().fit, X[train], y[train])
        results.append((model, rmse(model.predict(X[test]), y[test]), seconds))
    return zip(*results, strict=True)


def main():
    """Run the suite."""
    print("Mean test RMSE (mean seconds a fit, microseconds a call from Python)")
    for name in TABLES:
        if (table := read_table(name)) is None:
            continue
        x, line = table.to_numpy(float)[:1, :-1].copy(), f"{name:9}"
        for make in (boosting, perceptron, cgrn.HyperBF):
            models, errors, seconds = trials(make, table)
            calls = [partial(getattr(model, "network_", model.predict), x) for model in models[:3]]
            microseconds = 1e6 * race(*calls, rounds=1, budget=0.02).mean()
            costs = f"{np.mean(seconds):.1f}, {microseconds:.2f}"
            line += f" {make.__name__} {np.mean(errors):.4g} ({costs})"
        estimate = np.mean([model.error_estimate_ for model in models])
        centers = np.median([model.n_centers_ for model in models])
        print(
            f"{line}; estimate {estimate:.4g}, {centers:.0f} centres, slowest {max(seconds):.1f} s",
            flush=True,
        )
