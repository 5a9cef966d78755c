from functools import partial

import pytest
from sklearn.base import BaseEstimator, clone

import cgrn


class Interpolator(BaseEstimator):
    """`RBFInterpolator` as an estimator."""

    def __init__(self, neighbors=None, solver="auto"):
        self.neighbors, self.solver = neighbors, solver

    def fit(self, X, y, sample_weight=None):
        smoothing = 0.0 if sample_weight is None else 0.01 / sample_weight
        self.predict = cgrn.RBFInterpolator(
            X, y, self.neighbors, smoothing, "linear", solver=self.solver
        )
        if self.neighbors is None:
            self.network_ = self.predict.network_
        return self


ESTIMATORS = {
    "default": cgrn.RegularizationNetwork(),
    "iterative": cgrn.RegularizationNetwork(solver="iterative", smoothing=1e-3),
    "kmeans": cgrn.RegularizationNetwork(n_centers=15),
    "greedy": cgrn.RegularizationNetwork(n_centers=15, centers="greedy"),
    "tensor": cgrn.RegularizationNetwork(cgrn.TensorKernel("matern32")),
    "HyperBF": cgrn.HyperBF(8, "gaussian"),
    "additive": cgrn.AdditiveNetwork(),
    "additive gaussian": cgrn.AdditiveNetwork("gaussian"),
    "ridge": cgrn.RidgeNetwork(),
    "perceptron": cgrn.RidgeNetwork(3, "sigmoid"),
    "layered": cgrn.LayeredNetwork((3,)),
    "mean": cgrn.KernelRegression(),
}
INTERPOLATORS = {
    "interpolator": Interpolator(),
    "interpolator iterative": Interpolator(solver="iterative"),
    "neighbors": Interpolator(neighbors=15),
}
MODELS = ESTIMATORS | INTERPOLATORS


def fitted(model, *data):
    return clone(model).fit(*data)


@pytest.fixture(params=MODELS)
def fit(request):
    """Fit a new model of each kind."""
    return partial(fitted, MODELS[request.param])


@pytest.fixture(params=ESTIMATORS)
def fit_estimator(request):
    """The same, less `RBFInterpolator`, whose options are in the user's units."""
    return partial(fitted, ESTIMATORS[request.param])


@pytest.fixture
def fit_all():
    """Fit one model of every kind."""
    return lambda *data: [fitted(model, *data) for model in MODELS.values()]
