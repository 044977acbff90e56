#include "frontend/binary/register_limit.h"

#include <stdlib.h>
#include <string.h>

unsigned sb_register_limit_in(const char *options)
{
    const char *option = strstr(options, "-maxrregcount");
    return option ? (unsigned)strtoul(option + strcspn(option, "0123456789"), NULL, 10) : 0;
}

// Where the next kernel that has no bounds opens its body, or NULL.
static const char *next_unbounded(const char *text)
{
    for (const char *entry; (entry = strstr(text, ".entry "));) {
        size_t length = strcspn(entry, "{;");
        text = entry + length;
        if (*text == '{' && !memmem(entry, length, ".maxn", strlen(".maxn")) &&
            !memmem(entry, length, ".reqntid", strlen(".reqntid")))
            return text;
    }
    return NULL;
}

const char *sb_limit_registers(sb_arena *arena, const char *ptx, unsigned limit)
{
    if (!limit)
        return ptx;
    const char *directive = sb_arena_format(arena, " .maxnreg %u ", limit);
    size_t size = strlen(ptx) + 1;
    for (const char *body = ptx; (body = next_unbounded(body));)
        size += strlen(directive);
    char *limited = SB_NEW(arena, char, size), *end = limited;
    for (const char *body; (body = next_unbounded(ptx)); ptx = body)
        end = stpcpy(mempcpy(end, ptx, (size_t)(body - ptx)), directive);
    stpcpy(end, ptx);
    return limited;
}
