"""Sampling a function into cells, until they are within a tolerance."""

from cgrn.approximation.cells.refinement import Obstacle, Refinement

__all__ = ["Obstacle", "Refinement"]
