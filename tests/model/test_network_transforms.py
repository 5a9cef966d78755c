"""Logarithmic inputs and outputs, and what else a network keeps about itself."""

import pickle
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from precise import precise_derivatives
from random_networks import EVERY_KIND, positive_parts, random_network, random_points
from scipy.integrate import quad

from cgrn import Network
from cgrn.model.parts import Accuracy, LayersTerm

KINDS = {"inputs": ("log", "linear", "log"), "outputs": ("linear", "log")}
PARTS = positive_parts(EVERY_KIND, outputs=2, rank=2, degree=2)
NET = Network(*PARTS, **KINDS)
TESTED = Accuracy([1e-3, 2e-3], [1e-4, 2e-4], 0.5, [0.1, np.inf], 1e-6, 0, 1000)


def test_values_and_derivatives_are_in_the_users_units():
    for x in np.exp(random_points(2, 3)):
        truths = precise_derivatives(*PARTS[:2], x, **KINDS)
        for result, truth in zip(NET.value_jacobian_and_hessian(x), truths, strict=True):
            assert_allclose(result, truth, rtol=1e-12, atol=1e-13 * abs(truth).max())


@pytest.mark.parametrize("outputs", ["linear", "log"])
@pytest.mark.parametrize("kernel", ["gaussian", (LayersTerm, "multiquadric")])
def test_many_columns_over_many_decades(kernel, outputs):
    parts = positive_parts([kernel], d=19, outputs=41, degree=0)
    net, u = Network(*parts, inputs="log", outputs=outputs), random_points(40, 19)
    u[::2, 0] *= 300
    sums = Network(*parts)(u)
    expected = np.exp(sums) if outputs == "log" else sums
    assert_allclose(net(np.exp(u)), expected, rtol=1e-11, atol=1e-13)
    assert_allclose(net(np.exp(u[1])), expected[1], rtol=1e-11, atol=1e-13)


def test_the_exponential_overflows_and_underflows_in_its_own_output():
    polynomial, _, domain = positive_parts([], outputs=5, degree=0)
    sums = np.array([[1e300, 709, 0, -700, -1e300]])
    net = Network(polynomial._replace(coefficients=sums), [], domain, outputs="log")
    assert_allclose(net(np.ones(3)), [np.inf, np.exp(709), 1, np.exp(-700), 0], rtol=1e-15)


@pytest.mark.parametrize("bad", [0, -0.0, -1, 1e-310])
def test_a_logarithmic_input_that_is_not_positive_gives_nan_in_its_row(bad):
    x = np.array([[1, -1, 2], [1, 1, bad], [1, -1, 2]])
    for result in NET(x), *NET.value_jacobian_and_hessian(x):
        assert np.isnan(result[1]).all()
        assert np.isfinite(result[::2]).all()
    assert np.isnan(NET(x[1])).all()


def test_clamping_comes_before_the_logarithm():
    y, jacobian, hessian = NET.replace(outside="clamp").value_jacobian_and_hessian([-5, 1, 2])
    edge = NET.value_jacobian_and_hessian([NET.domain.lower[0], 1, 2])
    kept = np.array([0, 1, 1])
    assert_array_equal(y, edge[0])
    assert_array_equal(jacobian, edge[1] * kept)
    assert_array_equal(hessian, edge[2] * np.outer(kept, kept))


def test_an_integrand_keeps_its_outputs_transform():
    net = Network(*positive_parts([(LayersTerm, "multiquadric")], outputs=2), **KINDS)
    expected = quad(lambda x: net([x, 1, 2])[1], 0.5, 2)[0]
    assert quad(net.low_level_callable(1), 0.5, 2, (1, 2))[0] == pytest.approx(expected, 1e-13)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": "sqrt"}, "`inputs` must be one of"),
        ({"inputs": None}, "`inputs` must be one of"),
        ({"outputs": ["log"]}, "or 2 of those"),
        ({"bounds": [(1, 2), (-1, 1), (0, 1)]}, "Input 2 is logarithmic"),
        ({"bounds": [(1, 2)]}, "each of the 3 inputs"),
        ({"bounds": 3 * [(2, 1)]}, "lower <= upper"),
        ({"bounds": 3 * [(1, np.inf)]}, "finite"),
        ({"bounds": 3 * [(1, 2)], "domain": NET.domain}, "not both"),
        ({"accuracy": TESTED._replace(rms=np.nan)}, "negative or NaN"),
        ({"accuracy": TESTED._replace(rms=[1, 2, 3])}, "one number or 2"),
        ({"accuracy": TESTED._replace(n_points=0)}, "some points"),
    ],
)
def test_bad_changes_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        NET.replace(**changes)


def test_declared_bounds_replace_the_box_and_the_span():
    net = random_network()
    on_a_plane = net.replace(domain=net.domain._replace(normals=np.full((1, 3), 1e9)))
    declared = on_a_plane.replace(bounds=[(0, 1), (2, 5), (-1, -1)])
    assert declared.contains([[0, 5, -1], [0.3, 2, -1], [0, 0, 0]]).tolist() == [True, True, False]
    assert declared([0, 1, 2]) == net([0, 1, 2])


def test_the_accuracy_is_stored_by_output():
    net = pickle.loads(pickle.dumps(NET.replace(accuracy=TESTED)))
    assert_equal(net.accuracy, TESTED._replace(worst_ratio=[0.5] * 2, rtol=[1e-6] * 2, atol=[0, 0]))
    assert (net.inputs, net.outputs, NET.accuracy) == (*KINDS.values(), None)
    scalar = random_network().replace(accuracy=Accuracy(1, 2, 3, 4, 5, 6, 7))
    assert f"{scalar.accuracy.rms:.1f}" == "2.0"


@pytest.mark.parametrize(
    ("changes", "is_kept"),
    [
        ({"outside": "nan", "output_names": ["a", "b"]}, True),
        ({"bounds": 3 * [(1, 2)]}, True),
        ({"bounds": 3 * [(1, 3)]}, False),
        ({"terms": NET.terms[1:]}, False),
        ({"polynomial": NET.polynomial._replace(shift=np.ones(3))}, False),
        ({"inputs": "linear"}, False),
        ({"outputs": "log"}, False),
    ],
)
def test_the_accuracy_lasts_only_while_it_is_true(changes, is_kept):
    assert (NET.replace(accuracy=TESTED).replace(**changes).accuracy is not None) == is_kept


def test_a_file_has_the_oldest_version_that_holds_it():
    old = Network(*positive_parts(outputs=2), inputs=3 * ["linear"])
    newer = [old.replace(inputs="log"), old.replace(outputs="log"), old.replace(accuracy=TESTED)]
    networks = [old, *newer, random_network([(LayersTerm, "multiquadric")])]
    assert [struct.unpack_from("<Q", net.to_bytes(), 8)[0] for net in networks] == [1, 2, 2, 2, 2]


def test_the_cost_follows_the_structure_and_not_the_numbers():
    costs = [random_network(centers=centers).cost for centers in (10, 100, 1000)]
    assert costs == sorted(set(costs))
    assert random_network(centers=100, seed=1).cost == costs[1]
    assert NET.cost > NET.replace(inputs="linear").cost
