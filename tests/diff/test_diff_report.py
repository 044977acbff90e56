"""What `samebits diff` measures and says: distances, tolerances, hints and the page."""

import math
import struct

import numpy as np
import pytest
from diffing import stepped, uniform

PORTABLE = {"SAMEBITS_PORTABLE": "1"}


def fortran_lines(values):
    """As list-directed output prints doubles, with three digits in the exponent."""
    return "".join(f"   {f'{value:.16E}'[:-2]}0{f'{value:.16E}'[-2:]}\n" for value in values)


@pytest.mark.parametrize("form", [np.asarray, fortran_lines])
@pytest.mark.parametrize("other_form", [np.asarray, fortran_lines])
def test_an_alarming_absolute_difference_is_one_unit_in_the_last_place(diff, form, other_form):
    cpu = 1e7 + uniform(300)
    gpu = cpu + 1.8626451492309570e-009 * np.tile([1, 0, -1, -1, 0], 60)
    result = diff(form(cpu), other_form(gpu))
    assert result.status == 1
    assert "180 of 300 values differ, by 1 unit in the last place (1.9e-09 absolute" in result.words
    assert (result.entry["above"]["count"], result.entry["below"]["count"]) == (60, 120)
    assert result.entry["absolute"] == 1.8626451492309570e-009
    assert result.hints == ["rounding"]
    assert "Hint: this looks like last-place rounding" in result.words
    assert diff(form(cpu), other_form(gpu), "--ulps", 1).status == 0


def ranks(array):
    sign = 1 << 8 * array.itemsize - 1
    return [sign - bits if bits & sign else bits for bits in array.view(f"u{array.itemsize}").tolist()]


@pytest.mark.parametrize("environment", [{}, PORTABLE])
@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_every_figure_agrees_with_integer_arithmetic(diff, kind, environment):
    random = np.random.default_rng(2)
    size = np.dtype(kind).itemsize
    a = np.frombuffer(random.bytes(5003 * size), kind).copy()
    b = stepped(a, random.integers(-1, 2, a.size) << random.integers(0, 8 * size - 1, a.size))
    b[::7] = np.frombuffer(random.bytes(b[::7].nbytes), kind)
    b[1000:1600] = a[1000:1600]
    b[2000:2003] = math.nan
    result = diff(a, b, "--ulps", 5, "--atol", 1e-3, env=environment).entry

    pairs = [
        (index, x, y, float(abs(p - q)))
        for index, (x, y, p, q) in enumerate(zip(a.tolist(), b.tolist(), ranks(a), ranks(b), strict=True))
        if math.isfinite(x) and math.isfinite(y) and x != y
    ]
    for key, sign in ("above", 1), ("below", -1):
        own = [(ulps, abs(y - x), max(abs(x), abs(y))) for _, x, y, ulps in pairs if (y - x) * sign > 0]
        assert {name: float(value) for name, value in result[key].items()} == {
            "count": len(own),
            "ulps": max(ulps for ulps, _, _ in own),
            "absolute": max(gap for _, gap, _ in own),
            "relative": max(gap / magnitude for _, gap, magnitude in own),
        }
    assert result["histogram"] == np.bincount([math.frexp(pair[3])[1] - 1 for pair in pairs]).tolist()
    beyond = sorted((-ulps, index) for index, x, y, ulps in pairs if ulps > 5 and abs(y - x) > 1e-3)
    assert [(-pair["ulps"], *pair["index"]) for pair in result["worst"]] == beyond[:5]
    assert result["largest"]["index"] == [max(pairs, key=lambda pair: abs(pair[2] - pair[1]))[0]]
    one_sided = (np.isnan(a) != np.isnan(b)).sum()
    assert result["mismatches"]["nan_in_b"]["count"] == (np.isnan(b) & ~np.isnan(a)).sum()
    assert result["beyond_tolerance"] == len(beyond) + one_sided + result["mismatches"].get("infinity", {}).get(
        "count", 0
    )


@pytest.mark.parametrize(
    ("a", "b", "options", "status"),
    [
        (1.0, 1 + 2**-50, "--ulps 4", 0),
        (1.0, 1 + 2**-50, "--ulps 3", 1),
        (5e-324, -5e-324, "--ulps 2", 0),
        (100.0, 101.0, "--rtol 0.00991", 0),
        (101.0, 100.0, "--rtol 0.00991", 0),
        (100.0, 101.0, "--rtol 0.0099", 1),
        (100.0, 101.0, "--atol 1", 0),
        (100.0, 101.0, "--atol 0.5 --rtol 0.005", 0),
        (100.0, 101.0, "--atol 0.5 --rtol 0.004", 1),
        (0.0, -0.0, "", 1),
        (0.0, -0.0, "--ulps 1", 0),
        (math.nan, -math.nan, "", 0),
        (math.nan, 1.0, "--atol 1e308 --ulps 1e30", 1),
        (math.inf, math.inf, "", 0),
        (math.inf, -math.inf, "--rtol 10", 1),
        (math.inf, 1.7976931348623157e308, "--ulps 9", 1),
        (7, 8, "--ulps 1", 1),
        (7, 8, "--atol 1", 0),
        (2**63 - 1, 2**63 - 2, "", 1),
        (2**53 + 1, float(2**53), "", 1),
        (2**64 - 1, 2**64 - 2, "--atol 1", 0),
    ],
)
def test_tolerances(diff, a, b, options, status):
    for count in 1, 8:  # a pair alone, and a block of them
        assert diff([a] * count, [b] * count, *options.split()).status == status


def test_nans_and_signed_zeros_are_counted_apart(diff):
    a = uniform(4, 5)
    b = a.copy()
    a[0, 1] = b[2, 3] = b[3, 3] = a[1, 1] = math.nan
    b[1, 1] = struct.unpack("d", b"\xff" * 8)[0]
    a[3, 0], b[3, 0] = 0.0, -0.0
    b[0, 0] = math.inf
    result = diff(a, b)
    found = {key: (value["count"], value["first"]["index"]) for key, value in result.entry["mismatches"].items()}
    assert found == {
        "nan_in_a": (1, [0, 1]),
        "nan_in_b": (2, [2, 3]),
        "infinity": (1, [0, 0]),
        "signed_zero": (1, [3, 0]),
        "nan_bits": (1, [1, 1]),
    }
    assert result.entry["differing"] == 5
    assert "NaN in b.npy only 2 [2, 3]" in result.words
    assert "signed zero: 0 against -0 1 [3, 0] 0 -0" in result.words


def test_long_integers_are_shown_exactly(diff):
    assert "18446744073709551615 18446744073709551613 -2" in diff([2**64 - 1], [2**64 - 3]).words


X = uniform(40, 60)
NOISE = np.random.default_rng(3).integers(-2, 3, X.shape)
ROUNDED = stepped(X, NOISE)
COUNTS = np.floor(X)


def changed(array, where, value):
    array = array.copy()
    array[where] = value
    return array


def printed(array, form):
    return "".join(" ".join(form % value for value in row) + "\n" for row in array)


PATTERNS = {
    "a few units": (X, ROUNDED, "rounding"),
    "a few units of floats": (X.astype("f4"), stepped(X.astype("f4"), NOISE), "rounding"),
    "cancellation": (changed(X - 50, 0, 0), changed(ROUNDED - 50, 0, 1e-14), "rounding"),
    "float and double files": (X, X.astype("f4"), "float-against-double"),
    "floats saved as doubles": (X.astype("f4").astype("f8"), X, "float-against-double"),
    "a float along the way": (X / 3, X.astype("f4").astype("f8") / 3, "float-against-double"),
    "counts that fall short": (COUNTS + 5, COUNTS + 5 - abs(NOISE), "lost-updates"),
    "integers that fall short": (COUNTS.astype("i4") + 5 - abs(NOISE), COUNTS.astype("i4") + 5, "lost-updates"),
    "sums that fall short, among rounding": (X, np.where(NOISE > 1, X - X**0.5 / 2, ROUNDED), "lost-updates"),
    "a total that falls short": (np.int64(4096), np.int64(33), "lost-updates"),
    "a tail of zeros": (X, changed(X, np.s_[37:], 0), "unwritten"),
    "a border of zeros, among rounding": (changed(ROUNDED, np.s_[:, 56:], 0), X, "unwritten"),
    "the last element": (X, changed(X, (-1, -1), 0), "unwritten"),
    "a stretch of NaN": (X, changed(X, 3, math.nan), "unwritten"),
    "a stretch of a fill value": (X, changed(X, 3, -999), "unwritten"),
    "a stretch of rubbish": (X, changed(X, 3, 1e30 * (X[0] - 50)), "unwritten"),
    "nothing written": (X, 0 * X, "unwritten"),
    "a square transposed": (X[:, :40], ROUNDED[:, :40].T.copy(), "transpose"),
    "the shape reversed": (X, X.T.copy(), "transpose"),
    "written in the other order": (X, X.T.reshape(X.shape), "transpose"),
    "flattened in the other order": (X.ravel(), X.ravel("F"), "transpose"),
    "transposed text": (printed(X, "%.6f"), printed(X.T, "%.6f"), "transpose"),
    "off by one": (X.ravel(), np.roll(X.ravel(), 1), "shifted"),
    "a factor": (X, X / 60, "constant"),
    "a constant in single precision": (X * math.pi, X * float(np.float32(math.pi)), "constant"),
    "an offset": (X, X + 1, "constant"),
    "flushed": (changed(X, 0, 1e-40).astype("f4"), changed(X, 0, 0).astype("f4"), "flushed-subnormals"),
    "the last printed digit": (printed(X, "%.5f"), printed(X + 1e-7, "%.5f"), "printed-digits"),
    "fewer digits": (printed(X, "%.17g"), printed(X, "%g"), "printed-digits"),
    "halves a tenth apart": (X.astype("f2"), (X * (1 + NOISE / 20)).astype("f2"), None),
    "unrelated": (X, uniform(40, 60, seed=9), None),
    "unrelated, and the shape reversed": (X, uniform(60, 40, seed=9), None),
    "noise of either sign": (X, X * (1 + 1e-3 * NOISE), None),
    "noise between a double's and a float's": (X, X * (1 + 1e-11 * NOISE), None),
    "counts that go either way": (COUNTS, COUNTS + NOISE, None),
    "one wrong element": (X, changed(X, (7, 7), 0.5), None),
    "one NaN": (X, changed(X, (7, 7), math.nan), None),
    "errors beside one huge value": (changed(X, (0, 0), 1e30), changed(X + NOISE, (0, 0), 1e30), None),
    "more than the last printed digit": (printed(X, "%.5f"), printed(X + NOISE / 100, "%.5f"), None),
    "the same": (X, X, None),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_each_pattern_gets_its_own_hint_and_no_other(diff, name):
    a, b, hint = PATTERNS[name]
    result = diff(a, b)
    assert result.hints == ([hint] if hint else []), result.words
    assert ("Hint:" in result.words) == bool(hint)


def test_the_hints_say_where_and_how_much(diff):
    assert "180 places from [37, 0] to [39, 59], b.npy always" in diff(*PATTERNS["a tail of zeros"][:2]).words
    assert "b.npy is a.npy plus 1 throughout" in diff(*PATTERNS["an offset"][:2]).words
    assert "as an array of shape (40, 60)" in diff(*PATTERNS["flattened in the other order"][:2]).words


@pytest.mark.parametrize("name", ["a few units", "cancellation"])
def test_the_advised_tolerance_is_enough(diff, name):
    a, b, _ = PATTERNS[name]
    advice = diff(a, b).entry["hints"][0]["message"].split("should allow ")[1].rstrip(".")
    for options in advice.split(", or "):
        assert diff(a, b, *options.split()).status == 0


def test_a_transpose_is_seen_in_an_array_larger_than_what_is_kept(diff):
    a = uniform(1100, 1100).astype("f4")
    assert diff(a, a.T.copy()).hints == ["transpose"]


def test_the_page_has_the_charts_and_keeps_names_as_text(diff, samebits):
    result = diff({"<script>u": X}, {"<script>u": changed(ROUNDED, np.s_[30:, :6], 0)}, "--html", "page.html")
    page = (samebits.folder / "page.html").read_text()
    assert "<script" not in page
    assert "&#60;script&#62;u" in page
    assert 'class="histogram"' in page
    assert 'class="heat-map"' in page
    assert "<dt>Hint</dt>" in page
    cells = np.reshape(result.entry["heat_map"]["cells"], X.shape)
    assert np.array_equal(cells > 2, changed(np.zeros(X.shape, bool), np.s_[30:, :6], True))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--ulps -1", "--ulps takes a number that is not negative"),
        ("--rtol nan", "--rtol takes a number"),
        ("--dtype quad", "--dtype takes float64"),
        ("--shape 3,x,-1", "--shape takes"),
        ("--tolerance 3", "there is no option --tolerance"),
        ("--json a.npy", "would overwrite a.npy"),
        ("--html absent/page.html", "cannot write absent/page.html"),
        ("third.npy", "name two files"),
    ],
)
def test_a_bad_command_line_is_refused(diff, options, complaint):
    result = diff([1.0], [1.0], *options.split())
    assert result.status == 2
    assert complaint in result.words
