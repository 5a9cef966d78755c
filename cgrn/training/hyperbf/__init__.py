"""Networks whose kernel, centres and metric are all learned (eq. 14 to 16 of the memo).

Two families compete. Few centres that move suit plentiful data; a centre at every site, under a
metric tuned by leave-one-out error, suits scarce, rough or noise-free data.

    candidates  the two kinds of model, and the held-out rows that they are compared on
    optimizers  a step of variable projection, and a sweep of random steps
    moving      training and growing a network of moving centres
    tuning      the metric and smoothing that minimise the leave-one-out error
    at_sites    candidates with centres at sites
    search      the order in which all this is tried
    fit         the winner, solved in float64 on the user's own numbers
    relevance   how much each input matters
"""
