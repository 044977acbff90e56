#include "device/resources.h"

#include "analysis/common/check.h"
#include "analysis/faults/launches/limits.h"

#include <inttypes.h>
#include <strings.h>

static sb_assembler assembler_of(const sb_kernel *kernel)
{
    return (sb_assembler){*SB_FIND(&kernel->image->compiler.units, kernel->function, sb_unit *),
                          kernel->function->name};
}

unsigned sb_registers_of(sb_kernel *kernel)
{
    sb_assembler assembler = assembler_of(kernel);
    return sb_ptxas_registers(&kernel->image->arena, &assembler);
}

sb_result_code sb_check_registers(sb_session *session, const sb_request *request, sb_error *error)
{
    sb_kernel *kernel = request->kernel;
    const sb_function *function = kernel->function;
    uint64_t threads = sb_volume(request->block);
    // ptxas fits a kernel to its declared bounds, and a real card speaks for itself.
    if (threads <= sb_most_threads_for(SB_MOST_REGISTERS) || threads > sb_most_threads_for(0) ||
        function->max_threads[0] || function->required_threads[0] || session->settings.on_card)
        return SB_SUCCESS;
    sb_assembler assembler = assembler_of(kernel);
    unsigned registers = sb_ptxas_registers(&kernel->image->arena, &assembler), most = sb_most_threads_for(registers);
    // A kernel has no use for more registers than its PTX declares, of up to 64 bits each.
    if (!registers && threads > sb_most_threads_for(2 * function->registers.count))
        sb_report_unchecked(session->report,
                            "Whether a card has the registers for blocks of %" PRIu64
                            " threads of %s cannot be told (%s).",
                            threads, kernel->name, assembler.failure ?: "ptxas gave no count");
    if (threads <= most)
        return SB_SUCCESS;
    char message[256];
    (void)snprintf(message, sizeof message,
                   "the card refuses this launch: a block has %" PRIu64
                   " threads, and at %u registers each the limit is %u",
                   threads, registers, most);
    sb_report_add(session->report,
                  &(sb_finding){SB_CAUSE_LAUNCH, SB_REMEDY_FEWER_REGISTERS, kernel->name, request->origin.place,
                                .related = request->origin.place, .message = message,
                                .explanation = "This launch does nothing, so its outputs keep whatever they held.",
                                .weight = sb_fault_weight(SB_CAUSE_LAUNCH, session->progress->launches)});
    return sb_fail(error, SB_LAUNCH_REFUSED, "%s", message);
}

static void note_heap(sb_session *session, const sb_kernel *kernel, sb_heap before)
{
    const sb_heap *heap = sb_memory_heap(session->memory);
    size_t given = heap->given - before.given;
    if (heap->failures > before.failures)
        sb_report_unchecked(
            session->report,
            "malloc returned null in %s, since the heap of %zu bytes was full. A card's fills sooner, if "
            "anything; set cudaLimitMallocHeapSize higher before the first launch.",
            kernel->name, heap->limit);
    // A card runs many blocks at once, so what one has freed may not be free for the next.
    else if (given && before.at_most + given > heap->limit)
        sb_report_unchecked(session->report,
                            "Whether malloc returns null in %s on a card cannot be told: with a card's overheads, and "
                            "all threads at once, it may fill the heap of %zu bytes (cudaLimitMallocHeapSize).",
                            kernel->name, heap->limit);
}

typedef struct walk {
    sb_arena arena;
    sb_map is_open; // by function, for those that have been met
    const sb_function *kernel;
    bool is_recursive;
} walk;

static bool reaches_cycle(walk *state, const sb_function *function)
{
    // libgomp has cycles of its own, which only nested tasks go round.
    if (strncasecmp(function->name, "gomp_", strlen("gomp_")) == 0)
        return false;
    bool *is_open = SB_FIND(&state->is_open, function, bool);
    if (is_open)
        return *is_open;
    is_open = SB_RECORD(&state->arena, &state->is_open, function, bool);
    *is_open = true;
    SB_EACH (instruction, function->instructions)
        if (instruction->form.op == SB_OP_CALL && instruction->sources[0].kind == SB_OPERAND_FUNCTION &&
            reaches_cycle(state, instruction->sources[0].function))
            return true;
    return *is_open = false;
}

static void find_recursion(void *context)
{
    walk *state = context;
    state->is_recursive = reaches_cycle(state, state->kernel);
}

void sb_note_heap_and_stack(sb_session *session, const sb_kernel *kernel, sb_heap before)
{
    note_heap(session, kernel, before);
    walk state = {.kernel = kernel->function};
    if (kernel->launches == 1 && !session->settings.on_card)
        sb_with_arena(&state.arena, find_recursion, &state);
    if (state.is_recursive)
        sb_report_unchecked(session->report,
                            "%s is recursive, and whether its calls fit a card's stack cannot be told. The default, 1 "
                            "KiB, holds a few dozen small frames; cudaLimitStackSize raises it.",
                            kernel->name);
}
