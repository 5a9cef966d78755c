"""cgrn beside its peers. `python -m benchmarks [suite ...]` prints the ratios."""
