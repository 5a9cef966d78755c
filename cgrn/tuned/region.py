"""What decides the region that `contains` accepts. `benchmarks/region.py` shows their effect."""

# Rows, and numbers, from which a region is found. Those of the rest that it refuses are added.
SAMPLE_ROWS, SAMPLE_NUMBERS = 2**12, 2**18
# Two or three inputs may be a map or a volume, whose outline needs more rows.
MAPPED_ROWS = {2: 2**16, 3: 2**14}
# The share of new points, drawn as the samples were, that the box or the ellipsoid may refuse.
REFUSED = 0.01
# Users ask at the very bounds that they drew within. Those lie beyond this many spacings once in a
# thousand times. Few samples would put that far out, so it stops at this share of the range.
BOUND_SPACINGS, BOUND_SHARE = 7, 0.08
# Levels so few were chosen and not drawn: there is nothing beyond them, and no hole between them.
FEW_LEVELS = 12
# A column has tails if its range, or its reach from the mean, is more standard deviations than
# this. An even one's are 3.46 and 1.73.
TAILED_RANGE, TAILED_SIDE = 3.8, 2.2
# From this many distinct rows, a span that they could not have left is taken for chance.
LEAST_FOR_CHANCE_SPAN = 10

# An ellipsoid needs this many rows for each input, and takes too long to find past this many.
ROWS_PER_INPUT, MOST_ELLIPSOID_INPUTS = 3, 256
# Its least thickness, in standard deviations: float32 resolves that, and the span tests the rest.
THINNEST = 1e-3
# An ellipsoid or a mask of three inputs must refuse this share of what the other tests leave,
# which is measured at this many points of the box.
WORTHWHILE, N_PROBES = 0.15, 256

# Pairs of inputs are screened on a grid with this many rows to a cell, which chance seldom empties.
ROWS_PER_COARSE_CELL = 8
# Inputs whose pairs are screened, and the rows times pairs that are counted.
MOST_SCREENED, SCREENED_COUNTS = 64, 2**18
# A pair gets a mask if its empty cells would have held this many rows.
MISSING_ROWS = 6
# Each mask refuses a few new points and takes time. So there are few, and fewer for few rows.
MOST_MASKS, ROWS_PER_MASK = 4, 600
# A mask's cells for each row; and their limits for a map or a volume, and among more inputs.
CELLS_PER_ROW, MOST_CELLS, MOST_CELLS_AMONG_MANY = 8, 2**18, 2**12
# A mask goes on beyond the data for this share of its cells, so that an outline can close.
BORDER = 0.05
# A site's ball reaches this many neighbours, and this many times across the gap beside it. The
# second spans a missing survey line or two.
NEIGHBORS, GAPS = 4, 3
# The usual gap is this quantile of the widest beside each site, so that it is that between survey
# lines only if most sites lie on lines. A gap over this share of the extent is a hole and no gap.
USUAL_GAP, WIDEST_GAP = 0.6, 0.4
# The largest balls are cut down to this quantile: a lone far row does not vouch for all between.
BALL_QUANTILE = 0.995
# A refused patch is filled if it is no larger than the area of this many sites.
SPECK_SITES = 3
# A step between levels that is this many times both of its neighbours is a hole.
HOLE_STEPS = 4
# A gap this many times the extent of the nearer values is a hole, but for this share of that extent
# at each end. Like any gap between n values, it would take one new point in n + 1.
LONE_GAP, LONE_MARGIN = 2, 0.2

# A query is far outside if it is beyond the region by this share of the data's extent.
FAR = 0.2
