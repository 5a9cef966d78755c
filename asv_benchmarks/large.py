"""The iterative solver, fast sums and local fits."""

import cgrn

from .problems import peak


class _Large:
    params = ([2, 3], [20_000, 200_000])
    param_names = ("inputs", "rows")
    timeout = 300

    def setup(self, d, n):
        if not hasattr(cgrn, "FastNetwork"):
            raise NotImplementedError  # asv then skips this commit
        self.data, self.queries = peak(d).samples(n), peak(d).queries(100_000)
        self.noisy = peak(d).noisy(0.07).samples(n)


class Fit(_Large):
    """An interpolant to a residual of 1e-6, and a default fit of noisy values."""

    def time_interpolate(self, d, n):
        cgrn.RBFInterpolator(*self.data, tol=1e-6)

    def peakmem_interpolate(self, d, n):
        cgrn.RBFInterpolator(*self.data, tol=1e-6)

    def time_choose_smoothing(self, d, n):
        cgrn.RegularizationNetwork().fit(*self.noisy)

    def track_error(self, d, n):
        return peak(d).error(cgrn.RegularizationNetwork().fit(*self.noisy).predict)

    track_error.unit = "%"


class Evaluate(_Large):
    """100,000 queries."""

    def setup(self, d, n):
        super().setup(d, n)
        self.network = cgrn.FastNetwork(cgrn.RBFInterpolator(*self.data, tol=1e-6).network_)
        self.local = cgrn.RBFInterpolator(*self.data, neighbors=30)

    def time_values(self, d, n):
        self.network(self.queries)

    def time_jacobians(self, d, n):
        self.network.jacobian(self.queries)

    def time_neighbors(self, d, n):
        self.local(self.queries)
