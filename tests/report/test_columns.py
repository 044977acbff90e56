"""A finding gives its column where the compiler's is the user's own, and null elsewhere."""

SOURCE = """\
__global__ void fill(int *x)
{
        x[threadIdx.x + 1] = 1;
}

int main()
{
    int *x, host[8];
    cudaMalloc(&x, 4 * sizeof *x);
    fill<<<1, 4>>>(x);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
}
"""


def test_a_kernels_line_has_a_column_and_host_code_that_nvcc_reformats_has_none(samebits):
    samebits.write("fill.cu", SOURCE)
    result = samebits("why", "fill.cu")
    places = [(finding["line"], finding["column"]) for finding in map(result.finding, ["out-of-bounds", "transfer"])]
    assert places == [(3, 9), (11, None)]
