#include "intercept/host/native/delivery.h"

#include "intercept/host/cpu_code.h"
#include "intercept/host/native/probes.h"

#include <stdlib.h>

typedef struct parcel {
    struct parcel *next;
    sb_pair pair;
    bool has_gpu_side;
    uint64_t address, size; // of output, which has only the pair's place
    double values[];
} parcel;

static parcel *first, **end = &first;

static void queue(parcel *added)
{
    __atomic_store_n(end, added, __ATOMIC_RELAXED);
    end = &added->next;
}

void sb_queue_pair(const sb_pair *described, const sb_elements *elements, bool has_gpu_side)
{
    uint64_t count = elements->count;
    parcel *added = malloc(sizeof *added + 2 * count * sizeof(double));
    if (!added)
        return;
    *added = (parcel){NULL, *described, has_gpu_side};
    for (uint64_t i = 0; i < count; i++) {
        added->values[i] = elements->items[i].gpu;
        added->values[count + i] = elements->items[i].cpu;
    }
    added->pair.dimensions = count > 1;
    added->pair.shape[0] = added->pair.count = count;
    added->pair.gpu = added->values;
    added->pair.cpu = added->values + count;
    queue(added);
}

void sb_queue_output(sb_place place, uint64_t address, uint64_t size)
{
    parcel *added = place.file ? malloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (parcel){.pair.place = place, .address = address, .size = size};
    queue(added);
}

void sb_deliver(void)
{
    if (!__atomic_load_n(&first, __ATOMIC_RELAXED))
        return;
    sb_lock_probes();
    parcel *taken = first;
    first = NULL;
    end = &first;
    sb_unlock_probes();
    for (parcel *next; taken; taken = next) {
        next = taken->next;
        if (taken->has_gpu_side)
            samebits_pair(&taken->pair);
        else if (taken->size && samebits_has_undelivered())
            samebits_host_output(&taken->pair.place, (const void *)taken->address, taken->size);
        else if (!taken->size && samebits_has_undelivered())
            samebits_host_pair(&taken->pair);
        free(taken);
    }
}
