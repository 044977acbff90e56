#include "intercept/driver/region_data.h"

#include "analysis/common/check.h"
#include "base/files.h"
#include "base/map.h"
#include "device/host_data.h"
#include "frontend/languages/firstprivate.h"

// libgomp uploads the table and the small arrays together, through a buffer of its own.
static void name_arrays(const sb_outlined *region, uint64_t table)
{
    sb_session *session = sb_the_driver.session;
    const sb_allocation *holder = sb_session_find(session, table);
    if (!holder || region->count > (holder->size - (table - holder->address)) / sizeof(uint64_t))
        return;
    sb_session_note_copy(session, &(sb_host_copy){SB_COPY_STAGED, table, NULL, sizeof(uint64_t)});
    for (size_t entry = 0; entry < region->count; entry++) {
        sb_host_copy copy = {SB_COPY_STAGED, 0, region->addresses[entry], region->sizes[entry]};
        memcpy(&copy.address, holder->bytes + (table - holder->address) + entry * sizeof(uint64_t), sizeof(uint64_t));
        if (copy.size && sb_session_find(session, copy.address))
            sb_session_note_copy(session, &copy);
    }
}

typedef struct review {
    sb_arena arena;
    const sb_outlined *region;
    const sb_request *request;
} review;

static void report_lost_store(void *context)
{
    static sb_arena lasting;
    static sb_map reviewed;
    review *work = context;
    sb_arena *arena = &work->arena;
    sb_place place = work->request->origin.place;
    if (SB_FIND(&reviewed, work->region->function, bool))
        return;
    SB_RECORD(&lasting, &reviewed, work->region->function, bool);
    const char *dump = sb_try_read(arena, sb_arena_format(arena, "%s/" SB_GIMPLE_DUMP, sb_the_driver.settings.folder),
                                   INT32_MAX, NULL);
    const char *source = dump ? sb_try_read(arena, place.file, INT32_MAX, NULL) : NULL;
    sb_lost_store lost = source ? sb_find_lost_store(arena, dump, source, place) : (sb_lost_store){0};
    if (!lost.name)
        return;
    sb_place stored_at = {place.file, lost.stored_at}, used_at = {lost.used_at ? place.file : NULL, lost.used_at};
    sb_finding finding = {
        SB_CAUSE_TRANSFER,
        SB_REMEDY_SHARE_SCALAR,
        work->request->name ?: "",
        place,
        .message = sb_arena_format(arena, "what this region assigns to `%s` never leaves the device", lost.name),
        .explanation = sb_arena_format(
            arena,
            "No clause names it, so the region has a private copy, which %s assigns. %s still gets the value from "
            "before the region.",
            sb_name_place(stored_at).text,
            lost.used_at ? sb_arena_format(arena, "The host at %s", sb_name_place(used_at).text) : "The caller"),
        .array = lost.name};
    sb_add_line(&finding, stored_at);
    sb_add_line(&finding, used_at);
    sb_session_report_before_launch(sb_the_driver.session, &finding);
}

void sb_note_region_data(const sb_outlined *region, const sb_request *request)
{
    const sb_settings *settings = &sb_the_driver.settings;
    if (settings->command != SB_COMMAND_WHY)
        return;
    uint64_t table;
    memcpy(&table, request->parameters, sizeof table);
    name_arrays(region, table);
    review work = {.region = region, request};
    sb_error error;
    if (settings->folder && request->origin.place.file && sb_protect(report_lost_store, &work, &error))
        sb_session_refuse(sb_the_driver.session, request->origin.place, error.message);
    sb_arena_free(&work.arena);
}
