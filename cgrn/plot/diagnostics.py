"""How good a model is, and what it has learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from cgrn.model.angles import nearest
from cgrn.model.kinds import Periodic
from cgrn.plot.canvas import LITERAL, dots, label, one_panel
from cgrn.plot.scales import set_scale, tick_logarithms
from cgrn.plot.subject import Subject, predictions

_MOST_BARS = 20


def predicted_against_actual(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    output: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predictions at X against y. Only rows that the fit has not seen show its error.

    The model may be anything with `predict`, such as a pipeline. By default, `output` is the one
    that a series y is named after, or else the first.
    """
    subject, predicted = predictions(model, X, output, y)
    actual = subject.read_values(y, len(predicted))
    if isinstance(subject.kind, Periodic):  # in the turn nearest to each actual value
        predicted = actual + nearest(predicted - actual, subject.kind.period)
    errors = (predicted - actual)[np.isfinite(predicted)]
    if not len(errors):
        raise ValueError("The model gives NaN at every row: they are all outside its domain.")
    ax = one_panel(ax)
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color="0.6", linewidth=1)
    dots(ax, actual, predicted)
    if subject.kind == "log" and actual.min() > 0:
        for side in "xy":
            set_scale(ax, side, "log", *ends)
    limits = (min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1]))
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    label(ax, f"actual {subject.name}", f"predicted {subject.name}")
    rms, lost = np.hypot.reduce(errors) / np.sqrt(len(errors)), len(actual) - len(errors)
    title = f"RMS error {abs(rms):.3g} on these {len(errors):,} rows"
    ax.set_title(title + f"; {lost:,} more give NaN" * (lost > 0), fontsize="medium")
    return ax


def relevance(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a `HyperBF`'s `relevance_` as bars, the largest first. Past 20, the rest share one."""
    shares, inputs = _learned(model, "relevance_"), Subject(model).inputs
    order = np.argsort(-shares, kind="stable")
    first, rest = order[:_MOST_BARS], order[_MOST_BARS:]
    names, lengths = [inputs[j] for j in first], list(shares[first])
    if len(rest):
        names.append(f"the other {len(rest)}")
        lengths.append(shares[rest].sum())
    ax = one_panel(ax)
    ax.bar_label(ax.barh(range(len(names)), lengths), fmt="{:.1%}", padding=3)
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.15)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel("share of the change in the predictions")
    return ax


def error_against_centers(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each model in a `HyperBF`'s `history_`, and a line through the best up to each size."""
    steps = sorted((step.n_centers, step.error) for step in _learned(model, "history_"))
    sizes, errors = np.array(steps).T
    ax = one_panel(ax)
    (best,) = ax.step(
        sizes, np.minimum.accumulate(errors), where="post", label="best up to this size"
    )
    ax.plot(sizes, errors, "o", color=best.get_color(), alpha=0.6, label="models tried")
    ax.axvline(model.n_centers_, color="0.4", linestyle="--", label=f"kept: {model.n_centers_:,}")
    ax.set_xscale("log")
    tick_logarithms(ax.xaxis)
    if errors.min() > 0:
        # On a narrower scale, the luck of the held-out rows would look like a difference.
        ax.set(yscale="log", ylim=(errors.min() / 1.3, max(1.3 * errors.max(), 4 * errors.min())))
        tick_logarithms(ax.yaxis)
    label(ax, "centres", "held-out RMS error / spread of y")
    ax.legend()
    return ax


def _learned(model: Any, attribute: str) -> Any:
    if not hasattr(model, attribute):
        raise ValueError(f"This plot needs the `{attribute}` of a fitted HyperBF.")
    return getattr(model, attribute)
