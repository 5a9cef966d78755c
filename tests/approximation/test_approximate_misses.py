"""When `approximate` cannot finish: it ends, says why and where, and loses no sample."""

import io
import pickle
import sys
import time

import numpy as np
import pytest

import cgrn
from cgrn.errors import InputError

SQUARE = [(0, 1), (0, 1)]


def waves(x):
    return np.sin(4 * x[..., 0] + x[..., -1] ** 2) * np.exp(x[..., -1] / 2)


class Counted:
    """`waves` of one point, which raises at a given call."""

    def __init__(self, error=None, at=None):
        self.points, self.error, self.at = [], error, at

    def __call__(self, x):
        if len(self.points) == self.at:
            raise self.error
        self.points.append(tuple(x))
        return waves(x)


def miss(f, bounds, match, **options):
    with pytest.raises(cgrn.ToleranceError, match=match) as caught, np.errstate(all="ignore"):
        cgrn.approximate(f, bounds, **options)
    return caught.value


@pytest.mark.parametrize(("d", "most"), [(2, 1), (2, 3), (2, 12), (2, 80), (1, 60), (5, 40)])
def test_max_samples_is_kept_and_every_sample_with_it(d, most):
    f = Counted()
    error = miss(f, [(0, 1)] * d, "raise `max_samples`", atol=1e-13, max_samples=most)
    assert 0 < len(f.points) <= most
    np.testing.assert_array_equal(error.samples.points, f.points)
    np.testing.assert_array_equal(error.samples.values, waves(error.samples.points))
    assert error.network(np.zeros(d)).shape == ()
    if most > 3:
        assert error.network.accuracy.worst_ratio > 1
        assert error.network.accuracy.n_points < most


def test_a_later_call_starts_from_the_samples():
    first, second = Counted(), Counted()
    error = pickle.loads(pickle.dumps(miss(first, SQUARE, "errs", atol=1e-12, max_samples=3500)))
    assert abs(error.network([0.3, 0.6]) - waves(np.array([0.3, 0.6]))) < 1e-5
    net = cgrn.approximate(second, SQUARE, atol=1e-12, samples=error.samples)
    assert not set(first.points) & set(second.points)
    assert net.accuracy.n_points > 900
    assert len(error.samples.points) == len(first.points) + len(second.points)


def test_the_users_own_samples_are_fitted():
    x, f = np.random.default_rng(0).uniform(-0.1, 1.1, (250, 2)).clip(0, 1), Counted()
    net = cgrn.approximate(f, SQUARE, atol=1e-3, samples=(x, waves(x)), max_samples=30)
    assert net([0.3, 0.6]) == pytest.approx(waves(np.array([0.3, 0.6])), abs=1e-3)
    assert len(f.points) <= 30


@pytest.mark.parametrize("at", [0, 5, 300, 1500])
@pytest.mark.parametrize("kind", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_passes_through_with_the_work(kind, at):
    f, again = Counted(kind(), at), Counted()
    with pytest.raises(kind) as caught:
        cgrn.approximate(f, SQUARE, atol=1e-10)
    assert len(caught.value.samples.points) == at
    assert isinstance(caught.value.network, cgrn.Network if at else type(None))
    cgrn.approximate(again, SQUARE, atol=1e-10, samples=caught.value.samples)
    assert not set(f.points) & set(again.points)


@pytest.mark.parametrize("vectorized", [False, True])
def test_max_time_is_kept(vectorized, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def slow(x):
        clock[0] += 60 * len(np.atleast_2d(x))
        return waves(x)

    error = miss(slow, SQUARE, "raise `max_time`", atol=1e-12, max_time=3600, vectorized=vectorized)
    assert 3000 < clock[0] <= 3600
    assert error.network.accuracy.n_points >= 5


@pytest.mark.parametrize(("d", "size"), [(1, 1), (2, 1), (2, 1e-4), (3, 0.1), (6, 1)])
def test_a_jump_is_named_with_its_place(d, size):
    def gap(x):
        return x[..., 0] - 0.31 - 0.2 * x[..., -1] ** 2

    def f(x):
        return waves(x) + size * (gap(x) > 0)

    error = miss(f, [(0, 1)] * d, "jumps or is singular", atol=1e-6, vectorized=True)
    assert abs(gap(error.place)) < 1e-6
    assert len(error.samples.points) < 100_000


def test_a_pole_is_named_with_its_place():
    def f(x):
        return np.tan(x[:, 0]), x[:, 0]

    options = {"rtol": 1e-6, "atol": 1e-6, "vectorized": True, "output_names": ["tan", "x"]}
    miss(f, {"angle": (0, 2)}, r"'tan' jumps or is singular at angle = 1\.5708", **options)


@pytest.mark.parametrize("d", [2, 5])
def test_a_region_of_nan_is_named_with_its_place(d):
    def f(x):
        return np.sqrt(1.95 - x[:, 0] - x[:, 1])

    error = miss(f, [(0, 1)] * d, "is nan at", atol=1e-2, vectorized=True)
    assert error.place[:2].sum() > 1.95
    assert np.isnan(error.samples.values).any()
    assert np.isfinite(error.network(np.zeros(d)))


def test_tolerances_that_nothing_can_meet_end_at_once():
    error = miss(lambda x: np.cos(x[0]), [(0, 3)], "reaches 0 near .* Give `atol`", rtol=1e-6)
    assert error.place == pytest.approx([np.pi / 2], abs=1e-4)
    miss(waves, SQUARE, "finer than float64", atol=1e-17)
    miss(waves, SQUARE, "finer than float32", atol=1e-8, dtype="float32")
    miss(lambda x: np.sin(x[0]), [(1e6, 1e6 + 9)], "inputs to float32", atol=1e-4, dtype="float32")
    miss(waves, SQUARE, "no logarithm", atol=1e-3, outputs="log")
    random = np.random.default_rng(0)
    error = miss(lambda x: waves(x) + random.normal() / 100, SQUARE, "is noisy", atol=1e-3)
    assert len(error.samples.points) < 200


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"atol": 0}, "needs a positive `rtol` or `atol`"),
        ({"rtol": -1}, "`rtol` must be"),
        ({"atol": np.nan}, "`atol` must be"),
        ({"atol": [1, 1]}, "`atol` has 2 entries, but `f` gives 1"),
        ({"bounds": None}, "`bounds` must be a pair"),
        ({"bounds": [(0, 1), (2, 1)]}, "input 1 has"),
        ({"bounds": [(0, np.inf)]}, "must be finite"),
        ({"bounds": [(1, 1)]}, "at least one input vary"),
        ({"inputs": "log"}, "must be positive"),
        ({"inputs": {"p": "log"}}, "'p', which is not a column"),
        ({"outputs": "sqrt"}, "`outputs` must be one of"),
        ({"input_names": ["a", "a"]}, "2 different strings"),
        ({"output_names": ["a", "b"]}, "1 different strings"),
        ({"dtype": "float16"}, "`dtype` must be"),
        ({"max_samples": 0}, "`max_samples` must be"),
        ({"max_time": -1}, "`max_time` must be"),
        ({"samples": (np.zeros((3, 3)), np.zeros(3))}, "have 3 inputs"),
        ({"samples": (np.zeros((3, 2)), np.zeros(4))}, "`samples` must be points"),
        ({"samples": (np.zeros((1, 2)), np.zeros((1, 4)))}, "earlier samples"),
        ({"f": lambda x: None}, "must return real numbers; got None"),
        ({"f": lambda x: 1j}, "must return real numbers"),
        ({"f": lambda x: np.eye(2)}, "a number or a vector"),
        ({"f": lambda x: x[0] * x[1], "vectorized": True}, "as the rows of an array"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        cgrn.approximate(**{"f": waves, "bounds": SQUARE, "atol": 1e-3} | changes)


def test_an_estimator_is_told_to_give_its_network():
    with pytest.raises(TypeError, match="give its `network_`"):
        cgrn.approximate(cgrn.HyperBF(), atol=1)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(is_terminal, monkeypatch):
    screen, seconds = io.StringIO(), iter(range(10**6))
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))
    cgrn.approximate(waves, SQUARE, atol=1e-6)
    assert ("times the tolerance" in screen.getvalue()) == is_terminal


@pytest.mark.parametrize("is_only_first", [True, False])
def test_a_slow_start_or_a_fixed_cost_does_not_pass_for_a_costly_function(
    is_only_first, monkeypatch
):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def f(x):
        clock[0] += 20 * (not clock[0]) if is_only_first else 1
        return waves(x)

    net = cgrn.approximate(f, SQUARE, atol=1e-9, max_time=100, vectorized=True)
    assert net.accuracy.n_points > 900
    assert clock[0] <= 100
