"""The constants that decide how layered networks are trained, each with its reason.

``python -m benchmarks layers`` holds them: run it before and after changing one.
"""

from cgrn.tuned import LINE_PENALTIES as LINE_PENALTIES
from cgrn.tuned import SEARCH_GRID

# ---- Starting and resizing (weights.py) ----

UNIT_SPREAD = 0.4  # of a new unit's argument: nearly straight units end in better minima
FLAT_SPREAD = 0.01  # an input with less is not scaled up to that
SAMPLE_ROWS = 1024  # on which units are scaled and compared
DEPENDENT_UNITS = 1e-7  # units that are closer than this to dependent do not stand in for another

# ---- The objective (objective.py) ----

# The matrix only steers, so it may come from some of the rows. With 8 a parameter it steers badly.
GRAM_ROWS_PER_PARAMETER, LEAST_GRAM_ROWS = 16, 8192
SINGLE_RESIDUAL = 5e-3  # of y: while the residuals are larger, float32 steers as well, and sooner
SINGLE_ROUNDING, DOUBLE_ROUNDING = 3e-7, 1e-15  # of the diagonal: added, it hides the rounding
# Moving units fit more noise than Gauss and Newton's matrix shows. Priors this much stronger than
# the evidence asks lowered the test error on small tables by 8%.
PRIOR_STRENGTH = 2
EARLY_STEPS = 12  # the priors are estimated at every second of these, and every fourth after
MOST_PRIOR_CHANGE = 4  # in a precision at one estimate, which is made far from any minimum
# A prior on each precision, worth this many parameters of this size, lets a group that has been
# shrunk to nothing grow again.
HYPERPRIOR_COUNT, HYPERPRIOR_SIZE = 0.1, 0.01
# A step's work besides matrix products: by inputs squared times rows, by parameters cubed, by
# parameters times rows, and in Python. Timed by ``python -m benchmarks layers.steps``.
PAIR_WORK, FACTORING_WORK, PASS_WORK, FIXED_WORK = 30, 1, 150, 2e7

# ---- Descent (descent.py) ----

FIRST_DAMPING = 0.03  # of the sum of squares, which the damping follows as both fall
DAMPING_FACTORS = (3, 2)  # up and down; gentle, because each refused step costs a factorisation
STALL_STEPS, STALLED = 6, 0.85  # so many steps that leave this fraction of the objective
TOLERATED = 2  # times the least sum of squares: from a minimum any higher, go back to the best
PROGRESS = 0.98  # of the best error: a smaller gain does not renew the patience
LAWSON_POWER, SMALL_MISS = 0.3, 0.05  # smaller misses, beside the worst, all count alike
LEAST_EMPHASIS = 0.02  # of the mean, so that no row is forgotten

# ---- Choosing a shape (search.py, budget.py, outputs.py) ----

# Each about three times the work of the last. Depth gains more than width, and multiples of 8 fill
# the evaluator's registers. Each starts afresh, which ends lower than growing the one before.
SHAPES = ((2,), (4,), (8,), (8, 8), (16, 16), (16,) * 3, (24,) * 3, (32,) * 3, (48,) * 3)
PARAMETERS_PER_VALUE = 3  # at most: the priors hold that many in check
MOST_PARAMETERS = 10_000  # a step then takes ten seconds and gigabytes
# So many shapes in a row that do not lower the error end the search, but only after this one. It
# also gets a second start: steep if the error is still large, since gentle units find nothing in a
# wave; and otherwise with multiquadrics, which are several times better on some functions.
MISSES, FAIR_SHAPE, LARGE_ERROR = 2, (16, 16), 0.05
WORTHWHILE = 0.005  # of the error: the least gain that pays for a larger network, however sure
EXACT = 2 * SEARCH_GRID  # an error that the rounding of standardized rows would soon hide
ROUNDING_SHOWS = 30 * SEARCH_GRID  # an error below which the last steps see the rows unrounded
NO_RIDGE = 1e-10  # for a plane through exact data
FOLDS, HELD_OUT_FRACTION = 5, 0.1
HELD_OUT_ROWS = (300, 20_000)  # their RMS is known to 4%, and to 0.5%
# In typical weights. A pinned row must not set the scale of y and stiffen every step of the search,
# nor judge for all the other rows. The last steps, on all the rows, give it its weight.
TRIED_WEIGHTS, JUDGED_WEIGHTS = (0, 16), (0, 4)
TRIAL_ROWS_PER_PARAMETER, LEAST_TRIAL_ROWS = 64, 4096  # that a shape is tried on, of a larger table
FEWEST_STEPS = 40  # in which a shape shows its worth
# The most steps, and the patience: for a shape, which is then at its first minimum; for each start
# at the fair shape; and for the best candidate. Recovering from new units takes 25 or more.
TRIAL, LONG_TRIAL, FURTHER = (70, 25), (115, 50), (200, 60)
SMALL_ERROR = 1e-3  # below it, new units pay at long intervals, so the best gets all its steps
FINAL_STEPS = (2, 25)  # on all the rows
# The work of a whole fit, as `step_work` counts it: 12 seconds of one core. It grows with the rows
# beyond so many and with the cube root of the outputs, up to this factor.
WORK, WORK_ROWS, MOST_WORK_FACTOR = 1e12, 4096, 8
SEARCH_FRACTION, FURTHER_FRACTION = 0.7, 0.85  # of the work or time, by which each stage ends
NOISE_LIKE = 0.7  # an output's error that a larger shape leaves this much of is taken for noise
MOST_OUTPUT_SCALE = 100  # on the residuals of an exact output, beside those of a noisy one
COMPONENT_VALUES, LEAST_COMPONENT = 1 << 22, 1e-9  # that they are found on; of the largest
