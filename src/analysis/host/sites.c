#include "analysis/host/sites.h"

sb_stream_site *sb_keep_site(sb_arena *arena, sb_map *sites, sb_string_pool *strings, sb_stream_site site)
{
    site.call = sb_intern_place(strings, site.call);
    site.step = sb_intern_place(strings, site.step);
    const uint64_t key[] = {(uintptr_t)site.kernel,
                            (uintptr_t)site.call.file,
                            (uint64_t)site.call.line,
                            (uintptr_t)site.step.file,
                            (uint64_t)site.step.line,
                            site.action,
                            site.kind,
                            site.is_read_only,
                            site.element_size};
    sb_stream_site *kept = sb_map_find(sites, key, sizeof key);
    if (!kept)
        *(kept = sb_map_record(arena, sites, key, sizeof key, sizeof site)) = site;
    return kept;
}

void sb_describe_site(char *text, size_t size, const sb_stream_site *site, const char *object)
{
    static const char *const nouns[] = {[SB_BY_LAUNCH] = "launch of ",
                                        [SB_BY_COPY] = "copy",
                                        [SB_BY_FILL] = "fill",
                                        [SB_BY_ALLOCATION] = "call",
                                        [SB_BY_FREE] = "call"};
    const char *verb = site->action == SB_BY_ALLOCATION ? "allocates"
                       : site->action == SB_BY_FREE     ? "frees"
                                                        : sb_verb_of(site->is_read_only ? SB_ACCESS_LOAD : site->kind);
    (void)snprintf(text, size, "the %s%s at %s %s %s", nouns[site->action], site->kernel ? site->kernel : "",
                   sb_name_place(site->call).text, verb, object);
}
