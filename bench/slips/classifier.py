"""Two dense layers and a softmax. CuPy's RawKernel against NumPy's matrix product, in float32.

Rounding moves no printed number by more than 1e-4.
"""

import cupy as cp
import numpy as np

ITEMS, INPUTS, HIDDEN, CLASSES = 12, 20, 16, 6

SOURCE = r"""
// GPU kernels
extern "C" __global__ void dense(const float *x, const float *w, const float *bias, float *y, int depth, int units) {
    int item = blockIdx.x;
    int unit = threadIdx.x;
    float total = 0.0f;
    for (int k = 0; k < depth; k++)
        total += x[item * depth + k] * w[k * units + unit];
    y[item * units + unit] = total + bias[unit];
}

extern "C" __global__ void leak(float *y, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count && y[i] < 0.0f)
        y[i] = 0.1f * y[i];
}

extern "C" __global__ void softmax(const float *y, float *chance, int items, int classes) {
    int item = threadIdx.x;
    if (item >= items)
        return;
    float top = y[item * classes];
    for (int c = 1; c < classes; c++)
        top = fmaxf(top, y[item * classes + c]);
    float total = 0.0f;
    for (int c = 0; c < classes; c++) {
        float weight = expf((y[item * classes + c] - top) / 1.5f);
        chance[item * classes + c] = weight;
        total += weight;
    }
    for (int c = 0; c < classes; c++)
        chance[item * classes + c] /= total;
}
// End of the GPU side
"""
dense, leak, softmax = (cp.RawKernel(SOURCE, name) for name in ("dense", "leak", "softmax"))


def on_cpu(x, w1, b1, w2, b2):
    hidden = x @ w1 + b1
    hidden = np.where(hidden < 0, np.float32(0.1) * hidden, hidden)
    scores = hidden @ w2 + b2
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / np.float32(1.5))
    return weights / weights.sum(axis=1, keepdims=True)


# GPU host code
def on_gpu(*arrays):
    x, w1, b1, w2, b2 = map(cp.asarray, arrays)
    hidden = cp.empty((ITEMS, HIDDEN), np.float32)
    scores = cp.empty((ITEMS, CLASSES), np.float32)
    chance = cp.empty((ITEMS, CLASSES), np.float32)
    dense((ITEMS,), (HIDDEN,), (x, w1, b1, hidden, np.int32(INPUTS), np.int32(HIDDEN)))
    leak(((ITEMS * HIDDEN + 127) // 128,), (128,), (hidden, np.int32(ITEMS * HIDDEN)))
    dense((ITEMS,), (CLASSES,), (hidden, w2, b2, scores, np.int32(HIDDEN), np.int32(CLASSES)))
    softmax((1,), (32,), (scores, chance, np.int32(ITEMS), np.int32(CLASSES)))
    return cp.asnumpy(chance)


# End of the GPU side
rng = np.random.default_rng(5)
shapes = [(ITEMS, INPUTS), (INPUTS, HIDDEN), HIDDEN, (HIDDEN, CLASSES), CLASSES]
arrays = [rng.normal(0, 0.6, shape).astype(np.float32) for shape in shapes]
wrong = ~np.isclose(on_gpu(*arrays), on_cpu(*arrays), rtol=1e-4, atol=1e-6)
print(wrong.sum(), "of", wrong.size, "probabilities are wrong")
