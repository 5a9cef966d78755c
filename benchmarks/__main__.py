"""Runs the suites that are named, or all of them. `corpus --help` lists that suite's options."""

import argparse
import os
import sys
from importlib import import_module

SUITES = (
    "evaluation",
    "fitting",
    "embedding",
    "embedding_layers",
    "embedding_cost",
    "embedding_kinds",
    "cells",
    "layers",
    "gradients",
    "random_step",
    "large",
    "gravity",
    "fixed_centers",
    "estimates",
    "error_bars",
    "region",
    "tables",
    "centers",
    "against_r",
    "regression",
    "operations",
    "calibrate",
    "approximate",
    "approximate_plot",
    "corpus",
)


def main():
    """Return the exit status."""
    # Users get the kernels that OpenBLAS picks for their processor. Older ones would flatter every
    # method that avoids a dense solve. It reads these once, when NumPy or SciPy is first imported.
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)
    import_module("cgrn").show_config()
    print(import_module("benchmarks.measure").describe_machine())
    if sys.argv[1:2] == ["corpus"]:
        return import_module("benchmarks.corpus").main(sys.argv[2:])

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite[.part]", help=", ".join(SUITES))
    chosen = [name.partition(".") for name in parser.parse_args().suites or SUITES]
    if not {suite for suite, _, _ in chosen} <= set(SUITES):
        parser.error(f"the suites are {', '.join(SUITES)}")
    has_failed = False
    for suite, _, part in chosen:
        print(f"\n# {suite} {part}", flush=True)
        has_failed |= bool(getattr(import_module(f"benchmarks.{suite}"), part or "main")())
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
