"""Products and factors of row-major arrays, and the threads that they run on.

NumPy and SciPy each bundle a BLAS, and one's idle threads spin against the other's. So loops that
make large products use only SciPy's.
"""
