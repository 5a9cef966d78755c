"""Keeping BLAS on the calling thread, for stretches of many small calls.

BLAS's workers spin while they wait. Between small calls they take the cores from our own threads,
and when another process wants a core, every call waits out a time slice: fits ran 20 times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

import scipy.linalg  # noqa: F401  (loads the library that is to be limited)
from threadpoolctl import ThreadpoolController

# The limit is the process's, so fits on several threads share one: the last to leave lifts it.
_lock, _limit, _n_inside = threading.Lock(), ExitStack(), 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread. Also a decorator."""
    global _n_inside
    with _lock:
        if not _n_inside:
            _limit.enter_context(_libraries().limit(limits=1))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if not _n_inside:
                _limit.close()


def serial_if(is_small: bool) -> AbstractContextManager[None]:
    """Limit BLAS to one thread, or leave it be."""
    return serial_blas() if is_small else nullcontext()
