"""Training networks of moving centres, and growing them while that pays."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg

from cgrn._native.matrices import distances, kernel_values
from cgrn._native.types import Array, Indices
from cgrn.fitting.algebra import product
from cgrn.fitting.data.scaled import ScaledSites
from cgrn.fitting.hyper.contest import PRICE_OF_SIZE, Batch, Candidate, Contest, Optimizer, Units
from cgrn.fitting.hyper.projection import solve_batch
from cgrn.model.kernels import Kernel

# A ridge far above what the fit needs stops centres from pairing up with huge opposite
# coefficients, and so speeds their search. It falls with the error, for data without noise.
_MOST_RIDGE, _LEAST_RIDGE, _RIDGE_OVER_LOSS = 1e-4, 1e-11, 0.1
_CHECKS, _PATIENCE = 15, 3


def _batches(n_rows: int, size: int, random: np.random.RandomState) -> Iterator[Indices]:
    while True:
        order = random.permutation(n_rows)
        yield from np.array_split(order, max(round(n_rows / size), 1))


def _ridge(loss: float) -> float:
    return float(np.clip(_RIDGE_OVER_LOSS * loss, _LEAST_RIDGE, _MOST_RIDGE))


def _errors(units: Units, batch: Batch, table: ScaledSites) -> Array:
    design = kernel_values(units.kernel, table.mapped(units.W), batch.centers)
    return product(design, batch.coefficients) - table.y


class Trainer:
    """Trains units on a contest's training rows, and enters them."""

    def __init__(self, contest: Contest, new_optimizer: Callable[[], Optimizer]) -> None:
        self.contest, self._new_optimizer = contest, new_optimizer

    def seed(self, kernel: Kernel, metric: str, count: int) -> Units:
        """Return centres at random sites, about half a kernel's width from their neighbours."""
        anchors = self.contest.table.x[::-1][:count].copy()
        gaps = np.sort(distances(anchors, anchors), axis=1)[:, min(count - 1, 2)]
        scale = 1 if metric == "fixed" else 0.6 / (np.median(gaps) or 1)
        return Units(kernel, metric, scale * np.eye(anchors.shape[1]), anchors, 0 * anchors)

    def _run(
        self, units: Units, table: ScaledSites, effort: float, pace: float = 1
    ) -> Iterator[tuple[Units, Batch]]:
        """Yield the units now and then, as the steps shorten to nothing."""
        optimizer, loss = self._new_optimizer(), 1.0
        n_steps = max(int(effort * optimizer.n_steps), 1)
        batches = _batches(len(table.x), max(1024, 4 * len(units.anchors)), self.contest.random)
        for step, rows in zip(range(n_steps + 1), batches, strict=False):
            batch = solve_batch(units, table.take(rows), _ridge(loss))
            is_last = step == n_steps or self.contest.seconds_left < 0
            if is_last or step % -(-n_steps // _CHECKS) == 0:
                yield units, batch
            if is_last:
                return
            loss = float(np.square(batch.residuals).mean())
            size = linalg.norm(units.W)
            length = pace * min((step + 1) / 10, 1, 2 * (1 - step / n_steps))
            units = optimizer.step(units, batch, length)
            if not units.kernel.has_width and units.metric != "fixed":
                # A spline has no scale to learn, and the ridge would drive its own up for ever.
                shrink = size / linalg.norm(units.W)
                units = replace(units, W=shrink * units.W, offsets=shrink * units.offsets)

    def train(self, stage: str, start: Units, effort: float = 1) -> Candidate[Units]:
        """Enter the best units along a run, which stops early if the held-out error turns up."""
        held_out, best, least, strikes = self.contest.held_out, start, np.inf, 0
        for units, batch in self._run(start, self.contest.training, effort):
            loss = held_out.loss(_errors(units, batch, held_out))
            # A batch's coefficients add some noise of their own, so later units win near ties.
            if loss < 1.01 * least:
                best = units
            strikes = strikes + 1 if loss > 1.1 * least and best is not start else 0
            least = min(least, loss)
            if strikes == _PATIENCE:
                break
        errors = _errors(best, self._solve(best, least), held_out)
        return self.contest.enter(stage, best, len(best.anchors), errors)

    def _solve(self, units: Units, loss: float) -> Batch:
        """Solve on enough rows for the coefficients to add little to the error."""
        n_rows = max(20_000_000 // len(units.anchors), 4 * len(units.anchors))
        return solve_batch(units, self.contest.training.part(0, n_rows), _ridge(loss))

    def enlarged(self, units: Units, loss: float, count: int) -> Units:
        """Return the units with more centres, drawn where the error is."""
        batch = self._solve(units, loss)
        chances = np.square(batch.residuals).mean(axis=1) + 1e-30
        chances = np.minimum(chances, np.quantile(chances, 0.99)) + 0.1 * chances.mean()
        n_new = count - len(units.anchors)
        rows = self.contest.random.choice(
            len(chances), n_new, replace=n_new > len(chances), p=chances / chances.sum()
        )
        offsets = np.pad(units.offsets, [(0, n_new), (0, 0)])
        return replace(
            units, anchors=np.vstack([units.anchors, batch.table.x[rows]]), offsets=offsets
        )

    def grown(self, candidate: Candidate[Units], count: int, effort: float = 1) -> Candidate[Units]:
        """Enter the candidate again with this many centres, and more steps if they are cheap."""
        units = self.enlarged(candidate.model, candidate.loss, count)
        return self.train("growing", units, effort * np.clip(512 / count, 1, 3))

    def grow_while_it_pays(self, candidate: Candidate[Units], most: int) -> Candidate[Units]:
        """Return the best size, doubling until two gains in a row do not cover their price."""
        best = latest = candidate
        while (
            2 * latest.n_centers <= min(most, 4 * best.n_centers) and self.contest.seconds_left > 0
        ):
            latest = self.grown(latest, 2 * latest.n_centers)
            if (
                latest.loss * PRICE_OF_SIZE ** np.log2(latest.n_centers / best.n_centers)
                < best.loss
            ):
                best = latest
        return best

    def polished(self, candidate: Candidate[Units]) -> Candidate[Units]:
        """Return the candidate after a short, gentle run in which the held-out rows take part."""
        if (
            candidate.n_centers * 30 < len(self.contest.training.x) // 2
            or self.contest.seconds_left < 0
        ):
            return candidate
        *_, (units, _) = self._run(candidate.model, self.contest.table, 0.15, 0.3)
        return replace(candidate, model=units)


def evident_rank(units: Units) -> int | None:
    """Return how many directions a full metric stretches far more than the rest, if some are."""
    lengths = linalg.svdvals(units.W)
    drops = lengths[1:] / lengths[:-1]
    return (
        int(drops.argmin()) + 1 if units.metric == "full" and drops.min(initial=1) < 0.5 else None
    )


def narrowed(units: Units, rank: int) -> Units:
    """Return the units in the directions that their metric stretches most."""
    left = linalg.svd(units.W)[0][:, :rank]
    return replace(units, W=product(left.T, units.W), offsets=product(units.offsets, left))
