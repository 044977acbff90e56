"""Fit the special function unit's tables to what measure.py recorded, and print src/semantics/approximate_tables.c.

Within a row, the unit's sum is (constant << shift) + bias + linear * x + quadratic * square(x), for a 17-bit x, and
the result is that sum truncated to a float. So each result confines the sum to an interval. Least squares finds the
two slopes, the intervals then confine the constant, and a table is accepted only if it gives every measured result.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

X_BITS = 17
X_COUNT = 1 << X_BITS
TURNS_PER_RADIAN = float(np.float32(0.15915494))
# For each binade of tanh's operand from 2^-8 to 8, the number of its leading fraction bits that choose a row.
TANH_ROW_BITS = dict(enumerate([0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3], start=-8))


def binade(exponent: int, stride: int = 1) -> range:
    return range((127 + exponent) << 23, (128 + exponent) << 23, stride)


# For each table, the form that shows it and operands that reach every x of its rows.
MEASURED = {
    "rcp": ("rcp.approx.ftz.f32", [binade(0)]),
    "rsqrt": ("rsqrt.approx.ftz.f32", [binade(0), binade(1)]),
    "sqrt": ("sqrt.approx.ftz.f32", [binade(0), binade(1)]),
    "ex2": ("ex2.approx.ftz.f32", [binade(0)]),
    "lg2": ("lg2.approx.ftz.f32", [binade(0)]),
    "sin": ("sin.approx.ftz.f32", [binade(exponent, 1 << -exponent) for exponent in range(-9, 1)]),
    "tanh": ("tanh.approx.f32", [binade(exponent, 64 >> bits) for exponent, bits in TANH_ROW_BITS.items()]),
}
# The bits of each table's sum that lie below the binary point: the fewest that make all of its slopes whole.
POINT = {"rcp": 40, "rsqrt": 40, "sqrt": 40, "ex2": 38, "lg2": 38, "sin": 37, "tanh": 39}


@dataclass
class Row:
    linear: int
    quadratic: int
    least: int  # the sum at x = 0 is at least this,
    beyond: int  # and less than this


def square(x: Integers) -> Integers:
    """x * x / 2^19 from a folded squarer that has no partial products of lower weight."""
    total = np.zeros_like(x)
    for i, j in itertools.combinations_with_replacement(range(X_BITS), 2):
        weight = i + j + (i != j)
        if weight >= 19:
            total += (x >> i & x >> j & 1) << (weight - 19)
    return total


SQUARES = square(np.arange(X_COUNT))


def value_of(bits: Integers) -> NDArray[np.float64]:
    return bits.astype(np.uint32).view(np.float32).astype(np.float64)


def rows_of(name: str, results: Integers) -> Iterator[tuple[Integers, Integers]]:
    """The measured x and results of each row."""
    positions = np.arange(len(results))
    if name == "rcp":
        positions *= 2
    elif name == "ex2":
        results = results - (1 << 23)
    elif name in ("rsqrt", "lg2"):  # the unit answers an operand of 1 without the table
        positions, results = positions[1:], results[1:]
    elif name == "sin":
        radians = value_of(np.concatenate([np.arange(run.start, run.stop, run.step) for run in MEASURED[name][1]]))
        positions = (radians * TURNS_PER_RADIAN * 2**25).astype(np.int64)
        positions = positions[positions < 1 << 23]
    starts = np.searchsorted(positions, np.arange(0, positions[-1] + X_COUNT, X_COUNT))
    for start, stop in itertools.pairwise(starts):
        yield positions[start:stop] % X_COUNT, results[start:stop]


def fit_row(name: str, x: Integers, results: Integers) -> Row:
    least, beyond = (value_of(bits) * 2.0 ** POINT[name] for bits in (results, results + 1))
    if name == "lg2":  # its sum loses two bits, however small it is
        beyond = np.maximum(beyond, least + 4)
    terms = np.stack([np.ones_like(x), x, SQUARES[x]], axis=1)
    slopes = np.linalg.lstsq(terms, (least + beyond) / 2, rcond=None)[0][1:]
    for nudge in itertools.product([0, -1, 1], repeat=2):
        linear, quadratic = (int(slope) for slope in slopes.round() + nudge)
        rise = linear * x + quadratic * SQUARES[x]
        row = Row(linear, quadratic, int(np.ceil(least - rise).max()), int(np.ceil(beyond - rise).min()))
        if row.least < row.beyond:
            return row
    raise SystemExit(f"No row gives the results from {results[0]:#x} on: this card needs another model.")


def common_bias(rows: list[Row]) -> tuple[int, int]:
    """The greatest shift at which one bias serves for the low bits of every row's constant, and that bias."""
    for shift in range(16, 0, -1):
        biases = np.arange(1 << shift)
        for row in rows:
            biases = biases[(biases - row.least) % (1 << shift) < row.beyond - row.least]
        if len(biases):
            return shift, int(biases[0])
    return 0, 0


def table_text(name: str, results: Integers) -> str:
    rows = [fit_row(name, x, row_results) for x, row_results in rows_of(name, results)]
    shift, bias = common_bias(rows)
    cells = [f"{{{(row.beyond - 1 - bias) >> shift:8}, {row.linear:6}, {row.quadratic:7}}}," for row in rows]
    lines = "".join(f"    {' '.join(cells[i : i + 4])}\n" for i in range(0, len(cells), 4))
    return (
        f"static const sb_unit_row {name}_rows[{len(rows)}] = {{\n{lines}}};\n"
        f"const sb_unit_table sb_{name}_table = "
        f"{{.rows = {name}_rows, .shift = {shift}, .bias = {bias}, .point = {POINT[name]}}};\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where measure.py wrote")
    with np.load(parser.parse_args().folder / "results.npz") as differences:
        tables = [table_text(name, differences[name].cumsum(dtype=np.int64)) for name in MEASURED]
    print("// Written by tools/fit_approximate/fit.py from measurements of the card. Do not edit.")
    print('#include "semantics/approximate_tables.h"\n\n// clang-format off')
    print(*tables, sep="\n", end="// clang-format on\n")


if __name__ == "__main__":
    main()
