"""How long a fit may go on."""

import time

import numpy as np

from cgrn._native.progress import Report
from cgrn.tuned import layers as tuned


class WorkBudget:
    """Work, as `step_work` counts it, so that a fit can be repeated; and the user's deadline.

    `deadline` is on the clock of `time.monotonic`, or infinite. `report` is given the fraction of
    the work that is spent. `effort` multiplies the usual amount of work.
    """

    def __init__(
        self, n_rows: int, n_outputs: int, deadline: float, report: Report, effort: float = 1
    ) -> None:
        factor = max(n_rows / tuned.WORK_ROWS, 1) * np.cbrt(n_outputs)
        self._total, self._spent = effort * tuned.WORK * min(factor, tuned.MOST_WORK_FACTOR), 0.0
        self._start, self._deadline, self._report = time.monotonic(), deadline, report

    def spend(self, work: float) -> None:
        """Note work that has been done."""
        self._spent += work
        by_time = (time.monotonic() - self._start) / max(self._deadline - self._start, 1e-9)
        self._report(min(max(self._spent / self._total, by_time), 1))

    def steps_left(self, fraction: float, work: float) -> int:
        """Return how many steps of this work fit before that fraction of the budget is spent."""
        is_late = time.monotonic() > self.time_at(fraction)
        return 0 if is_late else max(int((fraction * self._total - self._spent) / work), 0)

    def time_at(self, fraction: float) -> float:
        """Return the time at which that fraction of the budget is spent."""
        return self._start + fraction * (self._deadline - self._start)
