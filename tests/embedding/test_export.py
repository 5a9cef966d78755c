"""The names and files of exported models."""

import re
from ast import literal_eval

import numpy as np
import pytest

AWKWARD_NAMES = [
    'quote " backslash \\',
    "*/ #error /* // ??/ ??= %s ${prefix} $",
    '\n#include "missing.h"\n\r\t\x7f1',
    "größe 抗力 \U0001f680abc",
    "",
]


def test_several_models_and_the_library_link_into_one_cpp_program(
    make_network, run, tool, link_flags, tmp_path
):
    prefixes = {"cgrn": "model_cgrn", "int": "int", '3 "d" * ??= \\\né': "model_3_d"}
    program = "#include <cstdio>\n#include <cgrn.h>\n"
    calls, objects, networks = "", [], []
    for seed, (stem, prefix) in enumerate(prefixes.items()):
        network = make_network(
            seed=seed, input_names=AWKWARD_NAMES[:3], output_names=AWKWARD_NAMES[3:]
        )
        header, source = network.export_c(tmp_path / "new folder" / stem)
        assert source.read_bytes().isascii()
        objects.append(tmp_path / f"{seed}.o")
        run("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-c", source, "-o", objects[-1])
        networks.append(network)
        program += header.read_text()
        calls += f"""
            static_assert({prefix.upper()}_N_INPUTS == 3 && {prefix.upper()}_N_OUTPUTS == 2, "");
            if ({prefix}_self_test() || {prefix}_input_name(3)) return 1;
            {prefix}_eval(x, y);
            std::printf("%.17g%c", y[1], 0);
            for (int i = 0; i < 3; i++) std::printf("%s%c", {prefix}_input_name(i), 0);
            for (int i = 0; i < 2; i++) std::printf("%s%c", {prefix}_output_name(i), 0);
        """
    program += f"""int main() {{
        double x[] = {{0.1, 0.2, 0.3}}, y[2];
        cgrn_network *network;
        {calls}
        return cgrn_load("absent.cgrn", &network) != CGRN_ERROR_IO;
    }}"""
    (tmp_path / "main.cpp").write_text(program)
    run(
        tool("c++"),
        "-std=c++11",
        "-Wall",
        "-Werror",
        "main.cpp",
        *objects,
        *link_flags,
        cwd=tmp_path,
    )

    fields = run(tmp_path / "a.out", text=False).stdout.decode().split("\0")
    for index, network in enumerate(networks):
        value, *names = fields[6 * index : 6 * index + 6]
        assert float(value) == pytest.approx(network([0.1, 0.2, 0.3])[1], rel=1e-12)
        assert names == AWKWARD_NAMES


@pytest.mark.parametrize(
    ("name", "stem", "prefix"),
    [
        ("drag", "drag", "drag"),
        ("drag.c", "drag", "drag"),
        ("drag-v1.2", "drag-v1.2", "drag_v1_2"),
        ("_Drag", "_Drag", "Drag"),
        ("CGRN_scalar", "CGRN_scalar", "model_CGRN_scalar"),
        ("抗力", "抗力", "model"),
    ],
)
def test_files_and_functions_are_named_after_the_path(make_network, tmp_path, name, stem, prefix):
    header, source = make_network().export_c(tmp_path / name)
    assert (header, source) == (tmp_path / f"{stem}.h", tmp_path / f"{stem}.c")
    assert set(tmp_path.iterdir()) == {header, source, tmp_path / f"{stem}_interface.f90"}
    assert f"void {prefix}_eval(" in header.read_text()


def test_prefix_can_be_chosen(make_network, tmp_path):
    header, _ = make_network().export_c(tmp_path / "抗力", prefix="drag")
    assert "void drag_eval(" in header.read_text()


@pytest.mark.parametrize("prefix", ["", "2d", "a b", "cgrn", "cgrn_x", "_x", "é", "x\n"])
def test_bad_prefix_is_refused(make_network, tmp_path, prefix):
    with pytest.raises(ValueError, match="`prefix` must be a C identifier"):
        make_network().export_c(tmp_path / "drag", prefix=prefix)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["/", "/..", "/.c"])
def test_path_without_a_name_is_refused(make_network, tmp_path, ending):
    with pytest.raises(ValueError, match="must end in a name"):
        make_network().export_c(f"{tmp_path}{ending}")


def test_network_that_overflows_is_refused(make_network, tmp_path):
    network = make_network()
    vast = network.domain._replace(upper=np.full(3, 1e300))
    with pytest.raises(ValueError, match="overflows inside its own domain"):
        network.replace(domain=vast).export_c(tmp_path / "drag")


def test_export_is_reproducible(make_network, tmp_path):
    first, second = (make_network().export_c(tmp_path / folder / "drag")[1] for folder in "ab")
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("name", ["mine.c", "mine.h"])
def test_other_source_is_never_replaced(make_network, tmp_path, name):
    text = "int precious;\n/* calls a network exported by cgrn */\n"
    (tmp_path / name).write_text(text)
    with pytest.raises(FileExistsError, match=f"{name} exists and is not an exported model"):
        make_network().export_c(tmp_path / "mine")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: text}


def test_exports_of_the_first_release_and_of_this_one_are_replaced(make_network, tmp_path):
    (tmp_path / "drag.h").write_text(
        "/* A network exported by cgrn. Compile its .c file with `cc -O2`, and link with -lm.\n"
    )
    (tmp_path / "drag.c").write_text(
        "/* A network exported by cgrn: its interface, then cgrn's evaluator, then the model's "
        "numbers. */\n"
    )
    for prefix in "first", "second":
        paths = make_network().export_c(tmp_path / "drag", prefix=prefix)
        assert all(f"void {prefix}_eval(" in path.read_text() for path in paths)


def test_the_header_lists_the_variables_in_order(make_network, run, cc, tmp_path):
    names = ["speed, m/s", "/*/ ??/\n*\\\n/", "größe\\", 'a*b "*/', "drag"]
    network = make_network(input_names=names[:3], output_names=names[3:])
    header, _ = network.export_c(tmp_path / "drag")
    run(cc, "-std=c11", "-Wall", "-Werror", "-fsyntax-only", header)
    pattern = r'^ \*   (\w\[\d\])  (".*")(?: +from (\S+) to (\S+))?$'
    places, quoted, lower, upper = zip(*re.findall(pattern, header.read_text(), re.M), strict=True)
    assert places == ("x[0]", "x[1]", "x[2]", "y[0]", "y[1]")
    assert quoted[0] == '"speed, m/s"'
    assert [literal_eval(f"b{text}").decode() for text in quoted] == names
    assert np.array_equal(np.array([lower[:3], upper[:3]], float), network.domain[:2])
    unnamed = network.replace(input_names=None, output_names=None).export_c(header)[0]
    assert f"x[2]  from {lower[2]} to {upper[2]}\n *   y[0]\n" in unnamed.read_text()
