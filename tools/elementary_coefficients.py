"""Print src_c/vector/coefficients.h: the polynomials behind exp, log, the sine and atan.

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


def tables(exp_size: int, log_size: int, sine_size: int, atan_size: int) -> str:
    """Return the arrays."""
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
    sine = table(
        "cgrn_sine_polynomial",
        "sin(2 pi t) / t in powers of t^2, for |t| <= 1/4",
        lambda square: 2 * mp.pi * mp.hyp0f1(1.5, -(mp.pi**2) * square),
        [mp.mpf(0), mp.mpf(1) / 16],
        size=sine_size,
    )
    atan = table(
        "cgrn_atan_polynomial",
        "atan(t) / (2 pi t) in powers of t^2, for |t| <= 0.4143",
        lambda square: mp.hyp2f1(1, 0.5, 1.5, -square) / (2 * mp.pi),
        [mp.mpf(0), mp.tan(mp.pi / 8) ** 2],
        size=atan_size,
    )
    return f"{exp}\n{log}\n{sine}\n{atan}"


def header() -> str:
    """Return the text of the header."""
    return (
        "/* Written by tools/elementary_coefficients.py. */\n"
        "#ifndef CGRN_COEFFICIENTS_H\n#define CGRN_COEFFICIENTS_H\n\n"
        f"/* clang-format off */\n#ifdef CGRN_FLOAT32\n{tables(6, 3, 5, 5)}"
        f"#else\n{tables(11, 7, 9, 11)}#endif\n"
        "/* clang-format on */\n\n#endif\n"
    )


if __name__ == "__main__":
    print(header(), end="")
