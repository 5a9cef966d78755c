"""Training networks of moving centres, and growing them while that pays."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from cgrn import tuned
from cgrn._native.matrices import distances
from cgrn._native.types import Array, Indices
from cgrn.algebra.arrays import apply_map, product
from cgrn.algebra.threads import serial_blas
from cgrn.bases.kernels import kernel_values
from cgrn.data.observations import Observations
from cgrn.model.kernels import Kernel
from cgrn.solvers.normal import PenalizedSolution
from cgrn.training.hyperbf.candidates import Candidate, Comparison, MovingCenters, price_of_size
from cgrn.training.hyperbf.levels import Band
from cgrn.training.hyperbf.optimizers import GradientSteps, RandomSteps, solve_batch

Moving = Candidate[MovingCenters]


def _batches(n_rows: int, size: int, random: np.random.RandomState) -> Iterator[Indices]:
    while True:
        yield from np.array_split(random.permutation(n_rows), max(round(n_rows / size), 1))


def _ridge(loss: float) -> float:
    return float(np.clip(tuned.PENALTY_OVER_LOSS * loss, *tuned.PENALTY_RANGE))


def _values(model: MovingCenters, c: Array, points: Array) -> Array:
    return product(kernel_values(model.kernel, apply_map(model.W, points), model.centers), c)


def _errors(model: MovingCenters, c: Array, rows: Observations) -> Array:
    return _values(model, c, rows.points) - rows.values


class Trainer:
    """Trains models on a comparison's training rows, and records them."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self._options = comparison, comparison.options
        levels = comparison.levels
        self._band = Band(levels, comparison.training.points) if levels.coarse else None

    def seed(self, kernel: Kernel, metric: str, count: int) -> MovingCenters:
        """Return centres at random sites, about half a kernel's width from their neighbours."""
        anchors = self.comparison.rows.points[self.comparison.shuffled[::-1][:count]]
        gaps = np.sort(distances(anchors, anchors), axis=1)[:, min(count - 1, 2)]
        scale = 1 if metric == "fixed" else tuned.FIRST_SPACING / (np.median(gaps) or 1)
        return MovingCenters(kernel, metric, scale * np.eye(anchors.shape[1]), anchors, 0 * anchors)

    def _run(
        self, model: MovingCenters, rows: Observations, effort: float, longest: float = 1
    ) -> Iterator[tuple[MovingCenters, Array]]:
        """Yield the model and its coefficients now and then, as the steps shorten to nothing."""
        moves, random, loss = self._options.move_centers, self._options.random, 1.0
        is_random = self._options.optimizer == "random_step"
        optimizer = RandomSteps(moves, random) if is_random else GradientSteps(moves)
        n_steps = max(int(effort * optimizer.n_steps), 1)
        size = max(tuned.LEAST_BATCH, tuned.BATCH_ROWS_PER_CENTER * len(model.anchors))
        for step, chosen in enumerate(_batches(len(rows), size, random)):
            batch = solve_batch(model, rows.take(chosen), _ridge(loss))
            is_last = step == n_steps or not self.comparison.has_time()
            if is_last or step % -(-n_steps // tuned.CHECKS_PER_RUN) == 0:
                yield model, batch.c
            if is_last:
                return
            loss, before = float(np.square(batch.residuals).mean()), linalg.norm(model.W)
            length = longest * min((step + 1) / tuned.WARM_UP_STEPS, 1, 2 * (1 - step / n_steps))
            model = optimizer.step(model, batch, length)
            if not model.kernel.has_width and model.metric != "fixed":
                # A spline has no scale to learn, and the ridge would drive its own up for ever.
                shrink = before / linalg.norm(model.W)
                model = model._replace(W=shrink * model.W, offsets=shrink * model.offsets)

    def train(self, stage: str, start: MovingCenters, effort: float = 1) -> Moving:
        """Record the best model along a run, which stops early if the held-out error turns up."""
        held_out, best, least, rises = self.comparison.held_out, start, np.inf, 0
        for model, c in self._run(start, self.comparison.training, effort):
            loss = held_out.mean_square(_errors(model, c, held_out))
            best = model if loss < tuned.NEAR_TIE * least else best
            rises = rises + 1 if loss > tuned.CLEAR_RISE * least and best is not start else 0
            least = min(least, loss)
            if rises == tuned.PATIENCE:
                break
        errors, excess = _errors(best, c := self._solve(best, least).c, held_out), 0.0
        if band := self._band:
            excess, _ = band.excess(_values(best, c, band.points))
        return self.comparison.record(stage, best, len(best.anchors), errors, excess=excess)

    def _solve(self, model: MovingCenters, loss: float) -> PenalizedSolution:
        """Solve on enough rows for the coefficients to add little to the error."""
        m = len(model.anchors)
        n_rows = max(tuned.SOLVED_ENTRIES // m, tuned.BATCH_ROWS_PER_CENTER * m)
        return solve_batch(model, self.comparison.training.take(slice(n_rows)), _ridge(loss))

    def grown(self, candidate: Moving, count: int, effort: float = 1) -> Moving:
        """Train it again with more centres, drawn where the error is; for longer, if cheap."""
        model, n_new = candidate.model, count - candidate.n_centers
        odds = np.square(self._solve(model, candidate.loss).residuals).mean(axis=1) + 1e-30
        # No few rows may take all the draws, and none is barred.
        odds = np.minimum(odds, np.quantile(odds, tuned.DRAW_CAP)) + tuned.DRAW_FLOOR * odds.mean()
        rows = self._options.random.choice(len(odds), n_new, n_new > len(odds), odds / odds.sum())
        anchors = np.vstack([model.anchors, self.comparison.training.points[rows]])
        model = model._replace(anchors=anchors, offsets=np.pad(model.offsets, [(0, n_new), (0, 0)]))
        cheapness = np.clip(tuned.CHEAP_CENTERS / count, 1, tuned.MOST_EFFORT)
        return self.train("growing", model, effort * cheapness)

    def grow_while_it_pays(self, best: Moving, most: int) -> Moving:
        """Return the best size, doubling until two gains in a row do not cover their price."""
        latest = best
        while 2 * latest.n_centers <= min(most, 4 * best.n_centers) and self.comparison.has_time():
            latest = self.grown(latest, 2 * latest.n_centers)
            best = latest if latest.loss * price_of_size(latest, best) < best.loss else best
        return best

    def narrowed(self, candidate: Moving, rank: int, effort: float = 1) -> Moving:
        """Train it again in the directions that its metric stretches most."""
        model, left = candidate.model, linalg.svd(candidate.model.W)[0][:, :rank]
        model = model._replace(W=product(left.T, model.W), offsets=product(model.offsets, left))
        return self.train("narrowing", model, effort)

    @serial_blas()
    def polished(self, candidate: Moving) -> Moving:
        """Return the candidate after a short, gentle run in which the held-out rows take part."""
        is_plentiful = len(self.comparison.training) > tuned.PLENTIFUL_ROWS * candidate.n_centers
        if is_plentiful or not self.comparison.has_time():
            return candidate
        *_, (model, _) = self._run(candidate.model, self.comparison.rows, *tuned.POLISHING)
        return candidate._replace(model=model)
