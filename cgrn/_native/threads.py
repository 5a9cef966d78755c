"""Runs ranges of rows on all cores. The only module that starts threads.

OpenMP is avoided because libgomp hangs after ``fork``. Rows never share a sum, so results do not
depend on the number of threads.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from cgrn._native.progress import Report, ignore, progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in kernel values, of about half a nanosecond each.
WORTH_SHARING = 400_000  # well above the cost of waking a thread
_LONGEST_RANGE = 20_000_000  # short enough for Ctrl-C to feel immediate
_WORTH_SHOWING = 1_000_000_000


def _count_threads() -> int:
    setting = os.environ.get("CGRN_NUM_THREADS")
    if not setting:
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not setting.strip().isdecimal() or int(setting) < 1:
        raise ValueError(f"CGRN_NUM_THREADS must be a positive whole number, not {setting!r}.")
    return int(setting)


N_THREADS = _count_threads()
_pool: ThreadPoolExecutor


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(N_THREADS - 1, 1), thread_name_prefix="cgrn")


_renew_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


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
    n_helpers = min(N_THREADS - 1, n_rows - 1, 2 * cost // WORTH_SHARING)
    # Several ranges a thread, so that one that starts late or is descheduled holds nobody up.
    share = max(n_rows // (8 * (n_helpers + 1)), WORTH_SHARING // (4 * row_cost))
    step = max(min(share, _LONGEST_RANGE // row_cost, longest), 1)
    starts = deque(range(0, n_rows, step))

    def work(report: Report = ignore) -> None:
        while True:
            try:
                start = starts.popleft()
            except IndexError:
                return
            task(start, min(start + step, n_rows))
            report(start)

    helpers: list[Future[None]] = []
    try:
        # Once the interpreter is shutting down the pool refuses work, and this thread does it all.
        with suppress(RuntimeError):
            helpers.extend(_pool.submit(work) for _ in range(n_helpers))
        with progress("evaluating", n_rows, show=cost > _WORTH_SHOWING) as report:
            work(report)
    finally:
        starts.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def for_each(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the results of a task on each item. Each should be long, and mostly without the GIL."""
    results: dict[int, Result] = {}

    def run(start: int, stop: int) -> None:
        results.update((i, task(items[i])) for i in range(start, stop))

    for_ranges(run, len(items), WORTH_SHARING, longest=1)
    return [results[i] for i in range(len(items))]
