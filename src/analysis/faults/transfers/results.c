#include "analysis/faults/transfers/results.h"

#include <stdlib.h>

enum { MOST_RESULTS = 512, MOST_RETIRED = 32, MOST_RETIRED_BYTES = 256 << 20 };

static bool overlaps(const sb_result *result, uint64_t address, size_t size)
{
    return !result->is_retired && address < result->address + result->size && result->address < address + size;
}

sb_result *sb_result_at(const sb_results *results, uint64_t address)
{
    SB_EACH (result, results->list)
        if (overlaps(result, address, 1))
            return result;
    return NULL;
}

static void forget(sb_results *results, sb_result *result)
{
    if (result->is_retired) {
        free((void *)result->bytes);
        result->bytes = NULL;
        results->retired_bytes -= result->size;
        results->retired_count--;
    }
    results->list.count--;
    memmove(result, result + 1, (size_t)(results->list.items + results->list.count - result) * sizeof *result);
}

static sb_result *add(sb_results *results)
{
    if (results->list.count == MOST_RESULTS)
        forget(results, results->list.items);
    SB_PUSH(&results->arena, results->list, (sb_result){0});
    return &results->list.items[results->list.count - 1];
}

void sb_results_write(sb_results *results, sb_checker *checker, const sb_launch_info *info,
                      const sb_allocation *allocation, uint64_t address, const sb_step *store)
{
    const sb_array_view *part = sb_part_at(allocation, address);
    size_t offset = part ? part->address - allocation->address : 0, room = allocation->size - offset;
    sb_result *result = sb_result_at(results, address);
    if (result && result->launch_number == info->number)
        return;
    result = result ?: add(results);
    unsigned stored = sb_type_bits(store->form.type) / 8;
    *result = (sb_result){allocation->address + offset,
                          part && part->extent < room ? part->extent : room,
                          allocation->bytes + offset,
                          .name = sb_name_array(info, allocation, address),
                          .element_size = stored && stored <= sizeof(double) ? stored : sizeof(float),
                          .launch_number = info->number,
                          .kernel = sb_intern(checker->strings, info->kernel),
                          .launched_at = info->place,
                          .stored_at = sb_place_of_step(info, store),
                          .sent_at = result->sent_at};
}

void sb_results_read(sb_results *results, uint64_t address, size_t size)
{
    SB_EACH (result, results->list)
        result->is_read |= overlaps(result, address, size);
}

void sb_results_send(sb_results *results, uint64_t address, size_t size, sb_place place)
{
    SB_EACH (result, results->list) {
        if (!overlaps(result, address, size))
            continue;
        size_t first = address > result->address ? address - result->address : 0;
        size_t end = address + size - result->address < result->size ? address + size - result->address : result->size;
        result->first_sent = result->end_sent && result->first_sent < first ? result->first_sent : first;
        result->end_sent = result->end_sent > end ? result->end_sent : end;
        result->sent_at = place;
    }
}

void sb_results_copy(sb_results *results, const sb_transfer *transfer)
{
    uint64_t to = transfer->to->address + transfer->to_offset, from = transfer->from->address + transfer->from_offset;
    sb_results_read(results, from, transfer->size);
    const sb_result *source = sb_result_at(results, from);
    if (!source || sb_result_at(results, to) || sb_host_can_write(transfer->to))
        return;
    sb_result copy = {to,
                      transfer->size,
                      transfer->to->bytes + transfer->to_offset,
                      .name = sb_name_array(NULL, transfer->to, to),
                      source->element_size,
                      source->launch_number,
                      source->kernel,
                      source->launched_at,
                      source->stored_at};
    *add(results) = copy;
}

static void retire(sb_results *results, sb_result *result)
{
    result->bytes = memcpy(sb_need(malloc(result->size)), result->bytes, result->size);
    result->is_retired = true;
    results->retired_bytes += result->size;
    results->retired_count++;
}

void sb_results_end(sb_results *results, uint64_t address, size_t size, bool keeps_missed)
{
    for (uint32_t i = results->list.count; i-- > 0;) {
        sb_result *result = &results->list.items[i];
        if (result->is_retired || result->address < address || result->address + result->size > address + size)
            continue;
        if (keeps_missed && sb_may_be_missed(result) && result->size <= MOST_RETIRED_BYTES)
            retire(results, result);
        else
            forget(results, result);
    }
    for (sb_result *result = results->list.items;
         results->retired_count > MOST_RETIRED || results->retired_bytes > MOST_RETIRED_BYTES;)
        if (result->is_retired)
            forget(results, result);
        else
            result++;
}

void sb_results_clear(sb_results *results)
{
    SB_EACH (result, results->list)
        if (result->is_retired)
            free((void *)result->bytes);
    sb_arena_free(&results->arena);
}
