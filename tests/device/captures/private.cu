// Launches the kernel that its argument names, among data and code that a capture of it must not hold.
#include <cstdio>
#include <cstring>

struct record { char tag; float *x; char name[64]; int count; };
struct node { float value; node *next; char note[16]; node *sibling; };

__device__ char set_by_host[64], compiled_in[16] = "PRIVATE";
__global__ void unrelated(double *x) { *x = (set_by_host[3] + compiled_in[threadIdx.x]) * 123456.789; }

__global__ void half(float *x) { x[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] - 1.1f; }
__global__ void padded(record r) { if (threadIdx.x < r.count) r.x[threadIdx.x] = r.x[threadIdx.x] * 3.3f - 1.1f; }
__global__ void linked_list(const node *n, float *out)
{
    float total = 1.2769f;
    for (; n; n = n->next) total = n->value * n->value - total;
    *out = total;
}
// The CPU's arithmetic reads an entry that the GPU's does not.
__global__ void table(const float *entries, float *out, float a, float b) { *out = entries[a * a - b > 0 ? 3 : 5]; }
__device__ float one_way(float x) { return x * x - 1.1f; }
__device__ float other_way(float x) { return x * 3.3f - 1.1f; }
__device__ float (*ways[])(float) = {one_way, other_way};
__global__ void indirect(float (*way)(float), float *x) { x[threadIdx.x] = way(x[threadIdx.x]); }
__global__ void allocating(float *x)
{
    float *own = (float *)malloc(8);
    own[0] = x[threadIdx.x];
    x[1] += own[0];
    free(own);
}
__global__ void too_large(float *x) { x[threadIdx.x] += 1; }
__global__ void printing(float *x) { printf("%s %a\n", "got", x[2] = x[2] * x[2] - 1.1f); }

int main(int, char **words)
{
    char secret[256];
    for (int i = 0; i < 256; i += 8) memcpy(secret + i, "PRIVATE!", 8);
    float *x, *out, values[64];
    memcpy(values, secret, sizeof values);
    for (int i = 0; i < 32; i++) values[i] = 1 + i / 63.0f;
    cudaMalloc(&x, sizeof values), cudaMemcpy(x, values, sizeof values, cudaMemcpyDefault); // PRIVATE
    cudaMalloc(&out, 4);
    cudaMemset(out, 0, 4);
    cudaMemcpyToSymbol(set_by_host, secret, 64);

    record r;
    memcpy(&r, secret, sizeof r);
    r.x = x, r.count = 32;
    node *nodes, *apart;
    cudaMallocManaged(&nodes, 3 * sizeof(node)), cudaMallocManaged(&apart, sizeof(node));
    memcpy(nodes, secret, 3 * sizeof(node)), memcpy(apart, secret, sizeof(node));
    for (int i = 0; i < 3; i++) nodes[i].value = 1.13f + i / 9.0f, nodes[i].next = i < 2 ? nodes + i + 1 : 0, nodes[i].sibling = apart;
    float (*way)(float);
    cudaMemcpyFromSymbol(&way, ways, sizeof way, sizeof way);

    const char *name = words[1];
    if (!strcmp(name, "half")) half<<<1, 32>>>(x);
    if (!strcmp(name, "padded")) padded<<<1, 32>>>(r);
    if (!strcmp(name, "linked_list")) linked_list<<<1, 1>>>(nodes, out);
    if (!strcmp(name, "table")) table<<<1, 1>>>(x, out, 1 + 0x1p-13f, 1 + 0x1p-12f);
    if (!strcmp(name, "indirect")) indirect<<<1, 32>>>(way, x);
    if (!strcmp(name, "allocating")) allocating<<<1, 32>>>(x);
    if (!strcmp(name, "too_large")) too_large<<<1, 2048>>>(x);
    if (!strcmp(name, "printing")) printing<<<1, 1>>>(x);
    cudaMemcpy(values, x, 128, cudaMemcpyDefault);
    cudaMemcpy(values, out, 4, cudaMemcpyDefault);
}
