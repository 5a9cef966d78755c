"""Python, linked C and exported C give the same answers."""

import os
import platform
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_kinds import network_of_kinds, queries
from random_networks import EVERY_KIND

import cgrn
from cgrn.model.parts import Domain

PROBE = Path(__file__).with_name("probe.c")
STRICT = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
POINTS = np.vstack(
    [np.random.default_rng(1).uniform(-0.2, 1.2, (40, 3)), [0.5, np.nan, 0.5], [np.inf, 0.5, 0.5]]
)


class Probe:
    """probe.c, built for one network."""

    def __init__(self, run, link_flags, instruction_sets, folder):
        self.run, self.link_flags, self.instruction_sets = run, link_flags, instruction_sets
        self.folder = folder

    def link(self, network, *flags, compiler="cc"):
        self.network = network
        network.save(self.folder / "model.cgrn")
        self.run(compiler, *STRICT, *flags, PROBE, *self.link_flags, "-o", "probe", cwd=self.folder)

    def export(self, network, *flags, compiler="cc", edit=lambda source: source):
        header, source = network.export_c(self.folder / "model")
        source.write_text(edit(source.read_text()))
        self.link(network, *flags, "-DPREFIX=model", "-include", header, source, compiler=compiler)

    def ask(self, points, isa):
        command = (self.folder / "probe", self.folder / "model.cgrn", isa)
        options = {"input": points.tobytes(), "env": {"CGRN_ISA": isa}, "text": False}
        return self.run(*command, check=False, **options)

    def answers(self, points):
        for isa in self.instruction_sets:
            process = self.ask(points, isa)
            assert process.returncode == 0, isa
            yield np.frombuffer(process.stdout).reshape(len(points), -1)

    def assert_agrees_with_python(self, points=POINTS, clipped=None, atol=1e-13):
        network, (lower, upper, _, _) = self.network, self.network.domain
        y, jacobian, hessian = network.value_jacobian_and_hessian(points)
        clipped = points.clip(lower, upper) if clipped is None else clipped
        parts = [y, y, y, jacobian, hessian, network.contains(points), clipped]
        expected = np.hstack([part.reshape(len(points), -1) for part in parts])
        scale = np.maximum(np.nanmax(abs(expected), axis=0), 1)
        for answers in self.answers(points):
            assert_allclose(answers / scale, expected / scale, rtol=0, atol=atol)


def can_undo_fast_math(run, compiler):
    """Clang, which macOS also calls gcc, can on x86-64 alone."""
    return platform.machine() == "x86_64" or "clang" not in run(compiler, "--version").stdout


@pytest.fixture
def probe(run, link_flags, instruction_sets, tmp_path):
    return Probe(run, link_flags, instruction_sets, tmp_path)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_linked_runtime_agrees_with_python(probe, make_network, every_family, n_outputs):
    probe.link(make_network(every_family, n_outputs))
    probe.assert_agrees_with_python()


def test_export_agrees_with_python_for_every_kernel(probe, make_network, every_family):
    probe.export(make_network(every_family, n_outputs=3))
    probe.assert_agrees_with_python()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_export_agrees_with_python_for_every_kind_of_term(probe, mixed_network, tool, compiler):
    probe.export(mixed_network, compiler=tool(compiler))
    probe.assert_agrees_with_python()


def test_linked_runtime_agrees_with_python_through_transforms(probe, transformed_network):
    probe.link(transformed_network)
    probe.assert_agrees_with_python()


@pytest.mark.parametrize(("compiler", "outside"), [("gcc", "extrapolate"), ("clang", "clamp")])
def test_export_agrees_with_python_through_transforms(
    probe, transformed_network, tool, compiler, outside
):
    probe.export(transformed_network.replace(outside=outside), compiler=tool(compiler))
    probe.assert_agrees_with_python()


def test_export_of_wide_layers_with_many_outputs(probe, make_layers):
    probe.export(make_layers(3, (40, 24), 21, outputs="log"))
    probe.assert_agrees_with_python()


def test_export_of_cells_alone(probe, make_cells):
    probe.export(make_cells(3, 3, degree=5))
    probe.assert_agrees_with_python()


def test_self_test_catches_a_term_that_reads_the_wrong_inputs(probe, mixed_network):
    def skip_the_input(source):
        return source.replace(".n_leading = 1", ".n_leading = 2")

    probe.export(mixed_network.replace(terms=mixed_network.terms[3:4]), edit=skip_the_input)
    assert probe.ask(POINTS, "scalar").returncode == 2


def test_export_builds_with_clang_and_clamps(probe, make_network, tool):
    network = make_network(["matern52", "thin_plate_spline"], 1, n_centers=600, outside="clamp")
    probe.export(network, "-std=c11", compiler=tool("clang"))
    probe.assert_agrees_with_python()


def test_export_with_no_terms_and_data_on_a_plane(probe, make_network):
    plane = Domain(np.zeros(3), np.ones(3), np.zeros(3), 1e8 * np.array([[1.0, -1, 0]]))
    network = make_network([], outside="nan").replace(domain=plane)
    points = np.vstack([POINTS, POINTS[:, [0, 0, 2]]])
    assert 0 < network.contains(points).sum() < len(POINTS)
    probe.export(network)
    probe.assert_agrees_with_python(points)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-ffast-math", "-funsafe-math-optimizations"])
def test_export_is_right_under_a_hosts_fast_math(probe, make_network, tool, compiler, flag):
    network = make_network(outside="nan")
    network = network.replace(domain=network.domain._replace(anchor=-np.zeros(3)))
    if flag == "-ffast-math" and not can_undo_fast_math(probe.run, tool(compiler)):
        with pytest.raises(AssertionError, match="compile it with -fno-fast-math"):
            probe.export(network, flag, compiler=tool(compiler))
        probe.export(network, flag, "-fno-fast-math", compiler=tool(compiler))
    else:
        probe.export(network, flag, compiler=tool(compiler))
    probe.assert_agrees_with_python()


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    X, Q = rng.random((200, 2)), 0.1 + 0.8 * rng.random((500, 2))
    return X, np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1]), Q


def test_export_at_map_coordinates_predicts_as_at_the_origin(probe, samples):
    X, y, Q = samples
    corner = np.array([5e5, 7.4e6])
    expected = cgrn.RegularizationNetwork(smoothing=0).fit(X, y).predict(Q)
    probe.export(cgrn.RegularizationNetwork(smoothing=0).fit(10 * X + corner, y).network_)
    for answers in probe.answers(10 * Q + corner):
        # The coordinates themselves are rounded to 1e-10 of the extent.
        assert_allclose(answers[:, 0], expected, rtol=0, atol=1e-8)


def test_self_test_passes_where_products_cancel(probe, make_network):
    network = make_network(n_outputs=1, n_centers=300)
    (term,) = network.terms
    pairs = term._replace(
        centers=np.vstack([term.centers, term.centers + 1e-12]),
        coefficients=1e12 * np.vstack([term.coefficients, -term.coefficients]),
    )
    probe.export(network.replace(terms=[pairs]))
    values = [answers[:, 0] for answers in probe.answers(POINTS[:40])]
    assert len(values) == 1 or abs(values[0] - values[-1]).max() > 1e-6


def test_self_test_catches_the_last_bit_of_a_coefficient(probe, make_network):
    network = make_network()
    coefficient = network.terms[0].coefficients[7, 1]
    altered = np.nextafter(coefficient, 0)
    probe.export(network, "-O0", edit=lambda text: text.replace(f"{coefficient}", f"{altered}"))
    assert probe.ask(POINTS, "scalar").returncode == 1


def test_self_test_catches_wrong_arithmetic(probe, make_network):
    def spoil_ln2(source):
        return source.replace("0x1.a39ef35793c76p-33", "0x1.a39ef35793c76p-30")

    probe.export(make_network(), "-O0", edit=spoil_ln2)
    assert probe.ask(POINTS, "scalar").returncode == 2


def test_evaluation_calls_nothing_that_allocates_or_prints(run, tool, link_flags, tmp_path):
    """What the linker takes from the library for evaluation, and what that needs in turn."""
    (library,) = (flag for flag in link_flags if flag.endswith(".a"))
    prefix = "_" if os.uname().sysname == "Darwin" else ""
    wanted = [f"-Wl,-u,{prefix}cgrn_{name}" for name in ("eval", "eval_hessian", "contains")]
    run("cc", "-r", "-nostdlib", *wanted, library, "-o", tmp_path / "evaluation.o")
    undefined = run(tool("nm"), "-u", tmp_path / "evaluation.o").stdout
    needed = {name.strip("_") for name in re.findall(r"\w+$", undefined, re.MULTILINE)}
    from_compilers = {"GLOBAL_OFFSET_TABLE", "stack_chk_fail", "stack_chk_guard", "chkstk_darwin"}
    needed = {name.removesuffix("_chk") for name in needed - from_compilers}
    assert "getenv" in needed
    fills = {"memset", "bzero", "memset_pattern16"}  # the last is clang's, on macOS
    assert needed <= {"getenv", "strcmp", "memcpy", "sqrt", "log", *fills}


@pytest.mark.parametrize(
    ("how", "outside", "kernels"),
    [
        ("link", "nan", EVERY_KIND),
        ("gcc", "clamp", ["cubic"]),
        ("clang", "extrapolate", EVERY_KIND),
    ],
)
def test_c_agrees_with_python_on_every_kind_of_column(probe, tool, how, outside, kernels):
    network = network_of_kinds(kernels=kernels, outside=outside)
    probe.link(network) if how == "link" else probe.export(network, compiler=tool(how))
    clipped = queries()
    points = clipped + np.outer(np.arange(-20, 20), [0, 0, 24, 360, 0, 0, 0, 0, 0])
    points[:4, 3], clipped[:4, 3] = [20, -20, 150, 230], [150, 230, 150, 230]
    points[4, 4], points[5, 0], clipped[4, 4], clipped[5, 0] = 3, 91, np.nan, np.nan
    probe.assert_agrees_with_python(points, clipped, atol=1e-11)
