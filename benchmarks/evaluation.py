"""Evaluation from Python, beside SciPy, parallel Numba and KeOps."""

from functools import partial

import numba
import numpy as np
from pykeops.numpy import LazyTensor
from scipy import interpolate, stats

import cgrn
from benchmarks.measure import peak_bytes, race

KERNELS = (
    "linear",
    "thin_plate_spline",
    "cubic",
    "quintic",
    "multiquadric",
    "inverse_multiquadric",
    "inverse_quadratic",
    "gaussian",
)
SHAPES = ((1, 1000), (2, 5000), (3, 2000), (8, 3000), (16, 1000), (16, 5000))  # inputs, centres
N_QUERIES = 10_000

rng = np.random.default_rng(0)


def fitted_pair(d, m, kernel, outputs=()):
    """Return SciPy's interpolator and cgrn's, for the same data."""
    X, y = rng.random((m, d)), rng.random((m, *outputs))
    options = {"kernel": kernel, "epsilon": 1.0, "smoothing": 1.0}
    return interpolate.RBFInterpolator(X, y, **options), cgrn.RBFInterpolator(X, y, **options)


def speed_up(theirs, ours, x):
    """Return how many times as fast ours is, and its seconds, after checking that they agree."""
    np.testing.assert_allclose(ours(x), theirs(x), atol=1e-7)
    their_time, our_time = race(partial(theirs, x), partial(ours, x))
    return their_time / our_time, our_time


@numba.njit(parallel=True, fastmath=True)
def numba_gaussian(centers, coefficients, x):
    """Sum Gaussians as a careful Numba user would."""
    y = np.empty(len(x))
    for i in numba.prange(len(x)):
        total = 0.0
        for j in range(len(centers)):
            square = 0.0
            for axis in range(x.shape[1]):
                square += (x[i, axis] - centers[j, axis]) ** 2
            total += coefficients[j] * np.exp(-square)
        y[i] = total
    return y


def keops_gaussian(centers, coefficients, x):
    """Sum Gaussians with KeOps."""
    squares = LazyTensor(x[:, None]).sqdist(LazyTensor(centers[None]))
    return (-squares).exp() @ coefficients


def against_scipy():
    """Print the speed-up of a batch for each kernel and shape."""
    print(f"Times as fast as SciPy on {N_QUERIES:,} queries, by inputs x centres")
    print(" " * 22 + "".join(f"{f'{d} x {m}':>11}" for d, m in SHAPES))
    ratios = []
    for kernel in KERNELS:
        row = [
            speed_up(*fitted_pair(d, m, kernel), rng.random((N_QUERIES, d)))[0] for d, m in SHAPES
        ]
        print(f"{kernel:22}" + "".join(f"{ratio:11.1f}" for ratio in row), flush=True)
        ratios += row
    print(f"least {min(ratios):.1f}, geometric mean {stats.gmean(ratios):.1f}")


def against_compilers():
    """Print the speed-up over Numba and KeOps on the Gaussian."""
    for d, m in SHAPES:
        centers, x = rng.random((m, d)), rng.random((N_QUERIES, d))
        ours = cgrn.RBFInterpolator(centers, rng.random(m), None, 1.0, "gaussian", 1.0, -1)
        term = ours.network_.terms[0]
        arrays = term.centers + term.origin, term.coefficients.ravel().copy()
        by_numba, seconds = speed_up(partial(numba_gaussian, *arrays), ours, x)
        by_keops, _ = speed_up(partial(keops_gaussian, *arrays), ours, x)
        print(
            f"Gaussian, {d} x {m}: {1e9 * seconds / m / N_QUERIES:.2f} ns a query and centre; "
            f"{by_numba:.1f} times Numba, {by_keops:.1f} times KeOps"
        )


def main():
    """Run the suite."""
    against_scipy()
    against_compilers()
    for q in (3, 30, 300, 4000):
        ratio, _ = speed_up(*fitted_pair(3, 1000, "thin_plate_spline", (q,)), rng.random((5000, 3)))
        print(f"{q} outputs: {ratio:.2f} times SciPy")

    theirs, ours = fitted_pair(3, 100, "thin_plate_spline")
    x = rng.random((1, 3))
    times = race(partial(theirs, x), partial(ours.network_, x[0]), partial(ours, x))
    for name, seconds in zip(("Network", "RBFInterpolator"), times[1:], strict=True):
        print(f"One point, {name}: {1e9 * seconds:.0f} ns, {times[0] / seconds:.1f} times SciPy")

    for n in (200_000, 2_000_000):
        extra = peak_bytes(partial(ours, rng.random((n, 3)))) - 8 * n
        print(f"{n:,} queries: {extra / 1e3:.0f} kB beyond the output")
