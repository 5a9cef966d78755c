"""Keeping BLAS on the calling thread, for stretches of many small calls.

BLAS's workers spin while they wait. Between small calls they take the cores from our own threads,
and when another process wants a core, every call waits out a time slice: fits ran 20 times slower.

A limit is the whole process's with OpenBLAS on pthreads, and one thread's with MKL or OpenMP; and
from threadpoolctl 3.8, only the thread that set a process's limit can lift it. One rule is right
for all: a thread limits the libraries that it finds unlimited, and itself lifts what it set.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

import scipy.linalg  # noqa: F401  (loads the library that is to be limited)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()  # or a thread could take another's limit for the setting to restore
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread. Also a decorator."""
    limit, libraries = ExitStack(), _libraries()
    try:
        with _lock:
            paths = [one.filepath for one in libraries.lib_controllers if one.num_threads != 1]
            if paths:
                limit.enter_context(libraries.select(filepath=paths).limit(limits=1))
        yield
    finally:
        with _lock:
            limit.close()


def serial_if(is_small: bool) -> AbstractContextManager[None]:
    """Limit BLAS to one thread, or leave it be."""
    return serial_blas() if is_small else nullcontext()
