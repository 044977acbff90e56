"""`why --expect` takes every file that `diff` reads, and several of them."""

import gzip
import struct
from fractions import Fraction

import h5py
import numpy as np
import pytest

PROGRAM = r"""
    #include <stdio.h>

    __global__ void fill(double *curve, float *ramp, int *steps, long long *serials)
    {
        int i = threadIdx.x;
        double x = (i + 1) / 7.0;
        curve[i] = x * x + 0.1;
        if (i < 12)
            ramp[i] = (i + 1) / 3.0f;
        if (i < 5)
            steps[i] = 1 - i;
        if (i < 3)
            serials[i] = (1LL << 60) + i;
    }

    template <typename T, int N> void fetch(T *device)
    {
        T host[N];
        cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    }

    int main(int count, char **words)
    {
        double *curve;
        float *ramp;
        int *steps;
        long long *serials;
        cudaMalloc(&curve, 24 * 8);
        cudaMalloc(&ramp, 12 * 4);
        cudaMalloc(&steps, 5 * 4);
        cudaMalloc(&serials, 3 * 8);
        fill<<<1, 24>>>(curve, ramp, steps, serials);
        fetch<double, 24>(curve);
        fetch<float, 12>(ramp);
        fetch<int, 5>(steps);
        fetch<long long, 3>(serials);
        if (count > 1) {
            FILE *out = fopen(words[1], "w");
            fputs("1 0 -1 -2 -3\n", out);
            fclose(out);
        }
    }
    """
X = np.arange(1, 25) / 7
CURVE = X * X + 0.1
FUSED = np.array([float(Fraction(x) ** 2 + Fraction(0.1)) for x in X])
RAMP = np.arange(1, 13, dtype=np.float32) / np.float32(3)
STEPS = 1 - np.arange(5)
SERIALS = 2**60 + np.arange(3)


def why(samebits, *files, arguments=()):
    options = [word for file in files for word in ("--expect", file)]
    return samebits("why", *options, samebits.write_shared("fill.cu", PROGRAM), *arguments)


def fortran_record(array):
    return struct.pack("i", array.nbytes) + array.tobytes() + struct.pack("i", array.nbytes)


def table(path):
    path.write_text(",a,b,c\n" + "".join(f"{i},{a!s},{b!s},{c!s}\n" for i, (a, b, c) in enumerate(RAMP.reshape(4, 3))))


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["y"] = CURVE


FILES = {
    "full.txt": (lambda path: np.savetxt(path, CURVE), "curve", "reproduced"),
    "short.txt": (lambda path: np.savetxt(path, CURVE, "%.5f", header="run 7"), "curve", "same"),
    "off.txt": (lambda path: np.savetxt(path, CURVE + 2e-5, "%.5f"), "curve", "unexplained"),
    "table.csv": (table, "ramp", "same"),
    "zipped.txt.gz": (lambda path: path.write_bytes(gzip.compress(b"1 0 -1 -2 -3\n")), "steps", "same"),
    "curve.bin": (CURVE.tofile, "curve", "reproduced"),
    "ramp.bin": (lambda path: (np.arange(1, 13) / 3).tofile(path), "ramp", "within-spread"),
    "curve.dat": (lambda path: path.write_bytes(fortran_record(FUSED)), "curve", "same"),
    "curve.h5": (save_hdf5, "curve", "reproduced"),
    "complex.npy": (lambda path: np.save(path, FUSED.view(complex)), "curve", "same"),
    "columns.npy": (lambda path: np.save(path, FUSED.reshape(4, 6).T), "curve", "same"),
    "wide.npy": (lambda path: np.save(path, STEPS), "steps", "same"),
    "serials.npy": (lambda path: np.save(path, SERIALS), "serials", "same"),
    "last-bit.npy": (lambda path: np.save(path, SERIALS + np.array([0, 0, 1])), "serials", "unexplained"),
    "cast.npy": (lambda path: np.save(path, X.astype(np.float32).astype(float) ** 2 + 0.1), "curve", "unexplained"),
    "slip.npy": (lambda path: np.save(path, np.arange(1, 13, dtype=np.float32) * 0.33333), "ramp", "unexplained"),
}


def test_each_file_is_held_against_its_own_result(samebits):
    for name, (save, _, _) in FILES.items():
        save(samebits.folder / name)
    result = why(samebits, *FILES)
    found = {each["name"].split()[-1]: (each["array"], each["verdict"]) for each in result.report["cpu_results"]}
    assert found == {name: (array, verdict) for name, (_, array, verdict) in FILES.items()}, result.stderr
    assert result.report["expect"]["verdict"] == "unexplained"
    assert not result.report["second_run"]


def test_an_archive_may_hold_several_results_and_their_inputs(samebits):
    np.savez(samebits.folder / "cpu.npz", x=X, y=CURVE, ramp=RAMP, other=np.zeros(7))
    result = why(samebits, "cpu.npz")
    found = {each["name"]: each["verdict"] for each in result.report["cpu_results"]}
    assert found == {"y in cpu.npz": "reproduced", "ramp in cpu.npz": "same"}
    assert result.report["unchecked"] == [
        "x and other in cpu.npz, for which no result of a kernel was left to compare."
    ]
    assert (result.status, result.report["expect"]["causes"]) == (0, ["contraction"])


def test_the_program_may_write_the_file(samebits):
    result = why(samebits, "steps.txt", arguments=["steps.txt"])
    assert result.words.startswith("There is no difference from the CPU: `steps` equals `steps.txt`")


def test_a_gap_of_float32s_size_is_not_put_down_to_rounding(samebits):
    FILES["cast.npy"][0](samebits.folder / "cast.npy")
    result = why(samebits, "cast.npy")
    assert "A float32 literal, cast or input would give a gap of this size." in result.words
    assert "not what explains the gap: contraction" in result.words
    assert "harmless" not in result.words
    assert (result.report["verdict"], result.finding("contraction")["explains_gap"]) == ("incomplete", False)


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (b"1 2 3 4 5 6 7 8 9\n", "no result of a kernel has 9 elements"),
        (b"[1. 2. 3. ... 7. 8. 9.]\n", "leaves numbers out at line 1"),
        (b"1.5 ***** 2.5\n", "asterisks"),
        (bytes(1000), "no result of a kernel is as large as the array in bad"),
        (b"", "is empty"),
    ],
)
def test_a_file_that_cannot_be_used_leaves_the_others_their_verdicts(samebits, contents, complaint):
    (samebits.folder / "bad").write_bytes(contents)
    np.save(samebits.folder / "good.npy", RAMP)
    result = why(samebits, "bad", "good.npy")
    assert (result.status, result.report["cpu_result"]["name"]) == (2, "good.npy")
    assert complaint in result.words
