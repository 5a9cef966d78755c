"""The first samples, which choose the logarithms, and may show a polynomial or noise.

Coordinates are judged by how well a polynomial in them predicts each sample from the others. For a
least-squares fit, that residual is rᵢ / (1 - hᵢ), where hᵢ is the leverage (D. M. Allen, "The
relationship between variable selection and data augmentation and a method for prediction",
Technometrics 16(1), 125-127, 1974).
"""

import numpy as np
from scipy import linalg

from cgrn._native.types import Array
from cgrn.approximation.box import Mask
from cgrn.approximation.problem import Problem, over, row_scales
from cgrn.bases.polynomials import Polynomials, n_monomials
from cgrn.data.features import AUTO
from cgrn.model import transforms
from cgrn.model.kinds import Bounded, Kind, Kinds
from cgrn.model.network import Network
from cgrn.tuned import approximation as tuned

_EXACT = 1e-3  # tolerances: no logarithm is worth a gain below this
_AMPLE = 1 / 3  # tolerances: no higher degree is worth a gain below this


def sample_pilot(problem: Problem) -> tuple[Array, Array]:
    """Return space-filling points and their values. Under a tight budget, any known ones count."""
    sampler, d = problem.sampler, len(problem.box.lower)
    n = min(tuned.PILOT_PER_INPUT * d, tuned.LARGEST_PILOT)
    points = problem.box.even(n, np.random.default_rng((problem.seed, 0, 1)))
    while True:
        lacking, n_known = sampler.samples.find(points)[1], len(problem.known()[0])
        affordable = tuned.PILOT_FRACTION * (sampler.left + sampler.n_calls)
        # Under a limit on time, the budget is known only as well as the function's pace.
        most = sampler.n_calls + 1 if np.isfinite(sampler.max_time) else n
        if len(lacking) <= min(affordable - sampler.n_calls, most):
            return points, problem.values(points)
        is_ample = len(lacking) <= affordable - sampler.n_calls
        wanted = most if is_ample else int(min(np.ceil(affordable) - n_known, most, len(lacking)))
        if wanted <= 0:
            return problem.known(tuned.LARGEST_PILOT)
        problem.values(points[lacking[:wanted]])


def choose_kinds(
    problem: Problem, points: Array, values: Array, inputs: Kinds, outputs: Kinds, no_logs: set[int]
) -> tuple[Kinds, Kinds]:
    """Return the kinds of the inputs and outputs, with each "auto" replaced.

    `no_logs` has the outputs that other samples have shown to have no logarithm.
    """
    problem.outputs = without_logs(outputs)
    owner, tolerance = transforms.owners(problem.outputs), problem.tolerance
    logs, allowed_in_logs = tolerance.logged(values)
    has_log = tolerance.has_log(values).all(axis=0) & ~problem.is_angle
    sums, allowed_in_sums = problem.sums(values, tolerance.allowed(values))
    targets = np.hstack([sums, np.where(has_log, logs, 0)[:, owner]])
    allowed = np.hstack([allowed_in_sums, np.where(has_log, allowed_in_logs, 1)[:, owner]])
    must_log = np.array([kind == "log" for kind in outputs])[owner]
    is_free = [_may_be_log(kind) and k not in no_logs for k, kind in enumerate(outputs)]
    may_log = (has_log & is_free)[owner]

    # With few samples, accuracy is dearer than nanoseconds.
    thrift = 1 if problem.budget >= tuned.FEW_SAMPLES else tuned.LOG_THRIFT_OF_FEW

    def price(n_logs: int) -> float:
        return (
            (tuned.FIRST_LOG_GAIN * tuned.FURTHER_LOG_GAIN ** (n_logs - 1)) ** thrift
            if n_logs
            else 1
        )

    def score(is_log: Mask) -> tuple[float, Mask]:
        """Return the priced error with these logarithmic inputs, and the best outputs for them."""
        fits = _Fits(problem, points, _with_logs(inputs, is_log))
        errors = np.sqrt(np.mean(fits.left_out(targets, allowed) ** 2, axis=1)).min(axis=0)
        plain, logged = errors.reshape(2, -1) + _EXACT
        choices = must_log, must_log | may_log & (tuned.FURTHER_LOG_GAIN * logged < plain)
        scores = [
            np.hypot.reduce(np.where(c, logged, plain)) * price(int(c.any())) for c in choices
        ]
        return min(scores) * price(int(is_log.sum())), choices[np.argmin(scores)]

    given = np.array([kind == "log" for kind in inputs])
    is_open = np.array([kind == AUTO for kind in inputs]) & problem.box.is_wide
    is_log, best = given, score(given)
    # Power laws need all their logarithms at once.
    for flipped in [is_open, *np.diag(is_open)[is_open]] if is_open.any() else []:
        if (trial := score(is_log ^ flipped))[0] < best[0]:
            is_log, best = is_log ^ flipped, trial
    return _with_logs(inputs, is_log), _with_logs(outputs, best[1])


def polynomial(problem: Problem, points: Array, values: Array) -> tuple[Network, Array]:
    """Return the polynomial of least degree that may pass, or else the best; and its ratios."""
    fits, (targets, allowed) = (
        _Fits(problem, points, problem.inputs),
        problem.targets(points, values),
    )
    ratios = fits.left_out(targets, allowed).max(axis=2)
    degree = int(np.argmin(np.maximum(ratios.max(axis=1), _AMPLE)))
    basis, level = fits.basis._replace(degree=degree), _level(targets, allowed)
    design, weights = basis.at(fits.u), row_scales(allowed)
    pairs = zip(weights.T, (targets - level).T, strict=True)
    coefficients = np.transpose([np.linalg.lstsq(w[:, None] * design, w * y)[0] for w, y in pairs])
    coefficients[0] += level
    return problem.network(basis.polynomial(coefficients), []), ratios[degree]


def noise(problem: Problem, points: Array, values: Array) -> Array:
    """Return the deviation of each output's noise, in tolerances; 0 if that is too dear to find."""
    if problem.sampler.spare < tuned.FEW_SAMPLES:
        return np.zeros(values.shape[1])
    points, values = points[: tuned.NOISE_POINTS], values[: tuned.NOISE_POINTS]
    cube = problem.box.cube(points, problem.is_log)
    step = np.where(cube < 0.5, tuned.NOISE_STEP, -tuned.NOISE_STEP)
    near, far = (
        problem.values(problem.box.points(cube + k * step, problem.is_log)) for k in (1, 2)
    )
    ratios = problem.tolerance.ratios(problem.bend(values, near, far), values)
    return np.asarray(np.sqrt(np.mean(ratios**2, axis=0) / 6))


class _Fits:
    """Least squares by polynomials of each degree that the points can bear."""

    def __init__(self, problem: Problem, points: Array, inputs: Kinds) -> None:
        lower, sides, is_free = problem.frame(inputs)
        W, most = np.diag(2 / sides)[is_free], len(points) / tuned.SAMPLES_PER_MONOMIAL
        sizes = [n_monomials(degree, len(W)) for degree in range(tuned.HIGHEST_DEGREE + 1)]
        self._sizes = [1] + [size for size in sizes[1:] if size <= max(most, 0)]
        self.basis = Polynomials(len(self._sizes) - 1, lower + sides / 2, W)
        self.u = transforms.forward(inputs, points)

    def left_out(self, targets: Array, allowed: Array) -> Array:
        """Return |leave-one-out residual| / allowed, (degrees, points, outputs)."""
        design, lasts = self.basis.at(self.u), np.array(self._sizes) - 1
        centered, weights = targets - _level(targets, allowed), row_scales(allowed)
        residuals, Q = np.empty((len(lasts), *targets.shape)), design
        for k, (w, y) in enumerate(zip(weights.T, centered.T, strict=True)):
            if not k or not np.allclose(w, weights[:, k - 1]):
                Q = linalg.qr(w[:, None] * design, mode="economic", check_finite=False)[0]
            # The monomials go by degree, so the first columns of Q span each lower degree.
            fitted = np.cumsum(Q * (w * y @ Q), axis=1)[:, lasts].T / w
            residuals[..., k] = (y - fitted) / np.maximum(1 - np.cumsum(Q**2, 1)[:, lasts].T, 1e-9)
        return over(residuals, allowed)


def _level(targets: Array, allowed: Array) -> Array:
    """Return the value that is wanted most exactly. Taking it out keeps a constant exact."""
    return np.asarray(targets[allowed.argmin(axis=0), np.arange(targets.shape[1])])


def _may_be_log(kind: Kind) -> bool:
    """Whether an output may become logarithmic: an exponential keeps a bound of 0 or less too."""
    return kind == AUTO or (isinstance(kind, Bounded) and kind.lower <= 0 and kind.upper == np.inf)


def without_logs(kinds: Kinds) -> Kinds:
    """Return the kinds with each "auto" and "log" made linear."""
    return _with_logs(kinds, np.zeros(len(kinds), bool))


def _with_logs(kinds: Kinds, is_log: Mask) -> Kinds:
    return tuple(
        "log" if is_one else "linear" if kind in (AUTO, "log") else kind
        for kind, is_one in zip(kinds, is_log, strict=False)
    )
