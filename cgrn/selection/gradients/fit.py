"""From rows with gradients to a radial network in the user's units."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cgrn._native.matrices import project
from cgrn._native.progress import progress
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import apply_map, compose
from cgrn.bases.kernels import AnyKernel, KernelBasis, KernelSum
from cgrn.bases.polynomials import find_polynomials
from cgrn.bases.slopes import smoothness
from cgrn.data.gradients import find_scaling, scaled, with_gradients
from cgrn.data.metrics import radius
from cgrn.data.observations import Observations
from cgrn.data.scaling import Scaling
from cgrn.data.sites import Sites, merge_sites
from cgrn.data.span import find_box, find_span
from cgrn.errors import InputError
from cgrn.model.kernels import RADIAL, Kernel, get_kernel
from cgrn.model.parts import Polynomial, Term
from cgrn.selection.centers import Placement
from cgrn.selection.fitted import Fitted
from cgrn.selection.gradients.processes import ProcessSearch
from cgrn.selection.gradients.search import Candidate, CenterSearch, Layout, first_weights
from cgrn.selection.leave_one_out import choose_theta
from cgrn.selection.validation import HeldOut, at_rows
from cgrn.solvers.interface import Solution
from cgrn.tuned import THETA_SITES


@dataclass(frozen=True)
class GradientOptions:
    """What may be chosen. None stands for "choose", or "no limit"."""

    kernels: Sequence[tuple[AnyKernel, int]]  # each with the degree of its polynomial
    random: np.random.RandomState
    metric: str = "auto"  # or what may multiply the scaling, as in `tune_process`
    same_units: bool = False
    rank: int | None = None
    radius: float | None = None  # of the sites, under W
    smoothing: Array | str = "auto"
    n_centers: int | None = None
    centers: Array | Placement | None = None  # None puts them at and beside the sites
    max_time: float | None = None


class GradientFit(NamedTuple):
    """A sum of kernels in the user's units, and how it was found."""

    basis: KernelBasis
    solution: Solution
    smoothing: Array
    metric: str  # its kind
    sites: Sites
    held_out: HeldOut
    history: list[tuple[str, str, int, float, float]]  # kernel, metric, centres, error, seconds
    left_out: Indices | None = None  # the numbers of rows that lay too far from the others

    @property
    def error(self) -> Array:
        """The root mean square error at runs that were held out, (outputs,)."""
        return self.held_out.error()

    def at(self, points: Array) -> Array:
        """Return the fitted function at these points, (points, outputs)."""
        return self.basis.evaluate(points, *self.solution[:2])

    def parts(self) -> tuple[Polynomial, list[Term]]:
        """Return it as the parts of a network."""
        return self.basis.parts(*self.solution[:2])

    def fitted(self) -> Fitted:
        """Return it as every search does."""
        domain = self.sites.span.domain
        return Fitted(self.parts(), domain, lambda: self.held_out, left_out=self.left_out)


def gradient_sites(rows: Observations, same_units: bool, metric: Array | None = None) -> Sites:
    """Return the sites of these rows, with their gradients."""
    return with_gradients(merge_sites(rows, same_units, metric), rows)


def fit_gradients(sites: Sites, options: GradientOptions) -> GradientFit:
    """Find likely metrics, place centres under them, and solve by penalised least squares."""
    deadline = time.monotonic() + (options.max_time or np.inf)
    scaling = find_scaling(sites, options.same_units)
    smoothing, centers = options.smoothing, options.centers
    with progress("fitting gradients", 1, show=True) as report:
        starts = _starts(scaled(sites, scaling), options, deadline)
        rows = scaled(sites, scaling, 0)
        if callable(centers):
            z = apply_map(starts[0].W, rows.points)
            centers = centers(sites, z, options.n_centers or len(z), options.random)
        search = CenterSearch(
            rows,
            smoothing if isinstance(smoothing, str) else smoothing / scaling.weight,
            None if centers is None else project(centers, scaling.origin, scaling.W),
            options.random,
            lambda: time.monotonic() < deadline,
            report,
        )
        best = search.run(starts, options.n_centers, scales=options.radius is None)
    return _in_users_units(best, search, sites, scaling)


def _stand_in(kernel: AnyKernel) -> Kernel:
    """Return a radial kernel like this one, whose process has slopes of finite variance."""
    if isinstance(kernel, Kernel) and kernel.kind == RADIAL and kernel.smoothness >= 2:
        return kernel
    return get_kernel("matern52" if kernel.has_width else "cubic")


def _starts(sites: Observations, options: GradientOptions, deadline: float) -> list[Layout]:
    """Return a layout for each of the most likely processes."""
    if not (kernels := [entry for entry in options.kernels if smoothness(entry[0]) >= 1]):
        message = (
            "The {name} kernel has a kink at each centre, and cannot be fitted to {gradients}."
        )
        remedy = "use a smooth {kernel}, such as the cubic or a Matern"
        raise InputError(message, [remedy], name=options.kernels[0][0].name)
    originals = {_stand_in(kernel): (kernel, degree) for kernel, degree in kernels}
    stand_ins = [(one, max(degree, one.min_degree)) for one, (_, degree) in originals.items()]
    halfway = time.monotonic() / 2 + deadline / 2
    search = ProcessSearch(sites, options.metric, options.rank, lambda: time.monotonic() < halfway)
    starts = []
    for process in search.run(stand_ins):
        (kernel, degree), W = originals[process.kernel], process.W
        if options.radius or not kernel.has_width:
            W = W * (options.radius or 1) / radius(sites.points, W)
        if isinstance(kernel, KernelSum) and kernel.is_tunable:  # on the values alone
            some = sites.take(options.random.permutation(len(sites))[:THETA_SITES])
            span = find_span(some.points, find_box(some.points))
            P = find_polynomials(some.points, span, degree).at(some.points)
            if len(some) > P.shape[1] + 2:
                kernel = choose_theta(kernel, some, apply_map(W, some.points), P)
        starts.append(
            Layout(kernel, degree, process.metric, W, first_weights(sites, process.noise))
        )
    return starts


def _in_users_units(
    best: Candidate, search: CenterSearch, sites: Sites, scaling: Scaling
) -> GradientFit:
    """Return that candidate, with its sets of outputs side by side."""
    back = np.argsort(np.concatenate([one.outputs for one in best.solved]))
    tables = [(*one.solution[:2], one.smoothing, one.misses) for one in best.solved]
    c, d, smoothing, misses = (np.hstack(part).take(back, -1) for part in zip(*tables, strict=True))
    c, d = c * scaling.spread, d * scaling.spread
    d[0] += scaling.mean
    retries = tuple(dict.fromkeys(line for one in best.solved for line in one.solution.retries))
    monomials = best.basis.polynomials._replace(shift=scaling.origin, W=scaling.W)
    W = compose(best.basis.W, scaling.W)
    basis = KernelBasis(best.basis.kernel, scaling.origin, W, best.basis.centers, monomials)

    is_known = np.isfinite(misses).all(axis=1) & (len(sites) > 1)
    places = np.asarray(search.sites.numbers)[: search.n_scored][is_known]
    held_out = at_rows(sites, places, sites.values[places] - misses[is_known] * scaling.spread)
    solution, metric = Solution(c, d, retries), best.layout.metric
    smoothing = smoothing * scaling.weight
    history = [
        (one.layout.kernel.name, one.layout.metric, one.layout.n_centers, one.error, one.seconds)
        for one in search.history
    ]
    return GradientFit(basis, solution, smoothing, metric, sites, held_out, history)
