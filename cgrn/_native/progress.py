"""Progress bars for long work. They appear only on a terminal, and only after a second."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Report = Callable[[float], object]


def ignore(done: float) -> None:
    """Report to nobody."""


_SILENT = nullcontext(ignore)


@contextmanager
def _bar(label: str, total: float) -> Iterator[Report]:
    from tqdm import tqdm

    layout = "cgrn: {desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(
        desc=label, total=total, bar_format=layout, delay=1, leave=False, disable=None
    ) as bar:
        yield lambda done: bar.update(done - bar.n)


def progress(label: str, total: float, *, show: bool) -> AbstractContextManager[Report]:
    """Give a function to call with the amount done so far.

    Making a bar costs more than a small fit, so callers say whether the work could be long.
    """
    return _bar(label, total) if show else _SILENT


@contextmanager
def counter(label: str, unit: str) -> Iterator[Callable[[int, str], None]]:
    """For work of unknown length, give a function to call with the count so far and a remark."""
    from tqdm import tqdm

    layout = f"cgrn: {label}, {{n:,}} {unit} in {{elapsed}}{{postfix}}"
    with tqdm(bar_format=layout, delay=1, leave=False, disable=None, miniters=0) as line:

        def show(count: int, remark: str) -> None:
            line.set_postfix_str(remark, refresh=False)
            line.update(count - line.n)

        yield show
