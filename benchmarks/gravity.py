"""A default fit of a real survey, against a thin plate tuned on the test rows."""

from scipy import optimize

import cgrn
from benchmarks.measure import read_table, rmse, splits, timed


def main():
    """Run the suite."""
    table = read_table("south-africa-gravity")
    if table is None:
        return
    X, y = table[["longitude", "latitude"]].to_numpy(), table["gravity_mgal"].to_numpy()
    _, seconds = timed(cgrn.RegularizationNetwork().fit, X, y)
    print(f"All {len(X):,} stations: {seconds:.0f} s")

    train, test = next(splits(len(X), 1))
    model, seconds = timed(cgrn.RegularizationNetwork().fit, X[train], y[train])
    ours = rmse(model.predict(X[test]), y[test])

    def test_error(exponent):
        fit = cgrn.RBFInterpolator(X[train], y[train], smoothing=10**exponent)
        return rmse(fit(X[test]), y[test])

    tuned = optimize.minimize_scalar(test_error, bounds=(-6, 1), options={"xatol": 0.05})
    print(
        f"{len(train):,} stations: {seconds:.0f} s, held-out RMSE {ours:.3f} mGal; tuned on the "
        f"test rows {tuned.fun:.3f}; ratio {ours / tuned.fun:.4f}"
    )
