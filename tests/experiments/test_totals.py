"""A jump is found whether or not an atomic total shares the result's allocation."""

PROGRAM = """
    #include <initializer_list>
    enum { N = 4096 };

    __global__ void floors(const float *x, float *out, float slope, float shift) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        atomicAdd(out + N, 1000 * x[i]);
        out[i] = floorf(x[i] * slope + shift);
    }

    __global__ void counts(const float *x, float *out, float slope, float shift) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = x[i];
        if (x[i] * slope + shift >= 0) atomicAdd((int *)out + N, 1);
    }

    __global__ void is_continuous(const float *x, float *out, float slope, float shift) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        atomicAdd((int *)out + N, 1);
        float y = x[i] * slope + shift;
        out[i] = y >= 0 ? y : 3 * y;
    }

    int main() {
        static float host[N + 1];
        float *x, *out;
        for (int i = 0; i < N; i++) host[i] = 0.1f * (i % 50);
        cudaMalloc(&x, sizeof host);
        cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
        for (auto kernel : {floors, counts, is_continuous}) {
            cudaMalloc(&out, sizeof host);
            cudaMemset(out, 0, sizeof host);
            kernel<<<N / 256, 256>>>(x, out, 10, -7);
            cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
        }
    }
"""


def test_a_total_neither_hides_a_jump_nor_feigns_one(samebits):
    result = samebits("why", samebits.write("totals.cu", PROGRAM))
    jumps = {each["kernel"]: each["line"] for each in result.report["findings"] if each["cause"] == "discontinuity"}
    assert jumps == {"floors": 7, "counts": 13}
