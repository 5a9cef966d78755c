"""Thousands of fixed centres, beside Falkon's algorithm written in NumPy.

A. Rudi, L. Carratino and L. Rosasco, "FALKON: an optimal large scale kernel method", Advances in
Neural Information Processing Systems 30, 2017.
"""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

import cgrn
from asv_benchmarks.problems import waves
from benchmarks.measure import rmse

_BLOCK = 64  # rows, whose kernels stay in the cache
SAME_ERROR, MOST_STEPS = 1.02, 100
JITTERS = {np.float32: 1e-4, np.float64: 1e-10}  # with much less, the centres' matrix fails


class Falkon(NamedTuple):
    """Conjugate gradients on Gaussians, preconditioned by the centres' own matrix.

    It stores the kernels at all the rows, which is several times as fast as computing them afresh.
    """

    centers: np.ndarray
    epsilon: float
    smoothing: float
    dtype: type

    def kernels(self, X):
        """Yield the kernels at each block of rows, from one product and one exponential."""
        z, t = (self.epsilon * (points - self.centers.mean(axis=0)) for points in (X, self.centers))
        left = np.column_stack([2 * z, -np.vecdot(z, z), np.ones(len(z))]).astype(self.dtype)
        right = np.vstack([t.T, np.ones(len(t)), -np.vecdot(t, t)]).astype(self.dtype)
        for start in range(0, len(X), _BLOCK):
            block = left[start : start + _BLOCK] @ right
            yield np.exp(block, out=block)

    def steps(self, X, y):
        """Yield c at each step on B'(K'K + smoothing K_mm) B beta = B'K'y, for B = T^-1 A^-1."""
        m, solve = len(self.centers), partial(linalg.solve_triangular, check_finite=False)
        T = np.vstack(list(self.kernels(self.centers)))
        T[np.diag_indices(m)] += JITTERS[self.dtype]
        T = linalg.cholesky(T.T, overwrite_a=True, check_finite=False)
        A = linalg.get_lapack_funcs("lauum", [T])(T)[0] * self.dtype(len(X) / m)
        A[np.diag_indices(m)] += self.smoothing
        A = linalg.cholesky(A, overwrite_a=True, check_finite=False)
        stored = list(self.kernels(X))
        parts = np.split(y.astype(self.dtype), range(_BLOCK, len(y), _BLOCK))
        sums = sum(part @ K for part, K in zip(parts, stored, strict=True))
        direction = residual = solve(A, solve(T, sums, "T"), "T")
        c = np.zeros_like(residual)
        for _ in range(MOST_STEPS):
            change = solve(T, a := solve(A, direction))
            sums = sum(K @ change @ K for K in stored)
            image = solve(A, solve(T, sums, "T") + self.dtype(self.smoothing) * a, "T")
            length = (square := residual @ residual) / (direction @ image)
            residual = residual - length * image
            direction = residual + residual @ residual / square * direction
            yield (c := c + length * change)
            if residual @ residual < np.finfo(self.dtype).eps ** 2:
                return


def now():
    """Return the seconds on the clock and of the processor."""
    return np.array([time.perf_counter(), time.process_time()])


def report(name, seconds, error):
    """Print one line."""
    times = "{:.1f} s, {:.1f} s of processor".format(*seconds)
    print(f"  {name:44}{times}; RMSE {error:.4f}", flush=True)


def main(n=50_000, m=3000):
    """Print times and errors. The peer is given our smoothing, and stopped by the test rows."""
    for name, problem, epsilon, draw in (
        ("uniform", waves(8).noisy(0.2), 1.0, lambda random, n: random.random((n, 8))),
        ("normal", waves(8).noisy(0.05), 0.7, lambda random, n: random.normal(0.5, 0.4, (n, 8))),
    ):
        print(name)
        random = np.random.default_rng(0)
        X, Q = draw(random, n), draw(random, 5000)
        y, truth = problem.observe(X, random), problem.truth(Q)
        options = {"epsilon": epsilon, "centers": X[:m], "normalize": False}
        ours, start = cgrn.RegularizationNetwork("gaussian", **options), now()
        ours.fit(X, y)
        report("cgrn, choosing the smoothing", now() - start, goal := rmse(ours.predict(Q), truth))
        # More smoothing hides the rounding of float32.
        for dtype, factor in (np.float32, 1), (np.float32, 30), (np.float64, 1):
            peer, start = Falkon(X[:m], epsilon, factor * ours.smoothing_, dtype), now()
            steps = [(c, now() - start) for c in peer.steps(X, y - y.mean())]
            K = np.vstack(list(peer.kernels(Q)))
            errors = np.array([rmse(y.mean() + K @ c, truth) for c, _ in steps])
            k = np.argmax(errors <= SAME_ERROR * max(goal, errors.min()))
            label = f"Falkon, {dtype.__name__}, smoothing x {factor}, {k + 1} steps"
            report(label, steps[k][1], errors[k])
