"""`samebits diff` on .npy, .npz, raw and Fortran unformatted files."""

import bz2
import gzip
import io
import pickle
import shutil
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from diffing import stepped, uniform
from samebits import dd

X = uniform(6, 7)


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asarray(array), version)
    return stream.getvalue()


def npz(write=np.savez_compressed, **arrays):
    stream = io.BytesIO()
    write(stream, **arrays)
    return stream.getvalue()


def records(*payloads, marker="<i"):
    return b"".join(struct.pack(marker, len(each)) + each + struct.pack(marker, len(each)) for each in payloads)


def planted(array, index):
    array = array.copy()
    array[index] += 1
    return array


def assert_finds_only(result, index):
    assert result.status == 1, result.words
    assert result.entry["differing"] == 1, result.words
    assert result.entry["worst"][0]["index"] == list(index)


@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "c8", "c16", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_each_type_in_either_byte_order_and_element_order(diff, kind):
    a = (X if kind[0] == "u" else X - 50).astype(kind)
    result = diff(a, np.asfortranarray(planted(a, (4, 2)).astype(f">{kind}")))
    assert_finds_only(result, (4, 2))
    assert result.entry["worst"][0]["a"] == a[4, 2].real


def test_every_half_is_read_as_its_value(diff):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    with np.errstate(invalid="ignore"):
        assert diff(halves, halves.astype("f8")).status == 0


def test_booleans_scalars_and_empty_arrays(diff):
    assert_finds_only(diff([True, False], [True, True]), [1])
    assert_finds_only(diff(np.float64(1), np.float64(2)), [])
    assert diff(np.zeros((0, 3)), np.zeros((0, 3), order="F")).status == 0


def test_the_parts_of_a_complex_number_are_named(diff):
    assert diff([1 + 2j, 3 + 4j], [1 + 2j, 3 + 5j]).entry["worst"][0]["element"] == "[1].imag"


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_npy(diff, version):
    assert_finds_only(diff(npy(X, version), planted(X, (1, 2))), (1, 2))


@pytest.mark.parametrize(
    "shape", [(1030, 1100), (3, 5000), (5000, 3), (2, 1500, 2), (40, 1, 50, 60), (33, 34, 3, 35), (2,) * 13, (1, 9)]
)
@pytest.mark.parametrize("orders", ["CF", "FC", "FF"])
def test_opposite_orders_pair_every_element(diff, shape, orders):
    a = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    index = tuple(extent * 2 // 3 for extent in shape)
    result = diff(np.asarray(a, order=orders[0]), np.asarray(planted(a, index), order=orders[1]))
    assert_finds_only(result, index)
    assert result.entry["compared"] == a.size


def test_a_float_against_a_double_is_measured_in_the_floats_units(diff):
    assert diff(X, X.astype("f4")).entry["ulps"] == 1
    assert diff(X, X.astype("f4"), "--ulps", 1).status == 0
    assert diff(X.astype("f4").astype("f8"), stepped(X.astype("f4"), 3)).entry["ulps"] == 3


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_archives_are_matched_by_name(diff, write):
    large = uniform(300, 200)
    a = npz(write, u=X, v=large, w=large, only_a=X)
    b = npz(w=np.asfortranarray(planted(large, (299, 5))), only_b=X, v=planted(large, (7, 8)), u=X)
    result = diff(a, b)
    entries = {entry["name"]: entry for entry in result.report["arrays"]}
    assert result.status == 1
    assert entries["u"]["same"]
    assert [pair["index"] for name in "vw" for pair in entries[name]["worst"]] == [[7, 8], [299, 5]]
    assert entries["only_a"]["message"] == "it is in a.bin but not in b.bin"
    assert entries["only_b"]["message"] == "it is in b.bin but not in a.bin"
    assert "4 of 5 differ" in result.words


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_archive_with_zip64_directories(diff, monkeypatch, method):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr("u.npy", npy(X))
        archive.writestr("v.npy", npy(2 * X))
    monkeypatch.undo()
    assert b"PK\6\6" in stream.getvalue()
    assert diff(stream.getvalue(), {"v": 2 * X, "u": X}).status == 0


def test_an_archive_of_one_array_stands_for_it(diff):
    assert_finds_only(diff(npz(u=X), planted(X, (5, 6))), (5, 6))


def test_a_member_that_cannot_be_read_does_not_stop_the_rest(diff):
    result = diff({"title": None, "u": X}, {"title": None, "u": planted(X, (0, 0))})
    assert result.status == 2
    assert "title in a.npz" in result.words
    assert result.entry["differing"] == 1


@pytest.mark.parametrize("order", "CF")
def test_a_stored_members_checksum_is_verified_in_either_order(diff, order):
    large = uniform(300, 200)
    damaged = spoiled(npz(np.savez, u=large), 200_000)
    result = diff(damaged, np.asarray(large, order=order), "--rtol", 1)
    assert result.status == 2
    assert "u in a.bin: the archive is cut short (truncated) or damaged" in result.words


def test_lone_arrays_are_paired_whatever_their_names_and_one_of_several_can_be_chosen(diff):
    result = diff({"cpu": X}, {"gpu": planted(X, (1, 2))})
    assert_finds_only(result, (1, 2))
    assert "so cpu was compared with gpu" in result.words
    assert "Choose among u and v with --array" in diff({"u": X, "v": 2 * X}, X).words
    assert diff({"u": X, "v": 2 * X}, 2 * X, "--array", "v").status == 0
    assert diff({"u": X, "v": 2 * X}, {"u": 2 * X, "v": X}, "--array", "u,v").status == 0
    assert "no array named w. It holds u and v" in diff({"u": X, "v": X}, X, "--array", "w").words


def test_strings_are_compared_as_strings(diff):
    names = np.array([["a", "größe"], ["误差", "\U0001f600"]])
    for other in np.asfortranarray(names.astype(">U9")), np.char.encode(names, "utf-8"):
        assert diff({"x": X, "names": names}, {"x": X, "names": other}).status == 0
    result = diff(names, np.where(names == "误差", "误", names))
    assert result.status == 1
    assert '1 of 4 strings differs, first "误差" against "误" at [1, 0]' in result.words
    a, b = {"x": X, "on": "cpu"}, {"x": X, "on": "gpu"}
    assert [diff(a, b).status, diff(a, b, "--ignore-words").status, diff(a, a | {"on": 1}).status] == [1, 0, 1]


def test_double_doubles_are_compared_whole(diff):
    thirds = np.asarray(dd.array([[dd(i + j) / 3 for i in range(3)] for j in range(2)]))
    other = np.asfortranarray(thirds.copy())
    other["double_double"][1, 0] += 2.0**-100 * 1j
    result = diff(thirds, other)
    assert_finds_only(result, (1, 0))
    assert (result.entry["absolute"], result.entry["ulps"]) == (2.0**-100, 2 ** (105 - 100 + 2))
    assert diff(thirds, other, "--rtol", 1e-29).status == 0
    nearest = thirds["double_double"].real
    assert [diff(thirds, nearest).status, diff(thirds, nearest, "--ulps", 1).status] == [1, 0]


def test_any_file_may_be_compressed_with_gzip(diff):
    assert_finds_only(diff(gzip.compress(npy(X)), gzip.compress(planted(X, (4, 2)).tobytes()), "--dtype", "f8"), (4, 2))
    assert diff(gzip.compress(b"1 2\n") + gzip.compress(b"3 4\n" * 100_000), [1, 2] + [3, 4] * 100_000).status == 0


@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("count", [3, 600_000])
def test_nan_and_infinity_in_both_are_pointed_out(diff, kind, count):
    array = np.full(count, np.nan).astype(kind)
    array *= np.nan
    assert "only as NaN or infinity: neither holds a finite number" in diff(array, array).entry["message"]
    array[:-1], array[-1] = 1, np.inf
    assert diff(array, array).entry["message"].endswith("are the same; 1 is NaN or infinite in both")


@pytest.mark.parametrize("count", [1, 8])
def test_a_difference_that_overflows_is_held_to_the_tolerance(diff, count):
    a = np.full(count, 1.5e308)
    result = diff(a, -a, "--rtol", 1.9)
    assert (result.status, result.entry["relative"]) == (1, 2)
    assert diff(a, -a, "--rtol", 2).status == 0


@pytest.mark.parametrize(("true", "named"), [("f4", "f8"), ("f2", "f4"), ("i4", "f4")])
def test_a_tolerance_does_not_pass_numbers_read_as_the_wrong_type(diff, true, named):
    a = uniform(200).astype(true)
    result = diff(a.tobytes(), planted(a, 10).tobytes(), "--dtype", named, "--rtol", 1e-2, "--atol", 1e-9)
    assert result.status == 2
    assert "a.bin seems to hold" in result.words
    for right in uniform(200).astype(named), (np.arange(1, 200) * 0.1).astype(named):
        assert diff(right.tobytes(), stepped(right, 1).tobytes(), "--dtype", named, "--ulps", 1).status == 0


def test_raw_files(diff):
    other = planted(X, (4, 2))
    assert_finds_only(diff(X.tobytes(), other.tobytes(), "--dtype", "float64"), [30])
    assert_finds_only(diff(X.tobytes(), other.tobytes(), "--dtype", "double", "--shape", "6,7"), (4, 2))
    assert_finds_only(diff(X.astype(">f8").tobytes(), other, "--dtype", ">f8"), (4, 2))
    assert_finds_only(diff(X.tobytes("F"), other, "--dtype", "f8", "--order", "F"), (4, 2))
    assert_finds_only(diff(b"abc" + X.tobytes(), other.tobytes(), "--dtype", "f8", "--skip", "3,0"), [30])
    assert diff(X.astype("f4").tobytes(), X.tobytes(), "--dtype", "f4,f8", "--ulps", 1).status == 0
    assert diff(X.tobytes("F"), X, "--dtype", "f8").hints == ["transpose"]


@pytest.mark.parametrize(
    "array",
    [
        np.zeros(30, "f8"),
        np.full(30, 4, "i4"),
        np.full(31, 8, "i8"),
        np.full(9, 0.7, "f4"),
        np.int32([4, 1, 4, 9, 2]),
        np.arange(30.0) % 9 + 2,
    ],
)
def test_raw_files_that_look_like_something_else(diff, array):
    assert diff(array.tobytes(), array, "--dtype", array.dtype.name).status == 0


@pytest.mark.parametrize("marker", ["<i", ">i", "<q", ">q"])
def test_fortran_records_of_each_kind(diff, marker):
    columns = [column.astype(f"{marker[0]}f8").tobytes() for column in X.T]
    result = diff(
        records(b"\6\0\0\0", *columns[:3], b"", *columns[3:], marker=marker), planted(X, (4, 2)), "--dtype", "f8"
    )
    assert_finds_only(result, (4, 2))
    assert "taken for a header" in result.words


def test_fortran_headers_are_compared_or_skipped(diff):
    a, b = records(b"\1\0\0\0", X.tobytes()), records(b"\2\0\0\0", X.tobytes())
    result = diff(a, b, "--dtype", "f8")
    assert result.status == 1
    assert "the header records differ" in result.words
    assert diff(a, b, "--dtype", "f8", "--skip", 1).status == 0


@pytest.mark.parametrize(("dtype", "sizes"), [("f8", "i4"), ("f4", "i4"), ("f8", "i8")])
def test_a_first_record_of_sizes_is_no_data(diff, dtype, sizes):
    values, options = X.astype(dtype), ["--dtype", dtype, "--atol", "1e-9"]
    a, b = (records(np.array([6, n], sizes).tobytes(), values.tobytes("F")) for n in (7, 8))
    assert diff(a, values, *options).status == 0
    assert "the header records differ" in diff(a, b, *options).words
    for first in np.zeros(2, dtype), np.array([0.5, 1], dtype):
        assert diff(records(first.tobytes(), values.tobytes()), np.append(first, values), *options).status == 0


WRITER = """
    program writer
      real(8) :: x(6, 7)
      integer :: i
      complex(8) :: z = (1.5d0, -2.25d-120)
      namelist /repeated/ x
      x = reshape([(1.0d0 / i, i = 1, 42)], shape(x))
      open (10, file='little.dat', form='unformatted')
      write (10) 42
      write (10) x
      open (11, file='big.dat', form='unformatted', convert='big_endian')
      write (11) x(:, :3)
      write (11) x(:, 4:)
      open (12, file='formats.txt')
      write (12, *) z, x(3, 1)
      write (12, '(2d24.17)') -x(3, 1) * 1d-200, -x(3, 1) * 1d200
      write (12, '(3f7.3, f4.1)') 100.125, 200.5, -10.25, 1000.0
      x(:, 2:) = 0.5
      write (12, nml=repeated)
    end program
"""


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_what_gfortran_really_writes(diff, samebits):
    source = samebits.write("writer.f90", WRITER)
    subprocess.run(["gfortran", "-fmax-subrecord-length=50", source, "-o", "writer"], cwd=samebits.folder, check=True)
    subprocess.run(["./writer"], cwd=samebits.folder, check=True)
    x = (1 / np.arange(1, 43)).reshape(6, 7, order="F")
    for name in "little.dat", "big.dat":
        assert_finds_only(diff(samebits.folder / name, planted(x, (4, 2)), "--dtype", "real*8"), (4, 2))
    values = [
        1.5,
        -2.25e-120,
        1 / 3,
        -1 / 3 * 1e-200,
        -1 / 3 * 1e200,
        100.125,
        200.5,
        -10.25,
        1000,
        *x[:, 0],
        *[0.5] * 36,
    ]
    entry = diff(samebits.folder / "formats.txt", values).entry
    assert (entry["differing"], entry["same_as_printed"]) == (1, 0)
    assert entry["mismatches"]["overflow"]["first"]["index"] == [8]


def test_pipes(samebits):
    np.savez_compressed(samebits.folder / "a.npz", u=X)
    np.savetxt(samebits.folder / "b.txt", planted(X, (4, 2)))
    done = subprocess.run(
        ["bash", "-c", 'cat b.txt | "$0" diff <(cat a.npz) -', samebits.command],
        cwd=samebits.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert "1 of 42 values differs" in done.stdout
    assert "[4, 2] line 5, number 3" in done.stdout


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (X, X[:5], "the shapes differ: a.npy is (6, 7) and b.npy is (5, 7)"),
        (X, X.ravel(), "They hold as many values"),
        (X, X.T, "With the axes of b.npy reversed, all 42 values are the same"),
        (X, X + 0j, "only one is complex"),
        (X, X.tobytes()[:-8], "a.npy has 42 values and b.bin has 41 b.bin may be cut short"),
        (X.tobytes(), X.astype("f4").tobytes(), "one may hold floats and the other doubles"),
        (X, "1 2 3\n", "b.txt has 3 numbers and a.npy has 42"),
        (X, "1,2\n3,4\n5,\n", "first changes at line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unequal_shapes_and_counts_differ_and_say_why(diff, a, b, message):
    result = diff(a, b, "--dtype", "f8")
    assert result.status == 1
    assert message in result.words


def spoiled(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


REFUSED = {
    "cut short (truncated), with 41 of its 42 elements": (npy(X)[:-1], ""),
    "cut short (truncated) within its header": (npy(X)[:40], ""),
    "its header is damaged": (npy(X).replace(b"(6,", b"(x,"), ""),
    "bytes after its array": (npy(X) + npy(X), ""),
    "holds Python objects": (npy(np.array([1, None])), ""),
    "a structured array": (npy(np.zeros(3, "f8,i4")), ""),
    "its type, <f16,": (npy(np.longdouble([1])), ""),
    "the archive is cut short": (npz(u=X)[:-30], ""),
    "u in b.bin: the archive is cut short (truncated) or damaged": (spoiled(npz(u=X), 300), ""),
    "b.bin holds 2 arrays": (npz(u=X, v=X), ""),
    "no arrays": (npz(), ""),
    "is empty": (b"", ""),
    "u in b.bin: the archive is cut short": (spoiled(npz(np.savez, u=X), 300), ""),
    "gzip, and is cut short": (gzip.compress(X.tobytes())[:-4], "--dtype f8"),
    "gzip, and is cut short (truncated) or damaged": (gzip.compress(npy(X)) + b"damage", ""),
    "compressed with bzip2": (bz2.compress(X.tobytes()), "--dtype u1"),
    "a Python pickle": (pickle.dumps(X), "--dtype u1"),
    "If it is nothing but numbers, name the type": (X.tobytes(), ""),
    "Fortran unformatted, so name the type": (records(X.tobytes()), ""),
    "no whole number of float64 values: it is cut short": (X.tobytes()[:-3], "--dtype f8"),
    "but --shape (7, 7) needs 49": (X.tobytes(), "--dtype f8 --shape 7x7"),
    "cut short (truncated) in its Fortran record 2": (records(X.tobytes(), X.tobytes())[:-20], "--dtype f8"),
    "damaged in its Fortran record 3": (records(*[X.tobytes()] * 3)[:-1] + b"\1", "--dtype f8"),
    "record 1 of b.bin has 340 bytes": (records(b"\1\0\0\0" + X.tobytes()), "--dtype f8"),
}


@pytest.mark.parametrize("complaint", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(diff, complaint):
    data, options = REFUSED[complaint]
    result = diff(X, data, *options.split())
    assert result.status == 2
    assert complaint in result.words
    assert complaint in result.report["errors"][0]


def test_a_file_cut_within_its_only_record_is_known_by_the_other(diff):
    result = diff(records(X.tobytes()), records(X.tobytes())[:-8], "--dtype", "f8")
    assert result.status == 2
    assert "b.bin is cut short" in result.words


@pytest.mark.parametrize(("name", "complaint"), [("absent.npy", "No such file"), (".", "Is a directory")])
def test_a_path_that_is_no_file(samebits, name, complaint):
    result = samebits("diff", name, name)
    assert result.status == 2
    assert complaint in result.stderr
