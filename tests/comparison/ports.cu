// Ports with one slip each, and programs whose two results differ with no slip. The argument chooses one.
// A comment that holds a scenario's name marks the line to be named, on the GPU's side and on the CPU's.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using std::vector;
const int N = 64;

template <class T> struct OnDevice {
    T *data;
    size_t count;
    OnDevice(const vector<T> &host) : count(host.size()) {
        cudaMalloc(&data, count * sizeof(T));
        cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    }
    vector<T> get() {
        vector<T> host(count);
        cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
        return host;
    }
};

template <class T> vector<T> noise(size_t count) {
    vector<T> values(count);
    for (T &value : values) value = T(0.1 + drand48());
    return values;
}

template <class T> void print_gap(const vector<T> &gpu, const vector<T> &cpu) {
    double worst = 0;
    for (size_t i = 0; i < cpu.size(); i++) worst = std::max(worst, std::fabs(double(gpu[i] - cpu[i])));
    printf("largest error %g\n", worst);
}

__global__ void diffuse(const double *old, double *next, double rate, int late) {
    int i = threadIdx.x;
    if (i == 0 || i == N - 1) return;
    double left = old[i - 1];
    double right = old[late && i == 40 ? i + 2 : i + 1];  // gpu late-index
    double bend = left - 2 * old[i] + right;
    next[i] = old[i] + rate * bend;  // gpu wrong-rate
}

vector<double> diffused(const vector<double> &start, double rate, int steps, int slip_from) {
    OnDevice<double> a(start), b(start);
    for (int step = 0; step < steps; step++) {
        diffuse<<<1, N>>>(a.data, b.data, rate, step >= slip_from);
        std::swap(a, b);
    }
    return a.get();
}

vector<double> diffused_on_cpu(vector<double> u, double rate, int steps) {
    for (int step = 0; step < steps; step++) {
        vector<double> old = u;
        for (int i = 1; i < N - 1; i++) {
            double bend = old[i - 1] - 2 * old[i] + old[i + 1];  // cpu late-index
            u[i] = old[i] + rate * bend;  // cpu wrong-rate
        }
    }
    return u;
}

__global__ void rows(const float *a, const float *w, float *out, int depth, int end) {
    float total = 0;
    for (int k = 0; k < end; k++)
        total += a[threadIdx.x * depth + k] * w[k];  // gpu short-loop
    out[threadIdx.x] = sqrtf(total) * 0.7f;
}

void short_loop() {
    vector<float> a = noise<float>(N * 21), w = noise<float>(21), cpu(N);
    for (int i = 0; i < N; i++) {
        float total = 0;
        for (int k = 0; k < 21; k++)
            total += a[i * 21 + k] * w[k];  // cpu short-loop
        cpu[i] = sqrtf(total) * 0.7f;
    }
    OnDevice<float> da(a), dw(w), out{vector<float>(N)};
    rows<<<1, N>>>(da.data, dw.data, out.data, 21, 20);
    print_gap(out.get(), cpu);
}

// The sum is grouped otherwise than on the CPU, which is no slip. The division after it is.
__global__ void spread(const float *x, float *out) {
    __shared__ float part[N];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * N + t] * x[blockIdx.x * N + t];
    for (int half = N / 2; half; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t) return;
    float mean = part[0] / (N - 1);  // gpu after-tree
    out[blockIdx.x] = sqrtf(mean);
}

void after_tree() {
    vector<float> x = noise<float>(20 * N), cpu(20);
    for (int row = 0; row < 20; row++) {
        float total = 0;
        for (int i = 0; i < N; i++) total += x[row * N + i] * x[row * N + i];
        cpu[row] = sqrtf(total / N);  // cpu after-tree
    }
    OnDevice<float> dx(x), out(vector<float>(20));
    spread<<<20, N>>>(dx.data, out.data);
    print_gap(out.get(), cpu);
}

__global__ void force(const double *x, const double *v, double *f) {
    int i = threadIdx.x;
    double spring = -3.1 * x[i];
    f[i] = spring * 0.37;  // gpu dropped-term
}

void dropped_term() {
    vector<double> x = noise<double>(N), v = noise<double>(N), cpu(N);
    for (int i = 0; i < N; i++)
        cpu[i] = (-3.1 * x[i] - 0.2 * v[i]) * 0.37;  // cpu dropped-term
    OnDevice<double> dx(x), dv(v), f(x);
    force<<<1, N>>>(dx.data, dv.data, f.data);
    print_gap(f.get(), cpu);
}

__global__ void turn(const float *in, float *out) {
    int r = threadIdx.y, c = threadIdx.x;
    float value = expf(in[r * 8 + c]);
    out[c * 8 + r] = value;  // gpu transposed
}

void transposed() {
    vector<float> in = noise<float>(N), cpu(N);
    for (int i = 0; i < N; i++) cpu[i] = expf(in[i]);  // cpu transposed
    OnDevice<float> din(in), out(in);
    turn<<<1, dim3(8, 8)>>>(din.data, out.data);
    print_gap(out.get(), cpu);
}

__global__ void logistic(double *x, double r) {
    for (int k = 0; k < 200; k++)
        x[threadIdx.x] = r * x[threadIdx.x] * (1 - x[threadIdx.x]);  // gpu chaos-slip
}

void chaos(double r, bool is_regrouped) {
    vector<double> cpu = noise<double>(N);
    for (double &x : cpu) x /= 2;
    OnDevice<double> gpu(cpu);
    logistic<<<1, N>>>(gpu.data, r);
    for (double &x : cpu)
        for (int k = 0; k < 200; k++) {
            if (is_regrouped) x = 3.9 * (x - x * x);
            else x = 3.9 * x * (1 - x);  // cpu chaos-slip
        }
    print_gap(gpu.get(), cpu);
}

__host__ __device__ double slope(double y) { return y * (1.3 - y); }

__global__ void euler(double *y, double dt, int steps) {
    for (int k = 0; k < steps; k++) y[threadIdx.x] += dt * slope(y[threadIdx.x]);
}

void other_integrator(int stages) {
    vector<double> cpu = noise<double>(N);
    OnDevice<double> gpu(cpu);
    double dt = 0.01;
    euler<<<1, N>>>(gpu.data, dt, 100);
    for (double &y : cpu)
        for (int k = 0; k < 100; k++) {
            double a = slope(y), b = slope(y + dt / 2 * a);
            if (stages == 2) y += dt * b;
            if (stages == 2) continue;
            double c = slope(y + dt / 2 * b), d = slope(y + dt * c);
            y += dt / 6 * (a + 2 * b + 2 * c + d);
        }
    print_gap(gpu.get(), cpu);
}

void known_solution() {
    vector<double> start(N), known(N);
    double h = M_PI / (N - 1);
    for (int i = 0; i < N; i++) {
        start[i] = sin(i * h);
        known[i] = start[i] * exp(-30 * 0.3 * h * h);
    }
    print_gap(diffused(start, 0.3, 30, 30), known);
}

__global__ void derive(const double *f, double *out, double h) {
    int i = threadIdx.x;
    out[i] = (f[i + 2] - f[i]) / (2 * h);
}

void known_derivative() {
    vector<double> f(N + 2), known(N);
    for (int i = 0; i < N + 2; i++) f[i] = sin(0.05 * i);
    for (int i = 0; i < N; i++) known[i] = cos(0.05 * (i + 1));
    OnDevice<double> df(f), out{vector<double>(N)};
    derive<<<1, N>>>(df.data, out.data, 0.05);
    print_gap(out.get(), known);
}

__global__ void series(const double *x, double *out) {
    double v = x[threadIdx.x] / 2;
    out[threadIdx.x] = 1 + v * (1 + v * (0.5 + v / 6));
}

void approximation() {
    vector<double> x = noise<double>(N), known(N);
    for (int i = 0; i < N; i++) known[i] = exp(x[i] / 2);
    OnDevice<double> dx(x), out(x);
    series<<<1, N>>>(dx.data, out.data);
    print_gap(out.get(), known);
}

__global__ void wave(const float *angle, double *out) {
    out[threadIdx.x] = 2.7 * angle[threadIdx.x];  // gpu narrow-input
}

void narrow_input() {
    vector<double> angle = noise<double>(N), cpu(N);
    for (int i = 0; i < N; i++) cpu[i] = 2.7 * angle[i];  // cpu narrow-input
    OnDevice<float> narrow(vector<float>(angle.begin(), angle.end()));
    OnDevice<double> out(angle);
    wave<<<1, N>>>(narrow.data, out.data);
    print_gap(out.get(), cpu);
}

__global__ void darken(const int *in, int *dark) {
    dark[threadIdx.x] = (3 * in[threadIdx.x] + 2) >> 3;  // gpu wrong-shift
}

__global__ void outline(const int *dark, int *out) { out[threadIdx.x] = abs(dark[threadIdx.x] - dark[N - 1 - threadIdx.x]); }

void wrong_shift() {
    vector<int> in(N), dark(N), cpu(N);
    for (int &value : in) value = rand() % 256;
    for (int i = 0; i < N; i++) dark[i] = (3 * in[i] + 2) >> 2;  // cpu wrong-shift
    for (int i = 0; i < N; i++) cpu[i] = abs(dark[i] - dark[N - 1 - i]);
    OnDevice<int> din(in), middle(in), out(in);
    darken<<<1, N>>>(din.data, middle.data);
    outline<<<1, N>>>(middle.data, out.data);
    vector<int> gpu = out.get();
    int differ = 0;
    for (int i = 0; i < N; i++) differ += gpu[i] != cpu[i];
    printf("%d differ\n", differ);
}

int main(int, char **argv) {
    std::string name = argv[1];
    vector<double> start = noise<double>(N);
    if (name == "late-index") print_gap(diffused(start, 0.2, 40, 25), diffused_on_cpu(start, 0.2, 40));
    if (name == "wrong-rate") print_gap(diffused(start, 0.2001, 40, 40), diffused_on_cpu(start, 0.2, 40));
    if (name == "short-loop") short_loop();
    if (name == "after-tree") after_tree();
    if (name == "dropped-term") dropped_term();
    if (name == "transposed") transposed();
    if (name == "chaos-slip") chaos(3.8, false);
    if (name == "wrong-shift") wrong_shift();
    if (name == "narrow-input") narrow_input();
    if (name == "chaos-regrouped") chaos(3.9, true);
    if (name == "midpoint") other_integrator(2);
    if (name == "runge-kutta") other_integrator(4);
    if (name == "known-solution") known_solution();
    if (name == "known-derivative") known_derivative();
    if (name == "approximation") approximation();
}
