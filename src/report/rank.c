#include "report/rank.h"

#include "report/cause.h"
#include "report/json.h"

#include <string.h>

enum { MOST_PLACES = 64 };

static bool same_key(const json_t *one, const json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

bool sb_same_cause_and_kernel(const json_t *one, const json_t *other)
{
    return same_key(one, other, "cause") && same_key(one, other, "kernel");
}

bool sb_same_place(const json_t *one, const json_t *other)
{
    return same_key(one, other, "line") && same_key(one, other, "file");
}

static double weight_of(const json_t *finding)
{
    return sb_json_real_value(json_object_get(finding, "weight"));
}

bool sb_supersedes(const json_t *later, const json_t *earlier)
{
    if (sb_is_fault(later) != sb_is_fault(earlier))
        return sb_is_fault(later);
    return !(weight_of(later) < weight_of(earlier));
}

static int add_place(json_t *into, const json_t *place)
{
    json_t *places = json_object_get(into, "places");
    sb_place where = sb_json_place(place);
    if (!where.file || sb_same_place(into, place) || json_array_size(places) >= MOST_PLACES)
        return 0;
    return sb_json_append_once(places, json_pack("{sssi}", "file", where.file, "line", where.line));
}

int sb_merge_places(json_t *into, const json_t *from)
{
    const json_t *places = json_object_get(from, "places");
    int total = add_place(into, from);
    for (size_t i = 0; total >= 0 && i < json_array_size(places); i++) {
        int added = add_place(into, json_array_get(places, i));
        total = added < 0 ? -1 : total + added;
    }
    return total;
}

// Kernel names break the last tie, so that the order does not depend on which process or thread reported first.
static bool ranks_before(const json_t *one, const json_t *other)
{
    if (sb_is_fault(one) != sb_is_fault(other))
        return sb_is_fault(one);
    if (weight_of(one) != weight_of(other))
        return weight_of(one) > weight_of(other);
    if (sb_cause_of(one) != sb_cause_of(other))
        return sb_cause_of(one) < sb_cause_of(other);
    return strcmp(sb_json_string_or(one, "kernel", ""), sb_json_string_or(other, "kernel", "")) < 0;
}

static bool is_heaviest(const json_t *entries, size_t index)
{
    const json_t *entry = json_array_get(entries, index);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *other = json_array_get(entries, i);
        if (i != index && sb_same_cause_and_kernel(entry, other) &&
            (i > index ? sb_supersedes(other, entry) : !sb_supersedes(entry, other)))
            return false;
    }
    return true;
}

static json_t *finding_from(const json_t *entries, json_t *entry)
{
    json_t *finding = json_copy(entry);
    bool failed = json_object_set_new(finding, "lines", json_array()) ||
                  json_object_set_new(finding, "places", json_copy(json_object_get(entry, "places")));
    for (size_t i = 0; !failed && i < json_array_size(entries); i++) {
        if (sb_same_cause_and_kernel(entry, json_array_get(entries, i)))
            failed = sb_merge_places(finding, json_array_get(entries, i)) < 0;
    }
    const json_t *places = json_object_get(finding, "places");
    for (size_t i = 0; !failed && i < json_array_size(places); i++) {
        const json_t *place = json_array_get(places, i);
        if (same_key(place, finding, "file"))
            failed = json_array_append(json_object_get(finding, "lines"), json_object_get(place, "line"));
    }
    if (!failed)
        return finding;
    json_decref(finding);
    return NULL;
}

json_t *sb_rank(const json_t *entries)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!is_heaviest(entries, i))
            continue;
        json_t *entry = json_array_get(entries, i);
        size_t rank = json_array_size(findings);
        while (rank && ranks_before(entry, json_array_get(findings, rank - 1)))
            rank--;
        if (json_array_insert_new(findings, rank, finding_from(entries, entry))) {
            json_decref(findings);
            return NULL;
        }
    }
    return findings;
}
