"""`error_estimate_` against the error at withheld stations, lines and rows of real data."""

import numpy as np
from sklearn.model_selection import RepeatedKFold

import cgrn
from benchmarks.measure import read_table, rmse

_TABLES = "yacht", "energy", "concrete", "airfoil", "autompg", "servo", "forest"


def _compare(name, model, X, y, folds):
    """Print the mean estimate of fits that are told nothing of the groups, and their true error."""
    estimates, errors = [], []
    for train, test in folds:
        estimates.append(model.fit(X[train], y[train]).error_estimate_)
        errors.append(model.predict(X[test]) - y[test])
    estimate, error = np.mean(estimates), rmse(np.concatenate(errors), 0)
    print(
        f"{name}, {type(model).__name__}: {estimate:.3g} for {error:.3g}, {estimate / error:.2f}",
        flush=True,
    )


def surveys():
    """Withhold each fifth of the GPS stations in turn; and every fifth or second flight line."""
    model = cgrn.RegularizationNetwork()
    if (table := read_table("california-gps")) is not None:
        X, y = table[["longitude", "latitude"]].to_numpy(), 1e3 * table["velocity_up"].to_numpy()
        station = np.unique(X.round(3), axis=0, return_inverse=True)[1].ravel()
        fold = np.random.default_rng(0).permutation(station.max() + 1)[station] % 5
        _compare("california-gps", model, X, y, [(fold != k, fold == k) for k in range(5)])
    if (table := read_table("rio-magnetic")) is not None:
        X = table[["longitude", "latitude"]].to_numpy()
        y = table["total_field_anomaly_nt"].to_numpy()
        line = np.unique(table["line_number"], return_inverse=True)[1]
        for every in 5, 2:
            test = (line % every == 1) & (table["line_type"] == "LINE").to_numpy()
            _compare(f"rio-magnetic, one line in {every}", model, X, y, [(~test, test)])


def _in_folds(*models):
    """Withhold each tenth of each small table in turn, until 1,000 rows have been tested."""
    for name in _TABLES:
        if (table := read_table(name)) is not None:
            X, y = table.to_numpy()[:, :-1], table.to_numpy()[:, -1]
            folds = RepeatedKFold(n_splits=10, n_repeats=-(-1000 // len(X)), random_state=0)
            for model in models:
                _compare(name, model, X, y, folds.split(X))


def tables():
    """Compare the radial and additive networks' estimates on plain tables."""
    _in_folds(cgrn.RegularizationNetwork(), cgrn.AdditiveNetwork(), cgrn.HyperBF())


def ridges():
    """Compare `RidgeNetwork`'s, each of which repeats its search for up to ten folds."""
    _in_folds(cgrn.RidgeNetwork())


def main():
    """Run the suite."""
    surveys()
    tables()
    ridges()
