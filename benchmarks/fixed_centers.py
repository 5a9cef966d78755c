"""Thousands of fixed centres, beside Falkon's algorithm written in NumPy.

A. Rudi, L. Carratino and L. Rosasco, "FALKON: an optimal large scale kernel method", Advances in
Neural Information Processing Systems 30, 2017.
"""

from functools import partial

import numpy as np
from scipy import linalg

import cgrn
from asv_benchmarks.problems import waves
from benchmarks.measure import rmse, timed

_BLOCK = 64  # rows, whose kernels stay in the cache


class Falkon:
    """Conjugate gradients in float32 on Gaussians, preconditioned by the centres' own matrix."""

    def __init__(self, centers, epsilon, smoothing, jitter, steps, stores_kernels):
        self.centers, self.epsilon, self.smoothing, self.jitter = (
            centers,
            epsilon,
            smoothing,
            jitter,
        )
        self.steps, self.stores_kernels = steps, stores_kernels

    def kernels(self, X):
        """Yield the kernels at each block of rows, from one product and one exponential."""
        z, t = (self.epsilon * (points - self.centers.mean(axis=0)) for points in (X, self.centers))
        left = np.column_stack([2 * z, -np.vecdot(z, z), np.ones(len(z))]).astype(np.float32)
        right = np.vstack([t.T, np.ones(len(t)), -np.vecdot(t, t)]).astype(np.float32)
        for start in range(0, len(X), _BLOCK):
            block = left[start : start + _BLOCK] @ right
            yield np.exp(block, out=block)

    def fit(self, X, y):
        """Solve B'(K'K + smoothing K_mm) B beta = B'K'y, for B = T^-1 A^-1."""
        m, self.mean = len(self.centers), y.mean()
        T = np.vstack(list(self.kernels(self.centers)))
        T[np.diag_indices(m)] += self.jitter
        T = linalg.cholesky(T.T, overwrite_a=True, check_finite=False)
        A = linalg.lapack.slauum(T)[0] * np.float32(len(X) / m)
        A[np.diag_indices(m)] += self.smoothing
        A = linalg.cholesky(A, overwrite_a=True, check_finite=False)
        solve = partial(linalg.solve_triangular, check_finite=False)
        stored = list(self.kernels(X)) if self.stores_kernels else None

        def apply(beta):
            c = solve(T, a := solve(A, beta))
            sums = sum(K @ c @ K for K in stored or self.kernels(X))
            return solve(A, solve(T, sums, "T") + np.float32(self.smoothing) * a, "T")

        parts = np.split((y - self.mean).astype(np.float32), range(_BLOCK, len(y), _BLOCK))
        sums = sum(part @ K for part, K in zip(parts, stored or self.kernels(X), strict=True))
        direction = residual = solve(A, solve(T, sums, "T"), "T")
        beta = np.zeros_like(residual)
        for _ in range(self.steps):
            image, square = apply(direction), residual @ residual
            beta += (length := square / (direction @ image)) * direction
            residual = residual - length * image
            direction = residual + residual @ residual / square * direction
        self.c = solve(T, solve(A, beta))
        return self

    def predict(self, X):
        """Return the fitted function."""
        return self.mean + np.concatenate([K @ self.c for K in self.kernels(X)])


def main(n=50_000, m=3000, steps=20):
    """Print times and errors. The peer gets its best smoothing and jitter, chosen on the test rows."""
    for name, problem, epsilon, draw in (
        ("uniform", waves(8).noisy(0.2), 1.0, lambda random, n: random.random((n, 8))),
        ("normal", waves(8).noisy(0.05), 0.7, lambda random, n: random.normal(0.5, 0.4, (n, 8))),
    ):
        random = np.random.default_rng(0)
        X, Q = draw(random, n), draw(random, 5000)
        y, truth = problem.observe(X, random), problem.truth(Q)
        ours = cgrn.RegularizationNetwork(
            "gaussian", epsilon=epsilon, centers=X[:m], normalize=False
        )
        seconds = timed(ours.fit, X, y)[1]
        print(f"{name}: cgrn {seconds:.2f} s, RMSE {rmse(ours.predict(Q), truth):.4f}", flush=True)
        trials = []
        for jitter in 1e-3, 1e-4:
            for smoothing in ours.smoothing_ * np.array([1, 10, 100]):
                peer, seconds = timed(
                    Falkon(X[:m], epsilon, smoothing, jitter, steps, True).fit, X, y
                )
                trials.append((rmse(peer.predict(Q), truth), seconds, smoothing, jitter))
        error, _, *best = min(trials)
        afresh = timed(Falkon(X[:m], epsilon, *best, steps, False).fit, X, y)[1]
        print(
            f"  Falkon, one fit of {steps} steps: {afresh:.2f} s, or {min(t[1] for t in trials):.2f} s "
            f"with the kernels stored; RMSE {error:.4f} to {max(trials)[0]:.4f}",
            flush=True,
        )
