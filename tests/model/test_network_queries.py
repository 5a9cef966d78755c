"""What a Network accepts as a query, and the shape and place of its answer."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_allclose, assert_array_equal
from random_networks import EVERY_KIND, random_network, random_points

NET = random_network()


def one_by_one(net, x):
    return np.array([net(point) for point in np.array(x, float)])


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


def peak_memory(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@given(
    leading=array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
    d=st.integers(1, 3),
    outputs=st.sampled_from([(), (1,), (2,), (40,)]),
)
def test_results_keep_the_leading_axes_even_if_empty(leading, d, outputs):
    net = random_network(d=d, outputs=outputs[0]) if outputs else random_network(d=d)
    x = random_points(*leading, d)
    assert net(x).shape == leading + outputs
    assert net.jacobian(x).shape == (*leading, *outputs, d)
    assert net.hessian(x).shape == (*leading, *outputs, d, d)
    assert net.contains(x).shape == leading
    for index in np.ndindex(leading):
        assert_allclose(net(x)[index], net(x[index]), atol=1e-14)
        assert_array_equal(net.hessian(x)[index], net.hessian(x[index]))


@pytest.mark.parametrize("x", [np.zeros(3), [0, 0, 0], (0.0, 0.0, 0.0), np.zeros(3, np.float32)])
def test_one_point_of_a_scalar_network_gives_a_scalar(x):
    assert type(NET(x)) is np.float64
    assert type(NET.value_and_jacobian(x)[0]) is np.float64
    assert NET.contains(x) is np.True_


def test_a_network_of_one_input_takes_a_number_but_does_not_guess_at_a_vector():
    net = random_network(d=1)
    assert net(0.25) == net([0.25])
    with pytest.raises(ValueError, match=r"x\[:, None\]"):
        net(np.zeros(5))


LAYOUTS = {
    "float32": lambda x: x.astype(np.float32),
    "long double": lambda x: x.astype(np.longdouble),
    "integers": lambda x: (3 * x).astype(np.int8),
    "booleans": lambda x: x > 0,
    "objects": lambda x: x.astype(object),
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "column-major": np.asfortranarray,
    "reversed": lambda x: x[::-1],
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "data frame": pd.DataFrame,
    "nothing masked": np.ma.array,
}


@pytest.mark.parametrize("n", [4, 30_000], ids=["quick", "blocks"])
@pytest.mark.parametrize("convert", LAYOUTS.values(), ids=LAYOUTS)
def test_any_type_and_layout_is_evaluated_in_float64(convert, n):
    x = convert(random_points(n, 3))
    plain = np.array(x, float, order="C")
    assert_array_equal(NET(x), NET(plain), strict=True)
    assert_array_equal(NET.jacobian(x), NET.jacobian(plain), strict=True)


def test_a_read_only_memory_map_is_accepted(tmp_path):
    x = random_points(10, 3)
    np.save(tmp_path / "x.npy", x)
    assert_array_equal(NET(np.load(tmp_path / "x.npy", mmap_mode="r")), NET(x))


@pytest.mark.parametrize("method", ["__call__", "jacobian", "hessian", "contains"])
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros(2), r"shape \(3,\)"),
        (np.zeros((3, 2)), r"got \(3, 2\)"),
        (np.zeros(6), "shape"),
        (1.0, "shape"),
        (None, "shape"),
        ([], "shape"),
        (np.zeros(3, complex), "real numbers"),
        (["1", "2", "3"], "real numbers"),
    ],
)
def test_a_malformed_query_is_refused(method, x, message):
    with pytest.raises(ValueError, match=message):
        getattr(NET, method)(x)


def test_column_names_must_be_the_input_names_in_order():
    net, x = NET.replace(input_names=["a", "b", "c"]), random_points(4, 3)
    frame = pd.DataFrame(x, columns=["a", "b", "c"])
    assert_array_equal(net(frame), NET(x))
    assert_array_equal(net(pd.DataFrame(x)), NET(x))
    assert net(frame.iloc[0]) == NET(x[0])
    swapped = frame[["b", "a", "c"]]
    for wrong in swapped, swapped.iloc[0], frame.rename(columns={"c": "d"}):
        with pytest.raises(ValueError, match=r"must be \['a', 'b', 'c'\]"):
            net(wrong)


@pytest.mark.parametrize("outputs", [1, 40], ids=["fused", "matrix product"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, np.ma.masked], ids=str)
def test_a_missing_entry_gives_nan_in_its_own_row(bad, outputs):
    net, clean = random_network(outputs=outputs, centers=500), random_points(300, 3)
    x = np.ma.array(clean, copy=True) if bad is np.ma.masked else clean.copy()
    x[7, 1] = bad
    for method in net, net.jacobian, net.hessian:
        expected = method(clean)
        expected[7] = np.nan
        assert_array_equal(method(x), expected)
        assert np.isnan(method(x[7])).all()
    assert np.flatnonzero(~net.contains(x)).tolist() == [7]


@pytest.mark.parametrize("n", [4, 3000], ids=["quick", "threaded"])
@pytest.mark.parametrize("outputs", [3, 40], ids=["fused", "matrix product"])
@pytest.mark.parametrize("order", "CF")
def test_out_is_filled_and_returned(n, outputs, order):
    net, x = random_network(outputs=outputs, centers=200), random_points(n, 3)
    out = np.empty((n, outputs), order=order)
    assert net(x, out=out) is out
    assert_allclose(out, one_by_one(net, x), atol=1e-12)


def test_out_takes_the_value_at_one_point():
    x, out = random_points(3), np.empty(())
    assert NET(x, out=out) is out
    assert out == NET(x)


@pytest.mark.parametrize("n", [4, 30_000], ids=["quick", "blocks"])
@pytest.mark.parametrize("shift", [0, 1])
def test_out_may_overlap_the_query(n, shift):
    net, rows = random_network(outputs=3), random_points(n + 1, 3)
    expected = net(rows[:n])
    assert_array_equal(net(rows[:n], out=rows[shift : n + shift]), expected)


@pytest.mark.parametrize(
    "out",
    [np.empty(5), np.empty((4, 1)), np.empty(4, np.float32), np.frombuffer(bytes(32)), [0.0] * 4],
    ids=["length", "axes", "dtype", "read-only", "list"],
)
def test_an_unfit_out_is_refused(out):
    with pytest.raises(ValueError, match=r"`out` must be .* shape \(4,\)"):
        NET(random_points(4, 3), out=out)


@pytest.mark.parametrize("outside", ["extrapolate", "clamp", "nan"])
def test_many_outputs_agree_with_one_point_at_a_time(outside):
    net = random_network(["cubic", "gaussian"], outputs=4000, centers=45, degree=2, rank=2)
    net, x = net.replace(outside=outside), 1.2 * random_points(20, 3)
    assert_allclose(net(x), one_by_one(net, x), atol=1e-12)


def test_many_outputs_of_every_kind_agree_with_one_point_at_a_time():
    net, x = random_network(EVERY_KIND, outputs=40, centers=45), 1.2 * random_points(20, 3)
    assert_allclose(net(x), one_by_one(net, x), rtol=0, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_two_million_queries_need_no_copy_and_no_kernel_matrix(dtype):
    net, x = random_network(centers=64), random_points(2_000_000, 3).astype(dtype)
    out = np.empty(len(x))
    assert peak_memory(lambda: net(x, out=out)) < 3 * out.nbytes / 4
    assert peak_memory(lambda: net(x)) < 7 * out.nbytes / 4
    assert_array_equal(out[::9973], one_by_one(net, x[::9973]))


def test_memory_for_many_outputs_does_not_grow_with_the_queries():
    net, x = random_network(outputs=32, centers=1000), random_points(40_000, 3)
    out = np.empty((len(x), 32))
    few = peak_memory(lambda: net(x[:10_000], out=out[:10_000]))
    assert peak_memory(lambda: net(x, out=out)) < 1.05 * few
    assert_allclose(out[::997], one_by_one(net, x[::997]), atol=1e-12)
