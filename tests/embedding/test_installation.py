"""What the package ships for compilers, and what it leaves unimported."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import cgrn


def test_config_without_options_describes_the_installation(config, capsys):
    cgrn.show_config()
    assert config() == capsys.readouterr().out.strip()


def test_get_include_holds_the_header():
    assert Path(cgrn.get_include(), "cgrn.h").is_file()


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [
        ("0.2", True),
        ("0.1", True),
        (f"{cgrn.__version__} EXACT", True),
        (f"0.1...{cgrn.__version__}", True),
        (f"0.1...<{cgrn.__version__}", False),
        ("0.1 EXACT", False),
        ("99", False),
    ],
)
def test_cmake_finds_the_package_by_version(run, tool, tmp_path, wanted, is_found):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.19)
        project(host NONE)
        find_package(cgrn {wanted} QUIET)
        message(STATUS "found: ${{cgrn_FOUND}} ${{cgrn_VERSION}}")
    """)
    prefix = f"-DCMAKE_PREFIX_PATH={Path(cgrn.get_include()).parent}"
    printed = run(tool("cmake"), "-S", tmp_path, "-B", tmp_path / "build", prefix).stdout
    assert (f"found: 1 {cgrn.__version__}" if is_found else "found: 0") in printed


def test_library_links_into_a_shared_object(run, cc, link_flags, tmp_path):
    run(cc, "-shared", "-fPIC", Path(__file__).with_name("probe.c"), *link_flags, cwd=tmp_path)


def test_paths_with_spaces_survive_a_shell(run, cc, tmp_path):
    home = tmp_path / "Ada's packages"
    shutil.copytree(Path(cgrn.__file__).parent, home / "cgrn")
    config = f"{shlex.quote(sys.executable)} -m cgrn config"
    shutil.copy(Path(__file__).with_name("probe.c"), home)
    script = f"""set -e
        eval "cc probe.c $({config} --cflags --libs)"
        ls "$({config} --cmake-dir)/cgrnConfig.cmake" "$({config} --fortran-module)"
    """
    found = run("sh", "-c", script, cwd=home, env=os.environ | {"PYTHONPATH": str(home)}).stdout
    assert found.count(home.name) == 2


def test_loading_and_evaluating_import_no_heavy_package(run, make_network, tmp_path):
    make_network().save(tmp_path / "model.cgrn")
    script = """if True:
        import sys, cgrn
        network = cgrn.load("model.cgrn")
        network([0, 0, 0]), network.hessian([[0, 0, 0]]), network.export_c("model")
        print(*sys.modules)
    """
    modules = set(run(sys.executable, "-c", script, cwd=tmp_path).stdout.split())
    assert "cgrn" in modules
    assert not modules & {"scipy", "sklearn", "numba"}


def test_importing_the_unbuilt_source_says_what_to_do(run_python, tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "_runtime")
    shutil.copytree(Path(cgrn.__file__).parent, tmp_path / "cgrn", ignore=unbuilt)
    assert "outside the clone" in run_python("import cgrn", check=False).stderr
