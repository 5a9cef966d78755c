"""Refusing a fit that cannot be held, before it starts."""

import psutil

_ALWAYS_FITS = 64 << 20  # bytes; asking the system takes longer than a small fit


def has_memory(n_bytes: int) -> bool:
    """Whether this much memory is available."""
    return n_bytes <= _ALWAYS_FITS or n_bytes <= psutil.virtual_memory().available


def require_memory(n_bytes: int, task: str, remedy: str) -> None:
    """Raise MemoryError, with the remedy, unless this much memory is available."""
    if not has_memory(n_bytes):
        raise MemoryError(
            f"{task} needs {n_bytes / 2**30:,.1f} GiB of memory, and "
            f"{psutil.virtual_memory().available / 2**30:,.1f} GiB is available. {remedy}"
        )
