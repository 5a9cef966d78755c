"""One model on the residuals of another: interactions, after the effects of single inputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cgrn.data.observations import Observations
from cgrn.model.network import Network
from cgrn.multipole.network import predictor
from cgrn.selection.blending import add_parts
from cgrn.selection.fitted import Fitted
from cgrn.selection.validation import HeldOut, cross_validate

Fitter = Callable[[Observations], Fitted]


def fit_residuals(first: Fitted, fit_second: Fitter, rows: Observations) -> Fitted:
    """Return `first`, which was fitted to these rows, plus a fit to what it leaves of them.

    Its held-out predictions refit both. The second's own would not do: the first has seen each row.
    """
    left = rows.values - predictor(Network(*first.parts, first.domain))(rows.points)
    second = fit_second(replace(rows, values=left, gradients=None))

    def refit(others: Observations) -> Fitted:
        if not (first.refit and second.refit):
            raise ValueError("Both models must be able to refit.")
        return fit_residuals(first.refit(others), second.refit, others)

    def held_out(rows: Observations) -> HeldOut:
        return cross_validate(rows, lambda others: Network(*refit(others).parts, first.domain))

    parts = add_parts([first.parts, second.parts], [1, 1])
    return Fitted(parts, first.domain, partial(held_out, rows), None, refit, second.left_out)
