import ctypes

import numba
import numpy as np
import pytest
from numba import types
from numpy.testing import assert_allclose, assert_array_equal
from scipy import LowLevelCallable
from scipy.optimize import Bounds, LinearConstraint, OptimizeWarning, minimize, rosen

import cgrn

VECTOR = types.intc, types.CPointer(types.float64)


def bowl(x, center=1.0):
    return (x[0] - center) * (x[0] - center) + (x[1] + 2) * (x[1] + 2)


@pytest.fixture(scope="module")
def compiled_bowl():
    inner = numba.njit(bowl)
    return numba.cfunc(types.float64(*VECTOR))(lambda n, x: inner(x))


@pytest.fixture(scope="module")
def counted():
    """A flat function that counts its calls in data[0], and then loops data[1] times."""

    @numba.cfunc(types.float64(*VECTOR, types.voidptr))
    def function(n, x, user_data):
        data = numba.carray(user_data, 3, np.float64)
        data[0] += 1
        for _ in range(int(data[1])):
            data[2] = np.cos(data[2])
        return float(n)

    return lambda data: LowLevelCallable(function.ctypes, data.ctypes.data_as(ctypes.c_void_p))


def trials(fun, x0, **options):
    seen = []
    result = cgrn.random_step(lambda x: seen.append(x) or fun(x), x0, **options)
    return np.array(seen), result


def test_it_follows_a_curved_valley_and_counts_truthfully():
    x0 = np.array([-1.0, -1.0])
    seen, result = trials(lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2, x0)
    assert (result.success, result.status) == (True, 0)
    assert_allclose(result.x, 1, atol=1e-4)
    assert result.fun == rosen(result.x) == rosen(seen.T).min()
    assert result.nfev == len(seen) == result.nit + 1
    assert_array_equal(x0, -1)


def test_the_seed_decides_the_steps():
    def end(**options):
        return tuple(cgrn.random_step(bowl, [0, 0], maxiter=50, **options).x)

    assert end() == end() == end(seed=0) != end(seed=1)
    assert end(seed=np.random.default_rng(3)) == end(seed=np.random.default_rng(3)) != end()
    assert end(seed=None) != end(seed=None)


def test_the_step_halves_and_resets():
    seen, _ = trials(lambda x: 0, np.zeros(2000), step=8, min_step=2, maxiter=7)
    assert_allclose(seen[1:].max(axis=1), [8, 4, 2, 8, 4, 2, 8], rtol=0.01)
    assert_allclose(seen[1:].min(axis=1), [-8, -4, -2, -8, -4, -2, -8], rtol=0.01)


@pytest.mark.parametrize("maxiter", [0, 20, 1e2])
def test_running_out_of_steps_is_no_success(maxiter, capsys):
    result = cgrn.random_step(bowl, [0, 0], maxiter=maxiter, disp=True)
    assert (result.success, result.status, result.nit) == (False, 1, maxiter)
    assert "Maximum number" in capsys.readouterr().out


def test_tol_and_patience_end_the_search():
    assert cgrn.random_step(lambda x: 3, [0], patience=17).nit == 17
    loose, tight = (
        minimize(lambda x: 1 + bowl(x), [0, 0], method=cgrn.random_step, tol=tol)
        for tol in (0.1, 0)
    )
    assert loose.success
    assert tight.success
    assert loose.nit < tight.nit


def test_nan_is_worse_than_any_number():
    result = cgrn.random_step(lambda x: bowl(x) if x[0] > 0.5 else np.nan, [0, 0])
    assert_allclose(result.x, [1, -2], atol=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_no_finite_value_is_no_success(value):
    result = cgrn.random_step(lambda x: value, [0], maxiter=2000)
    assert (result.success, result.status) == (False, 2)


def test_running_off_to_infinity_is_no_success():
    seen, result = trials(lambda x: -abs(x[0]), [0], step=1e308)
    assert np.isfinite(seen).all()
    assert result.status == 2


@pytest.mark.parametrize(
    "bounds",
    [[(None, 0.5), (-1, None)], Bounds([-np.inf, -1], [0.5, np.inf]), Bounds(-1, 0.5)],
)
def test_minimize_passes_bounds_and_args(bounds):
    def inside(x, center):
        assert x[0] <= 0.5
        assert x[1] >= -1
        return np.array([bowl(x, center)])

    result = minimize(inside, [0, 0], args=3.0, method=cgrn.random_step, bounds=bounds)
    assert_array_equal(result.x, [0.5, -1])
    assert result.fun == bowl([0.5, -1], 3)


def test_a_start_outside_the_bounds_is_clipped():
    with pytest.warns(OptimizeWarning, match="clipped"):
        seen, _ = trials(bowl, [5, 0], bounds=[(2, 2), (None, None)], maxiter=50)
    assert_array_equal(seen[:, 0], 2)


def test_both_kinds_of_callback_see_every_iteration_and_change_nothing():
    points, results = [], []

    def spoil(xk):
        points.append(xk.copy())
        xk[:] = np.nan

    def record(intermediate_result):
        results.append(intermediate_result)

    options = {"method": cgrn.random_step, "options": {"patience": 20}}
    plain, *watched = (minimize(bowl, [0, 0], callback=c, **options) for c in (None, spoil, record))
    for result in watched:
        assert_array_equal(result.x, plain.x)
    assert len(points) == plain.nit
    assert_array_equal(points, [result.x for result in results])
    assert [result.fun for result in results] == [bowl(x) for x in points]


def test_a_callback_can_stop_the_search():
    def stop(intermediate_result):
        if intermediate_result.nit == 5:
            raise StopIteration

    result = minimize(bowl, [0, 0], method=cgrn.random_step, callback=stop)
    assert (result.success, result.status, result.nit) == (False, 99, 5)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, StopIteration])
@pytest.mark.parametrize("fatal_call", [1, 4])
def test_an_exception_ends_the_search_at_once(error, fatal_call):
    calls = []

    def fun(x):
        calls.append(x)
        if len(calls) == fatal_call:
            raise error("mine")
        return 0.0

    with pytest.raises(error, match="mine"):
        cgrn.random_step(fun, [0], callback=lambda xk: None)
    assert len(calls) == fatal_call


@pytest.mark.parametrize(
    "wrap", [lambda f: f, lambda f: f.ctypes, lambda f: LowLevelCallable(f.ctypes)]
)
def test_a_compiled_function_takes_the_same_steps(compiled_bowl, wrap):
    expected = cgrn.random_step(bowl, [0, 0])
    result = minimize(wrap(compiled_bowl), [0, 0], method=cgrn.random_step)
    assert_array_equal(result.x, expected.x)
    assert result.nit == expected.nit


def test_user_data_reaches_the_function(counted):
    data = np.zeros(3)
    result = cgrn.random_step(counted(data), np.zeros(7), maxiter=30)
    assert (result.fun, result.nfev, data[0]) == (7, 31, 31)


@pytest.mark.parametrize(("work", "maxiter"), [(0, 10**9), (10**6, 1000)])
def test_another_thread_runs_and_can_interrupt(interrupt_when, counted, work, maxiter):
    data = np.array([0.0, work, 0])
    interrupt_when(lambda: data[0] > 1)
    with pytest.raises(KeyboardInterrupt):
        cgrn.random_step(counted(data), [0], maxiter=maxiter, patience=maxiter)
    assert data[0] < maxiter


def test_compiled_functions_are_checked(compiled_bowl):
    scalar = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs)
    with pytest.raises(ValueError, match=r"must have the signature .* got 'double \(double\)'"):
        cgrn.random_step(scalar, [0])
    with pytest.raises(ValueError, match="`argtypes`"):
        cgrn.random_step(ctypes.pythonapi["Py_IsInitialized"], [0])
    with pytest.raises(ValueError, match="takes no `args`"):
        cgrn.random_step(compiled_bowl, [0, 0], args=(1,))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x0": [0, np.nan]}, "`x0` contains NaN"),
        ({"x0": []}, "`x0` must be a vector"),
        ({"x0": [[0, 0]]}, "`x0` must be a vector"),
        ({"bounds": [(0, 1)] * 3}, "2 pairs"),
        ({"bounds": (0, 1)}, "2 pairs"),
        ({"bounds": [(0, 1), (1, 0)]}, r"no room for x\[1\]"),
        ({"bounds": [(np.nan, 1), (0, 1)]}, r"no room for x\[0\]"),
        ({"step": 0}, "`step`"),
        ({"min_step": 2}, "`min_step` must not exceed"),
        ({"tol": -1}, "`tol`"),
        ({"patience": 0}, "`patience`"),
        ({"maxiter": 1.5}, "`maxiter`"),
        ({"seed": -1}, "`seed`"),
        ({"constraints": {"type": "eq", "fun": sum}}, "constraints"),
        ({"constraints": LinearConstraint([1, 1], 0, 1)}, "constraints"),
        ({"fun": lambda x: x}, "one real number"),
        ({"fun": lambda x: None}, "one real number"),
        ({"fun": lambda x: 1j}, "one real number"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        cgrn.random_step(**{"fun": bowl, "x0": [0, 0], **options})


def test_unused_options_are_named():
    options = {"maxiter": 1, "xatol": 1}
    with pytest.warns(OptimizeWarning, match="does not use: jac, xatol"):
        minimize(bowl, [0, 0], method=cgrn.random_step, jac=np.negative, options=options)


def test_scipy_is_imported_on_first_use(run_python):
    run_python("""
        import sys, cgrn
        assert "scipy" not in sys.modules
        cgrn.random_step
        assert "sklearn" not in sys.modules
    """)


@pytest.mark.parametrize("options", [{"bounds": [(0, 1e4), (0, 1e-6)]}, {"step": [1e3, 1e-7]}])
def test_each_coordinate_steps_on_its_own_scale(options):
    result = cgrn.random_step(lambda x: np.sum((x / [1e3, 1e-7] - 3) ** 2), [0, 0], **options)
    assert result.success
    np.testing.assert_allclose(result.x, [3e3, 3e-7], rtol=1e-5)
