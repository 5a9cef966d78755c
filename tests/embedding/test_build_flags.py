"""Whatever flags a user builds cgrn with, its arithmetic is IEEE 754's or the build stops."""

import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# In C and in Cython: a rounding that fast math cancels, and a test for NaN that it drops.
C_SOURCE = """
#include <math.h>
double rounded(double x) { return x + 0x1.8p52 - 0x1.8p52; }
int is_finite(double x) { return isfinite(x) != 0; }
"""
CYTHON_SOURCE = """
from libc.math cimport isfinite
cdef extern double rounded(double)
cdef extern int is_finite(double)
def ask(double x, double nan):
    return rounded(x), is_finite(nan), x + 6755399441055744.0 - 6755399441055744.0, isfinite(nan)
"""
MAIN = """
#include <stdlib.h>
int main(int argc, char **argv) {
    return argc != 3 || rounded(atof(argv[1])) != 2 || is_finite(atof(argv[2]));
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_setup_overrides_fast_math_in_cflags(run, cc, tool, tmp_path, compiler):
    """The real setup.py, on sources that take a second to build."""
    shutil.copy(ROOT / "setup.py", tmp_path)
    shutil.copytree(ROOT / "src_c", tmp_path / "src_c", ignore=shutil.ignore_patterns("*.c"))
    (tmp_path / "src_c/runtime/probe.c").write_text(C_SOURCE)
    (tmp_path / "src_c/fitting/probe.c").write_text("int unused;")
    (tmp_path / "cgrn").mkdir()
    (tmp_path / "cgrn/__init__.py").touch()
    (tmp_path / "cgrn/probe.pyx").write_text(CYTHON_SOURCE)
    flags = "-Ofast -ffast-math -funsafe-math-optimizations -ffinite-math-only"
    environment = os.environ | {"CC": tool(compiler), "CFLAGS": flags, "LDFLAGS": flags}
    run(sys.executable, "setup.py", "build_clib", "build_ext", "-i", cwd=tmp_path, env=environment)
    script = """if True:
        import sys, probe
        print(*map(float, probe.ask(2.25, float("nan"))), sys.float_info.min / 2 > 0)
    """
    printed = run(sys.executable, "-c", script, cwd=tmp_path / "cgrn").stdout
    assert printed.split() == ["2.0", "0.0", "2.0", "0.0", "True"]


@pytest.fixture
def build_by_hand(run, cc, tool, tmp_path):
    """Compile the probe under the header that all of the library's C includes."""

    def build(compiler, *flags):
        (tmp_path / "probe.c").write_text(f'#include "vector/platform.h"\n{C_SOURCE}{MAIN}')
        command = tool(compiler), "-O2", *flags, f"-I{ROOT / 'src_c'}", "probe.c", "-o", "probe"
        return run(*command, cwd=tmp_path, check=False)

    return build


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-Ofast", "-funsafe-math-optimizations", "-ffinite-math-only"])
def test_sources_undo_fast_math_or_refuse_it(run, build_by_hand, tmp_path, compiler, flag):
    build = build_by_hand(compiler, flag)
    if build.returncode:
        assert "compile it with -fno-fast-math" in build.stderr
    else:
        run(tmp_path / "probe", "2.25", "nan")


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="GCC's flags")
@pytest.mark.parametrize(
    ("flag", "remedy"),
    [("-mfpmath=387", "-mfpmath=sse"), ("-fsingle-precision-constant", "must be doubles")],
)
def test_sources_refuse_another_precision(build_by_hand, flag, remedy):
    build = build_by_hand("gcc", flag)
    assert build.returncode
    assert remedy in build.stderr
