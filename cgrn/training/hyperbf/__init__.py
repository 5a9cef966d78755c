"""Networks whose kernel, centres and metric are all learned (eq. 14 to 16 of the memo).

Two families compete. Few centres that move suit plentiful data; a centre at every site, under a
metric tuned by leave-one-out error, suits scarce, rough or noise-free data.

    candidates  the two kinds of model, and the held-out rows that they are compared on
    optimizers  a step of variable projection, and a sweep of random steps
    moving      training and growing a network of moving centres
    levels      what a fit does between the levels of a table
    blocks      errors at sites left out of compact blocks
    tuning      the metric and smoothing that minimise the leave-one-out error
    starts      the widths that tuning starts from
    screening   the choice of kernel, form of metric and inputs
    at_sites    candidates with centres at sites
    search      the order in which all this is tried
    final       the winner, solved in float64 on the user's own numbers
    fit         all of that, with far rows set aside
    relevance   how much each input matters
"""
