"""Measure the approximate instructions on the card that is present. Needs nvcc and NumPy.

Writes FOLDER/results.npz, which fit.py reads, and FOLDER/approximate_hashes.bin, which the tests replay.
"""

import argparse
import ctypes
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from fit import MEASURED, Integers

HERE = Path(__file__).resolve().parent
FORMS = HERE.parents[1] / "tests/semantics/approximate_forms.def"


def read_forms() -> dict[str, tuple[int, int]]:
    """Each form's line in its file, by which card.cu knows it, and its number of blocks."""
    matches = (re.match(r'FORM\("(.*)".* (\d+)\)', text) for text in FORMS.read_text().splitlines())
    return {match[1]: (line, int(match[2])) for line, match in enumerate(matches, 1) if match}


def ask(card: ctypes.CDLL, function: str, count: int, *arguments: int) -> Integers:
    words = np.zeros(count, np.int64)
    if error := card[function](*map(ctypes.c_uint32, arguments), ctypes.c_void_p(words.ctypes.data)):
        raise SystemExit(
            f"{function} failed with CUDA error {error}. Check that nvidia-smi shows an sm_90 or later card."
        )
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as build:
        library = f"{build}/card.so"
        subprocess.run(
            ["nvcc", "-O2", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", HERE / "card.cu", "-o", library], check=True
        )
        card = ctypes.CDLL(library)

    forms = read_forms()
    hashes = [ask(card, "card_hashes", blocks + 1, line, blocks) for line, blocks in forms.values()]
    np.concatenate(hashes).astype("<i8").tofile(folder / "approximate_hashes.bin")

    # Neighbouring results differ little, so their differences compress well.
    differences = {}
    for name, (form, runs) in MEASURED.items():
        results = [ask(card, "card_results", len(run), forms[form][0], run.start, run.step, len(run)) for run in runs]
        differences[name] = np.diff(np.concatenate(results), prepend=0).astype(np.int32)
    np.savez_compressed(folder / "results.npz", allow_pickle=False, **differences)


if __name__ == "__main__":
    main()
