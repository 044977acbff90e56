"""Our driver's private exports, as src/intercept/common/private.h declares them."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32


class Place(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("line", c_int), ("column", c_int))


class Argument(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_char_p),
        ("parameter", c_uint32),
        ("offset", c_uint32),
        ("element_size", c_uint32),
        ("dimensions", c_uint32),
    )


Locator = ctypes.CFUNCTYPE(None, POINTER(Place))

library = ctypes.CDLL("libcuda.so.1")
library.samebits_describe.argtypes = (c_char_p, c_char_p, POINTER(Argument), c_size_t)
library.samebits_refuse.argtypes = (c_char_p, c_int, c_char_p)
library.samebits_keep_path.restype = ctypes.c_void_p
