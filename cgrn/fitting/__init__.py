"""Arrays in, Network out. The only caller of LAPACK, always through SciPy.

NumPy bundles another BLAS, whose idle threads spin against SciPy's, so loops here use only SciPy's.
"""
