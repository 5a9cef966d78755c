"""The effects of single inputs; and another model on their residuals, for the interactions."""

from dataclasses import replace
from functools import partial

from cgrn.data.observations import Observations
from cgrn.multipole.network import predictor
from cgrn.selection.additive import AdditiveFit
from cgrn.selection.blending import Parts, add_parts
from cgrn.selection.fitted import Fitted
from cgrn.selection.knots import AdditiveOptions, fit_in_span, refit_additive
from cgrn.selection.validation import cross_validate
from cgrn.training.auto.contest import Fitter, network_of


def _with_refit(parts: Parts, like: Fitted, rows: Observations, refit: Fitter) -> Fitted:
    held_out = partial(cross_validate, rows, lambda others: network_of(refit(others)))
    return like._replace(parts=parts, held_out=held_out, linear=None, refit=refit)


def fit_effects(rows: Observations) -> Fitted:
    """Return a sum of cubic splines, one for each input. Any gradients are not used."""
    fit, domain = fit_in_span(rows := replace(rows, gradients=None), AdditiveOptions("cubic"))

    def as_fitted(own: AdditiveFit, rows: Observations) -> Fitted:
        parts = (network := own.network()).polynomial, network.terms
        return _with_refit(parts, Fitted(parts, domain), rows, refit)

    def refit(others: Observations) -> Fitted:
        return as_fitted(refit_additive(fit, others), others)

    return as_fitted(fit, rows)


def fit_residuals(first: Fitted, fit_second: Fitter, rows: Observations) -> Fitted:
    """Return `first`, which was fitted to these rows, plus a fit to what it leaves of them.

    Its held-out predictions refit both. The second's own would not do: the first has seen each row.
    """
    left = rows.values - predictor(network_of(first))(rows.points)
    second = fit_second(replace(rows, values=left, gradients=None))

    def refit(others: Observations) -> Fitted:
        if not (first.refit and second.refit):
            raise ValueError("Both models must be able to refit.")
        return fit_residuals(first.refit(others), second.refit, others)

    return _with_refit(add_parts([first.parts, second.parts], [1, 1]), second, rows, refit)
