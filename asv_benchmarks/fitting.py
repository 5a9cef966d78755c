"""Fitting: each model's time, peak memory and error."""

import cgrn

from .problems import error, samples

FITS = {
    "RBFInterpolator": lambda X, y: cgrn.RBFInterpolator(X, y, smoothing=0.01),
    "default": lambda X, y: cgrn.RegularizationNetwork().fit(X, y).predict,
    "gaussian": lambda X, y: cgrn.RegularizationNetwork("gaussian").fit(X, y).predict,
}


class Exact:
    """A centre at every one of the noisy samples."""

    params = (list(FITS), [100, 2000])
    param_names = ("model", "rows")

    def setup(self, model, n):
        self.data = samples(n, 2, noise=0.05)
        FITS[model](*samples(20, 2))  # the first fit imports SciPy

    def time_fit(self, model, n):
        FITS[model](*self.data)

    def peakmem_fit(self, model, n):
        FITS[model](*self.data)

    def track_error(self, model, n):
        return error(FITS[model](*self.data), 2)

    track_error.unit = "RMSE"


class FewerCenters:
    """Fixed and moving centres on 20,000 noisy samples in six dimensions."""

    params = (["RegularizationNetwork", "HyperBF"], [50, 400])
    param_names = ("model", "centres")

    def setup(self, model, m):
        self.data = samples(20_000, 6, noise=0.05)
        self.model = getattr(cgrn, model)(n_centers=m)

    def time_fit(self, model, m):
        self.model.fit(*self.data)

    def peakmem_fit(self, model, m):
        self.model.fit(*self.data)

    def track_error(self, model, m):
        return error(self.model.fit(*self.data).predict, 6)

    track_error.unit = "RMSE"
