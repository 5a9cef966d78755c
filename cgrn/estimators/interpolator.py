"""A replacement for `scipy.interpolate.RBFInterpolator`."""

import warnings
from collections.abc import Callable
from functools import partial
from math import comb, inf, isfinite
from types import GenericAlias
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cgrn._native.types import Array
from cgrn.fitting.data.samples import Samples
from cgrn.fitting.data.sites import conflicting_rows, warn_of_conflicts
from cgrn.fitting.exact.overshoot import warn_of_overshoot
from cgrn.fitting.exact.system import System, weights_of
from cgrn.fitting.iterative.choice import SOLVERS, Job, SystemKind
from cgrn.fitting.neighbors import LocalModel, NeighborFits, polynomial_coordinates, typical_radius
from cgrn.fitting.outcome import LENIENT_TOL
from cgrn.model.frames import refuse_times
from cgrn.model.inputs import check_n_inputs, finite_array, refuse_masked
from cgrn.model.kernels import Kernel, get_kernel
from cgrn.model.network import Network
from cgrn.summation.network import predictor


class RBFInterpolator:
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

    Raises
    ------
    ValueError
        For invalid arguments, and for fewer points than monomials.
    numpy.linalg.LinAlgError
        If the equations are too ill-conditioned to fit the data.
    """

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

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
        self.epsilon = _read_epsilon(epsilon, radial)
        if tol is not None and not tol > 0:
            raise ValueError(f"`tol` must be positive; got {tol!r}.")
        if solver not in SOLVERS:
            raise ValueError(f"`solver` must be one of {list(SOLVERS)}; got {solver!r}.")
        self.neighbors = None if neighbors is None else _read_neighbors(neighbors, n)
        self.degree = _read_degree(degree, radial, self.neighbors or n, n_inputs)
        self.y, self.d = points.copy(), values.copy()
        self.kernel, self._smoothing = kernel.lower(), per_row
        self._is_plain = self.d_dtype is np.float64 and len(self.d_shape) <= 1

        weights = None if isinstance(per_row, float) else weights_of(per_row)
        # Points that a narrow kernel can tell apart stay apart, however wide the data.
        extent = 100 / abs(self.epsilon) if radial.has_width and self.epsilon else inf
        radius = inf
        if is_local := (self.neighbors or n) < n:  # and a stray row cannot merge the others
            radius = typical_radius(points, self.neighbors or n)
            extent = min(extent, 100 * radius)
        samples = Samples(points, values, weights, same_units=True, extent=extent)
        sites = samples.sites
        if samples.grouping.starts is not None:
            exact = np.reshape(per_row, (-1, 1)) == 0
            warn_of_conflicts(conflicting_rows(samples.grouping, sites, values, exact), 2)
        per_site = sites.share(per_row if isinstance(per_row, float) else 1.0)
        self._function: Callable[[Any], Array]
        if is_local:
            self._function = fits = self._fit_locally(radial, samples, per_site, radius)
            fits.check(tol or LENIENT_TOL)
        else:
            self.network_ = self._fit(radial, samples, per_site, tol, solver)
            self._function = predictor(self.network_, tol)
            warn_of_overshoot(self.network_, samples, None, 2)

    def _fit(
        self,
        kernel: Kernel,
        samples: Samples,
        smoothing: float | Array,
        tol: float | None,
        solver: str,
    ) -> Network:
        points, values, _ = samples.sites
        W, null_space = np.array([self.epsilon] * points.shape[1]), samples.null_space(self.degree)
        is_scalar = self._is_plain and not self.d_shape
        build = partial(Network, domain=samples.domain, is_scalar=is_scalar)

        def attempt(kind: SystemKind) -> Network:
            if kind is System:
                system = System(kernel, points, W, null_space)
                return system.solve(values, smoothing, tol or LENIENT_TOL, build).network
            # A spline is the same in any units, and its sums round least where r ln r is small.
            extent = np.hypot.reduce(W * (samples.domain.upper - samples.domain.lower))
            factor = 1.0 if kernel.has_width else float(np.exp2(-np.rint(np.log2(extent))))
            system = kind(kernel, points, W * factor, null_space)
            return system.solve(values, smoothing * factor**kernel.power, tol, build).network

        least = smoothing if isinstance(smoothing, float) else smoothing.min()
        job = Job(kernel, self.degree, len(points), len(W), values.shape[1], least)
        return job.solve(solver if self.epsilon else "direct", attempt)

    def _fit_locally(
        self, kernel: Kernel, samples: Samples, per_site: float | Array, radius: float
    ) -> NeighborFits:
        # As in SciPy, repeats count among the neighbours, unless they would make a fit singular.
        points, values, smoothing = self.y, self.d, self.smoothing
        if samples.grouping.starts is not None and not smoothing.all():
            points, values, _ = samples.sites
            smoothing = np.full(len(points), per_site)
        shift, span = polynomial_coordinates(points, samples.span, radius)
        model = LocalModel(kernel, self.epsilon, self.degree, shift, span)
        return NeighborFits(model, points, values, smoothing, self.neighbors or 0)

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_function" not in state:  # saved by 0.1.0
            self._function = predictor(self.network_)

    def __repr__(self) -> str:
        is_local = not hasattr(self, "network_")
        model = (
            f"{self.kernel} on {self.neighbors} neighbours" if is_local else self.network_.summary
        )
        return f"<cgrn.RBFInterpolator of {len(self.y)} points: {model}>"

    @property
    def smoothing(self) -> Array:
        """The smoothing of each point."""
        return np.full(len(self.y), self._smoothing)

    def __call__(self, x: ArrayLike) -> NDArray[Any]:
        """Evaluate at x, shape (queries, inputs). The result has shape (queries, ...)."""
        shape = x.shape if isinstance(x, np.ndarray) else np.shape(x)
        if len(shape) != 2:
            raise ValueError("`x` must be a 2-dimensional array.")
        if shape[1] != self.y.shape[1]:
            raise ValueError(f"Expected the second axis of `x` to have length {self.y.shape[1]}.")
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
