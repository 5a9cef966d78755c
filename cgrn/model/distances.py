"""Weighted distances and kernel matrices between two sets of points."""

import numpy as np
from numpy.typing import ArrayLike

from cgrn._native import matrices
from cgrn._native.types import Array
from cgrn.model.inputs import as_metric, finite_array
from cgrn.model.kernels import get_kernel


def _mapped(X: ArrayLike, T: ArrayLike, W: ArrayLike | None) -> tuple[Array, Array]:
    x, t = finite_array(X, "X"), finite_array(T, "T")
    if x.ndim != 2 or t.ndim != 2 or x.shape[1] != t.shape[1] or not x.shape[1]:
        raise ValueError(
            f"`X` and `T` must have shapes (n, d) and (m, d); got {x.shape} and {t.shape}."
        )
    if W is None:
        return x, t
    metric = as_metric(W, x.shape[1], "W")
    # An origin among the points keeps W x from cancelling at map coordinates.
    origin = np.median(t, axis=0) if len(t) else np.zeros(x.shape[1])
    return matrices.project(x, origin, metric), matrices.project(t, origin, metric)


def weighted_distances(X: ArrayLike, T: ArrayLike, W: ArrayLike | None = None) -> Array:
    """Return the (n, m) matrix of distances ``norm(W @ (X[i] - T[j]))``.

    Parameters
    ----------
    X, T : array_like, shapes (n, d) and (m, d)
    W : float or array_like of shape (d,) or (rows, d), optional
        A scalar, a diagonal or a matrix. The default is the identity.
    """
    return matrices.distances(*_mapped(X, T, W))


def kernel_matrix(
    X: ArrayLike, T: ArrayLike, kernel: str = "gaussian", W: ArrayLike | None = None
) -> Array:
    """Return the (n, m) matrix of a kernel at the `weighted_distances` from `X` to `T`.

    A scalar `W` is SciPy's ``epsilon``.
    """
    return matrices.kernel_values(get_kernel(kernel), *_mapped(X, T, W))
