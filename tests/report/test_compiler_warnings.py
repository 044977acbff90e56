"""A compiler's warning is passed on where it is about the line of a finding, and nowhere else."""

CUDA = """
    __global__ void fill(float *out) {
        int unused;
        out[0, threadIdx.x + 1] = 1;
    }
    int main() {
        float *out;
        cudaMalloc(&out, 32 * sizeof *out);
        fill<<<1, 32>>>(out);
    }
"""


def warnings_of(result):
    return [(each["line"], each["text"]) for each in result.finding("out-of-bounds")["compiler_warnings"]]


def test_nvccs_warning_is_passed_on_from_the_cache_too(samebits):
    program = samebits.write("fill.cu", CUDA)
    for result in (samebits("why", program), samebits("why", program)):
        assert warnings_of(result) == [(3, "expression has no effect")]
        assert 'The compiler warns at fill.cu:3: "expression has no effect".' in result.words


def test_nvrtcs_warning_is_passed_on(samebits):
    program = """
        import cupy as cp
        source = 'extern "C" __global__ void fill(float *out) {\\n int unused;\\n out[0, threadIdx.x + 1] = 1; }'
        cp.RawKernel(source, "fill")((1,), (32,), (cp.empty(32, "f4"),))
    """
    result = samebits("why", samebits.write("fill.py", program))
    assert "expression has no effect" in [text for _, text in warnings_of(result)]


def test_gfortrans_warning_is_passed_on(samebits):
    program = """
        program fill
          real :: a(32)
          integer :: i, unused
          !$acc parallel loop num_gangs(1) copyout(a)
          do i = 1, 32
            a(i + 1) = dble(i) / 3
          end do
          print *, a(2)
        end program
    """
    result = samebits("why", "--flags=-Wall", samebits.write("fill.f90", program))
    assert any(line == 6 and "REAL(8) to REAL(4)" in text for line, text in warnings_of(result)), result.stderr
    assert "unused" not in result.words.lower()
