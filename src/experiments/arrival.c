#include "experiments/arrival.h"

#include "analysis/common/flow.h"
#include "base/hash.h"
#include "experiments/line_weights.h"
#include "experiments/open_findings.h"

#include <inttypes.h>

// What is known of a kernel.
typedef struct suspect {
    const char *name;
    SB_LIST(const sb_instruction *) atomics; // whose outcome depends on their order
    sb_line_weights lines;                   // by how often those ran
    uint64_t launches;
    bool has_differed, is_reported;
} suspect;

typedef struct blame {
    suspect *kernel;
} blame;

void sb_arrivals_free(sb_arrivals *arrivals)
{
    sb_overlay_clear(&arrivals->reordered);
    sb_arena_free(&arrivals->arena);
}

static suspect **blamed_for(sb_arrivals *arrivals, const sb_allocation *allocation)
{
    return &((blame *)sb_side_item(&arrivals->arena, &arrivals->blamed, allocation->index, sizeof(blame)))->kernel;
}

// Sums, extremes and bitwise operations leave the same value in any order; only what they return differs.
static void find_atomics(sb_arena *arena, sb_arena *scratch, suspect *kernel, const sb_function *function)
{
    bool *is_read = SB_NEW(scratch, bool, function->registers.count + 1);
    SB_EACH (instruction, function->instructions)
        for (uint32_t i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].kind == SB_OPERAND_REGISTER)
                is_read[instruction->sources[i].index] = true;
    SB_EACH (instruction, function->instructions) {
        sb_form form = instruction->form;
        if (form.op == SB_OP_ATOM &&
            (form.operation == SB_MOD_EXCH || form.operation == SB_MOD_CAS ||
             (instruction->results->kind == SB_OPERAND_REGISTER && is_read[instruction->results->index])))
            SB_PUSH(arena, kernel->atomics, instruction);
    }
}

static suspect *suspect_of(sb_arrivals *arrivals, sb_snapshot *snapshot)
{
    const sb_program *program = snapshot->kernel->program;
    suspect *kernel = SB_RECORD(&arrivals->arena, &arrivals->kernels, program, suspect);
    if (kernel->name)
        return kernel;
    kernel->name = snapshot->kernel->name;
    sb_functions functions = sb_functions_of(&snapshot->arena, program);
    SB_EACH (function, functions)
        find_atomics(&arrivals->arena, &snapshot->arena, kernel, *function);
    return kernel;
}

static void count_atomic(void *counts, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    ((uint64_t *)counts)[access->step->index] += access->kind == SB_ACCESS_ATOMIC;
}

static void weigh_lines(sb_arrivals *arrivals, suspect *kernel, const sb_snapshot *snapshot, const uint64_t *counts)
{
    SB_EACH_STEP (step, snapshot->kernel->program)
        SB_EACH (atomic, kernel->atomics)
            if (counts[step->index] && step->instruction == *atomic)
                sb_weigh_line(&arrivals->arena, &kernel->lines, sb_place_of_step(snapshot->info, step),
                              (double)counts[step->index]);
}

// The kernel to blame for a difference in memory that the launch is given or writes, or NULL if there is none.
static suspect *blamed_for_inputs(sb_arrivals *arrivals, const sb_snapshot *snapshot)
{
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(snapshot->info->launch, &next));)
        if (sb_overlay_copy(&arrivals->reordered, allocation))
            return *blamed_for(arrivals, allocation);
    SB_EACH (output, snapshot->outputs)
        if (sb_overlay_copy(&arrivals->reordered, output->allocation))
            return *blamed_for(arrivals, output->allocation);
    return NULL;
}

// Whether the allocation differs. After a backwards replay mere rounding does not count: sums have their own
// experiment.
static bool differs(const sb_snapshot *snapshot, const sb_allocation *allocation, const sb_overlay *after,
                    bool is_backwards)
{
    sb_difference difference = {0};
    SB_EACH (output, snapshot->outputs)
        if (output->allocation == allocation && allocation != snapshot->printed)
            sb_measure_difference(&difference, *output, allocation->bytes, sb_overlay_read(after, allocation));
    return is_backwards ? difference.jumps : difference.differing;
}

void sb_arrivals_replay(sb_arrivals *arrivals, sb_snapshot *snapshot)
{
    suspect *kernel = suspect_of(arrivals, snapshot), *blamed = blamed_for_inputs(arrivals, snapshot);
    // Inputs that differ are not reversed again, which might undo the difference. A kernel that has shown none is tried
    // only in its 1st, 2nd, 4th, ... launch.
    kernel->launches++;
    bool is_due = kernel->has_differed || !(kernel->launches & (kernel->launches - 1));
    bool is_backwards = !blamed && kernel->atomics.count && !kernel->is_reported && is_due;
    if (!blamed && !is_backwards)
        return;
    sb_announce(snapshot, "trying another order of atomics");
    arrivals->reordered.parent = snapshot->before;
    const sb_program *program = snapshot->kernel->program;
    sb_launch launch = sb_snapshot_launch(snapshot, program, sb_snapshot_overlay(snapshot, &arrivals->reordered));
    uint64_t *counts = SB_NEW(&snapshot->arena, uint64_t, program->step_count);
    if (is_backwards)
        launch.schedule = SB_SCHEDULE_BACKWARDS;
    bool finished = sb_replay(snapshot, launch, is_backwards ? &(sb_observer){counts, .access = count_atomic} : NULL);
    if (is_backwards)
        weigh_lines(arrivals, kernel, snapshot, counts);
    SB_EACH (output, snapshot->outputs) {
        const sb_allocation *allocation = output->allocation;
        if (output > snapshot->outputs.items && output[-1].allocation == allocation)
            continue; // another of the arrays packed into it
        if (!finished || (is_backwards && !kernel->lines.count) ||
            !differs(snapshot, allocation, launch.overlay, is_backwards)) {
            sb_overlay_drop(launch.overlay, allocation);
            sb_arrivals_forget(arrivals, allocation);
            continue;
        }
        sb_overlay_write(launch.overlay, allocation); // copies the old contents if this order stored nothing
        *blamed_for(arrivals, allocation) = is_backwards ? kernel : blamed;
        kernel->has_differed |= is_backwards;
    }
    sb_overlay_absorb(&arrivals->reordered, launch.overlay);
}

void sb_arrivals_transfer(sb_arrivals *arrivals, const sb_transfer *transfer)
{
    const sb_allocation *to = transfer->to;
    const uint8_t *source = transfer->from ? sb_overlay_copy(&arrivals->reordered, transfer->from) : NULL;
    uint8_t *target = sb_overlay_copy(&arrivals->reordered, to);
    if (source && !sb_host_can_write(to)) {
        memmove(sb_overlay_write(&arrivals->reordered, to) + transfer->to_offset, source + transfer->from_offset,
                transfer->size);
        *blamed_for(arrivals, to) = *blamed_for(arrivals, transfer->from);
    } else if (transfer->size == to->size) {
        sb_arrivals_forget(arrivals, to);
    } else if (target) {
        memcpy(target + transfer->to_offset, to->bytes + transfer->to_offset, transfer->size);
    }
}

void sb_arrivals_forget(sb_arrivals *arrivals, const sb_allocation *allocation)
{
    sb_overlay_drop(&arrivals->reordered, allocation);
}

// It is the same for any order of the elements.
static uint64_t hash_elements(sb_span span, const uint8_t *bytes)
{
    uint64_t total = 0;
    size_t size = sb_bytes_of(span.type);
    for (size_t at = span.offset; at + size <= span.offset + span.size; at += size) {
        uint64_t hash = sb_hash(SB_EMPTY_HASH, bytes + at, size) * SB_GOLDEN_RATIO;
        total += hash ^ hash >> 32;
    }
    return total;
}

static void report_order(sb_arena *arena, sb_report *report, const suspect *kernel, const sb_difference *difference,
                         const uint8_t *other)
{
    sb_span span = difference->span;
    const uint8_t *own = span.allocation->bytes;
    bool is_permuted = hash_elements(span, own) == hash_elements(span, other);
    sb_name array = sb_name_results(NULL, span.allocation, difference->offset);
    sb_name element = sb_name_result(NULL, span.allocation, difference->offset, span.type);
    sb_finding finding = {
        SB_CAUSE_ORDER,
        is_permuted ? SB_REMEDY_SORT_RESULT : SB_REMEDY_PREFIX_SUM,
        kernel->name,
        .message = "threads reach this atomic in any order, and a result depends on which comes first",
        .explanation = sb_arena_format(arena,
                                       "With the threads run from last to first, %" PRIu64 " of the %" PRIu64
                                       " values of %s change%s. A "
                                       "card may take another order on each run.",
                                       difference->differing, difference->compared, array.text,
                                       is_permuted ? " places: they are the same values, in another order" : ""),
        .array = sb_proper_name(&array),
        .element = element.text,
        .example = {sb_example_value("gpu", "in one GPU order", own + difference->offset, span.type),
                    sb_example_value("reordered", "in another", other + difference->offset, span.type)},
        .weight = sb_difference_weight(SB_CAUSE_ORDER, difference->weight),
        .details =
            json_pack("{sIsIsbsb}", "differing", (json_int_t)difference->differing, "compared",
                      (json_int_t)difference->compared, "harmless", !difference->jumps, "permuted", is_permuted)};
    sb_blame_lines(&kernel->lines, &finding);
    sb_report_add(report, &finding);
    json_decref(finding.details);
}

void sb_arrivals_assess(sb_arrivals *arrivals, sb_report *report, sb_span span)
{
    const uint8_t *other = sb_overlay_copy(&arrivals->reordered, span.allocation);
    if (!other)
        return;
    suspect *kernel = *blamed_for(arrivals, span.allocation);
    sb_difference difference = {0};
    if (!kernel->is_reported)
        sb_measure_difference(&difference, span, span.allocation->bytes, other);
    if (difference.differing)
        report_order(&arrivals->arena, report, kernel, &difference, other);
    kernel->is_reported |= difference.differing;
    if (sb_host_can_write(span.allocation)) // and may do so unseen
        sb_arrivals_forget(arrivals, span.allocation);
}
