"""Checks on automatic choices, for data of which their criteria assume too much."""

from dataclasses import replace

import numpy as np

from cgrn import tuned
from cgrn._native.matrices import distances
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import TINY, spreads
from cgrn.bases.kernels import KernelBasis, kernel_size
from cgrn.bases.polynomials import find_polynomials
from cgrn.data.observations import Observations
from cgrn.data.sites import Sites
from cgrn.errors import IllConditioned, NotConverged
from cgrn.selection.criteria import Criteria, is_mostly_tied
from cgrn.selection.linear_fit import LinearFit, fit_linear
from cgrn.selection.refitting import held_out_linear
from cgrn.selection.rounding_noise import limit_rounding_noise, rounding_noise
from cgrn.selection.sample_scores import group_squares
from cgrn.selection.validation import HeldOut
from cgrn.solvers.dense import DenseSolver
from cgrn.tuned import choices
from cgrn.tuned.hyperbf import MOST_ROUNDING_NOISE
from cgrn.tuned.validation import FEW_TRACKS


def smoothing_by_groups(fit: LinearFit) -> Array:
    """Return the fit's smoothing or, for an output whose left-out groups clearly ask for it, more.

    Readings that share an error agree with each other, so REML and GCV take that error for signal.
    A smoothing acts locally, so it is tried on a few patches of the sites.
    """
    sites, basis = fit.sites, fit.basis
    if sites.clusters is None or sites.source or 2 * len(basis.centers) < sites.clusters.max():
        return fit.smoothing
    rows = sites.grouped().clip_weights()
    rows.values = (rows.values - rows.values[0]) / np.maximum(spreads(rows.values), TINY)
    if basis.polynomials.degree < 0 or not (patches := _patches(rows, basis)):
        return fit.smoothing

    # New points lie beside a track as well as between tracks, so detail along it counts too.
    is_track = not _are_compact(patches[0][0].centers, np.asarray(patches[0][1].groups))

    def squares(smoothing: float) -> Array:
        return np.asarray(sum(group_squares(*patch, smoothing, is_track) for patch in patches))

    top = kernel_size(basis.kernel, basis.centers) * rows.dense_weights.mean()
    least = max(fit.smoothing.min(), tuned.SMOOTHING_FLOOR * top * len(rows))
    ladder = least * 100.0 ** np.arange(max(np.log10(top / least) // 2 + 2, 1))
    errors = np.array([squares(smoothing) for smoothing in ladder])
    outputs = np.arange(len(fit.smoothing))
    own = np.searchsorted(ladder / 10, fit.smoothing).clip(1, len(ladder)) - 1
    own = np.maximum(own, np.isfinite(errors).argmax(axis=0))
    best = np.where(ladder[:, None] >= ladder[own], errors, np.inf).argmin(axis=0)
    is_raised = errors[best, outputs] < choices.SMOOTHER_BY_GROUPS * errors[own, outputs]
    chosen = np.where(is_raised, ladder[best], fit.smoothing)
    for rung in np.unique(best[is_raised]):
        between = ladder[rung] * 10 ** np.array([-1, -0.5, 0, 0.5, 1])
        finer = np.argmin([squares(smoothing) for smoothing in between], axis=0)
        chosen = np.where(is_raised & (best == rung), between[finer], chosen)
    return np.maximum(chosen, fit.smoothing)


def _are_compact(z: Array, groups: Indices) -> bool:
    """Whether most sites are nearer to all of their own group than to any other."""
    gaps, is_own = distances(z, z), groups[:, None] == groups
    widths, clearances = (
        gaps.max(1, where=is_own, initial=0),
        gaps.min(1, where=~is_own, initial=np.inf),
    )
    return bool(np.mean(widths < clearances) > 0.5)


def _patches(rows: Observations, basis: KernelBasis) -> list[tuple[KernelBasis, Observations]]:
    """Return the rows around a few places, each with a centre at all of them."""
    z, size, groups = basis.mapped(rows.points), choices.PATCH_SITES, np.asarray(rows.groups)
    random, found = np.random.default_rng(0), []
    for place in random.integers(len(z), size=min(-(-len(z) // size), choices.PATCHES)):
        nearest: Indices = distances(z[[place]], z)[0].astype(np.float32).argsort(kind="stable")
        # A patch that would have too few groups is widened, and each site stands for several.
        firsts = np.sort(np.unique(groups[nearest], return_index=True)[1])
        if len(firsts) < FEW_TRACKS:
            return []
        reach = min(max(size, firsts[: 2 * FEW_TRACKS][-1] + 1), len(z))
        some = rows.take(chosen := random.permutation(nearest[:reach])[:size])
        some.weights = some.dense_weights * (reach / len(some))
        found.append((basis._replace(centers=z[chosen], points=some.points), some))
    return found


def smoothing_for_detail(fit: LinearFit) -> Array:
    """Return the smoothing, or far less for an output whose held-out rows show finer detail.

    A kernel expects more power at low frequencies than at high, so REML takes a fast oscillation
    for noise. GCV does not, but its minimum is then too far off for a descent. A patch shows it.
    """
    sites, basis, dof = fit.sites, fit.basis, fit.solution.dof
    is_smooth = dof is None or dof.min() < choices.SMOOTH_DOF * len(sites)
    if not (is_smooth and fit.has_every_site) or sites.source or sites.clusters is not None:
        return fit.smoothing
    if _misfit(fit).max() <= choices.HARMLESS_MISFIT:
        return fit.smoothing
    least, most = choices.DETAIL_SITES
    size = min(max(len(sites) // tuned.SITES_OVER_SAMPLE, least), most) + basis.polynomials.size
    gaps = distances(basis.centers[[len(sites) // 2]], basis.centers)[0]
    chosen = gaps.astype(np.float32).argsort(kind="stable")[:size]
    some = sites.take(chosen).clip_weights()
    patch = DenseSolver(basis._replace(centers=basis.centers[chosen], points=some.points), some)
    finer = Criteria(patch).finer(fit.smoothing)
    if (finer == fit.smoothing).all():
        return fit.smoothing
    try:
        error = held_out_linear(fit_linear(basis, sites, finer, fit.tol)).error()
    except (IllConditioned, NotConverged):
        return fit.smoothing
    is_real = error < choices.DETAIL_BY_HELD_OUT * held_out_linear(fit).error()
    return np.where(is_real, finer, fit.smoothing)


def smoothing_for_rare_values(fit: LinearFit) -> Array:
    """Return the smoothing, raised while held-out rows gain, for outputs that are mostly tied.

    All the noise of rare events is in a few rows. Where those lie apart from the others, REML and
    GCV follow them, since both presume that every row is equally noisy.
    """
    sites, smoothing = fit.sites, fit.smoothing
    if sites.source or not (is_open := is_mostly_tied(sites.values)).any():
        return smoothing
    if not (is_open := is_open & (fit.effective_dof < choices.NOISY_DOF * len(sites))).any():
        return smoothing
    least = held_out_linear(fit).error()
    while is_open.any():
        trial = np.where(is_open, 10 * smoothing, smoothing)
        error = held_out_linear(fit_linear(fit.basis, sites, trial, fit.tol)).error()
        is_open &= error < choices.SMOOTHER_FOR_RARE * least
        smoothing, least = np.where(is_open, trial, smoothing), error
    return smoothing


def quieter_if_harmless(fit: LinearFit) -> LinearFit:
    """Return the fit with its rounding noise limited, unless that would smooth real detail away.

    Large coefficients come from a flat kernel, which smoothing cures, or from detail on a far finer
    scale than the extent, which it would lose.
    """
    if (noise := rounding_noise(fit).max()) <= MOST_ROUNDING_NOISE:
        return fit
    if not fit.has_every_site:
        return limit_rounding_noise(fit)
    first, quieter = _misfit(fit), fit
    if not fit.basis.kernel.has_width and first.max() > choices.HARMLESS_MISFIT:
        return fit
    while noise > MOST_ROUNDING_NOISE:  # in stages, so that a hopeless case costs few solves
        noise = max(noise / choices.QUIETER_STAGE, MOST_ROUNDING_NOISE)
        quieter = limit_rounding_noise(quieter, noise)
        if (
            _misfit(quieter) > np.hypot(choices.MISFIT_GROWTH * first, choices.HARMLESS_MISFIT)
        ).any():
            return fit
    return quieter


def quiet_interpolant(fit: LinearFit) -> LinearFit:
    """Return an interpolant with less rounding noise, if one all but meets the sites."""
    sites, basis = fit.sites, fit.basis
    if fit.smoothing.any() or not fit.has_every_site:
        return fit
    size = kernel_size(basis.kernel, basis.centers) * sites.dense_weights.sum()
    try:
        other = limit_rounding_noise(fit_linear(basis, sites, tuned.SMOOTHING_FLOOR * size))
    except IllConditioned:
        return fit
    is_exact = (_misfit(other) <= tuned.INTERPOLATION_MISFIT).all()
    return replace(fit, solution=other.solution) if is_exact else fit


def _misfit(fit: LinearFit) -> Array:
    """Return the RMS residual over the spread, (outputs,), of a fit with a centre at each site."""
    sites = fit.sites
    residuals = fit.smoothing * fit.solution.c / sites.dense_weights[:, None]
    error = HeldOut(sites, sites.values - residuals).error()
    return np.asarray(error / np.maximum(spreads(sites.values, sites.weights), TINY))


def mean_if_better(fit: LinearFit) -> LinearFit:
    """Return the fit or, if the mean predicts every output better, the same fit flattened to it.

    No smoothing shrinks the polynomial, whose terms add a variance of their own to a small table.
    """
    sites, n_terms = fit.sites, fit.basis.polynomials.size
    is_harmless = n_terms - 1 < choices.HARMLESS_TERMS * len(sites)
    if is_harmless or len(sites) < choices.LEAST_SITES_FOR_MEAN or sites.source:
        return fit
    # GCV is nearly free, and most often shows at once that the fit is far the better.
    if n_terms + choices.LEAST_GCV_DOF <= len(sites):
        share = np.exp(-choices.FAR_BETTER / len(sites) ** 0.5)
        freedom = np.maximum(len(sites) - fit.effective_dof, 0)
        if (_misfit(fit) * len(sites) < share * freedom).any():
            return fit
    held = held_out_linear(fit)
    of_mean = spreads(held.rows.values, held.rows.weights) * len(sites) / (len(sites) - 1)
    price = np.exp(tuned.CLEARLY_BETTER / (2 * len(sites)))  # of having chosen the smoothing
    return (
        _flattened(fit, sites) if (price * held.error() > of_mean).all() and of_mean.any() else fit
    )


def _flattened(fit: LinearFit, sites: Sites) -> LinearFit:
    basis = fit.basis._replace(polynomials=find_polynomials(sites.points, sites.span, 0))
    basis = basis._replace(centers=basis.mapped(sites.points), points=sites.points)
    size = kernel_size(basis.kernel, basis.centers) * sites.dense_weights.sum()
    return fit_linear(basis, sites, choices.FLAT_SMOOTHING * size, fit.tol, "direct")
