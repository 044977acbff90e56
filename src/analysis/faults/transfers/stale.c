#include "analysis/faults/transfers/stale.h"

#include "analysis/values/real.h"

#include <math.h>
#include <stdlib.h>

enum { ALL_ARRAYS = 1 }; // the key of the trial that takes every array's changes; another's is a host address or a line

// An array that is large for its launch is looked at ever more seldom.
static bool is_due(sb_mapping *mapping, const sb_launch_info *info)
{
    enum { SMALL = 1 << 16, BYTES_FOR_A_THREAD = 64 };
    if (mapping->looked_at == info->number)
        return false;
    mapping->looked_at = info->number;
    uint64_t looks = ++mapping->looks, threads = sb_volume(info->launch->grid) * sb_volume(info->launch->block);
    return mapping->size <= SMALL || mapping->size / BYTES_FOR_A_THREAD <= threads || !(looks & (looks - 1));
}

typedef struct change {
    const sb_launch_info *info;
    const sb_allocation *allocation;
    const sb_mapping *mapping;
    sb_host_change host;
    size_t grain; // the size of an element
} change;

static bool has_changed(const change *made, size_t at)
{
    size_t left = made->host.size - at;
    return memcmp(made->host.before + at, made->host.after + at, left < made->grain ? left : made->grain) != 0;
}

static sb_suspicion suspicion_of(const change *made, sb_string_pool *strings)
{
    const sb_launch_info *info = made->info;
    const sb_mapping *mapping = made->mapping;
    size_t first = 0;
    while (!has_changed(made, first))
        first += made->grain;
    uint64_t address = mapping->address + first;
    sb_name element = sb_name_element(info, made->allocation, address, (unsigned)made->grain);
    sb_suspicion suspicion = {SB_CAUSE_TRANSFER,
                              SB_REMEDY_COPY_AGAIN,
                              sb_intern(strings, info->kernel),
                              info->number,
                              mapping->last.place,
                              info->place,
                              sb_name_array(info, made->allocation, address)};
    if (mapping->last.kind == SB_COPY_UPLOAD && address - mapping->last.address >= mapping->last.size) {
        suspicion.remedy = SB_REMEDY_COPY_WHOLE;
        SB_FORMAT(suspicion.message, "this uploads only part of %s", sb_quoted_name(suspicion.array).text);
        SB_FORMAT(suspicion.explanation,
                  "It copies %zu of %zu bytes, so %s is not what the host holds. When the launches are replayed with "
                  "the whole array, they give your CPU result.",
                  mapping->last.size, made->host.size, element.text);
        return suspicion;
    }
    SB_FORMAT(suspicion.message, "the host changes its array after this copy, so the device's %s is stale",
              sb_quoted_name(suspicion.array).text);
    SB_FORMAT(suspicion.explanation,
              "By the launch at %s the host has another value for %s, and nothing has uploaded that. When the launches "
              "are replayed with the host's values, they give your CPU result.",
              sb_name_place(info->place).text, element.text);
    return suspicion;
}

// Elements that the host has left alone keep what kernels have made of them.
static void apply(const change *made, sb_trial *trial)
{
    if (!trial)
        return;
    uint8_t *bytes =
        sb_overlay_write(&trial->overlay, made->allocation) + (made->mapping->address - made->allocation->address);
    for (size_t at = 0, size = made->host.size; at < size; at += made->grain)
        if (has_changed(made, at))
            memcpy(bytes + at, made->host.after + at, size - at < made->grain ? size - at : made->grain);
    sb_trial_keep_input(trial, made->host.after, made->host.size);
}

// Some changes are no slips, as when the host has reused an array's memory, so each array has a trial of its own. One
// more takes them all, from the first launch that finds two arrays changed.
static void try_change(sb_transfers *transfers, const change *made)
{
    sb_trials *trials = &transfers->trials;
    uint64_t key = (uintptr_t)made->mapping->host;
    sb_trial *all = sb_trial_of(trials, ALL_ARRAYS), *own = sb_trial_of(trials, key);
    const sb_trial *other = sb_trial_of(trials, transfers->latest_change);
    if (!all && !own && other && other->suspicion.launch_number == made->info->number)
        all = sb_trial_branch(trials, ALL_ARRAYS, other, made->info->launch->memory);
    apply(made, all);
    if (!own) {
        sb_suspicion suspicion = suspicion_of(made, transfers->checker->strings);
        own = sb_trial_start(trials, key, &suspicion);
    }
    apply(made, own);
    transfers->latest_change = key;
}

// Whether most of the elements that the host has changed have these values in the result too, within rounding.
static bool is_echoed(const change *made, const uint8_t *values, const sb_result *result)
{
    unsigned size = result->element_size;
    sb_type type = size == sizeof(double) ? SB_TYPE_F64 : SB_TYPE_F32;
    size_t changed = 0, alike = 0;
    for (size_t at = 0; at + size <= result->size; at += size) {
        if (memcmp(made->host.before + at, made->host.after + at, size) == 0)
            continue;
        uint64_t host = 0, device = 0;
        memcpy(&host, values + at, size);
        memcpy(&device, result->bytes + at, size);
        changed++;
        alike += host == device || fabs(sb_real_of_bits(host, type) / sb_real_of_bits(device, type) - 1) < 1e-3;
    }
    return 2 * alike > changed;
}

// The CPU code may step the uploaded array in place, beside the kernels or a step ahead of them. A trial would then be
// handed the CPU's result bit by bit.
static bool is_cpu_version(const sb_transfers *transfers, const change *made, bool has_changed_before)
{
    SB_EACH (result, transfers->results.list)
        if (result->size == made->host.size && result->launch_number > made->mapping->launches &&
            (is_echoed(made, made->host.after, result) ||
             (has_changed_before && is_echoed(made, made->host.before, result))))
            return true;
    return false;
}

void sb_try_host_changes(sb_transfers *transfers, const sb_launch_info *info, const sb_allocation *allocation)
{
    SB_EACH_MAPPING_BACKWARDS (mapping, &transfers->mappings) {
        size_t offset = mapping->address - allocation->address;
        if (mapping->is_over || offset >= allocation->size || mapping->size > allocation->size - offset ||
            !is_due(mapping, info))
            continue;
        const sb_array_view *array = sb_array_at(info, allocation, mapping->address);
        bool has_changed_before = mapping->seen;
        change made = {info, allocation, mapping, sb_mapping_changes(&transfers->mappings, mapping, allocation),
                       array && array->element_size ? array->element_size : sizeof(float)};
        if (made.host.before && is_cpu_version(transfers, &made, has_changed_before)) {
            mapping->is_over = true;
            sb_trial_end(&transfers->trials, (uintptr_t)mapping->host);
            sb_trial_end(&transfers->trials, ALL_ARRAYS);
        } else if (made.host.before) {
            try_change(transfers, &made);
        }
        free(made.host.before);
    }
}

void sb_try_whole_copy(sb_transfers *transfers, const sb_transfer *transfer)
{
    enum { LARGEST_ELEMENT = 16 };
    const sb_allocation *to = transfer->to, *from = transfer->from;
    if (!transfers->is_explaining || transfer->to_offset || transfer->from_offset || to->size != from->size ||
        transfer->size == to->size || to->size % transfer->size || to->size / transfer->size > LARGEST_ELEMENT ||
        !transfer->place.file)
        return;
    uint64_t key = ALL_ARRAYS + (uint64_t)transfer->place.line;
    sb_suspicion suspicion = {
        SB_CAUSE_TRANSFER,        SB_REMEDY_COPY_WHOLE, "",
        transfers->launches ?: 1, transfer->place,      .array = sb_name_array(NULL, from, from->address)};
    SB_FORMAT(suspicion.message, "this copies only part of %s", sb_quoted_name(suspicion.array).text);
    SB_FORMAT(suspicion.explanation,
              "It copies %zu of %zu bytes. When the program's work is replayed with the whole array copied, it gives "
              "your CPU result.",
              transfer->size, to->size);
    sb_trial *trial = sb_trial_of(&transfers->trials, key) ?: sb_trial_start(&transfers->trials, key, &suspicion);
    if (trial)
        memcpy(sb_overlay_write(&trial->overlay, to), sb_overlay_read(&trial->overlay, from), to->size);
}
