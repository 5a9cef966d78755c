"""What is linear in the coefficients: kernels, polynomials, additive components and ridges.

A basis gives its design matrix at any points, its penalty, and a network's terms for given
coefficients. Coefficients have a row for each function, and a column for each output.

docs/architecture.md gives the notation, and cites "the memo".
"""
