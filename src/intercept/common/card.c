#include "intercept/common/card.h"

#include "base/arena.h"

#include <cuda.h>

// The H100's row was read from a card; the others were not checked against one.
static const sb_card_model cards[] = {
    {75, "Tesla T4", 40, 1024, 16, 64, 0, 14912, 4096, 256, 1590000, 5001000, 32},
    {80, "NVIDIA A100", 108, 2048, 32, 164, 1024, 40326, 40960, 5120, 1410000, 1215000, 2},
    {86, "NVIDIA A10", 72, 1536, 16, 100, 1024, 22516, 6144, 384, 1695000, 6251000, 64},
    {89, "NVIDIA L4", 58, 1536, 24, 100, 1024, 22478, 49152, 192, 2040000, 6251000, 64},
    {90, "NVIDIA H100", 132, 2048, 32, 228, 1024, 81079, 51200, 5120, 1980000, 2619000, 2},
    {100, "NVIDIA B200", 148, 2048, 32, 228, 1024, 182632, 129536, 7680, 1965000, 3996000, 2},
    {120, "NVIDIA GeForce RTX 5090", 170, 1536, 24, 100, 1024, 32100, 98304, 512, 2407000, 14001000, 64},
};

#define IS(name) [CU_DEVICE_ATTRIBUTE_##name]

// The same on every card in the table. The rest are zero.
static const int common[CU_DEVICE_ATTRIBUTE_MAX] = {
    IS(MAX_THREADS_PER_BLOCK) = 1024,
    IS(MAX_BLOCK_DIM_X) = 1024,
    IS(MAX_BLOCK_DIM_Y) = 1024,
    IS(MAX_BLOCK_DIM_Z) = 64,
    IS(MAX_GRID_DIM_X) = INT32_MAX,
    IS(MAX_GRID_DIM_Y) = 65535,
    IS(MAX_GRID_DIM_Z) = 65535,
    IS(MAX_SHARED_MEMORY_PER_BLOCK) = 49152,
    IS(TOTAL_CONSTANT_MEMORY) = 65536,
    IS(WARP_SIZE) = 32,
    IS(MAX_PITCH) = INT32_MAX,
    IS(MAX_REGISTERS_PER_BLOCK) = 65536,
    IS(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    IS(TEXTURE_ALIGNMENT) = 512,
    IS(TEXTURE_PITCH_ALIGNMENT) = 32,
    IS(SURFACE_ALIGNMENT) = 512,
    IS(GPU_OVERLAP) = 1,
    IS(CAN_MAP_HOST_MEMORY) = 1,
    IS(CONCURRENT_KERNELS) = 1,
    IS(ECC_ENABLED) = 1,
    IS(PCI_BUS_ID) = 1,
    IS(ASYNC_ENGINE_COUNT) = 3,
    IS(UNIFIED_ADDRESSING) = 1,
    IS(STREAM_PRIORITIES_SUPPORTED) = 1,
    IS(GLOBAL_L1_CACHE_SUPPORTED) = 1,
    IS(LOCAL_L1_CACHE_SUPPORTED) = 1,
    IS(MANAGED_MEMORY) = 1,
    IS(CONCURRENT_MANAGED_ACCESS) = 1,
    IS(COMPUTE_PREEMPTION_SUPPORTED) = 1,
    IS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    IS(COOPERATIVE_LAUNCH) = 1,
    IS(HOST_REGISTER_SUPPORTED) = 1,
    IS(MEMORY_POOLS_SUPPORTED) = 1,
    IS(NUMA_ID) = -1,
};

sb_card_model sb_card_for(int gpu)
{
    if (gpu < cards[0].gpu)
        gpu = 90;
    size_t row = SB_COUNT(cards) - 1;
    while (cards[row].gpu > gpu)
        row--;
    sb_card_model card = cards[row];
    card.gpu = gpu;
    return card;
}

static int attribute_of(const sb_card_model *card, int attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return card->gpu / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return card->gpu % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return card->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return card->threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return card->blocks;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return card->shared_kib * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return card->shared_kib * 1024 - card->reserved_shared;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return card->reserved_shared;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return card->cache_kib * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: return card->gpu >= 80 ? card->cache_kib * 640 : 0;
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE: return card->gpu >= 80 ? 134217728 : 0;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return card->bus_bits;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return card->clock_khz;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return card->memory_clock_khz;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return card->double_ratio;
    default: return common[attribute];
    }
}

bool sb_card_attribute(const sb_card_model *card, int attribute, int *value)
{
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return false;
    *value = attribute_of(card, attribute);
    return true;
}

int sb_card_resident_blocks(const sb_card_model *card, int threads, size_t shared)
{
    size_t room = (size_t)card->shared_kib * 1024;
    if (threads < 1 || threads > 1024 || shared > room)
        return 0;
    int blocks = card->threads / ((threads + 31) / 32 * 32);
    if (blocks > card->blocks)
        blocks = card->blocks;
    size_t taken = (shared + (size_t)card->reserved_shared + 127) / 128 * 128;
    return taken * (size_t)blocks > room ? (int)(room / taken) : blocks;
}
