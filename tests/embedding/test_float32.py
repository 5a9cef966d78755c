"""Exports in single precision: right on every instruction set, or refused with the reason."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_kinds import network_of_kinds, queries

import cgrn
from cgrn.model.export.precision import evaluate_float32
from cgrn.model.kinds import Bounded, Category
from cgrn.model.parts import Accuracy

PROBE = Path(__file__).with_name("float32.c")
STRICT = ["-O1", "-Wall", "-Wextra", "-Wpedantic", "-Wdouble-promotion", "-Werror"]
POINTS = np.random.default_rng(0).uniform(0.125, 1, (43, 3)).astype(np.float32)
POINTS[40, 1] = np.nan


def assert_agrees(run, network, *command, isa="", x=POINTS, atol=1e-5):
    output = run(*command, input=x.tobytes(), text=False, env={"CGRN_ISA": isa}).stdout
    y, *derivatives = network.value_jacobian_and_hessian(x)
    parts = [part.reshape(len(x), -1) for part in (y, y, *derivatives)]
    scales = np.hstack([np.full(part.shape[1], np.nanmax(abs(part))) for part in parts])
    answers = np.frombuffer(output, np.float32).reshape(len(x), -1)
    assert_allclose(answers / scales, np.hstack(parts) / scales, rtol=0, atol=atol, err_msg=isa)


@pytest.fixture(scope="module")
def everything(mixed_network, make_network, every_family):
    return mixed_network.replace(terms=[*mixed_network.terms, *make_network(every_family).terms])


@pytest.mark.parametrize(
    ("name", "compiler"), [("everything", "gcc"), ("transformed_network", "clang")]
)
def test_it_agrees_with_float64(request, run, tool, instruction_sets, tmp_path, name, compiler):
    network = request.getfixturevalue(name)
    header, source = network.export_c(tmp_path / "model", dtype="float32")
    assert "void model_eval(const float *x, float *y);" in header.read_text()
    run(tool(compiler), *STRICT, "-I.", PROBE, source, "-lm", cwd=tmp_path)
    for isa in instruction_sets:
        assert_agrees(run, network, tmp_path / "a.out", isa=isa)


def test_it_agrees_on_every_kind_of_column(run, cc, instruction_sets, tmp_path):
    network = network_of_kinds(kernels=["gaussian"])
    header, source = network.export_c(tmp_path / "model", dtype="float32")
    run(cc, *STRICT, "-I.", PROBE, source, "-lm", cwd=tmp_path)
    for isa in instruction_sets:
        assert_agrees(run, network, tmp_path / "a.out", isa=isa, x=queries().astype(np.float32))
    for text in header.read_text(), (tmp_path / "model_interface.f90").read_text():
        for line in '0 for "argon"', r'1 for "x \052/ y\134"', "  12\n", "(latitude, in degrees)":
            assert line in text


def test_bounds_that_float32_lacks_are_rounded_inwards():
    network = network_of_kinds(("linear",), (Bounded(0.7, 1.1),), ["cubic"])
    y = evaluate_float32(network, np.linspace(-1e3, 1e3, 20001)[:, None])
    assert 0.7 <= y.min() < 0.7 + 1e-7
    assert 1.1 - 2e-7 < y.max() <= 1.1


def test_times_and_codes_that_float32_blurs_are_refused(tmp_path):
    network = network_of_kinds(("time",), ("linear",), [])
    line = network.polynomial._replace(degree=1, coefficients=np.ones((2, 1)))
    hour = network.replace(
        polynomial=line._replace(shift=np.array([1.7e9])), bounds=[1.7e9, 1.7e9 + 3600]
    )
    with pytest.raises(ValueError, match="too few digits for input 0; fit a time as a duration"):
        hour.export_c(tmp_path / "model", dtype="float32")
    serials = network_of_kinds((Category((2**24, 2**24 + 1)),), ("linear",), [])
    with pytest.raises(ValueError, match="codes of input 0"):
        serials.export_c(tmp_path / "model", dtype="float32")


def test_it_agrees_on_neon(mixed_network, run, tool, tmp_path):
    radial, *_, layers, cells = mixed_network.terms
    small = radial._replace(coefficients=radial.coefficients / 100)
    network = mixed_network.replace(terms=[small, layers, cells], outputs=("linear", "log"))
    source = network.export_c(tmp_path / "model", dtype=np.float32)[1]
    run(
        tool("aarch64-linux-gnu-gcc"), *STRICT, "-static", "-I.", PROBE, source, "-lm", cwd=tmp_path
    )
    assert_agrees(run, network, tool("qemu-aarch64"), tmp_path / "a.out")


def test_the_header_gives_the_rounding_and_the_tested_accuracy(transformed_network, tmp_path):
    network = transformed_network.replace(
        accuracy=Accuracy([2e-4, 3e-4], 5e-5, 0.25, 0.125, 0, 1e-3, 12345)
    )
    text = network.export_c(tmp_path / "model", dtype="float32")[0].read_text()
    assert "Tested at 12,345 points" in text
    assert "y[1]  worst error 3.00e-04, RMS 5.00e-05; 0.25 and 0.125 times the tolerance" in text
    assert "x[2]  from 0.125 to 1.0  (log)" in text
    stated = np.array(re.findall(r"y\[\d\]  (\d\S+)$", text, re.MULTILINE), float)
    found = np.nanmax(abs(evaluate_float32(network, POINTS) - network(POINTS)), axis=0)
    assert np.all((found <= stated) & (stated < 10 * found))


def spoiled(network, reason):
    """Return the network changed so that float32 fails for this reason."""
    (term,), polynomial, domain = network.terms, network.polynomial, network.domain
    if reason == "input 1":
        shift = np.array([0, 7.4e6, 0])
        moved = term._replace(origin=term.origin + shift)
        return network.replace(terms=[moved], bounds=np.transpose(domain[:2] + shift))
    if reason == "the output itself":
        return network.replace(polynomial=polynomial._replace(coefficients=np.array([[1e6]])))
    if reason == "cancel":
        large = [term._replace(coefficients=s * term.coefficients) for s in (1e6, 1 - 1e6)]
        return network.replace(terms=large)
    if reason == "thinner":
        return network.replace(domain=domain._replace(normals=np.array([[1e9, -2e9, 3e9]])))
    if reason == "overflows":
        return network.replace(
            polynomial=polynomial._replace(coefficients=np.array([[99.0]])), outputs="log"
        )
    return network.replace(terms=[term._replace(coefficients=1e40 * term.coefficients)])


@pytest.mark.parametrize(
    "reason", ["input 1", "the output itself", "cancel", "thinner", "overflows", "holds the number"]
)
def test_a_network_that_it_would_spoil_is_refused(make_layers, tmp_path, reason):
    network = spoiled(make_layers(3, (8,)), reason)
    with pytest.raises(ValueError, match=f"float32 would spoil this network.*{reason}"):
        network.export_c(tmp_path / "model", dtype="float32")
    assert not any(tmp_path.iterdir())
    network.export_c(tmp_path / "model")


def test_an_ill_conditioned_fit_is_refused_and_a_smoothed_one_is_not(tmp_path):
    X = np.random.default_rng(0).random((60, 2))
    y = np.sin(4 * X[:, 0]) * X[:, 1]
    exact, smooth = (
        cgrn.RegularizationNetwork("gaussian", smoothing=s, epsilon=0.5).fit(X, y).network_
        for s in (1e-12, 0.1)
    )
    with pytest.raises(ValueError, match="cancel"):
        exact.export_c(tmp_path / "model", dtype="float32")
    smooth.export_c(tmp_path / "model", dtype="float32")


def test_a_tested_tolerance_decides_unless_another_is_given(make_layers, tmp_path):
    network = make_layers(3, (8,)).replace(accuracy=Accuracy(1e-9, 1e-10, 1, 0.1, 0, 1e-9, 100))
    with pytest.raises(ValueError, match=r"where 5\.0e-10 is allowed"):
        network.export_c(tmp_path / "model", dtype="float32")
    network.export_c(tmp_path / "model", dtype="float32", tol=1e-5)


@pytest.mark.parametrize("option", [{"dtype": "float16"}, {"dtype": "single?"}, {"tol": 0}])
def test_bad_options_are_refused(make_network, tmp_path, option):
    with pytest.raises(ValueError, match=f"`{next(iter(option))}` must be"):
        make_network().export_c(tmp_path / "model", **option)
