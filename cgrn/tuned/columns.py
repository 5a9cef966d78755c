"""Constants of wild values, automatic logarithms, and the detail of additive fits."""

# ---- Wild values ----

MOST_WILD = 0.35  # of the rows
SECOND_POPULATION = 0.1  # of the distinct values: so many that are alike are data, such as pulses
LEAST_GAP = 2.5  # a ratio of distances: for normal values, about ten deviations out
GAP_OVER_TAIL, LEAST_TAIL_GAPS = 10, 5  # a Pareto tail has such a gap once in e^10; to judge it by
CODE_GAP = 300  # times the spread: nothing that was read lies so far out, alone or unvarying
BAND_GAP = 30  # a ratio between suspects, from which they are judged apart
CONFIRMERS, CONFIRMING_CHANCE = 8, 0.02  # the most nearest rows; and that they agree by accident

# ---- Automatic logarithms ----

# A column is tried if its median lies in this first part of its bulk, as over a decade or more.
SKEWED_MEDIAN, LEAST_LOG_LEVELS = 0.25, 5
# Of the least value: far enough below it that new points like the samples stay above.
KNEE = 0.01
SCREENED_ROWS, SCREENED_MEDIAN = 500, 0.35  # a quick look, which spares even columns a sort
# The least value, under and over the offset that evens a column, between which it needs no shift.
PLAIN_LOG = (1000, 10)
LEAST_LOG = 1e-12  # of the shift: a smaller x + shift is rounding
# So that the pilot costs a fraction of the fit. The most is for a quick fit, and for a search.
SITES_OVER_PILOT, LEAST_PILOT_SITES, MOST_PILOT_SITES = 4, 100, (150, 400)
MERGED_FOR_PILOT = 20_000  # rows, among which replicates still meet
PILOT_STEPS, PILOT_LIMITS = 12, (8.0, 1e-3)  # see `minimize_score`
LIKELIHOOD_WEIGHT = 0.5  # beside the leave-one-out error, which alone is noisy on so few sites
MOST_SINGLE_LOGS = 12  # columns that are tried one by one
CLEAR_LOG_GAIN = 8  # of minus twice the log likelihood: a chi-square of p < 0.005
# The variance of log y about the fit, from which its mean is worth a second fit; and a chance.
NOISY_LOGS, UNEQUAL_NOISE_CHANCE = 0.01, 0.001
SCORING_STEPS, SMALL_SCORING_STEP = 3, 0.1  # in log y: such a step leaves an error of 0.5%


# ---- The detail of an additive fit ----

SERIAL_DEVIATIONS, DETAIL_GAIN = 2.5, 20  # to try it; and to keep it, as `CLEAR_LOG_GAIN`
NO_DETAIL = 1e-5  # of the range of y: smaller residuals are not worth a second spline
DETAIL_DECAY = 0.25  # for each knot: across a gap in the data, it is soon 0
MOST_DETAIL_KNOTS, LEAST_DETAIL_KNOTS = 1 << 20, 16
DETAIL_LOG_SMOOTHING = (-20, 12)  # about the mean weight on a knot
DETAIL_ROUNDS = 2  # of backfitting: the first fits the other inputs with the detail as noise
VARIANCE_COMB = 48  # knots, between which the posterior's correlation has died away
# Of the usual distance, for two rows on different tracks; and the least share of such pairs.
OTHER_TRACK, LEAST_CROSSINGS = 0.3, 0.1
LEAST_COVERAGE = 0.5  # of an input's range, that its values must fill
WIDE_INPUTS, ROWS_PER_FREE_SLOPE = 20, 4  # with more inputs and fewer rows, slopes are shrunk too

# ---- Declared kinds ----

CHECKED_ROWS = 50_000  # on which residuals give a mean to half a percent of the noise
MARGIN_OVER_MISFIT, WIDEST_MARGIN = 0.5, 0.01  # for a bound's rounded corner; of the range
# Text with more levels than this is a mistake if each row has its own, or if most are numbers.
FEW_LEVELS, MOSTLY_NUMBERS = 20, 0.8
