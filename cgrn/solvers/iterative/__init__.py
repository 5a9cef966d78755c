"""A centre at every site, solved with no matrix, in up to three dimensions.

neighborhoods   the sites from coarse to fine, each with the earlier ones that predict it
preconditioner  the approximate inverse that those small fits make
equations       conjugate gradients over fast sums
solver          solves, scores and reports, and the check of the result
"""
