"""Refining cells: the error at fresh points, what it costs, and how it stops."""

import contextlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy

from cgrn import Network
from cgrn.approximation.cells import Refinement
from cgrn.model.parts import Domain, Polynomial


def distance(x, center=0.37):
    return np.linalg.norm(x - center, axis=1)


def smooth(x):
    return np.sin(4 * x[:, 0] + x[:, -1] ** 2) * np.exp(np.cos(3 * x.sum(axis=1)) / 2)


def peak(x):
    return 1 / (1 + 2500 * distance(x) ** 2)


def ring(x):
    return np.tanh(60 * (distance(x, 0.1) - 0.6))


def edge(x):
    return np.sqrt(x[:, 0]) * np.cos(3 * x[:, -1])


def entropy(x):
    return xlogy(x, x).sum(axis=1)


class Trial:
    """A refinement of f, with the points that it has asked for."""

    def __init__(self, f, d, atol, rtol=0, lower=0.0, upper=1.0, **options):
        self.f, self.atol, self.rtol, self.asked = f, atol, rtol, []
        self.lower, self.upper = np.full(d, lower), np.full(d, upper)
        self.cells = Refinement(self.sample, self.lower, self.upper, **options)

    def sample(self, x):
        assert np.all((self.lower <= x) & (x <= self.upper))
        values = self.f(x).reshape(len(x), -1)
        self.asked.append(x)
        return values, self.atol + self.rtol * np.abs(values)

    def finish(self):
        while self.cells.needed:
            self.cells.step()
        return self

    def excess(self, x=None):
        """Return |error| / allowed at these points, or at fresh ones."""
        term, d = self.cells.term(), len(self.lower)
        if x is None:
            x = np.random.default_rng(0).uniform(self.lower, self.upper, (50_000, d))
        zero = Polynomial(0, term.origin, term.W, 0 * term.coefficients[:1])
        net = Network(zero, [term], Domain(self.lower, self.upper, self.lower, np.empty((0, d))))
        values = self.f(x).reshape(len(x), -1)
        return (np.abs(net(x) - values) / (self.atol + self.rtol * np.abs(values))).max(axis=1)

    def n_samples(self):
        return len(np.unique(np.vstack(self.asked), axis=0))


@pytest.mark.parametrize(
    ("f", "d", "atol"),
    [
        (smooth, 1, 1e-12),
        (peak, 1, 1e-12),
        (edge, 1, 1e-6),
        (smooth, 2, 1e-12),
        (peak, 2, 1e-8),
        (ring, 2, 1e-5),
        (edge, 2, 1e-5),
        (distance, 2, 1e-5),
        (entropy, 2, 1e-6),
        (smooth, 3, 1e-8),
        (peak, 3, 1e-3),
        (smooth, 4, 1e-3),
    ],
)
def test_fresh_points_are_within_the_tolerance(f, d, atol):
    trial = Trial(f, d, atol).finish()
    assert trial.cells.obstacle is None
    assert trial.cells.error <= 1
    assert 0.02 < trial.excess().max() <= 1


@pytest.mark.parametrize("degree", [3, 5, 7])
def test_each_output_meets_its_own_tolerance(degree):
    def f(x):
        return np.stack([1e6 * smooth(x), np.exp(12 * x[:, 0] * x[:, 1]), 1e-6 * peak(x)], axis=1)

    trial = Trial(
        f, 2, np.array([100, 0, 1e-10]), np.array([0, 1e-4, 0]), degrees=[degree]
    ).finish()
    assert trial.cells.term().degree == degree
    assert trial.excess().max() <= 1


def test_a_box_at_map_coordinates_is_sampled_to_its_very_faces():
    lower, upper = 7.4e6 + 0.1, 7.4e6 + 1000.3
    trial = Trial(lambda x: ring((x - lower) / 1000), 2, 1e-4, lower=lower, upper=upper).finish()
    assert trial.excess().max() <= 1
    assert (trial.asked[0].min(), trial.asked[0].max()) == (lower, upper)


def test_cells_are_small_only_where_and_along_the_axes_that_need_it():
    for f in peak, edge:
        trial = Trial(f, 2, 1e-6).finish()
        term = trial.cells.term()
        finest = term.grids[term.n_branches :, 0].max(axis=0)
        assert max(len(term.coefficients), trial.n_samples()) < 30_000 < finest.prod() / 5
    assert finest[1] <= 64


def test_many_outputs_at_a_loose_tolerance_get_a_low_degree():
    trial = Trial(lambda x: np.sin(x.sum(axis=1)[:, None] + np.arange(40)), 3, 1e-2).finish()
    assert trial.cells.term().degree == 3
    assert Trial(smooth, 2, 1e-12).finish().cells.term().degree == 7


def test_the_same_points_are_asked_for_again():
    first, second = (Trial(ring, 2, 1e-3).finish() for _ in range(2))
    assert_array_equal(np.vstack(first.asked), np.vstack(second.asked))


def test_a_step_that_raises_loses_nothing():
    plain, seen = Trial(ring, 2, 1e-5).finish(), set()

    def stops_once_at_each_batch(x):
        if (key := x.tobytes()) not in seen:
            seen.add(key)
            raise KeyboardInterrupt
        return ring(x)

    trial = Trial(stops_once_at_each_batch, 2, 1e-5)
    while trial.cells.needed:
        with contextlib.suppress(KeyboardInterrupt):
            trial.cells.step()
    assert len(seen) > 10
    assert_array_equal(trial.cells.term().coefficients, plain.cells.term().coefficients)


@pytest.mark.parametrize("degree", [3, 5, 7])
@pytest.mark.parametrize("atol", [1e-5, 3e-6, 1e-6, 3e-7])
def test_the_cells_next_to_a_face_are_probed(degree, atol):
    trial = Trial(lambda x: np.log(x + 3e-4), 1, atol, degrees=[degree]).finish()
    assert trial.excess(np.geomspace(1e-7, 1, 20_000)[:, None]).max() <= 1


def test_a_reported_miss_uncovers_a_hidden_spike():
    def spiked(x):
        return x[:, 0] + np.exp(-((distance(x) / 0.002) ** 2))

    trial = Trial(spiked, 2, 1e-4).finish()
    near = 0.37 + np.random.default_rng(0).normal(0, 0.004, (5000, 2))
    assert trial.excess(near).max() > 1000
    trial.cells.refine_at([[0.372, 0.373]])
    assert trial.cells.needed
    assert trial.finish().excess(near).max() <= 1


def test_slight_misses_all_over_tighten_every_cell():
    rng = np.random.default_rng(0)
    kinks, slopes = rng.random(3000), rng.normal(size=3000)
    order = np.argsort(kinks)
    heights = np.cumsum(slopes[order] * np.diff(kinks[order], prepend=0))
    trial = Trial(lambda x: np.interp(x[:, 0], kinks[order], heights), 1, 1e-4).finish()
    rates = [np.mean(trial.excess() > 1)]
    for n_tested in 5000, 50_000, 50_000:
        x = rng.random((n_tested, 1))
        trial.cells.refine_at(x[trial.excess(x) > 1])
        rates.append(np.mean(trial.finish().excess() > 1))
    # The first test finds too few of the places to halve the rate by mending only those.
    assert rates[0] > max(1e-3, 2 * rates[1])
    assert rates[-1] < 1e-4


def test_a_period_that_the_grid_shares_is_found_by_a_test():
    trial = Trial(lambda x: np.sin(64 * np.pi * x[:, 0]) * np.cos(x[:, 1]), 2, 1e-6).finish()
    x = np.random.default_rng(1).random((1000, 2))
    assert np.mean(trial.excess(x) > 1) > 0.9
    trial.cells.refine_at(x[trial.excess(x) > 1])
    assert trial.finish().excess().max() <= 1
    assert trial.cells.term().grids[:, 0, 1].max() < 32  # mending point by point halves both axes


def test_a_jump_is_named_and_spoils_only_its_neighbourhood():
    trial = Trial(lambda x: np.sin(x[:, 0]) + (x[:, 0] > 0.3), 1, 1e-6).finish()
    assert trial.cells.obstacle.kind == "abrupt"
    assert_allclose([trial.cells.obstacle.place, trial.cells.place], 0.3, atol=1e-9)
    assert trial.cells.error > 1
    assert trial.excess().max() <= 1


def test_a_jump_along_a_curve_stops_at_the_size_allowed():
    trial = Trial(lambda x: 1.0 * (distance(x) > 0.3), 2, 1e-3, max_bytes=400_000).finish()
    assert trial.cells.obstacle.kind == "size"
    assert_allclose(distance(trial.cells.obstacle.place[None]), 0.3, atol=0.01)
    assert trial.n_samples() < 120_000


def test_noise_stalls():
    trial = Trial(lambda x: np.sin(1e12 * x[:, 0] ** 2), 1, 1e-3).finish()
    assert trial.cells.obstacle.kind == "stalled"


@pytest.mark.parametrize("radius", [0.2, 0.004])
def test_a_region_with_no_values_is_named(radius):
    trial = Trial(lambda x: np.where(distance(x) < radius, np.nan, peak(x)), 2, 1e-6).finish()
    assert trial.cells.obstacle.kind == "undefined"
    assert distance(trial.cells.obstacle.place[None]) < radius
    assert (trial.cells.term() is None) == (radius == 0.2)


def test_a_function_that_is_zero_needs_no_tolerance():
    trial = Trial(lambda x: 0 * x[:, 0], 2, 0, rtol=1e-6).finish()
    assert (trial.cells.error, trial.cells.obstacle) == (0, None)


@pytest.mark.parametrize(
    ("lower", "upper", "degrees", "cause"),
    [
        ([0] * 5, [1] * 5, [3], "1 to 4 inputs"),
        ([0, 1], [1, 1], [3], "below"),
        ([0], [np.inf], [3], "finite"),
        ([0], [1], [3, 4], "degrees"),
    ],
)
def test_bad_arguments_are_refused(lower, upper, degrees, cause):
    with pytest.raises(ValueError, match=cause):
        Refinement(smooth, lower, upper, degrees=degrees)
