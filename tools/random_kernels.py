#!/usr/bin/env python3
"""Compares the engine with a real card on seeded random kernels, in every output bit.

    random_kernels.py build FOLDER --first 0 --count 10000    PTX and machine code, by nvcc and ptxas
    random_kernels.py execute FOLDER card                      on a machine with a GPU
    samebits run --on cpu random_kernels.py execute FOLDER engine
    random_kernels.py compare FOLDER
    random_kernels.py digest FOLDER card                       a line for each kernel, as the tests keep them

Kernels come in batches, which take turns at the default, -fmad=false and fast-math builds.
"""

import argparse
import ctypes
import hashlib
import math
import os
import random
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import random_source

BATCH = 20
BUILDS = {"default": [], "unfused": ["-fmad=false"], "fast": ["--use_fast_math"]}
THREADS = 64
VALUES = struct.Struct("<3d4f2i")
BITS = struct.Struct("<3Q6I")
NAMES = [name for kind in ("double", "float", "int") for name in random_source.VARIABLES[kind]]
KERNEL_BYTES = THREADS * VALUES.size


def build_batch(folder: Path, seeds: range) -> None:
    name, flags = list(BUILDS.items())[seeds.start // BATCH % len(BUILDS)]
    source = folder / f"{seeds.start:07}-{name}.cu"
    source.write_text(random_source.module(seeds))
    ptx = source.with_suffix(".ptx")
    subprocess.run(["nvcc", "-arch=sm_90", "-w", *flags, "-ptx", source, "-o", ptx], check=True)
    subprocess.run(["ptxas", "-arch=sm_90", ptx, "-o", source.with_suffix(".cubin")], check=True)


def build(folder: Path, first: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    batches = [range(start, min(start + BATCH, first + count)) for start in range(first, first + count, BATCH)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda seeds: build_batch(folder, seeds), batches))


def inputs() -> bytes:
    """Most threads get ordinary numbers; eight get a wide range, and eight edge cases."""
    draw = random.Random(0).random

    def number(thread: int, smallest: float) -> float:
        ordinary = 6 * draw() - 3
        if thread < THREADS - 16:
            return ordinary
        if thread < THREADS - 8:
            return math.ldexp(ordinary, int(80 * draw()) - 40)
        edges = [0.0, -0.0, 1.0, math.inf, -math.inf, 1e38, ordinary * smallest, ordinary * smallest / 4096]
        return edges[int(draw() * len(edges))] if draw() < 0.5 else ordinary

    return b"".join(
        VALUES.pack(
            *(number(thread, 2.0**-1022) for _ in range(3)),
            *(number(thread, 2.0**-126) for _ in range(4)),
            *(int(2000 * draw()) - 1000 for _ in range(2)),
        )
        for thread in range(THREADS)
    )


def kernels_of(ptx: Path) -> list[str]:
    return re.findall(r"\.entry (\w+)", ptx.read_text())


def execute(folder: Path, side: str) -> None:
    """The card gets ptxas's machine code, so that the driver's own compiler plays no part."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} failed with CUDA error {status}")

    context, module, function, source, target = (ctypes.c_void_p() for _ in range(5))
    size = ctypes.c_size_t(KERNEL_BYTES)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(source), size)
    call("cuMemAlloc_v2", ctypes.byref(target), size)
    call("cuMemcpyHtoD_v2", source, inputs(), size)
    given = ctypes.create_string_buffer(inputs()[: VALUES.size])
    parameters = (ctypes.c_void_p * 3)(*(ctypes.addressof(each) for each in (source, target, given)))
    result = ctypes.create_string_buffer(KERNEL_BYTES)
    for ptx in sorted(folder.glob("*.ptx")):
        call(
            "cuModuleLoadData",
            ctypes.byref(module),
            ptx.with_suffix(".cubin" if side == "card" else ".ptx").read_bytes(),
        )
        with ptx.with_suffix(f".{side}").open("wb") as results:
            for name in kernels_of(ptx):
                call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
                call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
                call("cuMemcpyDtoH_v2", result, target, size)
                results.write(result.raw)
        call("cuModuleUnload", module)


def outputs(folder: Path, side: str) -> Iterator[tuple[str, bytes]]:
    for ptx in sorted(folder.glob("*.ptx")):
        results = ptx.with_suffix(f".{side}").read_bytes()
        starts = range(0, len(results), KERNEL_BYTES)
        for name, start in zip(kernels_of(ptx), starts, strict=True):
            yield f"{ptx.stem} {name}", results[start : start + KERNEL_BYTES]


def differences(card: bytes, engine: bytes) -> Iterator[tuple[bool, str]]:
    """Each differing value: whether it is a NaN on both sides, and a description."""
    for thread, start in enumerate(range(0, KERNEL_BYTES, VALUES.size)):
        sides = [unit.unpack_from(side, start) for unit in (BITS, VALUES) for side in (card, engine)]
        for name, card_bits, engine_bits, card_value, engine_value in zip(NAMES, *sides, strict=True):
            if card_bits != engine_bits:
                text = f"thread {thread} {name}: card {card_bits:#x} ({card_value}), "
                text += f"engine {engine_bits:#x} ({engine_value})"
                yield math.isnan(card_value) and math.isnan(engine_value), text


def compare(folder: Path) -> bool:
    total = in_numbers = in_nans = 0
    for (name, card), (_, engine) in zip(outputs(folder, "card"), outputs(folder, "engine"), strict=True):
        total += 1
        if card != engine:
            found = list(differences(card, engine))
            only_nans, text = min(found, key=lambda difference: difference[0])
            in_nans += only_nans
            in_numbers += not only_nans
            print(f"{name}: {len(found)} values differ; {text}")
    print(f"{total} kernels: {in_numbers} differ in a number, and {in_nans} only in the bits of a NaN")
    return total > 0 and in_numbers + in_nans == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["build", "execute", "compare", "digest"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("side", nargs="?", choices=["card", "engine"], default="engine")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000)
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.folder, arguments.first, arguments.count)
    elif arguments.action == "execute":
        execute(arguments.folder, arguments.side)
    elif arguments.action == "digest":
        for name, values in outputs(arguments.folder, arguments.side):
            print(name, hashlib.sha256(values).hexdigest()[:16])
    else:
        sys.exit(not compare(arguments.folder))


if __name__ == "__main__":
    main()
