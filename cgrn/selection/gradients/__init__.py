"""Radial networks fitted to values and slopes together.

noise        of values and of slopes, and so their weights
likelihood   a Gaussian process's score of both, and its gradient
processes    the kernel, the metric and the noise that a search starts from
satellites   centres beside each site, which stand in for the kernel's derivatives
trials       one solve, and its errors at runs that are held out whole
search       the reach, width, weights and number of the centres, by those errors
fit          from rows to a network in the user's units
regularization  the same from `RegularizationNetwork`'s options
values_alone  falling back on a fit without the gradients
consistency  refusing gradients that contradict the values
"""
