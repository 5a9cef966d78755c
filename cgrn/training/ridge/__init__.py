"""Sums of functions of one learned direction each: projection pursuit [1], and perceptrons.

    descent  moving all the ridges at once
    growth   adding ridges
    search   how many to have
    fit      the ridges' profiles, in the user's own numbers

References
----------
.. [1] J. H. Friedman and W. Stuetzle, "Projection pursuit regression", J. American Statistical
   Association 76(376), 817-823, 1981.
"""
