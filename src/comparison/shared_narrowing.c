#include "comparison/shared_narrowing.h"

#include "report/cause.h"
#include "report/json.h"

// The finding gives its largest change of any element, and the gap is measured against the largest value.
static const double margin = 1e-4;

// Integers, and numbers rounded for printing, may agree whatever the precision.
static bool is_shared(const sb_inquiry *inquiry, double relative_change)
{
    bool is_shown = false;
    SB_EACH (each, inquiry->comparisons) {
        const sb_pair *pair = &each->kept.pair;
        if (each->account == SB_ACCOUNT_ANOTHER_METHOD)
            continue;
        if (each->account != SB_ACCOUNT_REPRODUCED &&
            each->weighed.gap > margin * relative_change * each->weighed.scale)
            return false;
        is_shown |= pair->precision != SB_PRECISION_INTEGER && !each->alignment.printed;
    }
    return is_shown;
}

void sb_drop_shared_narrowing(const sb_inquiry *inquiry)
{
    json_t *entries = json_object_get(inquiry->report, "entries");
    for (size_t i = json_array_size(entries); i-- > 0;) {
        const json_t *entry = json_array_get(entries, i), *change = json_object_get(entry, "relative_change");
        if (sb_cause_of(entry) == SB_CAUSE_NARROWING && change && is_shared(inquiry, json_number_value(change)))
            json_array_remove(entries, i);
    }
}
