"""The constants of `AutoNetwork`, each with its reason.

``python -m benchmarks regression`` holds them: run it before and after changing one.
"""

# ---- Blending (selection/blending.py) ----

MOST_MEMBERS, LEAST_WEIGHT = 4, 0.05  # more members, or lighter ones, gain nothing that shows
# Of the error. A cheaper model is taken if it loses less than the first; or less than a standard
# error and than the second for each halving of the cost, since a few rows prove very little.
NEGLIGIBLE_LOSS, PRICE_OF_HALVING = 0.005, 0.005
EXACT_ERROR = 1e-11  # of the spread: smaller errors are rounding, and count as equal

# ---- Held-out rows (contest.py) ----

# Up to so many sites, each model is fitted to them all and cross-validated. A tenth of more is
# enough to judge by, and so are 4,000 rows that are not in groups: paired errors to about 0.5%.
CROSS_VALIDATED_SITES, SITES_OVER_HELD_OUT, MOST_HELD_OUT = 4000, 10, 4000
SEARCH_TIME = 0.8  # of `max_time`; the rest is for fitting the winners to all the rows

# ---- What is tried (search.py) ----

FEWEST_SITES = 5  # with fewer, held-out errors are too few to prefer anything to a line
SPACE_INPUTS = 3  # up to which splines need no width, and take linear time
PILOT_SITES = 30_000  # on which the spline is chosen, of more than twice as many
# A model with this many times the error of the best is no start for another, nor part of a blend.
HOPELESS = 1.5
# A spline that misses its own rows by less than this part of its error at new ones spends a degree
# of freedom on every third row: thousands, which no compact model has. It is measured on so many.
CLOSE_FIT, CHECKED_ROWS = 0.7, 500
# Outputs whose errors differ by the first factor are also fitted apart. In the choice, each counts
# relative to its own least error, but by no more than the second factor above another.
UNLIKE_ERRORS, MOST_OUTPUT_SCALE = 5, 30
NEARLY_FLAT = 1.03  # a line's error over the best: layers then find nothing in a small table
# Of the spread. Below this error the data is nearly exact, and layers may gain digits.
CLEAN_ERROR = 0.02
FEWEST_LAYERED_SITES = 200  # on fewer, a centre at every site is severalfold more accurate
# Of a `LayeredNetwork`'s work, on a cross-validated table that is noisy, and one that is clean. The
# whole search then takes under 15 s of two cores on 2,000 rows.
NOISY_WORK, CLEAN_WORK = 0.15, 0.8
PILOT_WORK = 0.15  # times that of a small table: a first look at whether layers can beat a spline
MOST_LAYERED_WORK = 6  # times that of a small table, which is about a minute
# Of the time that is left, for each search that can be stopped.
TIME_SHARES = {"HyperBF": 0.4, "kernel sum": 0.5, "layers": 0.7, "residuals": 0.6}
# Fits that cannot be stopped get as many rows as a slow machine would fit in that share.
SPLINE_ROWS_PER_SECOND, ADDITIVE_NUMBERS_PER_SECOND, UNSTOPPABLE_SHARE = 10_000, 300_000, 0.25

# ---- Sums of kernels (kernel_sums.py) ----

FIRST_WEIGHTS = (1.0, 0.2)  # of the smooth kernel and the rough one
FIRST_RADIUS = 0.7  # of the data, in kernel widths
MOST_AXES = 24  # of the rough kernel, each of which costs a pass over the matrix
SITES_PER_PARAMETER = 8  # with fewer, one kernel does as well
# On each log scale and weight, in units of minus twice a log likelihood; and the likelihood's part
# of the score. From 1.5 to 4, and from 0.2 to 0.5, the errors on seven small tables differ by 1%.
SCALE_PRIOR, LIKELIHOOD_WEIGHT = 2.0, 0.25
TUNING_LIMITS = (8.0, 2e-5, 30)  # see `minimize_score`
# Sites in a block, and blocks: of a cross-validated table, and of a larger one.
FEW_BLOCKS, MANY_BLOCKS = (1000, 2), (600, 10)
NEGLIGIBLE_SUMMAND = 0.002  # of the error within blocks: a kernel that gains less is dropped
MOST_DENSE_SITES, MOST_SUMMED_SITES = 6000, 50_000  # a second to factor; and a second a step
BLOCKS_MAY_LOSE = 2  # times the best error: all the sites together do better than blocks
# Of sites, in all the steps of a first solve, and of one that starts from it: together under a
# minute of one core.
SOLVED_PAIRS = (1.5e10, 8e9)
PAIRS_PER_SECOND = 1e7  # of sites, for all the steps of a solve on a slow machine

# ---- Conjugate gradients in many dimensions (solvers/vecchia.py) ----

FIRST_SITES, LEVEL_GROWTH = 1000, 1.5  # factored whole; and from each level of sites to the next
GROUP_SITES, GROUP_NEIGHBORS = 128, 512  # a factor of their sum takes a few milliseconds
# Of the error that the fit is expected to have: a residual this small adds 0.5% to it.
SOLVED_RESIDUAL, MOST_STEPS = 0.1, 20

# ---- Tables on a grid (tables.py, bases/cells_tables.py) ----

# The orders of two differences, each scaled to keep the size of noise. The samples are exact if the
# second is under this fraction of the first, or under that of the spread: six digits were printed.
DIFFERENCE_ORDERS, FALLING_DIFFERENCES, PRINTED_ROUNDING = (4, 6), 0.3, 3e-6
# The part of a grid's nodes that must have a row. The others get the values that minimise
# differences of the first order; the second checks them. Together they may add so many times a
# cubic spline's error, which is still far less than that of any model for scattered points.
FILLED_NODES, FILLING_ORDERS, FILL_OVER_SPLINE = 0.9, (6, 8), 10
FINEST_DIFFERENCES = 1e-9  # of the printed rounding: smaller ones are those of float64
UNRIVALLED_SITES = 1000  # above which no other model is tried on an exact table
# A second difference this many times the median of so many around it marks a jump or a kink. A
# peak or a front that is two cells wide stays below that.
JUMP_RATIO, JUMP_WINDOW = 12, 11
