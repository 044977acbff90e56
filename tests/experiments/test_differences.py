"""Differences and amplifiers: what is named, where, and what stays unsaid."""

import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parents[1]
CAUSES = "narrowing|contraction|order|math-function|fast-math|conversion|precision|discontinuity"


@pytest.mark.parametrize("name", ["kinds.cu", "kinds.py"])
def test_each_kind_is_named_at_its_line_and_controls_are_left_alone(samebits, name):
    source = HERE / "experiments/programs" / name
    marked = {
        (number, cause)
        for number, line in enumerate(source.read_text().splitlines(), 1)
        for cause in re.findall(CAUSES, re.split("//|#", line + "#")[1] if line.startswith(" ") else "")
    }
    result = samebits("why", source)
    assert result.status == 0
    assert {(finding["line"], finding["cause"]) for finding in result.report["findings"]} == marked


def test_a_nan_is_traced_to_its_birth_and_the_report_is_the_same_on_any_number_of_threads(samebits):
    one, two = (samebits("why", "--threads", count, HERE / "experiments/programs/kinds.cu") for count in (1, 3))
    assert re.search(r"discriminant stores a NaN in out\[\d+\].* computes sqrt\(-", one.words)
    for key in ("findings", "unchecked", "non_finite"):
        assert one.report[key] == two.report[key]
    fused, lost = (f["cause"] for f in one.report["findings"] if f["kernel"] == "discriminant")
    assert (fused, lost) == ("contraction", "precision")  # only the GPU loses these digits


def test_the_nudge_tells_a_poor_method_from_a_question_with_no_answer(samebits):
    program = samebits.write(
        "case.py",
        """
        import numpy as np
        from numba import cuda

        @cuda.jit
        def poor_method(x, out):
            out[0] = (1.0 + x[0]) - 1.0

        @cuda.jit
        def no_answer(x, out):
            out[0] = x[1] / 3 - x[2]

        for kernel in (poor_method, no_answer):
            kernel[1, 1](np.array([1e-13, 0.3, 0.1]), np.zeros(1))
        """,
    )
    findings = {finding["kernel"]: finding for finding in samebits("why", program).report["findings"]}
    assert findings["poor_method"]["example"]["exact"] == 1e-13
    assert findings["poor_method"]["surviving_digits"] in (2, 3)
    assert not findings["poor_method"]["ill_conditioned"]
    assert findings["no_answer"]["example"]["exact"] == float(Fraction(0.3) / 3 - Fraction(0.1))
    assert findings["no_answer"]["ill_conditioned"]


def test_digits_that_are_not_certain_are_not_shown(samebits):
    result = samebits("why", "--bits", 106, HERE / "cases/logistic-chain/case.cu")
    assert "exact" not in result.finding("precision")["example"]
    assert "try --bits 512" in result.words
    assert (
        "are not certain"
        in samebits("run", "--as", "exact", "--bits", 128, HERE / "cases/logistic-chain/case.cu").words
    )


MANAGED = """
    #include <cstdio>
    __global__ void step(double *x) { x[threadIdx.x] = (x[threadIdx.x] + 1e16) - 1e16; }
    int main(int argc, char **)
    {
        double *x;
        cudaMallocManaged(&x, 16);
        x[0] = x[1] = 0.25;
        step<<<1, 2>>>(x);
        cudaDeviceSynchronize();
        x[1] = 2.5;
        step<<<1, 2>>>(x);
        cudaDeviceSynchronize();
        printf("%g %g\\n", x[0], x[1]);
    }
    """


def test_memory_that_the_host_shares_needs_no_copy_to_be_judged(samebits):
    program = samebits.write("managed.cu", MANAGED)
    assert samebits("run", "--as", "exact", program).stdout == "0.25 2.5\n"
    result = samebits("why", program)
    assert result.stdout == "0 2\n"
    assert result.finding("precision")["example"] == {"gpu": 0, "cpu": 0, "exact": 0.25}


EXPECTING = """
    import math
    import numpy as np
    from numba import cuda

    @cuda.jit
    def kernel(x, out, total):
        i, j = cuda.grid(2)
        out[i, j] = 0.3 * math.sin(x[i, j]) + x[i, j]
        cuda.atomic.add(total, 0, x[i, j])

    x = np.arange(1, 129).reshape(8, 16) / 7
    kernel[1, (8, 16)](cuda.to_device(x), np.zeros((8, 16), order="F"), np.zeros(1))
    """
X = np.arange(1, 129).reshape(8, 16) / 7
ON_CPU = np.array([[0.3 * math.sin(x) + x for x in row] for row in X])


def expect(samebits, array):
    np.save(samebits.folder / "cpu.npy", array)
    return samebits("why", "--expect", "cpu.npy", samebits.write("case.py", EXPECTING)).report["expect"]


def test_expect_names_the_causes_that_reproduce_the_cpu_result(samebits):
    found = expect(samebits, np.asfortranarray(ON_CPU.astype(">f8")))
    assert (found["verdict"], found["array"]) == ("reproduced", "out")
    assert "contraction" in found["causes"]
    assert set(found["causes"]) <= {"contraction", "math-function"}


def test_expect_knows_a_cpu_build_that_fuses_too(samebits):
    fused = [[float(Fraction(0.3) * Fraction(math.sin(x)) + Fraction(x)) for x in row] for row in X]
    found = expect(samebits, np.array(fused))
    assert found["verdict"] == "same" or found["causes"] == ["math-function"]


def test_expect_allows_for_another_way_of_rounding(samebits):
    assert expect(samebits, (3 * np.sin(X) + 10 * X) / 10)["verdict"] == "within-spread"


def test_expect_names_the_elements_that_rounding_cannot_account_for(samebits):
    wrong = ON_CPU.copy()
    wrong[2, 5] *= 1 + 1e-9
    found = expect(samebits, wrong)
    assert (found["verdict"], found["unexplained"]) == ("unexplained", 1)
    assert found["elements"][0].startswith("out[2, 5] is")


def test_expect_reproduces_a_serial_sum_by_order(samebits):
    total = 0.0
    for k in range(1000):
        total += math.sqrt(2 / math.pi / (k / 100 + 20))
    np.save(samebits.folder / "cpu.npy", [total])
    result = samebits("why", "--expect", "cpu.npy", HERE / "cases/shared-total-reduce/case.py")
    assert result.report["expect"]["causes"] == ["order"]
    assert result.finding("order")["example"] == {"gpu": 160.40546935001035, "cpu": total, "exact": 160.40546935001035}


@pytest.mark.parametrize(
    ("save", "complaint"),
    [
        (lambda path: np.save(path, np.zeros(77)), "no result of a kernel has 77 elements"),
        (lambda path: None, "cannot read cpu.npy"),
        (lambda path: (np.save(path, np.zeros(512)), path.write_bytes(path.read_bytes()[:-9])), "cut short"),
        (lambda path: np.save(path, np.array(["a"] * 512)), "holds no numbers"),
    ],
)
def test_expect_refuses_a_file_that_it_cannot_use(samebits, save, complaint):
    save(samebits.folder / "cpu.npy")
    result = samebits("why", "--expect", "cpu.npy", HERE / "cases/face-flux/case.cu")
    assert result.status == 2
    assert complaint in result.words


def test_trace_shows_one_threads_values_under_each_arithmetic(samebits):
    program = samebits.write("case.py", EXPECTING)
    (thread,) = samebits("trace", "--at", "case.py:8", "--thread", "3,5", program).report["trace"]
    events = {event["what"]: event for event in thread["events"]}
    x = X[3, 5]
    assert float(events["load x[3, 5]"]["gpu"]) == x
    assert float(events["sin"]["cpu"]) == math.sin(x)
    assert float(events["store out[3, 5]"]["cpu"]) == ON_CPU[3, 5]
    assert float(events["store out[3, 5]"]["gpu"]) == float(
        Fraction(0.3) * Fraction(float(events["sin"]["gpu"])) + Fraction(x)
    )
    assert float(events["store out[3, 5]"]["exact"]) == pytest.approx(ON_CPU[3, 5], rel=1e-15)


HUGE = """
    __global__ void smooth(float *out, int n)
    {
        int i = blockIdx.x * blockDim.x + threadIdx.x, hash = i;
        for (int k = 0; k < 400; k++)
            hash = hash * 31 + (hash >> 7);
        out[i] = hash & 255;
        if (i == n / 2)
            out[n + 5] = 0;
    }
    int main()
    {
        int n = 1 << 20;
        float *out;
        cudaMalloc(&out, n * sizeof(float));
        smooth<<<n / 256, 256>>>(out, n);
    }
    """


def test_a_huge_grid_is_sampled_unless_all_is_asked_for(samebits):
    program = samebits.write("huge.cu", HUGE)
    sampled = samebits("why", program)
    assert re.search(r"only \d+ of its 4096 blocks were checked", " ".join(sampled.report["unchecked"]))
    assert sampled.causes == ["out-of-bounds"]  # which costs nothing to notice
    whole = samebits("why", "--all", program)
    assert whole.causes == ["out-of-bounds"]
    assert not any("blocks were checked" in sentence for sentence in whole.report["unchecked"])


QUESTIONS = HERE / "experiments/programs/questions.cu"


def line_of(name):
    (number,) = (n for n, line in enumerate(QUESTIONS.read_text().splitlines(), 1) if line.endswith(f"// {name}"))
    return number


@pytest.mark.parametrize("name", ["halving", "in_place", "two_stages"])
def test_a_sum_whose_parts_go_through_global_memory_is_put_down_to_order(samebits, name):
    result = samebits("why", QUESTIONS, name)
    serial, gpu, _ = map(float, result.stdout.split())
    (finding,) = result.report["findings"]
    assert (finding["cause"], finding["line"], finding["terms"]) == ("order", line_of(name), 1024)
    assert np.float32([finding["example"]["cpu"], finding["example"]["gpu"]]).tolist() == [serial, gpu]


@pytest.mark.parametrize("name", ["added_then_totalled", "smoothing", "round_trip", "pairs"])
def test_sums_of_sums_and_exact_zeros_are_left_alone(samebits, name):
    assert samebits("why", QUESTIONS, name).causes == []


def test_an_exact_value_that_lies_on_an_edge_is_not_tipped_by_its_own_rounding(samebits):
    assert samebits("run", "--as", "exact", QUESTIONS, "floored").stdout.split()[2] == "1024"


def test_an_exact_zero_is_shown_as_zero(samebits):
    result = samebits("why", QUESTIONS, "angle")
    assert result.finding("precision")["example"]["exact"] == 0
    assert "try --bits" not in result.words


def test_a_nan_on_the_gpu_alone_leads_with_the_difference(samebits):
    first = samebits("why", QUESTIONS, "one_sided_nan").report["findings"][0]
    assert (first["cause"], first["line"]) == ("contraction", line_of("one_sided_nan"))


def test_noise_where_a_result_should_be_zero_follows_the_differences(samebits):
    *differences, last = samebits("why", QUESTIONS, "spectrum").causes
    assert (set(differences), last) == ({"contraction", "math-function"}, "precision")


def test_a_cast_out_of_range_is_no_rounding_that_tips_a_comparison(samebits):
    assert samebits("why", QUESTIONS, "threshold").causes == ["conversion"]


def test_a_difference_is_not_judged_by_a_result_that_it_cannot_reach(samebits):
    result = samebits("why", QUESTIONS, "unrelated")
    assert result.finding("contraction")["harmless"]
    assert not result.finding("conversion")["harmless"]


def test_values_from_before_or_after_launches_that_were_not_replayed_say_so(samebits):
    early = samebits("why", "--launch", 1, QUESTIONS, "ticking")
    assert early.finding("precision")["example"]["exact"] == 0.5 + 20000 * float(np.float32(0.1))
    assert "[0], so far" in early.words
    late = samebits("why", "--launch", 3, QUESTIONS, "ticking")
    assert "if the launches that were not replayed lost nothing" in late.words


REMAINDERS = """
    import numpy as np
    from numba import cuda

    @cuda.jit
    def wrapped(x, period, out):
        i = cuda.grid(1)
        out[i] = x[i] % 0.7 + x[i] % period

    @cuda.jit
    def many_turns(x, period, out):
        i = cuda.grid(1)
        out[i] = x[i] % period

    steps = np.arange(-64.0, 64.0)
    out = np.zeros(128)
    wrapped[1, 128](steps / 1.013, 0.3, out)
    print((out != steps / 1.013 % 0.7 + steps / 1.013 % 0.3).any())
    many_turns[1, 128](steps * 1e17, 0.1, out)
    print((out != steps * 1e17 % 0.1).any())
    """


def test_pythons_remainder_is_one_operation(samebits):
    program = samebits.write("case.py", REMAINDERS)
    result = samebits("why", program)
    assert result.stdout.split() == ["False", "True"]
    assert {finding["kernel"] for finding in result.report["findings"]} == {"many_turns"}
    assert "short cut" in result.finding("math-function")["message"]
    assert "contraction" not in result.causes
    assert samebits("run", "--as", "cpu", program).stdout.split() == ["False", "False"]


WIDE_SHIFTS = """
    #include <stdio.h>
    typedef unsigned long long word;
    __host__ __device__ void shift(word *out, word x, int n) {
        unsigned __int128 wide = ((unsigned __int128)x << 64 | ~x) << n;
        out[0] = wide >> 64, out[1] = wide;
        out[2] = x << (n & 63) | x >> (-n & 63);
        out[3] = -(__int128)x * x >> n;
    }
    __global__ void shifts(word *out, word x) { shift(out + 4 * threadIdx.x, x, threadIdx.x); }
    int main() {
        word *out, expected[4];
        int wrong = 0;
        cudaMallocManaged(&out, 128 * sizeof expected);
        shifts<<<1, 128>>>(out, 0x123456789abcdef1);
        cudaDeviceSynchronize();
        for (int n = 0; n < 128; n++) {
            shift(expected, 0x123456789abcdef1, n);
            wrong += memcmp(expected, out + 4 * n, sizeof expected) != 0;
        }
        printf("%d wrong\\n", wrong);
    }
"""


def test_rotations_and_128_bit_shifts_are_the_same_on_a_cpu(samebits):
    program = samebits.write("shifts.cu", WIDE_SHIFTS)
    assert samebits("run", "--as", "cpu", program).stdout == "0 wrong\n"
    assert samebits("why", program).causes == []
