import gc
import sys
import weakref

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_array_equal

import cgrn

X = np.random.default_rng(0).uniform(-0.2, 1.2, (6, 3))


@numba.njit
def value(network, x):
    return network(x)


@numba.njit
def value_into(network, x, out):
    return network(x, out=out)


@numba.njit
def the_rest(network, x):
    return network.jacobian(x), network.hessian(x), network.contains(x), network.n_inputs


@pytest.mark.parametrize("name", ["scalar", "mixed", "transformed"])
def test_results_are_those_of_python(make_network, request, name):
    is_scalar = name == "scalar"
    network = make_network(n_outputs=1) if is_scalar else request.getfixturevalue(f"{name}_network")
    assert_array_equal(value(network, X), network(X), strict=True)
    for x in X:
        assert_array_equal(value(network, x), network(x), strict=True)
        expected = network.jacobian(x), network.hessian(x), network.contains(x), 3
        for answer, wanted in zip(the_rest(network, x), expected, strict=True):
            assert_array_equal(answer, wanted, strict=True)


@pytest.mark.parametrize(
    "x",
    [X[::2, 0], X[0].astype(np.float32), np.asfortranarray(X), (1, 0.5, 0), X[:0]],
    ids=["strided", "float32", "column-major", "tuple", "empty"],
)
def test_any_layout_and_type_of_query(make_network, x):
    network = make_network(n_outputs=1)
    assert_array_equal(value(network, x), network(x), strict=True)


def test_out_may_be_plain_strided_or_the_query_itself(make_network):
    network, x = make_network(n_outputs=3), X[0].copy()
    for out in (np.empty(3), np.empty(6)[::2], x):
        assert value_into(network, x, out) is out
        assert_array_equal(out, network(X[0]))


def test_out_for_one_scalar_has_no_axes(make_network):
    network = make_network(n_outputs=1)
    assert value_into(network, X[0], np.empty(())) == network(X[0])


def test_wrong_shapes_and_types_raise(make_network):
    network = make_network(n_outputs=3)
    with pytest.raises(ValueError, match="one entry for each input"):
        value_into(network, np.zeros(2), np.empty(3))
    with pytest.raises(ValueError, match="one entry for each input"):
        the_rest(network, np.zeros(4))
    with pytest.raises(ValueError, match="`out` must have the shape of the result"):
        value_into(network, X[0], np.empty(2))
    with pytest.raises(TypingError, match="`out` must be a writeable 1-D float64 array"):
        value_into(network, X[0], np.empty(3, np.float32))
    with pytest.raises(TypingError, match="real numbers"):
        value(network, X[0] + 1j)
    with pytest.raises(TypingError, match="takes one point"):
        the_rest(network, X)


def test_closure_keeps_its_network_alive(make_network):
    network = make_network()
    expected, reference = network(X), weakref.ref(network)

    @numba.njit(nogil=True)
    def frozen(x):
        return network(x)

    frozen(X)
    network = None
    gc.collect()
    assert reference() is not None
    assert_array_equal(frozen(X), expected)


def test_compiled_container_owns_its_network_and_then_lets_go(make_network):
    network = make_network()
    expected, reference = network(X), weakref.ref(network)

    @numba.njit
    def hold(network):  # Numba cannot compile a lambda that yields, from Python 3.12 on
        yield network

    steps = hold(network)
    del network
    assert isinstance(reference(), cgrn.Network)
    assert_array_equal(value(next(steps), X), expected)
    list(steps)
    del steps
    gc.collect()
    assert reference() is None


def test_calls_leak_no_reference(make_network):
    network = make_network()
    value(network, X)
    gc.collect()
    before = sys.getrefcount(network)
    value(network, X)
    assert sys.getrefcount(network) == before


def test_global_and_cached_code_work_in_a_new_process(run, make_network, tmp_path):
    (tmp_path / "script.py").write_text("""if True:
        import cgrn, numba
        NETWORK = cgrn.load("model.cgrn")
        @numba.njit(cache=True)
        def passed(network):
            return network((0.1, 0.2, 0.3))
        @numba.njit
        def frozen():
            return NETWORK((0.1, 0.2, 0.3))
        print(passed(NETWORK), frozen(), len(passed.stats.cache_hits))
    """)
    for earlier_runs in range(2):
        network = make_network(n_outputs=1, seed=earlier_runs)
        network.save(tmp_path / "model.cgrn")
        printed = run(sys.executable, "script.py", cwd=tmp_path).stdout.split()
        assert list(map(float, printed)) == [network([0.1, 0.2, 0.3])] * 2 + [earlier_runs]


def test_types_and_lists_need_no_earlier_compilation(run, make_network, tmp_path):
    network = make_network(n_outputs=1)
    network.save(tmp_path / "model.cgrn")
    script = """if True:
        import cgrn, numba
        network = cgrn.load("model.cgrn")
        kind, networks = numba.typeof(network), numba.typed.List([network, network])
        @numba.njit(numba.float64(numba.types.ListType(kind)))
        def total(networks):
            return networks[0]((0.1, 0.2, 0.3)) + networks[1]((0.1, 0.2, 0.3))
        print(total(networks), networks[1] is network)
    """
    total, is_same = run(sys.executable, "-c", script, cwd=tmp_path).stdout.split()
    assert (float(total), is_same) == (2 * network([0.1, 0.2, 0.3]), "True")
