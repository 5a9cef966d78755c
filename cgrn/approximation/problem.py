"""What is to be approximated, in which coordinates, and the best networks so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cgrn._native.types import Array
from cgrn.approximation import failure
from cgrn.approximation.box import Box, Mask
from cgrn.approximation.sampler import Sampler
from cgrn.data.observations import Observations
from cgrn.errors import InputError
from cgrn.model import angles, transforms
from cgrn.model.export.precision import evaluate_float32
from cgrn.model.kinds import Kinds, Periodic
from cgrn.model.network import Network
from cgrn.model.parts import Domain, Polynomial
from cgrn.tuned import approximation as tuned

# A point that gives NaN is asked again this far away, in units of the box: a formula may fail only
# at the very point, as sin x / x and x ln x do at 0.
_HAIR = 2.0**-44
_HEAVIEST = 1e4  # times the usual 1 / allowed: rows near a zero must not drown the others
_FINEST = 1e-13  # of a value: about the least error that cells reach
_LARGEST_RATIO = 1e30  # whose squares can still be summed


class Tolerance(NamedTuple):
    """The error allowed is atol + rtol |f|. Each has one entry, or one for each output."""

    rtol: Array
    atol: Array

    def allowed(self, values: Array) -> Array:
        """Return that for values (n, outputs)."""
        for name, entries in self._asdict().items():
            if len(entries) not in (1, q := values.shape[1]):
                raise InputError(f"{{{name}}} has {len(entries)} entries, but {{f}} gives {q}.")
        return self.atol + self.rtol * abs(values)

    def ratios(self, errors: Array, values: Array) -> Array:
        """Return each error over that allowed."""
        return over(errors, self.allowed(values))

    @property
    def floor(self) -> Array:
        """The least value whose own logarithm is fitted."""
        return np.maximum(tuned.LOG_FLOOR * self.atol, np.finfo(float).smallest_subnormal)

    def has_log(self, values: Array) -> Mask:
        """Return which values are positive, or so near 0 that a positive one would do."""
        return (values > 0) | (values > -self.atol / 4)

    def logged(self, values: Array) -> tuple[Array, Array]:
        """Return g = ln max(f, floor), and the error allowed in it, ln(f + allowed) - g."""
        raised = np.maximum(values, self.floor)
        with np.errstate(all="ignore"):
            return np.log(raised), np.log1p((values - raised + self.allowed(values)) / raised)


def over(errors: Array, allowed: Array) -> Array:
    """Return |errors| / allowed, which is 0 for no error and very large for NaN."""
    with np.errstate(all="ignore"):
        return np.where(errors == 0, 0, np.fmin(abs(errors) / allowed, _LARGEST_RATIO))


def row_scales(allowed: Array) -> Array:
    """Return each output's usual allowance over each row's: the factors for least squares."""
    usual = np.median(allowed, axis=0)
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(usual / allowed, nan=1).clip(1 / _HEAVIEST, _HEAVIEST))


class Attempt(NamedTuple):
    """A network that has not passed, built on demand, with its worst ratio and where that is."""

    error: float
    place: Array
    build: Callable[[], Network]


@dataclass(eq=False)
class Problem:
    """Everything that the searches share.

    `inputs` and `outputs` are the kinds of the columns, once the pilot has chosen them. `passed` is
    the cheapest network that has passed its test, and `attempts` has the latest of each other kind.
    """

    sampler: Sampler
    box: Box
    tolerance: Tolerance
    is_single: bool
    n_test: int
    seed: int
    inputs: Kinds = ()
    outputs: Kinds = ()
    passed: Network | None = None
    n_calls_at_pass: int = 0
    attempts: dict[str, Attempt] = field(default_factory=dict)
    status: str = ""

    def __post_init__(self) -> None:
        # A call that starts from another's samples must not test on the same points.
        self.random = np.random.default_rng([self.seed, len(self.sampler.samples.points)])
        self._is_above = self._is_below = np.zeros(1, bool)  # whether each output has been, of 0

    @property
    def is_log(self) -> Mask:
        """Which inputs are sampled evenly in their logarithms."""
        return np.array([kind == "log" for kind in self.inputs])

    @property
    def n_sums(self) -> int:
        """The number of the network's sums: two for a periodic output, and one for any other."""
        return len(transforms.owners(self.outputs))

    @property
    def is_angle(self) -> Mask:
        """Which outputs are periodic."""
        return np.array([isinstance(kind, Periodic) for kind in self.outputs])

    def frame(self, inputs: Kinds | None = None) -> tuple[Array, Array, Mask]:
        """Return the lower corner and the sides of the features' box, and which features vary.

        A fixed one gets a side too.
        """
        kinds, points = inputs or self.inputs, np.array(list(self.box))
        if len(transforms.owners(kinds)) > len(kinds):  # whose extremes are not at the corners
            spread = self.box.even(tuned.LARGEST_PILOT, np.random.default_rng(0))
            points = np.vstack([points, spread])
        u = transforms.forward(kinds, points)
        lower, sides = u.min(axis=0), np.ptp(u, axis=0)
        return lower, np.where(sides > 0, sides, 1 + abs(lower)), sides > 0

    def difference(self, a: Array, b: Array) -> Array:
        """Return a - b for values (..., outputs): the short way round, for a periodic output."""
        return angles.difference(self.outputs, a, b)

    def bend(self, low: Array, middle: Array, high: Array) -> Array:
        """Return the second difference of three sets of values."""
        return self.difference(high, middle) - self.difference(middle, low)

    @property
    def is_strict_at_zeros(self) -> bool:
        """Whether an output with a relative tolerance has changed sign."""
        return bool(np.any(self._is_above & self._is_below & (self.tolerance.rtol > 0)))

    @property
    def budget(self) -> float:
        """How many samples fitting may have in all, with those that it has."""
        return self.sampler.spare + np.count_nonzero(self.box.contains(self.sampler.samples.points))

    @property
    def best(self) -> Attempt | None:
        """The attempt of least error."""
        return min(self.attempts.values(), key=lambda attempt: attempt.error, default=None)

    def offer(self, name: str, error: float, place: Array, build: Callable[[], Network]) -> None:
        """Keep the latest attempt of this name."""
        self.attempts[name] = Attempt(float(error), place, build)
        self.status = f"{name}, {error:.3g} times the tolerance"
        self.sampler.report()

    def offer_network(self, name: str, network: Network, points: Array, ratios: Array) -> None:
        """Offer a network that has these ratios at these points."""
        self.offer(name, ratios.max(), points[ratios.argmax()], lambda: network)

    def values(self, points: Array, most: float = np.inf) -> Array:
        """Return f, (n, outputs), from at most `most` new calls. Raise Blocked unless finite."""
        values = self.sampler(points, most)
        if np.isfinite(values).all():
            return values
        lacking = np.flatnonzero(np.isnan(values).any(axis=1))
        sides = self.box.upper - self.box.lower
        for rows in lacking[:1], lacking[1:]:  # one is enough to show a region
            x = points[rows]
            hair = np.maximum(_HAIR * sides, 4 * np.spacing(abs(x))) * np.arange(1, len(sides) + 1)
            near = x + np.where(x < self.box.lower + sides / 2, hair, -hair) * ~self.box.is_category
            values[rows] = self.sampler(near.clip(*self.box))
            if np.isnan(values[rows]).any():
                break
        for row, output in np.argwhere(~np.isfinite(values))[:1]:
            raise failure.undefined(points[row], values[row, output], output)
        return values

    def known(self, most: float = np.inf) -> tuple[Array, Array]:
        """Return the finite samples in the box, or `most` of them, in the order of the calls."""
        points, values = self.sampler.samples
        values = values if values.ndim == 2 else values[:, None]
        if not len(points):
            return points, values
        rows = np.flatnonzero(self.box.contains(points) & np.isfinite(values).all(axis=1))
        if len(rows) > most:
            rows = np.sort(self.random.choice(rows, int(most), replace=False))
        return (points, values) if len(rows) == len(points) else (points[rows], values[rows])

    def targets(self, points: Array, values: Array) -> tuple[Array, Array]:
        """Return what the network's sums should be, and the error to aim at in those.

        An output that changes sign is allowed only atol where it does, which is on a surface that
        no sample hits. So it is held to atol everywhere, as far as rounding permits.
        """
        targets, allowed, atol = values, self.tolerance.allowed(values), self.tolerance.atol
        self._is_above = self._is_above | np.any(values > atol, axis=0) & ~self.is_angle
        self._is_below = self._is_below | np.any(values < -atol, axis=0)
        strict = np.clip(atol, _FINEST * abs(values), allowed)
        allowed = np.where(self._is_above & self._is_below, strict, allowed)
        if (is_log := transforms.is_log(self.outputs)).any():
            for row, output in np.argwhere(is_log & ~self.tolerance.has_log(values))[:1]:
                raise failure.NotPositive(output, points[row])
            logs, allowed_in_logs = self.tolerance.logged(values)
            targets = np.where(is_log, logs, values)
            allowed = np.where(is_log, allowed_in_logs, allowed)
        targets, allowed = self.sums(targets, allowed)
        return targets, allowed * (tuned.SINGLE_FRACTION if self.is_single else 1)

    def sums(self, values: Array, allowed: Array) -> tuple[Array, Array]:
        """Return these with each periodic output as its cosine and sine."""
        if not self.is_angle.any():
            return values, allowed
        kinds = tuple(kind if isinstance(kind, Periodic) else "linear" for kind in self.outputs)
        owner = transforms.owners(kinds)
        wider = allowed[:, owner]
        for k, period in angles.periods(kinds).items():
            # Errors of e in both turn the angle by up to asin(e sqrt 2).
            radians = np.fmin(2 * np.pi * allowed[:, [k]] / period, 1)
            wider[:, owner == k] = np.sin(radians) / np.sqrt(2)
        return transforms.forward(kinds, values), wider

    def gradients(self, points: Array) -> Array | None:
        """Return the gradients (n, outputs, inputs) of these samples; None if none is known."""
        samples = self.sampler.samples
        if samples.gradients is None:
            return None
        found = samples.gradients[samples.find(points)[0]].reshape(len(points), -1, points.shape[1])
        found[:, :, self.box.is_category | ~self.box.is_free] = np.nan
        return None if np.isnan(found).all() else found

    def rows(self, points: Array, values: Array) -> tuple[Observations, Array]:
        """Return samples as features and sums, with any gradients; and the error to aim at."""
        targets, allowed = self.targets(points, values)
        rows = Observations(transforms.forward(self.inputs, points), np.array(targets))
        if (gradients := self.gradients(points)) is not None:
            # Below its floor, the logarithm that is fitted is not that of f.
            is_raised = transforms.is_log(self.outputs) & (values <= self.tolerance.floor)
            rows.gradients, rows.directions = transforms.forward_gradients(
                self.inputs, self.outputs, points, np.where(is_raised, np.nan, values), gradients
            )
        return rows, allowed

    def network(
        self, polynomial: Polynomial, terms: Sequence[Any], inputs: Kinds | None = None
    ) -> Network:
        """Return these parts, which see the features of `inputs`, as a network on the box."""
        domain = Domain.from_bounds(self.box.pairs, len(self.inputs))
        return Network(
            polynomial, terms, domain, inputs=inputs or self.inputs, outputs=self.outputs
        )

    def errors(self, network: Network, points: Array, values: Array) -> Array:
        """Return |network - f|. In float32, it is the greater of that and float64's."""
        with np.errstate(all="ignore"):
            errors = abs(self.difference(network(points).reshape(values.shape), values))
            if self.is_single:
                single = evaluate_float32(network, points)
                errors = np.maximum(errors, abs(self.difference(single, values)))
        return np.where(np.isnan(errors), np.inf, errors)

    def ratios(self, network: Network, points: Array, values: Array) -> Array:
        """Return the worst ratio of error to tolerance at each point, (n,)."""
        errors = self.errors(network, points, values)
        return np.asarray(self.tolerance.ratios(errors, values).max(axis=1))
