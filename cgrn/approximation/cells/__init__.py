"""Sampling a function into cells, until they are within a tolerance."""

from cgrn.approximation.cells.cube import Obstacle
from cgrn.approximation.cells.refinement import Refinement

__all__ = ["Obstacle", "Refinement"]
