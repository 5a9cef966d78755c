"""Sums of independent one-dimensional components (eq. 18 of the memo)."""
