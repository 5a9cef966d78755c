"""Choosing among the kinds of network, and blending them.

trials       the record of a search
contest      the rows that all models are judged on, their errors there, and the winner
planes       the mean and a line
additive     an additive network, and a second model on its residuals
kernel_sums  a smooth kernel plus a rough one, tuned together
outputs      separate fits to unlike outputs
tables       cells through an exact table on a grid
sizes        the largest networks within a cost
search       which of these and the other estimators are tried, and in what order
"""
