"""`samebits diff` on text, as programs and spreadsheets write it."""

import random
import struct
from fractions import Fraction
from math import inf, nan, nextafter

import numpy as np
import pytest
from diffing import stepped, uniform

TABLE = [1.5, -2.25, 300.0, 0.004]

READINGS = [
    ("1.5 -2.25\n300 0.004\n", TABLE),
    ("x,y\r\n1.5,-2.25\r\n\r\n,\r\n300,0.004\r\n", TABLE),
    ("1.5\t-2.25\r300\t4e-3", TABLE),
    ('\ufeff"x","y"\n"1.5","-2.25"\n"300.",".004"\n', TABLE),
    ("Results\n\nx;y\n1,5;-2,25\n300;0,004\n", TABLE),
    ("1,5\t-2,25\n300\t4,0E-03\n", TABLE),
    ('"1,5","-2,25"\n"300","0,004"\n', TABLE),
    ("1,5\n-2,25\n300\n0,004\n", TABLE),
    ("[[ 1.5  -2.25]\n [300.  +0.004]]\n", TABLE),
    ('{"u": [1.5, -2.25], "v2": [3e2, 4E-3]}', TABLE),
    ("sm_90 x1=1.5, utf-8 error-2.25 took 300ms (\033[1;31m0.004\033[0m).\n", TABLE),
    ("误差1.5 −2.25\u00a0±300 ....0.004", TABLE),  # noqa: RUF001
    ("***** RESULTS *****\n0.15D+01 -0.225d1 3.0Q+02 4.0q-3\n", TABLE),
    ("v1.2 1.2.3 10.0.0.1 0xdeadbeef 3e5f 512x512 info nano 7", [7]),
    ("1.234,5;2,5\n-1.000.000,25;7\n", [1234.5, 2.5, -1000000.25, 7]),
    ("1.234,5;2,5\n12.000;7\n", [1234.5, 2.5, 12000, 7]),
    ('"1,234.5",2.5\n"12,000",7.5\n', [1234.5, 2.5, 12000, 7.5]),
    ("1,234.5,2.5\n1,200,7.5\n", [1, 234.5, 2.5, 1, 200, 7.5]),
    ('2.5,3.5,"-1,234.5"\n1,200,"7,000.25"\n#DIV/0!\n', [2.5, 3.5, -1234.5, 1, 200, 7000.25]),
    ("1,2\n3,4\n", [1, 2, 3, 4]),
    (" 1.0-100 -0.25+101 1.5E-009 .5-308", [1e-100, -0.25e101, 1.5e-9, 0.5e-308]),
    ("1.0-2.0-100.25-3.5E+00-4.5E-01", [1, -2, -100.25, -3.5, -0.45]),
    ("100.125200.500-10.2501000.000", [100.125, 200.5, -10.25, 1000]),
    ("1.5000E+002.5000E-013.5000E+1004.5000E+00", [1.5, 0.25, 3.5e100, 4.5]),
    (" 3*1.5, 2*-7 2*(1.0,2.0) 1*4", [1.5, 1.5, 1.5, -7, -7, 1, 2, 1, 2, 4]),
    ("(1.5,-2.0) (3+4j) (1e+00-2e-01j) (nan+infj)", [1.5 - 2j, 3 + 4j, 1 - 0.2j, complex(nan, inf)]),
    ("0x1.8p+1 -0X1P-1074 0x0p+0", [3, -5e-324, 0]),
    ("nan -nan NaN NAN +nan -nan(ind) NaN(0x7ff8) NaNQ qnan sNaN 1.#QNAN0 -1.#IND00 1.#SNAN", [nan] * 13),
    ("inf -Inf +Infinity -INFINITY 1.#INF00 -1.#INF00e+000 ∞", [inf, -inf, inf, -inf, inf, -inf, inf]),
    ("-0.0 0 4.9e-324 1.7976931348623157e308", [-0.0, 0, 5e-324, 1.7976931348623157e308]),
    ("9223372036854775807 -9007199254740993", [2**63 - 1, -(2**53) - 1]),
]


@pytest.mark.parametrize(("text", "values"), READINGS, ids=range(len(READINGS)))
def test_text_is_read_as_its_numbers(diff, text, values):
    result = diff(text, values)
    assert result.status == 0, result.words
    assert result.entry["same_as_printed"] == 0


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "latin-1"])
def test_other_encodings(diff, encoding):
    assert diff("Größe\n1.5 -2.25\r\n300 0.004\r\n".encode(encoding), TABLE).status == 0


def test_parsing_rounds_correctly(diff):
    draw = random.Random(4)
    texts = ["2.2250738585072011e-308", "9007199254740993.0", "1e23", "8.5e-324", "0." + "0" * 400 + "1e400"]
    for _ in range(4000):
        value = abs(struct.unpack("d", draw.randbytes(7) + bytes([draw.randrange(127)]))[0])
        half_way = (Fraction(value) + Fraction(nextafter(value, inf))) / 2
        exponent = int(f"{value:e}".split("e")[1])
        for digits in 16, 17, 18, draw.randrange(20, 60):
            whole = int(half_way / Fraction(10) ** (exponent - digits))
            texts += [f"{whole + up}e{exponent - digits}" for up in (0, 1)]
        texts += [f"{value:.{draw.randrange(17)}e}", f"{draw.uniform(0, 1e4):.{draw.randrange(16)}f}"]
    exact = "\n".join(float(Fraction(text)).hex() for text in texts)
    assert diff("\n".join(texts), exact).entry["differing"] == 0


def test_floats_are_not_rounded_twice(diff):
    above_half_way = "1.00000005960464477539062500001\n"
    assert diff(above_half_way, "1.00000011920928955\n", "--dtype", "float32").status == 0
    assert diff("1.000000059604644776\n", "1.00000011920928955\n", "--dtype", "float32").status == 0
    assert diff(above_half_way, "1.0\n", "--dtype", "float32").entry["ulps"] == 1


def test_the_same_table_in_two_dialects_is_the_same(diff):
    assert diff("x y\n1.5 2\n\n3 4e0\n", '"x";"y"\r\n1,50;2\r\n3;4;\r\n').status == 0


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("step 1 converged 0.5", "step 1 diverged 0.5"),
        ("1.5 PASSED", "1.5 FAILED"),
        ("1.5", "1.5 error"),
        ("Results\n1.5", "1.5"),
        ("x1 = 1.5", "x2 = 1.5"),
        ("a < 1.5", "a > 1.5"),
        ("1.5ms", "1.5s"),
        ("1.5 T", "1.5 F"),
        ("- 1.5", "+ 1.5"),
        ("x (1.5)", "x 1.5"),
        ("1.5 0e1f", "1.5 0e2f"),
        ("1.5 0xffffffffffffffff", "1.5 0xfffffffffffffffe"),
        ("1.5,,2.5", "1.5,2.5,"),
        ("1.5\t\t2.5", "1.5\t2.5\t"),
        ("1e400", "1e500"),
        ("1e400", "inf"),
    ],
)
def test_words_that_differ_are_never_the_same(diff, a, b):
    result = diff(a, b, "--rtol", "1e-3")
    assert result.status == 1
    assert "the words differ in 1 place" in result.words
    assert diff(a, a).status == 0


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1.000000000000000000000000000001", "1.000000000000000000000000000002"),
        ("-1.000000000000000001", "-1.000000000000000002"),
        ("1e-400", "0"),
    ],
)
def test_numbers_that_no_double_tells_apart_differ_unless_tolerated(diff, a, b):
    assert [diff(a, b, *options).status for options in ([], ["--ulps", "1"], ["--atol", "1e-9"])] == [1, 0, 0]


def test_one_double_printed_to_more_digits_is_the_same(diff):
    assert diff("0.1 0.1 5e-324", f"{0.1:.18e} {0.1:.30f} {5e-324:.18e}").status == 0


def test_long_lines_of_full_fields_are_text_beside_a_raw_file(diff):
    assert diff("1.2500D+00" * 12 + "\n", np.full(12, 1.25).tobytes(), "--dtype", "f8").status == 0


def test_a_count_among_floats_keeps_its_last_digit(diff):
    assert diff("16777217 1.5", "16777216 1.5", "--dtype", "float32").entry["absolute"] == 1


def test_nothing_but_asterisks_is_no_agreement(diff):
    result = diff("x = ******\n", "x = ******\n")
    assert result.status == 2
    assert "asterisks for every number" in result.words


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ("1.5 2.5e+00\n", "1.5 2.5e", "b.txt has no end, so it may be cut short"),
        ([1.125, 2.125], "1.125 2.1", "b.txt has no end, so it may be cut short"),
        ("1 2 3\n4 5 6\n", [[1, 4], [2, 5], [3, 6]], "but b.npy is (3, 2). They were paired in order; if each line"),
        ("1,10 2,20\n", "1.1 2.2\n", "a.txt, read as text with decimal commas, with b.txt, read as text."),
    ],
    ids=range(4),
)
def test_what_may_mislead_is_said(diff, a, b, words):
    assert words in diff(a, b).words


def test_what_cannot_mislead_is_not_said(diff):
    assert diff("step 1 ... 2 done\n", "step 1 ... 2 done").entry["notes"] == []
    columns = diff("1 2 3\n4 5 6\n", [[1, 4], [2, 5], [3, 6]], "--order", "F")
    assert (columns.status, columns.entry["notes"]) == (0, [])


def test_differing_words_are_quoted_and_can_be_ignored(diff):
    a, b = "CPU run\nt = 1.5\nok 2\n", "\nGPU run, fast\nt = 1.5\nok 2\n"
    assert "a.txt:1 CPU run b.txt:2 GPU run, fast" in diff(a, b).words
    assert diff(a, b, "--ignore-words").status == 0


def test_a_long_integer_keeps_its_last_digit(diff):
    assert diff("sum 18446744073709551615", "sum 18446744073709551614").entry["absolute"] == 1


def test_a_difference_is_placed_by_line_and_index(diff):
    result = diff("x y\r\n1 2\r\n3 4.5\r\n", "x y\n\n1 2\n3 4.75\n")
    pair = result.entry["worst"][0]
    assert (pair["index"], pair["line_a"], pair["line_b"], pair["field"]) == ([1, 1], 3, 4, 2)


def test_asterisks_keep_the_columns_in_step(diff):
    result = diff("1.5 ****** 2.5\n", "1.5 1234.5 2.5\n")
    assert (result.status, result.entry["differing"]) == (1, 1)
    assert "asterisks for a number 1 [1] line 1, number 2 **** 1234.5" in result.words
    assert "could not be compared" in diff("e = ******\n2\n", "e = ******\n2\n").words
    assert diff("1 ******\n", "1 NaN\n").status == 1


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (
            "1 2\n3 4\n5 6\n",
            "1 2\n3 4\n",
            "b.txt ends after line 2, so it may be cut short (truncated). Up to there, all 4",
        ),
        ("1 2\n3 4\n5 6\n", "1 2\n3\n5 6\n", "They first part at line 2 of a.txt and line 2 of b.txt"),
        ("Run 7\n1\n2\n", "1\n2\n", "They first part at line 1 of a.txt and line 1 of b.txt"),
        ("1.25\n2.125\n", "1.25\n2.1", "so it may be cut short"),
    ],
)
def test_missing_numbers_are_explained(diff, a, b, message):
    result = diff(a, b)
    assert result.status == 1
    assert message in result.words


def test_a_title_can_be_skipped(diff):
    assert diff("Run 7\r\n1\r\n2\r\n", "1\n2\n", "--skip", "1,0").status == 0


def test_commas_that_could_be_either_are_pointed_out(diff):
    assert "add --decimal comma" in diff("1,5\n2,25\n", "1,5\n2,25\n").words
    assert diff("1,5\n2,25\n", [1.5, 2.25], "--decimal", "comma").status == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("no numbers here\n", "holds no numbers"),
        ("1\n" * 3000 + "\0\0", "line 3001 of b.txt holds a zero byte"),
        ("99999999999*1.0\n", "repeats a value more than"),
    ],
    ids=["words", "zeros", "repeats"],
)
def test_text_that_cannot_be_used(diff, text, complaint):
    result = diff("1\n", text)
    assert result.status == 2
    assert complaint in result.words


def test_a_file_that_fills_its_last_page(diff):
    assert diff("1.5 " * 1023 + "2.25", [1.5] * 1023 + [2.25]).status == 0


def test_the_limit_of_the_printed_digits_is_stated(diff):
    result = diff("1.234567e+00\n", "1.234567e+00\n")
    assert (result.status, result.entry["printed_digits"]) == (0, 7)
    assert "Both print at most 7 significant digits, so a difference of up to 1e-06" in result.words
    fixed = "0.0001\n100.2500\n3.1250\n"
    assert "as few as 4 decimals, so a difference of up to 1e-04 may not show" in diff(fixed, fixed).words
    assert "significant digits" not in diff("1.2345678901234567\n", "1.2345678901234567\n").words


@pytest.mark.parametrize("form", ["%.3f", "%g", "%.6e", "%.12g", ["%.2f", "%.8f", "%.4e"]], ids=str)
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_text_agrees_with_the_array_that_it_was_printed_from(diff, samebits, form, kind):
    array = (uniform(200, 3) ** 3 / 1000).astype(kind)
    np.savetxt(path := samebits.folder / "printed.txt", array, form)
    result = diff(path, np.asfortranarray(array))
    assert result.status == 0, result.words
    assert "as far as they are printed" in result.words
    array[150, 1] *= 1.5
    assert [pair["index"] for pair in diff(array, path).entry["worst"]] == [[150, 1]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.5 1.5\n", [0.54, 1.5]),
        ("1 2 3\n", [1.2, 2, 3]),
        ("0.5\n0.123456\n", [0.504, 0.123456]),
        ("0\n0.123456\n", [1e-9, 0.123456]),
        ("0.000000e+00\n1.234567e+00\n", [1e-9, 1.234567]),
        ("1.234567\n", [1.2345676]),
        ("0.12345678901234567\n", np.float32([0.12345678901234567])),
    ],
)
def test_few_digits_do_not_excuse_a_real_difference(diff, text, values):
    assert diff(text, values).status == 1


def test_floats_printed_in_full_are_compared_to_the_bit(diff):
    floats = uniform(100).astype("f4")
    text = "\n".join(f"{value:.9g}" for value in floats)
    assert diff(text, floats).entry["same_as_printed"] == 0
    entry = diff(text, stepped(floats, 1)).entry
    assert (entry["differing"], entry["ulps"], entry["unit"]) == (100, 1, "float32")
