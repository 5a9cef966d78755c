"""Where setup.py puts the C runtime in the package."""

import sys
from pathlib import Path

_PREFIX = Path(__file__).absolute().parents[1] / "_runtime"

INCLUDE = _PREFIX / "include"
FORTRAN_MODULE = INCLUDE / "cgrn.f90"
LIBRARY = _PREFIX / "lib" / ("cgrn.lib" if sys.platform == "win32" else "libcgrn.a")
CMAKE_DIR = _PREFIX / "lib" / "cmake" / "cgrn"
SOURCES = _PREFIX / "src"
