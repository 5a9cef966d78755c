"""Periodic, spherical, categorical and timed inputs, and bounded and periodic outputs."""

import datetime
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_kinds import GASES, INPUTS, OUTPUTS, network_of_kinds, queries
from random_networks import EVERY_KIND, random_parts
from scipy.integrate import quad

from cgrn import FastNetwork, Network
from cgrn.errors import InputError
from cgrn.model import angles, encoding, labels, transforms
from cgrn.model.kinds import Bounded, Category, Log, Periodic, Sphere
from cgrn.model.parts import Domain, Polynomial

NET, X = network_of_kinds(), queries()
GLOBE = (Sphere(0, 1),) * 2
CASES = {
    "diagonal": {},
    "dense": {"rank": 3},
    "lone radial": {"kernels": ["gaussian"], "outputs": OUTPUTS[1:3]},
    "lone layers": {"kernels": EVERY_KIND[-1:], "outputs": ("linear",)},
    "cells on a sphere": {"kernels": ["cells"], "inputs": (*GLOBE, "log"), "outputs": OUTPUTS[1:3]},
    "a sphere with a seam": {"inputs": (Sphere(1, 0, -180),) * 2},
    "cells on circles": {"kernels": ["cells"], "inputs": (Periodic(7), Periodic(3, form="scalar"))},
    "cells on a level": {"kernels": ["cells"], "inputs": (GASES, Log(0.5, 0.25))},
    "outputs alone": {"inputs": ("linear",) * 2},
}


def identity(kind, side):
    """Return the network that is one transform and nothing else."""
    n = transforms.width(kind, 0)
    line = Polynomial(1, np.zeros(n), np.ones(n), np.eye(n + 1, n, -1))
    d = 1 if side == "inputs" else n
    return Network(line, [], Domain.from_bounds([(0, 12)] * d, d), **{side: kind})


def test_values_are_the_sums_between_transforms_written_by_hand():
    latitude, p, hour, longitude, gas, t, w, phase, size = X.T
    latitude, longitude, angle = np.radians(latitude), np.radians(longitude), hour * np.pi / 12
    shifted = np.where(w < -0.5, np.log(1.5) + (w + 0.5) / 1.5, np.log(w + 2))
    first, second = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
    u = [second, np.log(p), hour, first, gas == 0, t, shifted, np.cos(phase)]
    u += [np.searchsorted([4, 6, 12], size), np.sin(latitude), np.cos(angle), np.sin(angle)]
    u += [gas == 1, gas == 2, np.sin(phase)]
    assert_allclose(transforms.forward(INPUTS, X), np.transpose(u), atol=2e-15)
    s, y = NET._bare(np.transpose(u)), NET(X)
    assert_allclose(y[:, 0], np.degrees(np.arctan2(s[:, 5], s[:, 0])), atol=1e-11)
    assert_allclose(y[:, 3], np.arctan2(s[:, 6], s[:, 3]) / (2 * np.pi) % 1, atol=1e-13)
    assert_allclose(y[:, [1, 4]], np.transpose([np.exp(s[:, 1]), s[:, 4]]), rtol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_derivatives_match_differences_and_the_chain_rule_in_numpy(case):
    net = network_of_kinds(**CASES[case])
    x, step = queries(net.inputs), 1e-6
    y, jacobian, hessian = net.value_jacobian_and_hessian(x)
    sums = net._bare.value_and_jacobian(transforms.forward(net.inputs, x))
    expected = transforms.finish(net.inputs, net.outputs, x, *sums)
    for found in [y, jacobian], net.value_and_jacobian(x), [net(x)]:
        for part, wanted in zip(found, expected, strict=False):
            assert_allclose(part, wanted, rtol=1e-10, atol=1e-11)
    assert_array_equal(net(x), [net(row) for row in x])
    assert_array_equal(hessian, hessian.swapaxes(2, 3))
    for j, (kind, h) in enumerate(zip(net.inputs, step * np.eye(net.n_inputs), strict=True)):
        if isinstance(kind, Category):
            assert not jacobian[:, :, j].any()
            assert not hessian[:, :, j].any()
            continue
        (after, rising), (before, falling) = map(net.value_and_jacobian, (x + h, x - h))
        change = angles.difference(net.outputs, after, before)
        assert_allclose(jacobian[:, :, j], change / (2 * step), rtol=1e-5, atol=1e-6)
        assert_allclose(hessian[:, :, j], (rising - falling) / (2 * step), rtol=1e-5, atol=1e-6)


def test_whole_turns_change_no_bit_and_a_pole_has_one_value():
    x = np.round(X * 64) / 64
    for outside in "extrapolate", "clamp", "nan":
        net = NET.replace(outside=outside)
        for turns in -1, 1, 1000, 2.0**35:
            turned = x + turns * np.array([0, 0, 24, 360, 0, 0, 0, 0, 0])
            assert net.contains(turned).all()
            assert_array_equal(net(turned), net(x))
            assert_array_equal(net.hessian(turned), net.hessian(x))
        pole = np.tile(x[0], (73, 1))
        pole[:, 0], pole[:, 3] = 90, np.linspace(-360, 360, 73)
        assert_array_equal(net(pole), np.tile(net(pole[0]), (73, 1)))
        assert np.isfinite(net.hessian(pole)).all()


def test_a_seam_has_no_jump_in_value_or_slope():
    net = network_of_kinds((Periodic(360, -180),), ("linear",), ["gaussian"])
    for part in net.value_jacobian_and_hessian([[-180.0], [180.0], [np.nextafter(180, 0)]]):
        assert_array_equal(part[0], part[1])
        assert_allclose(part[0], part[2], rtol=1e-13)


def test_an_arc_is_clamped_to_its_nearer_end():
    net, x = NET.replace(outside="clamp"), np.tile(X[0], (4, 1))
    x[:, 3] = [20, -20, 150, 230]
    assert_array_equal(net.contains(x), [False, False, True, True])
    assert_array_equal(net(x[:2]), net(x[2:]))
    assert_array_equal(net.jacobian(x)[:, 4, 3] == 0, [True, True, False, False])
    assert_array_equal(net.jacobian(x[:2])[:, :, 0], net.jacobian(x[2:])[:, :, 0])


@pytest.mark.parametrize("outside", ["extrapolate", "clamp", "nan"])
@pytest.mark.parametrize(
    ("column", "value"),
    [(0, 90.001), (0, -91), (4, 3), (4, -1), (4, 0.5), (4, 1e300), (8, 5), (8, 0), (3, np.inf)],
)
def test_what_a_kind_forbids_gives_nan_in_its_own_row(outside, column, value):
    net, x = network_of_kinds(outputs=OUTPUTS[1:3], outside=outside), X[:3].copy()
    x[1, column] = value
    assert_array_equal(net.contains(x), [True, False, True])
    for part in net(x), *net.value_jacobian_and_hessian(x):
        assert np.isnan(part[1]).all()
        assert np.isfinite(part[::2]).all()


@pytest.mark.parametrize(
    "kind", [Bounded(0.1, 0.7, margin=0.25), Bounded(0.1), Bounded(None, 0.7, margin=0.1)]
)
def test_a_bounded_output_rises_from_its_bound_and_is_the_sum_beyond_the_margin(kind):
    s, margin = np.sort([*np.linspace(-1, 2, 3001), 0.1, 0.7]), kind.margin or 0
    y, slope, bend = map(np.ravel, identity(kind, "outputs").value_jacobian_and_hessian(s[:, None]))
    is_free = (s <= kind.lower) | (s >= kind.upper)
    is_free |= (s > kind.lower + margin) & (s < kind.upper - margin)
    assert_array_equal(y[is_free], s.clip(kind.lower, kind.upper)[is_free])
    assert abs(y - s.clip(kind.lower, kind.upper)).max() <= margin / 5
    assert (np.diff(y) >= -1e-16).all()
    if margin:
        assert abs(np.diff(slope)).max() < 0.005 / margin
        assert abs(np.diff(bend)).max() < 0.04 / margin**2


def test_bounds_and_ranges_hold_where_the_sums_overflow():
    outputs = Bounded(0, 1, margin=0.1), Bounded(-2), Bounded(None, 3)
    net = network_of_kinds(("linear",) * 2, outputs, ["quintic", "cubic"])
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2)) * 10 ** rng.uniform(0, 307, (500, 1))
    assert np.isnan(net._bare(x)).any()
    for y in net(x), net.value_and_jacobian(x)[0], transforms.inverse(outputs, net._bare(x)):
        assert np.all((y >= [0, -2, -np.inf]) & (y <= [1, np.inf, 3]))
    heading = identity(Periodic(360), "outputs")
    y = heading([[1, -1e-300], [1, -0.0], [0, 0], [-1, 0], [0, -1e308], [1e308, 1e308]])
    assert_array_equal(y.ravel(), [0, 0, 0, 180, 270, 45])


def test_kinds_survive_files_pickles_and_replace():
    inputs = (*INPUTS, "time", Category((True, False)), Category((0.5, -3)), Category(("", "b")))
    net = network_of_kinds((*inputs, Periodic(datetime.timedelta(days=1))))
    x = queries(net.inputs)
    for copy in Network.from_bytes(net.to_bytes()), pickle.loads(pickle.dumps(net)), net.replace():
        assert copy.inputs == (*inputs, Periodic(86400, is_time=True))
        assert copy.inputs[-4].levels == (False, True)
        assert copy.outputs == OUTPUTS
        assert_array_equal(copy(x), net(x))
    assert net.cost > net._bare.cost


def test_no_altered_word_of_the_kinds_escapes_the_reader():
    file = NET.to_bytes()
    first, last = file.index(b"FEATURES") + 16, file.index(b"POLYNOM ")
    words = [np.uint64(n) for n in (0, 1, 2, 5, 7, 2**63)] + [np.float64(n) for n in (-1, 1e308)]
    n_refused = 0
    for at in [*range(first, last, 8), file.index(b"LEVELS  ") + 16]:
        for word in words:
            try:
                net = Network.from_bytes(encoding.seal(file[:at] + word.tobytes() + file[at + 8 :]))
            except ValueError:
                n_refused += 1
                continue
            # What C accepts, Python can describe and build again.
            assert_array_equal(net.replace().hessian(X[0]), net.hessian(X[0]))
    assert n_refused > (last - first) / 2


def test_frames_give_their_levels_and_times_in_any_unit_and_zone():
    pd = pytest.importorskip("pandas")
    net = network_of_kinds((GASES, "time", "duration", Category((4, 6))), ("linear",), ["cubic"])
    codes = np.array([[2, 1.6e9 + 0.5, 90, 6], [0, -86400, 0.25, 4]])
    frame = pd.DataFrame({"gas": ["néon", "argon"], "size": [6, 4]})
    frame.insert(1, "when", pd.to_datetime((codes[:, 1] * 1000).astype(int), unit="ms"))
    frame.insert(2, "lag", pd.to_timedelta(codes[:, 2], unit="s"))
    zoned = frame.assign(when=frame.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    typed = frame.astype({"gas": "category", "size": "category", "when": "M8[ns]", "lag": "m8[us]"})
    assert labels.kinds_by_type(typed) == ["category", "time", "duration", "category"]
    tables = [frame, zoned, typed, zoned.to_numpy(), frame.to_numpy().tolist()]
    tables.append(pytest.importorskip("pyarrow").Table.from_pandas(zoned))
    for table in tables:
        assert_array_equal(net(table), net(codes))
    assert_array_equal(net(zoned.iloc[0]), net(codes[0]))
    assert_array_equal(net(["argon", np.datetime64("1969-12-31"), 0.25, 4]), net(codes[1]))
    assert_array_equal(np.isnan(net(frame.assign(gas=[None, "argon"]))[:, 0]), [True, False])
    assert_array_equal(np.isnan(net(zoned.assign(when=zoned.when.shift()))[:, 0]), [True, False])
    with pytest.raises(InputError, match=r"'gas'.*'xenon' in row 1.*'argon'"):
        net(frame.assign(gas=["argon", "xenon"]))
    with pytest.raises(InputError, match=r"'size'.* 5 in row 0"):
        net(frame.assign(size=[5, 4]))
    with pytest.raises(InputError, match=r"'lag'.*duration"):
        net(frame.assign(lag=frame.when))


def test_gradients_pass_to_the_directions_of_the_features():
    outputs = "log", "linear", Periodic(360)
    net = network_of_kinds(outputs=outputs)
    y, jacobian = net.value_and_jacobian(X)
    slopes, directions = transforms.forward_gradients(INPUTS, outputs, X, y, jacobian)
    by_feature = net._bare.jacobian(transforms.forward(INPUTS, X))
    expected = np.einsum("nsf,nif->nsi", by_feature, directions)
    expected[:, :, [4, 8]] = np.nan
    assert_allclose(slopes[:, :2], expected[:, :2], rtol=1e-10, atol=1e-13)
    turning = np.radians(jacobian[:, 2, 5])
    assert_allclose(slopes[:, 3, 5], np.cos(np.radians(y[:, 2])) * turning, rtol=1e-10)


def test_the_box_of_angles_is_the_arc_that_they_cover():
    rng, kinds = np.random.default_rng(0), (Periodic(360),) * 3
    x = rng.uniform([170, -180, 20], [190, 180, 50], (200, 3))
    x[:, 0] = angles.wrap(x[:, 0], 360, -180)
    lower, upper = angles.enclose(kinds, x)
    assert_allclose([lower, upper], [[170, -180, 20], [190, 180, 50]], atol=0.5)
    net = network_of_kinds(kinds).replace(bounds=np.transpose([lower, upper]))
    assert net.contains(x).all()
    assert not net.contains([0, 0, 30])


def test_an_integrand_keeps_the_kinds():
    net = network_of_kinds(("linear", GASES), kernels=["gaussian"])
    for k in range(net.n_outputs):
        expected = quad(lambda t, k=k: net([t, 2])[k], 0, 0.01)[0]
        assert quad(net.low_level_callable(k), 0, 0.01, args=(2,))[0] == pytest.approx(expected)


def test_fast_sums_run_on_the_features(monkeypatch):
    monkeypatch.setattr(FastNetwork, "_is_worthwhile", lambda *_: True)
    outputs = Periodic(360), Bounded(0, margin=0.1)
    polynomial, terms, _ = random_parts(["gaussian"], 2, 3, centers=200)
    domain = Domain.from_bounds([(0, 24)], 1)
    net = Network(polynomial, terms, domain, inputs=Periodic(24), outputs=outputs)
    x = np.linspace(-30, 30, 2000)[:, None]
    (y, jacobian), exact = FastNetwork(net).value_and_jacobian(x), net.value_and_jacobian(x)
    assert 0 < abs(angles.difference(outputs, y, exact[0])).max() < 1e-5
    assert_allclose(jacobian, exact[1], atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Periodic(0), "positive"),
        (lambda: Periodic(np.inf), "positive"),
        (lambda: Bounded(1, 0), "lower < upper"),
        (lambda: Bounded(), "finite bound"),
        (lambda: Bounded(0, 1, margin=0.6), "half"),
        (lambda: Category(("a", "a")), "differ"),
        (lambda: Category(("a", 1)), "all texts"),
        (lambda: Category((2**53 + 1,)), r"2\*\*53"),
        (lambda: NET.replace(outputs=(GASES,) * 5), "`outputs` must be one of"),
        (lambda: NET.replace(inputs=INPUTS[:-1]), "those two inputs|features"),
        (lambda: NET.replace(inputs=(Sphere(1, 0), *INPUTS[1:])), "those two inputs"),
        (lambda: NET.replace(bounds=[(1, 99)] * 9), "latitude"),
        (lambda: NET.replace(bounds=[(1, 2)] * 9), "all its codes"),
        (lambda: network_of_kinds((Category(range(1025)),), kernels=[]), "1025 features"),
        (lambda: network_of_kinds(("linear",) * 31, OUTPUTS[:1] * 2, []), "periodic output"),
    ],
)
def test_what_cannot_be_a_network_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
