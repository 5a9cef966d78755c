"""Runs ranges of rows on all cores. The only module that starts threads.

OpenMP is avoided because libgomp hangs after ``fork``. Rows never share a sum, so results do not
depend on the number of threads.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from cgrn._native.progress import Report, ignore, progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in kernel values, of about half a nanosecond each.
WORTH_SHARING = 400_000  # well above the cost of waking a thread
_LONGEST_RANGE = 20_000_000  # short enough for Ctrl-C to feel immediate
_WORTH_SHOWING = 1_000_000_000


def _read_setting() -> int | None:
    setting = os.environ.get("CGRN_NUM_THREADS")
    if setting and (not setting.strip().isdecimal() or int(setting) < 1):
        raise ValueError(f"CGRN_NUM_THREADS must be a positive whole number, not {setting!r}.")
    return int(setting) if setting else None


_SETTING = _read_setting()
# True within a task that already shares the cores, which then keeps its own ranges to itself.
_is_sharing = ContextVar("is_sharing", default=False)


@cache
def n_threads() -> int:
    """Return CGRN_NUM_THREADS, or else the cores that this process may use.

    joblib and Dask give each worker its part of those through OMP_NUM_THREADS, a list whose first
    entry is for the outermost loop. joblib knows of affinity masks and containers' CPU quotas.
    """
    if _SETTING:
        return _SETTING
    part = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    try:
        from joblib import cpu_count  # slow to import, so not before there is work to share
    except RuntimeError:  # the interpreter is shutting down, and would start no thread
        return 1
    cores: int = cpu_count()
    return min(cores, int(part) or cores) if part.isdecimal() else cores


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(n_threads() - 1, 1), thread_name_prefix="cgrn")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def for_ranges(
    task: Callable[[int, int], None], n_rows: int, row_cost: int, longest: int = 8192
) -> None:
    """Call ``task(start, stop)`` on ranges of at most `longest` rows that cover `n_rows`.

    The task should release the GIL. `row_cost` is its work per row, in kernel values.
    """
    cost = n_rows * row_cost
    if cost < WORTH_SHARING and n_rows <= longest:
        task(0, n_rows)
        return
    n_helpers = min(n_threads() - 1, n_rows - 1, 2 * cost // WORTH_SHARING)
    if _is_sharing.get():
        n_helpers = 0
    # Several ranges a thread, so that one that starts late or is descheduled holds nobody up.
    share = max(n_rows // (8 * (n_helpers + 1)), WORTH_SHARING // (4 * row_cost))
    step = max(min(share, _LONGEST_RANGE // row_cost, longest), 1)
    starts = iter(range(0, n_rows, step))  # the GIL hands each start to one thread

    def work(report: Report = ignore) -> None:
        token = _is_sharing.set(_is_sharing.get() or n_helpers > 0)
        try:
            while (start := next(starts, None)) is not None:
                task(start, min(start + step, n_rows))
                report(start)
        finally:
            _is_sharing.reset(token)

    helpers: list[Future[None]] = []
    try:
        # Once the interpreter is shutting down the pool refuses work, and this thread does it all.
        with suppress(RuntimeError):
            helpers.extend(_pool().submit(work) for _ in range(n_helpers))
        with progress("evaluating", n_rows, show=cost > _WORTH_SHOWING) as report:
            work(report)
    finally:
        deque(starts, maxlen=0)  # after an error or Ctrl-C, leave the helpers nothing
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def for_each(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the results of a task on each item. It should be long, and release the GIL."""
    if len(items) == 1:
        return [task(items[0])]
    results: dict[int, Result] = {}

    def run(start: int, stop: int) -> None:
        results.update((i, task(items[i])) for i in range(start, stop))

    for_ranges(run, len(items), WORTH_SHARING, longest=1)
    return [results[i] for i in range(len(items))]
