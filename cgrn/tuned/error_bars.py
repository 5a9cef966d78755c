"""The constants that decide error bars, each with its reason.

``python -m benchmarks error_bars`` holds them: run it before and after changing one.
"""

# ---- Kriging (solvers/kriging.py) ----

# A dense query costs 2 n^2 flops. In space, that is several local solves from this many sites on.
# With more inputs neighbours tell less, so the dense solve is kept for as long as it is bearable.
DENSE_IN_SPACE, DENSE_ELSEWHERE = 1000, 3000
# The neighbours from each of three sets of sites, each about THINNING times sparser than the last.
# The sparsest reaches across gaps of a few hundred spacings, as between survey lines.
NEIGHBORS_IN_SPACE, THINNING = (16, 10, 10), 8
NEIGHBORS_ELSEWHERE = 64  # a local solve then costs about as much as finding them
POOLING_LOSS = 0.05  # a cell is one site if that adds at most this fraction to its mean's noise
JITTER = 1e-13  # of the kernel's size: it keeps the matrices of flat kernels definite

# ---- The process that stands beside a model (training/error_bars.py) ----

TUNED_SITES = 800  # its kernel is tuned on so many, in about a second
MOST_SCORED_ROWS = 20_000  # enough to map the size of errors over a survey
FOLDS = 32  # without one of so many, the sites are nearly as dense as they were
FOLD_WORK = 4e10  # sites^3 of dense folds in all: about a second
LEAST_LOCAL_FOLDS, LOCAL_FOLD_SITES = 2, 2_000_000  # and the sites of local folds in all
# Tuning a scale for each axis on few sites flatters their held-out errors, by up to 2.5 times. So
# up to this many, which takes about a second, it is repeated in folds.
MOST_RETUNED_SITES, RETUNED_FOLDS = 200, 10
RETUNED_MARGIN = 1.15  # about the standard error of the size of those errors, whose tails are heavy
# A model's own noise is lack of fit, if the process finds less than this fraction of it. Chance
# seldom goes as far.
LACK_OF_FIT = 0.7
MOST_LEVERAGE = 0.99  # beyond it, 1 - leverage is mostly the error of the noise's estimate
# On exact samples, tuning takes up to a third of the error's variance for noise. So noise counts as
# proven from the first to the second of these shares, or if at most so many rows are distinct.
PROVEN_NOISE, MOST_UNREPLICATED = (0.35, 0.65), 0.8
TYPICAL_POINTS = 2000  # over which noise that grows with y is averaged, to a few percent

# ---- Scales (selection/calibration.py) ----

COVERAGE = 0.95  # the intervals whose coverage is matched
SCALE_PRIOR = 1.0  # the spread of the log of the signal's factor, which noise leaves undetermined
QUANTILE_ROWS = 50  # with so many errors, their quantile is as good a guide as their mean square
NEIGHBOR_COUNTS = (8, 16, 32, 64)  # that may set the local size of errors
LOCAL_MARGIN = 2.0  # standard errors by which they must predict it better than a constant does
SIZE_FOLDS = 8  # a size is judged with seven eighths of the errors that it will have
QUIET_SHARE = 0.1  # of the rows, whose errors bound the noise that all have in common

# ---- Replicates (data/replicates.py) ----

LEAST_SCATTER_DOF = 4  # with fewer, weights by scatter would bias the means of skewed readings
UNEQUAL_SCATTER = 1e-3  # the level of Bartlett's test, which heavy tails make lenient
