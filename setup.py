"""Builds the C libraries and the Cython modules over them. Metadata is in pyproject.toml."""

import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup


def files(pattern, root="src_c"):
    """Return the matching paths, in a fixed order."""
    return sorted(path.as_posix() for path in Path(root).glob(pattern))


# Explicit, because CFLAGS replaces Python's own flags. Never -ffast-math: it would break the
# rounding tricks in exp, and flush subnormals to zero in the whole process.
FLAGS = ["/O2", "/std:c11"] if sys.platform == "win32" else ["-O3", "-std=c11", "-fno-math-errno"]
HEADERS = files("*/*.h")


def library(name, folder):
    """Describe the static library made from one folder of src_c."""
    return name, {"sources": files(f"{folder}/*.c"), "cflags": FLAGS, "obj_deps": {"": HEADERS}}


def extension(source):
    """Describe the module made from one Cython file."""
    return Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["src_c", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=HEADERS + files("*/*.c"),
        extra_compile_args=FLAGS,
    )


setup(
    libraries=[library("cgrn_fitting", "fitting"), library("cgrn", "runtime")],
    ext_modules=cythonize(
        [extension(source) for source in files("**/*.pyx", root="cgrn")],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
)
