"""A Network is built from its parts, shows them, and never changes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from random_networks import EVERY_KIND, random_network, random_parts, random_points

from cgrn import Network
from cgrn.model.parts import TERMS, TensorTerm, Term, UnitsTerm

POLYNOMIAL, (TERM,), DOMAIN = random_parts()
_, (SPLINE, LAYERS), _ = random_parts(EVERY_KIND[3:5])


@pytest.mark.parametrize("rank", [None, 2])
def test_the_parts_read_back_as_given(rank):
    polynomial, terms, domain = random_parts(["duchon_4", "matern32"], outputs=2, rank=rank)
    net = Network(polynomial, terms, domain)
    assert_equal((net.polynomial, net.terms, net.domain), (polynomial, terms, domain))
    assert (net.n_inputs, net.n_outputs, net.n_centers) == (3, 2, 14)
    assert (net.input_names, net.output_names) == (None, None)
    assert "3 -> 2, 14 duchon_4+matern32 centres" in repr(net)


def test_each_kind_of_term_reads_back_as_its_own_class():
    polynomial, terms, domain = random_parts(EVERY_KIND, outputs=2, rank=2)
    net = Network(polynomial, terms, domain)
    assert_equal(net.terms, terms)
    assert tuple(map(type, net.terms)) == TERMS[: len(EVERY_KIND)]


def test_a_term_of_no_kind_is_refused():
    with pytest.raises(TypeError, match=r"one of RadialTerm, .*; got Term"):
        Network(POLYNOMIAL, [Term(*TERM)], DOMAIN)


def test_a_network_owns_its_data():
    polynomial, (term,), domain = random_parts()
    net, x = Network(polynomial, [term], domain), random_points(5, 3)
    before = net(x), net.to_bytes()
    for array in *polynomial[1:], *term[1:], *domain:
        array[...] = 0
    assert_equal((net(x), net.to_bytes()), before)


def test_the_arrays_cannot_be_made_writeable():
    net = random_network()
    for array in *net.polynomial[1:], *net.terms[0][1:], *net.domain:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


@pytest.mark.parametrize("name", ["outside", "terms", "n_inputs", "anything"])
def test_attributes_cannot_be_set(name):
    with pytest.raises(AttributeError, match="replace"):
        setattr(random_network(), name, None)


def test_a_network_cannot_be_initialised_twice_or_used_before():
    with pytest.raises(TypeError, match="cannot be changed"):
        random_network().__init__(POLYNOMIAL, [TERM], DOMAIN)
    with pytest.raises(ValueError, match="never initialised"):
        Network.__new__(Network)(np.zeros(3))


def test_replace_changes_only_what_is_named():
    net, x = random_network(), random_points(5, 3)
    other = net.replace(input_names=["né", "", "c"]).replace(outside="nan")
    assert (other.input_names, other.outside) == (("né", "", "c"), "nan")
    assert (net.input_names, net.outside) == (None, "extrapolate")
    assert_array_equal(other(x), net(x), strict=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"terms": [TERM._replace(centers=TERM.centers[:, :2])]},
        {"terms": [TERM._replace(centers=TERM.centers[1:])]},
        {"terms": [TERM._replace(centers=TERM.centers[:0], coefficients=TERM.coefficients[:0])]},
        {"terms": [TERM._replace(coefficients=np.ones((7, 2)))]},
        {"terms": [TERM._replace(centers=TERM.centers[:, :2], coefficients=np.ones((7, 2)))]},
        {"terms": [TERM._replace(coefficients=TERM.coefficients * np.nan)]},
        {"terms": [TERM._replace(W=np.ones(2))]},
        {"terms": [TERM._replace(kernel="sinc")]},
        {"terms": [TensorTerm(*TERM._replace(kernel="multiquadric"))]},
        {"terms": [UnitsTerm(*TERM)]},
        {"terms": [SPLINE._replace(centers=SPLINE.centers[::-1])]},
        {"terms": [SPLINE._replace(coefficients=SPLINE.coefficients[4:])]},
        {"terms": [SPLINE._replace(W=TERM.W, centers=TERM.centers)]},
        {"terms": [LAYERS._replace(kernel="sigmoid")]},
        {"terms": [LAYERS._replace(layers=())]},
        {"terms": [LAYERS._replace(layers=LAYERS.layers[::-1])]},
        {"terms": [LAYERS._replace(layers=(LAYERS.layers[0], LAYERS.layers[1] * np.inf))]},
        {"terms": [LAYERS._replace(coefficients=LAYERS.coefficients.T)]},
        {"terms": [LAYERS._replace(layers=9 * (np.ones((3, 4)),))]},
        {"terms": [LAYERS._replace(layers=(np.ones((513, 4)),))]},
        {"polynomial": POLYNOMIAL._replace(degree=2)},
        {"domain": DOMAIN._replace(lower=DOMAIN.upper + 1)},
        {"input_names": ["a", "b"]},
        {"input_names": "abc"},
        {"input_names": ["a", "b", 3]},
        {"output_names": ["a\0b"]},
    ],
)
def test_parts_that_do_not_fit_are_refused(changes):
    with pytest.raises(ValueError, match=r"invalid|of shape|8 layers|`kernel`|[Nn]ames"):
        random_network().replace(**changes)
