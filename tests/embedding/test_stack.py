"""C keeps within its 64 KiB of stack: linked, and exported however it is optimised."""

import re
from pathlib import Path

import pytest

from cgrn.model.parts import TensorTerm


@pytest.fixture(scope="module")
def source(make_network, mixed_network, make_layers, every_family, tmp_path_factory):
    """A model of every kernel and kind of term, with the largest scratch arrays."""
    radial = make_network(every_family, n_centers=600).terms
    products = [TensorTerm(*term) for term in radial[3:]]
    deepest = make_layers(3, (*7 * [1], 505), 2).terms
    network = mixed_network.replace(terms=[*mixed_network.terms, *radial, *products, *deepest])
    network = network.replace(inputs="log", bounds=3 * [(1, 1.01)])
    path = network.export_c(tmp_path_factory.mktemp("stack") / "model")[1]
    network.save(path.with_suffix(".cgrn"))
    # The scratch of the most inputs, without the time of their Hessians.
    text = re.sub(r"(INPUTS|VALUE|DERIVATIVES)_ROOM 3\n", r"\1_ROOM 1024\n", path.read_text())
    path.write_text(text.replace("((d) == CGRN_INPUTS_ROOM)", "((d) == 3)"))
    return path


@pytest.fixture
def check(run, instruction_sets, source, tmp_path):
    def check(compiler, *arguments):
        program, folder = tmp_path / "stack", source.parent
        stack = Path(__file__).with_name("stack.c")
        run(compiler, stack, "-I.", *arguments, "-pthread", "-lm", "-o", program, cwd=folder)
        for isa in instruction_sets:
            assert 0 < int(run(program, env={"CGRN_ISA": isa}, cwd=folder).stdout) < 64 * 1024, isa

    return check


# The file makes GCC's other levels -O2, and Clang's -Og is its -O1.
@pytest.mark.parametrize(
    "build", ["gcc -O0", "gcc -Og", "gcc -Os", "clang -O0", "clang -O1", "clang -O3", "clang -Os"]
)
def test_deepest_call_of_an_export(check, cc, tool, source, build):
    compiler, level = build.split()
    check(tool(compiler), level, source)


def test_deepest_call_of_the_library(check, cc, link_flags):
    check(cc, "-DLINKED", *link_flags)
