"""The constants of finding groups, and of estimating errors. See `cgrn.tuned`."""

# ---- New points in the region that the data covers ----

# New points, and sites, for a first look and a second: a median distance to 15%, and to 5%. The
# second is taken if the first shows this much of the ratio below.
MATCHED_POINTS, FIRST_LOOK = (48, 512), 0.9
HELD_OUT_POINTS = 128  # that measure each trial grouping
LEAST_CLUSTERED_SITES = 12  # fewer have no pattern that chance would not give
# A new point mixes a site with two of its nearest quarter. So it crosses the gaps among many
# clusters, but neither the hole of a ring nor the space between a few separate patches.
NEARBY_SHARE, MIXING_POOL = 0.25, 64
FEW_LEVELS = 8  # of an input: their gaps are too wide for such mixtures to cross

# ---- Whether sites are clustered ----

# The median distance from a new point to the sites, over that between sites, is 1 for random points
# and less for designs. Real tables lie near curved sheets, which mixtures leave further behind with
# more inputs. So the ratio that counts as clustering is the first number in two dimensions,
# grows by the second with each further one, and stops at the third.
CLUSTERED_RATIO, RATIO_PER_INPUT, CLEAREST_RATIO = 1.4, 1.6, 20
CHANCE_RATIO = 6  # over the inputs and the root of the sites: three standard errors of it
UPPER_TAIL = 0.8  # a quantile, which tells evenly spaced lines from chance sooner than the median
# Stations: two or three coordinates and one more input; their readings, on average; the share
# of them with a coordinate of their own; and the correlation from which two inputs are one.
STATION_INPUTS, LEAST_READINGS, OWN_COORDINATES, ON_A_LINE = (3, 4), 3, 0.6, 0.9

# ---- Forming the groups; lengths are in gaps, the median distance from a new point ----

LINK, LINK_IN_SPACINGS = 0.3, 1.5  # sites this near are linked: the greater of the two
LINKED_NEIGHBORS = 8  # enough to follow a track through a crossing
# The distance from a held-out site to the rest. A drill hole on a square grid is 2.5 from the next,
# and is held out whole. A survey line is 4 from the next, and is cut into stretches.
MOST_WHOLE_DISTANCE = 3
# A stretch is predicted along its own track, which is easier than across, so it is kept far off.
STRETCH_DISTANCE, STRETCH_LENGTHS = 2, (4, 6, 8, 12, 16, 24, 32)
FEW_TRACKS = 8  # so few are a table's levels, along which the function may be far smoother
LARGEST_SHARE = 0.4  # of the sites in one group: without more, a fit is not the same fit

# ---- Designs ----

# Errors held out at so few sites are uncertain by a sixth, and at the ends they are extrapolations.
# A model that misses such rows by this many times the least misfit is not chosen.
FEW_REPLICATED_SITES, LACK_OF_FIT = 20, 1.5
SPLINE_DEGREES = (3, 5, 7)  # of which one follows any smooth course between levels
LEVEL_SAMPLE, MOST_CROSSED_LEVELS = 256, 32  # rows that show levels; more levels leave no room
CROSSED_SHARE = 0.8  # of a design's runs: some may have failed
MOST_CROSSED = 12  # inputs: a full design in more has over half a million runs
TWINNED_ROWS = 6  # of which one at least has its twin at another level of a crossed input
FAILED_RUNS = 2  # that a factorial may lack: random flags are further from orthogonal
DWARFED_SPACING = 0.2  # spreads: a tenth of the gap between two levels
CROSSED_LINES, PLACES_BETWEEN_LEVELS = 32, 3  # at which a model is compared with a spline

# ---- Cross-validation ----

FOLDS = 10  # a tenth fewer rows raise an error by a few percent
ENOUGH_ROWS, ENOUGH_GROUPS = 5000, 100  # held out, for an error with heavy tails to about 10%
ENOUGH_SEARCHED_ROWS = 500  # where each fold repeats a search
ROWS_PER_GROUP = 5  # the most independent errors that the rows of one group are worth
MOST_LEFT_OUT_SINGLY = (
    4000  # sites: an inverse then takes a second, and more are many enough for folds
)

# ---- Paired tests ----

# Standard errors, by which free ridges must beat a line, and a line the mean. Two would give up
# real curvature on tables of a few hundred rows.
ERRORS_OVER_SIMPLER = 1
