"""Refusing a fit that cannot be held, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import psutil

from cgrn.errors import MemoryLimitError

_ALWAYS_FITS = 64 << 20  # bytes; asking the system takes longer than a small fit
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for cgroups of version 2 and 1: the limit, the usage, and a statistic's prefix.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def _room_in_cgroups() -> Iterator[int]:
    """Yield what each limit on this process's control group, or on one above it, leaves free.

    psutil sees only the machine, and Dask only the topmost group: a SLURM job's is far below that.
    """
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        own = PurePosixPath(path.lstrip("/"))
        for group in own, *own.parents:
            folder = _CGROUPS / controller / group
            with suppress(OSError, ValueError):  # hidden by a container, or "max"
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                # Cached files count as usage, but give way.
                yield room + sum(int(counts[f"{prefix}{s}_file"]) for s in ("active", "inactive"))


def available_memory() -> int:
    """Return the bytes that this process may still take, within its container or job."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def has_memory(n_bytes: int) -> bool:
    """Whether this much memory is available."""
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_memory()


def require_memory(n_bytes: int, task: str, remedy: str) -> None:
    """Raise MemoryError, with the remedy, unless this much memory is available."""
    if not has_memory(n_bytes):
        message = "{task} needs {needed:,.1f} GiB of memory, and {free:,.1f} GiB is available."
        sizes: Any = {"needed": n_bytes / 2**30, "free": available_memory() / 2**30}
        raise MemoryLimitError(message, [remedy], task=task, **sizes)
