"""Runs the suites that are named, or all of them."""

import argparse
import platform
from importlib import import_module, metadata

import cgrn

SUITES = (
    "evaluation",
    "fitting",
    "embedding",
    "embedding_layers",
    "embedding_cost",
    "random_step",
    "large",
    "gravity",
    "centers",
    "against_r",
    "regression",
    "operations",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
suites = parser.parse_args().suites or SUITES
if not set(suites) <= set(SUITES):
    parser.error(f"the suites are {', '.join(SUITES)}")

cgrn.show_config()
print(platform.machine(), *(f"{name} {metadata.version(name)}" for name in ("numpy", "scipy")))
for suite in suites:
    print(f"\n# {suite}", flush=True)
    import_module(f"benchmarks.{suite}").main()
