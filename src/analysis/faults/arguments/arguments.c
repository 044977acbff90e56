// The check that what the host passes is what the kernel takes. It goes by what the kernel does with each argument, so
// that a reinterpretation that is meant, or one that does no harm, is no fault.
#include "analysis/faults/arguments/declared.h"
#include "analysis/faults/arguments/elements.h"
#include "analysis/faults/arguments/scalars.h"
#include "analysis/faults/arguments/strides.h"
#include "analysis/faults/arguments/uses.h"
#include "analysis/faults/transfers/transfers.h"
#include "analysis/values/real.h"
#include "base/hash.h"
#include "base/map.h"

#include <math.h>

enum { MOST_LOOKS = 4 }; // at one kernel with arguments of the same types and layouts

typedef struct sb_argument_state {
    sb_checker *checker;
    sb_arena arena;
    sb_map looks;

    // Of the launch now running.
    sb_arena scratch;
    SB_LIST(sb_host_array) arrays;
    const sb_footprints *footprints;
    bool has_fault, is_watching;
} sb_argument_state;

static sb_transfers *transfers_of(const sb_argument_state *state)
{
    return sb_check_state(state->checker, &sb_transfer_check);
}

static bool is_as_declared(sb_host_type type, sb_type declared)
{
    unsigned size = type.kind == SB_HOST_COMPLEX ? type.size / 2 : type.size;
    return type.kind == SB_HOST_OTHER || declared == SB_TYPE_B8 ||
           (sb_type_bits(declared) == 8 * size &&
            sb_is_host_integer(type.kind) != (sb_kind_of(declared) == SB_KIND_FLOAT));
}

static void measure(sb_host_array *array)
{
    sb_array_view *view = &array->view;
    array->count = view->dimensions
                       ? 1
                       : (array->allocation->address + array->allocation->size - view->address) / array->type.size;
    array->is_row_major = true;
    for (unsigned d = view->dimensions; d-- > 0; array->count *= (uint64_t)view->shape[d])
        array->is_row_major &= view->shape[d] <= 1 || view->strides[d] == (int64_t)(array->count * array->type.size);
    array->is_row_major |= !array->count;
}

static void add_passed(sb_argument_state *state, const sb_launch_info *info, const sb_passed_argument *argument)
{
    const sb_function *kernel = info->launch->program->kernel;
    uint64_t address = sb_address_passed(info, argument);
    sb_host_array array = {
        {.address = address, .element_size = argument->type.size, .dimensions = argument->dimensions},
        argument->type,
        sb_memory_find(info->launch->memory, address)};
    if (!array.allocation || !array.type.size)
        return;
    memcpy(array.view.shape, argument->shape, sizeof argument->shape);
    memcpy(array.view.strides, argument->strides, sizeof argument->strides);
    measure(&array);
    const sb_array_view *known = sb_declared_array(info, address);
    SB_FORMAT(array.view.name, "%s", known ? known->name : "");
    array.name = *array.view.name && !info->passed->source
                     ? sb_arena_format(&state->scratch, "`%s`", array.view.name)
                     : sb_name_parameter(&state->scratch, info, argument->parameter);
    array.is_as_declared = is_as_declared(
        array.type,
        known && known->type ? known->type : sb_declared_element(&state->scratch, info, argument->parameter));
    // A pointer in C that has the declared type may still have been cast from the type that was uploaded.
    if (array.is_as_declared && !argument->dimensions)
        return;
    array.slice = sb_slice_of_parameter(&state->scratch, kernel, argument->parameter);
    SB_PUSH(&state->scratch, state->arrays, array);
}

// An array that is declared as numbers, and that nothing has written since its upload from numbers of another type.
static void add_uploaded(sb_argument_state *state, const sb_launch_info *info, const sb_array_view *view)
{
    const sb_transfers *transfers = transfers_of(state);
    const sb_allocation *allocation = sb_memory_find(info->launch->memory, view->address);
    SB_EACH (other, state->arrays)
        allocation = other->allocation == allocation ? NULL : allocation;
    if (!allocation || !view->type || view->is_fortran || sb_result_at(&transfers->results, view->address))
        return;
    SB_EACH_MAPPING_BACKWARDS (mapping, &transfers->mappings) {
        const sb_host_copy *copy = &mapping->last;
        if (mapping->address != view->address)
            continue;
        if (copy->kind == SB_COPY_UPLOAD && copy->type.size && !is_as_declared(copy->type, view->type)) {
            sb_host_array array = {
                *view,
                copy->type,
                allocation,
                mapping->size / copy->type.size,
                .name = sb_arena_format(&state->scratch, "%s",
                                        sb_quoted_name(sb_name_array(info, allocation, view->address)).text),
                copy->place,
                mapping->copied,
                true};
            SB_PUSH(&state->scratch, state->arrays, array);
        }
        return;
    }
}

static bool is_worth_a_look(sb_argument_state *state, const sb_launch_info *info)
{
    uint64_t key = sb_hash((uintptr_t)info->launch->program, &info->place.line, sizeof info->place.line);
    for (uint32_t i = 0; info->passed && i < info->passed->count; i++) {
        const sb_passed_argument *argument = &info->passed->arguments[i];
        const uint64_t facts[] = {argument->type.kind, argument->type.size, argument->is_array, argument->bits != 0};
        key = sb_hash(sb_hash(key, facts, sizeof facts), argument->strides, sizeof argument->strides);
    }
    return ++*SB_RECORD(&state->arena, &state->looks, key, uint64_t) <= MOST_LOOKS;
}

static void start_launch(sb_argument_state *state, const sb_launch_info *info)
{
    sb_arena_free(&state->scratch);
    state->arrays = (__typeof__(state->arrays)){0};
    state->has_fault = false;
    state->is_watching = !info->is_trusted && is_worth_a_look(state, info);
    if (!state->is_watching && !sb_has_row_major_trial(&transfers_of(state)->trials, info))
        return;
    state->has_fault = info->passed && sb_check_scalars(&state->scratch, info, state->checker->report);
    for (uint32_t i = 0; info->passed && !state->has_fault && i < info->passed->count; i++)
        add_passed(state, info, &info->passed->arguments[i]);
    for (size_t i = 0; !state->has_fault && i < info->array_count; i++)
        add_uploaded(state, info, &info->arrays[i]);
    bool is_in_doubt = false;
    SB_EACH (array, state->arrays) {
        is_in_doubt |= !array->is_row_major || !array->is_as_declared;
        sb_try_row_major(&transfers_of(state)->trials, &state->scratch, state->checker->strings, info, array);
    }
    state->is_watching &= is_in_doubt;
}

// A framework puts an array in row-major order before it copies it back, which would undo what the trial has shown.
static void end_launch(const sb_argument_state *state)
{
    sb_transfers *transfers = transfers_of(state);
    SB_EACH (array, state->arrays) {
        const sb_result *result = array->is_row_major ? NULL : sb_result_at(&transfers->results, array->view.address);
        if (result && result->launch_number == transfers->launches)
            sb_trials_download(&transfers->trials, array->allocation,
                               &(sb_host_copy){.address = array->view.address, .size = array->count * array->type.size},
                               result->element_size);
    }
}

// Whether the result is integers that make no sense as reals of their size: a small integer is a subnormal float.
static bool has_small_integers(const sb_result *result)
{
    unsigned size = result->element_size;
    bool has_nonzero = false;
    for (size_t at = 0; size >= sizeof(float) && at + size <= result->size; at += size) {
        uint64_t bits = 0;
        memcpy(&bits, result->bytes + at, size);
        if (fabs(sb_real_of_bits(bits, size == sizeof(float) ? SB_TYPE_F32 : SB_TYPE_F64)) > 1e-30)
            return false;
        has_nonzero |= bits != 0;
    }
    return has_nonzero;
}

// The kernel has stored what it declares, and the host takes that for reals of another size, or integers for reals.
static void check_download(const sb_argument_state *state, const sb_host_copy *copy, const sb_allocation *allocation)
{
    const sb_result *result = sb_result_at(&transfers_of(state)->results, copy->address);
    if (!result || !allocation || allocation->array.address != copy->address || !allocation->array.type ||
        result->element_size != allocation->array.element_size || copy->type.kind != SB_HOST_REAL)
        return;
    bool is_real = sb_is_real(allocation->array.type), has_same_size = copy->type.size == result->element_size;
    if (is_real ? has_same_size : !has_same_size || !has_small_integers(result))
        return;
    char message[256], explanation[512];
    SB_FORMAT(message, "this copies %s back into an array of %s", sb_quoted_name(result->name).text, copy->type.name);
    SB_FORMAT(explanation,
              "At %s the kernel writes it as %u-byte %s. Nothing converts the elements, so their bytes are taken "
              "for other numbers.",
              sb_name_place(result->stored_at).text, result->element_size, is_real ? "floats" : "integers");
    sb_finding finding = {SB_CAUSE_ARGUMENT,
                          SB_REMEDY_ELEMENT_TYPE,
                          result->kernel,
                          copy->place,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&result->name),
                          .weight = sb_fault_weight(SB_CAUSE_ARGUMENT, result->launch_number + 1)};
    sb_add_line(&finding, result->stored_at);
    sb_add_line(&finding, result->launched_at);
    sb_report_add(state->checker->report, &finding);
}

static void notify(void *self, const sb_host_event *event)
{
    if (event->kind == SB_HOST_LAUNCH)
        start_launch(self, event->info);
    else if (event->kind == SB_HOST_LAUNCH_END)
        end_launch(self);
    else if (event->kind == SB_HOST_COPY && event->copy->kind == SB_COPY_DOWNLOAD)
        check_download(self, event->copy, event->allocation);
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_argument_state *state = self;
    sb_footprints *footprints = sb_footprints_new(&checker->arena, checker->info->launch->program, state->arrays.items,
                                                  state->is_watching ? state->arrays.count : 0);
    checker->faulted |= state->has_fault;
    state->footprints = footprints;
    return &footprints->observer;
}

static void report(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    const sb_argument_state *state = self;
    SB_EACH (array, state->arrays)
        if (!state->is_watching || sb_check_elements(state->checker, state->footprints, array) ||
            sb_check_strides(state->checker, state->footprints, array))
            return;
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_argument_state *)self)->checker = checker;
}

static void close_check(void *self)
{
    sb_argument_state *state = self;
    sb_arena_free(&state->arena);
    sb_arena_free(&state->scratch);
}

const sb_check sb_argument_check = {sizeof(sb_argument_state), open_check, close_check, notify, begin, report};
