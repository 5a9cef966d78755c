"""The constants that decide how cells are refined, each with its reason.

Errors are in units of the error allowed. ``python -m benchmarks cells`` holds them all: run it
before and after changing one.
"""

# ---- Errors ----

# Probes must be within this, which leaves room for the edges not probed and for higher orders.
TARGET = 0.9
# A correction is made where the residual is over EDGE, and solved to SOLVED. Other nodes may be
# left with up to LEFT, and those not sampled may change by SPILL.
EDGE, SOLVED, LEFT, SPILL = 0.75, 0.1, 0.85, 0.3
# It starts with the B-splines that add this much to the full interpolant. With fewer, its own
# edge is rough enough to call for another grid.
SIGNIFICANT = 1.0
# Sets of B-splines tried before falling back on all of a box, and Krylov steps for each.
ATTEMPTS, KRYLOV_STEPS = 4, 8
HOPELESS = 1e18  # greater errors are alike to the plan, and their sums stay finite

# Misses of a test by no more than SLIGHT_MISS, in MANY_PLACES, tighten the tolerance by the worst
# of them, within these bounds. In a thin plate through noise, a half leaves a hundredth as many.
SLIGHT_MISS, MANY_PLACES, TIGHTENING = 4, 3, (0.5, 0.8)
MOST_CELLS = 0.5  # of a whole grid's: misses in more show that it aliased the function

# ---- The next grids ----

FIRST_CELLS = {1: 16, 2: 8, 3: 4, 4: 4}  # along each axis, by the number of inputs
# A leap aims at this fraction of the target. It is at most MAX_LEAP times finer along any axis,
# as far as errors forecast well, and at least MIN_LEAP along those that change.
AIM, MAX_LEAP, MIN_LEAP = 0.7, 3, 1.1
MAX_LEAPS = 2  # each reuses no samples, and a rough function defeats the forecast
# Local corrections cost about MARGINS times the nodes that miss. A leap may cost LEAP_PREMIUM
# times more again: one grid needs no index, and so is quicker to call.
MARGINS, LEAP_PREMIUM = 1.6, 2.5
SPREAD = 3  # nodes around each miss that a correction samples at once
# Neighbouring nodes that need different axes halved share one grid, unless it is this many times
# larger than their own for each axis it adds. Each further grid has margins of its own.
SHARING = 1.8

# ---- The degree ----

# Time a call times this power of the size is least: twice the speed is worth 16 times the samples.
SIZE_EXPONENT = 0.25
# Timed, in nanoseconds: each B-spline of each axis, an index for each axis, and each register of
# coefficients.
WEIGHT_TIME, INDEX_TIME, LOAD_TIME = 0.25, 4.0, 0.5
CACHE_BYTES, CACHE_EXPONENT = 2**20, 0.45  # timed: loads slow down as this power of the size
PATCH_SIDE = 30  # cells across a typical local patch, besides twice the degree for its margins

# ---- Stopping ----

MAX_NODES, MAX_PATCHES = 2**22, 2000  # a minute or so of work, besides the function's own
# With this many nodes spent, an error that is still over STALL_ERROR and has not halved in
# STALL_STEPS steps is taken for a jump or for noise.
STALL_NODES, STALL_STEPS, STALL_ERROR = 2**19, 3, 4
RESOLUTION = 64  # a cell spans at least this many roundings of its coordinates
