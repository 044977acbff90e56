#include "intercept/host/native/logging.h"

#include "frontend/assembly/callees.h"
#include "intercept/host/cpu_code.h"
#include "intercept/host/native/pacing.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct operation {
    sb_operation_kind kind;
    const char *name;
    double result, first, second;
} operation;

// Most integer arithmetic is on indices and would fill the log, so only what is stored in arrays is logged.
static bool stores_integer(const sb_host_instruction *instruction)
{
    return instruction->result.storage == SB_IN_MEMORY && instruction->is_in_array && instruction->lanes == 1 &&
           instruction->sources[0].storage != SB_IN_VECTOR && instruction->sources[0].storage != SB_IMMEDIATE &&
           (instruction->type != SB_I64 || instruction->action != SB_ACTION_MOVE);
}

bool sb_is_logged(const sb_host_instruction *instruction)
{
    if (!samebits_logs_operations())
        return false;
    if (instruction->action == SB_ACTION_CALL || instruction->action == SB_ACTION_RETURN) {
        sb_callee_kind kind = sb_callee_of((unsigned)instruction->immediate)->kind;
        return kind >= SB_CALLEE_MATH && kind <= SB_CALLEE_MATMUL;
    }
    if (sb_is_real(instruction->type) || sb_is_real(instruction->result_type))
        return instruction->action >= SB_ACTION_ADD && instruction->action <= SB_ACTION_OTHER;
    return stores_integer(instruction);
}

// A library's code, such as an instance of std::accumulate, gets a new site whenever the program may have moved on to
// another call of it.
static uint32_t site_of(sb_probe *probe, unsigned part, const operation *done, sb_lane_type type)
{
    if (probe->sites[part] && (probe->place.file || probe->site_phase == sb_phase()))
        return probe->sites[part];
    sb_lock_probes();
    sb_site_description site = {sb_place_of(probe), done->kind, sb_precision_of(type), done->name};
    if (!sb_is_same_place(site.place, probe->site_place))
        probe->sites[0] = probe->sites[1] = 0;
    if (!probe->sites[part])
        probe->sites[part] = samebits_cpu_site(&site);
    probe->site_place = site.place;
    probe->site_phase = sb_phase();
    sb_unlock_probes();
    return probe->sites[part];
}

static void stop_logging(sb_probe *probe)
{
    sb_lock_probes();
    // A call's result is seen by the first probe of the next block.
    for (sb_probe *each = probe; each <= probe + (probe->description->instruction.action == SB_ACTION_CALL); each++) {
        each->is_logged = false;
        sb_switch_block(each->block);
    }
    sb_unlock_probes();
}

// An instruction that does two operations has a site for each `part`.
static void log_operation(sb_probe *probe, unsigned part, sb_lane_type type, operation done)
{
    if (!samebits_cpu_operation(site_of(probe, part, &done, type), done.result, done.first, done.second) &&
        probe->is_logged)
        stop_logging(probe);
}

static void log_fma(sb_probe *probe, const sb_execution *execution, unsigned lane, operation done)
{
    const sb_host_instruction *instruction = execution->instruction;
    double product = sb_product_of(execution, lane), addend = sb_source_number(execution, 2, lane);
    log_operation(probe, 1, instruction->type,
                  (operation){SB_OPERATION_MULTIPLY, NULL, product, done.first, done.second});
    done.kind = instruction->negates_product || instruction->negates_addend ? SB_OPERATION_SUBTRACT : SB_OPERATION_ADD;
    done.first = !instruction->negates_product ? product : instruction->negates_addend ? -addend : addend;
    done.second = instruction->negates_product ? product : addend;
    log_operation(probe, 0, instruction->type, done);
}

// Of the bitwise operations on reals, only those that change a sign give a new number.
static void log_sign_change(sb_probe *probe, sb_lane_type type, operation done)
{
    if (done.result != 0 && (done.result == -done.first || done.result == -done.second))
        log_operation(probe, 0, type, (operation){SB_OPERATION_FUNCTION, "negation", done.result, -done.result, NAN});
}

static sb_operation_kind kind_of(sb_action action)
{
    switch (action) {
    case SB_ACTION_ADD: return SB_OPERATION_ADD;
    case SB_ACTION_SUBTRACT: return SB_OPERATION_SUBTRACT;
    case SB_ACTION_MULTIPLY: return SB_OPERATION_MULTIPLY;
    case SB_ACTION_DIVIDE: return SB_OPERATION_DIVIDE;
    case SB_ACTION_EXTREME: return SB_OPERATION_SELECT;
    case SB_ACTION_ROUND:
    case SB_ACTION_CONVERT: return SB_OPERATION_CONVERT;
    default: return SB_OPERATION_FUNCTION;
    }
}

void sb_log_execution(sb_probe *probe, const sb_execution *execution)
{
    const sb_host_instruction *instruction = execution->instruction;
    sb_lane_type type = instruction->result_type;
    for (unsigned lane = 0; lane < instruction->lanes; lane++) {
        operation done = {kind_of(instruction->action), instruction->action == SB_ACTION_SQRT ? "sqrt" : NULL,
                          sb_number_at(execution->result.at + (size_t)lane * sb_lane_size(type), type),
                          instruction->action == SB_ACTION_MOVE ? NAN : sb_source_number(execution, 0, lane),
                          sb_source_number(execution, 1, lane)};
        if (instruction->action == SB_ACTION_FMA)
            log_fma(probe, execution, lane, done);
        else if (instruction->action == SB_ACTION_BITWISE && sb_is_real(type))
            log_sign_change(probe, type, done);
        else
            log_operation(probe, 0, type, done);
    }
}

static void log_function(sb_probe *probe, const sb_callee *callee, const sb_call *call, sb_machine machine)
{
    sb_operation_kind kind = callee->kind == SB_CALLEE_ROUND     ? SB_OPERATION_CONVERT
                             : callee->kind == SB_CALLEE_EXTREME ? SB_OPERATION_SELECT
                                                                 : SB_OPERATION_FUNCTION;
    for (unsigned lane = 0; lane < probe->description->instruction.lanes; lane++) {
        size_t offset = (size_t)lane * sb_lane_size(callee->type);
        log_operation(probe, 0, callee->result_type,
                      (operation){kind, callee->name, sb_returned_number(machine, callee->result_type, lane),
                                  sb_number_at(call->reals[0].at + offset, callee->type),
                                  callee->argument > 1 ? sb_number_at(call->reals[1].at + offset, callee->type) : NAN});
    }
}

// What a matrix product has written: so many runs of neighbouring elements.
typedef struct matrix {
    const uint8_t *start;
    int64_t runs, length, stride;
} matrix;

static int integer_at(uint64_t address)
{
    return *(const int *)address;
}

static matrix result_of_blas(const sb_callee *callee, const uint64_t *words)
{
    enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };
    bool is_fortran = sb_ends_with(callee->symbol, "_");
    if (callee->kind == SB_CALLEE_GEMM && is_fortran)
        return (matrix){(const uint8_t *)words[11], integer_at(words[3]), integer_at(words[2]), integer_at(words[12])};
    if (callee->kind == SB_CALLEE_GEMM) {
        bool by_rows = (int)words[0] == ROW_MAJOR;
        return (matrix){(const uint8_t *)words[10], (int)words[by_rows ? 3 : 4], (int)words[by_rows ? 4 : 3],
                        (int)words[11]};
    }
    if (is_fortran)
        return (matrix){(const uint8_t *)words[9],
                        integer_at(words[toupper(*(const uint8_t *)words[0]) == 'N' ? 1 : 2]), 1,
                        abs(integer_at(words[10]))};
    return (matrix){(const uint8_t *)words[8], (int)words[(int)words[1] == NO_TRANSPOSE ? 2 : 3], 1,
                    abs((int)words[9])};
}

static void log_aggregate(sb_probe *probe, const sb_callee *callee, double result)
{
    log_operation(probe, 0, callee->type, (operation){SB_OPERATION_AGGREGATE, callee->name, result, NAN, NAN});
}

void sb_log_call(sb_probe *probe, const sb_call *call, sb_machine machine)
{
    const sb_callee *callee = sb_callee_of((unsigned)probe->description->instruction.immediate);
    sb_lane_type type = callee->result_type;
    const void *element;
    if (callee->kind == SB_CALLEE_SINCOS) {
        for (unsigned part = 0; part < 2; part++)
            log_operation(probe, part, type,
                          (operation){SB_OPERATION_FUNCTION, part ? "cos" : "sin",
                                      sb_number_at((const void *)call->words[part], type),
                                      sb_number_at(call->reals, type), NAN});
    } else if (callee->kind == SB_CALLEE_MATMUL) {
        for (uint64_t i = 0; probe->is_logged && (element = sb_fortran_element((void *)call->words[0], i)); i++)
            log_aggregate(probe, callee, sb_number_at(element, type));
    } else if (callee->kind == SB_CALLEE_GEMM || callee->kind == SB_CALLEE_GEMV) {
        matrix result = result_of_blas(callee, call->words);
        for (int64_t i = 0; probe->is_logged && result.length > 0 && i < result.runs * result.length; i++) {
            int64_t index = i / result.length * result.stride + i % result.length;
            log_aggregate(probe, callee, sb_number_at(result.start + index * sb_lane_size(type), type));
        }
    } else if (callee->kind == SB_CALLEE_TOTAL) {
        log_aggregate(probe, callee, sb_returned_number(machine, type, 0));
    } else {
        log_function(probe, callee, call, machine);
    }
}
