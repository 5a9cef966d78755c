"""The nearest peer of each model, set up as a careful user would.

As a program, it is the script that stands in for cgrn's command line:

    operations_peers.py fit MODEL samples.csv model.pickle
    operations_peers.py predict model.pickle queries.csv predictions.csv

Imports are inside the functions, so that the script pays for only those that it needs.
"""

import pickle
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

_MOST_TUNED = 500  # rows on which a Gaussian process learns its kernel; each step costs their cube
_MOST_FOLDED = 1000  # rows; of more, one fifth is held out


def interpolator(X, y, **options):
    """Fit SciPy's thin plate."""
    from scipy.interpolate import RBFInterpolator

    return RBFInterpolator(X, y, **options)


def gaussian_process(X, y, has_relevances=False):
    """Fit a Matérn kernel and the noise by likelihood, with one length or one for each input."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    lengths = np.ones(X.shape[1]) if has_relevances else 1.0
    kernel = 1.0 * kernels.Matern(lengths, nu=2.5) + kernels.WhiteKernel(0.01)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    model.fit(X[:_MOST_TUNED], y[:_MOST_TUNED])
    if len(X) > _MOST_TUNED:
        model.set_params(kernel=model.kernel_, optimizer=None).fit(X, y)
    return model


def splines(X, y):
    """Fit cubic B-splines, with more knots for more rows and a ridge chosen by leave-one-out."""
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    basis = SplineTransformer(n_knots=round(3 * len(X) ** 0.2))
    return make_pipeline(basis, RidgeCV(np.logspace(-4, 1, 6))).fit(X, y)


def perceptron(X, y):
    """Fit one smooth layer by L-BFGS, which suits few inputs and little noise better than Adam."""
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(
        hidden_layer_sizes=(16,),
        activation="tanh",
        solver="lbfgs",
        alpha=0.03,
        max_iter=500,
        random_state=0,
    )
    return make_pipeline(StandardScaler(), network).fit(X, y)


def neighbors(X, y):
    """Average the nearest samples by distance, with their number chosen by cross-validation."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsRegressor

    grid = {"n_neighbors": [2, 4, 8, 16, 32, 64]}
    return GridSearchCV(KNeighborsRegressor(weights="distance"), grid).fit(X, y).best_estimator_


class Peer(NamedTuple):
    """Another library's way to do a model's job."""

    label: str
    module: str
    make: Callable

    def fit(self, X, y):
        """Return the fitted model, without its warnings of bounds and iteration limits."""
        with warnings.catch_warnings(action="ignore"):
            return self.make(X, y)


PEERS = {
    "RBFInterpolator": Peer("SciPy", "scipy.interpolate", interpolator),
    "RegularizationNetwork": Peer("Gaussian process", "sklearn.gaussian_process", gaussian_process),
    "HyperBF": Peer(
        "Gaussian process, ARD",
        "sklearn.gaussian_process",
        partial(gaussian_process, has_relevances=True),
    ),
    "AdditiveNetwork": Peer("splines and `RidgeCV`", "sklearn.linear_model", splines),
    "RidgeNetwork": Peer("MLP", "sklearn.neural_network", perceptron),
    "KernelRegression": Peer("nearest neighbours", "sklearn.neighbors", neighbors),
}


def _fit_table(name, table, output):
    """Save a model and, as `cgrn fit` does, print its error on rows that a fit has not seen."""
    import pandas as pd

    numbers = pd.read_csv(table).to_numpy()
    X, y = numbers[:, :-1], numbers[:, -1]
    Path(output).write_bytes(pickle.dumps(PEERS[name].fit(X, y)))
    folds = [np.arange(len(y)) % 5 == k for k in range(5 if len(y) <= _MOST_FOLDED else 1)]
    residuals = [PEERS[name].fit(X[~out], y[~out]).predict(X[out]) - y[out] for out in folds]
    print(np.sqrt(np.mean(np.concatenate(residuals) ** 2)))


def _predict_table(model, table, output):
    import pandas as pd

    frame = pd.read_csv(table)
    frame["y"] = pickle.loads(Path(model).read_bytes())(frame.to_numpy())
    frame.to_csv(output, index=False)


if __name__ == "__main__":
    {"fit": _fit_table, "predict": _predict_table}[sys.argv[1]](*sys.argv[2:])
