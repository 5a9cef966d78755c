"""Sampling a function until a network is within a tolerance of it.

samples       every value that the function has given
functions     the user's function, whatever its form, as one of many points
sampler       calling it within a budget, and never twice at a point
box           the bounds, and points spread over them
problem       the function, the tolerance, the transforms, and the best networks so far
failure       `ToleranceError`, and its causes
pilot         the first samples, which choose logarithms and may show a polynomial or noise
declarations  what the user said of f, checked against it: seams, poles and gradients
obstacles     tolerances that nothing can meet, and jumps
verdict       the test on fresh points
axes          the inputs as the axes of cells
cells/        refining a spline where it misses
with_cells, with_layers, with_centers    each kind of term, from samples to a passed test
search        those in order of cost
columns       the bounds, kinds and names that the user gave
report        what is left with the caller when nothing passes
"""
