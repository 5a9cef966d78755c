"""The constants of fits with gradients as data, each with its reason.

``python -m benchmarks gradients`` holds them: run it before and after changing one.
"""

# ---- Gradients at sites (data/gradients.py) ----

SPANNING_SITES = 16  # for each column, whose directions join the span: enough for a curved one
USUAL_SLOPE = 0.9  # the quantile of their sizes that a few failed runs do not move
# Times both the usual slope and the spread of y over that of x: one such slope would take the
# weight of its whole column, and describes too small a place to be fitted.
UNRESOLVABLE_SLOPE = 100

# ---- The likelihood (selection/gradients: likelihood.py, processes.py) ----

# Standard deviations, times root 2: of a log scale or an entry of a change to W; and of log noise.
METRIC_PRIORS, NOISE_PRIOR = {"scalar": 2, "diagonal": 1, "full": 0.2}, 5
NOISE_RANGE = (1e-12, 1e12)  # of the signal's variance: the least is above the matrix's rounding
LEAST_FORM = 1e-12  # for values that a plane fits
TUNING_LIMITS = (6.0, 1e-4)  # see `minimize_score`
TUNING_ROUNDS = ((3, 12), (6, 12), (4, 12))  # steps of the noise, and then of the metric
# Near interpolation the fixed point takes short steps: this much more of each is taken, in logs.
OVERSHOOT, SETTLED_NOISE = 0.5, 2e-3  # and the least gain for an equation, to go on
FIRST_NOISE, FIRST_RADII = 1e-5, (0.2, 0.8, 3.2, 12.8)  # nearly exact; and in kernel widths
# A first scale is this power of how much its slope varies. It would be 1 for a true Gaussian
# process, but a weak input of a real function bends more than its size suggests.
BEND_POWER, LEAST_LENGTH, WILD_SLOPE = 0.7, 1e-3, 10
# (Equations, blocks): a score of the first takes 30 ms. Larger data tunes the winner on the second.
SCREENING_BLOCKS, FINAL_BLOCKS, VALUES_IN_A_BLOCK = (750, 1), (1200, 2), 300
MOST_TUNED_OUTPUTS = 64  # more would not change a metric that they share
SPARE_VALUES = 5  # beyond the inputs: with fewer, the values alone can say nothing of the metric
PRICE_OF_MIXING = 2  # Akaike's, for each entry of a full metric
TRIED_PROCESSES = 2  # the likelihood misjudges a kernel that does not suit the function
EQUATIONS_PER_SLOPE = 6  # from which HyperBF has a trend

# ---- Centres and weights (satellites.py, trials.py, search.py) ----

# In kernel widths. A rough kernel needs its satellites close: at the least reach, as a fraction of
# the gap to the next site, the fit is within 10% of that with true derivatives.
REACHES, LEAST_REACH = (0, 0.3, 1), 0.1
THINNEST_FRAME = 1e-9  # of the longest direction: the kernel does not see a shorter one
LEAST_SMOOTHING = 100  # floors: any less, and one minus a leverage is mostly rounding
EXACT_ERROR = 1e-7  # of the spread: smaller errors are alike
POOLED_DEVIATIONS = 1  # standard errors of a log variance, by which a column leans to the others
WEIGHT_RANGE = (1e-18, 1e8)  # on a slope: from noise beside exact values, to the reverse
SCORED_SITES = 256  # that are held out in turn: their RMS error is known to 5%
# The first is as cheap as the likelihood. The last, and equations x centres^2, take half a minute.
FIRST_CENTERS, MOST_CENTERS, FINAL_WORK = 750, 4096, 7e11
LAST_GROWTH = 2.8  # a last step of under 1.4 times would cost much and tell little
# A trial takes so many equations for each centre, or as many as this work allows; and past the
# last, which is a second, a layout is tried only once.
EQUATIONS_PER_CENTER, TRIAL_WORK, MOST_TRIAL_WORK = 5, 2e9, 2e10
LEAST_GAIN, GAIN_OF_DOUBLING = 0.01, 0.05  # in the log error: for a change, and for more centres
CLEARLY_WORSE = 1.25  # times the error of the values: two standard errors, at 32 runs
MOST_REWEIGHINGS, MOST_WEIGHED_OUTPUTS = 6, 8  # more outputs share their weights, and so a solve
WIDTH_STEP, MOST_WIDTH_STEPS = 2**0.5, 8
REACH_STEP, MOST_REACH_STEPS = 2, 3
THREADED_CENTERS = 2048  # below it, NumPy's and SciPy's BLAS mostly spin against each other
USUAL_TRIALS = 30  # for the progress bar

# ---- The values alone (values_alone.py) ----

TIME_WITH_GRADIENTS = 0.8  # of `max_time`: the rest is for the values alone, which are quicker

# ---- Moving centres (training/gradients.py) ----

POINTS_PER_CENTER, TAUGHT_POINTS = 64, (2048, 32768)  # so that they cannot overfit their teacher
TAUGHT_NEIGHBOURS = 8

# ---- Layers (training/layers/slopes.py) ----

LAYERS_WEIGHTS = (1e-10, 1e3)  # on a slope: heavier ones stall the descent
LEAST_DOF = 0.01  # that a column's residuals are given, where the network interpolates them
SLOPES_EFFORT = 0.3  # of the usual work: a step takes twice as long as `step_work` counts

# ---- Contradictions (consistency.py) ----

CHECKED_OUTPUTS, CHECKED_RUNS, FEWEST_CHECKED = 32, 256, 6  # a few milliseconds for each output
PATH_RANKS = (1, 2, 4, 8, 16, 32)  # of neighbours: near ones escape jumps, and far ones noise
CHECK_RADIUS = 0.2  # of the runs, in widths of the kernel that interpolates the gradients
DOUBT_OF_A_CHANGE = 0.3  # in a slope along a path: about the spread of a uniform draw between
CHECK_DEVIATIONS = 2  # times the doubt, that a repair must exceed: with 1.5, noise can pass for one
LEAST_REPAIR, MOST_REPAIR = 0.25, 2  # of the column's own part; and of the whole miss
UNTELLING_LEVELS = 5  # between so few, a smooth function's mean slope may be any multiple
# Of the squared miss: a line leaves a quarter of a step's. And of the median miss on short paths.
MOST_LEFT, MOST_LEFT_NEAR = 0.125, 0.5
LEAST_MISS, FALSE_ALARM, MOST_BLAMED = 1e-3, 1e-6, 16
