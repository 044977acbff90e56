"""`why --expect` on integers, whose sign PTX does not state."""

import numpy as np

NEGATIVE = """
    __global__ void fill(void *out) { ((int *)out)[threadIdx.x] = -1 - (int)threadIdx.x; }

    int main()
    {
        int *out, host[4];
        cudaMalloc(&out, sizeof host);
        fill<<<1, 4>>>(out);
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    }
    """


def test_only_the_negative_integer_that_differs_is_named(samebits):
    np.save(samebits.folder / "cpu.npy", np.array([-1, -2, -7, -4], np.int32))
    found = samebits("why", "--expect", "cpu.npy", samebits.write("negative.cu", NEGATIVE)).report["expect"]
    assert found["unexplained"] == 1
    assert found["elements"][0].endswith("is -3 on the GPU and -7 in yours")
