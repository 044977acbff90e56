"""Holds exact totals inside a user's kernels against exact integers, on the engine or on a real card.

usage: LIBSAMEBITS=.../libsamebits.so in_kernels.py PTX, where PTX is compiled from in_kernels.cu
"""

import ctypes as c
import itertools
import sys
from pathlib import Path

import library as sb
import numpy as np
from calls import DATA, KINDS, cancelling, poisoned, random, terms
from library import ACCUMULATOR, OnDevice, assert_same_bits, call, exact_totals

MODULE = sb.made("cuModuleLoadData", Path(sys.argv[1]).read_bytes())


def totals_of(kernel, shape, count, x, other):
    arrays = [None if array is None else OnDevice(array) for array in (np.zeros(count, ACCUMULATOR), x, other)]
    arguments = [*(c.c_void_p(array and array.address) for array in arrays), c.c_int(x.size)]
    addresses = (c.c_void_p * 4)(*map(c.addressof, arguments))
    function = sb.made("cuModuleGetFunction", MODULE, kernel.encode())
    sb.cuda("cuLaunchKernel", function, shape[0], 1, 1, shape[1], 1, 1, 0, None, addresses, None)
    return call("round_totals", poisoned(count, "f8"), arrays[0])


def hold_loop(shape, x, y, label):
    got = totals_of(f"loop_{x.dtype.str[1:]}", shape, 1, x, y)
    assert_same_bits(got, exact_totals("f8", 1, 0, x, y), f"{label}, {x.dtype}, launched as {shape}")


def hold_histogram(shape, bins, x, index, label):
    expected = exact_totals("f8", bins, index[index >= 0], x[index >= 0])
    assert_same_bits(totals_of("histogram", shape, bins, x, index.astype("i4")), expected, f"{label}, {bins} bins")


for data, (dtype, is_product) in itertools.product(DATA, KINDS):
    hold_loop((2, 45), *terms(data, dtype, is_product, 500), data.__name__)
    hold_loop((3, 64), *cancelling(data, dtype, is_product, 900), data.__name__)
for values in ([-0.0], [-0.0, 0.0], [1.0, -1.0, -0.0], []):
    hold_loop((1, 1), np.array(values), None, "zeros")
# One thread takes more terms than a window can, each with nearly the largest piece for some digit.
for place in (15, 66):
    x = np.append(1.0, np.full(9000, 2.0**-place * (1 - 2.0**-53)))
    hold_loop((1, 1), x, None, "many")

for data, bins in itertools.product(DATA, [1, 5, 200]):
    hold_histogram((2, 77), bins, data("f8", 600), random.integers(-1, bins, 600), data.__name__)
hold_histogram((1, 32), 1, np.tile([1.5, -1.5, -0.0, -0.0], 8), np.zeros(32, int), "a warp's terms cancel")
hold_histogram((4, 128), 1, np.full(20000, -1 + 2.0**-53), np.zeros(20000, int), "digits wrap round")
print("all hold")
