#include "analysis/faults/unwritten/skipped_store.h"

#include "analysis/common/flow.h"

typedef struct replay {
    const sb_function *kernel;
    bool *has_run; // by instruction, for the kernel's branches and accesses
} replay;

static void note_step(void *self, const sb_warp *warp, const sb_step *step)
{
    (void)warp;
    replay *run = self;
    if (step->function == run->kernel && step->instruction)
        run->has_run[step->instruction - run->kernel->instructions.items] = true;
}

static void note_access(void *self, const sb_warp *warp, const sb_access *access)
{
    note_step(self, warp, access->step);
}

// Whether the instruction loads one whole parameter, or a member of one.
static bool loads_argument(const sb_launch *launch, const sb_function *kernel, const sb_instruction *load,
                           uint64_t *value)
{
    if (load->form.op != SB_OP_LD || load->form.space != SB_MOD_PARAM || load->sources->kind != SB_OPERAND_VARIABLE)
        return false;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        uint64_t at = sb_parameter_offset(kernel, i) + load->sources->value, size = sb_type_bits(load->form.type) / 8;
        if (kernel->parameters.items[i].variable != load->sources->variable || size > sizeof *value ||
            at + size > launch->program->parameter_size)
            continue;
        *value = 0;
        memcpy(value, (const char *)launch->parameters + at, size);
        return true;
    }
    return false;
}

// The registers that derive from an argument in the range of `count` values from `first`.
static const bool *slice_from_arguments(sb_checker *checker, const sb_function *kernel, uint64_t first, uint64_t count)
{
    bool *slice = sb_empty_slice(&checker->arena, kernel);
    uint64_t value;
    SB_EACH (instruction, kernel->instructions)
        if (loads_argument(checker->info->launch, kernel, instruction, &value) && value - first < count)
            sb_add_results_to_slice(instruction, slice);
    sb_slice_forward(kernel, slice);
    return slice;
}

// The last test that ran, among those on every path to the store; or NULL.
static const sb_instruction *find_test(const sb_graph *graph, const bool *has_run, uint32_t store)
{
    const sb_node *block = &graph->blocks.items[graph->block_of[store]];
    for (uint32_t rank = block->is_reachable ? block->rank : 0; rank;) {
        rank = graph->dominators[rank];
        uint32_t last = graph->blocks.items[graph->reverse_postorder.items[rank]].end - 1;
        if (has_run[last] && graph->code[last].guard.kind == SB_OPERAND_REGISTER)
            return &graph->code[last];
    }
    return NULL;
}

sb_skipped_store sb_find_skipped_store(sb_checker *checker, const sb_allocation *allocation)
{
    const sb_launch_info *info = checker->info;
    const sb_function *kernel = info->launch->program->steps->function;
    const bool *pointers = slice_from_arguments(checker, kernel, allocation->address, allocation->size);
    const bool *data = sb_slice_from_data(&checker->arena, kernel);
    const sb_instruction *store = NULL;
    SB_EACH (instruction, kernel->instructions)
        if (!store && instruction->form.op == SB_OP_ST && sb_is_in_slice(pointers, instruction->sources) &&
            !sb_is_in_slice(data, instruction->sources))
            store = instruction;
    if (!store)
        return (sb_skipped_store){0};

    replay run = {kernel, SB_NEW(&checker->arena, bool, kernel->instructions.count)};
    sb_observer observer = {&run, .access = note_access, .wants_steps = true, .branch = note_step};
    uint32_t at = (uint32_t)(store - kernel->instructions.items);
    if (sb_checker_replay(checker, &observer, 0, 0) || run.has_run[at])
        return (sb_skipped_store){0};
    sb_graph graph = sb_graph_of(&checker->arena, kernel);
    const sb_instruction *test = find_test(&graph, run.has_run, at);
    if (!test || !test->location || sb_is_in_slice(data, &test->guard) ||
        sb_is_in_slice(slice_from_arguments(checker, kernel, 0, 1), &test->guard))
        return (sb_skipped_store){0};
    return (sb_skipped_store){sb_intern(checker->strings, info->kernel), info->number,
                              sb_intern_place(checker->strings, sb_place_of_instruction(info, test)),
                              sb_intern_place(checker->strings, sb_place_of_instruction(info, store))};
}

void sb_report_skipped_store(const sb_skipped_store *skipped, sb_report *report, sb_finding finding, const char *array)
{
    char message[256], explanation[2048];
    SB_FORMAT(message, "this test keeps every thread from writing %s", array);
    SB_FORMAT(explanation, "No thread gets to the store at %s, which would write %s. %s",
              sb_name_place(skipped->store).text, array, finding.explanation);
    sb_place noticed_at = finding.place;
    finding.place = skipped->test;
    finding.kernel = skipped->kernel;
    finding.remedy = SB_REMEDY_REACH_STORE;
    finding.message = message;
    finding.explanation = explanation;
    finding.weight = sb_fault_weight(finding.cause, skipped->launch_number);
    sb_add_line(&finding, skipped->store);
    sb_add_line(&finding, noticed_at);
    sb_report_add(report, &finding);
}
