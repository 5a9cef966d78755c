"""The constants by which a radial network chooses its metric and smoothing. See `cgrn.tuned`."""

# ---- Metrics. Scores are on the scale of minus twice a log likelihood ----

UNLIKE_SPREADS = 100  # inputs whose spreads differ by more are presumed to be in unlike units
DECISIVE = 12  # a difference in score that chance does not give: p < 0.001
# A metric that a subsample cannot decide is decided on this many times its sites, or more, up to
# the second number; and with so many centres, since only the coarsest signal can be that faint.
FAINT_FACTOR, FAINT_SITES, FAINT_CENTERS = 3, 50_000, 48

# ---- A scale for each input ----

SCALED_INPUTS = (2, 3, 4)  # space and time. With more, `HyperBF` learns them faster, by gradients
LEAST_SCALED_SITES, SCALING_SITES = (
    100,
    (300, 500),
)  # fewer would choose by chance; of the subsample
# A first step stretches an input by this factor. It must gain `DECISIVE`, and this for each
# independent error: a tenth of the error.
STRETCH, WORTH_STRETCHING = 4, 0.2
LONG_STRETCH = 16  # a first step too, where that is likely to pay: a short one may resolve nothing
MOST_STRETCHES = 8  # rounds over the inputs
# The search is only for a function that is unresolved: nearest neighbours differ by this share of
# what any two sites do, if there are this many; and with fewer sites by more, up to the last share.
UNRESOLVED, MOSTLY_UNRESOLVED = (0.15, 500), 0.5
CHEAPLY_STRETCHED_SITES = 3000  # from which first steps cost little beside the fit
# With fewer, a stretch of the second number must leave the third of that squared difference.
HINTING_SITES, HINTING_STRETCH, HINT = 64, 8, 0.6

# ---- Smoothing ----

BOUND_SLACK = 0.5  # for each site, in a bound on a score that is only estimated
MOSTLY_TIED = 2 / 3  # of the sites at one value: the noise is then all in the others
NOISY_DOF = 0.5  # of the sites: a fit with more has found little noise, and is left alone
SMOOTHER_FOR_RARE = 0.998  # of the held-out error, for another decade of smoothing
# Detail is sought in a fit with fewer degrees of freedom than this part of the sites, on a patch
# whose size is in this range, by dividing the smoothing by the last again and again.
SMOOTH_DOF, DETAIL_SITES, DETAIL_STEP = 1 / 8, (48, 300), 10
DETAIL_CHANCE = 0.005  # of a false sign at a step, which costs a few fits
DETAIL_BY_GCV, DETAIL_BY_HELD_OUT = 0.6, 0.9  # of the patch's mean square; and then of the error
PATCH_SITES, PATCHES = 300, 3  # on which whole groups are left out exactly, in milliseconds
SMOOTHER_BY_GROUPS = 0.8  # of their squared error, for more smoothing than the criterion chose
# For an additive network: the rows on which groups are sought, their folds, and the powers of ten
# that are tried on the smoothing, which may start at its floor.
GROUPED_ROWS, QUICK_FOLDS, SMOOTHER_DECADES = 3000, 5, (0, 1, 2, 3, 4, 6, 8, 10)
# Polynomial terms for each site, below which they add under 1% to the error of the mean.
HARMLESS_TERMS = 0.02
LEAST_SITES_FOR_MEAN, LEAST_GCV_DOF = 10, 5  # fewer sites cannot show that they hold no trend
FAR_BETTER = 3  # log(spread / error by GCV) times the root of the sites: beyond any chance
FLAT_SMOOTHING = 1e12  # times the kernel matrix's size: only the polynomial is left
NOISE_HEADROOM = 0.5  # of the limit on rounding, for a subsample: all the sites have more
# Against rounding, a fit's residuals may grow by this factor, and by this part of the spread. That
# is checked each time the rounding has fallen by the last number.
MISFIT_GROWTH, HARMLESS_MISFIT, QUIETER_STAGE = 1.1, 1e-3, 3
QUIETER_WIDTHS = tuple(2 ** (k / 4) for k in range(1, 9))  # factors on epsilon, against rounding
MOST_LONE_SITES, LONE_SHARE = 3, 0.1  # that differ from a constant; and their part of the sites
LOST_SHARE = 0.1  # of such a difference: a fit that misses by more has taken it for noise
