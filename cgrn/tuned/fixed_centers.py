"""The constants of the solver for thousands of centres (solvers/sampled.py), each with its reason.

``python -m benchmarks fixed_centers`` holds them.
"""

LEAST_CENTERS = 1000  # from so many, the eigenvectors of the normal equations take a large share
MOST_OUTPUTS = 4  # up to which a pass over the rows costs little more than its kernels
CENTERS_A_PASS = 90  # timed: summing the normal equations takes as long as centres / this passes
ROWS_A_CENTER = 4  # at least, in the sample: each pass then halves the error
INNER_SHARE = 0.25  # a row's chance goes by its squared radius, plus this share of the mean one
OF_SAMPLING_ERROR = 0.1  # left unsolved, it adds 1% to the squared error that noise makes
# Of the kernel's size: noise or lack of fit of 3%. Sums are in float32 if so much would hide their
# rounding, and are redone if too much less is chosen.
LIKELY_SMOOTHING = 1e-3
SAMPLE_PASSES = 4  # a larger sample is taken if it costs no more than so many passes
LARGEST_SAMPLE = 0.5  # of the rows: beyond it, the further passes cost more than summing them all
SPARE_PASSES = 12  # allowed beyond the cost of summing every row, before another solver takes over
# The smoothing is chosen again once the error is within this fraction of the residual, since the
# scores of an unfinished solution would ask for too much. A move by less than a factor is not made.
CHOOSING_ERROR, SAME_SMOOTHING = 0.1, 1.5
