#include "analysis/faults/arguments/scalars.h"

#include "analysis/faults/arguments/declared.h"
#include "analysis/faults/arguments/uses.h"

#include <math.h>

// A scalar's bytes, and the number that they stand for.
typedef struct scalar {
    uint64_t bits;
    unsigned size;
    sb_host_kind kind;
} scalar;

static int64_t integer_of(scalar value)
{
    unsigned spare = value.size < sizeof value.bits ? 64 - 8 * value.size : 0;
    return value.kind == SB_HOST_SIGNED ? (int64_t)(value.bits << spare) >> spare : (int64_t)value.bits;
}

// A NaN for a type that has no value here.
static double number_of(scalar value)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {value.bits};
    if (sb_is_host_integer(value.kind))
        return (double)integer_of(value);
    return value.kind != SB_HOST_REAL || value.size < sizeof(float) ? NAN
           : value.size == sizeof(float)                            ? real.narrow
                                                                    : real.wide;
}

static bool is_same_integer(scalar given, scalar taken)
{
    scalar other = {taken.bits, taken.size, SB_HOST_UNSIGNED};
    return given.size == taken.size || integer_of(given) == integer_of(taken) || integer_of(given) == integer_of(other);
}

// A float's bits may be passed as an integer, to be taken as a float again; a small integer is not such a float.
static bool is_float_in_disguise(scalar taken)
{
    return fabs(number_of(taken)) > 1e-30 && fabs(number_of(taken)) < 1e30;
}

// The bytes of a structure can only be counted. A real that is passed for a complex number gets zeros for its other
// part.
static bool fits_structure(scalar given, scalar taken, bool is_padded)
{
    if (given.size >= taken.size)
        return given.size == taken.size || given.kind == SB_HOST_OTHER || !given.bits ||
               (sb_is_host_integer(given.kind) && is_same_integer(given, taken));
    return is_padded && given.size <= sizeof given.bits &&
           (!given.bits || (given.kind == SB_HOST_REAL && 2 * given.size == taken.size));
}

static bool arrives(scalar given, scalar taken, unsigned uses, const sb_launch_info *info)
{
    if (given.size < taken.size && !info->passed->pads_scalars)
        return false;
    if (taken.kind == SB_HOST_OTHER || given.kind == SB_HOST_OTHER || given.kind == SB_HOST_COMPLEX)
        return fits_structure(given, taken, info->passed->pads_scalars);
    if (!given.bits)
        return true;
    if (given.kind == SB_HOST_REAL)
        return given.size == taken.size && (taken.kind == SB_HOST_REAL || uses & SB_USE_BITS);
    if (taken.kind == SB_HOST_REAL)
        return is_float_in_disguise(taken);
    bool is_no_address = uses & SB_USE_ADDRESS && taken.bits <= UINT32_MAX;
    return is_same_integer(given, taken) && !is_no_address;
}

static bool is_structure(const sb_variable *parameter)
{
    return parameter->type == SB_TYPE_B8 || parameter->size != sb_type_bits(parameter->type) / 8;
}

// What the kernel does with it counts for more than how it is declared.
static sb_host_kind kind_taken(const sb_variable *parameter, unsigned uses)
{
    if (is_structure(parameter))
        return SB_HOST_OTHER;
    bool as_real = uses & SB_USE_REAL, as_integer = uses & ~(unsigned)SB_USE_REAL;
    return (as_real != as_integer ? as_real : sb_kind_of(parameter->type) == SB_KIND_FLOAT) ? SB_HOST_REAL
                                                                                            : SB_HOST_SIGNED;
}

static void report_argument(const sb_launch_info *info, sb_report *report, sb_finding finding)
{
    finding.cause = SB_CAUSE_ARGUMENT;
    finding.kernel = info->kernel;
    finding.weight = sb_fault_weight(SB_CAUSE_ARGUMENT, info->number);
    sb_place used_at = finding.place;
    finding.place = info->place.file ? info->place : used_at;
    sb_add_line(&finding, used_at);
    sb_report_add(report, &finding);
}

static sb_value value_of(const char *key, const char *label, scalar value)
{
    return (sb_value){key,
                      label,
                      .is_integer = sb_is_host_integer(value.kind),
                      number_of(value),
                      integer_of(value),
                      value.size == sizeof(float) ? 9 : 0};
}

static sb_finding describe(sb_arena *arena, const sb_launch_info *info, const sb_passed_argument *argument,
                           scalar given, scalar taken, unsigned uses)
{
    const char *parameter = sb_name_parameter(arena, info, argument->parameter);
    const char *takes = taken.kind == SB_HOST_OTHER ? sb_arena_format(arena, "a structure of %u bytes", taken.size)
                        : uses & SB_USE_ADDRESS
                            ? "an address"
                            : sb_arena_format(arena, "%s %s", taken.size == 8 ? "an" : "a",
                                              sb_name_number(arena, taken.size, taken.kind == SB_HOST_REAL));
    if (argument->is_array)
        return (sb_finding){.remedy = SB_REMEDY_SCALAR_TYPE,
                            .message = sb_arena_format(arena, "this launch passes an array for %s", parameter),
                            .explanation = sb_arena_format(
                                arena, "The kernel takes %s there, and gets the bytes of the array's address.", takes)};
    sb_finding finding = {
        .remedy = uses & SB_USE_ADDRESS ? SB_REMEDY_ARGUMENT_COUNT : SB_REMEDY_SCALAR_TYPE,
        .message =
            sb_arena_format(arena, "this launch passes a value of type %s for %s", argument->type.name, parameter),
        .explanation = sb_arena_format(
            arena, "A launch converts nothing. It is given %u byte%s, and the kernel takes %s from there.", given.size,
            sb_plural(given.size), takes)};
    if (!isnan(number_of(given)) && taken.kind != SB_HOST_OTHER && number_of(given) != number_of(taken)) {
        finding.element = parameter;
        finding.example[0] = value_of("cpu", "passed", given);
        finding.example[1] = value_of("gpu", "received", taken);
    }
    return finding;
}

static bool is_plainly_right(const sb_passed_argument *argument, const sb_variable *parameter)
{
    bool is_real = sb_kind_of(parameter->type) == SB_KIND_FLOAT;
    if (argument->is_array)
        return parameter->size >= sizeof(uint64_t) && !is_real;
    return !argument->type.size ||
           (argument->type.size == parameter->size && parameter->size < sizeof(uint64_t) &&
            sb_kind_of(parameter->type) != SB_KIND_BITS && is_real == (argument->type.kind == SB_HOST_REAL));
}

static bool check_argument(sb_arena *scratch, const sb_launch_info *info, const sb_passed_argument *argument,
                           sb_report *report)
{
    const sb_function *kernel = info->launch->program->kernel;
    const sb_variable *parameter = kernel->parameters.items[argument->parameter].variable;
    if (is_plainly_right(argument, parameter))
        return false;
    sb_parameter_use use = sb_use_of_parameter(scratch, kernel, argument->parameter);
    scalar given = {argument->bits, argument->type.size, argument->type.kind};
    scalar taken = {0, (unsigned)parameter->size, kind_taken(parameter, use.uses)};
    memcpy(&taken.bits, (const char *)info->launch->parameters + sb_parameter_offset(kernel, argument->parameter),
           taken.size < sizeof taken.bits ? taken.size : sizeof taken.bits);
    if (!use.first || (!argument->is_array && arrives(given, taken, use.uses, info)))
        return false;
    sb_finding finding = describe(scratch, info, argument, given, taken, use.uses);
    finding.place = use.first->location ? sb_location_for_user(use.first->location) : (sb_place){0};
    report_argument(info, report, finding);
    return true;
}

// Numba passes an array's shape and strides as scalars, so another number of dimensions shifts all that follows.
static bool check_dimensions(sb_arena *scratch, const sb_launch_info *info, const sb_passed_argument *argument,
                             sb_report *report)
{
    const sb_array_view *declared = sb_declared_array(info, sb_address_passed(info, argument));
    if (!declared || !declared->dimensions || !argument->dimensions || declared->dimensions == argument->dimensions)
        return false;
    report_argument(
        info, report,
        (sb_finding){
            .remedy = SB_REMEDY_ARGUMENT_COUNT,
            .array = declared->name,
            .message = sb_arena_format(scratch, "this launch passes a %u-D array for `%s`, which is declared %u-D",
                                       argument->dimensions, declared->name, declared->dimensions),
            .explanation =
                "A kernel with one signature checks none of its arguments, and takes this array's shape for strides."});
    return true;
}

bool sb_check_scalars(sb_arena *scratch, const sb_launch_info *info, sb_report *report)
{
    const sb_passed *passed = info->passed;
    for (uint32_t i = 0; i < passed->count; i++)
        if (check_dimensions(scratch, info, &passed->arguments[i], report))
            return true;
    uint32_t count = info->launch->program->kernel->parameters.count, total = (uint32_t)passed->total;
    if (passed->total >= 0 && total != count) {
        report_argument(
            info, report,
            (sb_finding){
                .remedy = SB_REMEDY_ARGUMENT_COUNT,
                .message = sb_arena_format(scratch, "this launch passes %u argument%s, and the kernel takes %u", total,
                                           sb_plural(total), count),
                .explanation = total > count
                                   ? "CUDA takes as many as the kernel has parameters, and drops the rest."
                                   : "CUDA reads past the end of the list, which may crash the program. samebits "
                                     "gives the kernel zeros for the missing ones."});
        return true;
    }
    for (uint32_t i = 0; i < passed->count; i++)
        if (passed->arguments[i].parameter < count && check_argument(scratch, info, &passed->arguments[i], report))
            return true;
    return false;
}
