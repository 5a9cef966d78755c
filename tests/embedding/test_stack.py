"""Exported C keeps within its 64 KiB of stack, however it is optimised."""

from pathlib import Path

import pytest

from cgrn.model.parts import TensorTerm

KERNELS = [
    "cubic",
    "thin_plate_spline",
    "multiquadric",
    "inverse_multiquadric",
    "inverse_quadratic",
    "gaussian",
    "exponential",
    "matern32",
    "matern52",
]


@pytest.fixture(scope="module")
def source(make_network, mixed_network, tmp_path_factory):
    """A model of every kernel and every kind of term."""
    radial = make_network(KERNELS).terms
    products = [TensorTerm(*term) for term in radial[3:]]
    network = mixed_network.replace(terms=[*mixed_network.terms, *radial, *products])
    return network.export_c(tmp_path_factory.mktemp("stack") / "model")[1]


# The file makes GCC's other levels -O2, and Clang's -Og is its -O1.
@pytest.mark.parametrize(
    "build", ["gcc -O0", "gcc -Og", "gcc -Os", "clang -O0", "clang -O1", "clang -O3", "clang -Os"]
)
def test_deepest_call(run, cc, tool, instruction_sets, source, tmp_path, build):
    compiler, level = build.split()
    sources = Path(__file__).with_name("stack.c"), source, f"-I{source.parent}"
    run(tool(compiler), level, *sources, "-pthread", "-lm", "-o", tmp_path / "stack")
    for isa in instruction_sets:
        assert 0 < int(run(tmp_path / "stack", env={"CGRN_ISA": isa}).stdout) < 64 * 1024, isa
