// The host's own accesses to memory that it shares with the device. The argument chooses a case. A line that ends in
// the names of cases is where those must be reported. A case exits with 9 if it has not worked as it would alone.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <numeric>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CASE(name) if (!strcmp(argv[1], name))
#define REQUIRE(truth) ((truth) ? (void)0 : exit(9))

enum { N = 3000, HALF = N / 2 };

__managed__ int hits;

__global__ void twice(int *to, const int *from, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        to[i] = 2 * from[i];
}

__global__ void interior(int *to, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1)
        to[i] = i;
}

__global__ void total(int *sum, const int *from, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(sum, from[i]); // unwritten-total unwritten-half short-fill gap-read-by-kernel
}

__global__ void count()
{
    atomicAdd(&hits, 1);
}

__global__ void publish(int *data, volatile int *flag)
{
    data[0] = 42;
    __threadfence_system();
    *flag = 1;
}

static int *managed(int n)
{
    int *p;
    cudaMallocManaged(&p, n * sizeof *p);
    return p;
}

static int *numbered(int *p)
{
    std::iota(p, p + N, 0);
    return p;
}

static int *pinned()
{
    int *p;
    cudaHostAlloc(&p, N * sizeof *p, cudaHostAllocMapped);
    return numbered(p);
}

static void launch(int *to, const int *from, int n, cudaStream_t stream = 0)
{
    twice<<<(n + 255) / 256, 256, 0, stream>>>(to, from, n);
}

static sigjmp_buf escape;
static volatile int sink;

static int descend(int depth)
{
    volatile char frame[1024] = {1};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

int main(int, char **argv)
{
    int *a = numbered(managed(N)), *b = numbered(managed(N)), *p = pinned(), *d;
    cudaMalloc(&d, N * sizeof *d);
    cudaMemset(d, 0, N * sizeof *d);
    cudaStream_t one, other;
    cudaStreamCreate(&one);
    cudaStreamCreate(&other);
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaDeviceSynchronize();

    CASE("last-element")
    {
        launch(b, a, N);
        sink = b[N - 1]; // last-element
    }
    CASE("input-overwritten")
    {
        launch(b, a, N);
        a[7] = 0; // input-overwritten
    }
    CASE("variable")
    {
        count<<<1, 32>>>();
        printf("%d\n", hits); // variable
    }
    CASE("mapped")
    {
        launch(p, a, N);
        sink = std::accumulate(p, p + N, 0); // mapped
    }
    CASE("upload-overwritten")
    {
        cudaMemcpyAsync(d, p, N * sizeof *p, cudaMemcpyHostToDevice, one);
        memset(p, 0, N * sizeof *p); // upload-overwritten
    }
    CASE("wrong-stream")
    {
        launch(b, a, N, other);
        cudaMemcpyAsync(p, d, N * sizeof *p, cudaMemcpyDeviceToHost, one);
        cudaStreamSynchronize(other);
        sink = b[0];
        sink = p[0]; // wrong-stream
    }
    CASE("early-event")
    {
        cudaEventRecord(event, one);
        launch(b, a, N, one);
        cudaEventSynchronize(event);
        sink = b[5]; // early-event
    }
    CASE("after-its-neighbours")
    {
        launch(b + HALF, a, HALF);
        for (int i = HALF - 100; i <= HALF; i++)
            sink = b[i]; // after-its-neighbours
    }
    CASE("registered")
    {
        int *own = (int *)calloc(N, sizeof *own);
        cudaHostRegister(own, N * sizeof *own, 0);
        cudaMemcpyAsync(own, d, N * sizeof *own, cudaMemcpyDeviceToHost, one);
        sink = own[HALF]; // registered
    }
    CASE("saved-early")
    {
        FILE *file = tmpfile();
        launch(b, a, N);
        REQUIRE(fwrite(b, sizeof *b, N, file) == N); // saved-early
    }
    CASE("loaded-early")
    {
        FILE *file = fopen("/dev/zero", "r");
        cudaMemcpyAsync(d, p, N * sizeof *p, cudaMemcpyHostToDevice, one);
        REQUIRE(read(fileno(file), p, N * sizeof *p) == N * sizeof *p); // loaded-early
    }
    CASE("other-thread")
    {
        launch(b, a, N);
        std::thread([=] { sink = b[9]; }).join(); // other-thread
    }
    CASE("prefetched")
    {
        cudaMemPrefetchAsync(a, N * sizeof *a, {cudaMemLocationTypeDevice, 0}, 0);
        launch(b, a, N);
        sink = b[0]; // prefetched
    }

    CASE("input-read")
    {
        launch(b, a, N);
        REQUIRE(std::accumulate(a, a + N, 0) == N * (N - 1) / 2);
    }
    CASE("queried")
    {
        launch(b, a, N, one);
        while (cudaStreamQuery(one) == cudaErrorNotReady) {
        }
        REQUIRE(b[1] == 2);
        launch(a, b, N, one);
        cudaEventRecord(event, one);
        cudaStreamWaitEvent(other, event);
        cudaEventRecord(event, other);
        while (cudaEventQuery(event) == cudaErrorNotReady) {
        }
        REQUIRE(a[1] == 4);
    }
    CASE("blocking-calls")
    {
        int first;
        launch(b, a, N);
        cudaMemcpy(&first, d, sizeof first, cudaMemcpyDeviceToHost);
        REQUIRE(b[1] == 2);
        launch(a, b, N);
        cudaFree(d);
        REQUIRE(a[1] == 4);
    }
    CASE("callback")
    {
        launch(b, a, N, one);
        cudaLaunchHostFunc(
            one, [](void *data) { sink = ((int *)data)[1]; }, b);
        while (!sink) {
        }
        REQUIRE(sink == 2 && b[2] == 4);
    }
    CASE("polled")
    {
        p[1] = 0;
        publish<<<1, 1>>>(b, p + 1);
        while (!((volatile int *)p)[1]) {
        }
        REQUIRE(b[0] == 42);
    }
    CASE("double-buffered")
    {
        std::ifstream input("/dev/zero");
        FILE *output = tmpfile();
        cudaStream_t streams[] = {one, other};
        for (int turn = 0; turn < 8; turn++) {
            int *half = p + turn % 2 * HALF;
            iovec part = {half, HALF * sizeof *half};
            cudaStreamSynchronize(streams[turn % 2]);
            if (turn / 2 == 0)
                REQUIRE(fwrite(half, sizeof *half, HALF, output) == HALF && fflush(output) == 0);
            else if (turn / 2 == 1)
                REQUIRE(writev(fileno(output), &part, 1) == HALF * sizeof *half);
            else if (turn / 2 == 2)
                REQUIRE(input.read((char *)half, HALF * sizeof *half) && !half[HALF - 1]);
            std::iota(half, half + HALF, turn);
            launch(half, half, HALF, streams[turn % 2]);
        }
        cudaDeviceSynchronize();
        REQUIRE(p[HALF - 1] == 2 * (HALF + 5) && p[HALF] == 14);
    }
    CASE("registered-stack")
    {
        int own[N];
        cudaHostRegister(own, sizeof own, 0);
        launch(own, d, N);
        REQUIRE(puts("beside") > 0 && fflush(stdout) == 0);
        cudaHostUnregister(own);
        REQUIRE(own[HALF] == 0);
    }
    CASE("own-handler")
    {
        static char stack[1 << 14];
        stack_t alternate = {stack, 0, sizeof stack};
        struct sigaction action = {}, before;
        action.sa_handler = [](int) { siglongjmp(escape, 1); };
        action.sa_flags = SA_ONSTACK;
        launch(b, a, HALF);
        REQUIRE(!sigaltstack(&alternate, 0) && !sigaction(SIGSEGV, &action, &before) && before.sa_handler == SIG_DFL);
        REQUIRE(signal(SIGTRAP, action.sa_handler) == SIG_DFL);
        static volatile int caught;
        if (sigsetjmp(escape, 1))
            caught++;
        b[HALF] = caught;
        if (caught == 0)
            *(volatile int *)mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
        if (caught == 1)
            descend(0);
        if (caught == 2)
            raise(SIGTRAP);
        REQUIRE(b[HALF] == 3);
    }
    CASE("threads-beside")
    {
        std::thread workers[4];
        for (int t = 0; t < 4; t++)
            workers[t] = std::thread([=] {
                sigset_t all;
                sigfillset(&all);
                pthread_sigmask(SIG_BLOCK, &all, 0);
                for (int turn = 0; turn < 10; turn++) {
                    int *own = b + 64 * t;
                    std::iota(own, own + 64, turn);
                    launch(own, own, 64, cudaStreamPerThread);
                    std::this_thread::yield();
                    cudaStreamSynchronize(cudaStreamPerThread);
                    REQUIRE(own[63] == 2 * (turn + 63));
                }
            });
        for (std::thread &worker : workers)
            worker.join();
    }
    CASE("forked")
    {
        int status;
        launch(p, d, HALF);
        if (!fork())
            _exit(p[HALF] != HALF);
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    CASE("crash")
    {
        launch(b, a, N);
        *(volatile int *)mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    }

    int *sum = managed(1), *fresh = managed(N);
    CASE("unwritten-total")
    {
        launch(b, a, N);
        total<<<12, 256>>>(sum, b, N);
        cudaDeviceSynchronize();
    }
    *sum = 0;
    CASE("unwritten-half")
    {
        memset(fresh, 0, N);
        total<<<12, 256>>>(sum, fresh, N);
    }
    CASE("short-fill")
    {
        cudaMemset(fresh, 0, (N - 1) * sizeof *fresh);
        total<<<12, 256>>>(sum, fresh, N);
    }
    CASE("zeroed-and-forked")
    {
        memset(fresh, 0, N * sizeof *fresh);
        pid_t child = fork();
        if (!child)
            pause();
        total<<<12, 256>>>(sum, fresh, N);
        kill(child, SIGKILL);
    }
    CASE("zeroed")
    {
        launch(b, a, N);
        memset(fresh, 0, N * sizeof *fresh);
        total<<<12, 256>>>(sum, fresh, N);
    }
    if (!strncmp(argv[1], "gap-", 4)) {
        interior<<<12, 256>>>(fresh, N); // gap-read-by-host
        cudaDeviceSynchronize();
        CASE("gap-filled") fresh[0] = fresh[N - 1] = 0;
        CASE("gap-read-by-host") sink = std::accumulate(fresh, fresh + N, 0);
        else CASE("gap-skipped") sink = std::accumulate(fresh + 1, fresh + N - 1, 0);
        else total<<<12, 256>>>(sum, fresh, N);
    }
    if (!strncmp(argv[1], "copy-", 5)) {
        int *out, copy[N];
        cudaMalloc(&out, sizeof copy);
        interior<<<12, 256>>>(out, N); // copy-read-first copy-half-filled
        cudaMemcpy(copy, out, sizeof copy, cudaMemcpyDeviceToHost);
        volatile int *seen = copy;
        CASE("copy-read-first") sink = seen[0];
        seen[0] = 0;
        if (strcmp(argv[1], "copy-half-filled"))
            seen[N - 1] = 0;
        sink = std::accumulate(copy, copy + N, 0);
    }
    cudaDeviceSynchronize();
}
