"""Each example builds as its comment says, and follows the true pendulum."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

EXAMPLES = Path(__file__).parents[2] / "examples" / "embedding"


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("examples") / "with space")
    run(sys.executable, "fit.py", cwd=folder)
    return folder


def assert_follows_the_pendulum(process):
    def slope(_, state):
        angle, speed = state
        return speed, -np.sin(angle) - 0.1 * speed * np.hypot(1, speed)

    *_, fitted, _, exact = process.stdout.split()
    reference = solve_ivp(slope, (0, 10), [2, 0], rtol=1e-9).y[0, -1]
    assert float(exact) == pytest.approx(reference, abs=2e-3)  # first-order steps of 1e-3
    assert 0 < abs(float(fitted) - float(exact)) < 1e-3


def test_c(run, folder, cc, link_flags):
    run(cc, "pendulum.c", *link_flags, "-o", "linked", cwd=folder)
    assert_follows_the_pendulum(run(folder / "linked", cwd=folder, env={}))


def test_exported_c(run, folder, cc):
    run(cc, "-O2", "pendulum_exported.c", "force.c", "-lm", "-o", "exported", cwd=folder)
    assert_follows_the_pendulum(run(folder / "exported", env={}))


@pytest.mark.parametrize("variable", ["cgrn_DIR", "CMAKE_PREFIX_PATH"])
def test_cmake(run, folder, cc, tool, config, tmp_path, variable):
    run(tool("cmake"), "-S", folder, "-B", tmp_path, f"-D{variable}={config('--cmake-dir')}")
    run(tool("cmake"), "--build", tmp_path)
    assert_follows_the_pendulum(run(tmp_path / "pendulum", cwd=folder, env={}))


def test_fortran(run, folder, tool, config, link_flags):
    sources = [config("--fortran-module"), "pendulum.f90"]
    run(tool("gfortran"), *sources, *link_flags, "-o", "fortran", cwd=folder)
    assert_follows_the_pendulum(run(folder / "fortran", cwd=folder, env={}))


def test_cython(run, folder, cc):
    run(sys.executable, "-m", "Cython.Build.Cythonize", "-i", "pendulum_cython.pyx", cwd=folder)
    script = "import pendulum_cython as p; p.main()"
    assert_follows_the_pendulum(run(sys.executable, "-c", script, cwd=folder))


def test_numba(run, folder):
    assert_follows_the_pendulum(run(sys.executable, "pendulum_numba.py", cwd=folder))
