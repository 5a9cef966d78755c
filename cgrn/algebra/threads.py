"""Sharing the cores between our own threads and those of BLAS.

BLAS's workers spin while they wait. Between small calls they take the cores from our own threads,
and when another process wants a core, every call waits out a time slice: fits ran 20 times slower.

A limit is the whole process's with OpenBLAS on pthreads, and one thread's with MKL or OpenMP; and
from threadpoolctl 3.8, only the thread that set a process's limit can lift it. One rule is right
for all: a thread limits the libraries that it finds unlimited, and itself lifts what it set.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from math import prod

import numpy as np
from threadpoolctl import ThreadpoolController

from cgrn import tuned
from cgrn._native.progress import progress
from cgrn._native.threads import Item, Result, for_each
from cgrn._native.types import Array
from cgrn.algebra.arrays import blocks_of  # which also loads SciPy's BLAS, before it is looked for

_MOST_PARTIAL_SUMS = 8
_lock = threading.Lock()  # or a thread could take another's limit for the setting to restore
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas(is_wanted: bool = True) -> Iterator[None]:
    """Limit BLAS to one thread, if that is wanted. Also a decorator."""
    if not is_wanted:
        yield
        return
    limit, libraries = ExitStack(), _libraries().lib_controllers
    try:
        with _lock:
            if paths := [library.filepath for library in libraries if library.num_threads != 1]:
                limit.enter_context(_libraries().select(filepath=paths).limit(limits=1))
        yield
    finally:
        with _lock:
            limit.close()


def map_blocks(task: Callable[[Item], Result], blocks: Sequence[Item]) -> list[Result]:
    """Return the task's result for each block, from all cores, each with a serial BLAS."""
    if len(blocks) == 1:
        return [task(blocks[0])]
    with serial_blas():  # for the process; and again in each thread, where limits are a thread's
        return for_each(serial_blas()(task), blocks)


def sum_blocks(
    add: Callable[[slice, Array], None], blocks: list[slice], shape: tuple[int, ...], show: bool
) -> Array:
    """Return what ``add(rows, sums)`` adds to an array of this shape, over blocks of rows.

    Blocks take turns in a fixed number of partial sums, so threads do not change the result.
    """
    count = min(len(blocks), tuned.PARTIAL_SUM_NUMBERS // (prod(shape) + 1), _MOST_PARTIAL_SUMS)
    sums = np.zeros((max(count, 1), *shape))
    with progress("fitting", len(blocks), show=show) as report, serial_blas(count > 1):
        for wave in blocks_of(len(blocks), count):
            map_blocks(lambda job: add(*job), list(zip(blocks[wave], sums, strict=False)))
            report(wave.stop)
    return np.asarray(sums.sum(axis=0) if count > 1 else sums[0])
