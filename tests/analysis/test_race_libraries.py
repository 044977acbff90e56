"""A race within a framework's own kernel is a fault only if the user's call causes it."""

import pytest

CUPY = """
    import sys
    import numpy as np, cupy as cp, cupyx.scipy.ndimage as ndimage
    x = cp.asarray(np.arange(300, dtype=np.int32))
    if sys.argv[1] == "label":
        print(ndimage.label(cp.asarray((np.arange(300) % 17 > 3).reshape(15, 20)))[1])
    elif sys.argv[1] == "overlap":
        cp.ElementwiseKernel("T a", "T b", "b = a + 1", "cupy_like")(x[:-1], x[1:])
    elif sys.argv[1] == "scatter":
        x[cp.asarray(np.arange(100) % 7)] = cp.asarray(np.arange(100, dtype=np.int32))
    else:
        cp.RawKernel('extern "C" void __global__ count(int *x) { x[0] += 1; }', "count")((2,), (32,), (x,))
"""

THRUST = """
    #include <thrust/device_vector.h>
    #include <thrust/reverse.h>
    #include <thrust/scatter.h>
    #include <thrust/transform.h>
    #include <vector>
    int main(int, char **argv) {
        std::vector<int> ramp(3000), residues(3000);
        for (int i = 0; i < 3000; i++) ramp[i] = i, residues[i] = i % 7;
        thrust::device_vector<int> x = ramp, y = ramp, map = residues;
        if (*argv[1] == 't') thrust::transform(x.begin(), x.end() - 1, x.begin() + 1, thrust::negate<int>());
        if (*argv[1] == 'r') thrust::reverse_copy(x.begin(), x.end(), x.begin());
        if (*argv[1] == 's') thrust::scatter(x.begin(), x.end(), map.begin(), y.begin());
        if (*argv[1] == 'i') thrust::transform(x.begin(), x.end(), x.begin(), thrust::negate<int>());
    }
"""


def test_cupys_union_find_is_not_the_users_fault(samebits):
    result = samebits("why", samebits.write("calls.py", CUPY), "label")
    assert (result.status, result.stdout, result.causes) == (0, "4\n", []), result.stderr
    assert any("race within cupyx_scipy_ndimage_label_connect" in sentence for sentence in result.report["unchecked"])


@pytest.mark.parametrize(
    ("which", "cure"), [("overlap", "does not overlap"), ("scatter", "each index only once"), ("own", "atomic")]
)
def test_a_race_that_a_cupy_call_causes_is_a_fault(samebits, which, cure):
    result = samebits("why", samebits.write("calls.py", CUPY), which)
    assert result.status == 1, result.stderr
    assert cure in result.finding("race")["cure"]


@pytest.mark.parametrize(
    ("which", "cure"),
    [("transform", "not overlap"), ("reverse", "not overlap"), ("scatter", "only once"), ("in-place", None)],
)
def test_a_race_that_a_thrust_call_causes_is_a_fault(samebits, which, cure):
    result = samebits("why", samebits.write_shared("calls.cu", THRUST), which)
    cures = [finding["cure"] for finding in result.report["findings"] if finding["cause"] == "race"]
    assert (result.status, [cure in text for text in cures]) == ((1, [True]) if cure else (0, [])), result.stderr
