"""Choosing what a linear fit leaves open.

search          minimising scores over a grid
criteria        REML and GCV, and the smoothing that they choose
leave_one_out   leave-one-out residuals, and tuning by their gradient
validation      held-out rows
length_scales   searching for a kernel's width
sample_scores   the score of a metric, on a subsample
stretching      a scale for each of a few inputs
metric          the choice of metric and width
centers         where fewer centres go
linear_fit      a solved fit, and what it can report
refitting       the same choices on other rows
safeguards      more smoothing, for groups and for data with no signal
diagnostics     warnings about rows that an interpolant cannot honour
regularization  all of those in turn, for `RegularizationNetwork`
interpolation   the fits of `RBFInterpolator`
between_levels  the error that no held-out row of a design shows
additive_groups an additive network's error and smoothing, by whole groups
additive, knots a smoothing and a size for each component of an additive network

docs/architecture.md gives the notation, and cites "the memo".
"""
