#include "engine/services.h"

#include "base/bits.h"
#include "base/hash.h"
#include "engine/access.h"
#include "engine/worker.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_TEXT = 16384, MOST_FIELD_WIDTH = 4096, MOST_SPECIFICATION = 48 };

// Reads a string from the device, cut short at the end of its memory or of `text`.
static char *read_text(sb_warp *warp, unsigned lane, uint64_t address, char *text, size_t size)
{
    size_t length = 0;
    while (length + 1 < size && sb_peek(warp, lane, address + length, &text[length], 1) && text[length])
        length++;
    text[length] = 0;
    return text;
}

typedef struct printing {
    sb_warp *warp;
    unsigned lane;
    uint64_t next_argument;
    int argument_count;
    FILE *out;
    char *text;
    size_t length;
    sb_printed_line line;
} printing;

static uint64_t take_argument(printing *job, unsigned size)
{
    uint64_t value = 0, address = sb_align_up(job->next_argument, size);
    sb_peek(job->warp, job->lane, address, &value, size);
    job->next_argument = address + size;
    job->argument_count++;
    return value;
}

// The same for an argument that is printed as a number.
static uint64_t take_value(printing *job, sb_type type)
{
    unsigned size = sb_type_bits(type) / 8;
    uint64_t bits = take_argument(job, size), address = job->next_argument - size;
    if (job->line.count < SB_MOST_PRINTED && sb_peek(job->warp, job->lane, address, &bits, size))
        job->line.numbers[job->line.count++] = (sb_printed_number){type, bits, address};
    return bits;
}

static const char *take_string(printing *job, char text[MOST_TEXT])
{
    uint64_t address = take_argument(job, 8);
    const char *string = address ? read_text(job->warp, job->lane, address, text, MOST_TEXT) : "(null)";
    job->line.wording = sb_hash(job->line.wording, string, strlen(string) + 1);
    return string;
}

// A width or a precision, held to a sane size. Returns `absent` if the format has none here.
static int take_number(printing *job, const char **format, int absent)
{
    long number = absent;
    if (**format == '*') {
        number = (int32_t)take_argument(job, 4);
        ++*format;
    } else if (**format >= '0' && **format <= '9') {
        number = strtol(*format, (char **)format, 10);
    }
    return labs(number) > MOST_FIELD_WIDTH ? MOST_FIELD_WIDTH : (int)number;
}

// Prints one conversion, whose % is at `start`, and returns what follows it. The host's printf sees only a
// specification rebuilt from known parts, never the kernel's text.
static const char *print_conversion(printing *job, const char *start)
{
    const char *flags = start + 1, *at = flags + strspn(flags, "-+ #0");
    int flag_count = at - flags < 8 ? (int)(at - flags) : 8, width = take_number(job, &at, 0), precision = -1;
    if (*at == '.') {
        at++;
        precision = take_number(job, &at, 0);
    }
    size_t length = strspn(at, "hlLzjt");
    bool is_long = length && *at != 'h';
    const char *size = is_long ? "ll" : length == 1 ? "h" : length ? "hh" : "";
    char conversion = at[length], specification[MOST_SPECIFICATION], text[MOST_TEXT];
    bool is_integer = conversion && strchr("diouxX", conversion);
    snprintf(specification, sizeof specification, "%%%.*s*.*%s%c", flag_count, flags, is_integer ? size : "",
             conversion);
    bool is_signed = conversion == 'd' || conversion == 'i';
    if (is_integer && is_long) {
        fprintf(job->out, specification, width, precision,
                (long long)take_value(job, is_signed ? SB_TYPE_S64 : SB_TYPE_U64));
    } else if (is_integer || conversion == 'c') {
        fprintf(job->out, specification, width, precision, (int)take_value(job, is_signed ? SB_TYPE_S32 : SB_TYPE_U32));
    } else if (conversion && strchr("eEfFgGaA", conversion)) {
        fprintf(job->out, specification, width, precision, sb_double_of_bits(take_value(job, SB_TYPE_F64)));
    } else if (conversion == 's') {
        fprintf(job->out, specification, width, precision, take_string(job, text));
    } else if (conversion == 'p') {
        uint64_t address = take_argument(job, 8);
        snprintf(text, sizeof text, address ? "%#" PRIx64 : "(nil)", address);
        fprintf(job->out, "%*s", memchr(flags, '-', (size_t)flag_count) ? -abs(width) : width, text);
    } else if (conversion == '%') {
        fputc('%', job->out);
    } else {
        fwrite(start, 1, (size_t)(at + length - start) + (conversion != 0), job->out);
    }
    return at + length + (conversion != 0);
}

// Reports a printed number to observers as a load, and as a store if it has a destination, so that its shadow follows
// it. The call's two sources have been read, so their slots are reused for the address and the value.
static void report_number(const printing *job, const sb_printed_number *number)
{
    const sb_step *call = job->line.step;
    sb_slot address = call->sources[0], value = call->sources[1];
    value.type = number->type;
    sb_step load = {.result = value,
                    .sources = {address},
                    .accesses = true,
                    .source_count = 1,
                    .alignment = 1,
                    .form = {SB_OP_LD, number->type},
                    .index = call->index,
                    .instruction = call->instruction,
                    .function = call->function};
    sb_step store = load;
    store.form.op = SB_OP_ST;
    store.result = (sb_slot){0};
    store.sources[store.source_count++] = value;
    uint64_t *addresses = sb_slot_values(job->warp, address);
    addresses[job->lane] = number->address;
    sb_access_lanes(sb_slot_values(job->warp, value), &load, job->warp, 1U << job->lane);
    addresses[job->lane] = number->destination;
    if (number->destination)
        sb_access_lanes(NULL, &store, job->warp, 1U << job->lane);
}

static void deliver_line(void *context)
{
    printing *job = context;
    const sb_launch *launch = job->line.launch;
    if (launch->output)
        fwrite(job->text, 1, job->length, launch->output);
    job->line.text = job->text;
    if (launch->printer.take)
        launch->printer.take(launch->printer.self, &job->line);
    for (unsigned i = 0; i < job->line.count; i++)
        if (launch->observer_count || job->line.numbers[i].destination)
            report_number(job, &job->line.numbers[i]);
}

static void free_text(void *context)
{
    free(((printing *)context)->text);
}

static void print(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)c;
    uint32_t counts[SB_LANES];
    SB_EACH_LANE (lane, warp->active) {
        char format[MOST_TEXT];
        uint64_t address = ((const uint64_t *)a)[lane];
        read_text(warp, lane, address, format, sizeof format);
        printing job = {warp, lane, ((const uint64_t *)b)[lane], address ? 0 : -1,
                        .line = {sb_state_of(warp)->worker->launch, step, warp->block, sb_thread_of(warp, lane),
                                 sb_hash(SB_EMPTY_HASH, format, strlen(format) + 1)}};
        job.out = sb_need(open_memstream(&job.text, &job.length));
        for (const char *at = format; *at;) {
            if (*at == '%')
                at = print_conversion(&job, at);
            else
                fputc(*at++, job.out);
        }
        fclose(job.out);
        sb_finally(deliver_line, free_text, &job);
        counts[lane] = (uint32_t)job.argument_count;
    }
    SB_EACH_LANE (lane, warp->active)
        sb_set_lane_value(result, step->result.width, lane, counts[lane]);
}

bool sb_prints(const sb_step *step)
{
    return step->run == print;
}

bool sb_is_printed(const sb_step *step)
{
    return step->accesses && step->instruction->form.op == SB_OP_CALL && step->form.space != SB_MOD_PARAM;
}

static void fail_assertion(void *result, const void *a, const void *b, const void *c, const sb_step *step,
                           sb_warp *warp)
{
    (void)result;
    const sb_launch *launch = sb_state_of(warp)->worker->launch;
    sb_dimensions block = sb_state_of(warp)->block->coordinates;
    char condition[512], file[512], function[512];
    SB_EACH_LANE (lane, warp->active) {
        sb_dimensions thread = sb_coordinates(warp->index * SB_LANES + lane, launch->block);
        read_text(warp, lane, ((const uint64_t *)a)[lane], condition, sizeof condition);
        read_text(warp, lane, ((const uint64_t *)b)[lane], file, sizeof file);
        read_text(warp, lane, sb_slot_value(warp, step->sources[3], lane), function, sizeof function);
        if (launch->output)
            fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file,
                    ((const uint32_t *)c)[lane], function, block.x, block.y, block.z, thread.x, thread.y, thread.z,
                    condition);
    }
    sb_stop(warp, step, 31U - (unsigned)__builtin_clz(warp->active), SB_ASSERTION_FAILED, "the assertion `%s` failed",
            condition);
}

static sb_memory *heap_of(sb_warp *warp, const sb_step *step)
{
    const sb_launch *launch = sb_state_of(warp)->worker->launch;
    if (launch->overlay)
        sb_stop(warp, step, sb_first_lane(warp->active), SB_UNSUPPORTED,
                "a kernel that calls malloc or free cannot be replayed");
    return launch->memory;
}

static void allocate(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)b, (void)c;
    SB_EACH_LANE (lane, warp->active) {
        sb_allocation *allocation =
            sb_memory_allocate(heap_of(warp, step), SB_MEMORY_HEAP, ((const uint64_t *)a)[lane], NULL);
        if (allocation)
            allocation->allocated_at = sb_location_for_user(step->instruction->location);
        ((uint64_t *)result)[lane] = allocation ? allocation->address : 0;
    }
}

static void release(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)result, (void)b, (void)c;
    SB_EACH_LANE (lane, warp->active) {
        uint64_t address = ((const uint64_t *)a)[lane];
        if (!address)
            continue;
        sb_allocation *allocation = sb_memory_find(heap_of(warp, step), address);
        if (!allocation || allocation->address != address || allocation->kind != SB_MEMORY_HEAP)
            sb_stop(warp, step, lane, SB_ILLEGAL_ADDRESS,
                    "a thread frees %#" PRIx64 ", which malloc did not give or which is already free", address);
        allocation->freed_at = sb_location_for_user(step->instruction->location);
        sb_memory_free(heap_of(warp, step), allocation);
    }
    sb_forget_windows(sb_state_of(warp)->worker);
}

const sb_service *sb_service_named(const char *name)
{
    static const sb_service services[] = {
        {"vprintf", print, SB_TYPE_B32, 2, {SB_TYPE_B64, SB_TYPE_B64}},
        {"__assertfail", fail_assertion, SB_TYPE_B32, 4, {SB_TYPE_B64, SB_TYPE_B64, SB_TYPE_B32, SB_TYPE_B64}},
        {"malloc", allocate, SB_TYPE_B64, 1, {SB_TYPE_B64}, true},
        {"free", release, SB_TYPE_B32, 1, {SB_TYPE_B64}, true},
    };
    for (size_t i = 0; i < SB_COUNT(services); i++)
        if (strcmp(services[i].name, name) == 0)
            return &services[i];
    return NULL;
}
