"""Print src_c/vector/coefficients.h: the polynomials behind the vector exp and log.

Usage: python tools/elementary_coefficients.py > src_c/vector/coefficients.h
"""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 60

Function = Callable[[mp.mpf], mp.mpf]


def table(name: str, meaning: str, function: Function, interval: list[mp.mpf], size: int) -> str:
    """Return a C array of near-minimax coefficients, with their error before rounding."""
    coefficients, error = mp.chebyfit(function, interval, size, error=True, asc=False)
    rows = "".join(f"    (real){float(c).hex()},\n" for c in coefficients)
    return (
        f"/* {meaning}, highest power first; error {float(error):.1e}. */\n"
        f"static const real {name}[{size}] = {{\n{rows}}};\n"
    )


def tables(exp_size: int, log_size: int) -> str:
    """Return both arrays."""
    half_ln2 = mp.log(2) / 2
    widest_ratio = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    exp = table(
        "cgrn_exp_polynomial",
        "(exp(-t) - 1) / t for |t| <= ln(2) / 2",
        lambda t: -mp.hyp1f1(1, 2, -t),
        [-half_ln2, half_ln2],
        size=exp_size,
    )
    log = table(
        "cgrn_log_polynomial",
        "(atanh(s) - s) / s^3 in powers of s^2, for |s| <= 0.1716",
        lambda square: mp.hyp2f1(1, 1.5, 2.5, square) / 3,
        [mp.mpf(0), widest_ratio**2],
        size=log_size,
    )
    return f"{exp}\n{log}"


def header() -> str:
    """Return the text of the header."""
    return (
        "/* Written by tools/elementary_coefficients.py. */\n"
        "#ifndef CGRN_COEFFICIENTS_H\n#define CGRN_COEFFICIENTS_H\n\n"
        f"/* clang-format off */\n#ifdef CGRN_FLOAT32\n{tables(6, 3)}#else\n{tables(11, 7)}#endif\n"
        "/* clang-format on */\n\n#endif\n"
    )


if __name__ == "__main__":
    print(header(), end="")
