"""The record of a search, which prints as a table."""

from typing import NamedTuple


class Trial(NamedTuple):
    """One model that was tried.

    Attributes
    ----------
    name : str
    error : float
        The RMS error on held-out rows, over the spread of y, both after any transform of y.
    cost : float
        Nominal nanoseconds a call, as `Network.cost`.
    weight : float
        Its part in the chosen network. The weights sum to 1.
    """

    name: str
    error: float
    cost: float
    weight: float


class Trials(tuple[Trial, ...]):
    """The models that were tried, in order."""

    __slots__ = ()

    @property
    def chosen(self) -> str:
        """The name of the winner, or the members of the blend with their weights."""
        members = sorted((one for one in self if one.weight), key=lambda one: -one.weight)
        if len(members) == 1:
            return members[0].name
        return " + ".join(f"{one.weight:.2f} {one.name}" for one in members)

    def __repr__(self) -> str:
        width = max(len(trial.name) for trial in self)
        lines = [f"{'model':{width}}  error / spread  ns a call  weight"]
        for name, error, cost, weight in self:
            share = f"{weight:.2f}" if weight else ""
            lines.append(f"{name:{width}}  {error:14.3g}  {cost:9,.0f}  {share:>6}".rstrip())
        return "\n".join(lines)
