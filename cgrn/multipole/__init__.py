"""Sums of a radial kernel over many centres at many points, in linear time.

A multipole method on Chebyshev series, the same for every kernel and for one to three dimensions:

- `geometry`: how boxes lie to one another, and the terms of a series
- `tree`: the boxes, and which pairs are summed exactly and which through series
- `translations`: the matrices between series
- `sums`: the passes over the tree
- `budget`: how much error a batch may have
- `network`: `FastNetwork`, which holds the error to a share of a network's values
"""
