"""Writes the tables of the math functions: python tools/math_tables.py libsamebits/include/samebits/math/tables"""

import math
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.prec = 1600
Real = Any  # mpmath's numbers have no declared type


def table(comment: str, kind: str, name: str, items: Iterable[str], across: int) -> str:
    cells = list(items)
    rows = (", ".join(cells[i : i + across]) for i in range(0, len(cells), across))
    return f"// {comment}\nSB_TABLE({kind}, {name},\n    " + ",\n    ".join(rows) + ")\n"


def words(value: Real, count: int) -> list[str]:
    """The integer part's 32-bit words, the lowest first."""
    return [f"0x{int(value) >> 32 * i & 0xFFFFFFFF:08x}" for i in range(count)]


def split(value: Real, unit: Real = None) -> tuple[float, float]:
    """The nearest double, or multiple of `unit`, and the nearest double to what that leaves."""
    high = float(value if unit is None else mp.nint(value / unit) * unit)
    return high, float(value - high)


def to_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


def from_bits(bits: int) -> float:
    return float(struct.unpack("<d", bits.to_bytes(8, "little"))[0])


def doubles(comment: str, name: str, values: Iterable[Real]) -> str:
    return table(comment, "double", name, (repr(float(value)) for value in values), 4)


def pairs(comment: str, name: str, rows: Iterable[tuple[Real, Real]]) -> str:
    return doubles(comment, name, (value for row in rows for value in row))


def constant(name: str, value: Real, unit: Real = None) -> str:
    high, low = split(value, unit)
    return f"#define SB_{name} ({high!r})\n#define SB_{name}_REST ({low!r})\n"


def fit(text: str, name: str, function: Callable[[Real], Real], low: Real, high: Real, count: int) -> str:
    """The polynomial through Chebyshev's nodes, with the error that it has once its coefficients are doubles."""
    with mp.workprec(400):
        # The nudge keeps nodes and samples off 0, where the functions are 0 / 0.
        ends = [low + mp.mpf(2) ** -60, high]
        found = [mp.mpf(float(c)) for c in reversed(mp.chebyfit(function, ends, count))]
        error = max(abs(sum(c * x**i for i, c in enumerate(found)) - function(x)) for x in mp.linspace(*ends, 1000))
    bound = math.ceil(10 * math.log2(error)) / 10
    return doubles(f"{text}, from {float(low):.2g} to {float(high):.2g}, within 2^{bound}.", name, found)


def common() -> Iterator[str]:
    yield constant("LN2", mp.ln2) + constant("LOG2_E", 1 / mp.ln2) + constant("LOG10_E", 1 / mp.ln10)
    yield constant("PI", mp.pi) + constant("INVERSE_PI", 1 / mp.pi)
    yield pairs("1 / n!, from n = 0.", "sb_inverse_factorials", (split(1 / mp.factorial(n)) for n in range(12)))
    yield pairs("1 / n, from n = 1.", "sb_inverse_integers", (split(mp.mpf(1) / n) for n in range(1, 15)))


def exponential() -> Iterator[str]:
    powers = [mp.mpf(2) ** (mp.mpf(i) / 128) for i in range(128)]
    rows = ((float(power), mp.log(power / float(power))) for power in powers)
    yield pairs("2^(i / 128) as hi * e^lo.", "sb_exp_rows", rows)
    reach = mp.ln2 / 256 * 1.0001
    yield fit("(e^r - 1 - r) / r^2", "sb_exp_terms", lambda r: (mp.expm1(r) - r) / r**2, -reach, reach, 5)
    text = "(e^r - 1 - r - r^2 / 2) / r^3"
    yield fit(text, "sb_expm1_terms", lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3, -reach, reach, 5)
    yield doubles("2^(i / 32).", "sb_expf_rows", powers[::4])
    for name, count in (("sb_expf_terms", 4), ("sb_expm1f_terms", 5)):
        yield fit("(2^(r / 32) - 1) / r", name, lambda r: mp.expm1(r * mp.ln2 / 32) / r, -0.5001, 0.5001, count)


def intervals(start: int, count: int) -> Iterator[tuple[Real, Real]]:
    """The binade of doubles from the bits `start`, cut into equal runs."""
    ends = [mp.mpf(from_bits(start + (i << 52) // count)) for i in range(count + 1)]
    return pairwise(ends)


def logarithm() -> Iterator[str]:
    start, reach, unit = 0x3FE6B << 44, mp.mpf(1.51) / 256, mp.mpf(2) ** -42
    yield constant("SHORT_LN2", mp.ln2, unit) + f"#define SB_LOG_START 0x{start >> 32:x}\n"
    rows, rests = [], []
    for low, high in intervals(start, 128):
        steps = 128 if high < 1 else 256
        factor = 1 if max(1 - low, high - 1) < reach else mp.nint(steps * 2 / (low + high)) / steps
        assert max(1 - low * factor, high * factor - 1) < reach
        head, tail = split(-mp.log(factor), unit)
        tail = from_bits(to_bits(tail) & ~255 | (to_bits(float(factor)) ^ to_bits(1.0)) >> 45)
        rows.append((head, tail))
        rests.append(-mp.log(factor) - head - tail)
    text = "-log c, where hi is a multiple of 2^-42. The low byte of lo holds the bits in which c differs from 1."
    yield pairs(text, "sb_log_rows", rows)
    yield doubles("What each row leaves of -log c.", "sb_log_rests", rests)
    text = "(log(1 + r) - r + r^2 / 2) / r^3"
    yield fit(text, "sb_log_terms", lambda r: (mp.log1p(r) - r + r**2 / 2) / r**3, -reach, reach, 6)
    start -= 1 << 44  # which centres 1 in a run twice as long
    yield f"#define SB_LOGF_START 0x{start >> 32:x}\n"
    factors = [1.0 if low < 1 < high else float(2 / (low + high)) for low, high in intervals(start, 64)]
    yield pairs("c and -log c.", "sb_logf_rows", ((factor, -mp.log(factor)) for factor in factors))
    ends = [end * c - 1 for c, run in zip(factors, intervals(start, 64), strict=True) for end in run]
    for name, count in (("sb_logf_terms", 5), ("sb_powf_terms", 6)):
        yield fit("log(1 + r) / r", name, lambda r: mp.log1p(r) / r, min(ends), max(ends), count)


def trigonometric() -> Iterator[str]:
    yield pairs("sin(i pi / 256).", "sb_sine_rows", (split(mp.sinpi(mp.mpf(i) / 256)) for i in range(129)))
    text, reach = "(sin r - r) / r^3 in r^2", (mp.pi / 2 * 1.0001) ** 2
    yield fit(text, "sb_sinf_terms", lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, 0, reach, 6)


def arctangent() -> Iterator[str]:
    rows = (split(mp.atan(mp.mpf(i) / 128), mp.mpf(2) ** -51) for i in range(129))
    yield pairs("atan(i / 128), where hi is a multiple of 2^-51.", "sb_atan_rows", rows)
    for name, reach, count in (("sb_atan_terms", 0.501 / 128, 3), ("sb_atanf_terms", 0.41422, 8)):
        text = "(atan u - u) / u^3 in u^2"
        yield fit(text, name, lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 0, reach**2, count)
    yield doubles("i pi / 4.", "sb_eighth_turns", (i * mp.pi / 4 for i in range(5)))


def wide() -> Iterator[str]:
    for name, text, value in (
        ("ln2", "log 2", mp.ln2),
        ("log2_e", "1 / log 2", 1 / mp.ln2),
        ("log10_e", "1 / log 10", 1 / mp.ln10),
        ("quarter_pi", "pi / 4", mp.pi / 4),
    ):
        yield table(f"{text}, as an sb_wide.", "sb_uint32", f"sb_wide_{name}", words(mp.nint(value * 2**320), 11), 8)
    count = 44  # what sb_turns reads for ten words of the largest double
    yield f"enum {{ SB_INVERSE_TURN_WORDS = {count} }};\n"
    digits = reversed(words(2 ** (32 * count) / (2 * mp.pi), count))
    yield table("1 / (2 pi), from the highest word after the point.", "sb_uint32", "sb_inverse_turn", digits, 8)


def main() -> None:
    for family in (common, exponential, logarithm, trigonometric, arctangent, wide):
        guard = f"SAMEBITS_MATH_TABLES_{family.__name__.upper()}_H"
        head = f"// Written by tools/math_tables.py.\n#ifndef {guard}\n#define {guard}\n"
        parts = [
            head,
            '#include "../support.h"\n',
            "// clang-format off",
            *family(),
            "// clang-format on\n",
            "#endif\n",
        ]
        (Path(sys.argv[1]) / f"{family.__name__}.h").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
