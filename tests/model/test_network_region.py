"""A region in the file, and its test in C against the definition."""

import struct

import numpy as np
import pytest
from random_regions import network_with_region, queries

import cgrn
from cgrn.model.encoding import seal


def by_definition(region, x):
    x = x.copy()
    for j in np.flatnonzero(region.periods):
        x[j] = region.lower[j] + (x[j] - region.lower[j]) % region.periods[j]
    if not np.all((region.lower <= x) & (x <= region.upper)):
        return False
    is_log, shift, center, W = region.ellipsoid
    t = [np.log(v + s) if log else v for v, s, log in zip(x, shift, is_log, strict=True)]
    return np.linalg.norm(W @ (t - center)) <= 1 and all(
        bits[tuple(np.sum(own <= x[j]) for j, own in zip(inputs, edges, strict=True))]
        for inputs, edges, bits in region.masks
    )


def test_contains_is_the_definition_after_a_round_trip():
    network, x = cgrn.Network.from_bytes(network_with_region().to_bytes()), queries(2000)
    expected = [by_definition(network.region, point) for point in x]
    assert 0.05 < np.mean(expected) < 0.5
    assert network.contains(x).tolist() == expected
    assert (~np.isnan(network(x))).tolist() == expected
    assert network.replace().to_bytes() == network.to_bytes()
    assert not network.contains([[np.nan, 0.5, 0.5], [0.5, 0.5, np.inf]]).any()


def test_a_false_word_is_refused_or_harmless():
    file = network_with_region().to_bytes()
    start = file.index(b"REGION  ") + 16
    (length,) = struct.unpack_from("<Q", file, start - 8)
    refused = 0
    for at in range(start, start + length, 8):
        for word in 0, 3, 17, 2**24, 2**63, 2**64 - 1:
            try:
                altered = seal(file[:at] + struct.pack("<Q", word) + file[at + 8 :])
                cgrn.Network.from_bytes(altered).contains(queries(20))
            except ValueError:
                refused += 1
    assert refused > length / 8


def test_a_region_of_other_inputs_is_refused():
    network = network_with_region()
    with pytest.raises(ValueError, match="`region` must be of 3 inputs"):
        network.replace(region=network.region._replace(lower=np.zeros(2)))
