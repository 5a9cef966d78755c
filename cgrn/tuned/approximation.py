"""Constants that decide what `approximate` samples and returns. Errors are in tolerances."""

from typing import NamedTuple

# The budget

# The test is kept this fraction of a limited budget, up to this many samples.
RESERVED_FRACTION, MOST_RESERVED = 0.2, 2000
# Fitting ends at this fraction of `max_time`, which leaves the rest for the test.
FITTING_TIME = 0.85
# A batch should take this many seconds, or this many times the quickest call, which is about the
# function's fixed cost. An interrupted batch is lost, and a running one cannot be timed out.
BATCH_SECONDS, BATCH_OVERHEADS = 0.5, 4
BATCH_GROWTH, LARGEST_BATCH = 16, 2**18
# The multipole sums that sample a large network may err by this much.
MULTIPOLE_ERROR = 0.01

# The pilot

# Enough for a quadratic in ten inputs, and few beside what any other fit takes.
PILOT_PER_INPUT, LARGEST_PILOT, PILOT_FRACTION = 48, 1024, 1 / 3
SAMPLES_PER_MONOMIAL, HIGHEST_DEGREE = 4, 12
# Over a range narrower than this ratio, a logarithm is nearly a straight line.
WIDE = 1.5
DECADES = 100  # a negative column that spans this ratio may miss for want of a logarithm
# The first logarithm on either side costs about 5 ns and each further one 1 ns, so they must lower
# the pilot's error by these factors.
FIRST_LOG_GAIN, FURTHER_LOG_GAIN = 2.0, 1.2
LOG_THRIFT_OF_FEW = 0.1  # the power of those that applies under FEW_SAMPLES
# An output is kept at least this fraction of atol above 0, so that underflow has a logarithm.
LOG_FLOOR = 1e-6
# Noise is measured by second differences at this many points, over this fraction of the box.
NOISE_POINTS, NOISE_STEP = 8, 2.0**-30
# The worst of thousands of readings is 4 deviations out, so noise above the first of these cannot
# pass. Interpolation doubles or triples it, so above the second only least squares can.
HOPELESS_NOISE, INTERPOLABLE_NOISE = 0.5, 0.1
# Seams and poles are checked at so many pairs of points each, and at most this share of the budget.
TWINS, TWINS_FRACTION = 4, 0.02
# A bound's corner is rounded over this many tolerances, which moves values by a fifth of that.
BOUND_MARGIN = 0.5

# The test

# Cells have been probed in every cell, so their test only looks for what fell between the probes.
FEWEST_TESTED, TESTED_FRACTION, MOST_TESTED = 1000, 1 / 8, 100_000
TESTED_PER_INPUT, MOST_TESTED_UNPROBED = 3000, 20_000
TESTED_ON_NETWORK = 30_000  # whose samples cost little
# The worst of n scattered points must be under 1 / (1 + this / sqrt n): the fewer they are, the
# further the worst of all points is above them.
MARGIN = 10
# A test ends after this fraction of its points if they miss.
FIRST_STAGE = 0.25
CLIMBING_STEPS = 16  # from each of the worst points
# Locally refined cells may follow a crease, whose errors are narrower than their probes can see.
# They get this fraction of the samples again beside the worst.
NEAR_FRACTION = 0.25
FEWEST_BENT = 200  # samples in a stage: a smaller one needs them all to be scattered


class Plan(NamedTuple):
    """Fractions of a test. `outer` is of what the others leave, which is scattered."""

    climbing: float
    bent: float  # drawn by the network's curvature
    outer: float  # on or towards the faces


# The probes of cells have covered the faces and the bends, but not what lies between their nodes.
PROBED_TEST, UNPROBED_TEST = Plan(0.15, 0, 0.15), Plan(0.25, 0.2, 0.5)

# In float32, half the tolerance is left for rounding, which is what an export allows.
SINGLE_FRACTION = 0.5

# The search

# Another kind of term is worth trying if it would cost at most this fraction of the time a call.
CHEAPER = 0.7
# Layers seldom get below this fraction of an output's spread.
LAYERS_REACH = 1e-5
# With fewer samples than this, centres are more accurate than layers; with more than the second,
# they take too long to fit and to call.
FEW_SAMPLES, MOST_CENTERS = 1500, 2000
# The degrees of cells, by their inputs. BDF, whose order goes up to 5, takes up to twice the steps
# over the knots of cubics; in 1 or 2 inputs, those would save under 2 ns.
DEGREES = {1: (5, 7), 2: (5, 7), 3: (3, 5, 7), 4: (3, 5, 7)}
# A step that gains under this factor, this near the tolerance, shows a crease. Probes see as little
# as half of the error along one, so cells start again with this fraction of the tolerance.
ROUGH_GAIN, ROUGH_ERROR, ROUGH_STRICTNESS = 3, 12, 0.55
# Cells start only if their first grid takes at most this fraction of the budget.
FIRST_GRID_FRACTION = 0.3

# Multiples of 8 fill the evaluator's registers, and depth gains more than width.
SHAPES = ((8,), (8, 8), (16, 16), (16,) * 3, (24,) * 3, (32,) * 3, (32,) * 4)
# A shape is skipped if the next costs under this many times as much, as it does with many outputs.
SAME_COST = 1.15
# Training takes so many rows, and as many again are watched for misses.
ROWS_PER_PARAMETER, FEWEST_ROWS, MOST_WATCHED = 6, 2048, 60_000
STEPS_PER_ROUND, ROUNDS = 40, 10
# Of the test's limit: watched rows above the first are trained on, and a round ends early at the
# others, which are low because fresh points fare worse.
LAYERS_AIM, AMPLE_RMS, AMPLE_WORST = 0.7, 0.04, 0.2
# A shape is given up if its RMS error is above these after one round and after two, or if its worst
# is not heading for this.
HOPELESS_RMS, NEAR = (10, 2), 1.3
# A shape that ends this far from the tolerance shows that the next will miss too.
FAR = 30
# Without `max_time`, training ends after this much `step_work`: two minutes of one core. It is work
# and not time, so that a result can be repeated.
LAYERS_WORK = 1e13

# Each round of centres adds this fraction of the samples, chosen among so many times as many.
CENTERS_GROWTH, CANDIDATES = 0.35, 30
MOST_SEARCHED_AGAIN = 500  # samples on which several searches for a metric compete
# A fit to few samples is copied into cheaper terms, within what it has left of the tolerance.
LEAST_SLACK, MOST_SLACK = 0.02, 0.25
ZEROS_FRACTION = 0.05  # of a test: the error changes slowly along a surface of zeros
