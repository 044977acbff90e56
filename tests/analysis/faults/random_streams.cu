// A random program of copies, events and streams, judged as it goes by the sets of work that each stream follows. It
// leaves out every copy that would race. With a second argument, it ends with one that races with just one other.
#include <bitset>
#include <cstdlib>
#include <random>
#include <vector>

enum { STEPS = 3000, STREAMS = 5, EVENTS = 3, BYTES = 20000 };
using Work = std::bitset<2 * STEPS>;

struct Copy {
    int to, from, size;
};

__global__ void nothing()
{
}

static bool conflict(Copy one, Copy other)
{
    auto overlap = [&](int a, int b) { return a < b + other.size && b < a + one.size; };
    return overlap(one.to, other.to) || overlap(one.to, other.from) || overlap(one.from, other.to);
}

int main(int count, char **words)
{
    std::mt19937 random(atoi(words[1]));
    char *memory;
    cudaStream_t streams[STREAMS];
    cudaEvent_t events[EVENTS];
    Work host, after_stream[STREAMS], after_event[EVENTS];
    std::vector<Copy> copies;
    cudaMalloc(&memory, BYTES);
    cudaMemset(memory, 0, BYTES);
    nothing<<<1, 1>>>();
    cudaDeviceSynchronize();
    for (auto &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (auto &event : events)
        cudaEventCreate(&event);

    for (int step = 0; step < 2 * STEPS; step++) {
        int s = random() % STREAMS, e = random() % EVENTS, choice = random() % 100;
        if (choice < 20) {
            cudaEventRecord(events[e], streams[s]);
            after_event[e] = after_stream[s];
        } else if (choice < 45) {
            cudaStreamWaitEvent(streams[s], events[e]);
            after_stream[s] |= after_event[e];
        } else if (choice < 47) {
            cudaEventSynchronize(events[e]);
            host |= after_event[e];
        } else if (choice < 51) {
            cudaEventRecord(events[e], streams[s]);
            after_event[e] = after_stream[s];
            cudaStreamDestroy(streams[s]);
            cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking);
            after_stream[s].reset();
        } else {
            int size = 1 + random() % (random() % 20 ? 40 : 5000);
            Copy next = {int(random() % (BYTES - size)), int(random() % (BYTES - size)), size};
            int races = 0;
            for (size_t i = 0; i < copies.size(); i++)
                races += !host[i] && !after_stream[s][i] && conflict(copies[i], next);
            bool is_last = step >= STEPS && races == 1;
            if (!races || (is_last && count > 2)) {
                cudaMemcpyAsync(memory + next.to, memory + next.from, size, cudaMemcpyDefault, streams[s]);
                after_stream[s].set(copies.size());
                copies.push_back(next);
            }
            if (is_last)
                return cudaGetLastError();
        }
    }
    return 9;
}
