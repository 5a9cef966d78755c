"""Two layers of 16 from C: exported and linked, against the best plain loop."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import cgrn
from benchmarks.embedding_calls import C_TYPES, LOOPS, Program, Times, race, random_layers
from cgrn._native.evaluator import instruction_set
from cgrn.model.export.literals import initialiser

N_INPUTS, WIDTH = 6, 16
PLAIN_FLAGS = ["-O3", "-march=native", "-ffast-math"]
# What else holds a plain loop to each instruction set, or lets it use all of it.
VARIANTS = {
    "avx512": [[], ["-mprefer-vector-width=256"], ["-mprefer-vector-width=512"]],
    "avx2": [["-mno-avx512f"]],
}


def plain(
    folder: Path, network: cgrn.Network, dtype: str, is_transposed: bool, flags: list[str]
) -> Program:
    """Build the plain loop. The map is folded into its first layer, and it checks nothing."""
    program = Program(folder, network, dtype)
    (term,) = network.terms
    (w1, t1), (w2, t2) = ((layer[:, :-1], layer[:, -1]) for layer in term.layers)
    w1, t1 = w1 * term.W, t1 + w1 @ (term.W * term.origin)
    if is_transposed:
        w1, w2, flags = w1.T, w2.T, [*flags, "-DUNITS_INNER"]
    arrays = {"w1": w1, "t1": t1, "w2": w2, "t2": t2, "c": term.coefficients}
    lines = [f"typedef {C_TYPES[dtype]} real;", f"enum {{ D = {N_INPUTS}, H = {WIDTH} }};"] + [
        f"static const _Alignas(64) real {name}[] = {initialiser(np.ravel(array).astype(dtype))};"
        for name, array in arrays.items()
    ]
    (folder / "weights.h").write_text("\n".join(lines))
    program.compile(*PLAIN_FLAGS, *flags, "-I.", "-c", LOOPS / "plain_layers.c")
    return program.link("-DPLAIN", "plain_layers.o")


def report(name: str, times: Times, loop: Times | None = None) -> None:
    """Print one row of times, and how it compares with the plain loop."""
    row = "".join(f"{ns:12.1f}" for ns in times.values())
    if loop:
        ratios = [loop[way] / times[way] for way in loop]
        row += f"   {ratios[0]:.2f}x and {ratios[1]:.2f}x the best loop"
        row += f"; Jacobian {times['Jacobian'] / times['independent']:.2f}x the value"
    print(f"  {name:34}{row}")


def main() -> None:
    """Build every program, check its answers, and time them side by side."""
    network = random_layers(N_INPUTS, (WIDTH, WIDTH))
    sets = [instruction_set(), *["avx2"] * (instruction_set() == "avx512")]
    with tempfile.TemporaryDirectory() as name:
        for dtype in C_TYPES:
            folder = Path(name, dtype)
            ours = {"exported, -O2": Program(folder / "exported", network, dtype).exported()}
            if dtype == "float64":
                ours["linked"] = Program(folder / "linked", network).linked()
            for isa in sets:
                variants = list(product([False, True], VARIANTS.get(isa, [[]])))
                loops = [
                    plain(folder / f"{isa}{k}", network, dtype, *v) for k, v in enumerate(variants)
                ]
                times = race([*loops, *ours.values()], isa)
                best = {way: min(own[way] for own in times[: len(loops)]) for way in times[0]}
                title = f"{N_INPUTS} -> {WIDTH} -> {WIDTH} -> 1, {dtype}, {isa}: ns"
                print(f"{title:36}", *(f"{way:>11}" for way in times[-1]))
                report("plain loop, a unit at a time", times[0])
                report("plain loop, best order and width", best)
                for label, own in zip(ours, times[len(loops) :], strict=True):
                    report(label, own, best)
