// The ways in which programs check a GPU's result, and things that only look so. The first argument chooses one, and
// the second is the length. The kernel is wrong in its last element and in every seventh, unless there is a third.
#include <algorithm>
#include <cassert>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

using floats = std::vector<float>;
int n, slip;

template <class T> __global__ void scale(const T *x, T *y, int n, int slip)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] * (slip && (i == n - 1 || (slip == 7 && i % 7 == 3)) ? 5 : 3);
}

template <class T> std::vector<T> inputs()
{
    std::vector<T> x(n);
    for (int i = 0; i < n; i++)
        x[i] = (T)(1 + i * 37 % 101 * 1.25);
    return x;
}

template <class T> __attribute__((noinline)) std::vector<T> on_cpu(const std::vector<T> &x)
{
    std::vector<T> y(n);
    for (int i = 0; i < n; i++)
        y[i] = x[i] * 3;
    return y;
}

template <class T> std::vector<T> on_gpu(const std::vector<T> &x)
{
    std::vector<T> y(n);
    T *in, *out;
    cudaMalloc(&in, n * sizeof(T));
    cudaMalloc(&out, n * sizeof(T));
    cudaMemcpy(in, x.data(), n * sizeof(T), cudaMemcpyHostToDevice);
    scale<<<(n + 63) / 64, 64>>>(in, out, n, slip);
    cudaMemcpy(y.data(), out, n * sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    return y;
}

float magnitude(float a)
{
    if (a < 0)
        return a * -1;
    return a;
}

float percent(double a, double b)
{
    if (magnitude(a) < 0.01 && magnitude(b) < 0.01)
        return 0;
    return 100 * magnitude(magnitude(a - b) / magnitude(a + 1e-8f));
}

__attribute__((noinline)) double total(const floats &values)
{
    double sum = 0;
    for (float value : values)
        sum += value;
    return sum;
}

__attribute__((noinline)) void show(const floats &values)
{
    for (float value : values)
        printf("%g ", value);
    puts("");
}

template <class T> int count_unequal()
{
    auto x = inputs<T>(), g = on_gpu(x), c = on_cpu(x);
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += g[i] != c[i];
    return wrong;
}

void pairs(const std::string &style, const floats &x, const floats &g, const floats &c)
{
    int wrong = 0;
    if (style == "tolerance" || style == "lenient") {
        float tolerance = style == "lenient" ? 0.9f : 1e-5f;
        for (int i = 0; i < n; i++)
            wrong += std::fabs(g[i] - c[i]) > tolerance * std::fabs(c[i]);
    } else if (style == "backwards") {
        for (int i = n - 1; i >= 0; i--)
            if (!(std::fabs(c[i] - g[i]) <= 1e-4))
                wrong++;
    } else if (style == "first") {
        for (int i = 0; i < n && !wrong; i++)
            if (fabsf(g[i] - c[i]) > 1e-4f)
                wrong = printf("element %d: %f, not %f\n", i, g[i], c[i]);
    } else if (style == "assert") {
        for (int i = 0; i < n; i++)
            assert(g[i] == c[i]);
    } else if (style == "percent") {
        for (int i = 0; i < n; i++)
            if (percent(c[i], g[i]) > 0.05)
                wrong++;
    } else if (style == "norm") {
        float error = 0, size = 0;
        for (int i = 0; i < n; i++) {
            float difference = c[i] - g[i];
            error += difference * difference;
            size += c[i] * c[i];
        }
        wrong = !(sqrtf(error) / sqrtf(size) < 1e-6f);
    } else if (style == "largest") {
        double worst = 0;
        for (int i = 0; i < n; i++)
            worst = std::max(worst, std::fabs((double)g[i] - c[i]));
        printf("%g\n", worst);
    } else if (style == "squares") {
        double sum = 0;
        for (int i = 0; i < n; i++)
            sum += pow(g[i] - 2 * c[i], 2);
        printf("%g\n", sum);
    } else if (style == "bounds") {
        for (int i = 0; i < n; i++) {
            float difference = 2 * c[i] - g[i];
            wrong += !(difference <= 1e-3f && difference >= -1e-3f);
        }
    } else if (style == "ratio") {
        for (int i = 0; i < n; i++)
            wrong += std::fabs(g[i] / c[i] - 1) > 1e-5;
    } else if (style == "inline") {
        for (int i = 0; i < n; i++)
            wrong += std::fabs(3 * x[i] - g[i]) > 1e-5;
    } else if (style == "widened") {
        std::vector<double> wide(g.begin(), g.end());
        for (int i = 0; i < n; i++)
            wrong += std::fabs(wide[i] - c[i]) > 1e-5;
    } else if (style == "copied") {
        floats copy = g;
        wrong = !std::equal(c.begin(), c.end(), copy.begin());
    } else if (style == "memcmp") {
        wrong = memcmp(c.data(), g.data(), n * sizeof(float)) != 0;
    } else if (style == "threads") {
#pragma omp parallel for reduction(+ : wrong) num_threads(3)
        for (int i = 0; i < n; i++)
            wrong += std::fabs(g[i] - c[i]) > 1e-5;
    } else if (style == "integers") {
        wrong = count_unequal<int>();
    } else if (style == "doubles") {
        wrong = count_unequal<double>();
    } else if (style == "bytes") {
        wrong = count_unequal<unsigned char>();
    } else if (style == "managed") {
        float *in, *out;
        cudaMallocManaged(&in, n * sizeof(float));
        cudaMallocManaged(&out, n * sizeof(float));
        std::copy(x.begin(), x.end(), in);
        scale<<<(n + 63) / 64, 64>>>(in, out, n, slip);
        cudaDeviceSynchronize();
        for (int i = 0; i < n; i++)
            wrong += std::fabs(out[i] - in[i] * 3) > 1e-5;
    } else if (style == "late") {
        for (int step = 0, last = slip; step < 70; step++) {
            slip = step == 69 ? last : 0;
            floats next = on_gpu(x);
            for (int i = 0; i < n; i++)
                wrong += std::fabs(next[i] - c[i]) > 1e-5;
        }
    } else if (style == "lists") {
        show(x);
        show(c);
        show(g);
    } else if (style == "table") {
        for (int i = 0; i < n; i++)
            printf("%d %f %f %f\n", i, x[i], c[i], g[i]);
    } else if (style == "totals") {
        auto start = std::chrono::steady_clock::now();
        double cpu = total(c), gpu = total(g);
        double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        printf("%d values, %f s, %f and %f\n", n, seconds, cpu, gpu);
    } else if (style == "streamed") {
        std::cout << "one " << std::accumulate(g.begin(), g.end(), 0.0) / n << "\n";
        std::cout << "two " << std::accumulate(c.begin(), c.end(), 0.0) / n << "\n";
    }
    printf("%d wrong\n", wrong);
}

void others(const std::string &style, const floats &x, const floats &g)
{
    double answer = 0;
    if (style == "again") {
        floats previous(n);
        for (int i = 0; i < n; i++)
            previous[i] = g[i];
        slip = 0;
        floats next = on_gpu(x);
        for (int i = 0; i < n; i++)
            answer = std::fmax(answer, std::fabs(next[i] - previous[i]));
    } else if (style == "tail") {
        floats previous(n);
        for (int i = 0; i < n; i++)
            previous[i] = g[i];
        slip = 0;
        floats next = on_gpu(x);
        for (int i = n / 2; i < n; i++)
            answer = std::fmax(answer, std::fabs(next[i] - previous[i]));
    } else if (style == "steps") {
        floats previous(n);
        for (float &value : previous)
            value = drand48();
        for (int step = 0; step < 70; step++) {
            slip = step % 2 * 7;
            floats next = on_gpu(x);
            for (int i = 0; i < n; i++) {
                answer += std::fabs(next[i] - previous[i]) > 1e-5;
                previous[i] = 0.999f * next[i];
            }
        }
    } else if (style == "literal") {
        for (int i = 0; i < n; i++)
            answer += std::fabs(g[i] - 3.0f) > 1e-5;
    } else if (style == "input") {
        floats kept(n);
        for (int i = 0; i < n; i++)
            kept[i] = x[i];
        for (int i = 0; i < n; i++)
            answer += (std::fabs(g[i] - x[i]) > 1e-5);
        for (int i = 0; i < n; i++)
            answer += (std::fabs(g[i] - kept[i]) > 1e-5);
    } else if (style == "variance") {
        double mean = total(g) / n;
        for (int i = 0; i < n; i++)
            answer += (g[i] - mean) * (g[i] - mean);
    } else if (style == "update") {
        floats weights(n);
        for (float &weight : weights)
            weight = drand48();
        for (int i = 0; i < n; i++)
            weights[i] -= 0.1f * g[i];
        answer = total(weights);
    } else if (style == "nearest") {
        for (int k = 0; k < 20; k++) {
            float point = 300 * drand48(), best = 1e9;
            for (int i = 0; i < n; i++)
                best = std::min(best, std::fabs(g[i] - point));
            answer += best;
        }
    } else if (style == "timing") {
        clock_t start = clock();
        double sum = total(g), time = 0;
        for (int step = 0; step < 20; step++)
            printf("%d %f %f\n", step, time += 0.5, g[step]);
        printf("%f %f %f\n", (double)n, sum, 1e3 * (clock() - start) + 1e3);
    } else if (style == "indices") {
        auto counts = on_gpu(inputs<int>());
        for (int i = 0; i < n; i++)
            printf("%d of %d: %d\n", i, n, counts[i]);
        for (int i = 0; i != counts[1]; i++)
            answer += drand48();
    }
    std::cout << answer << "\n";
}

int main(int count, char **words)
{
    n = atoi(words[2]);
    slip = count > 3 ? atoi(words[3]) : 7;
    floats x = inputs<float>(), g = on_gpu(x);
    if (*words[1] == '-')
        others(words[1] + 1, x, g);
    else
        pairs(words[1], x, g, on_cpu(x));
}
