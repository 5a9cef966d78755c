import gc
import sys

import numpy as np
import pytest
from scipy.integrate import nquad, quad

from cgrn._native.integrand import as_capsule


@pytest.mark.parametrize(("n_outputs", "output"), [(1, 0), (3, 0), (3, 2)])
def test_quad_integrates_the_chosen_output(make_network, n_outputs, output):
    network = make_network(["gaussian", "cubic"], n_outputs)
    expected, _ = quad(lambda *x: np.ravel(network(x))[output], 0, 1, args=(0.3, 0.7))
    integrand = network.low_level_callable(output)
    network = None
    gc.collect()
    assert quad(integrand, 0, 1, args=(0.3, 0.7))[0] == pytest.approx(expected, rel=1e-13)


def test_quad_integrates_every_kind_of_term(mixed_network):
    expected, _ = quad(lambda *x: mixed_network(x)[1], 0, 1, args=(0.3, 0.7))
    result, _ = quad(mixed_network.low_level_callable(1), 0, 1, args=(0.3, 0.7))
    assert result == pytest.approx(expected, rel=1e-13)


def test_nquad_passes_the_inputs_in_order(make_network):
    network, ranges = make_network(n_outputs=1), [(0, 1), (0, 0.5), (0.2, 0.3)]
    expected, _ = nquad(lambda *x: network(x), ranges)
    assert nquad(network.low_level_callable(), ranges)[0] == pytest.approx(expected, rel=1e-13)


def test_capsule_holds_one_reference_and_gives_it_back(make_network):
    network = make_network(n_outputs=1)
    before = sys.getrefcount(network)
    capsule = as_capsule(network)
    assert sys.getrefcount(network) == before + 1
    del capsule
    assert sys.getrefcount(network) == before


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
def test_wrong_number_of_inputs_warns_and_gives_nan(make_network):
    with pytest.warns(RuntimeWarning, match="has 3 inputs, but .* make 1"):
        assert np.isnan(quad(make_network().low_level_callable(), 0, 1)[0])


@pytest.mark.parametrize("output", [-1, 2])
def test_output_out_of_range_is_refused(make_network, output):
    with pytest.raises(ValueError, match="`output` must be from 0 to 1"):
        make_network().low_level_callable(output)
