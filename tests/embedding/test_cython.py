import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cgrn


@pytest.fixture(scope="module")
def ask(run, cc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cython")
    source = shutil.copy(Path(__file__).with_name("cython_probe.pyx"), folder)
    quickly = os.environ | {"CFLAGS": "-O0"}
    run(sys.executable, "-m", "Cython.Build.Cythonize", "-i", source, cwd=folder, env=quickly)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return import_module("cython_probe").ask


@pytest.mark.parametrize("first", [[0.1, 0.2, 0.3], [0.1, 2.0, -0.3]])
@pytest.mark.parametrize("name", ["mixed_network", "transformed_network"])
def test_cimported_functions_are_the_ones_python_calls(ask, request, name, first):
    network, x = request.getfixturevalue(name), np.array([first, [0.4, 0.5, 0.6]])
    expected = [
        (3, 2),
        network(first),
        network(x),
        network.jacobian(first),
        network.hessian(first),
        x[0].clip(*network.domain[:2]),
        network.contains(first),
    ]
    for answer, value in zip(ask(network, x.ravel()), expected, strict=True):
        assert_array_equal(answer, np.ravel(value))


def test_only_a_network_has_a_pointer(ask):
    with pytest.raises(TypeError, match=r"Expected a cgrn\.Network; got NoneType"):
        ask(None, np.zeros(6))
    with pytest.raises(ValueError, match="never initialised"):
        ask(cgrn.Network.__new__(cgrn.Network), np.zeros(6))
