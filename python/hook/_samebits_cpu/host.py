"""The exports of libsamebits-host.so, as src/intercept/host/cpu_code.h declares them."""

import ctypes
import enum
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p

PATH = __file__.rsplit("/", 3)[0] + "/libsamebits-host.so"
MOST_DIMENSIONS = 8


class Kind(enum.IntEnum):
    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    DIVIDE = 3
    SELECT = 4
    CONVERT = 5
    FUNCTION = 6
    AGGREGATE = 7


class Precision(enum.IntEnum):
    DOUBLE = 0
    SINGLE = 1
    HALF = 2
    INTEGER = 3


class Pairing(enum.IntEnum):
    TESTED = 0
    SUBTRACTED = 1
    PRINTED = 2


class Judgement(enum.IntEnum):
    NONE = 0
    ACCEPTED = 1
    REJECTED = 2


class Place(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("line", c_int), ("column", c_int))


class SiteDescription(ctypes.Structure):
    _fields_ = (("place", Place), ("kind", c_int), ("precision", c_int), ("name", c_char_p))


class Pair(ctypes.Structure):
    _fields_ = (
        ("place", Place),
        ("gpu_name", c_char_p),
        ("cpu_name", c_char_p),
        ("pairing", c_int),
        ("judgement", c_int),
        ("precision", c_int),
        ("dimensions", c_uint32),
        ("shape", c_uint64 * MOST_DIMENSIONS),
        ("count", c_uint64),
        ("gpu", c_void_p),
        ("cpu", c_void_p),
    )


def place(file: str, line: int, column: int) -> Place:
    return Place(os.fsencode(file), line, column)


# The calls are short, so they keep the interpreter's lock and the program's threads take turns as they would have.
library = ctypes.PyDLL(PATH)
library.samebits_logs_operations.restype = c_bool
library.samebits_cpu_site.restype = c_uint32
library.samebits_cpu_room.restype = c_size_t
library.samebits_cpu_records.argtypes = (c_size_t, c_char_p)
library.samebits_cpu_operations.argtypes = (c_uint32, c_size_t, c_void_p, c_void_p, c_void_p)
library.samebits_cpu_operations.restype = c_bool
library.samebits_download_count.restype = c_uint64

# These take the driver's lock, whose holder may be waiting for the interpreter's.
checks = ctypes.CDLL(PATH)
checks.samebits_pair.argtypes = checks.samebits_host_pair.argtypes = (POINTER(Pair),)
checks.samebits_has_undelivered.restype = c_bool
checks.samebits_host_output.argtypes = (POINTER(Place), c_void_p, c_size_t)

LOGS_OPERATIONS: bool = library.samebits_logs_operations()
