"""From a basis, observations and a smoothing to coefficients.

interface      `Solver`, `Solution`, and the one rule for retrying
dense          a centre at every site, by factoring the kernel matrix
iterative      the same with no matrix, in up to three dimensions
least_squares  fewer centres, for any number of smoothings, in memory or in chunks
svd            the memo's pseudo-inverse, for designs that may be singular
choice         which of those a fit takes
normal         one Cholesky factor of normal equations, inside searches and additive fits
local          a small dense fit for each query
averaging      kernel regression, which solves nothing
"""
