"""From a basis, observations and a smoothing to coefficients.

interface      `Solver`, `Solution`, and the one rule for retrying
dense          a centre at every site, by factoring the kernel matrix
iterative      the same with no matrix, in up to three dimensions
least_squares  fewer centres, for any number of smoothings, in memory or in chunks
sampled        the same for thousands of centres, preconditioned by a sample of the rows
row_sums       the sums over rows of those two
svd            the memo's pseudo-inverse, for designs that may be singular
choice         which of those a fit takes
normal         one Cholesky factor of normal equations, inside searches and additive fits
additive       the normal equations of an additive network
whitening      coordinates in which the penalty is a plain sum of squares
_projected     Cholesky on the null space of P'; _banded does the same for many smoothings
local          a small dense fit for each query
kriging        a Gaussian process's mean and variance, from all the sites or from neighbours
averaging      kernel regression, which solves nothing

docs/architecture.md gives the notation, and cites "the memo".
"""
