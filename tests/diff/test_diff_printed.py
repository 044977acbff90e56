"""`samebits diff` on arrays as languages print them, and on tables and JSON as libraries write them."""

import json
from math import nan

import numpy as np
import pytest
from diffing import uniform

ELIDED = {
    "NumPy": str(np.arange(2000.0)),
    "NumPy's rows": repr(np.ones((999, 2))),
    "NumPy's NaNs": str(np.full(2000, nan)),
    "NumPy's complex numbers": str(np.full(2000, 1j)),
    "a series of integers": "0    0\n    ..\n99  99\n",
    "PyTorch": "tensor([0.1234, 0.5678, 0.9012,  ..., 0.3456, 0.7890, 0.1234])\n",
    "a list": "errors: [0.5, ...]\n",
    "pandas": "      x\n0   0.5\n..  ...\n99  1.5\n",
    "pandas's columns": "   a  ...  z\n0  0.5  ...  1.5\n",
    "pandas's footer": "0 a 0.5 b ... c\n\n[1 rows x 30 columns]\n",
    "polars": "│ 0.5 ┆ a │\n│ …   ┆ … │\n│ 1.5 ┆ b │\n",
    "Julia": "1000-element Vector{Float64}:\n 0.5\n ⋮\n 1.5\n",
    "Julia's columns": "2×90 Matrix{Float64}:\n 0.5  …  1.5\n 2.5     3.5\n",  # noqa: RUF001
    "R": '[1] 0.5 1.5\n [ reached getOption("max.print") -- omitted 998 entries ]\n',
    "a tibble": "1 0.5\n2 1.5\n# i 990 more rows\n",
    "data.table": "   1: 0.5\n  ---    \n1000: 1.5\n",
    "MATLAB's struct": "dt: 0.5000\n u: [500×3 double]\n",  # noqa: RUF001
    "MATLAB's table": "0.5\n :\n1.5\n\tDisplay all 1000 rows.\n",
    "printf": "c = 0.5 1.5 2.5 ...\n",
    "a label and both ends": "c = 0.5 1.5 ... 2.5\n",
}


@pytest.mark.parametrize("style", ELIDED)
def test_an_array_with_numbers_left_out_never_agrees(diff, style):
    for result in diff(ELIDED[style], ELIDED[style], "--ignore-words"), diff(ELIDED[style], np.zeros(2000)):
        assert result.status == 2
        assert "a.txt leaves numbers out" in result.words


def test_a_difference_in_what_is_printed_stands(diff):
    result = diff(str(np.arange(2000.0)), str(np.arange(2000.0) + 1))
    assert result.status == 1
    assert "leaves numbers out at line 1" in result.words


@pytest.mark.parametrize(
    "log",
    [
        "Loading...\n0.5\n",
        "[info] step 1 ... 2 done\n",
        "grid 64 64 ... ok\n",
        "error ........ 0.5\n",
        "norm ... 0.5\n",
        "[step 1 ... done] 0.5\n",
        "0.5\n---\n1.5\n",
        "3 more steps\n",
    ],
)
def test_dots_and_dashes_in_a_log_leave_nothing_out(diff, log):
    assert diff(log, log).status == 0


ARRAYS = {
    "signed": (uniform(100) - 50) / 2,
    "tenths": np.linspace(0, 1, 11),
    "wide": np.array([1e-9 / 3, 0.1 + 0.2, 7e5]),
    "short": np.array([0.1 + 0.2, 1e-3 * 3]),
    "floats": (uniform(6, 7) / 50).astype("f4"),
    "halves": uniform(9).astype("f2"),
    "complex": uniform(5) - 1j / uniform(5),
    "cube": uniform(2, 3, 4),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("options", [{}, {"suppress": True}, {"precision": 11}], ids=str)
def test_what_numpy_prints_agrees_with_its_array_and_no_other(diff, name, options):
    array = ARRAYS[name]
    other = array.copy()
    other.flat[1] += max(3e-8, 2 * np.spacing(abs(array.flat[1])))
    with np.printoptions(**options):
        for text in str(array), repr(array):
            assert diff(text, array).status == 0, text
        assert diff(str(array), other).entry["differing"] == 1


def test_few_decimals_are_rounding_only_where_the_text_shows_it(diff):
    with np.printoptions(precision=3):
        assert diff(str(uniform(9) / 100), uniform(9) / 100).status == 0
    assert diff("[0.125 0.375 0.625]", [0.1254, 0.375, 0.625]).status == 1
    assert diff("[0.3, 0.5]", [0.1 + 0.2, 0.5]).status == 1
    assert diff("tensor([1., 2.])", [1.00001, 2]).status == 1


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("tensor([0.3333, 0.0000], device='cuda:0', grad_fn=<AddBackward0>)\n", [1 / 3, 1e-6]),
        ("[1] 0.3 0.5\n[3]  NA\n", [0.1 + 0.2, 0.5, nan]),
        ("     [,1] [,2]\n[1,]  1.5    2\n[2,]  3.0    4\n", [[1.5, 2], [3, 4]]),
        ("2×2 Matrix{Float64}:\n 0.333333  1.0\n 2.0  3.0\n", [[1 / 3, 1], [2, 3]]),  # noqa: RUF001
        ("[ True False]\n", [True, False]),
        ("          0         1\n0  0.333333  1.500000\n1  2.000000       NaN\n", [[1 / 3, 1.5], [2, nan]]),
        (",0,1\n0,1.5,\n1,,4.5\n", [[1.5, nan], [nan, 4.5]]),
        (",x,y\n7,1.5,2.5\n3,3.5,4.5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("0,1\n1.5,2.5\n", [[1.5, 2.5]]),
        ("0,1.5\n1,2.5\n", [1.5, 2.5]),
        ("# run 7, dt = 0.5\n1.5\n2.5\n", [1.5, 2.5]),
        ("steps,100\ndt,0.5\n\nu(1),u(2),u(3)\n1.5,2.5,3.5\n", [1.5, 2.5, 3.5]),
        ("x,y\n1.5,2.5\n,\n", [[1.5, 2.5], [nan, nan]]),
        ('0\n1.5\n""\n', [1.5, nan]),
        ("0    1.5\n1    2.5\ndtype: float64", [1.5, 2.5]),
        ("1.5,,2.5,\n3.5,4.5,5.5,\n", [[1.5, nan, 2.5], [3.5, 4.5, 5.5]]),
        ('"","x"\n"1",1.5\n"2",NA\n', [1.5, nan]),
        ('{"u": [1.5, null]}', [1.5, nan]),
        ('x,y\n(1.5),2.5-\n"(1,234.5)",4\n', [[-1.5, -2.5], [-1234.5, 4]]),
        ("x;y\n(1,5);2,5-\n", [-1.5, -2.5]),
    ],
)
def test_labels_are_no_values_and_missing_values_are_nan(diff, text, values):
    result = diff(text, values)
    assert result.status == 0, result.words
    other = np.array(values)
    other.flat[0] = 0
    assert diff(text, other).entry["differing"] == 1


TABLE = "x,y\n1.5,nan\n-3.5,4.5\n"


@pytest.mark.parametrize(
    "other",
    [
        "y,x\nnan,1.5\n4.5,-3.5\n",
        "# y x\nnan 1.5\n4.5 -3.5\n",
        ",y,x\r\n0,,1.5\r\n1,4.5,-3.5\r\n",
        '"y" "x"\n"1" NA 1.5\n"2" 4.5 -3.5\n',
        "y;x\n#N/A;1,5\n4,5;(3,5)\n",
        "1.5 NaN\n-3.5 4.5\n",
        "index,y,x\n0,,1.5\n1,4.5,-3.5\n",
        "sep=;\nx;y\n1.5;nan\n-3.5;4.5\n",
        ",0,1\n0,1.5,\n1,-3.5,4.5\n",
    ],
)
def test_one_table_written_in_other_ways(diff, other):
    assert [diff(TABLE, other).status, diff(other, TABLE).status] == [0, 0], diff(TABLE, other).words
    worst = diff(TABLE.replace("4.5", "4.75"), other).entry["worst"]
    assert [(pair["a"], pair["b"], pair["line_a"]) for pair in worst] == [(4.75, 4.5, 3)]


@pytest.mark.parametrize(
    "other",
    [
        "y,x\n1.5,nan\n-3.5,4.5\n",
        "y,x\nnan,1.5\n-3.5,4.5,\n",
        "x,z\n1.5,nan\n-3.5,4.5\n",
        "step,x,y\n0,1.5,nan\n2,-3.5,4.5\n",
        "5 1.5 nan\n6 -3.5 4.5\n",
        "x,y\n1.5,0\n-3.5,4.5\n",
        "x,y\nNA,NA\n-3.5,4.5\n",
        "x,y\n1.5,nan\n(-3.5),4.5-\n",
        "launch failed\n1.5 nan\n-3.5 4.5\n",
    ],
)
def test_tables_that_only_look_alike(diff, other):
    assert [diff(TABLE, other).status, diff(other, TABLE).status] == [1, 1]


def test_rows_counted_from_0_and_from_1(diff):
    assert diff(",x\n0,1.5\n1,2.5\n", '"","x"\n"1",1.5\n"2",2.5\n').status == 0


def test_keys_are_matched_by_name_and_keep_their_lines(diff):
    a = {"u": [1.5, nan], "rows": [{"1": 1, "2": 2}, {"a,}": "{"}], "n": 2**63 + 1}
    b = {"n": 2**63 + 1, "rows": [{"2": 2, "1": 1}, {"a,}": "{"}], "u": [1.5, None]}
    for text in json.dumps(b), repr(b):
        assert diff(json.dumps(a, indent=1), text).status == 0
    worst = diff(json.dumps(a, indent=1), json.dumps(b | {"n": 2**63}, indent=1)).entry["worst"]
    assert [(pair["line_a"], pair["line_b"]) for pair in worst] == [(15, 2)]
    assert diff('{"u": 1, "v": 2}\n{"u": 3, "v": 4}\n', '{"v": 2, "u": 1}\n{"v": 4, "u": 3}\n').status == 0
    assert diff('{"u": 1, "v": 2}', '{"v": 1, "u": 2}').status == 1
