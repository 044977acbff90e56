"""Records what a card of compute capability 9.0 computes for every exact scalar instruction.

    python tools/record_forms/record.py prepare WORK    with ptxas, and samebits built in build/
    python tools/record_forms/record.py record WORK     with the card, its driver and NumPy

The second step writes WORK/forms.txt, to be copied to tests/semantics. It prints some operands of each form on which
the card and samebits disagree, and keeps all such results in WORK/disagreements.npz.
"""

import argparse
import ctypes
import subprocess
from pathlib import Path

import numpy as np
from candidates import candidates
from numpy.typing import NDArray

from kernels import OPERANDS, assemble

Table = NDArray[np.uint64]


def prepare(work: Path) -> None:
    root = Path(__file__).resolve().parents[2]
    work.mkdir(parents=True, exist_ok=True)
    libraries = [root / f"build/src/{room}/libsb_{room}.a" for room in ("semantics", "ptx", "base")]
    command = ["cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{root}/src", "-o", str(work / "replay.so")]
    subprocess.run([*command, *root.glob("tests/semantics/form_*.c"), *libraries, "-lm"], check=True)
    (work / "accepted.txt").write_text("\n".join(assemble(candidates(), work / "forms.cubin")) + "\n")


def pointer(table: Table) -> ctypes.c_void_p:
    return ctypes.c_void_p(table.ctypes.data)


class Card:
    def __init__(self, cubin: Path) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, self.module, self.sources, self.results = (ctypes.c_void_p() for _ in range(4))
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoad", ctypes.byref(self.module), bytes(cubin))
        self.size = ctypes.c_size_t(5 * OPERANDS * 8)  # four rows of results, and one for atomics to work in
        for table in (self.sources, self.results):
            self.call("cuMemAlloc_v2", ctypes.byref(table), self.size)

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.driver, function)(*arguments):
            raise SystemExit(f"{function} failed with CUDA error {status}")

    def run(self, name: str, sources: Table) -> Table:
        kernel, results = ctypes.c_void_p(), np.empty_like(sources)
        arguments = (ctypes.c_void_p * 2)(ctypes.addressof(self.sources), ctypes.addressof(self.results))
        self.call("cuModuleGetFunction", ctypes.byref(kernel), self.module, name.encode())
        self.call("cuMemcpyHtoD_v2", self.sources, pointer(sources), self.size)
        self.call("cuMemsetD8_v2", self.results, 0, self.size)
        self.call("cuLaunchKernel", kernel, OPERANDS // 256, 1, 1, 256, 1, 1, 0, None, arguments, None)
        self.call("cuMemcpyDtoH_v2", pointer(results), self.results, self.size)
        return results[:4]


def record(work: Path) -> None:
    card, replay = Card(work / "forms.cubin"), ctypes.CDLL(str(work.resolve() / "replay.so"))
    replay.form_hash.restype = ctypes.c_uint64
    replay.form_compute.restype = ctypes.c_bool
    sources, ours = np.zeros((5, OPERANDS), np.uint64), np.zeros((4, OPERANDS), np.uint64)
    lines, disagreements = [], {}
    for n, form in enumerate((work / "accepted.txt").read_text().splitlines()):
        replay.form_operands(form.encode(), pointer(sources))
        if not replay.form_compute(form.encode(), OPERANDS, pointer(sources), pointer(ours)):
            print(f"{form}: samebits refuses it")
        theirs = card.run(f"form_{n}", sources)
        lines.append(f"{replay.form_hash(pointer(theirs)):016x} {form}\n")
        wrong = np.flatnonzero((ours != theirs).any(axis=0))
        if wrong.size:
            disagreements[form] = ours ^ theirs
        for i in wrong[:3]:
            given, card_gives, we_give = (" ".join(f"{x:x}" for x in table[:, i]) for table in (sources, theirs, ours))
            print(f"{form}: {wrong.size} differ: from {given} the card gives {card_gives} and samebits {we_give}")
    (work / "forms.txt").write_text("".join(lines))
    np.savez_compressed(work / "disagreements.npz", allow_pickle=False, **disagreements)
    print(f"{len(lines)} forms, of which {len(disagreements)} disagree")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["prepare", "record"])
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    {"prepare": prepare, "record": record}[options.step](options.work)
