"""Networks with a centre at every site, solved with no matrix, in up to three dimensions.

- `choice`: when this is faster than a direct solve
- `bins`: groups of sites that heavy smoothing cannot tell apart
- `props`: extra sites that steady the small fits on thin data
- `predictions`: many small fits, as a sparse matrix
- `preconditioner`: the approximate inverse that they make
- `equations`: conjugate gradients over fast sums
- `system`: a solve to a tolerance, and the check of its result
- `selection`: the choice of the smoothing
- `fit`: what an estimator keeps
"""
