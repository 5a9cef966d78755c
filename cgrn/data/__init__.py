"""Observations: checking them, merging them into sites, scaling them, and reading chunks."""
