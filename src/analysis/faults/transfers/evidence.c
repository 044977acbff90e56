#include "analysis/faults/transfers/evidence.h"

#include <stdlib.h>

enum { MOST_OPEN = 64, FEW_ELEMENTS = 4, SMALL_NUMBER = 10 };
static const uint64_t most_searched = UINT64_C(1) << 29;

static void withdraw(sb_transfers *transfers, sb_open_transfer *open)
{
    sb_report_withdraw(transfers->checker->report, open->cause, open->weight);
    *open = transfers->open.items[--transfers->open.count];
}

// The report withdraws a finding by its weight, so no two get the same.
static void report(sb_transfers *transfers, const sb_suspicion *suspicion, sb_finding finding, sb_open_transfer open)
{
    if (transfers->open.count == MOST_OPEN)
        return;
    open.cause = finding.cause = suspicion->cause;
    open.weight = finding.weight =
        sb_fault_weight(suspicion->cause, suspicion->launch_number) * (1 - 0x1p-48 * (double)++transfers->reported);
    open.used_at = sb_intern_place(transfers->checker->strings, open.used_at);
    finding.remedy = suspicion->remedy;
    finding.kernel = suspicion->kernel;
    finding.place = suspicion->place.file ? suspicion->place : suspicion->launched_at;
    finding.message = suspicion->message;
    finding.explanation = suspicion->explanation;
    finding.array = sb_proper_name(&suspicion->array);
    sb_add_line(&finding, suspicion->launched_at);
    sb_add_line(&finding, open.used_at);
    sb_report_add(transfers->checker->report, &finding);
    SB_PUSH(&transfers->arena, transfers->open, open);
}

static bool is_copy_of(const sb_mapping *mapping, const sb_result *result)
{
    return mapping->address < result->address + result->size && result->address < mapping->address + mapping->size;
}

// `source` is the copy that gave the host the values that it uses in the result's place, or NULL.
static sb_suspicion describe(const sb_result *result, const sb_mapping *source, const char *consequence)
{
    sb_suspicion found = {SB_CAUSE_TRANSFER,   SB_REMEDY_COPY_BACK, result->kernel, result->launch_number,
                          result->launched_at, result->launched_at, result->name};
    sb_name name = sb_quoted_name(result->name), launch = sb_name_place(result->launched_at);
    char account[384];
    if (!sb_is_undelivered(result)) {
        found.place = result->sent_at;
        SB_FORMAT(found.message, "this copies %s back, but not into the array that the program goes on to use",
                  name.text);
        SB_FORMAT(account, "That array still holds %s.", source ? "what was uploaded" : "what it held before");
    } else if (result->end_sent) {
        found.place = result->sent_at;
        found.remedy = SB_REMEDY_COPY_WHOLE;
        SB_FORMAT(found.message, "this copies back only part of %s", name.text);
        SB_FORMAT(account, "It copies %zu of its %zu bytes.", result->end_sent - result->first_sent, result->size);
    } else if (!source || source->last.kind != SB_COPY_DOWNLOAD) {
        SB_FORMAT(found.message, "what this launch writes to %s is not copied back", name.text);
        SB_FORMAT(account, "The host's array still holds %s.", source ? "what was uploaded" : "what it held before");
    } else if (source->launches < result->launch_number) {
        found.place = source->last.place;
        SB_FORMAT(found.message, "this copy comes before the launch that writes %s, and none follows it", name.text);
        SB_FORMAT(account, "The host has what the device held before launch %llu, at %s.",
                  (unsigned long long)result->launch_number, launch.text);
    } else {
        found.place = source->last.place;
        found.remedy = SB_REMEDY_COPY_NEWEST;
        SB_FORMAT(found.message, "this copies back another array than the one that holds the result");
        SB_FORMAT(account,
                  "The result is in the array that launch %llu, at %s, wrote as %s, and nothing copies that back.",
                  (unsigned long long)result->launch_number, launch.text, name.text);
    }
    SB_FORMAT(found.explanation, "%s %s", account, consequence);
    return found;
}

static void report_result(sb_transfers *transfers, const sb_result *result, const sb_mapping *source,
                          const char *consequence, sb_finding finding, sb_open_transfer open)
{
    sb_suspicion found = describe(result, source, consequence);
    if (source && source->last.kind != SB_COPY_DOWNLOAD && !sb_is_same_place(source->last.place, found.place))
        sb_add_line(&finding, source->last.place);
    open.is_diverted = !sb_is_undelivered(result);
    open.address = result->address;
    open.launch_number = result->launch_number;
    report(transfers, &found, finding, open);
}

static bool search(sb_transfers *transfers, const sb_mismatch *mismatch, const uint8_t *bytes, size_t size,
                   unsigned element_size, size_t *offset)
{
    transfers->searched += mismatch->count * element_size == size ? 0 : size;
    return transfers->searched < most_searched && sb_buffer_holds(mismatch, bytes, size, element_size, offset);
}

// The latest copy that has carried the side that is not the result: a download, or an upload to the result's place.
static const sb_mapping *source_of(sb_transfers *transfers, const sb_mismatch *mismatch, const sb_result *result,
                                   bool has_gpu_side)
{
    sb_mismatch reversed = sb_mismatch_reversed(*mismatch);
    size_t offset;
    SB_EACH_MAPPING_BACKWARDS (mapping, &transfers->mappings)
        if ((is_copy_of(mapping, result) || (has_gpu_side && mapping->last.kind == SB_COPY_DOWNLOAD)) &&
            search(transfers, &reversed, mapping->copied, mapping->size, result->element_size, &offset))
            return mapping;
    return NULL;
}

// The GPU's side must be what a slip would fetch. A result by another method is not.
static bool is_fetched_in_error(const sb_mismatch *mismatch, const sb_result *result, const sb_mapping *source)
{
    return (source && (is_copy_of(source, result) || source->is_of_input)) || sb_other_is_unrelated(mismatch);
}

// The host's own values meet for many reasons, so the other side must be what a missing copy would leave: what was last
// copied, zeros, or in an array of fractions the contents of new memory. A few whole numbers, such as a loop's
// counters, must be all of the result or be printed, and not be so small that any flag or count might equal them.
static bool is_left_in_error(const sb_pair *pair, const sb_mismatch *mismatch, const sb_result *result,
                             const sb_mapping *source)
{
    bool is_few = mismatch->differing < FEW_ELEMENTS, is_whole = sb_wanted_is_whole(mismatch);
    bool is_singled_out = pair->pairing == SB_PAIRING_PRINTED || pair->count * result->element_size == result->size;
    if (is_few && is_whole && (!is_singled_out || mismatch->scale < SMALL_NUMBER))
        return false;
    if (source)
        return sb_is_undelivered(result) || source->last.kind != SB_COPY_DOWNLOAD;
    if (sb_other_is_zero(mismatch))
        return true;
    return !is_few && !is_whole && sb_is_undelivered(result) && sb_other_is_unrelated(mismatch) &&
           (pair->pairing != SB_PAIRING_SUBTRACTED || result->end_sent);
}

static sb_finding example_of(const sb_mismatch *mismatch)
{
    uint64_t at = mismatch->samples[0];
    return (sb_finding){.example = {{"gpu", "in its place", .real = mismatch->other[at]},
                                    {"cpu", "CPU", .real = mismatch->wanted[at]}}};
}

static bool blame_result(sb_transfers *transfers, const sb_host_comparison *comparison, const sb_mismatch *mismatch)
{
    sb_mismatch informative = sb_mismatch_informative(*mismatch);
    for (uint32_t i = informative.sample_count ? transfers->results.list.count : 0; i-- > 0;) {
        const sb_result *result = &transfers->results.list.items[i];
        size_t offset;
        bool is_undelivered = sb_is_undelivered(result);
        if (!(comparison->has_gpu_side ? is_undelivered : sb_may_be_missed(result)) ||
            !search(transfers, &informative, result->bytes, result->size, result->element_size, &offset) ||
            (informative.sample_count < mismatch->sample_count &&
             !search(transfers, mismatch, result->bytes, result->size, result->element_size, &offset)) ||
            (is_undelivered && offset >= result->first_sent && offset < result->end_sent))
            continue;
        const sb_mapping *source = source_of(transfers, mismatch, result, comparison->has_gpu_side);
        if (comparison->has_gpu_side ? !is_fetched_in_error(mismatch, result, source)
                                     : !is_left_in_error(comparison->pair, mismatch, result, source))
            continue;
        char consequence[256];
        SB_FORMAT(consequence, "The device has your CPU result, but the comparison at %s does not get it.",
                  sb_name_place(comparison->pair->place).text);
        report_result(transfers, result, source, consequence, example_of(&informative),
                      (sb_open_transfer){.used_at = comparison->pair->place});
        return true;
    }
    return false;
}

static void note_compared(sb_transfers *transfers, sb_result *result)
{
    result->is_compared = true;
    for (uint32_t i = transfers->open.count; i-- > 0;) {
        sb_open_transfer *open = &transfers->open.items[i];
        if (open->is_diverted && open->address == result->address && open->launch_number == result->launch_number)
            withdraw(transfers, open);
    }
}

// A GPU side that is none of the downloads has been worked out from them, and may stand for any.
static void note_gpu_side(sb_transfers *transfers, const sb_pair *pair)
{
    sb_mismatch side = sb_gpu_side_of(pair);
    bool is_found = false;
    size_t offset;
    SB_EACH (result, transfers->results.list) {
        if (result->end_sent && !result->is_compared &&
            search(transfers, &side, result->bytes, result->size, result->element_size, &offset)) {
            note_compared(transfers, result);
            is_found = true;
        }
    }
    SB_EACH (result, transfers->results.list)
        if (!is_found && result->end_sent)
            note_compared(transfers, result);
}

// A finding is cleared when the program's own test accepts the gap; or when the result is copied back after all and
// then agrees, since the earlier comparison was then meant to be with something else.
static void weigh_comparison(sb_transfers *transfers, const sb_host_comparison *comparison)
{
    const sb_pair *pair = comparison->pair;
    sb_mismatch mismatch = sb_mismatch_of(pair);
    bool is_accepted = pair->judgement == SB_JUDGEMENT_ACCEPTED, is_known = false;
    bool agrees = comparison->has_gpu_side && (is_accepted || !mismatch.differing);
    for (uint32_t i = transfers->open.count; i-- > 0;) {
        sb_open_transfer *open = &transfers->open.items[i];
        bool is_here = sb_is_same_place(open->used_at, pair->place);
        is_known |= is_here;
        if ((is_here && is_accepted && open->gap == mismatch.scale) || (open->is_delivered && agrees))
            withdraw(transfers, open);
    }
    if (comparison->has_gpu_side && pair->count)
        note_gpu_side(transfers, pair);
    if (is_accepted || is_known || !mismatch.differing)
        return;
    uint32_t before = transfers->open.count;
    if (!comparison->has_gpu_side && pair->count < FEW_ELEMENTS)
        mismatch.tolerance /= 64; // since a loose match of a few values would turn up by chance
    const sb_trial *trial = comparison->has_gpu_side ? sb_trial_giving(&transfers->trials, &mismatch) : NULL;
    sb_mismatch reversed = sb_mismatch_reversed(mismatch);
    if (trial) {
        sb_finding example = example_of(&mismatch);
        example.example[0].label = "GPU";
        report(transfers, &trial->suspicion, example, (sb_open_transfer){.used_at = pair->place});
    } else if (!blame_result(transfers, comparison, &mismatch) && !comparison->has_gpu_side) {
        blame_result(transfers, comparison, &reversed);
    }
    if (transfers->open.count > before)
        transfers->open.items[before].gap = mismatch.scale;
}

// Whether the host puts out what it had before the launch, where the device has something else now.
static bool is_stale_output(const sb_mapping *mapping, const sb_result *result, const sb_host_copy *output)
{
    size_t start = (uintptr_t)output->host - (uintptr_t)mapping->host, end = start + output->size;
    if (mapping->address != result->address || start >= mapping->size || end > result->size)
        return false;
    // A program may copy back only what it needs, so a short download must have counted elements for bytes.
    if (result->end_sent &&
        (result->first_sent || result->end_sent * result->element_size != result->size || end <= result->end_sent))
        return false;
    if (end > mapping->size)
        return result->end_sent && end == result->size;
    start = start > result->end_sent ? start : result->end_sent;
    uint8_t *now = sb_mapping_read(mapping, end);
    bool is_stale = now && memcmp(now + start, mapping->copied + start, end - start) == 0 &&
                    memcmp(now + start, result->bytes + start, end - start) != 0;
    free(now);
    return is_stale;
}

static void weigh_output(sb_transfers *transfers, const sb_host_copy *output)
{
    SB_EACH (open, transfers->open)
        if (sb_is_same_place(open->used_at, output->place))
            return;
    SB_EACH (result, transfers->results.list) {
        SB_EACH_MAPPING_BACKWARDS (mapping, &transfers->mappings) {
            if (!sb_is_undelivered(result) || !is_stale_output(mapping, result, output))
                continue;
            char consequence[256];
            SB_FORMAT(consequence, "The program prints or saves that array at %s.", sb_name_place(output->place).text);
            // Nobody prints an array's starting values again after each step.
            bool is_repeated = sb_is_same_place(transfers->stale_output, output->place) &&
                               transfers->stale_launch != result->launch_number;
            transfers->stale_output = sb_intern_place(transfers->checker->strings, output->place);
            transfers->stale_launch = result->launch_number;
            report_result(transfers, result, mapping, consequence, (sb_finding){0},
                          (sb_open_transfer){.used_at = output->place, .is_of_output = !is_repeated});
            return;
        }
    }
}

void sb_weigh_evidence(sb_transfers *transfers, const sb_host_event *event)
{
    if (event->kind == SB_HOST_COMPARISON)
        weigh_comparison(transfers, event->comparison);
    else
        weigh_output(transfers, event->copy);
}

// A program may well print an array's earlier values, if it goes on to use the later ones.
void sb_evidence_used(sb_transfers *transfers, uint64_t address, size_t size, bool is_download)
{
    for (uint32_t i = transfers->open.count; i-- > 0;) {
        sb_open_transfer *open = &transfers->open.items[i];
        const sb_result *result = sb_result_at(&transfers->results, open->address);
        if (!result || address >= result->address + result->size || result->address >= address + size)
            continue;
        if (open->is_of_output)
            withdraw(transfers, open);
        else
            open->is_delivered |= is_download && result->launch_number == open->launch_number;
    }
}
