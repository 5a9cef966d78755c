"""The one representation of a model, its file format and its kernels. NumPy only."""
