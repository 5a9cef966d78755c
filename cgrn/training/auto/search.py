"""Which models are tried, and in what order: from the cheapest, while they may still help.

Effort is counted in rows and steps, so without a time budget a seed gives one model.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cgrn._native.progress import counter
from cgrn.data.designs import find_levels
from cgrn.data.observations import Observations
from cgrn.data.sampling import set_far_rows_aside
from cgrn.data.sites import merge_sites
from cgrn.selection.fitted import Fitted
from cgrn.selection.length_scales import subsample
from cgrn.selection.linear_fit import LinearFit
from cgrn.training.auto import sizes
from cgrn.training.auto.additive import fit_effects, fit_residuals
from cgrn.training.auto.contest import Contest, Entry, Fitter, Limits, cost_of
from cgrn.training.auto.kernel_sums import solve_sum, tune_sum
from cgrn.training.auto.outputs import fit_apart, split_outputs
from cgrn.training.auto.planes import fit_plane
from cgrn.training.auto.tables import find_exact_table, fit_table
from cgrn.training.auto.trials import Trials
from cgrn.training.hyperbf.candidates import HyperBFOptions
from cgrn.training.hyperbf.fit import fit_hyperbf
from cgrn.training.layers.fit import fit_layers_to_rows
from cgrn.training.layers.search import Widths
from cgrn.tuned import MOST_MOVING, RIDGE_WIDTHS
from cgrn.tuned import auto as tuned
from cgrn.tuned import layers as tuned_layers

CELLS = "cubic cells", "quintic cells"
_SPLINES = {"thin_plate_spline": "thin-plate spline", "linear": "linear spline"}
_SPLINES |= {"cubic": "cubic spline"}


class Estimators(NamedTuple):
    """The default fits of other estimators. Each takes rows, and any options by keyword."""

    radial: Callable[..., Fitted]
    hyperbf: Callable[..., Fitted]


def fit_auto(
    rows: Observations, estimators: Estimators, limits: Limits, seed: int
) -> tuple[Fitted, Trials]:
    """Return the cheapest model or blend within chance of the best, and what was tried."""
    rows = replace(rows, numbers=rows.row_numbers(np.arange(len(rows))))
    rows, far = set_far_rows_aside(rows, RIDGE_WIDTHS)
    sites = merge_sites(rows, same_units=False, is_noisy=True)
    cells, is_settled = _fit_cells(rows, limits.for_terms)
    contest = Contest(rows, sites, limits, seed, may_split=not cells)
    # Far from every row, as a held-out group is, shrinking pays. Beside the rows it would not.
    may_shrink = sites.clusters is None
    contest.enter("mean", partial(fit_plane, is_level=True), may_shrink)
    contest.enter("line", fit_plane, may_shrink)
    for name, fitted in cells.items():
        contest.record(name, fitted, may_mix=False)
    has_evidence = rows.gradients is not None or sites.knows_its_sites
    if not is_settled and (len(sites) >= tuned.FEWEST_SITES or has_evidence):
        if cells:
            contest.crossings = find_levels(rows.points, list(range(rows.points.shape[1])))[1]
        with counter("choosing", "models") as show:
            _Search(contest, estimators, show).run()
    fitted, trials = contest.winner()
    if trials.chosen in CELLS and fitted.held_out:  # their errors are between nodes, not groups
        fitted.held_out().rows.groups = None
    left_out = far if fitted.left_out is None else np.union1d(far, fitted.left_out)
    return fitted._replace(left_out=left_out), trials


def _fit_cells(rows: Observations, max_cost: float) -> tuple[dict[str, Fitted], bool]:
    """Return the cells for an exact table on a grid, and whether nothing else need be tried."""
    if (table := find_exact_table(rows)) is None:
        return {}, False
    fits, has_jumps = fit_table(table)
    cells = {name: one for name, one in zip(CELLS, fits, strict=False) if cost_of(one) <= max_cost}
    return cells, bool(cells) and (has_jumps or len(table.sites) > tuned.UNRIVALLED_SITES)


class _Search:
    """Enters the models that suit the rows."""

    def __init__(
        self, contest: Contest, estimators: Estimators, show: Callable[[int, str], None]
    ) -> None:
        self._show = show
        self._contest, self._estimators, rows = contest, estimators, contest.training
        self._max_cost, self._has_gradients = contest.limits.for_terms, rows.gradients is not None
        self._most_centers = sizes.most_centers(rows, self._max_cost)
        self._affords_sites = self._most_centers >= min(len(rows), contest.n_sites)
        self._is_in_space = rows.points.shape[1] <= tuned.SPACE_INPUTS

    def run(self) -> None:
        """Try each kind in turn."""
        contest = self._contest
        additive = self._enter("additive", self._fit_additive)
        if self._is_in_space and self._affords_sites and not self._has_gradients:
            self._try_splines()
        is_beyond_layers = self._is_detailed() and not self._may_layers_win()
        if is_beyond_layers and contest.leader.name != _SPLINES["cubic"]:
            return  # a rough field, as on a survey: smoother kernels have already lost
        hyperbf = self._try_hyperbf()
        is_flat = contest.entries[:2][-1].error < tuned.NEARLY_FLAT * contest.least_error
        if self._is_clean() or not (is_beyond_layers or (is_flat and not contest.is_split)):
            self._try_layers()
        if self._affords_sites and (sets := split_outputs(contest.least_errors)):
            fitters = [partial(self._fit_hyperbf, "auto")] * len(sets)
            self._enter("HyperBF, outputs apart", partial(fit_apart, sets, fitters))
            if contest.is_split:  # those two searches have had the time of the rest
                return
        if not self._has_gradients and contest.is_close(hyperbf):
            self._try_kernel_sum(hyperbf and hyperbf.fitted.linear)
        if additive and contest.is_close(additive) and contest.rows.points.shape[1] > 1:
            self._try_residuals(additive)

    def _is_clean(self) -> bool:
        return self._contest.least_error < tuned.CLEAN_ERROR

    def _is_detailed(self) -> bool:
        """Whether a spline leads a large table by following its rows."""
        contest, best = self._contest, self._contest.leader
        if not (contest.is_split and best.name in _SPLINES.values()) or self._is_clean():
            return False
        return contest.misfit(best) < tuned.CLOSE_FIT * best.error

    def _may_layers_win(self) -> bool:
        """Whether a short training takes the lead: a sharp front looks rough to a spline too."""
        fit = partial(self._fit_layers, None, tuned.PILOT_WORK)
        return self._enter("layers, briefly", fit, may_mix=False) is self._contest.leader

    def _goes_on(self) -> bool:
        return self._contest.seconds_left > 0 and self._contest.least_error > 2 * tuned.EXACT_ERROR

    def _enter(self, name: str, fit: Fitter, may_mix: bool = True) -> Entry | None:
        if not self._goes_on():
            return None
        self._show(len(self._contest.entries), f"now {name}")
        return self._contest.enter(name, fit, may_mix)

    def _seconds(self, name: str) -> float:
        return tuned.TIME_SHARES[name] * max(self._contest.seconds_left, 1e-3)

    def _random(self) -> np.random.RandomState:
        return np.random.RandomState(self._contest.seed)

    def _fit_in_time(self, fit: Fitter, rows_per_second: float, rows: Observations) -> Fitted:
        """Fit what cannot be stopped: if time is short, to only some of the rows."""
        most = tuned.UNSTOPPABLE_SHARE * self._contest.seconds_left * rows_per_second
        if most >= len(rows) or not self._contest.is_split:
            return fit(rows)
        chosen = self._random().permutation(len(rows))[: max(int(most), tuned.FEWEST_SITES)]
        return fit(rows.take(np.sort(chosen)))._replace(refit=None)

    def _fit_additive(self, rows: Observations) -> Fitted:
        rate = tuned.ADDITIVE_NUMBERS_PER_SECOND / rows.points.shape[1]
        return self._fit_in_time(fit_effects, rate, rows)

    def _try_splines(self) -> None:
        """Enter splines with a centre at every site; of very many, only the best on a sample."""
        contest = self._contest
        if contest.n_sites <= 2 * tuned.PILOT_SITES or not self._goes_on():
            self._compare_splines(contest)
            return
        sites = merge_sites(contest.training, same_units=False, is_noisy=True)
        rows = sites.grouped().take(subsample(sites, tuned.PILOT_SITES, self._random())[0])
        pilot = Contest(rows, merge_sites(rows, False), contest.limits, contest.seed)
        self._enter_spline(contest, self._compare_splines(pilot))

    def _compare_splines(self, contest: Contest) -> str:
        """Enter the thin plate, a rougher kernel and, unless that is better, a smoother one."""
        errors: dict[str, float] = {}
        for kernel in _SPLINES:
            if kernel != "cubic" or errors["thin_plate_spline"] <= errors["linear"]:
                errors[kernel] = self._enter_spline(contest, kernel)
        return min(errors, key=errors.__getitem__)

    def _enter_spline(self, contest: Contest, kernel: str) -> float:
        radial = partial(self._estimators.radial, kernel=kernel, random_state=contest.seed)
        fit = partial(self._fit_in_time, radial, tuned.SPLINE_ROWS_PER_SECOND)
        self._show(len(self._contest.entries), f"now {_SPLINES[kernel]}")
        entry = contest.enter(_SPLINES[kernel], fit) if self._goes_on() else None
        return entry.error if entry else np.inf

    def _try_hyperbf(self) -> Entry | None:
        """Enter it with the centres that it wants, or with as many as the cost allows."""
        entry, count = None, min(self._most_centers, MOST_MOVING)
        if self._affords_sites or count == MOST_MOVING:
            entry = self._enter("HyperBF", partial(self._fit_hyperbf, "auto"))
        if count and not self._affords_sites and (entry is None or entry.cost > self._max_cost):
            entry = self._enter(f"HyperBF({count})", partial(self._fit_hyperbf, count))
        return entry

    def _fit_hyperbf(self, count: str | int, rows: Observations) -> Fitted:
        seconds, seed = self._seconds("HyperBF"), self._contest.seed
        budget = None if seconds == np.inf else seconds
        return self._estimators.hyperbf(rows, n_centers=count, max_time=budget, random_state=seed)

    def _try_layers(self) -> None:
        contest = self._contest
        n_values = contest.n_sites * (1 + self._has_gradients * contest.rows.points.shape[1])
        if n_values < tuned.FEWEST_LAYERED_SITES and self._affords_sites:
            return
        is_needed = self._is_clean() or not self._affords_sites
        work = tuned.CLEAN_WORK if is_needed else tuned.NOISY_WORK
        work = tuned.MOST_LAYERED_WORK if contest.is_split else work
        if widths := sizes.largest_layers(contest.training, self._max_cost):
            entry = self._enter("layers", partial(self._fit_layers, None, work))
            if entry and entry.cost > self._max_cost:
                self._enter(f"layers{widths}", partial(self._fit_layers, widths, work))

    def _fit_layers(self, widths: Widths | None, work: float, rows: Observations) -> Fitted:
        """Train with at most this many times the work that `LayeredNetwork` gives a small table."""
        usual = max(self._contest.n_sites / tuned_layers.WORK_ROWS, 1) * np.cbrt(len(rows.values.T))
        effort = min(work / min(usual, tuned_layers.MOST_WORK_FACTOR), 1)
        done = fit_layers_to_rows(rows, widths, self._random, self._seconds("layers"), effort)
        return Fitted(done.parts, done.domain, lambda: done.held_out)

    def _try_kernel_sum(self, guide: LinearFit | None) -> None:
        contest, d = self._contest, self._contest.rows.points.shape[1]
        is_dense = contest.n_sites <= tuned.MOST_DENSE_SITES
        has_room = contest.n_sites >= tuned.SITES_PER_PARAMETER * 2 * (1 + min(d, tuned.MOST_AXES))
        if not (has_room and self._affords_sites and (is_dense or not self._is_in_space)):
            return

        def fit(rows: Observations) -> Fitted:
            sites = merge_sites(rows, same_units=False, is_noisy=True, to_rounding=True)
            deadline = time.monotonic() + self._seconds("kernel sum")
            tuned_sum = tune_sum(sites, guide, contest.is_split, deadline)
            if not is_dense and tuned_sum.error > tuned.BLOCKS_MAY_LOSE * contest.least_error:
                raise ValueError("The sum of kernels is not worth solving.")
            most = np.sqrt(tuned.PAIRS_PER_SECOND * self._seconds("kernel sum"))
            most = np.clip(most, tuned.CROSS_VALIDATED_SITES, tuned.MOST_SUMMED_SITES)
            return solve_sum(tuned_sum, rows, int(most), contest.limits.deadline)

        self._enter("kernel sum", fit)

    def _try_residuals(self, additive: Entry) -> None:
        def fit_second(rows: Observations) -> Fitted:
            seconds = self._seconds("residuals")
            budget = None if seconds == np.inf else seconds
            options = HyperBFOptions(max_time=budget, random=self._random(), only_at_sites=True)
            return fit_hyperbf(rows, options).fitted()

        if self._affords_sites and not self._has_gradients:
            self._enter(
                "additive, then radial", partial(fit_residuals, additive.fitted, fit_second)
            )
