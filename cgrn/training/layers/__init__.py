"""Ridge networks composed: eq. 19 of the memo, on the units of another such network.

weights     a network on standardized inputs: starting it, resizing it, and its parts
objective   penalised least squares, with penalties by the evidence; sums come from `_sums`
slopes      the same with gradients as data
descent     `train`: one shape, on given rows, under limits
outputs     several outputs that share the units
budget      how long a fit may go on
search      the shape, by held-out rows
fit         from sites to a network in the user's units
tuned       the constants of all these
"""
