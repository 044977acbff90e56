// Conjugate gradients on a sparse matrix, against C++, in float64. The step sizes pass through the host.
// Rounding moves no printed number by more than 1e-10.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

const int N = 150, BLOCK = 64, BLOCKS = 3, ITERATIONS = 5;
using Vector = std::vector<double>;

struct Matrix {
    std::vector<int> start, column;
    Vector value;
};

static Vector on_cpu(const Matrix &a, const Vector &b)
{
    Vector x(N), r = b, p = b, q(N);
    double old = std::inner_product(r.begin(), r.end(), r.begin(), 0.0);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int row = 0; row < N; row++) {
            q[row] = 0.3 * p[row];
            for (int k = a.start[row]; k < a.start[row + 1]; k++)
                q[row] += a.value[k] * p[a.column[k]];
        }
        double alpha = old / std::inner_product(p.begin(), p.end(), q.begin(), 0.0);
        for (int i = 0; i < N; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        double now = std::inner_product(r.begin(), r.end(), r.begin(), 0.0);
        for (int i = 0; i < N; i++)
            p[i] = r[i] + now / old * p[i];
        old = now;
    }
    return x;
}

template <class T> static T *upload(const std::vector<T> &values)
{
    T *device;
    cudaMalloc(&device, values.size() * sizeof(T));
    cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

// GPU kernels
__global__ void multiply(const int *start, const int *column, const double *value, const double *p, double *q)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= N)
        return;
    double sum = 0.3 * p[row];
    for (int k = start[row]; k < start[row + 1]; k++)
        sum += value[k] * p[column[k]];
    q[row] = sum;
}

__global__ void dot_blocks(const double *u, const double *v, double *partial)
{
    __shared__ double terms[BLOCK];
    int t = threadIdx.x;
    int i = blockIdx.x * BLOCK + t;
    terms[t] = i < N ? u[i] * v[i] : 0.0;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half)
            terms[t] += terms[t + half];
    }
    if (t == 0)
        partial[blockIdx.x] = terms[0];
}

__global__ void descend(double alpha, const double *p, const double *q, double *x, double *r)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

__global__ void turn(double beta, const double *r, double *p)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        p[i] = r[i] + beta * p[i];
}

// GPU host code
static double dot(const double *u, const double *v, double *partial)
{
    double parts[BLOCKS] = {};
    dot_blocks<<<BLOCKS, BLOCK>>>(u, v, partial);
    cudaMemcpy(parts, partial, BLOCKS * sizeof(double), cudaMemcpyDeviceToHost);
    return parts[0] + parts[1] + parts[2];
}

static Vector on_gpu(const Matrix &a, const Vector &b)
{
    Vector result(N);
    int *start = upload(a.start), *column = upload(a.column);
    double *value = upload(a.value), *x = upload(result), *r = upload(b), *p = upload(b), *q = upload(result);
    double *partial = upload(Vector(BLOCKS));
    double old = dot(r, r, partial);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        multiply<<<BLOCKS, BLOCK>>>(start, column, value, p, q);
        double alpha = old / dot(p, q, partial);
        descend<<<BLOCKS, BLOCK>>>(alpha, p, q, x, r);
        double now = dot(r, r, partial);
        turn<<<BLOCKS, BLOCK>>>(now / old, r, p);
        old = now;
    }
    cudaMemcpy(result.data(), x, N * sizeof(double), cudaMemcpyDeviceToHost);
    return result;
}
// End of the GPU side

int main()
{
    Matrix a;
    Vector b;
    for (int row = 0; row < N; row++) {
        a.start.push_back(a.column.size());
        for (int column : {row - 12, row - 1, row, row + 1, row + 12}) {
            if (column < 0 || column >= N)
                continue;
            a.column.push_back(column);
            a.value.push_back(column == row ? 4.2 + std::sin(row * 0.9) * 0.2 : -0.8 + 0.1 * std::cos(row + column));
        }
        b.push_back(std::sin(0.37 * row) + 0.4);
    }
    a.start.push_back(a.column.size());
    Vector cpu = on_cpu(a, b), gpu = on_gpu(a, b);
    double worst = 0;
    for (int i = 0; i < N; i++)
        worst = std::isnan(gpu[i]) ? INFINITY : std::max(worst, std::fabs(cpu[i] - gpu[i]));
    printf("largest error %.3e\n", worst);
}
