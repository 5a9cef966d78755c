"""Refusing a fit that cannot be held, before it starts."""

import psutil

_ALWAYS_FITS = 64 << 20  # bytes; asking the system takes longer than a small fit


def require_memory(n_bytes: int, task: str, remedy: str) -> None:
    """Raise MemoryError, with the remedy, unless this much memory is available."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := psutil.virtual_memory().available):
        raise MemoryError(
            f"{task} needs {n_bytes / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is available. {remedy}"
        )
