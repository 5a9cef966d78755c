"""The optional dependencies, and the error for one that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = {
    "cli": ("polars", "fastexcel", "xlsxwriter"),
    "dask": ("dask", "distributed"),
    "grid": ("xarray",),
    "numba": ("numba", "llvmlite"),
    "plot": ("matplotlib",),
}


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Surround the imports of an extra's packages, so that a missing one names its remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _PACKAGES[extra]:
            raise
        raise ModuleNotFoundError(
            f"This needs {package}, which comes with cgrn's `{extra}` extra. "
            f'In the clone of cgrn, run: pip install ".[{extra}]"',
            name=package,
        ) from None
