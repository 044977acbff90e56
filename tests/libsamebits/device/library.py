"""libsamebits's device calls and the CUDA driver, through ctypes alone, and exact results to hold them against."""

import ctypes as c
import math
import os

import numpy as np

OK, WRONG_TYPE, WRONG_SHAPE, WRONG_INDEX, WRONG_VALUE, OUT_OF_RANGE, OUT_OF_MEMORY, DEVICE_ERROR = range(8)
ACCUMULATOR = np.dtype([("words", "i8", 84)])
COMPACT = np.dtype([("words", "i8", 8)])
ELEMENTS = [np.dtype(kind) for kind in ("f4", "f8", "i4", "i8", ACCUMULATOR, COMPACT)]

library = c.CDLL(os.environ["LIBSAMEBITS"])
library.sb_last_error.restype = c.c_char_p
driver = c.CDLL("libcuda.so.1")


def cuda(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name


def made(name, *arguments):
    """The handle or address that a driver call gives through its first argument."""
    handle = c.c_void_p()
    cuda(name, c.byref(handle), *arguments)
    return handle


cuda("cuInit", 0)
CONTEXT = made("cuDevicePrimaryCtxRetain", 0)
cuda("cuCtxSetCurrent", CONTEXT)


class Array(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("rank", c.c_int),
        ("shape", c.c_int64 * 16),
        ("strides", c.c_int64 * 16),
    )


def view_of(array, address):
    return Array(address, ELEMENTS.index(array.dtype), array.ndim, array.shape, array.strides)


class OnDevice:
    """A copy of all the memory behind a NumPy view, seen in the same way."""

    def __init__(self, array, allocate=("cuMemAlloc_v2",)):
        self.array = self.whole = array
        while self.whole.base is not None:
            self.whole = self.whole.base
        self.size = c.c_size_t(self.whole.nbytes)
        self.memory = made(allocate[0], c.c_size_t(max(self.whole.nbytes, 1)), *allocate[1:])
        cuda("cuMemcpyHtoD_v2", self.memory, c.c_void_p(self.whole.ctypes.data), self.size)
        cuda("cuStreamSynchronize", None)
        self.address = self.memory.value + array.ctypes.data - self.whole.ctypes.data
        self._as_parameter_ = c.pointer(view_of(array, self.address))

    def fetch(self):
        cuda("cuMemcpyDtoH_v2", c.c_void_p(self.whole.ctypes.data), self.memory, self.size)
        return self.array

    def __del__(self, free=driver.cuMemFree_v2):
        free(self.memory)


def attempt(name, out, *inputs, function=()):
    """Runs sb_device_<name> on copies of NumPy arrays, brings `out` back, and returns the status."""
    arrays = [OnDevice(array) if isinstance(array, np.ndarray) else array for array in (out, *inputs)]
    status = getattr(library, "sb_device_" + name)(*function, *arrays, None)
    arrays[0].fetch()
    return status


def last_error():
    return library.sb_last_error().decode()


def call(name, out, *inputs, function=()):
    assert attempt(name, out, *inputs, function=function) == OK, last_error()
    return out


SCALE = 2300  # every term is a whole number of 2^-SCALE


def nearest(count, dtype):
    """The float nearest to count * 2^-SCALE, ties to even."""
    kind = np.finfo(dtype)
    dropped = max(abs(count).bit_length() - kind.nmant - 1, SCALE + kind.minexp - kind.nmant)
    kept, rest = divmod(abs(count), 1 << dropped)
    kept += 2 * rest + (kept & 1) > 1 << dropped
    size = math.inf if kept.bit_length() + dropped - SCALE > kind.maxexp else math.ldexp(kept, dropped - SCALE)
    return -size if count < 0 else size


def exact_totals(dtype, count, groups, x, y=None):
    """Total g is that of the terms whose group is g, as by one IEEE 754 addition."""
    counts, powers, kinds = 1, SCALE, 1.0
    with np.errstate(invalid="ignore"):
        for factor in [x] if y is None else [x, y]:
            factor = factor.astype("f8").ravel()
            fractions, exponents = np.frexp(np.where(np.isfinite(factor), factor, 0))
            counts = counts * (fractions * 2**53).astype("i8").astype(object)
            powers = powers + exponents - 53
            kinds = kinds * np.where(np.isfinite(factor), np.copysign(factor != 0, factor), factor)
        groups = np.broadcast_to(groups, x.shape).ravel()
        sums, special = np.zeros(count, object), np.zeros(count)
        np.add.at(sums, groups, counts << powers.astype(object))
        np.add.at(special, groups, np.where(np.isfinite(kinds), 0, kinds))
    totals = np.array([nearest(total, dtype) for total in sums], dtype)
    minus_zeros = np.bincount(groups, (kinds == 0) & np.signbit(kinds), count)
    totals[(minus_zeros > 0) & (minus_zeros == np.bincount(groups, minlength=count))] = -0.0
    return np.where(np.isnan(special), np.nan, np.where(special == 0, totals, special)).astype(dtype)


def assert_same_bits(got, expected, label):
    bits = f"u{got.itemsize}"
    got, expected = got.ravel(), expected.ravel()
    wrong = np.flatnonzero(got.view(bits) != expected.view(bits))
    assert not wrong.size, f"{label}: {wrong.size} wrong; [{wrong[0]}] is {got[wrong[0]]!r}, not {expected[wrong[0]]!r}"
