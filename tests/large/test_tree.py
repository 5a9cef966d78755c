import numpy as np

from cgrn.multipole.tree import Tree


def test_boxes_whose_pairs_overflow_32_bits_are_still_split():
    """Each cluster has 2^16 points, so 32 bits would count their pairs as none, and cheap."""
    cluster = np.linspace(0, 1e-3, 2**16)
    points = np.concatenate([cluster, 1 + cluster])[:, None]
    exact_pairs = sum(level.near_cost for level in Tree(points, None, digits=6).levels)
    assert len(points) <= exact_pairs < 1000 * len(points)
