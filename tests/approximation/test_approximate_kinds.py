"""`approximate` with every kind of input and output, and with gradients."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cgrn
from cgrn import Bounded, Periodic
from cgrn.errors import InputError
from cgrn.model import angles
from cgrn.model.kinds import Sphere
from cgrn.model.parts import CellsTerm

RANDOM = np.random.default_rng(7).random((20_000, 4))


def approximate(f, bounds=None, **options):
    return cgrn.approximate(f, bounds, vectorized=True, **options)


def fresh(bounds):
    lower, upper = np.transpose(bounds)
    return lower + RANDOM[:, : len(bounds)] * (upper - lower)


def assert_joins(net, x, column, ends):
    """The value, the slopes and the curvatures just inside one end are those at the other."""
    low, high = x[:500].copy(), x[:500].copy()
    low[:, column], high[:, column] = ends[0], np.nextafter(ends[1], ends[0])
    for a, b in zip(*map(net.value_jacobian_and_hessian, (low, high)), strict=True):
        assert_allclose(a, b, rtol=0, atol=1e-8 * abs(a).max())


def torsion(X):
    return np.exp(np.sin(np.radians(X[:, 0])) * np.cos(2 * X[:, 1] + 1) * 2)


def spike(X):  # beside the corner where both seams meet, so that cells are refined on one side
    a, b = np.radians(X[:, 0] - 173), X[:, 1] - 0.2
    return np.exp(300 * (np.cos(a) + np.cos(b) - 2)) + np.sin(a)


@pytest.mark.parametrize(("f", "atol"), [(torsion, 1e-7), (spike, 1e-4)])
def test_cells_close_their_seams(f, atol):
    bounds = [(-180, 180), (0, 2 * np.pi)]
    net = approximate(f, bounds, atol=atol, inputs=[Periodic(360), Periodic(2 * np.pi)])
    x = fresh(bounds)
    assert isinstance(net.terms[0], CellsTerm)
    assert (len(net.terms[0].grids) > 1) == (f is spike)
    assert abs(net(x + np.array([720, -2 * np.pi])) - f(x)).max() <= atol
    for column, ends in enumerate(bounds):
        assert_joins(net, x, column, ends)


def test_a_kink_at_the_seam_is_rounded_within_the_tolerance():
    def f(X):
        return X[:, 0] ** 2 * (2 + X[:, 1])

    bounds = [(-1, 1), (0, 1)]
    net = approximate(f, bounds, atol=1e-3, inputs={0: Periodic(2)})
    x = fresh(bounds)
    x[:, 0] = np.sign(x[:, 0]) * (1 - x[:, 0] ** 8)
    assert abs(net(x) - f(x)).max() <= 1e-3
    assert_joins(net, x, 0, bounds[0])


def test_few_samples_of_an_angle_go_to_its_cosine_and_sine():
    bounds = [(0, 360), (0, 0.3)]
    net = approximate(torsion, bounds, atol=0.01, inputs={0: Periodic(360)}, max_samples=120)
    x = fresh(bounds)
    assert abs(net(x) - torsion(x)).max() <= 0.01
    assert_joins(net, x, 0, bounds[0])


def test_an_arc_takes_any_convention():
    bounds = [(170, 200), (0, 1)]
    net = approximate(torsion, bounds, atol=1e-9, inputs={0: Periodic(360)})
    x = fresh(bounds)
    assert abs(net(np.c_[angles.wrap(x[:, 0], 360, -180), x[:, 1]]) - torsion(x)).max() <= 1e-9
    assert net.contains([[-170, 0.5], [0, 0.5]]).tolist() == [True, False]


@pytest.mark.parametrize("options", [{"atol": 1e-7}, {"atol": 0.1, "max_samples": 200}])
def test_a_globe_has_no_date_line_and_one_value_at_a_pole(options):
    def f(X):
        latitude, longitude = np.radians(X.T)
        return np.exp(np.cos(latitude) * np.sin(longitude + 1) + np.sin(latitude))

    bounds = {"lat": (-90, 90), "lon": (0, 360)}
    net = approximate(f, bounds, inputs={("lon", "lat"): "sphere"}, **options)
    x = fresh(list(bounds.values()))
    assert isinstance(net.inputs[0], Sphere)
    assert abs(net(x - np.array([0, 360])) - f(x)).max() <= options["atol"]
    assert_joins(net, x, 1, (0, 360))
    for pole in -90, 90:
        assert np.ptp(net(np.c_[np.full(500, pole), x[:500, 1]])) < 1e-13
    assert np.isnan(net([91, 0]))


@pytest.mark.parametrize("options", [{"rtol": 1e-8}, {"rtol": 0.02, "max_samples": 300}])
def test_each_level_has_its_own_function(options):
    def f(X):
        gas, t, size = X.T
        return np.exp(np.sin(np.array([1, 3, -2])[gas.astype(int)] * t)) * np.sqrt(size)

    bounds = {"gas": ["neon", "argon", "air"], "t": (0, 1), "size": [12, 4]}
    net = approximate(f, bounds, inputs={"size": "category"}, **options)
    x = np.c_[RANDOM[:, 0] * 3 // 1, RANDOM[:, 1], np.where(RANDOM[:, 2] < 0.5, 4, 12)]
    assert abs(net(x) / f(x) - 1).max() <= options["rtol"]
    assert net(["argon", 0.5, 4]) == net([1, 0.5, 4])
    assert np.isnan(net([[0.5, 0.5, 4], [1, 0.5, 8]])).all()


def test_categories_alone_are_a_table():
    net = approximate(lambda X: X[:, 0] ** 2, [range(5)], inputs="category", atol=1e-9)
    assert_allclose(net(np.arange(5.0)[:, None]), np.arange(5) ** 2, atol=1e-9)


def test_times_are_seconds():
    ends = np.array(["2026-03-01", "2026-03-02T12"], "M8[h]")
    net = approximate(lambda X: np.sin(X[:, 0] / 3e4), [ends], atol=1e-6)
    assert net.inputs == ("time",)
    noon = np.array([["2026-03-01T12:00"]], "M8[ms]")
    assert_allclose(net(noon), np.sin(1772366400 / 3e4), atol=1e-6)


def test_bounds_hold_everywhere_and_a_heading_is_judged_on_the_circle():
    def f(X):
        return np.c_[np.tanh(20 * X[:, 0]) / 2 + 0.5, (500 * X[:, 0] + 40 * X[:, 1] ** 2) % 360]

    bounds, outputs = [(-1, 1)] * 2, {"open": Bounded(0, 1), "heading": Periodic(360)}
    net = approximate(f, bounds, atol=1e-5, outputs=outputs, output_names=list(outputs))
    x = fresh(bounds)
    assert abs(angles.difference(net.outputs, net(x), f(x))).max() <= 1e-5
    assert net.accuracy.worst.max() <= 1e-5
    y = net(np.vstack([x * scale for scale in (1, 3, 1e6)]))
    assert y.min() >= 0
    assert y[:, 0].max() <= 1
    assert y[:, 1].max() < 360


def test_a_network_passes_its_kinds_on():
    inputs, outputs = {0: Periodic(360)}, Bounded(0, 8)
    fine = approximate(torsion, [(0, 360), (0, 1)], atol=1e-8, inputs=inputs, outputs=outputs)
    coarse, x = cgrn.approximate(fine, atol=1e-3), fresh([(-360, 360), (0, 1)])
    assert coarse.inputs[0].period == 360
    assert coarse.outputs[0].upper == 8
    assert abs(coarse(x) - fine(x)).max() <= 1e-3


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ([(0, 6), (0, 1)], {"inputs": {0: Periodic(6)}}, "other end of input 0"),
        ([(0, 90), (0, 90)], {"inputs": "sphere"}, "another longitude of that pole"),
        ([(0, 90), (0, 1)], {"outputs": Bounded(0, 1)}, "must be at least 0.0 and at most 1.0"),
    ],
)
def test_a_function_that_is_not_as_declared_is_named(bounds, options, message):
    with pytest.raises(cgrn.ToleranceError, match=message):
        approximate(torsion, bounds, atol=1e-4, **options)


def test_what_a_kind_forbids_is_refused():
    with pytest.raises(InputError, match="latitude"):
        approximate(torsion, [(0, 1), (0, 100)], atol=1, inputs="sphere")
    with pytest.raises(InputError, match=r"periodic.*`atol`"):
        approximate(torsion, [(0, 1), (0, 1)], rtol=0.1, outputs=Periodic(360))


def test_only_a_miss_over_negative_decades_is_told_to_negate():
    for f, bounds in (np.sign, [(-1, 1)]), (lambda X: np.sin(300 * X), [(-2, -1)]):
        with pytest.raises(cgrn.ToleranceError) as caught:
            approximate(f, bounds, atol=1e-6, max_samples=40)
        assert "egate" not in str(caught.value)


SCALES = np.array([2.0, -1.5, 1, 0.5])


def with_gradient(x):
    angle, bowl = x @ SCALES, np.exp(-x[..., 0] * x[..., 1])
    slopes = np.cos(angle)[..., None] * SCALES
    slopes[..., :2] -= bowl[..., None] * x[..., 1::-1]
    return np.sin(angle) + bowl, slopes


def test_gradients_save_samples_and_are_kept():
    bounds, samples = [(0, 1)] * 4, cgrn.Samples()
    options = {"atol": 0.01, "max_samples": 70}
    with pytest.raises(cgrn.ToleranceError):
        cgrn.approximate(lambda x: with_gradient(x)[0], bounds, **options)
    net = cgrn.approximate(with_gradient, bounds, gradients=True, samples=samples, **options)
    assert abs(net(RANDOM) - with_gradient(RANDOM)[0]).max() <= 0.01
    kept = pickle.loads(pickle.dumps(samples))
    assert_array_equal(kept.gradients, [with_gradient(x)[1] for x in kept.points])


def test_a_wrong_gradient_is_refused_by_name():
    def f(X):
        values, slopes = with_gradient(X)
        return values, slopes * [1, -1, 1, 1]

    with pytest.raises(InputError, match="column 'b' contradict") as caught:
        approximate(f, dict.fromkeys("abcd", (0, 1)), atol=1e-3, gradients=True)
    assert len(caught.value.samples.gradients)


@pytest.mark.parametrize(
    ("f", "message"), [(np.sum, "must return a pair"), (lambda x: (1.0, x[:1]), r"shape \(2,\)")]
)
def test_a_gradient_of_the_wrong_form_is_refused(f, message):
    with pytest.raises(InputError, match=message):
        cgrn.approximate(f, [(0, 1)] * 2, atol=1, gradients=True)
