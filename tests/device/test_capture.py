"""`--capture`, and a capture in place of a program. The recorded one is cases/curvature, captured on an H200."""

import ctypes
import json
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
RECORDED = TESTS / "device/captures/format-1.capture"
HEADING = b"samebits capture 1\n"


def test_the_recorded_capture_is_still_read(samebits):
    result = samebits("why", RECORDED)
    assert (result.status, result.finding("out-of-bounds")["line"]) == (1, 8)
    assert "float left = y[i - 1];" in result.words
    assert "thread 0 of block 0 reads y[-1], but the allocation holds 200 elements" in result.words


def test_a_numba_launch_is_explained_after_its_program_is_gone(samebits):
    for name in ("case.py", "leaves.txt"):
        samebits.write(name, (TESTS / "cases/option-tree" / name).read_text())
    assert "Launch 1, of roots_on_gpu, is saved" in samebits("why", "--capture", "saved", "case.py").words
    samebits.write("case.py", "# another file of the same name\n" * 40)
    result = samebits("why", "saved")
    values = json.loads((TESTS / "cases/option-tree/expect.json").read_text())["values"]
    assert values.items() <= result.finding("contraction")["example"].items()
    assert "25 | trees[t, k] = (weight * trees[t, k]" in result.words


def test_unwritten_bytes_freed_memory_and_the_card_are_kept(samebits):
    samebits.write(
        "two.cu",
        """
        __global__ void warm() {}
        __global__ void use(const int *half, const int *gone, int *out) {
            out[threadIdx.x] = half[threadIdx.x] + 1;
            out[32] = threadIdx.x ? 0 : *gone;
        }
        int main() {
            int *half, *gone, *out;
            cudaMalloc(&half, 128), cudaMalloc(&gone, 4), cudaMalloc(&out, 256);
            cudaMemset(half, 0, 68), cudaFree(gone);
            warm<<<1, 1>>>();
            use<<<1, 32>>>(half, gone, out);
        }
        """,
    )
    samebits("why", "--gpu", "sm_80", "--kernel", "use", "--capture", "saved", "two.cu")
    result = samebits("why", "saved")
    assert result.report["gpu"] == "sm_80"
    assert "half[17]" in result.finding("uninitialized")["explanation"]
    assert "freed at" in result.finding("out-of-bounds")["explanation"]


def zstd(function, data, *more):
    call = getattr(ctypes.CDLL("libzstd.so.1"), function)
    result = ctypes.create_string_buffer(1 << 20)
    size = call(result, ctypes.c_size_t(len(result)), data, ctypes.c_size_t(len(data)), *more)
    return result.raw[:size]


def altered(change):
    """The recorded capture with another description."""
    description, _, blobs = zstd("ZSTD_decompress", RECORDED.read_bytes()[len(HEADING) :]).partition(b"\0")
    whole = json.loads(description)
    change(whole)
    plain = json.dumps(whole).encode() + b"\0" + blobs
    return HEADING + zstd("ZSTD_compress", plain, 1)


def flipped(data):
    return data[:900] + bytes([data[900] ^ 1]) + data[901:]


DAMAGE = {
    "empty": (lambda data: b"", "nor a file written by --capture"),
    "foreign": (lambda data: b"\x89PNG\r\n" + data, "nor a file written by --capture"),
    "half a heading": (lambda data: data[:18], "first line is not whole"),
    "cut short": (lambda data: data[:-1], "cut short"),
    "run on": (lambda data: data + b"more", "other bytes follow"),
    "a bit changed": (flipped, "bytes were changed"),
    "newer": (lambda data: data.replace(b"1\n", b"2\n", 1), "format 2, and this samebits reads format 1"),
    "blob outside": (lambda _: altered(lambda c: c.update(parameters=[0, 1 << 40])), '"parameters" is missing or'),
    "few parameters": (lambda _: altered(lambda c: c.update(parameters=[0, 1])), "the launch gives it 1"),
    "false size": (lambda _: altered(lambda c: c["memory"][0].update(size=1 << 20)), '"bytes" is missing or'),
    "overlap": (lambda _: altered(lambda c: c["memory"][1].update(address=c["memory"][0]["address"])), "no room"),
    "no such kernel": (lambda _: altered(lambda c: c.update(entry="absent")), "has no kernel absent"),
    "no grid": (lambda _: altered(lambda c: c.pop("grid")), '"grid" is missing'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_foreign_file_is_refused(samebits, damage):
    spoil, words = DAMAGE[damage]
    (samebits.folder / "saved").write_bytes(spoil(RECORDED.read_bytes()))
    result = samebits("why", "saved")
    assert result.status == 2
    assert words in result.words


def test_a_capture_quotes_no_file_of_this_machine(samebits):
    def point_at_a_file_here(capture):
        capture.update(lines=[], launched_at=["private.txt", 1], block=[2048, 1, 1])

    samebits.write("private.txt", "for nobody else")
    (samebits.folder / "saved").write_bytes(altered(point_at_a_file_here))
    result = samebits("why", "saved")
    assert result.finding("launch")["file"] == "private.txt"
    assert "for nobody else" not in result.words
