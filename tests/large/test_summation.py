"""Fast sums against exact ones."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import cgrn
from cgrn.model.kernels import get_kernel
from cgrn.model.parts import Domain, Polynomial, RadialTerm
from cgrn.multipole import network as fast
from cgrn.multipole.sums import Summation
from cgrn.multipole.translations import Translations

KERNELS = {
    "linear": lambda r: -r,
    "thin_plate_spline": lambda r: r * r * np.log(r + (r == 0)),
    "cubic": lambda r: r**3,
    "quintic": lambda r: -(r**5),
    "multiquadric": lambda r: -np.hypot(1, r),
    "inverse_multiquadric": lambda r: 1 / np.hypot(1, r),
    "inverse_quadratic": lambda r: 1 / (1 + r * r),
    "gaussian": lambda r: np.exp(-r * r),
    "exponential": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r * r / 3) * np.exp(-(5**0.5) * r),
}


@pytest.fixture
def exact_rows(monkeypatch):
    """Take fast sums on any batch, and list the rows that were left to exact sums all the same."""
    monkeypatch.setattr(cgrn.FastNetwork, "_is_worthwhile", lambda self, x: True)
    counts, original = [], fast._Summer._exactly

    def counted(self, network, x):
        counts.append(len(x) * bool(network.terms))
        return original(self, network, x)

    monkeypatch.setattr(fast._Summer, "_exactly", counted)
    return counts


def network_on(centers, kernel="thin_plate_spline", outputs=1, W=None, **options):
    W = np.ones(centers.shape[1]) if W is None else W
    d, random = W.shape[-1], np.random.default_rng(1)
    c = random.normal(size=(len(centers), outputs)) * np.logspace(0, 9, outputs)
    trend = Polynomial(1, np.zeros(d), np.ones(d), random.normal(size=(d + 1, outputs)))
    domain = Domain(np.zeros(d), np.ones(d), np.zeros(d), np.empty((0, d)))
    return cgrn.Network(trend, [RadialTerm(kernel, np.zeros(d), W, centers, c)], domain, **options)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_sums_meet_their_tolerance(kernel, rank, layout):
    centers = 8 * layout("clusters", 8000, rank)
    c = np.random.default_rng(2).normal(size=(len(centers), 1))
    exact = KERNELS[kernel](cdist(centers[::40], centers)) @ c
    summation = Summation(Translations(get_kernel(kernel)), centers, None, 1e-5)
    assert any(level.runs for level in summation._tree.levels)
    for tol in 1e-4, 1e-8:
        tolerance = tol * abs(exact).max(axis=0)
        assert abs(summation(c, tolerance)[::40, :, 0] - exact).max() <= tolerance


@pytest.mark.parametrize(
    ("kernel", "scale"), [("thin_plate_spline", 1), ("linear", 1e-3), ("gaussian", 30)]
)
@pytest.mark.parametrize(("pattern", "rank"), [("even", 1), ("grid", 2), ("lines", 3)])
def test_values_and_slopes_meet_tol_in_every_output(
    kernel, scale, pattern, rank, layout, exact_rows
):
    W = scale * np.random.default_rng(3).normal(size=(rank, rank + 1))
    x = layout("even", 9000, rank + 1, seed=4)
    centers = layout(pattern, 6400, rank) * np.ptp(x @ W.T, axis=0) + (x @ W.T).min(axis=0)
    network = network_on(centers, kernel, outputs=2, W=W)
    values, slopes = cgrn.FastNetwork(network, 1e-7).value_and_jacobian(x)
    assert sum(exact_rows) < 200
    exact, exact_slopes = network.value_and_jacobian(x)
    assert (abs(values - exact).max(axis=0) <= 1e-7 * abs(exact).max(axis=0)).all()
    largest = abs(exact_slopes).max(axis=(0, 2))
    assert (abs(slopes - exact_slopes).max(axis=(0, 2)) <= 1e-7 * largest).all()


@pytest.mark.filterwarnings("ignore:Rows .* are very close")  # noise is interpolated on purpose
def test_the_error_is_relative_to_the_values_however_large_the_coefficients(layout, exact_rows):
    X = layout("even", 6000, 2)
    network = cgrn.RBFInterpolator(X, 1e3 + np.random.default_rng(5).normal(size=6000)).network_
    assert abs(network.terms[0].coefficients).max() > 1e5
    assert abs(cgrn.FastNetwork(network, 1e-8)(X) - network(X)).max() <= 1e-8 * 4
    assert 0 < sum(exact_rows) < 200


@pytest.mark.parametrize("outside", ["extrapolate", "clamp", "nan"])
def test_odd_queries_get_the_networks_own_results(outside, layout, exact_rows):
    network = network_on(layout("even", 3000, 2), is_scalar=True, outside=outside)
    x = layout("even", 4000, 2, seed=6)
    x[:5] = [[np.nan, 0], [0, np.inf], [1e200, 0], [-1e5, 3], [1.5, 0.5]]
    x = np.ma.masked_array(x.reshape(40, 100, 2))
    x[7, 7, 0] = np.ma.masked
    summed = cgrn.FastNetwork(network)
    assert_allclose(summed(x), network(x), rtol=1e-12, atol=1e-7)
    assert_allclose(summed.jacobian(x), network.jacobian(x), rtol=1e-12, atol=1e-7)
    assert sum(exact_rows) < 300


def test_one_query_many_times_and_queries_beside_the_centres(layout, exact_rows):
    network = network_on(layout("even", 3000, 2), outputs=9)
    for x in np.full((2000, 2), 0.3), layout("even", 2000, 2) * 1e-6, layout("even", 2000, 2) + 9:
        exact = network(x)
        assert (abs(cgrn.FastNetwork(network)(x) - exact) <= 1e-9 * abs(exact).max(axis=0)).all()


@pytest.mark.parametrize("kernel", ["thin_plate_spline", "cubic", "quintic"])
@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1e6])
def test_the_bound_holds_in_any_units(kernel, unit, layout, smooth, exact_rows):
    X, x = layout("even", 500, 2), unit * layout("even", 20_000, 2, seed=1)
    network = cgrn.RBFInterpolator(unit * X, smooth(X), kernel=kernel).network_
    assert abs(cgrn.FastNetwork(network, 1e-8)(x) - network(x)).max() <= 1e-8
    assert sum(exact_rows) < 200


def test_far_queries_cost_the_near_ones_nothing(layout, smooth, exact_rows):
    X, x = layout("even", 2000, 2), layout("even", 20_000, 2, seed=1)
    network = cgrn.RBFInterpolator(X, smooth(X), kernel="quintic").network_
    x[:2000] = 100 * x[:2000] - 50
    assert abs(cgrn.FastNetwork(network)(x) - network(x))[2000:].max() <= 1e-9


def test_the_bound_holds_in_the_tail_of_a_narrow_kernel(layout, exact_rows):
    network = network_on(100 * layout("even", 5000, 2), "gaussian", W=np.full(2, 100.0))
    network = network.replace(polynomial=network.polynomial._replace(coefficients=np.zeros((3, 1))))
    x = layout("even", 20_000, 2, seed=1) * [0.01, 1] + [1.06, 0]
    assert abs(cgrn.FastNetwork(network)(x) - network(x)).max() <= 1e-9 * abs(network(x)).max()


def test_sums_that_fail_the_check_are_done_exactly(layout, exact_rows, monkeypatch):
    original = Summation.__call__
    monkeypatch.setattr(Summation, "__call__", lambda *arguments: original(*arguments) + 1e-5)
    network, x = network_on(layout("even", 3000, 2)), layout("even", 1000, 2, seed=7)
    assert_array_equal(cgrn.FastNetwork(network)(x), network(x))


def test_large_batches_go_in_blocks(layout, exact_rows, monkeypatch):
    monkeypatch.setattr(fast, "_BLOCK", 1000)
    network, x = network_on(layout("even", 2000, 2)), layout("even", 5001, 2, seed=8)
    assert_allclose(cgrn.FastNetwork(network)(x), network(x), rtol=0, atol=1e-7)
    assert exact_rows.count(fast._CHECKED) == 3


def test_small_batches_and_other_networks_are_exact(layout):
    for rank, n in (2, 50), (4, 20_000):
        network, x = network_on(layout("even", 5000, rank)), layout("even", n, rank, seed=9)
        assert_array_equal(cgrn.FastNetwork(network)(x), network(x))


def test_digits_depend_on_no_thread_count_or_earlier_call(layout, run_python, tmp_path):
    network, x = network_on(layout("clusters", 20_000, 2)), layout("even", 20_000, 2)
    summed = pickle.loads(pickle.dumps(cgrn.FastNetwork(network)))
    expected = summed(x)
    assert not np.array_equal(expected, network(x))
    summed.jacobian(x)
    with ThreadPoolExecutor(4) as pool:
        for values in pool.map(summed, [x] * 4):
            assert_array_equal(values, expected)
    network.save(tmp_path / "n.cgrn")
    np.save(tmp_path / "x.npy", x)
    code = """
        import sys, cgrn, numpy as np
        np.save("y", cgrn.FastNetwork(cgrn.load("n.cgrn"))(np.load("x.npy")))
        assert "scipy" not in sys.modules
    """
    run_python(code, CGRN_NUM_THREADS="1")
    assert_array_equal(np.load(tmp_path / "y.npy"), expected)


@pytest.mark.parametrize("tol", [0, 1, -1e-3, np.nan])
def test_a_bad_tol_is_refused(tol, layout):
    with pytest.raises(ValueError, match="`tol`"):
        cgrn.FastNetwork(network_on(layout("even", 10, 2)), tol)


@pytest.mark.parametrize("outside", ["extrapolate", "clamp"])
def test_transforms_wrap_the_fast_sums(outside, monkeypatch):
    monkeypatch.setattr(fast.FastNetwork, "_is_worthwhile", lambda *_: True)
    rng, zeros, ones = np.random.default_rng(0), np.zeros(2), np.ones(2)
    term = RadialTerm("cubic", zeros, ones, rng.random((500, 2)), rng.normal(size=(500, 2)) / 50)
    parts = Polynomial(1, zeros, ones, rng.random((3, 2))), [term]
    kinds = {"inputs": ("log", "linear"), "outputs": ("linear", "log"), "outside": outside}
    network = cgrn.Network(*parts, Domain.from_bounds([(1, np.e), (0, 1)], 2), **kinds)
    x = rng.uniform([1, 0], [np.e, 1], (3000, 2))
    x[:3, 0] = 0, -1, np.nan
    results, truths = cgrn.FastNetwork(network).value_and_jacobian(x), network.value_and_jacobian(x)
    for result, truth in zip(results, truths, strict=True):
        assert_allclose(result, truth, rtol=0, atol=1e-8 * np.nanmax(abs(truth)))
        assert np.mean(result != truth) > 0.5  # so the fast way was taken
