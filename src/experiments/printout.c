#include "experiments/printout.h"

#include "base/bits.h"
#include "base/map.h"
#include "engine/services.h"

enum { MOST_LINES = 250000, MOST_QUOTED = 32 };

typedef struct printer_key {
    uint64_t block, thread, wording;
} printer_key;

typedef struct line {
    const struct statement *statement;
    const struct series *series;
    uint32_t row, number; // in its statement, and in its series
    uint64_t bits[];
} line;

// The lines of one wording that one thread printed on the GPU.
typedef struct series {
    printer_key key;
    const char *quotation; // of the first
    size_t count_offset;
    SB_LIST(const line *) lines;
} series;

// The lines of one wording that one place printed on the GPU, with the series that began there.
typedef struct statement {
    sb_place place;
    unsigned number_count;
    sb_type types[SB_MOST_PRINTED];
    size_t offsets[SB_MOST_PRINTED]; // of its arrays
    SB_LIST(const line *) lines;
    SB_LIST(series *) series;
} statement;

typedef enum array_kind {
    NUMBERS,     // one argument, for each of a statement's lines
    COUNTS,      // for each of a statement's series
    OTHER_LINES, // one count, of a place's lines that belong to no series
} array_kind;

typedef struct array {
    sb_span span;
    array_kind kind;
    sb_place place;
    const statement *statement;
    unsigned argument;
} array;

struct sb_printout {
    sb_arena *arena;
    const sb_launch_info *info;
    sb_map series_by_key, statements_by_key;
    SB_LIST(statement *) statements;
    SB_LIST(array) arrays; // those of OTHER_LINES come first
    uint64_t line_count;
    size_t size;
    sb_allocation *allocation;
};

static size_t add_array(sb_printout *printout, array added, sb_type type, size_t count)
{
    added.span = (sb_span){NULL, type, sb_align_up(printout->size, sizeof(uint64_t)), count * sb_bytes_of(type)};
    printout->size = added.span.offset + added.span.size;
    if (count)
        SB_PUSH(printout->arena, printout->arrays, added);
    return added.span.offset;
}

static const array *other_lines_at(const sb_printout *printout, sb_place place)
{
    SB_EACH (each, printout->arrays)
        if (each->kind != OTHER_LINES || sb_is_same_place(each->place, place))
            return each->kind == OTHER_LINES ? each : NULL;
    return NULL;
}

sb_printout *sb_printout_new(sb_arena *arena, const sb_launch_info *info, const sb_program *const *programs)
{
    sb_printout *printout = SB_NEW(arena, sb_printout, 1);
    *printout = (sb_printout){arena, info};
    for (; *programs; programs++)
        SB_EACH_STEP (step, *programs)
            if (sb_prints(step) && !other_lines_at(printout, sb_place_of_step(info, step)))
                add_array(printout, (array){.kind = OTHER_LINES, sb_place_of_step(info, step)}, SB_TYPE_U32, 1);
    return printout->arrays.count ? printout : NULL;
}

static statement *statement_of(sb_printout *printout, const sb_printed_line *printed)
{
    sb_place place = sb_place_of_step(printout->info, printed->step);
    uint64_t key[] = {printed->wording, printed->count, (uintptr_t)other_lines_at(printout, place)};
    statement *found = sb_map_record(printout->arena, &printout->statements_by_key, key, sizeof key, sizeof *found);
    if (found->lines.count)
        return found;
    *found = (statement){place, printed->count};
    for (unsigned i = 0; i < printed->count; i++)
        found->types[i] = printed->numbers[i].type;
    SB_PUSH(printout->arena, printout->statements, found);
    return found;
}

// The start of a line, as far as it is plain text.
static const char *quote(sb_arena *arena, const char *text)
{
    text += strspn(text, " \t\n");
    size_t length = 0;
    while (length < MOST_QUOTED && text[length] >= ' ' && text[length] <= '~')
        length++;
    return sb_arena_text(arena, text, length);
}

static void record(void *self, sb_printed_line *printed)
{
    sb_printout *printout = self;
    sb_arena *arena = printout->arena;
    if (++printout->line_count > MOST_LINES)
        return;
    statement *origin = statement_of(printout, printed);
    printer_key key = {printed->block, printed->thread, printed->wording};
    series *own = SB_RECORD(arena, &printout->series_by_key, key, series);
    if (!own->lines.count) {
        *own = (series){key, quote(arena, printed->text)};
        SB_PUSH(arena, origin->series, own);
    }
    line *made = sb_arena_alloc(arena, 1, sizeof *made + printed->count * sizeof *made->bits);
    *made = (line){origin, own, origin->lines.count, own->lines.count};
    for (unsigned i = 0; i < printed->count; i++)
        made->bits[i] = printed->numbers[i].bits;
    SB_PUSH(arena, origin->lines, made);
    SB_PUSH(arena, own->lines, made);
}

sb_printer sb_printout_recorder(sb_printout *printout)
{
    return (sb_printer){record, printout};
}

static size_t offset_of(const line *of, unsigned argument)
{
    return of->statement->offsets[argument] + of->row * sb_bytes_of(of->statement->types[argument]);
}

static void lay_out(sb_printout *printout, statement *of)
{
    for (unsigned i = 0; i < of->number_count; i++)
        of->offsets[i] = add_array(printout, (array){.kind = NUMBERS, of->place, of, i}, of->types[i], of->lines.count);
    size_t offset = add_array(printout, (array){.kind = COUNTS, of->place, of}, SB_TYPE_U32, of->series.count);
    for (uint32_t i = 0; i < of->series.count; i++)
        of->series.items[i]->count_offset = offset + i * sizeof(uint32_t);
}

static void write_numbers(const series *of, uint8_t *bytes)
{
    SB_EACH (each, of->lines)
        for (unsigned i = 0; i < (*each)->statement->number_count; i++)
            memcpy(bytes + offset_of(*each, i), &(*each)->bits[i], sb_bytes_of((*each)->statement->types[i]));
}

static uint32_t *count_at(uint8_t *bytes, size_t offset)
{
    return (uint32_t *)(bytes + offset);
}

sb_allocation *sb_printout_allocate(sb_printout *printout, sb_overlay *before, sb_report *report)
{
    if (printout->line_count > MOST_LINES) {
        sb_report_unchecked(report,
                            "%s prints more than %d lines in a launch, so the values that it prints were not compared. "
                            "Store them in an array and copy it back.",
                            printout->info->kernel, MOST_LINES);
        return NULL;
    }
    SB_EACH (each, printout->statements)
        lay_out(printout, *each);
    // Pinned memory takes no device address from the program, and is forgotten as soon as it is freed.
    sb_allocation *allocation = printout->allocation =
        sb_need(sb_memory_allocate(printout->info->launch->memory, SB_MEMORY_PINNED, printout->size, NULL));
    sb_overlay_write(before, allocation);
    allocation->printout = printout;
    SB_EACH (each, printout->arrays)
        each->span.allocation = allocation;
    SB_EACH (each, printout->statements)
        SB_EACH (own, (*each)->series) {
            write_numbers(*own, allocation->bytes);
            *count_at(allocation->bytes, (*own)->count_offset) = (*own)->lines.count;
        }
    return allocation;
}

const sb_span *sb_printout_array(const sb_printout *printout, uint32_t index)
{
    return index < printout->arrays.count ? &printout->arrays.items[index].span : NULL;
}

// It changes nothing but the replay's own overlay, so several replays may run at once.
static void store(void *self, sb_printed_line *printed)
{
    const sb_printout *printout = self;
    uint8_t *bytes = sb_overlay_write(printed->launch->overlay, printout->allocation);
    printer_key key = {printed->block, printed->thread, printed->wording};
    const series *own = SB_FIND(&printout->series_by_key, key, series);
    if (!own) {
        const array *others = other_lines_at(printout, sb_place_of_step(printout->info, printed->step));
        ++*count_at(bytes, (others ? others : printout->arrays.items)->span.offset);
        return;
    }
    uint32_t number = (*count_at(bytes, own->count_offset))++;
    const line *paired = number < own->lines.count ? own->lines.items[number] : NULL;
    for (unsigned i = 0; paired && printed->count == paired->statement->number_count && i < printed->count; i++)
        printed->numbers[i].destination = printout->allocation->address + offset_of(paired, i);
}

sb_printer sb_printout_printer(sb_printout *printout)
{
    return (sb_printer){store, printout};
}

void sb_printout_align(const sb_printout *printout, sb_overlay *overlay)
{
    uint8_t *bytes = sb_overlay_write(overlay, printout->allocation);
    SB_EACH (each, printout->statements)
        SB_EACH (own, (*each)->series)
            if (*count_at(bytes, (*own)->count_offset) != (*own)->lines.count)
                write_numbers(*own, bytes);
}

static const array *array_at(const sb_printout *printout, size_t offset)
{
    const array *found = printout->arrays.items;
    while (offset >= found->span.offset + found->span.size)
        found++;
    return found;
}

#define NAME(name, ...) (void)snprintf((name).text, sizeof(name).text, __VA_ARGS__)

sb_name sb_name_results(const sb_launch_info *info, const sb_allocation *allocation, size_t offset)
{
    if (!allocation->printout)
        return sb_name_array(info, allocation, allocation->address + offset);
    sb_name name;
    NAME(name, "the output printed at %.60s", sb_name_place(array_at(allocation->printout, offset)->place).text);
    return name;
}

// " at case.cu:3 by thread 5"
static sb_name name_origin(const sb_printout *printout, sb_place place, const series *of)
{
    const sb_launch *launch = printout->info->launch;
    bool is_alone = sb_volume(launch->grid) * sb_volume(launch->block) == 1;
    sb_name name;
    NAME(name, " at %.44s%s%.44s", sb_name_place(place).text, is_alone ? "" : " by ",
         is_alone ? "" : sb_name_thread(launch, of->key.block, (uint32_t)of->key.thread).text);
    return name;
}

static sb_name name_number(const sb_printout *printout, const array *in, const line *of)
{
    sb_name name, which = {"the value"}, turn = {""};
    if (in->statement->number_count > 1)
        NAME(which, "value %u of %u", in->argument + 1, in->statement->number_count);
    if (of->series->lines.count > 1)
        NAME(turn, " (its line %u of %u)", of->number + 1, of->series->lines.count);
    NAME(name, "%.16s printed%.96s%.32s", which.text, name_origin(printout, in->place, of->series).text, turn.text);
    return name;
}

sb_name sb_name_result(const sb_launch_info *info, const sb_allocation *allocation, size_t offset, sb_type type)
{
    const sb_printout *printout = allocation->printout;
    if (!printout)
        return sb_name_element(info, allocation, allocation->address + offset, (unsigned)sb_bytes_of(type));
    const array *in = array_at(printout, offset);
    size_t row = (offset - in->span.offset) / sb_bytes_of(in->span.type);
    if (in->kind == NUMBERS)
        return name_number(printout, in, in->statement->lines.items[row]);
    sb_name name;
    if (in->kind == OTHER_LINES) {
        NAME(name, "the number of lines printed at %.60s that the GPU does not print", sb_name_place(in->place).text);
    } else {
        const series *of = in->statement->series.items[row];
        NAME(name, "the number of lines like \"%.32s\" printed%.90s", of->quotation,
             name_origin(printout, in->place, of).text);
    }
    return name;
}
