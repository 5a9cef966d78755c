"""What `approximate` returns, against the function itself at points that it never saw."""

import ctypes
import math
import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import LowLevelCallable
from scipy.integrate import solve_ivp

import cgrn
from cgrn.model.export.precision import evaluate_float32
from cgrn.model.parts import CellsTerm, LayersTerm


def waves(x):
    return np.sin(4 * x[..., 0] + x[..., -1] ** 2) * np.exp(x[..., -1] / 2)


def ridges(x):
    return np.tanh(x @ np.linspace(-1, 1, x.shape[-1])) + np.sqrt(1 + x[..., 0] * x[..., 1])


def cube(d):
    return [(0, 1)] * d


def fresh(bounds, n=50_000):
    """Even points, a tenth of whose coordinates are on faces."""
    lower, upper = np.transpose(bounds)
    inside = np.random.default_rng(9).uniform(-0.05, 1.05, (n, len(lower))).clip(0, 1)
    return lower + inside * (upper - lower)


def assert_within(net, f, x, rtol=0, atol=0):
    ratios = abs(net(x) - f(x)) / (atol + rtol * abs(f(x)))
    assert ratios.max() <= 1.5
    assert np.mean(ratios > 1) < 1e-4
    assert np.max(net.accuracy.worst_ratio) <= 1


@pytest.mark.parametrize(("d", "atol"), [(1, 1e-12), (2, 1e-3), (2, 1e-12), (3, 1e-7)])
def test_few_inputs_get_cells_within_the_tolerance(d, atol):
    net = cgrn.approximate(waves, cube(d), atol=atol, vectorized=True)
    assert_within(net, waves, fresh(cube(d)), atol=atol)
    assert isinstance(net.terms[0], CellsTerm)


def test_many_inputs_get_layers_and_a_looser_tolerance_a_cheaper_one():
    loose, tight = (
        cgrn.approximate(ridges, cube(6), atol=a, vectorized=True) for a in (1e-2, 3e-5)
    )
    assert_within(tight, ridges, fresh(cube(6)), atol=3e-5)
    assert isinstance(tight.terms[0], LayersTerm)
    assert loose.cost < tight.cost


def test_few_samples_get_centres_and_a_test_of_its_true_size():
    samples = cgrn.Samples()
    net = cgrn.approximate(waves, cube(2), atol=3e-3, max_samples=150, samples=samples)
    assert abs(net(x := fresh(cube(2))) - waves(x)).max() <= 3e-3
    assert isinstance(net.terms[0], CellsTerm)  # into which the centres were copied
    assert 10 <= net.accuracy.n_points < len(samples.points) <= 150


@pytest.mark.parametrize(
    "f", [lambda x: 0 * x[:, 0], lambda x: 3 + x[:, 0] - 2 * x[:, 1] * x[:, 6]]
)
def test_a_polynomial_is_found_exactly(f):
    net = cgrn.approximate(f, cube(7), rtol=1e-12, vectorized=True)
    np.testing.assert_allclose(net(x := fresh(cube(7), 100)), f(x), rtol=1e-12)
    assert not net.terms


def test_accuracy_is_what_fresh_points_find_and_is_saved():
    net = cgrn.approximate(waves, cube(2), atol=1e-6, vectorized=True)
    errors = abs(net(x := fresh(cube(2))) - waves(x))
    assert net.accuracy.worst == pytest.approx(errors.max(), rel=0.1)
    assert net.accuracy.rms == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.3)
    assert pickle.loads(pickle.dumps(net)).accuracy == net.accuracy


def test_logarithms_are_taken_over_decades_and_not_where_they_do_not_help():
    def rate(x):
        return np.exp(-8000 / x[:, 0]) * x[:, 1] ** 1.5 / (1 + x[:, 1])

    bounds = [(300, 2000), (1e-9, 1e3)]
    net = cgrn.approximate(rate, bounds, rtol=1e-6, vectorized=True)
    assert (net.inputs[1], net.outputs) == ("log", ("log",))
    assert_within(net, rate, np.exp(fresh(np.log(bounds))).clip(*np.transpose(bounds)), rtol=1e-6)
    assert not cgrn.approximate(waves, [(1e-9, 1)] * 2, atol=1e-6, vectorized=True).has_transforms


def test_an_output_that_underflows_or_dips_below_zero_late_is_still_met():
    def decay(x):
        return np.exp(-900 * x[:, 0] ** 2)

    def dip(x):
        return np.exp(12 * x[:, 0]) - 1.001

    for f in decay, dip:
        net = cgrn.approximate(f, cube(1), rtol=1e-6, atol=1e-12, vectorized=True)
        assert_within(net, f, fresh(cube(1)), 1e-6, 1e-12)


def test_each_output_has_its_own_tolerance_name_and_kind():
    def f(x):
        return waves(x), np.exp(5 * x[:, 0] * x[:, 1]), np.zeros(len(x))

    rtol, atol = np.array([0, 1e-9, 1e-3]), np.array([1e-4, 0, 0])
    bounds = {"a": (0, 1), "b": (1, 2)}
    options = {"outputs": {"v": "log"}, "output_names": ["u", "v", "w"], "vectorized": True}
    net = cgrn.approximate(f, bounds, rtol=rtol, atol=atol, inputs={"b": "log"}, **options)
    x = fresh(list(bounds.values()))
    assert np.all(abs(net(x) - np.transpose(f(x))) <= atol + rtol * abs(np.transpose(f(x))))
    assert (net.input_names, net.output_names) == (("a", "b"), ("u", "v", "w"))
    assert (net.inputs[1], net.outputs[1]) == ("log", "log")


@pytest.mark.parametrize("d", [3, 6])
def test_an_input_may_be_fixed(d):
    bounds = [*cube(d - 2), (0.25, 0.25), (0, 1)]
    net = cgrn.approximate(ridges, bounds, atol=1e-3, vectorized=True)
    assert_within(net, ridges, fresh(bounds), atol=1e-3)


def test_the_test_finds_a_bump_that_the_first_grid_misses():
    def f(x):
        return x[:, 0] + np.exp(-(((x[:, 0] - 0.3711) / 5e-4) ** 2))

    assert_within(
        cgrn.approximate(f, cube(1), atol=1e-6, vectorized=True), f, fresh(cube(1)), 0, 1e-6
    )


def test_a_formula_may_fail_at_one_point():
    with np.errstate(all="ignore"):
        net = cgrn.approximate(lambda x: np.sin(x[0]) / x[0], [(0, 9)], atol=1e-9)
    assert net([0.0]) == pytest.approx(1, abs=1e-9)


def test_noise_well_under_the_tolerance_is_no_obstacle():
    random = np.random.default_rng(1)

    def noisy(x):
        return waves(x) + 1e-3 * random.normal(size=len(x))

    net = cgrn.approximate(noisy, cube(2), atol=6e-3, vectorized=True)
    assert abs(net(x := fresh(cube(2))) - waves(x)).max() <= 6e-3


@pytest.mark.parametrize("vectorized", [False, True])
def test_f_may_change_its_argument_keep_it_and_reuse_its_result(vectorized):
    kept, result = [], np.empty((100_000, 2))

    def f(x):
        out = result[: len(x)] if vectorized else result[0]
        out[..., 0], out[..., 1] = waves(x), x[..., 0]
        kept.append(x)
        x += 100
        return out if len(kept) % 2 else out.tolist()

    samples = cgrn.Samples()
    net = cgrn.approximate(f, cube(2), atol=1e-5, vectorized=vectorized, samples=samples)
    assert abs(net(x := fresh(cube(2)))[:, 0] - waves(x)).max() <= 1e-5
    np.testing.assert_array_equal(np.vstack(kept), samples.points + 100)


def test_f_is_called_only_inside_the_bounds_and_once_at_a_point():
    bounds, samples = [(0.1, 7e5), (-3.3, -1.1)], cgrn.Samples()
    options = {"inputs": ["log", "linear"], "samples": samples, "vectorized": True}
    cgrn.approximate(lambda x: waves(np.log(abs(x)) / 9), bounds, atol=1e-6, **options)
    np.testing.assert_array_equal(
        [samples.points.min(0), samples.points.max(0)], np.transpose(bounds)
    )
    assert len(np.unique(samples.points, axis=0)) == len(samples.points)


def test_the_same_seed_gives_the_same_network():
    first, second = (
        cgrn.approximate(ridges, cube(5), atol=1e-2, vectorized=True) for _ in range(2)
    )
    assert first.to_bytes() == second.to_bytes()


def test_a_compiled_function():
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, ctypes.POINTER(ctypes.c_double))
    compiled = LowLevelCallable(signature(lambda n, x: math.hypot(x[0], x[n - 1])))
    net = cgrn.approximate(compiled, [(1, 4), (2, 5)], rtol=1e-7)
    assert net([3.0, 4.0]) == pytest.approx(5, rel=1e-7)


def test_a_network_gives_its_domain_names_and_transforms_to_a_cheaper_one():
    x = np.random.default_rng(0).uniform(1, 3, (600, 2))
    fitted = cgrn.RegularizationNetwork().fit(np.log(x), waves(np.log(x))).network_
    names = {"input_names": ["p", "q"], "output_names": ["r"], "outside": "nan"}
    large = fitted.replace(bounds=[(1, 3)] * 2, inputs="log", outputs="log", **names)
    net = cgrn.approximate(large, rtol=1e-3)
    assert_within(net, large, fresh([(1, 3)] * 2), rtol=1e-3)
    for name in "inputs", "outputs", "input_names", "output_names", "outside":
        assert getattr(net, name) == getattr(large, name)
    np.testing.assert_array_equal(net.domain.upper, large.domain.upper)
    assert net.cost < large.cost / 3


@pytest.mark.parametrize(("f", "d", "atol"), [(waves, 2, 5e-6), (ridges, 5, 1e-3)])
def test_float32_is_what_is_tested_and_it_exports(f, d, atol, tmp_path):
    net = cgrn.approximate(f, cube(d), atol=atol, vectorized=True, dtype="float32")
    worst = abs(evaluate_float32(net, x := fresh(cube(d)))[:, 0] - f(x)).max()
    assert worst <= atol
    assert net.accuracy.worst == pytest.approx(worst, rel=0.4)
    net.export_c(tmp_path / "single", dtype="float32")


def test_a_stiff_solver_takes_no_more_calls_of_the_network():
    def rates(y):
        return np.stack([y[..., 1], 100 * (1 - y[..., 0] ** 2) * y[..., 1] - np.sin(y[..., 0])], -1)

    net = cgrn.approximate(rates, [(-2.5, 2.5), (-160, 160)], atol=1e-6, vectorized=True)
    true, ours = (
        solve_ivp(lambda _, y, f=f: f(y), (0, 150), [2, 0], "BDF", rtol=1e-6) for f in (rates, net)
    )
    assert ours.nfev <= 2 * true.nfev
    np.testing.assert_allclose(ours.y[:, -1], true.y[:, -1], atol=1e-2)


def test_the_demo_gives_the_same_friction_from_the_function_python_and_c(cc, tmp_path, capfd):
    demo = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "demo.py"))
    demo["approximate_friction"](tmp_path)
    printed = capfd.readouterr().out
    values = [float(v) for v in re.findall(r"(?:function|Python|C): +([\d.]+)", printed)]
    assert values == pytest.approx([0.0221745359] * 3, rel=2e-8)
    assert float(re.search(r"relative error is (\S+)\.", printed)[1]) <= 1e-8


def test_the_tip_of_a_cone_is_found_among_many_inputs():
    def cone(x):
        return np.linalg.norm(x - 0.37, axis=1)

    net = cgrn.approximate(cone, cube(5), atol=4e-2, vectorized=True)
    assert_within(net, cone, fresh([(0.3, 0.45)] * 5), atol=4e-2)


def test_fast_sums_of_a_large_network_see_its_logarithms():
    u = np.random.default_rng(0).random((8000, 2))
    plate = cgrn.RBFInterpolator(u, waves(u)).network_
    large = plate.replace(bounds=[(1.1, 2.6)] * 2, inputs="log", outputs="log")
    net = cgrn.approximate(large, rtol=1e-3)
    assert_within(net, large, fresh([(1.1, 2.6)] * 2, 500), rtol=1e-3)


def test_an_output_that_changes_sign_is_within_atol_where_it_does():
    def f(x):
        return np.sin(5 * x[:, 0] + x[:, 1])

    net = cgrn.approximate(f, cube(2), rtol=1e-4, atol=1e-9, vectorized=True)
    along = np.linspace(0, 1, 1000)
    assert abs(net(np.column_stack([(np.pi - along) / 5, along]))).max() <= 1e-9
