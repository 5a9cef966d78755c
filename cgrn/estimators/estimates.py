"""`error_estimate_`, for every estimator."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cgrn._native.types import Array
from cgrn.data.designs import Crossing, find_levels
from cgrn.data.observations import Observations
from cgrn.errors import DataWarning, warn
from cgrn.model.kinds import Category, Kinds, Periodic, Sphere
from cgrn.selection.between_levels import error_between_levels
from cgrn.selection.validation import HeldOut

Lazy = Callable[[], HeldOut]
_STATE = "error_estimate_", "_estimate", "_pending", "_held_out", "_unseen", "_to_users_units"
_UNSEEN = (
    "{} has only two values, so the data cannot show the error between them.{} Add a third value "
    "or, if there is nothing in between, declare the input a category."
)


class ErrorEstimates:
    """Works out the error when it is first asked for. Goes before `PlainPickling`."""

    _by_output: Callable[[Array], float | Array]
    inputs_: Kinds
    _pending: Lazy | None = None
    _to_users_units: Callable[[HeldOut], HeldOut] | None = None
    _crossings: Sequence[Crossing] = ()
    _unseen: str | None = None  # an input between whose values the data shows nothing

    def _keep_estimate(
        self,
        rows: Observations,
        held_out: Lazy | None,
        to_users_units: Callable[[HeldOut], HeldOut] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        """Forget any earlier estimate. The `names` are those of the columns of the rows' points."""
        for name in _STATE:
            vars(self).pop(name, None)
        self._pending, self._to_users_units = held_out, to_users_units
        # A cosine or a category's code has no values in between to ask about.
        others = Periodic | Sphere | Category
        inputs = [j for j, kind in enumerate(self.inputs_) if not isinstance(kind, others)]
        if rows.gradients is not None:  # slopes show the course between levels
            inputs = [j for j in inputs if np.isnan(rows.gradients[:, :, j]).all()]
        column, self._crossings = find_levels(rows.points, inputs)
        if column is not None:
            self._unseen = f"Input {column if names is None else repr(str(names[column]))}"

    def _held_out_from_state(self) -> Lazy | None:
        """Return a way to the held-out predictions that needs only what a pickle keeps."""
        return None

    @cached_property
    def _held_out(self) -> HeldOut | None:
        """The held-out predictions, in the coordinates of the fit."""
        pending = self._pending or self._held_out_from_state()
        return pending() if pending else None

    def _held_out_in_users_units(self) -> HeldOut | None:
        held, convert = self._held_out, self._to_users_units
        return convert(held) if held and convert else held

    @cached_property
    def _estimate(self) -> tuple[Array, str]:
        check_is_fitted(self)
        unknown = np.full(np.prod(vars(self)["_output_shape"], dtype=int), np.nan)
        if (held := self._held_out_in_users_units()) is None:
            return unknown, "This model kept no held-out predictions. Fit it again."
        error = held.error()
        if self._unseen:
            is_known = error.size == 1 and error[0] >= 0
            known = f" At those values it is about {error[0]:.3g}." if is_known else ""
            return unknown, _UNSEEN.format(self._unseen, known)
        if not len(held.rows):
            return unknown, "There are too few distinct points to hold any out."
        note = f"Measured on {len(held.rows):,} held-out rows"
        if held.rows.groups is not None:
            count = len(np.unique(held.rows.groups))
            note += f", in {count:,} whole groups" if count > 1 else ", all of one group"
        if self._crossings and self._held_out and (network := vars(self).get("network_")):
            unseen = error_between_levels(network._bare, list(self._crossings))
            unseen, seen = (
                np.atleast_1d(self._by_output(e)) for e in (unseen, self._held_out.error())
            )
            # The held-out errors give the slope from the fit's units to the user's.
            error = np.hypot(
                error, unseen * np.divide(error, seen, out=1 + 0 * seen, where=seen > 0)
            )
            note += ", and on the fit's course between the levels of the design"
        return error, note + "."

    @cached_property
    def error_estimate_(self) -> float | Array:
        """The RMSE to expect at a new point in the region that the data covers, in units of y.

        It has shape (outputs,) after a 2-D y. The first use may cost as much as a few fits. It is
        NaN, with a warning, where the data cannot show the error.
        """
        error, note = self._estimate
        if np.isnan(error).all():
            warn(DataWarning("{note}", note=note))
        return self._by_output(error)

    @property
    def error_note_(self) -> str:
        """How `error_estimate_` was measured, or why it could not be."""
        return self._estimate[1]

    def __getstate__(self) -> dict[str, Any]:
        if self._pending and (self._to_users_units or not self._held_out_from_state()):
            _ = self._estimate
        state: dict[str, Any] = super().__getstate__()  # type: ignore[assignment]
        return {
            k: v for k, v in state.items() if k not in ("_pending", "_held_out", "_to_users_units")
        }
