#include "intercept/host/native/meeting.h"

#include "comparison/gap.h"
#include "intercept/host/native/buffers.h"
#include "intercept/host/native/delivery.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// Past MOST_ELEMENTS only those that differ are kept, and past twice as many, each displaces a smaller difference.
enum { MOST_ELEMENTS = 1 << 21, LONG_ARRAY = 1 << 14, FEWEST_IN_INPUT = 4 };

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
    if (meeting->is_complete)
        return;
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
        meeting->is_descending |= kept->count == 1 && gpu.tag.origin && gpu.tag.origin < meeting->first_origin;
        meeting->varies |= cpu.value != kept->items[0].cpu;
    }
    meeting->first_origin = kept->count ? meeting->first_origin : gpu.tag.origin;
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

// The two arrays that a loop has so far been walking from one end, as long as the GPU's buffer.
typedef struct arrays {
    uint8_t *gpu, *cpu; // copies, from malloc
    uint64_t count;     // 0 if they cannot be had
} arrays;

static sb_element element_in(const arrays *both, sb_lane_type type, uint64_t index)
{
    uint64_t at = index * sb_lane_size(type);
    return (sb_element){sb_number_at(both->gpu + at, type), sb_number_at(both->cpu + at, type), at + 1};
}

static void free_arrays(arrays *both)
{
    free(both->gpu);
    free(both->cpu);
}

static arrays read_arrays(const sb_meeting *meeting, uint64_t fewest, uint64_t most)
{
    const sb_buffer *buffer = sb_buffer_numbered(meeting->buffer);
    const sb_element *first = meeting->elements.items, *last = first + meeting->elements.count - 1;
    uint64_t size = sb_lane_size(meeting->type), count = buffer ? buffer->size / size : 0;
    if (!count || count < fewest || count > most || meeting->is_scattered ||
        (first->origin != buffer->start && first->origin != buffer->start + buffer->size - size))
        return (arrays){0};
    uint64_t offset = last->origin - buffer->start;
    arrays both = {sb_read_safely(buffer->start, buffer->size),
                   sb_read_safely(meeting->cpu_origin - offset, buffer->size)};
    if (both.gpu && both.cpu && offset / size < count) {
        sb_element found = element_in(&both, meeting->type, offset / size);
        both.count = sb_gap(found.gpu, last->gpu) == 0 && sb_gap(found.cpu, last->cpu) == 0 ? count : 0;
    }
    return both;
}

// A loop may leave at its first failure, and the program may then free the arrays.
static void take_whole_arrays(sb_meeting *meeting)
{
    __attribute__((cleanup(free_arrays))) arrays both = read_arrays(meeting, 2, MOST_ELEMENTS);
    const sb_element *last = &meeting->elements.items[meeting->elements.count - 1];
    uint64_t alike = 0;
    for (uint64_t i = 0; i < both.count; i++) {
        sb_element element = element_in(&both, meeting->type, i);
        alike += sb_are_alike(element.gpu, element.cpu);
        sb_push_element(&meeting->whole, element);
    }
    // What follows a short array must not turn a small gap into a large one.
    if (meeting->whole.count < both.count || (sb_are_alike(last->gpu, last->cpu) && alike < both.count))
        meeting->whole.count = 0;
}

bool sb_take_agreeing_arrays(sb_meeting *meeting)
{
    enum { FEW_ULPS = 8, MOST_BYTES = 1 << 28 };
    if (meeting->is_complete)
        return true;
    __attribute__((cleanup(free_arrays))) arrays both =
        read_arrays(meeting, LONG_ARRAY, MOST_BYTES / sb_lane_size(meeting->type));
    double ulp = meeting->type == SB_REAL32 ? FLT_EPSILON : meeting->type == SB_REAL64 ? DBL_EPSILON : 0;
    for (uint64_t i = 0; i < both.count; i++) {
        sb_element element = element_in(&both, meeting->type, i);
        if (sb_gap(element.gpu, element.cpu) > FEW_ULPS * ulp * fabs(element.cpu) || !isfinite(element.cpu))
            return false;
    }
    meeting->is_complete = both.count;
    if (meeting->is_complete)
        meeting->elements.count = meeting->seen = 0;
    for (; meeting->is_complete && meeting->seen < both.count; meeting->alike = ++meeting->seen)
        keep(meeting, element_in(&both, meeting->type, meeting->seen));
    return meeting->is_complete;
}

void sb_judge_element(sb_meeting *meeting, bool is_accepted)
{
    meeting->is_used = true;
    if (meeting->latest == SB_JUDGEMENT_REJECTED && meeting->batch > 1)
        return;
    meeting->latest = is_accepted ? SB_JUDGEMENT_ACCEPTED : SB_JUDGEMENT_REJECTED;
    if (!is_accepted && !meeting->has_rejected && !meeting->whole.capacity && !meeting->is_complete &&
        meeting->elements.count)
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
    bool is_judged = meeting->latest || meeting->has_accepted || meeting->has_rejected;
    return is_judged || (meeting->is_used && (meeting->takes_magnitude || is_real_scalar));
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
    if (meeting->is_complete)
        return;
    if (!meeting->has_untraced) {
        qsort(items, count, sizeof *items, compare_origins);
    } else if (meeting->is_descending) {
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
    return meeting->has_accepted && covers_all && !meeting->is_complete ? SB_JUDGEMENT_ACCEPTED : SB_JUDGEMENT_NONE;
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
