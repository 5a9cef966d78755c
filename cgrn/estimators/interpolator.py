"""A replacement for `scipy.interpolate.RBFInterpolator`."""

import warnings
from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb, isfinite
from types import GenericAlias
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn import tuned
from cgrn._native.types import Array
from cgrn.data.observations import Observations
from cgrn.estimators.pickling import Codecs, PlainPickling, State, load_kernel, store_kernel
from cgrn.model.frames import check_columns, column_names, refuse_times
from cgrn.model.inputs import check_n_inputs, finite_array, refuse_masked
from cgrn.model.kernels import Kernel, get_kernel
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.diagnostics import warn_of_conflicts, warn_of_overshoot
from cgrn.selection.interpolation import Interpolation
from cgrn.solvers.choice import METHODS
from cgrn.solvers.local import LocalProblem, LocalSolver


class _Fixed:
    """An attribute that the fit rests on. With no `__get__`, reading it costs nothing more."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: object) -> None:
        raise AttributeError(f"`{self._name}` cannot be changed: make a new RBFInterpolator.")


class RBFInterpolator(PlainPickling):
    """Radial basis function interpolation, with the arguments and results of SciPy's class.

    Fits ``f(x) = sum_i c_i G(epsilon |x - y_i|) + p(x)`` by solving
    ``(K + smoothing I) c + P b = d`` with ``P'c = 0``. Unlike SciPy's, it fits repeated, collinear
    and coplanar points; it refuses NaN; and it raises rather than miss its own data.

    Parameters
    ----------
    y : array_like, shape (points, inputs)
        The coordinates of the data.
    d : array_like, shape (points, ...)
        The values, real or complex.
    neighbors : int, optional
        Fit each query to this many of its nearest points. The result then has small jumps, and no
        `network_`. The global fit is smooth and, in up to three dimensions, faster. A number that
        covers all the points, infinity included, is the same as None.
    smoothing : float or array_like of shape (points,)
        0 interpolates. Large values approach a least-squares fit of the polynomial.
    kernel : str
        One of SciPy's eight, "exponential", "matern32", "matern52", or a name from `duchon`.
    epsilon : float, optional
        The factor on distances. It is required unless the kernel is a spline.
    degree : int, optional
        Of the polynomial; -1 for none. The default is the kernel's minimum, and at least 0.
    tol : float, optional
        The largest residual to accept from the solve, relative to the spread of the values. The
        iterative solver stops there. By default it goes on to 1e-9, or as far as float64 allows.
        The default accepts 1e-4 from a direct solve, and from iteration 1e-5, or up to 1e-3 where
        rounding allows no better.
    solver : {"auto", "direct", "iterative"}
        "auto" takes the faster one. Only the direct solver takes more than three dimensions. Local
        fits are always direct.

    Attributes
    ----------
    network_ : Network
        The fitted model. Its outputs are the entries of a value in row-major order, a complex entry
        as its real and then its imaginary part. It sums exactly, while a call on a large batch
        goes through `FastNetwork`.
    y, d, d_shape, d_dtype, neighbors, smoothing, kernel, epsilon, powers
        As in SciPy, but read-only.

    Raises
    ------
    ValueError
        For invalid arguments, and for fewer points than monomials.
    numpy.linalg.LinAlgError
        If the equations are too ill-conditioned to fit the data.
    """

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    _CODECS: ClassVar[Codecs] = {
        "network_": (Network.to_bytes, Network.from_bytes),
        "_local": (
            lambda local: local.problem._asdict() | {"kernel": store_kernel(local.problem.kernel)},
            lambda state: LocalSolver(
                LocalProblem(**state | {"kernel": load_kernel(state["kernel"])})
            ),
        ),
    }
    y: Any = _Fixed()
    d: Any = _Fixed()
    neighbors: Any = _Fixed()
    kernel: Any = _Fixed()
    epsilon: Any = _Fixed()
    degree: Any = _Fixed()

    def __init__(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: float | None = None,
        smoothing: ArrayLike = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
        *,
        tol: float | None = None,
        solver: str = "auto",
    ) -> None:
        points = finite_array(y, "y")
        if points.ndim != 2:
            raise ValueError(f"`y` must be a 2-dimensional array; got shape {np.shape(y)}.")
        n, n_inputs = points.shape
        check_n_inputs(n_inputs, "y")
        values = self._read_values(d, n)
        per_row = _read_smoothing(smoothing, n)
        radial = get_kernel(kernel)
        epsilon = _read_epsilon(epsilon, radial)
        if tol is not None and not tol > 0:
            raise ValueError(f"`tol` must be positive; got {tol!r}.")
        if solver not in METHODS:
            raise ValueError(f"`solver` must be one of {list(METHODS)}; got {solver!r}.")
        size = None if neighbors is None else _read_neighbors(neighbors, n)
        degree = _read_degree(degree, radial, size or n, n_inputs)
        given = {
            "y": points.copy(),
            "d": values.copy(),
            "neighbors": size,
            "kernel": kernel.lower(),
        }
        vars(self).update(given, epsilon=epsilon, degree=degree)
        self._smoothing, self._tol, self._names = per_row, tol, column_names(y)
        self._is_plain = self.d_dtype is np.float64 and len(self.d_shape) <= 1

        problem = Interpolation(Observations(self.y, self.d), per_row, radial, epsilon, degree)
        is_exact = per_row == 0 if isinstance(per_row, float) else per_row[:, None] == 0
        if size and size < n:
            self._local, sites = problem.solve_locally(size)
            warn_of_conflicts(sites, is_exact)
            self._local.check(tol or tuned.LENIENT_TOL)
        else:
            fit, is_scalar = problem.solve(tol, solver), self._is_plain and not self.d_shape
            warn_of_conflicts(fit.sites, is_exact)
            self.network_ = Network(*fit.parts(), fit.sites.span.domain, is_scalar=is_scalar)
            warn_of_overshoot(self.network_, fit.sites)
        self._finish()

    def _finish(self) -> None:
        self.y.setflags(write=False)
        self.d.setflags(write=False)
        self._function: Callable[[Any], Array]
        self._function = vars(self).get("_local") or predictor(self.network_, self._tol)

    def _read_values(self, d: ArrayLike, n: int) -> Array:
        """Return the values as real columns, and note their shape and type."""
        refuse_masked(d, "d")
        refuse_times(d, "d")
        values = np.asarray(d)
        if values.shape[:1] != (n,) or not values.size:
            raise ValueError(
                f"Expected the first axis of `d` to have length {n}, and `d` not to be empty; "
                f"got shape {values.shape}."
            )
        self.d_shape = values.shape[1:]
        self.d_dtype = np.complex128 if values.dtype.kind == "c" else np.float64
        columns = np.ascontiguousarray(values, self.d_dtype).reshape(n, -1)
        return finite_array(columns.view(np.float64), "d")

    def __getstate__(self) -> State:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_function"
        }

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self._finish()

    def __repr__(self) -> str:
        is_local = not hasattr(self, "network_")
        model = (
            f"{self.kernel} on {self.neighbors} neighbours" if is_local else self.network_.summary
        )
        return f"<cgrn.RBFInterpolator of {len(self.y)} points: {model}>"

    @property
    def smoothing(self) -> Array:
        """The smoothing of each point."""
        return np.broadcast_to(self._smoothing, len(self.y))

    @property
    def powers(self) -> NDArray[np.int64]:
        """The exponents of each monomial up to the degree, (monomials, inputs)."""
        d, degrees = self.y.shape[1], range(self.degree + 1)
        factors = [one for k in degrees for one in combinations_with_replacement(range(d), k)]
        return np.array([[one.count(j) for j in range(d)] for one in factors], int).reshape(-1, d)

    def __call__(self, x: ArrayLike) -> NDArray[Any]:
        """Evaluate at x, shape (queries, inputs). The result has shape (queries, ...)."""
        shape = x.shape if isinstance(x, np.ndarray) else np.shape(x)
        if len(shape) != 2:
            raise ValueError("`x` must be a 2-dimensional array.")
        if shape[1] != self.y.shape[1]:
            raise ValueError(f"Expected the second axis of `x` to have length {self.y.shape[1]}.")
        # As in SciPy, names need not match; but the same ones in another order are a mistake.
        if self._names and set(column_names(x) or ()) == set(self._names):
            check_columns(x, self._names, "x")
        values = self._function(x)
        if self._is_plain and self.neighbors is None:
            return values
        return values.view(self.d_dtype).reshape(len(values), *self.d_shape)


def _read_neighbors(neighbors: float, n: int) -> int:
    if not neighbors >= 1:
        raise ValueError(f"`neighbors` must be at least 1, or None; got {neighbors!r}.")
    return int(min(neighbors, n))


def _read_smoothing(smoothing: ArrayLike, n: int) -> float | Array:
    if isinstance(smoothing, float) and isfinite(smoothing):
        return float(smoothing)
    per_row = finite_array(smoothing, "smoothing")
    if np.ndim(smoothing) == 0:
        return float(per_row[0])
    if per_row.shape != (n,):
        raise ValueError(f"Expected `smoothing` to be a scalar or have shape ({n},).")
    return per_row.copy()


def _read_epsilon(epsilon: float | None, kernel: Kernel) -> float:
    if epsilon is None and kernel.has_width:
        raise ValueError(
            f"`epsilon` must be specified for the {kernel.name} kernel. "
            "RegularizationNetwork can choose it."
        )
    epsilon = 1.0 if epsilon is None else float(epsilon)
    if not isfinite(epsilon):
        raise ValueError(f"`epsilon` must be finite; got {epsilon}.")
    return epsilon


def _read_degree(degree: int | None, kernel: Kernel, n: int, n_inputs: int) -> int:
    degree = kernel.default_degree if degree is None else int(degree)
    if degree < -1:
        raise ValueError("`degree` must be at least -1.")
    if -1 < degree < kernel.min_degree:
        warnings.warn(
            f"`degree` should not be below {kernel.min_degree}, except -1, for the {kernel.name} "
            "kernel: the fit may not be unique, and smoothing may not smooth.",
            stacklevel=3,
        )
    n_monomials = comb(degree + n_inputs, n_inputs)
    if n_monomials > n:
        raise ValueError(
            f"At least {n_monomials} data points are required for `degree` {degree} in "
            f"{n_inputs} dimensions; each fit has {n}."
        )
    return degree
