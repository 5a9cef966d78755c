"""Builds the C libraries and the Cython modules over them. Metadata is in pyproject.toml."""

import shutil
import struct
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def files(pattern, root="src_c"):
    """Return the matching paths, in a fixed order."""
    return sorted(path.as_posix() for path in Path(root).glob(pattern))


# These follow the user's CFLAGS, and so override them. Fast math, which is icx's default, would
# break the rounding in exp and every test for NaN. Debugging information for the inlined vector
# code would be most of the wheel, and of every program linked with it.
UNIX_FLAGS = ["-O3", "-g0", "-std=c11", "-fno-fast-math", "-fno-math-errno"]
# Under setuptools' /GL, only the very compiler that made cgrn.lib could link it.
MSVC_FLAGS = ["/O2", "/GL-", "/std:c11", "/fp:precise"]
FLAGS = MSVC_FLAGS if sys.platform == "win32" else UNIX_FLAGS
# The runtime writes its vectors out. -O3 would also vectorise its short loops over inputs, which
# slows each call and multiplies the code.
RUNTIME_FLAGS = ["-O2" if flag == "-O3" else flag for flag in FLAGS]
# Linked with any of these, a module would flush subnormals to zero in the whole process.
FLUSHING_FLAGS = {
    "-Ofast",
    "-ffast-math",
    "-funsafe-math-optimizations",
    "-ffp-model=fast",
    "-ffp-model=aggressive",
    "-mdaz-ftz",
}
HEADERS = files("**/*.h")


def library(name, folder, flags):
    """Describe the static library made from one folder of src_c."""
    return name, {"sources": files(f"{folder}/**/*.c"), "cflags": flags, "obj_deps": {"": HEADERS}}


def extension(source):
    """Describe the module made from one Cython file."""
    return Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["src_c", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=HEADERS + files("**/*.c"),
        extra_compile_args=FLAGS,
    )


class BuildWithRuntime(build_ext):
    """Also installs the C runtime in the package, where cgrn/_native/installed.py looks for it."""

    def build_extensions(self):
        """Link without the flags that would change the arithmetic of other libraries."""
        if command := getattr(self.compiler, "linker_so", None):
            self.compiler.linker_so = [word for word in command if word not in FLUSHING_FLAGS]
        super().build_extensions()

    def run(self):
        """Build the modules, then copy beside them: into the wheel, or an editable checkout."""
        super().run()
        clib = self.get_finalized_command("build_clib")
        contents = {
            "include": ["src_c/runtime/cgrn.h", "src_c/bindings/cgrn.f90"],
            "lib": [Path(clib.build_clib, self.compiler.library_filename("cgrn"))],
            "lib/cmake/cgrn": ["src_c/bindings/cgrnConfig.cmake"],
        }
        prefix = Path(self.get_ext_fullpath("cgrn.cython_api")).with_name("_runtime")
        shutil.rmtree(prefix, ignore_errors=True)
        for folder, sources in contents.items():
            (prefix / folder).mkdir(parents=True)
            for source in sources:
                shutil.copy(source, prefix / folder)
        for folder in "export", "runtime", "vector":
            shutil.copytree(Path("src_c", folder), prefix / "src" / folder)
        script = Path("src_c/bindings/cgrnConfigVersion.cmake.in").read_text(encoding="utf-8")
        script = script.replace("@VERSION@", self.distribution.get_version())
        script = script.replace("@POINTER_SIZE@", str(struct.calcsize("P")))
        (prefix / "lib/cmake/cgrn/cgrnConfigVersion.cmake").write_text(script, encoding="utf-8")


setup(
    cmdclass={"build_ext": BuildWithRuntime},
    options={"build_ext": {"parallel": True}},
    libraries=[
        library("cgrn_fitting", "fitting", FLAGS),
        library("cgrn", "runtime", RUNTIME_FLAGS),
    ],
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
