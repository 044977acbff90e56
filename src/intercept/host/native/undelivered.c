#include "intercept/host/native/undelivered.h"

#include "intercept/host/native/delivery.h"

#include <stdlib.h>

enum { MOST_LINES = 256, MOST_ELEMENTS = 64 };

typedef struct line {
    const sb_probe *probe;
    sb_pair described;
    sb_elements elements;
    uint64_t origins[2]; // of the latest two sides, if they were loaded
    bool is_used, is_update;
} line;

static line lines[MOST_LINES]; // the latest, since a program checks its results last
static unsigned line_count;
static bool has_launched;

void sb_note_launch(void)
{
    has_launched = true;
}

bool sb_has_launched(void)
{
    return has_launched;
}

// Integers count only where they come from arrays, and are no pointers.
static bool may_be_compared(const sb_host_instruction *instruction, const sb_tagged sides[2])
{
    sb_tag first = sides[0].tag, second = sides[1].tag;
    if (first.lineage >= SB_FROM_GPU || second.lineage >= SB_FROM_GPU || instruction->action == SB_ACTION_DIVIDE ||
        !(sb_may_be_result(first) || sb_may_be_result(second)))
        return false;
    return sb_is_real(instruction->type) || (instruction->type != SB_I64 && first.is_copy && second.is_copy &&
                                             first.lineage != SB_FROM_INDEX && second.lineage != SB_FROM_INDEX);
}

static void queue_if_compared(line *kept)
{
    bool is_compared = kept->described.pairing != SB_PAIRING_SUBTRACTED || (kept->is_used && !kept->is_update);
    if (!is_compared || !kept->described.place.file)
        return;
    sb_queue_pair(&kept->described, &kept->elements, false);
    kept->described.place.file = NULL;
}

void sb_note_host_values(sb_probe *probe, sb_pairing pairing, const sb_tagged sides[2])
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    if (!has_launched || !probe->block->is_traced || !may_be_compared(instruction, sides))
        return;
    line *found = &lines[probe->host_line];
    if (found->probe != probe) {
        probe->host_line = (uint8_t)(line_count++ % MOST_LINES);
        found = &lines[probe->host_line];
        free(found->elements.items);
        bool is_single = sides[0].tag.is_single || sides[1].tag.is_single;
        *found = (line){
            probe,
            {.pairing = pairing, .precision = is_single ? SB_PRECISION_SINGLE : sb_precision_of(instruction->type)}};
    }
    for (unsigned i = 0; i < 2; i++)
        found->origins[i] = sides[i].tag.is_copy ? sides[i].tag.origin : 0;
    if (found->elements.count == MOST_ELEMENTS || (!found->elements.count && sides[0].value == sides[1].value))
        return;
    if (!found->elements.count)
        found->described.place = sb_place_of(probe);
    sb_push_element(&found->elements, (sb_element){sides[0].value, sides[1].value});
    // A full line goes at once, while the device still holds what it held at the comparison.
    if (found->elements.count == MOST_ELEMENTS)
        queue_if_compared(found);
}

uint16_t sb_host_line_of(const sb_probe *probe)
{
    return lines[probe->host_line].probe == probe ? probe->host_line + 1 : 0;
}

void sb_note_host_use(sb_tag tag)
{
    if (tag.host_line)
        lines[tag.host_line - 1].is_used = true;
}

void sb_note_host_store(sb_tag tag, uint64_t address)
{
    if (!tag.host_line)
        return;
    line *kept = &lines[tag.host_line - 1];
    kept->is_update |= address == kept->origins[0] || address == kept->origins[1];
}

void sb_end_host_values(void)
{
    for (line *each = lines; each < lines + MOST_LINES; each++) {
        queue_if_compared(each);
        free(each->elements.items);
        *each = (line){0};
    }
}
