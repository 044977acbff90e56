#include "intercept/host/native/meeting.h"

#include "comparison/gap.h"
#include "intercept/host/native/buffers.h"
#include "intercept/host/native/delivery.h"

#include <math.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

// Past MOST_ELEMENTS only those that differ are kept, and past twice as many, each displaces a smaller difference.
enum { MOST_ELEMENTS = 1 << 20, FEWEST_IN_INPUT = 4 };

bool sb_are_alike(double gpu, double cpu)
{
    return gpu == cpu || fabs(gpu - cpu) <= fabs(cpu) / 16;
}

bool sb_push_element(sb_elements *elements, sb_element element)
{
    if (elements->count == elements->capacity) {
        uint64_t capacity = elements->capacity ? 4 * elements->capacity : 2;
        sb_element *items = reallocarray(elements->items, capacity, sizeof *items);
        if (!items)
            return false;
        *elements = (sb_elements){items, elements->count, capacity};
    }
    elements->items[elements->count++] = element;
    return true;
}

static void keep(sb_meeting *meeting, sb_element element)
{
    sb_elements *kept = &meeting->elements;
    double gap = sb_gap(element.gpu, element.cpu);
    if (kept->count < MOST_ELEMENTS || (gap > 0 && kept->count < 2 * (uint64_t)MOST_ELEMENTS)) {
        sb_push_element(kept, element);
    } else if (gap > 0) {
        sb_element *rival = &kept->items[MOST_ELEMENTS + meeting->seen % MOST_ELEMENTS];
        *rival = gap > sb_gap(rival->gpu, rival->cpu) ? element : *rival;
    }
}

static void end_batch(sb_meeting *meeting)
{
    bool is_tested = meeting->latest && meeting->batch <= SB_VECTOR_SIZE;
    double *gap = is_tested ? &meeting->tested_gap : &meeting->untested_gap;
    *gap = meeting->batch_gap > *gap ? meeting->batch_gap : *gap;
    meeting->tested_batches += is_tested;
    meeting->batch = 0;
    meeting->batch_gap = 0;
    meeting->has_accepted |= meeting->latest == SB_JUDGEMENT_ACCEPTED;
    meeting->has_rejected |= meeting->latest == SB_JUDGEMENT_REJECTED;
    meeting->latest = SB_JUDGEMENT_NONE;
}

void sb_add_element(sb_meeting *meeting, sb_tagged gpu, sb_tagged cpu)
{
    if (meeting->latest)
        end_batch(meeting);
    double gap = sb_gap(gpu.value, cpu.value);
    meeting->batch_gap = gap > meeting->batch_gap ? gap : meeting->batch_gap;
    meeting->batch++;
    const sb_elements *kept = &meeting->elements;
    meeting->is_scattered |= !gpu.tag.is_copy || !cpu.tag.is_copy;
    if (kept->count) {
        uint64_t step = gpu.tag.origin - kept->items[kept->count - 1].origin, size = sb_lane_size(meeting->type);
        meeting->is_scattered |= (step != size && step != -size) || step != cpu.tag.origin - meeting->cpu_origin;
        meeting->varies |= cpu.value != kept->items[0].cpu;
    }
    if (cpu.tag.origin && kept->count)
        meeting->cpu_step = cpu.tag.origin - meeting->cpu_origin;
    meeting->cpu_origin = cpu.tag.origin ?: meeting->cpu_origin + meeting->cpu_step;
    meeting->has_untraced |= !gpu.tag.origin;
    meeting->is_single |= gpu.tag.is_single || cpu.tag.is_single;
    meeting->alike += sb_are_alike(gpu.value, cpu.value);
    meeting->results += gpu.tag.origin && (sb_may_be_result(cpu.tag) || cpu.tag.lineage == SB_FROM_GPU);
    meeting->seen++;
    keep(meeting, (sb_element){gpu.value, cpu.value, gpu.tag.origin});
}

// The CPU's array may be shorter than the GPU's, so it is read in a way that cannot fault.
static uint8_t *read_safely(uint64_t address, size_t size)
{
    uint8_t *bytes = malloc(size);
    struct iovec to = {bytes, size}, from = {(void *)address, size};
    if (bytes && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size)
        return bytes;
    free(bytes);
    return NULL;
}

// A loop over two whole arrays may leave at its first failure, and the program may then free them.
static void take_whole_arrays(sb_meeting *meeting)
{
    const sb_buffer *buffer = sb_buffer_numbered(meeting->buffer);
    const sb_element *first = meeting->elements.items, *last = first + meeting->elements.count - 1;
    uint64_t size = sb_lane_size(meeting->type);
    if (!buffer || meeting->is_scattered || buffer->size / size > MOST_ELEMENTS ||
        (first->origin != buffer->start && first->origin != buffer->start + buffer->size - size))
        return;
    uint64_t offset = last->origin - buffer->start;
    uint8_t *gpu = read_safely(buffer->start, buffer->size),
            *cpu = read_safely(meeting->cpu_origin - offset, buffer->size);
    bool is_right = gpu && cpu && offset <= buffer->size - size &&
                    sb_gap(sb_number_at(gpu + offset, meeting->type), last->gpu) == 0 &&
                    sb_gap(sb_number_at(cpu + offset, meeting->type), last->cpu) == 0;
    uint64_t alike = 0;
    for (uint64_t at = 0; is_right && at + size <= buffer->size; at += size) {
        sb_element element = {sb_number_at(gpu + at, meeting->type), sb_number_at(cpu + at, meeting->type), at + 1};
        alike += sb_are_alike(element.gpu, element.cpu);
        is_right = sb_push_element(&meeting->whole, element);
    }
    // What follows a short array must not turn a small gap into a large one.
    if (!is_right || (sb_are_alike(last->gpu, last->cpu) && alike < meeting->whole.count))
        meeting->whole.count = 0;
    free(gpu);
    free(cpu);
}

void sb_judge_element(sb_meeting *meeting, bool is_accepted)
{
    meeting->is_used = true;
    if (meeting->latest == SB_JUDGEMENT_REJECTED && meeting->batch > 1)
        return;
    meeting->latest = is_accepted ? SB_JUDGEMENT_ACCEPTED : SB_JUDGEMENT_REJECTED;
    if (!is_accepted && !meeting->has_rejected && !meeting->whole.capacity && meeting->elements.count)
        take_whole_arrays(meeting);
}

bool sb_is_pair(const sb_meeting *meeting)
{
    if (!meeting->results || meeting->is_search || !meeting->elements.count)
        return false;
    if (2 * meeting->alike > meeting->seen)
        return meeting->is_used || meeting->takes_magnitude;
    // Many values against one are a search or a shift.
    if (meeting->seen > 1 && !meeting->varies)
        return false;
    bool is_real_scalar = meeting->seen == 1 && sb_is_real(meeting->type);
    return meeting->is_used && (meeting->pairing == SB_PAIRING_TESTED || meeting->takes_magnitude || is_real_scalar);
}

// Whether the CPU's side is a copy of what was uploaded, as in a test of a round trip.
static bool is_input(const sb_meeting *meeting, const sb_elements *elements)
{
    sb_lane_type type = meeting->is_single ? SB_REAL32 : meeting->type;
    size_t size = sb_lane_size(type);
    uint8_t *bytes = meeting->varies && elements->count >= FEWEST_IN_INPUT ? malloc(elements->count * size) : NULL;
    for (uint64_t i = 0; bytes && i < elements->count; i++) {
        double value = elements->items[i].cpu;
        uint64_t bits = type == SB_REAL64      ? sb_bits_of_double(value)
                        : type == SB_REAL32    ? sb_bits_of_float((float)value)
                        : fabs(value) < 0x1p63 ? (uint64_t)(int64_t)value
                                               : 0;
        memcpy(bytes + i * size, &bits, size);
    }
    bool is_found = bytes && sb_was_uploaded(bytes, elements->count * size);
    free(bytes);
    return is_found;
}

static int compare_origins(const void *left, const void *right)
{
    uint64_t a = ((const sb_element *)left)->origin, b = ((const sb_element *)right)->origin;
    return (a > b) - (a < b);
}

// Where origins are missing, only a loop's direction is known.
static void put_in_memory_order(sb_meeting *meeting)
{
    sb_element *items = meeting->elements.items;
    uint64_t count = meeting->elements.count;
    if (!meeting->has_untraced) {
        qsort(items, count, sizeof *items, compare_origins);
    } else if (count > 1 && items[1].origin && items[1].origin < items[0].origin) {
        for (uint64_t i = 0; i < count / 2; i++) {
            sb_element swapped = items[i];
            items[i] = items[count - 1 - i];
            items[count - 1 - i] = swapped;
        }
    }
}

// An acceptance silences the gap. So tests of single elements must have been seen to pass the largest, or else the only
// test must have come after the last.
static sb_judgement judgement_of(const sb_meeting *meeting, bool is_tested_last)
{
    if (meeting->has_rejected)
        return SB_JUDGEMENT_REJECTED;
    bool covers_all = meeting->untested_gap <= meeting->tested_gap || (is_tested_last && meeting->tested_batches <= 1);
    return meeting->has_accepted && covers_all ? SB_JUDGEMENT_ACCEPTED : SB_JUDGEMENT_NONE;
}

void sb_report_meeting(sb_meeting *meeting)
{
    if (!sb_is_pair(meeting))
        return;
    bool is_tested_last = meeting->latest;
    bool left_early = meeting->latest == SB_JUDGEMENT_REJECTED && meeting->whole.count > meeting->seen;
    end_batch(meeting);
    put_in_memory_order(meeting);
    const sb_elements *elements = left_early ? &meeting->whole : &meeting->elements;
    if (is_input(meeting, elements))
        return;
    sb_queue_pair(&(sb_pair){meeting->place, .pairing = meeting->pairing,
                             .judgement = judgement_of(meeting, is_tested_last),
                             .precision = meeting->is_single ? SB_PRECISION_SINGLE : sb_precision_of(meeting->type)},
                  elements, true);
}

void sb_end_meeting(sb_meeting *meeting)
{
    free(meeting->elements.items);
    free(meeting->whole.items);
    *meeting = (sb_meeting){0};
}
