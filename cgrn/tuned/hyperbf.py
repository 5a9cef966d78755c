"""How HyperBF tells signal from noise, and what it asks of a fit beyond a small error."""

# ---- Rounding noise ----

MOST_ROUNDING_NOISE = 1e-10  # of the spread: stiff solvers and finite differences do not feel it
# Times eps |c G|: three standard deviations of the noise of the vector loops; two of a scalar one.
PEAK_OVER_TERMS = 2
NOISE_SITES = 64  # at which the terms are measured
LEAST_RAISE, MOST_RAISES = 1.5, 30  # of a smoothing that leaves too much: its factor, and how often
# On the squared log of the excess, for each row; and the part of the limit that tuning aims at,
# which leaves room for what so soft a wall lets through.
NOISE_PENALTY, NOISE_AIM = 0.3, 0.6
NEARLY_EXACT, SITES_PER_MONOMIAL = 1e-6, 2.5  # a smoothing, and the room, for a quadratic trend

# ---- Groups ----

LEAST_GROUPS = 3  # in a block, to leave them out: one alone cannot predict another
SITES_PER_GROUP = 30  # more in one group show no more of the error away from it
# A block of n sites should cut across sqrt(n) groups, as a square would, or this part of them all.
MOST_GROUPS = 0.9
STRETCHES = (0, 3, 15, 63, 255)  # along the groups, tried in turn until blocks cut across so many

# ---- The first width ----

# From one width to the next, for all inputs together and for one alone.
WIDTH_RUNGS, MOST_RUNGS = (2, 3), 18
NARROWEST_START = 1  # widths, from a site to its nearest neighbour
RUNG_SMOOTHINGS = (1e-3, 0.03, 1)  # nearly exact, noisy and mostly noise
REACH = 5  # times its start: L-BFGS finds its own way to a scale within that
NARROWER_GAIN = 25  # in n log(squared error), that a narrower start must show: far beyond chance
FAR_FINER = 10  # times its start: a scale that one kernel reaches, and another may miss
# With so much of the variance left, each of so few inputs is tried narrower, even with no sign.
UNEXPLAINED, FEW_INPUTS = 0.25, 6
MOST_RESTARTS = 3  # each of which finds one more input with fine detail

# ---- Tables of few levels ----

FEW_LEVELS = 8  # between more, leaving out sites shows what a fit does
SPANNED_LEVELS = 16  # combinations of levels, that each block can hold and still be compact
BAND_LINES, BAND_POINTS = 8, 500  # the fewest lines along an input; and the points on them all
# Of a band's height. A parabola through three levels may leave theirs by 1/8. Of two levels nothing
# is known but that a line is the safest guess, so a fit must pass through the middle half.
BAND_SLACK = 0.25
HARMLESS_EXCESS = 0.02  # of the spread: a fit that leaves the band by less is left alone
BAND_PENALTY = 10  # for each row, on the log of a large excess: more than a likelihood can gain

# ---- Choosing among tuned models ----

SMOOTHING_UNIT = 4  # of its logarithm, for L-BFGS, where that of a scale is 1
# By stage: (evaluations of L-BFGS, blocks). Above BLOCK_SITES rows, the blocks are doubled.
TUNING = {
    "scoring": (1, 1),
    "screening": (30, 4),
    "dropping": (15, 4),
    "curving": (15, 2),
    "final": (12, 2),
    "rescaling": (15, 2),
    "mixing": (20, 2),
}
# With fewer sites, the likelihood picks the kernel and the metric better than the tuned errors do.
LIKELIHOOD_SITES = 500
VETO = 0.5  # in the log of a squared error: more than tuning flatters it by
PRICE_OF_A_PARAMETER = 2.5  # in minus twice a log likelihood; a little above Akaike's
# A kernel this far behind (for each site, and in all) leaves no hope for one yet further that way.
HOPELESS_KERNEL = (0.03, 5)
KEPT_INPUTS, SITES_PER_KEPT_INPUT = 0.7, 10  # the fraction at each step; and the most at the first
SMOOTHING_OVER_LOSS = 0.1  # to start from: with less, a score is too flat to show new noise
FEWEST_FOR_THE_MEAN = 10  # sites: fewer cannot show that there is nothing to learn
ONLY_POLYNOMIAL = 1e9  # a smoothing that leaves nothing of the kernels
CENTERS_PER_DOF = 4  # about what thinning keeps
CHALLENGER_CHOICES = 2  # parameters, by which picking a challenger flatters it on held-out rows
OVERWHELMING = 0.1  # of a loss: a challenger with less needs no test, however few the groups
PROMISING_PILOT = 0.9  # of the loss of centres at sites: early stopping flatters it about so much
