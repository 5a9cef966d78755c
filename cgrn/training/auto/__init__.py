"""Choosing among the kinds of network, and blending them."""
