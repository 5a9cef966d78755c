"""Calling, saving and loading networks."""

import numpy as np

import cgrn

from .problems import waves


class Evaluate:
    """One network of 1,000 centres."""

    params = (["thin_plate_spline", "cubic", "gaussian", "matern52"], [2, 16])
    param_names = ("kernel", "inputs")

    def setup(self, kernel, d):
        model = cgrn.RegularizationNetwork(kernel, smoothing=0.01, epsilon=1)
        self.network = model.fit(*waves(d).samples(1000)).network_
        self.x = waves(d).queries(100_000)
        self.point = self.x[0]

    def time_point(self, kernel, d):
        self.network(self.point)

    def time_batch(self, kernel, d):
        self.network(self.x)

    def time_jacobians(self, kernel, d):
        self.network.jacobian(self.x[:10_000])

    def peakmem_batch(self, kernel, d):
        self.network(self.x)


class ManyOutputs:
    """Both sides of the switch to matrix products."""

    params = ([8, 2000],)
    param_names = ("outputs",)

    def setup(self, q):
        self.x, y = waves(3).samples(1000)
        self.network = cgrn.RBFInterpolator(self.x, np.outer(y, np.arange(q))).network_
        self.file = self.network.to_bytes()

    def time_batch(self, q):
        self.network(self.x)

    def time_load(self, q):
        cgrn.Network.from_bytes(self.file)
