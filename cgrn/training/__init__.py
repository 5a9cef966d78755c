"""What is nonlinear: moving centres and metrics, and the directions of ridges.

docs/architecture.md gives the notation, and cites "the memo".
"""
