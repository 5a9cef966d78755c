"""The constants that decide results or switch methods, each with its reason.

Those marked "timed" come from ``python -m benchmarks calibrate.NAME``, which times both
sides of the value here. The others follow from float64 or from the reason given, and are held by
``python -m benchmarks corpus``: run it before and after changing one. Sizes of blocks, which decide
neither, stand beside their loops. `layers`, `cells` and `approximation` hold those of their names.
"""

# ---- Rows and sites (data) ----

MERGE_RADIUS = 2e-8  # 1e-8 of the extent, in coordinates from -1 to 1: r^2 is then rounding
ISOLATION = 30  # times its width, from a site to any other point; log-spaced decades have 9
AGREEMENT = 1e-6  # of their range: values this close are one reading, as after float32
COPY_RADIUS, MOST_COPIES = 3e-4, 4  # a row written with four decimals, a few times over
COPY_ISOLATION, MOSTLY_COPIES = 4, 0.75  # times its gap, with no other site; of the candidates
TALLY_VALUES, TALLY_ROWS = 1.2, 2  # distinct rows for each site, and for each level of y
THIN = 1e-6  # of the extent: a direction this thin is rounding, even in float32
LEAST_ROUNDING = 1e-4  # of half the extent: one this thin may be, as four decimals then rescaled
COARSEST_ROUNDING = 1e-3  # of the extent: coarser steps are levels that were meant
FINE_LEVELS = 100  # steps of its last decimal, in a column that nobody typed as levels
# Times eps times the largest coordinate: the error that computing a point may leave.
COMPUTED_ROUNDINGS = 256
# To keep a direction that may be rounding: the error with it over that without, if it is tilted
# (searches differ by 20% by chance), and if it is an input; and the least n log(their squares'
# ratio), a chi-square of p < 0.001.
TILTED_HELPS, INPUT_HELPS, SIGNIFICANT_GAIN = 0.7, 0.99, 12
COMPARABLE_UNITS = 1e4  # axes whose extents differ by more have no angle between them
ALIKE_SPREADS = 1.25  # axes this alike give the same fit, standardized or not
# Searches see data on this grid: hundreds of stochastic steps would blow rounding up.
SEARCH_GRID = 2.0**-20
# In typical weights. Beyond these a row is as good as absent or pinned, and only adds rounding.
WEIGHTS_FOR_SCORES, HEAVIEST_IN_LEAST_SQUARES, HEAVIEST_IN_ADDITIVE = (1e-8, 1e4), 1e8, 1e6
TYPICAL_WEIGHT = 0.9  # a quantile, which neither a few pins nor many faint rows move
TAIL, LEAST_LEVELS = 0.05, 6  # of the distinct values, at each end; and the fewest with a bulk
UNRESOLVABLE_WIDTHS = 1e5  # of the bulk: further out, float64 cannot resolve the other rows
RIDGE_WIDTHS = 300  # further out, a row would set the scale of every ridge
UNPREDICTABLE_WIDTHS = 3  # further out, its error would decide every comparison
# What one process takes of a Dask table, whole or as a sample: 64 MiB.
LOADED_NUMBERS, SAMPLE_NUMBERS, SAMPLE_ROWS = 1 << 23, 1 << 23, 100_000
KEPT_NUMBERS = 1 << 20  # of a table in memory, for errors and bars: 8 MiB
SAMPLED_THINNESS = 0.01  # of the widest spread: across that, the outermost rows are sampled too
COPY_DEVIATIONS = 6  # standard errors, by which the hashes must show that rows repeat

# ---- Accepting and retrying a solve (solvers) ----

# Residuals, over the spread of y. Past the default a model no longer fits its own data. The lenient
# one is `RBFInterpolator`'s, so that what SciPy can fit is not refused.
DEFAULT_TOL, LENIENT_TOL = 1e-5, 1e-4
SATISFYING_MISFIT = 1e-7  # above it, LU is worth trying even within the tolerance
# The residual that iteration goes on to; and that it accepts, where rounding is coarse.
ITERATION_TOL, COARSEST_TOL = 1e-9, 1e-3
FALLBACK_TOL = 1e-8  # that iteration must reach, if a dense solve could be had instead
FEW_ROUNDINGS = 8  # a residual within so many of its own rounding counts as none
SMOOTHING_FLOOR = 2e-16  # of the size of M: its rounding, and so as good as no smoothing
# The most tenfold increases of a diagonal: usually; and where a solve must not fail.
RETRY_DECADES, JITTER_DECADES = 5, 14
ROUNDING_REACH = 1e6  # floors: a solve that fails with more smoothing does not fail from rounding
# A chosen smoothing within so many times the floor reflects rounding, not noise.
ROUNDING_MARGINS = {"width": 10, "spline": 1000, "iterative": 2}
FORCED_SMOOTHING = 11  # times the chosen one: raised by more than one tenfold retry
MOST_LOST = 0.01  # of the spread, that smoothing forced by rounding may take
LEAST_FREEDOM = 1e-10  # one less a leverage: any less is rounding
PINV_CUTOFF = 1e-15  # of the design's norm, as in the memo
# The most refinement steps; and the largest rounding / least eigenvalue that they can cure.
MOST_REFINEMENTS, REFINABLE = 6, 0.1
# A correction this small beside the residual changes its square by 1 in 10,000.
NEGLIGIBLE_CORRECTION = 0.01
LOCAL_JITTER = 1e-14  # of the kernel's size, for a neighbourhood that does not solve
CHECKED_NEIGHBORS, CHECKED_SITES = 2000, 256  # summed exactly, as checks that cost next to nothing
FLAT_NEIGHBORHOOD = 1e-3  # of its radius
# The square of the kernel's growth, from the neighbours to a query: more costs kriging its digits.
REMOTE_GROWTH = 1e4
WIDTHS_PER_EXTENT = 100  # kernel widths or neighbourhoods, that count as the extent when merging

# ---- Switching methods ----

# Timed: iterative. By dimension, the sites at which iteration is as fast as a dense solve, for one
# output of a thin plate; then how that moves for each further dimension if the smoothing is chosen,
# for an analytic interpolant (which seldom converges), for other smooth kernels, and in three
# dimensions for each power of r; and what a further output adds to iteration.
BREAK_EVEN_SITES = {1: 1300, 2: 1500, 3: 2000}
BREAK_EVEN_IF_CHOSEN, BREAK_EVEN_IF_ANALYTIC, BREAK_EVEN_IF_SMOOTH = 1 / 4, 3, 1.3
BREAK_EVEN_BY_POWER, COST_OF_AN_OUTPUT = 1 / 7, 1 / 2
LEAST_ITERATED_SITES, MOST_ITERATED_DEGREE = 200, 4  # fewer are one small fit; more do not screen
MOST_SITES_RETRIED = 40_000  # on which a dense solve is worth waiting for, if iteration fails
# With a dense fallback, the steps are max(first * `ProblemSize.advantage`, second): a quarter of
# that solve's time, and enough for any spline.
STEPS_BY_ADVANTAGE, LEAST_BUDGET = 4, 60
MOST_FACTORED_SITES = 12_000  # for a matrix that nobody asked for: a gigabyte, and some seconds
WHITENED_SUMS_WORK = 1e9  # timed: whitening. Sites x centres^2, from which whitening the sums pays
MOST_BATCHED_NEIGHBORS = 256  # timed: neighbors. Larger fits leave the cache when side by side
UPDATED_RANK = 128  # timed: relevance. Dimensions, above which distances are updated
LARGEST_ROWWISE_MAP = 64 * 64  # entries of W: more leave the first cache, so BLAS applies them
LARGEST_SYMMETRIC_PRODUCT = 1000  # centres: with more, sharing whole rows repays the threads
SERIAL_BLAS_SIZE = 1000  # timed: threads. The order of a matrix, below which BLAS's do not pay
PART_WORK, MOST_PARTS = 6_000_000, 4  # timed: parts. Rows x columns^2, that repay a thread
PARTIAL_SUM_NUMBERS = 1 << 24  # in all the partial sums of a pass: 128 MiB
SLOW_FLOPS = 1e10  # a second: for guessing whether a long solve fits in `max_time`

# ---- Iteration ----

MOST_STEPS, RESTARTS, STALLED_STEPS = 300, 4, 25  # the last, without halving the residual
# The preconditioner turns rough errors in a residual into far larger smooth ones, the more so for a
# smoother kernel. So sums are up to this much finer than the residual that is wanted.
MOST_SUM_MARGIN = 256
# Sums are also this much finer than the present residual, and are halved for each step that stalls.
SUM_OVER_STEP, MOST_SUM_HALVINGS = 32, 8
# Of the goal: where steps and restarts stop, short of it; and from where a restart cannot help.
STEP_GOAL, RESTART_GOAL, HOPELESS = 0.8, 0.9, 100
# Timed: preconditioner. By dimension, the neighbours that predict a site, and more for each order
# of the kernel, since a smoother one is screened less by each.
NEIGHBORS = {1: (12, 2), 2: (28, 16), 3: (80, 16)}
ANCHORS = 8  # the coarsest sites join every neighbourhood, which keeps one along a line solvable
TREND_NEIGHBORS = 24  # bins, that give the local trend within one
THIN_SLAB = 0.1  # of the widest direction
BEND_IN_A_BIN = 6.0  # the variance of the function's bend, in that of the bin's mean noise
SPARSE_BOX = 64  # sites, in a box that is left as single sites if each alone would bend
FEW_BINS = 0.9  # of the sites: more are not worth the work of binning
# Of the coefficients, for a score: that sums keep; that steps go on to; and that is accepted.
SCORE_ACCURACY, SCORE_GOAL, SCORE_TOL = 3e-4, 3e-3, 3e-2
# Hutchinson's estimator: signs in all, for 1%; the most vectors for a score; and those for the dof.
TRACE_SIGNS, MOST_TRACE_VECTORS, DOF_TRACE_VECTORS = 40_000, 7, 16
# Smoothing shows in the scores once 1 - leverage reaches the first, at this quantile of the sites.
NOTICEABLE_SMOOTHING, ONSET_QUANTILE = 0.1, 0.99

# ---- Smoothing, widths and centres (selection) ----

# Choices lie on grids, which rounding cannot nudge. That of the smoothing runs from its floor to
# where only the polynomial is left.
STEPS_PER_DECADE, ITERATED_STEPS_PER_DECADE, DECADES, STEPS_PER_OCTAVE = 64, 8, 19, 8
# Added to a score per grid step, so that ties go to less smoothing and wider kernels.
SMOOTHING_TILT, WIDTH_TILT = 1e-8, 2e-6
PRICE_OF_A_DECADE = CLEARLY_BETTER = 2.0  # Akaike's, for one more parameter
FLATTEST_OCTAVE, FLATTEST_AVERAGE_OCTAVE = -6, -4  # the kernel is then a polynomial, or a constant
# A quantile of the gaps between sites, the most widths in it, and the least gap that is believed.
NARROWEST_FIT, NARROWEST_AVERAGE = (0.25, 4, 1e-6), (0.1, 32, 1e-12)
SITES_OVER_SAMPLE = 4  # so that a dozen scores cost less than the fit
WIDTH_SITES, METRIC_SITES, THETA_SITES = (400, 2000), (300, 2000), 500  # of subsamples
PATCHES, SAMPLE_OVER_PATCHES = 4, 3  # dense patches hold a third of a subsample
MOST_SCORED_OUTPUTS = 64  # more would not change a choice that they share
INTERPOLATION_MISFIT = 1e-6  # a width that misses by more is too flat for `smoothing=0`
NARROWINGS = (1.0, 1.4, 2.0, 2.8, 4.0, 8.0, 16.0)  # of a width too flat for all the sites
# For `adjust_width`: (sites per centre, fewest sites); and its range, in powers of 2.
ADJUSTING_SITES, ADJUSTING_OCTAVES = (3, 3000), (-8, 8)
AVERAGING_PAIRS, LEAST_AVERAGING_SITES = 1 << 24, 500  # that one width of a kernel average costs
HEAVIEST_IN_AVERAGES = 3  # typical weights: one heavy row must not choose that width
SITES_PER_MEAN, LEAST_CLUSTERED, LLOYD_STEPS = 12, 3000, 6  # enough to spread centres evenly
CLUSTERING_GRID = 2.0**-24  # of the extent, so that rounding moves no point to another cluster
GREEDY_GROWTH, GREEDY_CANDIDATES = 1.15, (40, 1000)  # from fit to fit; for each centre, and more
FIRST_SMOOTHING, TUNED_SMOOTHING_RANGE = 0.01, (1e-12, 1e3)  # for L-BFGS, on standardized data
ROWS_PER_TUNED_PARAMETER, LEAST_LIKELIHOOD_WEIGHT = 40, 0.1  # at which the two scores weigh alike
# Errors below this leave the choice to the likelihood. On a grid they can come from a kernel that
# predicts a site along its own line, and reaches no other.
EXACT_LOO_ERROR = 1e-3
THETA_PRIOR, THETA_LIMITS = 0.02, (14.0, 1e-6, 41)  # on each log weight: see `minimize_score`
SCREENED_SITES, STEEP = 1000, 10  # below which only a steep pair starts a search for overshoot
SUSPECTS = (100, 16)  # one site in the first number is checked, up to the second
CLOSE_PAIR = (20, 12)  # times nearer to each other than to so many other sites
OVERSHOOT = 0.5  # of the range of the values, beyond either end of it

# ---- Additive networks ----

FIRST_KNOTS, MOST_KNOTS, KNOTS_IN_ALL = (5, 20), 160, 2000  # the last bounds the equations
# The fraction of a knot's place that is by rank. The first guess is that the function varies
# evenly; but even knots miss detail where the data crowds, and quantiles leave a tail to one piece.
FIRST_BY_RANK, LATER_BY_RANK = 0.1, 0.4
ROWS_PER_KNOT = 2  # at least, over all the components
KEPT_LEVELS, CLOSEST_KNOTS = 2048, 1e-8  # to place knots by; and of their range
BINS_PER_KNOT, PATTERN_DEVIATIONS = 3, 4  # by which a chi-square must exceed its mean
LEAST_PILOT_ROWS, ROWS_OVER_PILOT, MERGED_ROWS = 12_000, 16, 2000  # see `_rows_and_pilot`
WIDTHS_PER_SPACING = {"gaussian": 1 / 1.5, "sigmoid": 2}  # so that neighbours overlap
FLATTEST_SPLINE, FLATTEST_GAUSSIANS = 1e-13, 1e-9  # of a penalty's largest root, or eigenvalue
# Of the diagonal. The first settles what collinear inputs or too few rows leave open, and the
# second keeps nearly collinear inputs from huge opposite slopes.
ADDITIVE_JITTER, SLOPE_JITTER = 1e-12, 1e-7
LOG_SMOOTHING_RANGE = (-14, 10)  # about the logs of the diagonal: from none to a straight line
# The last is the largest multiple of the plain update, and the largest step in log smoothing.
MOST_REML_STEPS, SETTLED_DOF, REML_STRIDES = 100, 0.01, (16, 3)
REML_INFLATION, LEAST_RESIDUAL_DOF = 2, 0.1  # Akaike's price for each smoothing; and a guard
LEVEL_VARIANCE, NEARLY_EXACT_VARIANCE = 0.05, 1e-4  # its change in two steps; and of that of y

# ---- Searches on held-out rows (training) ----

MOST_SEARCHED_ROWS, MOST_HELD_OUT = 100_000, 10_000  # which know an error to about 1%
ROWS_OVER_HELD_OUT, FEW_ROWS_OVER_HELD_OUT, FEW_HELD_OUT = 10, 5, 300  # a fifth, of a small table
LEAST_HELD_OUT, MARGIN_ROOT_ROWS, MOST_STANDARD_ERRORS = 20, 15, 2  # see `candidates.better`
SEARCH_CHOICES, MOST_LOG_OPTIMISM = 5, 3  # that the held-out rows make; a cap for a handful of rows
PATIENCE = 3  # checks or sizes in a row that do not help
LEAST_BATCH = 1024  # rows: fewer would be mostly overhead

# ---- HyperBF ----

PRICE_OF_DOUBLING = 1.02  # what a model of half the size may add to the mean squared error
FIRST_CENTERS, ROWS_PER_CENTER, MOST_MOVING = 64, 8, 1024  # the last is about a microsecond a call
FIRST_SPACING, FIRST_RADIUS = 0.6, 0.5  # in kernel widths: between centres, and of the data
GRADIENT_STEPS, RANDOM_SWEEPS, STEPS_PER_VISIT = 300, 100, 30  # in a run of effort 1
# Multiples of a run's steps. The last is that multiple, and the longest step.
SCREENING_EFFORT, ROUND_EFFORT, POLISHING = 0.6, 0.25, (0.15, 0.3)
CHEAP_CENTERS, MOST_EFFORT = 512, 3  # fewer centres take longer runs in the same time
WARM_UP_STEPS, CHECKS_PER_RUN, ADAM_RATES = 10, 15, (0.2, 0.01)  # one less Adam's betas
CENTER_RATE, METRIC_RATE, FULL_METRIC_ROOT_RANK = 0.06, 0.025, 5  # in widths; and of W itself
DRAW_CAP, DRAW_FLOOR = 0.99, 0.1  # on the odds of a new centre: a quantile, and of their mean
NEAR_TIE, CLEAR_RISE = 1.01, 1.1  # of the least loss: a batch's coefficients add noise of their own
# The last needs no polish.
BATCH_ROWS_PER_CENTER, SOLVED_ENTRIES, PLENTIFUL_ROWS = 4, 20_000_000, 60
# A ridge far above what the fit needs stops centres from pairing up with huge opposite
# coefficients, and so speeds their search. It falls with the error, for data without noise.
PENALTY_OVER_LOSS, PENALTY_RANGE = 0.1, (1e-11, 1e-4)
SINGLE_PRECISION_PENALTY = 3e-5  # from which float32 is precise enough for the normal matrix
RANK_GAP = 0.5  # from one singular value of W to the next
# Sites in a block: to compare leave-one-out errors, to screen kernels, to tune, and with no split.
BLOCK_SITES, SMALL_BLOCK, LARGE_BLOCK, UNSPLIT_SITES = 2000, 400, 1000, 700
# In units of minus twice a log likelihood, on a log scale or an entry of a change to W.
METRIC_PRIORS = {"fixed": 0.0, "scalar": 0.1, "diagonal": 0.5, "full": 10.0}
METRIC_LIMITS = (8.0, 5e-5)  # see `minimize_score`
# With fewer, one width for all competes; with more, a trend.
ROWS_PER_SCALE, ROWS_PER_SLOPE = 40, 50
TREND_BONUS, ROOM_FOR_TREND = 1.02, (5, 10)  # it extrapolates better; sites a centre, and a slope
POLYNOMIAL_SITES = 300  # a kernel whose polynomial takes half of so many is not tuned in blocks
MOVING_WINS_SITES, MOVING_WINS_LOSS = 4000, 1e-4  # above both, so many centres do best by moving
EXACT_MAY_WIN, GREEDY_MAY_WIN = 2, 0.8  # the loss within blocks, over that of moving centres
MOST_GREEDY, GREEDY_WORK, THINNING_GROWTH = 4096, 1.5e11, 2.0  # centres; and sites x centres^2
GREEDY_FLOPS = 5  # for each site and centre^2, over all the greedy fits
# Of the error, at so many probes. A model that departs by the first has about 1% more of it.
SAME_DEPARTURE, HARMLESS_DEPARTURE, DEPARTURE_POINTS = 0.15, 0.25, 1000
RELEVANCE_PAIRS = (2000, 200_000)  # the most, and the most times the inputs

# ---- Ridge networks ----

PROFILE_GAUSSIANS = (10, 2.5, 1.35)  # in a search: their count, their reach, and the factor on s
# Precisions, times the noise variance, that keep scarce data from huge or sharp ridges.
COEFFICIENT_PRIOR, DIRECTION_PRIOR, FIRST_NOISE = 0.1, 0.1, 1e-3
LEAST_PENALTY, PROJECTION_JITTER = 1e-11, 1e-9  # of a normal matrix's largest entry; and its trace
NOISE_DRIFT = 2  # the factor by which the noise variance may move before the priors follow it
SINGLE_PRECISION_NOISE = 0.01  # a variance, above which float32 steers as well
RIDGE_GROWTH, MOST_PARAMETERS = 1.3, 1500  # from count to count; a step then takes a second
RIDGE_STARTS, LOG_STEEPNESS = 48, (-0.7, 1.4)  # random directions; of a unit, over the spread of s
HESSIAN_STARTS, HERMITE_RANGE = 4, (-3, 3)  # directions; and spreads, so that no tail decides
CHECKING_ROWS, CHECKING_STEPS = 1000, 2  # more rows, and steps on them, before a count is scored
# Most rows only average the noise, so a nearly exact fit needs few.
ROWS_PER_PARAMETER, EXACT_ROWS_PER_PARAMETER, POLISHING_ROWS = 20, 4, 60
NEARLY_EXACT, EXACT_LOSS = 0.02**2, 1e-10  # mean squares; the final profiles resolve no less
# Rows x parameters^2: of a step, below which several starts are followed up, and above which a
# nearly exact search is cut short; then times the steps, for growing and polishing such a fit.
CHEAP_STEP, COSTLY_STEP, EXACT_GROWTH_WORK, EXACT_POLISHING_WORK = 400_000, 2e8, 4e9, 1e10
MOST_TRIES, GROWTH_STEPS, POLISHING_STEPS = 6, (6, 30), 100  # steps for one start, and for several
GROWTH_GAIN, POLISHING_GAIN = 3e-3, 1e-3  # of the objective, for a step to be followed by another
# Of the held-out loss, for more ridges; and in a search cut short.
REQUIRED_LOSS_RATIOS = 0.99, 0.7
LINE_PENALTIES = (-2, 3, 11)  # powers of ten, and their number
PROBED_SITES, RIDGE_PROBES, PROBE_CORNERS = 2048, (256, 512), 5  # the nearest take brute force
MOST_TREND_TERMS, TREND_CUTOFF = 100, 1e-2  # a term that a design barely shows is dropped
SITES_PER_TREND_TERM = 1.5  # with fewer, the trend is a plane
PROBE_WEIGHTS = (0.1, 1.0)  # of all the probes together, beside the samples; tried in turn
# Of the output's spread; and of the deviation before. One that the samples ask for keeps about
# 1 / (1 + the probes' weight) of its size.
HARMLESS_DEVIATION, REQUIRED_DEVIATION_RATIO = 1e-3, 0.8
