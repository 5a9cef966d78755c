"""What is nonlinear: moving centres and metrics, and the directions of ridges."""
