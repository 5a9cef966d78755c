"""What is nonlinear in a fit."""
