"""Exact fits beside SciPy's."""

from functools import partial

import numpy as np
from scipy import interpolate

import cgrn
from asv_benchmarks.problems import field, waves
from benchmarks.measure import peak_bytes, race


def main():
    """Run the suite."""
    print("Times as fast as one SciPy fit; the default fit also chooses its smoothing and metric")
    heads = "SciPy", "RBFInterpolator", "estimator", "default fit", "N x N matrices"
    print(f"{'':30}" + "".join(f"{head:>16}" for head in heads))
    for n in (100, 500, 2000, 5000):
        for kernel, d in (("thin_plate_spline", 2), ("cubic", 3), ("gaussian", 8)):
            X, y = waves(d).noisy(0.05).samples(n)
            X *= np.linspace(1, 2, d)  # so that there is a metric to choose
            options = {"kernel": kernel, "smoothing": 1e-3, "epsilon": 1.0}
            fits = [
                partial(interpolate.RBFInterpolator, X, y, **options),
                partial(cgrn.RBFInterpolator, X, y, **options),
                partial(cgrn.RegularizationNetwork(metric="euclidean", **options).fit, X, y),
                partial(cgrn.RegularizationNetwork(kernel).fit, X, y),
            ]
            theirs, *ours = race(*fits)
            ratios = "".join(f"{theirs / seconds:16.2f}" for seconds in ours)
            matrices = peak_bytes(fits[1]) / (8 * n * n)
            name = f"{n} x {d}, {kernel}"
            print(f"{name:30}{1e3 * theirs:13.3f} ms{ratios}{matrices:16.2f}", flush=True)

    X, moves = field(3, 3).samples(3000)
    model = cgrn.RegularizationNetwork(smoothing=0, metric="euclidean").fit(X, moves)
    theirs, ours = race(partial(interpolate.RBFInterpolator, X, moves), partial(model.refit, moves))
    print(f"A refit of 3 outputs at 3,000 points: {1e3 * ours:.1f} ms, {theirs / ours:.0f} times")
