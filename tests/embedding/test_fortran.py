from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture(scope="module")
def network(make_network):
    return make_network(input_names=["größe", "b", "last one"])


@pytest.fixture(scope="module")
def probe(network, run, tool, config, link_flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fortran")
    network.save(folder / "model.cgrn")
    sources = [config("--fortran-module"), Path(__file__).with_name("probe.f90")]
    run(tool("gfortran"), "-std=f2018", "-Wall", "-Werror", *sources, *link_flags, cwd=folder)
    return lambda *mistake: run(folder / "a.out", *mistake, cwd=folder, check=not mistake)


def test_module_gives_what_python_gives(probe, network):
    failure, names, *numbers = probe().stdout.split("\n", 2)
    assert failure == "1 the file could not be opened or read"
    assert names == "größe|last one|||"
    x = np.array([[0.1, 0.2, 0.3], [0.4, 5, 0.6]])
    derivatives = network.jacobian(x[0]), network.hessian(x[0])
    expected = [3, 2, 1, 0, x[1].clip(0, 1), network(x[0]), network(x), *derivatives]
    assert_array_equal(np.array(numbers[0].split(), float), np.concatenate(expected, axis=None))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("path", "cannot load absent.cgrn: the file could not be opened"),
        ("unloaded", "the network is not loaded"),
        ("x", "x must have one entry for each input"),
        ("y", "y must have one entry for each output"),
        ("batch", "x and y must have as many columns"),
        ("jacobian", "jacobian must have the shape (inputs, outputs)"),
        ("hessian", "hessian must have the shape (inputs, inputs, outputs)"),
    ],
)
def test_mistake_stops_the_program_with_its_cause(probe, mistake, message):
    process = probe(mistake)
    assert process.returncode != 0
    assert message in process.stderr
