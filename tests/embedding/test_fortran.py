from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="module")
def network(mixed_network):
    return mixed_network.replace(outputs=("linear", "log"), input_names=["größe", "b", "last one"])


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


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-13), ("float32", 1e-4)])
def test_an_export_comes_with_its_interface(transformed_network, run, tool, tmp_path, dtype, rtol):
    network = transformed_network.replace(input_names=["a\nend module", 200 * "b", "c\\"])
    source = network.export_c(tmp_path / "drag", dtype=dtype)[1]
    run("cc", "-c", source, cwd=tmp_path)
    sources = "drag_interface.f90", Path(__file__).with_name("exported.f90"), "drag.o"
    run(tool("gfortran"), "-std=f2008", "-Wall", "-Werror", *sources, cwd=tmp_path)
    x = np.array([[0.25, 0.5, 0.75], [0.5, 5, 0.5]])
    derivatives = network.jacobian(x[0]), network.hessian(x[0])
    expected = [0, 1, 0, x[1].clip(0, 1), network(x[0]), network(x), *derivatives]
    printed = np.array(run(tmp_path / "a.out").stdout.split(), float)
    assert_allclose(printed, np.concatenate(expected, axis=None), rtol=rtol, atol=rtol / 10)
    assert "needs x(3, n) and y(2, n)" in run(tmp_path / "a.out", "mistake", check=False).stderr
