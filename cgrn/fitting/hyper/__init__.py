"""Networks whose kernel, centres and metric are all learned (eq. 14 to 16 of the memo).

Two families compete. Few centres that move suit plentiful data; a centre at every site, under a
metric tuned by leave-one-out error, suits scarce, rough or noise-free data.

    table        standardized sites, and their split for validation
    contest      candidates, how they are compared, and the record of a search
    projection   one step of variable projection;  backfit: one sweep of random steps
    moving       training and growing a network of moving centres
    tuning       the metric and smoothing that minimise the leave-one-out error
    search       the order in which all this is tried
    final        the solve in float64 on the user's own numbers
"""
